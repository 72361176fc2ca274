package source

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/terasort/terasort/internal/dataflow"
)

// ReadSplit implements dataflow.BatchReader.
func (r *Reader) ReadSplit(ctx context.Context, split *dataflow.InputSplit, dst *dataflow.Batch) error {
	if r.layout.InPlace || split.IsDecoded {
		return r.addInPlace(split, dst)
	}
	var rejects *rejectBuffer
	if r.options.Rejects != nil {
		rejects = &rejectBuffer{
			writer:              r.options.Rejects,
			waitForPredecessors: func() error { return split.WaitForPredecessors(ctx) },
		}
	}
	for i := range split.Segments {
		if err := r.encodeSegment(ctx, &split.Segments[i], dst, rejects); err != nil {
			return err
		}
	}
	if rejects == nil {
		return nil
	}
	// Sorting the batch first leaves the preceding splits more time to finish.
	if err := dst.Flush(); err != nil {
		return err
	}
	return rejects.flush()
}

func (r *Reader) addInPlace(split *dataflow.InputSplit, dst *dataflow.Batch) error {
	for _, segment := range split.Segments {
		err := dst.AddInPlace(split.Data, segment.Start, segment.Start+len(segment.Data))
		if errors.Is(err, dataflow.ErrIncompleteRecord) { // a mapped file lost its last terminator
			return r.source.NewChangedError(segment.Input)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// encodeSegment adds the records of segment to dst. The invalid ones go to rejects, unless that is nil.
func (r *Reader) encodeSegment(
	ctx context.Context, segment *dataflow.Segment, dst *dataflow.Batch, rejects *rejectBuffer,
) error {
	records := segment.Split
	if rejects != nil {
		encoding := r.source.Inputs[segment.Input].Encoding
		records.Reject = func(record []byte) { rejects.add(record, encoding) }
	}
	if err := r.source.Format.Encode(dst.ForFormat(), records); err != nil {
		return r.source.AddLocation(ctx, segment, err)
	}
	if len(segment.Truncated) > 0 && rejects != nil {
		records.Reject(slices.Concat(bytes.TrimRight(segment.Truncated, "\r\n"), []byte(r.layout.Terminator)))
	}
	return nil
}

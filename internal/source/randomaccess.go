package source

import (
	"context"
	"errors"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/sortengine/record"
)

// IsSeekable reports whether records can be found at any offset of any input.
func (s *Source) IsSeekable() bool { return s.Inputs.HaveRandomAccess() && s.Format.Layout().Seekable }

// NewBoundaryFinder finds record boundaries by reading around an offset, if the format allows that.
func (s *Source) NewBoundaryFinder(ctx context.Context) BoundaryFunc {
	layout := s.Format.Layout()
	return func(inputIndex int, offset int64) (int64, error) {
		skip := s.Inputs[inputIndex].Skip
		switch {
		case !layout.Seekable:
			return 0, nil
		case layout.Size > 0:
			return skip + budget.RoundDown(offset-skip, layout.Size), nil
		}
		segment, err := s.ReadRecordAt(ctx, inputIndex, offset, 1<<20)
		return segment.Offset, err
	}
}

// ReadRecordAt returns the record that contains an offset of an input with random
// access, in a seekable format. For a record of more than about maxSize bytes,
// it returns an empty segment.
func (s *Source) ReadRecordAt(
	ctx context.Context, inputIndex int, offset int64, maxSize int,
) (_ dataflow.Segment, err error) {
	input := &s.Inputs[inputIndex]
	layout := s.Format.Layout()
	file, err := input.openFile(s.FS)
	if err != nil {
		return dataflow.Segment{}, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for radius := int64(256); ctx.Err() == nil; radius *= 8 {
		start := max(input.Skip, offset-radius)
		end := min(input.Size, offset+radius)
		if layout.Size > 0 {
			start = input.Skip + budget.RoundDown(offset-input.Skip, layout.Size)
			end = start + int64(layout.Size)
		}
		data := make([]byte, end-start, end-start+int64(len(layout.Terminator)))
		if err := readFile(file, input, data, start, len(data)); err != nil {
			return dataflow.Segment{}, err
		}
		if end == input.Size {
			data = appendTerminator(data, layout)
		}
		recordStart, size := FindRecord(s.SelectFraming(inputIndex), data, int(offset-start))
		isBoundary := recordStart > 0 || start == input.Skip || layout.Size > 0
		mayContinue := layout.Multiline && recordStart+size == len(data) && end < input.Size
		if size > 0 && isBoundary && !mayContinue {
			records := record.Split{Data: data, Input: inputIndex, Name: input.Path, Offset: start}
			return dataflow.Segment{Split: records.Part(recordStart, size)}, nil
		}
		if radius >= int64(maxSize) {
			break
		}
	}
	return dataflow.Segment{}, context.Cause(ctx)
}

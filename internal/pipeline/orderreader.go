package pipeline

import (
	"bytes"
	"context"
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/shuffle"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// stagingSize is the heap in which a worker holds records before it gives them new frames.
const stagingSize = 128 << 10

var stagingPool = sync.Pool{New: func() any { return new([stagingSize]byte) }}

// applyOrder returns the reader that gives records the frames for KeepOrder or Shuffle, or else records.
func (s *Spec) applyOrder(records dataflow.BatchReader) dataflow.BatchReader {
	switch {
	case s.ShufflesInput():
		return &shuffleReader{
			BatchReader: records, format: s.Format, permutation: shuffle.NewPermutation(*s.Seed),
			ordinals: shuffle.NewOrdinalAllocator(uint64(s.FirstOrdinal)),
		}
	case s.KeepOrder:
		return positionReader{records, s.Format.Layout()}
	}
	return records
}

// forEachRecord calls visit with the encoded records that reader makes of split, in input order.
func forEachRecord(
	ctx context.Context, reader dataflow.BatchReader, split *dataflow.InputSplit, layout kernel.Layout,
	dst *kernel.Buffer, visit func(encoded []byte),
) error {
	memory := stagingPool.Get().(*[stagingSize]byte)
	defer stagingPool.Put(memory)
	staged := dataflow.NewBatch(layout, memory[:], func(data []byte, entries, _ []kernel.Entry) error {
		for _, entry := range entries {
			visit(entry.Bytes(data))
		}
		return dst.Err()
	})
	if err := reader.ReadSplit(ctx, split, staged); err != nil {
		return err
	}
	return staged.Flush()
}

// A positionReader appends to each record a position that increases with the input order.
type positionReader struct {
	dataflow.BatchReader
	layout record.Layout
}

func (r positionReader) ReadSplit(ctx context.Context, split *dataflow.InputSplit, dst *dataflow.Batch) error {
	if len(split.Segments) == 0 {
		return r.BatchReader.ReadSplit(ctx, split, dst)
	}
	// The next split starts in a later input, or at least one byte per record later.
	var position [operator.PositionSize]byte
	binary.BigEndian.PutUint32(position[:], uint32(split.Segments[0].Input))
	offset := uint64(split.Segments[0].Offset)
	layout := convertLayout(r.layout)
	layout.TieBreak = false
	omitsRecord := isLineItsKey(r.layout)
	frames := dst.Frames()
	return forEachRecord(ctx, r.BatchReader, split, layout, frames, func(encoded []byte) {
		binary.BigEndian.PutUint64(position[4:], offset)
		offset++
		var record []byte
		if !omitsRecord {
			record = layout.Record(encoded)
		}
		frames.Add(layout.Key(encoded), record, position[:])
	})
}

// A shuffleReader replaces each record's key with that of its ordinal.
type shuffleReader struct {
	dataflow.BatchReader
	format      record.Format
	permutation shuffle.Permutation
	ordinals    *shuffle.OrdinalAllocator
}

func (r *shuffleReader) ReadSplit(ctx context.Context, split *dataflow.InputSplit, dst *dataflow.Batch) error {
	recordCount := countRecords(r.format, split)
	var firstOrdinal uint64
	var err error
	if split.IsDecoded { // its rows are numbered already, and it may be read several times
		firstOrdinal = uint64(split.Segments[0].Position)
	} else if firstOrdinal, err = r.ordinals.Allocate(ctx, split.Sequence, recordCount); err != nil {
		return err
	}
	ordinal := firstOrdinal
	layout := convertLayout(r.format.Layout())
	frames := dst.Frames()
	err = forEachRecord(ctx, r.BatchReader, split, layout, frames, func(encoded []byte) {
		record := layout.Record(encoded)
		frames.AddRecord(r.permutation.AppendKey(frames.KeySpace(0), ordinal), record)
		ordinal++
	})
	if err == nil && ordinal-firstOrdinal != uint64(recordCount) { // a mapped file was modified
		return fault.NewChangedError(split.Segments[0].Name)
	}
	return err
}

// countRecords returns how many records of split are valid and not blank.
func countRecords(format record.Format, split *dataflow.InputSplit) (count int64) {
	memory := stagingPool.Get().(*[stagingSize]byte)
	defer stagingPool.Put(memory)
	counter := kernel.NewBuffer(memory[:], func(_ []byte, entries, _ []kernel.Entry) error {
		count += int64(len(entries))
		return nil
	})
	layout := format.Layout()
	for _, segment := range split.Segments {
		switch {
		case !layout.InPlace:
			segment.IsSample = true
			segment.Reject = func([]byte) {}
			_ = format.Encode((*record.Batch)(counter), segment.Split) // ReadSplit reports any error
		case layout.Size > 0:
			count += int64(len(segment.Data) / layout.Size)
		default:
			count += int64(bytes.Count(segment.Data, []byte(layout.Terminator)))
		}
	}
	_ = counter.Flush() // counting cannot fail
	return count
}

// A countingReader counts the records of its splits instead of reading them.
type countingReader struct {
	dataflow.BatchReader
	format record.Format
	count  atomic.Int64
}

func (r *countingReader) ReadSplit(_ context.Context, split *dataflow.InputSplit, _ *dataflow.Batch) error {
	r.count.Add(countRecords(r.format, split))
	return nil
}

// CountRecords returns the number of ordinals that a shuffle gives to the records of ranges.
func CountRecords(ctx context.Context, e *Endpoints, w *Workspace, ranges []source.ByteRange) (int64, error) {
	files := e.Source.NewReader(ctx, ranges, source.ReaderOptions{Concurrency: w.Budget.Workers + 1})
	defer files.Close()
	reader := &countingReader{BatchReader: files, format: w.Config.Format}
	err := drainReader(ctx, e.newScanConfig(w, reader))
	return reader.count.Load(), err
}

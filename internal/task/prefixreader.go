package task

import (
	"context"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/source"
)

// A prefixReader reads the ranges of one map task of a draft. Within the last, it
// stops at the end of a split, and so at a record boundary that no pass had to find.
type prefixReader struct {
	dataflow.BatchReader
	ranges []source.ByteRange
	// base is the offset of the first range's input in the concatenation of all inputs.
	base int64
	// stopOffset is the offset in the last range's input from which no further split is started.
	stopOffset int64

	mu sync.Mutex
	// end is the offset in that input up to which splits have been loaded.
	end int64
}

// newPrefixReader returns the reader of about size bytes from the start of remaining, without its BatchReader.
func newPrefixReader(inputs source.Inputs, remaining []source.ByteRange, size int64) *prefixReader {
	r := &prefixReader{stopOffset: math.MaxInt64}
	tolerance := size / 8
	for i, next := range remaining {
		if i == 0 {
			r.base = inputs[:next.Input].StoredSize()
		}
		r.ranges = remaining[:i+1]
		rangeSize := max(0, next.End-next.Start)
		if rangeSize > size+tolerance && inputs[next.Input].IsRandomAccess() {
			r.stopOffset = next.Start + max(1, size)
		}
		if size -= rangeSize; size <= tolerance {
			break
		}
	}
	return r
}

func (r *prefixReader) NextSplit(ctx context.Context, split *dataflow.InputSplit, sizes dataflow.SizeRange) error {
	r.mu.Lock()
	isStopped := r.end >= r.stopOffset
	r.mu.Unlock()
	if isStopped {
		return io.EOF
	}
	if err := r.BatchReader.NextSplit(ctx, split, sizes); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range split.Segments {
		segment := &split.Segments[i]
		segment.Position += r.base
		if segment.Input == r.ranges[len(r.ranges)-1].Input {
			r.end = max(r.end, segment.Offset+int64(len(segment.Data)-segment.AddedSize))
		}
	}
	return nil
}

// listRangesRead must follow the last split.
func (r *prefixReader) listRangesRead() []source.ByteRange {
	ranges := slices.Clone(r.ranges)
	if r.end >= r.stopOffset {
		ranges[len(ranges)-1].End = r.end
	}
	return ranges
}

// trimRanges returns ranges without prefix, which may end inside one of them. It
// may modify ranges, and reports false if they do not start with prefix.
func trimRanges(ranges, prefix []source.ByteRange) ([]source.ByteRange, bool) {
	for _, next := range prefix {
		switch {
		case len(ranges) == 0 || next.Input != ranges[0].Input || next.Start != ranges[0].Start:
			return nil, false
		case next.End == ranges[0].End:
			ranges = ranges[1:]
		case next.Start < next.End && next.End < ranges[0].End:
			ranges[0].Start = next.End
		default:
			return nil, false
		}
	}
	return ranges, true
}

package source

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/sortengine/record"
)

// MaxRecordSize keeps a record and its key within 32-bit offsets in a merge.
const MaxRecordSize = 128 << 20

// ReaderOptions are the settings of a Reader. With the zero value, it loads one
// split at a time, in input order, and fails on an invalid record.
type ReaderOptions struct {
	// Concurrency is how many goroutines call NextSplit.
	Concurrency int
	// AllowsInterleaving lets splits of several compressed files alternate, so that
	// those are decompressed in parallel. Segment.Position is then undefined.
	AllowsInterleaving bool
	// SeparatesInputs limits a split to one input.
	SeparatesInputs bool
	// ReadsKeysOnly allows the records of a table to be empty.
	ReadsKeysOnly bool
	// Rejects, if set, takes the invalid records. It excludes AllowsInterleaving.
	Rejects *RejectWriter
}

// A Reader is the dataflow.BatchReader of some byte ranges of a Source.
//
// Under its mutex, a goroutine only claims the next part of the input. It then
// loads that part concurrently with others: through the fileLoader for inputs
// with random access, and through the streamLoader for the rest.
type Reader struct {
	source  *Source
	options ReaderOptions
	layout  record.Layout
	ranges  []ByteRange
	framer  framer
	// rows replaces the other loaders for a table.
	rows *rowLoader
	// ctx outlasts each NextSplit, as an open stream does.
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu           sync.Mutex
	stateChanged sync.Cond
	// position is the end of the splits that have been returned, and of the open streams.
	position     position
	claimedSize  int64
	nextSequence int
	err          error // returned for all further splits
	files        fileLoader
	streams      streamLoader
}

// A position is an offset in one of a Reader's ranges.
type position struct {
	rangeIndex int
	offset     int64
	// base is the offset of the range's input in the concatenation of all inputs.
	base int64
}

// errRetry reports a load that must be repeated with a new claim.
var errRetry = errors.New("the split must be loaded again")

// NewReader returns a Reader of ranges. The caller must call Close.
func (s *Source) NewReader(ctx context.Context, ranges []ByteRange, options ReaderOptions) *Reader {
	r := &Reader{source: s, options: options, layout: s.Format.Layout(), ranges: ranges}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.framer = framer{ctx: r.ctx, source: s, layout: r.layout}
	r.files = fileLoader{reader: r, readSlots: make(chan struct{}, max(minConcurrentReads, 2*options.Concurrency))}
	r.stateChanged.L = &r.mu
	r.position = r.findRangeStart(0, 0)
	r.streams = newStreamLoader(r)
	if s.Table() != nil {
		r.rows = s.newRowLoader(ranges, options)
	}
	return r
}

func (r *Reader) findRangeStart(rangeIndex int, base int64) position {
	start := position{rangeIndex: rangeIndex, base: base}
	if rangeIndex < len(r.ranges) {
		start.offset = r.ranges[rangeIndex].Start
	}
	return start
}

// inputAt returns the input of a range, or nil after the last range.
func (r *Reader) inputAt(rangeIndex int) *Input {
	if rangeIndex == len(r.ranges) {
		return nil
	}
	return &r.source.Inputs[r.ranges[rangeIndex].Input]
}

// newSegment returns a segment for size bytes at an offset in split.Data, which were read from start.
func (r *Reader) newSegment(split *dataflow.InputSplit, start position, offset, size int) dataflow.Segment {
	return dataflow.Segment{
		Split: record.Split{
			Data:   split.Data[offset : offset+size],
			Input:  r.ranges[start.rangeIndex].Input,
			Name:   r.inputAt(start.rangeIndex).Path,
			Offset: start.offset,
		},
		Start:    offset,
		Position: start.base + start.offset,
	}
}

// NextSplit implements dataflow.BatchReader. If ctx ends, the Reader is unusable.
func (r *Reader) NextSplit(ctx context.Context, split *dataflow.InputSplit, sizes dataflow.SizeRange) error {
	if r.rows != nil {
		return r.rows.nextSplit(ctx, split, sizes.Max, r.options.SeparatesInputs)
	}
	defer context.AfterFunc(ctx, r.wakeWaiters)()
	for isRetry := false; ; isRetry = true {
		err := r.loadSplit(ctx, split, sizes, isRetry)
		if err != nil {
			split.Reset()
		}
		if errors.Is(err, errNeedsWholeBuffer) {
			sizes = dataflow.SizeRange{Min: len(split.Buffer), Max: len(split.Buffer)}
		} else if !errors.Is(err, errRetry) {
			return err
		}
	}
}

// errNeedsWholeBuffer is errRetry for a record that exceeds the requested size.
var errNeedsWholeBuffer = errors.New("the split must be loaded again, into the whole buffer")

func (r *Reader) loadSplit(
	ctx context.Context, split *dataflow.InputSplit, sizes dataflow.SizeRange, isRetry bool,
) error {
	r.mu.Lock()
	var file *fileClaim
	var stream *openStream
	err := r.waitUntil(ctx, func() bool {
		if r.err != nil || r.isFinished() {
			return true
		}
		if stream = r.streams.claimStream(); stream == nil {
			file = r.files.claimFiles()
		}
		return stream != nil || file != nil
	})
	size := min(sizes.SelectSize(r.claimedSize), len(split.Buffer))
	r.claimedSize += int64(size)
	switch {
	case err != nil, stream != nil, file != nil:
	case r.err != nil:
		err = r.finishSplit(split, r.err)
	default:
		err = io.EOF
	}
	r.mu.Unlock()
	switch {
	case stream != nil:
		return r.streams.loadStream(ctx, stream, split, size)
	case file != nil:
		return r.files.loadFiles(ctx, file, split, size, split.AllowsMapping && !isRetry)
	}
	return err
}

func (r *Reader) isFinished() bool {
	return r.position.rangeIndex == len(r.ranges) && len(r.streams.open) == 0
}

// waitUntil requires r.mu, and releases it while it waits.
func (r *Reader) waitUntil(ctx context.Context, condition func() bool) error {
	for ctx.Err() == nil {
		if condition() {
			return nil
		}
		r.stateChanged.Wait()
	}
	return context.Cause(ctx)
}

func (r *Reader) wakeWaiters() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stateChanged.Broadcast()
}

// finishSplit numbers a split whose load ended with err, and returns the result
// of NextSplit. It requires r.mu.
func (r *Reader) finishSplit(split *dataflow.InputSplit, err error) error {
	split.Sequence = r.nextSequence
	r.nextSequence++
	if r.err == nil {
		r.err = err
	}
	if len(split.Segments) > 0 && isRecordError(err) {
		return nil // the next split reports it, since an earlier record may be invalid too
	}
	return err
}

// isRecordError reports whether err is about the content of the input, as opposed to reading it.
func isRecordError(err error) bool {
	return errors.Is(err, fault.ErrBadInput) || errors.Is(err, fault.ErrMemory)
}

// MoveRemainder implements dataflow.BatchReader.
func (r *Reader) MoveRemainder(memory []byte) int {
	if len(r.streams.open) == 0 || r.streams.open[0].isRemainderOnHeap {
		return 0
	}
	stream := r.streams.open[0]
	stream.remainder = memory[:copy(memory, stream.remainder)]
	return len(stream.remainder)
}

// ListOpenInputs returns the indexes of the streams that are partly read. No
// other call may be in progress.
func (r *Reader) ListOpenInputs() []int {
	var indexes []int
	for _, stream := range r.streams.open {
		indexes = append(indexes, r.ranges[stream.rangeIndex].Input)
	}
	return indexes
}

// MayInterleave reports whether the order of the splits can differ from that of the input.
func (r *Reader) MayInterleave() bool { return r.streams.maxCount > 1 }

// Close releases the reader. No other call may be in progress.
func (r *Reader) Close() {
	r.cancel(nil)
	if r.rows != nil {
		r.rows.close()
	}
	for _, stream := range slices.Backward(r.streams.open) {
		if stream.reader == nil {
			continue
		}
		if pipe := r.source.pipes[r.ranges[stream.rangeIndex].Input]; pipe != nil {
			pipe.cancel() // a decompressor may be reading ahead
		}
		_ = stream.reader.Close() // its data is no longer needed
	}
	r.streams.open = nil
}

package source

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/storage"
)

// Pipes, compressed files and files in another character set are streams: they
// are read from start to end, one split at a time. The incomplete record at the
// end of a split is the stream's remainder, and starts its next split.
//
// Consecutive small files form one stream, so that they share splits and runs.
//
// Several gzip files can be open at once. Their remainders are then copied to
// the heap, since any of them may be loaded into any buffer next. A remainder
// that is too long for that ends the interleaving.

const (
	// maxHeapRemainderUnits is in multiples of the alignment: 64 KiB on a disk.
	maxHeapRemainderUnits = 16
	// minStreamMemory is the heap for each of several gzip readers.
	minStreamMemory = 4 << 20
	// maxGroupUnits bounds the stored size of the files that form one stream, in
	// multiples of the alignment: 256 KiB on a disk.
	maxGroupUnits = 64
)

// A streamLoader loads the splits of a Reader's streams. Reader.mu guards its state.
type streamLoader struct {
	reader   *Reader
	open     []*openStream // started and not finished, in input order
	maxCount int
	// isInterleaving is false if only the first stream may be read.
	isInterleaving bool
}

// A fileGroup describes the consecutive ranges that form one stream. It is immutable.
type fileGroup struct {
	// startBase is the base of the first range, and endIndex follows the index of the last.
	startBase     int64
	endIndex      int
	canInterleave bool
}

// An openStream belongs to the goroutine that has claimed it.
type openStream struct {
	position
	group     fileGroup
	isClaimed bool
	// reader is nil until the first load of each file, and after a load that was discarded.
	reader            io.ReadCloser
	lines             lineCounter
	remainder         []byte
	isRemainderOnHeap bool
}

// canInterleave is limited to gzip, whose memory does not depend on the file.
func canInterleave(input *Input) bool { return input.Compression == codec.Gzip }

func newStreamLoader(r *Reader) streamLoader {
	count := 0
	for i := range r.ranges {
		if r.inputAt(i).IsPipe() || !r.options.AllowsInterleaving {
			return streamLoader{reader: r, maxCount: 1}
		}
		if canInterleave(r.inputAt(i)) {
			count++
		}
	}
	count = max(1, min(count, r.options.Concurrency, r.source.Codec.Memory/minStreamMemory))
	return streamLoader{reader: r, maxCount: count, isInterleaving: count > 1}
}

// claimStream returns nil unless a stream can be read now. It requires Reader.mu.
func (l *streamLoader) claimStream() *openStream {
	for i, stream := range l.open {
		if !stream.isClaimed && (i == 0 || l.isInterleaving) {
			stream.isClaimed = true
			return stream
		}
	}
	input := l.reader.inputAt(l.reader.position.rangeIndex)
	if input == nil || l.reader.files.nextToConfirm < l.reader.files.nextNumber {
		return nil
	}
	if len(l.open) > 0 {
		hasCapacity := l.isInterleaving && len(l.open) < l.maxCount
		if !hasCapacity || !canInterleave(input) || !l.open[0].group.canInterleave {
			return nil
		}
	} else if input.IsRandomAccess() {
		return nil
	}
	start := l.reader.position
	group := fileGroup{
		startBase: start.base, endIndex: l.findGroupEnd(start.rangeIndex), canInterleave: canInterleave(input),
	}
	stream := &openStream{position: start, group: group, isClaimed: true}
	l.open = append(l.open, stream)
	l.reader.position = l.reader.findRangeStart(stream.group.endIndex, start.base)
	return stream
}

// findGroupEnd returns the index after the ranges that form one stream with the range at startIndex.
func (l *streamLoader) findGroupEnd(startIndex int) int {
	first := l.reader.inputAt(startIndex)
	endIndex := startIndex + 1
	isRemote := storage.IsURL(first.Path) // concurrent requests save more than shared splits
	if first.IsPipe() || isRemote || l.reader.options.SeparatesInputs {
		return endIndex
	}
	capacity := int64(maxGroupUnits*l.reader.source.FS.Alignment()) - first.Size
	for ; endIndex-startIndex < maxSegments; endIndex++ {
		next := l.reader.inputAt(endIndex)
		if next == nil || next.IsPipe() || next.IsRandomAccess() || canInterleave(next) != canInterleave(first) {
			break
		}
		if capacity -= next.Size; capacity < 0 {
			break
		}
	}
	return endIndex
}

// loadStream loads up to about size bytes of stream.
func (l *streamLoader) loadStream(ctx context.Context, stream *openStream, split *dataflow.InputSplit, size int) error {
	isEnd, err := l.readStream(ctx, stream, split, size)
	isTooSmall := errors.Is(err, dataflow.ErrBufferTooSmall)

	l.reader.mu.Lock()
	defer l.reader.mu.Unlock()
	l.reader.stateChanged.Broadcast()
	stream.isClaimed = false
	switch {
	case err == nil && isEnd:
		l.open = slices.DeleteFunc(l.open, func(other *openStream) bool { return other == stream })
		l.reader.position.base += stream.base - stream.group.startBase
	case err == nil || isTooSmall:
		l.protectRemainder(stream)
	}
	switch {
	case !isTooSmall:
		return l.reader.finishSplit(split, err)
	case size < len(split.Buffer):
		return errNeedsWholeBuffer
	}
	return err
}

// protectRemainder ensures that no other stream overwrites the remainder of stream. It requires Reader.mu.
func (l *streamLoader) protectRemainder(stream *openStream) {
	switch {
	case l.maxCount == 1:
	case len(stream.remainder) <= maxHeapRemainderUnits*l.reader.source.FS.Alignment():
		stream.remainder = slices.Clone(stream.remainder)
		stream.isRemainderOnHeap = true
	case stream == l.open[0]:
		l.isInterleaving = false
	default: // the file is decompressed again, up to the remainder, once it is the first
		l.isInterleaving = false
		_ = stream.reader.Close()
		*stream = openStream{position: stream.position, group: stream.group}
	}
}

// readStream adds a segment for each file of stream that it reaches.
func (l *streamLoader) readStream(
	ctx context.Context, stream *openStream, split *dataflow.InputSplit, size int,
) (isEnd bool, _ error) {
	// Opening or reading a pipe can block.
	defer context.AfterFunc(ctx, func() { l.reader.cancel(context.Cause(ctx)) })()
	if pipe := l.reader.source.pipes[l.reader.ranges[stream.rangeIndex].Input]; pipe != nil {
		defer context.AfterFunc(ctx, pipe.cancel)()
	}
	if len(stream.remainder) > len(split.Buffer) { // it is on the heap, and the buffers have shrunk
		return false, dataflow.ErrBufferTooSmall
	}
	split.Data = split.Buffer
	terminatorSize := len(l.reader.layout.Terminator)
	size = min(max(size, 2*len(stream.remainder)), len(split.Data)-terminatorSize)
	for start := 0; ; {
		isFileEnd, err := l.readSegment(stream, split, start, size)
		if err != nil || !isFileEnd {
			return false, err
		}
		if len(split.Segments) > 0 {
			last := &split.Segments[len(split.Segments)-1]
			start = last.Start + len(last.Data) + len(last.Truncated)
		}
		stream.position = l.reader.findRangeStart(stream.rangeIndex+1, stream.base+stream.offset)
		if isEnd = stream.rangeIndex == stream.group.endIndex; isEnd || start >= size {
			return isEnd, nil
		}
	}
}

// readSegment loads the remainder of stream, and more of its current file, into split.Data[start:end].
func (l *streamLoader) readSegment(
	stream *openStream, split *dataflow.InputSplit, start, end int,
) (isFileEnd bool, err error) {
	if stream.reader == nil {
		if err := l.openStream(stream); err != nil {
			return false, err
		}
	}
	filled := start + copy(split.Data[start:], stream.remainder)
	for filled < end && err == nil {
		var n int
		n, err = stream.reader.Read(split.Data[filled:end])
		filled += n
	}
	if isFileEnd = dataflow.IsEnd(err); isFileEnd {
		err = l.closeStream(stream)
	}
	if err != nil {
		return false, err
	}
	segment := l.reader.newSegment(split, stream.position, start, filled-start)
	segment.LinesBefore = stream.lines.count
	completeSize, err := l.reader.framer.addSegment(split, segment, isFileEnd)
	_, _ = stream.lines.Write(split.Data[start:][:completeSize])
	stream.offset += int64(completeSize)
	stream.remainder = split.Data[start+completeSize : filled]
	stream.isRemainderOnHeap = false
	return isFileEnd, err
}

// openStream opens the input of stream and skips to its offset.
func (l *streamLoader) openStream(stream *openStream) error {
	input := l.reader.inputAt(stream.rangeIndex)
	options := openOptions{encoding: input.Encoding}
	if canInterleave(input) {
		options.concurrentCount = l.maxCount
	}
	reader, err := l.reader.source.open(l.reader.ctx, l.reader.ranges[stream.rangeIndex].Input, options)
	if err != nil {
		return err
	}
	stream.reader = reader
	stream.lines = newLineCounter(l.reader.layout.Terminator)
	if _, err = io.CopyN(&stream.lines, reader, stream.offset); dataflow.IsEnd(err) {
		return l.reader.source.NewChangedError(l.reader.ranges[stream.rangeIndex].Input)
	}
	return err
}

func (l *streamLoader) closeStream(stream *openStream) error {
	err := stream.reader.Close()
	stream.reader = nil
	inputIndex := l.reader.ranges[stream.rangeIndex].Input
	if pipe := l.reader.source.pipes[inputIndex]; pipe != nil && !l.reader.source.RetainsPipes {
		pipe.close()
		delete(l.reader.source.pipes, inputIndex)
	}
	return err
}

package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
)

// Splits of inputs with random access are loaded speculatively. A split starts
// where its predecessor ends, which in general is known only once that has been
// parsed. So each claim predicts its end from a few kilobytes, and the next claim
// starts there at once. The claims are then confirmed in order, and one that did
// not start at the true end of its predecessor is discarded and loaded again.

const (
	readSize = 4 << 20
	// minConcurrentReads is how many reads keep a disk busy.
	minConcurrentReads = 8
	// minDirectReadSize is the smallest read for which bypassing the page cache is faster.
	minDirectReadSize = 64 << 10
	// maxSegments bounds the metadata of a split of tiny files.
	maxSegments = 1024
	// predictionUnits is how much is read to predict a boundary, in multiples of the alignment.
	predictionUnits = 4
)

// A fileLoader loads the splits of a Reader's inputs that have random access.
type fileLoader struct {
	reader *Reader
	// readSlots holds a value for each read that is in progress.
	readSlots chan struct{}

	// Reader.mu guards the rest.
	// Claims are numbered, and those from nextToConfirm up to nextNumber are pending.
	nextToConfirm, nextNumber int
	// predictedEnd is the end of the last claim, once that has predicted it.
	predictedEnd  position
	hasPrediction bool
	// isDraining stops new claims until those after a misprediction are discarded.
	isDraining bool
	// After a misprediction, skipCount claims make no prediction. backoff doubles each time.
	skipCount, backoff int
}

type fileClaim struct {
	number     int
	start      position
	mayPredict bool
	// predictedEnd is nil if the claim has made no prediction.
	predictedEnd *position
}

// An extent is the part of a split that comes from one file.
type extent struct {
	position
	// bufferOffset is where the byte at position is loaded.
	bufferOffset int
	size         int
	isRangeEnd   bool
	// endsWithRecord says that the next record is known to start right after the extent.
	endsWithRecord bool
}

// claimFiles returns nil unless the next split can be loaded from files now. It requires Reader.mu.
func (l *fileLoader) claimFiles() *fileClaim {
	start := l.reader.position
	switch {
	case len(l.reader.streams.open) > 0:
		return nil
	case l.nextToConfirm == l.nextNumber:
		l.isDraining = false
	case l.hasPrediction && !l.isDraining:
		start = l.predictedEnd
	default:
		return nil
	}
	if input := l.reader.inputAt(start.rangeIndex); input == nil || !input.IsRandomAccess() {
		return nil
	}
	mayPredict := l.reader.options.Concurrency > 1 && l.skipCount == 0
	claim := &fileClaim{number: l.nextNumber, start: start, mayPredict: mayPredict}
	l.nextNumber++
	l.hasPrediction = false
	l.skipCount = max(0, l.skipCount-1)
	return claim
}

// loadFiles loads up to size bytes, from as many files as fit.
func (l *fileLoader) loadFiles(
	ctx context.Context, claim *fileClaim, split *dataflow.InputSplit, size int, mayMap bool,
) error {
	end := claim.start
	extents, err := l.planExtents(claim.start, split, size, mayMap)
	if err == nil && claim.mayPredict {
		err = l.predictEnd(claim, extents)
	}
	switch {
	case err != nil:
	case split.Mapping != nil:
		l.publishPrediction(claim)
		err = dataflow.CatchMappingFault(l.reader.inputAt(end.rangeIndex).Path, func() (err error) {
			end, err = l.frameExtents(split, extents)
			return err
		})
	default:
		if err = l.readExtents(ctx, claim, split.Buffer, extents); err == nil {
			end, err = l.frameExtents(split, extents)
		}
	}
	if errors.Is(err, dataflow.ErrBufferTooSmall) {
		if size < len(split.Buffer) || split.Mapping != nil || claim.predictedEnd != nil {
			err = errNeedsWholeBuffer
		}
	}
	return l.confirmClaim(ctx, claim, split, end, err)
}

// confirmClaim waits for the preceding claims, and returns the result of a load
// that reached end, or errRetry if it did not start at a record.
func (l *fileLoader) confirmClaim(
	ctx context.Context, claim *fileClaim, split *dataflow.InputSplit, end position, loadErr error,
) error {
	l.reader.mu.Lock()
	defer l.reader.mu.Unlock()
	if err := l.reader.waitUntil(ctx, func() bool { return l.nextToConfirm == claim.number }); err != nil {
		return err
	}
	l.nextToConfirm++
	l.reader.stateChanged.Broadcast()
	isTooSmall := errors.Is(loadErr, dataflow.ErrBufferTooSmall) || errors.Is(loadErr, errNeedsWholeBuffer)
	isReadError := loadErr != nil && !isTooSmall && !isRecordError(loadErr)
	if l.reader.err != nil || claim.start != l.reader.position && !isReadError {
		l.isDraining = true
		return errRetry
	}
	l.reader.position = end
	switch {
	case claim.predictedEnd == nil:
	case *claim.predictedEnd == end:
		l.backoff /= 2
	default:
		l.isDraining = true
		l.backoff = 2*l.backoff + 1
		l.skipCount = l.backoff
	}
	if isTooSmall {
		return loadErr
	}
	l.reader.source.Progress.Add(split.Size)
	return l.reader.finishSplit(split, loadErr)
}

// planExtents sets split.Data, and returns at least one extent to load into it.
func (l *fileLoader) planExtents(start position, split *dataflow.InputSplit, size int, mayMap bool) ([]extent, error) {
	if mayMap {
		if err := l.mapIfCached(start, split, size); err != nil {
			return nil, err
		}
	}
	if split.Mapping != nil {
		split.Data = split.Mapping.Bytes()
		// A last record without its terminator is left for the next split.
		return []extent{{position: start, size: len(split.Data)}}, nil
	}
	split.Data = split.Buffer
	alignment := l.reader.source.FS.Alignment()
	maxCount := maxSegments
	if l.reader.options.SeparatesInputs {
		maxCount = 1
	}
	// The last aligned block is kept free for a terminator.
	capacity := budget.RoundDown(size, alignment) - alignment
	var extents []extent
	for next, used := start, 0; len(extents) < maxCount; {
		if input := l.reader.inputAt(next.rangeIndex); input == nil || !input.IsRandomAccess() {
			break
		}
		rangeEnd := l.reader.ranges[next.rangeIndex].End
		readStart := budget.RoundDown(next.offset, alignment)
		end := min(rangeEnd, readStart+int64(capacity-used))
		if end <= next.offset && end < rangeEnd {
			break
		}
		extents = append(extents, extent{
			position: next, bufferOffset: used + int(next.offset-readStart),
			size: int(end - next.offset), isRangeEnd: end == rangeEnd,
		})
		if end < rangeEnd {
			break
		}
		used += budget.RoundUp(int(end-readStart)+len(l.reader.layout.Terminator), alignment)
		next = l.reader.findRangeStart(next.rangeIndex+1, next.base+end)
	}
	if len(extents) == 0 {
		return nil, dataflow.ErrBufferTooSmall
	}
	return extents, nil
}

// mapIfCached sets split.Mapping if the data is in the page cache, which saves a
// copy. The mapping replaces the buffer's pages in the memory limit, so the
// buffer must consist of whole huge pages.
func (l *fileLoader) mapIfCached(start position, split *dataflow.InputSplit, size int) error {
	const mappingAlignment = 64 << 10
	mappedSize := int(min(int64(size-mappingAlignment), l.reader.ranges[start.rangeIndex].End-start.offset))
	if len(split.Buffer)%budget.HugePage != 0 || mappedSize < size/2 {
		return nil
	}
	file, err := l.reader.inputAt(start.rangeIndex).openFile(l.reader.source.FS)
	if err != nil {
		return err
	}
	if file.Cached(start.offset, int64(mappedSize)) {
		budget.Release(split.Buffer)
		split.Mapping, _ = file.Map(start.offset, mappedSize) // what cannot be mapped is read
	}
	return file.Close()
}

// predictEnd shortens the last extent to a probable record boundary, if it finds one.
func (l *fileLoader) predictEnd(claim *fileClaim, extents []extent) error {
	last := &extents[len(extents)-1]
	if !last.isRangeEnd {
		size, err := l.predictCompleteSize(last)
		if err != nil || size == 0 {
			return err
		}
		last.size = size
		last.endsWithRecord = l.reader.layout.Multiline && l.reader.layout.Seekable
	}
	end := l.findExtentEnd(last, last.size)
	claim.predictedEnd = &end
	return nil
}

// publishPrediction lets the next claim start at the predicted end of claim, if it has one.
func (l *fileLoader) publishPrediction(claim *fileClaim) {
	if claim.predictedEnd == nil {
		return
	}
	l.reader.mu.Lock()
	defer l.reader.mu.Unlock()
	l.predictedEnd = *claim.predictedEnd
	l.hasPrediction = true
	l.reader.stateChanged.Broadcast()
}

// predictCompleteSize returns the probable size of the complete records of e, or 0.
func (l *fileLoader) predictCompleteSize(e *extent) (int, error) {
	if l.reader.layout.Size > 0 {
		return budget.RoundDown(e.size, l.reader.layout.Size), nil
	}
	input := l.reader.inputAt(e.rangeIndex)
	canResynchronize := l.reader.layout.Resynchronizes && l.reader.layout.Terminator != ""
	isRemote := storage.IsURL(input.Path) // a request costs more than it saves
	if isRemote || !l.reader.layout.Seekable && !canResynchronize {
		return 0, nil
	}
	tail := make([]byte, min(e.size, predictionUnits*l.reader.source.FS.Alignment()))
	if err := input.readAt(l.reader.source.FS, tail, e.offset+int64(e.size-len(tail))); err != nil {
		return 0, err
	}
	if !l.reader.layout.Seekable && len(tail) < e.size {
		_, tail, _ = bytes.Cut(tail, []byte(l.reader.layout.Terminator))
	}
	completeSize := l.reader.source.SelectFraming(l.reader.ranges[e.rangeIndex].Input).Cut(tail)
	if completeSize == 0 {
		return 0, nil
	}
	return e.size - len(tail) + completeSize, nil
}

// findExtentEnd returns the position after the first size bytes of e.
func (l *fileLoader) findExtentEnd(e *extent, size int) position {
	end := e.position
	end.offset += int64(size)
	if e.isRangeEnd && size == e.size {
		return l.reader.findRangeStart(e.rangeIndex+1, e.base+end.offset)
	}
	return end
}

// A readRequest reads at least minSize bytes at an aligned offset of input.
type readRequest struct {
	input   *Input
	dst     []byte
	offset  int64
	minSize int
}

func (l *fileLoader) planReads(buffer []byte, extents []extent) []readRequest {
	alignment := l.reader.source.FS.Alignment()
	requests := make([]readRequest, 0, len(extents))
	for _, e := range extents {
		input := l.reader.inputAt(e.rangeIndex)
		end := e.offset + int64(e.size)
		stepSize := int64(readSize)
		if storage.IsURL(input.Path) { // each request has a price
			stepSize *= int64(min(max(e.size/minConcurrentReads/readSize, 1), 8))
		}
		for offset := budget.RoundDown(e.offset, alignment); offset < end; offset += stepSize {
			size := int(min(stepSize, end-offset))
			dst := buffer[e.bufferOffset+int(offset-e.offset):][:budget.RoundUp(size, alignment)]
			requests = append(requests, readRequest{input: input, dst: dst, offset: offset, minSize: size})
		}
	}
	return requests
}

// readExtents admits the next claim once all its reads have started. Reads thus start in
// input order; otherwise all splits would share the disk, and finish together.
func (l *fileLoader) readExtents(ctx context.Context, claim *fileClaim, buffer []byte, extents []extent) error {
	requests := l.planReads(buffer, extents)
	if len(requests) == 0 {
		l.publishPrediction(claim)
		return nil
	}
	var claimedCount, startedCount atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	startRead := func(request *readRequest) error {
		l.readSlots <- struct{}{}
		defer func() { <-l.readSlots }()
		if int(startedCount.Add(1)) == len(requests) {
			l.publishPrediction(claim)
		}
		return request.read(ctx, l.reader.source.FS)
	}
	if len(requests) == 1 { // a single read needs no other thread
		return cmp.Or(startRead(&requests[0]), group.Wait())
	}
	// A goroutine for each small file would cost as much as reading it.
	for range min(len(requests), cap(l.readSlots)) {
		fault.Go(group, func() error {
			for i := int(claimedCount.Add(1)) - 1; i < len(requests); i = int(claimedCount.Add(1)) - 1 {
				if err := startRead(&requests[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// frameExtents adds a segment for each extent, and returns the end of the last complete record.
func (l *fileLoader) frameExtents(split *dataflow.InputSplit, extents []extent) (end position, _ error) {
	for i := range extents {
		e := &extents[i]
		segment := l.reader.newSegment(split, e.position, e.bufferOffset, e.size)
		size, err := l.reader.framer.addSegment(split, segment, e.isRangeEnd || e.endsWithRecord)
		if err != nil {
			return e.position, err
		}
		end = l.findExtentEnd(e, size)
	}
	return end, nil
}

// read opens the file each time, which takes microseconds and limits the open
// descriptors to the reads in progress.
func (r *readRequest) read(ctx context.Context, fsys storage.FS) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.input.content != nil {
		return r.input.readAt(fsys, r.dst[:r.minSize], r.offset)
	}
	file, err := r.input.openFile(fsys)
	if err != nil {
		return err
	}
	if r.minSize >= minDirectReadSize && !file.Cached(r.offset, int64(r.minSize)) {
		file.Direct()
	}
	return errors.Join(readFile(file, r.input, r.dst, r.offset, r.minSize), file.Close())
}

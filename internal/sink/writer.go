// Package sink writes the output of workers asynchronously, in bounded memory.
//
// A worker fills chunks through its [Writer] and passes each to a [Destination]:
// a [File], which writes chunks at their offsets in any order, or a section of a
// [ReorderBuffer]. A chunk returns to its Writer once it is written, so a slow
// destination applies backpressure.
package sink

import (
	"context"
	"time"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/metrics"
)

// A Chunk is data for an offset in a Destination.
type Chunk struct {
	Data   []byte
	Offset int64

	buffer      []byte
	freeBuffers chan<- []byte
	monitor     *metrics.Monitor
}

// Release returns the chunk's memory to its Writer.
func (c Chunk) Release() { c.freeBuffers <- c.buffer }

// A Destination takes chunks. It reports failure by cancelling the context of its Writers.
type Destination interface {
	// Alignment returns the multiple of offsets at which chunks should end.
	Alignment() int
	// Put takes ownership of a chunk, without waiting for it to be written.
	Put(Chunk)
}

// A Writer divides one worker's output into chunks. The address of each byte
// has the same alignment as its offset, which direct I/O requires.
type Writer struct {
	ctx         context.Context
	freeBuffers chan []byte
	monitor     *metrics.Monitor
	blockedTime time.Duration

	destination Destination
	buffer      []byte
	start, end  int   // the filled part of buffer
	offset      int64 // of buffer[start]
}

// NewWriter returns a Writer that divides memory into chunks, at least two.
func NewWriter(ctx context.Context, memory []byte, chunkSize int) *Writer {
	w := &Writer{ctx: ctx, freeBuffers: make(chan []byte, len(memory)/chunkSize), monitor: metrics.FromContext(ctx)}
	for ; len(memory) >= chunkSize; memory = memory[chunkSize:] {
		w.freeBuffers <- memory[:chunkSize:chunkSize]
	}
	return w
}

// Begin directs further writes to an offset in destination.
func (w *Writer) Begin(destination Destination, offset int64) {
	w.Flush()
	w.destination = destination
	w.offset = offset
}

// Offset returns the offset of the next byte.
func (w *Writer) Offset() int64 { return w.offset + int64(w.end-w.start) }

// Reserve returns at least size bytes to fill before Advance. A chunk must hold
// size bytes and one aligned block.
func (w *Writer) Reserve(size int) ([]byte, error) {
	if len(w.buffer)-w.end >= size {
		return w.buffer[w.end:], nil
	}
	next := w.takeFreeBuffer()
	if w.ctx.Err() != nil {
		return nil, context.Cause(w.ctx)
	}
	// The unaligned tail moves to the next chunk.
	alignment := w.destination.Alignment()
	alignedEnd := max(w.start, budget.RoundDown(w.end, alignment))
	start := int((w.offset + int64(alignedEnd-w.start)) % int64(alignment))
	end := start + copy(next[start:], w.buffer[alignedEnd:w.end])
	w.end = alignedEnd
	w.Flush()
	w.buffer = next
	w.start = start
	w.end = end
	return w.buffer[w.end:], nil
}

// takeFreeBuffer waits for a free chunk. It returns nil if the context ends first.
func (w *Writer) takeFreeBuffer() (buffer []byte) {
	select {
	case buffer = <-w.freeBuffers:
		return buffer
	default:
	}
	w.monitor.Add(metrics.WriteWait, 1)
	defer w.monitor.Add(metrics.WriteWait, -1)
	startTime := time.Now()
	select {
	case buffer = <-w.freeBuffers:
	case <-w.ctx.Done():
	}
	w.blockedTime += time.Since(startTime)
	return buffer
}

// BlockedTime returns the cumulative time that w has waited for a free chunk.
// Like the other methods, it is not safe for concurrent use.
func (w *Writer) BlockedTime() time.Duration { return w.blockedTime }

// Advance marks the first size bytes of the last Reserve as written.
func (w *Writer) Advance(size int) { w.end += size }

func (w *Writer) Write(p []byte) (int, error) {
	for written := 0; written < len(p); {
		free, err := w.Reserve(1)
		if err != nil {
			return written, err
		}
		n := copy(free, p[written:])
		w.Advance(n)
		written += n
	}
	return len(p), nil
}

// PutEmptyChunk passes a chunk without data to a Section, which makes an empty
// section subject to backpressure. Nothing may have been written since Begin.
func (w *Writer) PutEmptyChunk() error {
	if _, err := w.Reserve(1); err != nil {
		return err
	}
	w.destination.Put(Chunk{buffer: w.buffer, freeBuffers: w.freeBuffers})
	w.buffer = nil
	return nil
}

// Flush passes the current chunk to the destination.
func (w *Writer) Flush() {
	chunk := Chunk{
		Data: w.buffer[w.start:w.end], Offset: w.offset,
		buffer: w.buffer, freeBuffers: w.freeBuffers, monitor: w.monitor,
	}
	if len(chunk.Data) > 0 {
		w.destination.Put(chunk)
	} else if w.buffer != nil {
		chunk.Release()
	}
	w.offset = w.Offset()
	w.buffer = nil
	w.start = 0
	w.end = 0
}

package merge

import (
	"cmp"
	"context"
	"errors"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
)

const (
	// cursorBatchSize is the memory in which the keys of an input are computed.
	cursorBatchSize = 32 << 10
	// Records of more than longRecordSize bytes may get their frames on the heap.
	longRecordSize = cursorBatchSize / 2
	// cursorBatchCount is how many batches an input has ready or in use.
	cursorBatchCount = 2
)

// A memoryReservation is the memory that all inputs have left for long records.
type memoryReservation struct{ free, limit int64 }

// reserve takes size bytes, or returns them if size is negative.
func (r *memoryReservation) reserve(size int) error {
	if r.free -= int64(size); r.free < 0 {
		return &fault.MemoryError{
			What: "reading records this long from all inputs at once",
			Need: 2 * (r.limit - r.free),
		}
	}
	return nil
}

// An inputCursor reads the records of one sorted input. Its buffer suits most
// records, and is replaced by a larger one for as long as a record needs that.
type inputCursor struct {
	config      *InputsConfig
	reader      dataflow.BatchReader
	reservation *memoryReservation

	split         dataflow.InputSplit
	defaultBuffer []byte
	// largeBuffer is mapped by itself, so that its pages can be freed.
	largeBuffer *budget.Arena
	// reservedHeap covers the frames of the split's longest record.
	reservedHeap int

	// A goroutine encodes the split into batches, and closes encoded after setting encodeErr.
	batchMemory []byte
	encoded     chan *cursorBatch
	freeBatches chan *cursorBatch
	encodeErr   error
	stopEncoder context.CancelFunc

	batch       *cursorBatch
	nextIndex   int
	record, key []byte
}

// A cursorBatch is a copy of a batch, which lets the encoder continue.
type cursorBatch struct {
	kernel.Records
	frames []byte
}

func newInputCursor(
	config *InputsConfig, reader dataflow.BatchReader, buffer []byte, reservation *memoryReservation,
) *inputCursor {
	c := &inputCursor{
		config: config, reader: reader, reservation: reservation,
		split: dataflow.InputSplit{Buffer: buffer}, defaultBuffer: buffer,
		batchMemory: make([]byte, cursorBatchSize),
		freeBatches: make(chan *cursorBatch, cursorBatchCount),
		batch:       new(cursorBatch),
	}
	for range cursorBatchCount - 1 {
		c.freeBatches <- new(cursorBatch)
	}
	return c
}

// advance moves to the next record and returns its key, which is nil only after the last.
func (c *inputCursor) advance(ctx context.Context) ([]byte, error) {
	if c.nextIndex == len(c.batch.Entries) {
		if err := c.receiveBatch(ctx); dataflow.IsEnd(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	c.record = c.batch.Entries[c.nextIndex].Bytes(c.batch.Data)
	c.key = c.config.Layout.Key(c.record)
	c.nextIndex++
	return c.key, nil
}

func (c *inputCursor) receiveBatch(ctx context.Context) error {
	// Dropping these references frees a frame on the heap.
	c.batch.Data = nil
	c.record = nil
	c.key = nil
	c.freeBatches <- c.batch
	for {
		if c.encoded != nil {
			if batch, isOpen := <-c.encoded; isOpen {
				c.batch = batch
				c.nextIndex = 0
				return nil
			}
			c.encoded = nil
			if c.stopEncoder(); c.encodeErr != nil {
				return c.encodeErr
			}
		}
		if err := c.loadSplit(ctx); err != nil {
			return err
		}
		c.startEncoder(ctx)
	}
}

func (c *inputCursor) loadSplit(ctx context.Context) error {
	c.split.Reset()
	if c.largeBuffer != nil && c.reader.MoveRemainder(c.split.Buffer) <= len(c.defaultBuffer)/2 {
		if err := c.resizeBuffer(len(c.defaultBuffer)); err != nil {
			return err
		}
	}
	if err := c.reserveHeap(0); err != nil {
		return err
	}
	maxBufferSize := c.config.Budget.MaxBufferSize()
	for {
		endWait := metrics.BeginReadWait(ctx)
		err := c.reader.NextSplit(ctx, &c.split, dataflow.SizeRange{Min: 64 << 10, Max: resource.SortedInputReadSize})
		endWait()
		if err == nil {
			c.config.Counters.BytesRead.Add(c.split.Size)
			return c.reserveHeap(resource.HeapPerFrameByte * c.findLongRecordSize())
		}
		if !errors.Is(err, dataflow.ErrBufferTooSmall) || len(c.split.Buffer) >= maxBufferSize {
			return err
		}
		if err := c.resizeBuffer(min(2*len(c.split.Buffer), maxBufferSize)); err != nil {
			return err
		}
	}
}

// findLongRecordSize returns the size of the split's longest record if its frame
// may be built on the heap, and otherwise 0.
func (c *inputCursor) findLongRecordSize() (maxSize int) {
	if c.config.Layout.Kind != kernel.Framed {
		return 0
	}
	for _, segment := range c.split.Segments {
		for data := segment.Data; len(data) > longRecordSize; {
			size := c.config.Format.Cut(data[:longRecordSize])
			if size == 0 {
				size = cmp.Or(c.config.Format.Next(data), len(data))
				maxSize = max(maxSize, size)
			}
			data = data[size:]
		}
	}
	return maxSize
}

func (c *inputCursor) reserveHeap(size int) error {
	change := size - c.reservedHeap
	c.reservedHeap = size
	return c.reservation.reserve(change)
}

// resizeBuffer moves the reader's remainder to a buffer of size bytes.
func (c *inputCursor) resizeBuffer(size int) (err error) {
	var largeBuffer *budget.Arena
	buffer := c.defaultBuffer
	if size > len(buffer) {
		if err := c.reservation.reserve(size); err != nil {
			return err
		}
		if largeBuffer, err = budget.Reserve(size); err != nil {
			return err
		}
		buffer = largeBuffer.Region()
	}
	c.reader.MoveRemainder(buffer)
	if c.largeBuffer != nil {
		err = errors.Join(c.reservation.reserve(-len(c.split.Buffer)), c.largeBuffer.Close())
	}
	c.split.Buffer = buffer
	c.largeBuffer = largeBuffer
	return err
}

func (c *inputCursor) startEncoder(ctx context.Context) {
	ctx, c.stopEncoder = context.WithCancel(ctx)
	encoded := make(chan *cursorBatch, cursorBatchCount)
	c.encoded = encoded
	go func() {
		defer close(encoded)
		c.encodeErr = fault.CatchPanic(func() error {
			send := func(data []byte, entries, _ []kernel.Entry) error {
				return c.sendBatch(ctx, encoded, data, entries)
			}
			batch := dataflow.NewBatch(c.config.Layout, c.batchMemory, send)
			// resource.HeapPerFrameByte allows for a key as long as its record.
			batch.Frames().CheckHeapSize = c.config.Budget.LimitHeapFrames(2*c.config.Budget.MaxRecordSize + 64<<10)
			err := c.reader.ReadSplit(ctx, &c.split, batch)
			return cmp.Or(batch.Flush(), err)
		})
	}()
}

func (c *inputCursor) sendBatch(
	ctx context.Context, encoded chan<- *cursorBatch, data []byte, entries []kernel.Entry,
) error {
	var batch *cursorBatch
	select {
	case batch = <-c.freeBatches:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	batch.Data = data // the input buffer, or a frame on the heap
	if c.config.Layout.Kind == kernel.Framed && len(data) <= len(c.batchMemory) {
		if batch.frames == nil {
			batch.frames = make([]byte, len(c.batchMemory))
		}
		batch.Data = batch.frames[:copy(batch.frames, data)]
	}
	batch.Entries = append(batch.Entries[:0], entries...)
	encoded <- batch
	return nil
}

func (c *inputCursor) close() {
	if c.encoded != nil {
		c.stopEncoder()
		for isOpen := true; isOpen; {
			_, isOpen = <-c.encoded
		}
	}
	if c.largeBuffer != nil {
		_ = c.largeBuffer.Close() // nothing is written through it
	}
}

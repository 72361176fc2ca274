package spill

import (
	"bufio"
	"context"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/sink"
)

// WriterConfig describes one of several concurrent Writers.
type WriterConfig struct {
	WorkerIndex, WorkerCount int
	// Memory supplies resource.ChunksPerWriter chunks of ChunkSize bytes.
	Memory    *budget.Region
	ChunkSize int
}

// A Writer writes the runs of one worker, to memory or to that worker's spill
// files. They can be read once it is closed and its group has finished.
type Writer struct {
	// UsesReservation applies to the next runs; see Store.Reserve.
	UsesReservation bool

	store  *Store
	config WriterConfig
	group  *errgroup.Group
	blocks *run.Writer
	data   *sink.Writer
	index  *bufio.Writer

	stripeSizes []int64 // the bytes written to each stripe
	sinks       map[*File]*sink.File
	// staging takes a compressed run until its size is known.
	staging []byte
	// isTypicalRun is the result of InspectRecords.
	isTypicalRun bool

	// These cover the runs since the last ReportSplit. overhead is the time for compression and page faults.
	encodedSize           int64
	overhead, blockedTime time.Duration
}

// NewWriter returns a Writer that writes on goroutines of group.
func (s *Store) NewWriter(ctx context.Context, group *errgroup.Group, config WriterConfig) *Writer {
	alignment := s.config.Budget.Alignment
	chunks := config.Memory.Take(resource.ChunksPerWriter*config.ChunkSize, alignment)
	return &Writer{
		store: s, config: config, group: group,
		blocks:      run.NewWriter(s.config.Layout, s.BlockSize, s.config.SeekPointCount),
		data:        sink.NewWriter(ctx, chunks, config.ChunkSize),
		index:       bufio.NewWriterSize(nil, 4*alignment),
		stripeSizes: make([]int64, max(1, s.config.StripeCount)),
		sinks:       map[*File]*sink.File{},
	}
}

// WriteRun returns a run of the records that fill appends, which must stay within bounds.
func (w *Writer) WriteRun(bounds run.Bounds, fill func(*run.Writer) error) (*run.Run, error) {
	s := w.store
	choice := s.chooseStorage(bounds.Size, w.UsesReservation)
	r := &run.Run{MaxRecordSize: bounds.MaxRecordSize, Codec: choice.codec}
	maxSize := bounds.Size + w.blocks.MaxIndexSize(bounds)
	switch {
	case !choice.isRetained:
	case r.Codec == run.None:
		if memory := w.allocateMemory(maxSize); memory != nil {
			w.blocks.MaxRestorableSize = 0
			err := w.writeToMemory(r, memory, bounds.Size, fill)
			s.extraSize.Add(int64(run.MaxSizeRatio * float64(r.RecordBytes)))
			return r, err
		}
	case w.growStaging(maxSize):
		w.allowOmittingKeys(bounds)
		if err := w.writeToMemory(r, w.staging, bounds.Size, fill); err != nil {
			return r, err
		}
		s.policy.costs.addCompression(w.blocks.CompressionTime, r)
		return r, w.moveFromStaging(r)
	}
	r.Codec = max(r.Codec, s.Codec())
	w.allowOmittingKeys(bounds)
	if r.Codec == run.None { // otherwise, bytes are worth more than CPU time
		w.blocks.ExtraSize = s.extraSize.Swap(0)
	}
	err := w.spillRun(r, func(file *File) error {
		return w.writeBlocks(r, w.selectOutput(file, r, bounds.Size), w.index, fill)
	})
	excessSize := max(0, r.Size+r.IndexSize-int64(run.MaxSizeRatio*float64(r.RecordBytes)))
	s.extraSize.Add(max(0, w.blocks.ExtraSize-excessSize))
	w.blocks.ExtraSize = 0
	s.policy.costs.addCompression(w.blocks.CompressionTime, r)
	return r, err
}

// ReportSplit tells the store how long it took to make the runs since the last call from inputSize bytes.
func (w *Writer) ReportSplit(inputSize int64, elapsed time.Duration) {
	blockedTime := w.data.BlockedTime()
	w.store.policy.costs.addSort(elapsed-w.overhead-(blockedTime-w.blockedTime), w.encodedSize)
	w.store.policy.addSplit(inputSize, w.encodedSize)
	w.encodedSize = 0
	w.overhead = 0
	w.blockedTime = blockedTime
}

func (w *Writer) allowOmittingKeys(bounds run.Bounds) {
	config := &w.store.config
	w.blocks.MaxRestorableSize = 0
	if config.RestoreKeys != nil && bounds.Size > bounds.InputSize { // otherwise, combining has saved enough
		w.blocks.MaxRestorableSize = config.Budget.MaxRestorableSize()
		w.blocks.OmitsAllKeys = config.OmitsAllKeys
	}
}

func (w *Writer) writeBlocks(r *run.Run, data run.Output, index io.Writer, fill func(*run.Writer) error) error {
	w.blocks.Begin(r, data, index)
	if err := fill(w.blocks); err != nil {
		return err
	}
	err := w.blocks.Finish()
	w.encodedSize += r.EncodedBytes
	w.overhead += w.blocks.CompressionTime
	return err
}

// writeToMemory puts the blocks of r at the start of memory, and its index at indexOffset.
func (w *Writer) writeToMemory(r *run.Run, memory []byte, indexOffset int, fill func(*run.Writer) error) error {
	data := run.Memory(memory[:0:indexOffset])
	index := run.Memory(memory[indexOffset:indexOffset])
	err := w.writeBlocks(r, &data, &index, fill)
	r.Data = data
	r.Index = index
	return err
}

// allocateMemory returns resident memory for a retained run, or nil.
func (w *Writer) allocateMemory(size int) []byte {
	memory := w.store.allocateMemory(size, w.UsesReservation)
	w.overhead += w.store.policy.costs.touchPages(memory)
	return memory
}

// growStaging reports whether w.staging has at least size bytes.
func (w *Writer) growStaging(size int) bool {
	if len(w.staging) >= size {
		return true
	}
	// Further runs are about as large.
	if staging := w.store.allocateMemory(size+size/16, false); staging != nil {
		w.staging = staging
	}
	return len(w.staging) >= size
}

// moveFromStaging copies r to memory of its own, or spills it if none is left.
func (w *Writer) moveFromStaging(r *run.Run) error {
	memory := w.allocateMemory(int(r.Size + r.IndexSize))
	if memory == nil {
		return w.evictRun(r)
	}
	moveRun(r, memory)
	return nil
}

// evictRun moves a retained run to a spill file, and ignores any other.
func (w *Writer) evictRun(r *run.Run) error {
	data, isRetained := r.Data.(run.Memory)
	if !isRetained {
		return nil
	}
	index := r.Index.(run.Memory)
	return w.spillRun(r, func(*File) error {
		if _, err := w.data.Write(data); err != nil {
			return err
		}
		_, err := w.index.Write(index)
		return err
	})
}

// spillRun places r at the end of a spill file. write must write it to w.data and w.index.
func (w *Writer) spillRun(r *run.Run, write func(*File) error) error {
	s := w.store
	stripe := w.findSmallestStripe()
	file, err := s.openFile(w.config.WorkerIndex*len(w.stripeSizes) + stripe)
	if err != nil {
		return err
	}
	if w.sinks[file] == nil {
		alignment := s.config.Budget.Alignment
		file.size = budget.RoundUp(file.size, alignment)
		data := s.policy.costs.measureWrites(file.Data)
		w.sinks[file] = sink.NewFile(w.group, data, alignment, s.ExpectedFileSize, func() error { return nil })
		w.sinks[file].Resume(file.size)
		w.sinks[file].Preallocate(s.PreallocatedSize / int64(w.config.WorkerCount*len(w.stripeSizes)))
	}
	w.data.Begin(w.sinks[file], file.size)
	w.index.Reset(io.NewOffsetWriter(file.Index, file.indexSize))
	r.Data = file.Data
	r.Offset = file.size
	r.Index = file.Index
	r.IndexOffset = file.indexSize
	if err := write(file); err != nil {
		return err
	}
	w.stripeSizes[stripe] += r.Size
	file.size += r.Size
	file.indexSize += r.IndexSize
	s.spilledSize.Add(r.Size + r.IndexSize)
	return w.index.Flush()
}

// findSmallestStripe makes every worker fill the stripes evenly, as the space
// check assumes. Workers break ties differently, to use all devices at once.
func (w *Writer) findSmallestStripe() int {
	smallest := w.config.WorkerIndex % len(w.stripeSizes)
	for stripe, size := range w.stripeSizes {
		if size < w.stripeSizes[smallest] {
			smallest = stripe
		}
	}
	return smallest
}

// Close starts the remaining writes.
func (w *Writer) Close() error {
	w.data.Flush()
	for _, file := range w.sinks {
		if err := file.Close(); err != nil {
			return err
		}
	}
	return nil
}

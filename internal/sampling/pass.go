package sampling

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/scan"
	"github.com/terasort/terasort/internal/source"
)

const (
	// minStratumUnits is the size of a stratum from which random access is faster
	// than reading everything, in multiples of the alignment: 16 KiB on a disk.
	minStratumUnits = 4
	// The maximum stays near the 5,500 reads a second that S3 allows for a prefix.
	minRandomReaders, maxRandomReaders = 16, 128
	// MaxRandomAccessRecordSize is the longest record that is read and encoded on the heap.
	MaxRandomAccessRecordSize = 64 * maxKeyPrefixSize
)

var errRecordTooLong = errors.New("record too long for random-access sampling")

// SampleAhead draws the sample before the input is sorted. config describes the
// scan that this may take, except for its Reader. The result finds record boundaries.
func (c *Collector) SampleAhead(ctx context.Context, config scan.Config) (source.BoundaryFunc, error) {
	src := c.config.Source
	minStratumSize := int64(minStratumUnits * config.Budget.Alignment)
	readerCount := minRandomReaders
	if src.Inputs.IncludeRemote() {
		minStratumSize *= resource.RemoteReadFactor
		readerCount = int(min(max(config.Budget.MemoryLimit>>23, minRandomReaders), maxRandomReaders))
	}
	if src.IsSeekable() && c.computeGrid(0).Cell() >= minStratumSize {
		if err := c.sampleByRandomAccess(ctx, readerCount); !errors.Is(err, errRecordTooLong) {
			return src.NewBoundaryFinder(ctx), err
		}
		c.Close()
		src.Progress.Store(0)
	}
	return c.sampleByScan(ctx, config)
}

// A boundaryReader samples its splits instead of reading them, and notes where they start.
type boundaryReader struct {
	dataflow.BatchReader
	collector *Collector

	mu                sync.Mutex
	boundariesByInput [][]int64
}

func (r *boundaryReader) ReadSplit(ctx context.Context, split *dataflow.InputSplit, dst *dataflow.Batch) error {
	r.mu.Lock()
	for _, segment := range split.Segments {
		r.boundariesByInput[segment.Input] = append(r.boundariesByInput[segment.Input], segment.Offset)
	}
	r.mu.Unlock()
	return r.collector.sampleSplit(ctx, split, dst.Scratch())
}

func (c *Collector) sampleByScan(ctx context.Context, config scan.Config) (source.BoundaryFunc, error) {
	src := c.config.Source
	files := src.NewReader(ctx, src.Inputs.ListRanges(), source.ReaderOptions{
		Concurrency: config.Budget.Workers + 1, ReadsKeysOnly: true,
	})
	defer files.Close()
	reader := &boundaryReader{BatchReader: files, collector: c, boundariesByInput: make([][]int64, len(src.Inputs))}
	config.Reader = reader
	minSize := int64(resource.MinBufferUnits * config.Budget.Alignment)
	config.BufferSize = int(max(min(src.Inputs.StoredSize()/64, 16<<20), minSize))
	_, err := scan.ForEachBatch(ctx, config, func(context.Context, *dataflow.InputSplit, kernel.Records) error {
		return nil // the reader adds no records
	})
	for _, boundaries := range reader.boundariesByInput {
		slices.Sort(boundaries)
	}
	return func(inputIndex int, offset int64) (int64, error) {
		if src.Table() != nil { // any offset stands for a row
			return offset, nil
		}
		boundaries := reader.boundariesByInput[inputIndex]
		next, _ := slices.BinarySearch(boundaries, offset+1)
		return boundaries[max(0, next-1)], nil
	}, err
}

// A sampleOffset is an offset in an input, which starts at base in the concatenation of all inputs.
type sampleOffset struct {
	inputIndex   int
	base, offset int64
}

// sampleByRandomAccess reads only the sampled records.
func (c *Collector) sampleByRandomAccess(ctx context.Context, readerCount int) error {
	offsets := make(chan sampleOffset)
	group, ctx := errgroup.WithContext(ctx)
	for range readerCount {
		fault.Go(group, func() error { return c.sampleOffsets(ctx, offsets) })
	}
	grid := c.computeGrid(0)
	var base int64
	for i, input := range c.config.Source.Inputs {
		end := base + input.Size
		for next := grid.Next(base + input.Skip); next < end && ctx.Err() == nil; next = grid.Next(next + 1) {
			select {
			case offsets <- sampleOffset{i, base, next - base}:
				c.config.Source.Progress.Store(next)
			case <-ctx.Done():
			}
		}
		base = end
	}
	interruption := context.Cause(ctx)
	close(offsets)
	return cmp.Or(group.Wait(), interruption)
}

func (c *Collector) sampleOffsets(ctx context.Context, offsets <-chan sampleOffset) error {
	grid := c.computeGrid(0)
	s := c.newRecordSampler(make([]byte, 4*maxKeyPrefixSize))
	for next := range offsets {
		segment, err := c.config.Source.ReadRecordAt(ctx, next.inputIndex, next.offset, MaxRandomAccessRecordSize)
		if err != nil {
			return err
		}
		if len(segment.Data) == 0 {
			return errRecordTooLong
		}
		segment.Position = next.base + segment.Offset
		if grid.Next(segment.Position) != next.base+next.offset {
			continue // a record with several sample offsets is taken at its first
		}
		if err := s.sampleRecord(ctx, &segment, 0, len(segment.Data)); err != nil {
			return err
		}
	}
	return s.flush()
}

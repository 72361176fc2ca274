// Package sampling draws the sample of keys from which a sort takes its split points.
//
// Sampling is stratified by byte offset, as sampler.Grid describes, so the sample
// depends only on the input: it is the same whether it is drawn while the input
// is sorted, in a pass before that, or by random access. The keys that a mapper
// emits are sampled while they are sorted; see KeySampler.
package sampling

import (
	"bytes"
	"io"
	"sync"

	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sampler"
)

const (
	// strataPerPartition gives each partition 8,000 to 16,000 sampled keys, which
	// keeps a hundred partitions within about 6% of each other.
	strataPerPartition = 16_000
	minStratumCount    = 64_000
	// MaxStratumCount bounds the size of a sample.
	MaxStratumCount = 3_200_000

	// maxKeyPrefixSize is how much of a key can go into a split point.
	maxKeyPrefixSize = 2048
	// MaxFrameSize bounds a frame of the sample.
	MaxFrameSize = 3 * maxKeyPrefixSize
	// spoolThreshold is how much of the sample stays in memory; the rest is written to a file.
	spoolThreshold = 512 << 10
	// flushThreshold is how much of the sample a worker collects before it passes that on.
	flushThreshold = 32 << 10
)

// CountStrata returns the size of the sample that decides the boundaries of partitionCount partitions.
func CountStrata(partitionCount int) int {
	return min(max(strataPerPartition*partitionCount, minStratumCount), MaxStratumCount)
}

// MaxSplitPointSize returns how much of a key goes into each split point of partitionCount partitions.
func MaxSplitPointSize(partitionCount int) int {
	return min(maxKeyPrefixSize, max(32, 1<<20/partitionCount))
}

// Config describes a sample.
type Config struct {
	Source       *source.Source
	Layout       kernel.Layout
	StratumCount int
	// MaxKeySize is how much of a key is sampled.
	MaxKeySize int
	// CreateFile creates a temporary file, since the sample can exceed the memory limit.
	CreateFile func() (storage.File, error)
}

// A Collector holds a sample, as a sequence of frames. Each has a key, and as
// its record the position and size of the sampled record and the key's text form.
type Collector struct {
	config Config

	mu sync.Mutex
	// grid suits as much of the input as is known so far. It only gets coarser.
	grid, initialGrid sampler.Grid
	keyCounts         keyCounts
	buffered          []byte
	file              storage.File
	spooledSize       int64
}

// NewCollector returns an empty Collector. The caller must call Close.
func NewCollector(config Config) *Collector {
	c := &Collector{config: config}
	if inputs := config.Source.Inputs; config.Source.Table() != nil {
		c.initialGrid = c.computeGrid(config.Source.CountRows(inputs.ListRanges()))
	} else if inputs.HaveRandomAccess() {
		c.initialGrid = c.computeGrid(inputs.StoredSize())
	}
	return c
}

// computeGrid returns the grid for an input of at least minInputSize bytes.
func (c *Collector) computeGrid(minInputSize int64) sampler.Grid {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.grid = max(c.grid, sampler.GridFor(minInputSize, c.config.StratumCount))
	return c.grid
}

// addFrames is safe for concurrent use. It writes to the file outside the mutex.
func (c *Collector) addFrames(frames []byte) error {
	offset, isBuffered, err := c.bufferOrReserve(frames)
	if err != nil || isBuffered {
		return err
	}
	_, err = io.Copy(io.NewOffsetWriter(c.file, offset), bytes.NewReader(frames))
	return err
}

// bufferOrReserve keeps frames in memory while the sample is small, and then returns their offset in the file.
func (c *Collector) bufferOrReserve(frames []byte) (offset int64, isBuffered bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.buffered)+len(frames) <= spoolThreshold {
		c.buffered = append(c.buffered, frames...)
		return 0, true, nil
	}
	if c.file == nil {
		if c.file, err = c.config.CreateFile(); err != nil {
			return 0, false, err
		}
	}
	offset = c.spooledSize
	c.spooledSize += int64(len(frames))
	return offset, false, nil
}

// ReadFrames calls add with the frames of the sample, in no defined order, and returns their count.
func (c *Collector) ReadFrames(add func(frames []byte) error) (count int64, _ error) {
	grid := c.computeGrid(0)
	isSelected := func(frame []byte) bool {
		if grid == c.initialGrid {
			return true
		}
		// An input of unknown size was sampled on finer grids at first.
		entry := decodeEntry(frame)
		return grid.Next(entry.position) < entry.position+entry.size
	}
	r := io.MultiReader(io.NewSectionReader(c.file, 0, c.spooledSize), bytes.NewReader(c.buffered))
	var selected []byte
	_, err := io.Copy(&source.FrameWriter{Consume: func(frames []byte) error {
		selected = selected[:0]
		for size := 0; len(frames) > 0; frames = frames[size:] {
			size = kernel.NextFrame(frames)
			if isSelected(frames[:size]) {
				selected = append(selected, frames[:size]...)
				count++
			}
		}
		return add(selected)
	}}, r)
	return count, err
}

// Close deletes the sample.
func (c *Collector) Close() {
	if c.file != nil {
		_ = c.file.Close() // it has been read, or is not needed
	}
	c.file = nil
	c.buffered = nil
	c.spooledSize = 0
}

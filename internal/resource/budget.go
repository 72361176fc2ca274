// Package resource computes how a sort divides its memory, disk space and
// workers. Its functions are pure: they allocate nothing and do no I/O.
//
// Most sizes are multiples of the storage's alignment, so that tests with a
// small alignment reach every code path with kilobytes. Comments give them for
// an alignment of 4 KiB.
package resource

import (
	"math"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/run"
)

// Sizes in multiples of the alignment.
const (
	MinMemoryUnits    = 64   // 256 KiB
	MinBufferUnits    = 64   // 256 KiB, of an input buffer
	MaxChunkUnits     = 1024 // 4 MiB, of a write
	MaxBlockUnits     = 8    // 32 KiB, of a block in a run
	workerMemoryUnits = 1536 // 6 MiB, below which another worker brings no gain
)

const (
	// ChunksPerWriter is how many writes one writer can have in progress.
	ChunksPerWriter = 6
	// heapDivisor gives the fraction of the memory limit that is left to metadata on the Go heap.
	heapDivisor = 32
	// UnaccountedHeap is what inputs and settings may take beyond the limit, as they do in any program.
	UnaccountedHeap = 700 << 10
	// The heap for the metadata of one run, and for its seek points.
	heapPerRun, heapPerSeekPointList = 400, 1600
)

// A Budget is the limits of one sort, and what is known about its input.
type Budget struct {
	// MemoryLimit bounds the arena and the heap together.
	MemoryLimit   int64
	MaxRecordSize int
	Alignment     int
	Workers       int
	Estimate      Estimate
}

// CountWorkers returns how many of the requested workers the limits allow.
func CountWorkers(requested int, memoryLimit int64, alignment, openFileLimit, tempDirCount int) int {
	// A worker holds up to four spill files in each directory, and some output files.
	filesPerWorker := 8 + 4*max(1, tempDirCount)
	const otherFiles = 28
	byMemory := int(memoryLimit / int64(workerMemoryUnits*alignment))
	return max(1, min(requested, byMemory, (openFileLimit-otherFiles)/filesPerWorker))
}

// ArenaSize returns the memory limit less the heap that the sort needs, of which
// extraHeap is for its settings and codecs. description names the sort in an error.
func (b Budget) ArenaSize(extraHeap, maxSize int64, description string) (int, error) {
	heap := b.MemoryLimit/heapDivisor + extraHeap
	minSize := int64(MinMemoryUnits * b.Alignment)
	if b.MemoryLimit-heap < minSize-minSize/heapDivisor {
		return 0, &fault.MemoryError{What: description, Need: 2 * (heap + minSize)}
	}
	size := min(b.MemoryLimit-heap, maxSize)
	if size > 32*budget.HugePage { // retained runs start at the end, which should be a huge page too
		size = budget.RoundDown(size, budget.HugePage)
	}
	return budget.RoundDown(int(size), b.Alignment), nil
}

// ZstdSpillHeap returns the heap that compressing spills with zstd takes.
func (b Budget) ZstdSpillHeap() int {
	if b.Alignment < 4096 { // a scaled-down limit does not apply to the heap
		return 0
	}
	return b.Workers * run.ZstdMemory
}

// MaxRestorableSize returns the size of the largest block whose keys a worker can
// compute again. That takes about five times as much heap.
func (b Budget) MaxRestorableSize() int {
	return max(MaxBlockUnits*b.Alignment, int(b.MemoryLimit/8/heapDivisor)/b.Workers)
}

// MaxRunCount returns for how many runs the heap can hold the metadata.
func (b Budget) MaxRunCount(hasSeekPoints bool) int {
	heapSize := int64(heapPerRun)
	if hasSeekPoints {
		heapSize += heapPerSeekPointList
	}
	return max(256, int(b.MemoryLimit/heapDivisor/heapSize))
}

// BlockSizes are the sizes of the blocks of runs.
type BlockSizes struct {
	// Target is the size up to which a block is filled.
	Target int
	// Max is the most memory that an existing block takes, which a long record can raise.
	Max int
}

// ChunkSize returns the size of a write, for writerCount writers that share memorySize bytes.
func (b Budget) ChunkSize(memorySize, writerCount int, blocks BlockSizes) int {
	byMemory := memorySize / 8 / writerCount / ChunksPerWriter
	byInput := int(min(b.Estimate.InputSize/16, math.MaxInt32))
	size := min(byMemory, byInput, MaxChunkUnits*b.Alignment)
	if blocks.Max > memorySize/32 { // merging such records needs nearly all memory
		size /= 16
	}
	return max(budget.RoundDown(size, b.Alignment), blocks.Target+b.Alignment)
}

// MaxBufferSize returns the size of an input buffer that holds any record.
func (b Budget) MaxBufferSize() int {
	return budget.RoundUp(b.MaxRecordSize+dataflow.BufferOverhead(b.Alignment), b.Alignment)
}

// GrowBuffer returns the next size to try for an input buffer that a record exceeded.
func (b Budget) GrowBuffer(size int) int { return min(4*size, b.MaxBufferSize()) }

// LimitHeapFrames returns a kernel.Buffer.CheckHeapSize that allows maxSize bytes, or small frames.
func (b Budget) LimitHeapFrames(maxSize int) func(size int) error {
	return func(size int) error {
		if size <= max(maxSize, 64<<10) {
			return nil
		}
		return &fault.MemoryError{What: "a record with keys of this length", Need: max(2*b.MemoryLimit, 8*int64(size))}
	}
}

// RemoteReadFactor is how many times larger reads from an object store should
// be, since each has a latency of tens of milliseconds and a price.
const RemoteReadFactor = 16

// IdealReadSize returns the read from one run beyond which a merge gets no faster.
// On a disk that is 1 MiB, and less for short records: sorting those is slower
// than the disk, and memory is better left untouched.
func IdealReadSize(recordSize float64, readUnit int) int {
	return int(min(max(3*recordSize, 32), 256)) * readUnit
}

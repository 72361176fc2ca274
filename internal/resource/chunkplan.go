package resource

import (
	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
)

const (
	// MaxBoundSize is how much of a key bounds a chunk of nearly sorted input.
	MaxBoundSize = 256
	// heapPerChunk covers a chunk, its sample and their bounds.
	heapPerChunk = 2*MaxBoundSize + 256

	minChunkUnits, idealChunkUnits = 64, 512 // 256 KiB and 2 MiB
	minChunkCount                  = 32
	// maxSlotMemory keeps offsets within 32 bits.
	maxSlotMemory = 2<<30 - 64<<10
)

// MaxChunkCount returns for how many chunks the heap can hold the metadata.
func (b Budget) MaxChunkCount() int { return max(256, int(b.MemoryLimit/heapDivisor/heapPerChunk)) }

// SelectChunkSize returns the size of the chunks into which to divide nearly sorted
// input, or 0 if that is too small to gain from it.
func (b Budget) SelectChunkSize(memorySize int) int64 {
	inputSize := b.Estimate.InputSize
	minSize := int64(minChunkUnits * b.Alignment)
	if inputSize < minChunkCount*minSize {
		return 0
	}
	size := min(int64(memorySize/128), int64(idealChunkUnits*b.Alignment), inputSize/(4*minChunkCount))
	// Each file may add a chunk.
	return max(size, minSize, 2*inputSize/int64(b.MaxChunkCount()))
}

// A ChunkPlan divides the memory for sorting nearly sorted input:
//
//	| slot × SlotCount | input buffer × LoaderCount | entries × Workers |
//
// A slot holds a sorted chunk. Records that contain their keys stay where they are
// read, so their input buffer is the start of the slot instead.
type ChunkPlan struct {
	SlotCount, SlotSize     int
	LoaderCount, BufferSize int
	// BatchRecordCount is how many records a reducer merges at a time, besides one of each slot.
	BatchRecordCount int
	// EntrySize is the memory for that.
	EntrySize int
}

// PlanChunks returns the plan for chunks of up to maxSize bytes. Its SlotCount may be 0.
func (b Budget) PlanChunks(memorySize, maxSize int) ChunkPlan {
	plan := ChunkPlan{
		LoaderCount:      b.Workers + 2, // some wait for the disk
		BufferSize:       budget.RoundUp(maxSize+dataflow.BufferOverhead(b.Alignment), b.Alignment),
		BatchRecordCount: 2 * b.Alignment,
	}
	// Records that are shorter than estimated need more entries, and those that do not fit end the attempt.
	plan.SlotSize = budget.RoundUp(int(1.5*b.Estimate.BatchRatio*float64(plan.BufferSize)), b.Alignment)
	if b.Estimate.Layout.InPlace {
		plan.SlotSize += plan.BufferSize
	} else {
		memorySize -= plan.LoaderCount * plan.BufferSize
	}
	maxSlotCount := max(0, min(memorySize, maxSlotMemory)/plan.SlotSize)
	plan.EntrySize = budget.RoundUp((plan.BatchRecordCount+maxSlotCount)*kernel.EntryCost, b.Alignment)
	plan.SlotCount = max(0, min(maxSlotCount, (memorySize-b.Workers*plan.EntrySize)/plan.SlotSize))
	return plan
}

package resource

import (
	"fmt"
	"math"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
)

const (
	// MaxInputBufferSize keeps offsets within 32 bits, as does maxBatchSize.
	MaxInputBufferSize = 512 << 20
	maxBatchSize       = 2<<30 - 64<<10
	// MaxBatchRatio is the Estimate.BatchRatio beyond which input buffers are not made smaller.
	MaxBatchRatio = 32

	cachedBufferUnits = 2048 // 8 MiB: with its frames and entries, about the size of a last-level cache
	sparseBufferUnits = 8192 // 32 MiB
	scanBufferUnits   = 256  // 1 MiB
)

// A MapPlan divides the arena for reading the input:
//
//	| input buffer × (Workers+1) | (batch, combiner, chunk × 6) × Workers | retained runs |
type MapPlan struct {
	Workers                                        int
	BufferSize, BatchSize, CombinerSize, ChunkSize int
	SplitSize                                      dataflow.SizeRange
}

// Size returns the memory that the plan takes, without retained runs.
func (p MapPlan) Size() int {
	return (p.Workers+1)*p.BufferSize + p.Workers*(p.BatchSize+p.CombinerSize+ChunksPerWriter*p.ChunkSize)
}

// A MapRequest is what decides a MapPlan, besides the Budget.
type MapRequest struct {
	MemorySize int
	// MinBufferSize is what the longest record so far needs, or 0.
	MinBufferSize int
	Blocks        BlockSizes

	HasCombiner, HasLimit, MayDropRecords bool
}

// PlanMap chooses input buffers just large enough for the merge to read
// efficiently; smaller ones sort faster and leave more memory for retained runs.
// They have at least r.MinBufferSize bytes, even if that takes fewer workers.
func (b Budget) PlanMap(r MapRequest) (MapPlan, error) {
	e := b.Estimate
	batchRatio := min(e.BatchRatio, 2*MaxBatchRatio)
	minBufferSize := b.computeMinBufferSize(r.MinBufferSize)
	combinerRatio := 0.0
	if r.HasCombiner {
		combinerRatio = 1.2 // a sixth of it is the format's scratch buffer
	}
	for workers := b.Workers; workers > 0; workers-- {
		plan := MapPlan{Workers: workers, ChunkSize: b.ChunkSize(r.MemorySize, workers, r.Blocks)}
		available := float64(r.MemorySize - plan.Size() - 2*workers*b.Alignment)
		memoryPerBufferByte := float64(workers+1) + float64(workers)*batchRatio*(1+combinerRatio)
		plan.BufferSize = max(b.computeBufferSize(available, memoryPerBufferByte, r.HasLimit), minBufferSize)

		// A record as long as the buffer may have several keys. Only a single
		// worker may go without memory for that.
		bufferSize := float64(plan.BufferSize)
		minBatchSize := e.minBatchRatio() * bufferSize
		targetBatchSize := minBatchSize
		if e.HasLongRecords || r.MinBufferSize > 0 && plan.BufferSize == minBufferSize {
			targetBatchSize *= 3
		}
		availablePerWorker := (available - float64(workers+1)*bufferSize) / float64(workers) / (1 + combinerRatio)
		preferredBatchSize := max(batchRatio*bufferSize, targetBatchSize)
		if !e.Layout.InPlace { // where that memory is cheap, it is there before any record has needed it
			preferredBatchSize = max(preferredBatchSize, min(3*minBatchSize, float64(r.MemorySize/16/workers)))
		}
		batchSize := min(preferredBatchSize, availablePerWorker, maxBatchSize)
		if batchSize < targetBatchSize && (workers > 1 || batchSize < minBatchSize) {
			continue
		}
		plan.BatchSize = budget.RoundUp(int(batchSize)+1, b.Alignment)
		plan.CombinerSize = budget.RoundUp(int(batchSize*combinerRatio), b.Alignment)
		plan.SplitSize = dataflow.SizeRange{Min: MinBufferUnits * b.Alignment, Max: plan.BufferSize}
		if e.IsExact {
			plan.SplitSize.Min = max(plan.SplitSize.Min, plan.BufferSize/4)
		}
		return plan, nil
	}
	return MapPlan{}, b.newRecordSizeError(minBufferSize)
}

func (b Budget) computeMinBufferSize(requested int) int {
	return budget.RoundUp(max(requested, b.Estimate.Layout.Size+dataflow.BufferOverhead(b.Alignment)), b.Alignment)
}

func (b Budget) newRecordSizeError(size int) error {
	return &fault.MemoryError{
		What: fmt.Sprintf("a record of up to %d bytes", size),
		Need: max(16*int64(size), 2*b.MemoryLimit),
	}
}

// computeBufferSize returns the size of an input buffer, each byte of which
// takes memoryPerBufferByte of the available bytes.
func (b Budget) computeBufferSize(available, memoryPerBufferByte float64, hasLimit bool) int {
	e := b.Estimate
	size := min(b.computeIdealBufferSize(), int(available/memoryPerBufferByte))
	if hasLimit { // most memory is for the first records found so far
		size = min(size, int(available/4/memoryPerBufferByte))
	}
	// Smaller buffers are worthwhile if they let the whole input stay in memory.
	sizeWithoutSpill := (available - 1.02*e.EncodedSize()) / memoryPerBufferByte
	if e.IsExact && sizeWithoutSpill > float64(size/3) {
		size = min(size, int(sizeWithoutSpill))
	}
	if size = budget.RoundDown(size, b.Alignment); size > budget.HugePage {
		size = budget.RoundDown(size, budget.HugePage)
	}
	return size
}

func (b Budget) computeIdealBufferSize() int {
	e := b.Estimate
	// With buffers of w bytes there are MergedSize/w runs, and a merge interval
	// of about w bytes reads w²/MergedSize from each.
	forIdealReads := math.Sqrt(float64(e.MergedSize) * float64(IdealReadSize(e.RecordSize, e.ReadUnit)))
	size := int(min(forIdealReads, float64(e.InputSize/int64(2*b.Workers)), MaxInputBufferSize))
	if !e.Layout.InPlace { // encoding keys is slower than the disk, so the cache matters more
		size = max(size/3, min(size, cachedBufferUnits*b.Alignment))
	}
	if e.Layout.Sparse { // the larger a buffer, the more of its records are combined
		size = max(size, int(min(e.InputSize/int64(8*b.Workers), int64(sparseBufferUnits*b.Alignment))))
	}
	return max(size, MinBufferUnits*b.Alignment)
}

// ShouldRetainRuns reports whether runs should stay in the memory that plan
// leaves free, before anything is measured. If much is spilled anyway they save little, and on a virtual
// machine the first touch of a page can cost more than a fast disk does.
func (b Budget) ShouldRetainRuns(r MapRequest, plan MapPlan) bool {
	mayShrink := r.HasCombiner || r.MayDropRecords || r.HasLimit
	return mayShrink || !b.Estimate.IsExact || b.Estimate.EncodedSize() < 1.5*float64(r.MemorySize-plan.Size())
}

// BlockSize returns the size of the blocks of runs. The merge reads one block
// per run and interval twice, which must be a small fraction of all.
func (b Budget) BlockSize(memorySize int, plan MapPlan) int {
	mergedSize := float64(b.Estimate.MergedSize) + 1
	intervalSize := min(float64(memorySize/(b.Workers+2)), mergedSize/float64(b.Estimate.RangeCount))
	runCount := mergedSize/float64(plan.BufferSize) + 1
	return min(max(int(intervalSize/runCount/16)/b.Alignment, 1), MaxBlockUnits) * b.Alignment
}

// PlanScan returns the plan for reading without sorting. Its buffers have
// about bufferSize bytes, or if that is 0 fit a core's cache, and at least minBufferSize.
func (b Budget) PlanScan(memorySize, bufferSize, minBufferSize int) (MapPlan, error) {
	if bufferSize == 0 {
		bufferSize = scanBufferUnits * b.Alignment
		if b.Estimate.ReadUnit > b.Alignment {
			bufferSize *= RemoteReadFactor
		}
	}
	splitSize := budget.RoundUp(min(bufferSize, memorySize/8/(b.Workers+1)), b.Alignment)
	plan := MapPlan{
		BufferSize: max(splitSize, b.computeMinBufferSize(minBufferSize)),
		SplitSize:  dataflow.SizeRange{Min: min(16*b.Alignment, splitSize), Max: splitSize},
	}
	// A batch that holds a whole split lets its worker finish before the preceding splits do.
	minBatchSize := int(b.Estimate.minBatchRatio()*float64(plan.BufferSize)) + b.Alignment
	targetBatchSize := max(3*minBatchSize, int(2*min(b.Estimate.BatchRatio, MaxBatchRatio)*float64(splitSize)))
	for plan.Workers = b.Workers; plan.Workers > 0; plan.Workers-- {
		available := (memorySize - (plan.Workers+1)*plan.BufferSize) / plan.Workers
		plan.BatchSize = budget.RoundDown(min(available, targetBatchSize, maxBatchSize), b.Alignment)
		if available >= 3*minBatchSize || plan.Workers == 1 && available >= minBatchSize {
			return plan, nil
		}
	}
	return MapPlan{}, b.newRecordSizeError(plan.BufferSize)
}

package merge

import (
	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
)

const (
	// minReadUnits is the smallest efficient read, in multiples of the alignment: 32 KiB on a disk.
	minReadUnits = 8
	// maxIntervalSize keeps offsets within 32 bits.
	maxIntervalSize = 2<<30 - 64<<10
)

// requirements sums up the memory that merging a set of runs takes.
type requirements struct {
	alignment int
	runCount  int
	totalSize int64

	indexBufferSize int
	// The sums and the maximums over the largest block of each run.
	blockMemorySum, blockRecordSum  int
	maxBlockMemory, maxBlockRecords int
	maxKeySize                      int
	// The interval sizes from which reads are efficient, and ideal.
	efficientSize, idealSize int
}

func computeRequirements(runs []*run.Run, alignment int) requirements {
	q := requirements{alignment: alignment}
	for _, r := range runs {
		q.addRun(r)
	}
	return q
}

func (q *requirements) addRun(r *run.Run) {
	q.runCount++
	q.indexBufferSize += computeIndexBufferSize(r, q.alignment)
	q.blockMemorySum += r.MaxBlockMemory + 2*q.alignment
	q.blockRecordSum += r.MaxBlockRecords
	q.maxBlockMemory = max(q.maxBlockMemory, r.MaxBlockMemory)
	q.maxBlockRecords = max(q.maxBlockRecords, r.MaxBlockRecords)
	q.maxKeySize = max(q.maxKeySize, r.MaxKeySize)
	// Each interval reads one block of each run again, so it should hold
	// several. A few very long records do not change that.
	typicalBlockSize := min(r.MaxBlockMemory, 2*minReadUnits*q.alignment)
	recordSize := int(r.Size / (r.RecordCount + 1))
	readSize, _ := r.EstimateReadSize()
	q.totalSize += readSize
	if isRetained(r) {
		q.efficientSize += typicalBlockSize / 2 // reading memory twice costs little
		q.idealSize += 8 * max(typicalBlockSize, recordSize)
		return
	}
	minReadSize := scaleIfRemote(r, minReadUnits*q.alignment, 2*resource.RemoteReadFactor)
	q.efficientSize += min(max(minReadSize, 3*typicalBlockSize), int(min(2*readSize, 1<<30)))
	readUnit := scaleIfRemote(r, q.alignment, resource.RemoteReadFactor)
	q.idealSize += max(resource.IdealReadSize(float64(recordSize), readUnit), 8*recordSize)
}

func scaleIfRemote(r *run.Run, size, factor int) int {
	if r.IsRemote {
		return factor * size
	}
	return size
}

func computeIndexBufferSize(r *run.Run, alignment int) int {
	_, indexSize := r.EstimateReadSize()
	readSize := scaleIfRemote(r, alignment, 4*resource.RemoteReadFactor) / 2
	return budget.RoundUp(max(int(min(indexSize, int64(readSize))), run.EntryOverhead+r.MaxKeySize), 8)
}

// A memoryPlan divides the memory of one merge:
//
//	| interval × intervalCount | entries × reducerCount | index buffers |
type memoryPlan struct {
	reducerCount                int
	intervalCount, intervalSize int
	// efficientSize is the size of an interval's blocks from which reads are efficient.
	efficientSize int
	// entryCount is per reducer, and covers a batch of batchRecordCount and a block of each run.
	entryCount, batchRecordCount int
	indexBufferSize              int
	// outputBufferSize is left to each reducer's output, if that is buffered.
	outputBufferSize int
}

func (p memoryPlan) entrySize(alignment int) int {
	return budget.RoundUp(p.entryCount*kernel.EntryCost, alignment)
}

// planMemory divides memorySize bytes so that reads are efficient and overlap the
// merging, and reports false if it is too small for that. With buffersOutput, each
// reducer can also buffer the output of an interval.
func (q requirements) planMemory(memorySize, reducerCount int, buffersOutput bool) (memoryPlan, bool) {
	if memorySize <= 0 {
		return memoryPlan{}, false
	}
	plan := memoryPlan{
		reducerCount:     reducerCount,
		intervalCount:    reducerCount + 1,
		efficientSize:    q.efficientSize,
		indexBufferSize:  budget.RoundUp(q.indexBufferSize, q.alignment),
		batchRecordCount: min(max(8192, 32*q.runCount), memorySize/16/reducerCount/kernel.EntryCost),
	}
	plan.entryCount = q.blockRecordSum + max(plan.batchRecordCount, q.maxBlockRecords)
	bufferCount := plan.intervalCount
	if buffersOutput {
		bufferCount += reducerCount
	}
	available := memorySize - plan.indexBufferSize - reducerCount*plan.entrySize(q.alignment)
	maxSize := min(budget.RoundDown(available/bufferCount, q.alignment), maxIntervalSize)
	minSize := budget.RoundUp(q.minIntervalSize()+q.efficientSize, q.alignment)
	if maxSize < minSize {
		return memoryPlan{}, false
	}
	// Small inputs get small intervals, so that every reducer has some.
	balancedSize := max(q.totalSize/int64(4*reducerCount), int64(64*q.alignment))
	targetSize := budget.RoundUp(q.minIntervalSize()+int(min(int64(q.idealSize), balancedSize)), q.alignment)
	plan.intervalSize = min(maxSize, max(minSize, targetSize))
	if buffersOutput {
		plan.outputBufferSize = plan.intervalSize
	}
	return plan, true
}

// planMinMemory returns the smallest plan that works at all, and its size.
func (q requirements) planMinMemory() (memoryPlan, int) {
	plan := memoryPlan{
		reducerCount:    1,
		intervalCount:   1,
		intervalSize:    budget.RoundUp(q.minIntervalSize(), q.alignment),
		entryCount:      q.blockRecordSum + q.maxBlockRecords,
		indexBufferSize: budget.RoundUp(q.indexBufferSize, q.alignment),
	}
	return plan, plan.indexBufferSize + plan.entrySize(q.alignment) + plan.intervalSize
}

// minIntervalSize holds a block of each run, one more block, and two split points.
func (q requirements) minIntervalSize() int {
	return q.blockMemorySum + q.maxBlockMemory + 2*q.maxKeySize
}

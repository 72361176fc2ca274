package resource

import "github.com/terasort/terasort/internal/budget"

const (
	// SortedInputReadSize is the size of a read from one input of a merge.
	SortedInputReadSize = 1 << 20
	// HeapPerFrameByte is the heap that computing the key of a long record takes, per byte of it.
	HeapPerFrameByte = 7

	minSortedInputUnits  = 8  // 32 KiB, the smallest buffer of an input
	sortedInputHeapUnits = 38 // 152 KiB, the heap for the batches or the pipe of an input
)

// A SortedInputsRequest describes inputs that are all read at once.
type SortedInputsRequest struct {
	// MemorySize excludes what the decompressors of the inputs take.
	MemorySize int
	InputCount int
	// StreamCount counts the inputs without random access.
	StreamCount int
	// OptionalHeap is for decompressors of pipes that may turn out to be compressed.
	OptionalHeap int
}

// A SortedInputsPlan divides the memory among inputs that are all read at once.
type SortedInputsPlan struct {
	BufferSize int
	// LongRecordMemory is shared by all inputs.
	LongRecordMemory int
}

// PlanSortedInputs reports false if the memory is too small for all inputs at once.
func (b Budget) PlanSortedInputs(r SortedInputsRequest) (SortedInputsPlan, bool) {
	count := max(1, r.InputCount)
	// Where each input has a buffer for any record, most of that is never touched.
	if r.MemorySize/count >= b.MaxBufferSize() {
		maxSize := budget.RoundDown(r.MemorySize/count, b.Alignment)
		return SortedInputsPlan{
			BufferSize:       min(maxSize, max(b.MaxBufferSize(), SortedInputReadSize)),
			LongRecordMemory: max(0, r.MemorySize-count*SortedInputReadSize/4),
		}, true
	}
	longRecordSize := 2 * b.MaxRecordSize // its buffer, and the previous one
	if !b.Estimate.Layout.InPlace {
		longRecordSize = (1 + HeapPerFrameByte) * b.MaxRecordSize
	}
	bufferSize := max(budget.RoundDown(r.MemorySize/8/count, b.Alignment), minSortedInputUnits*b.Alignment)
	plan := SortedInputsPlan{BufferSize: min(bufferSize, SortedInputReadSize)}
	heap := r.OptionalHeap + (r.InputCount+r.StreamCount)*sortedInputHeapUnits*b.Alignment
	plan.LongRecordMemory = r.MemorySize - count*plan.BufferSize - heap
	return plan, plan.LongRecordMemory >= longRecordSize+8*b.Alignment
}

package parquet

import (
	"fmt"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
)

// The decoders exist in the map stage and the encoder in the reduce stage, so each may take the same part of the
// memory limit. Their large buffers are mapped, which frees them at once and gives the collector no reason to wait.
const (
	// minPlannedMemory stands in for a lower limit, which only scales down the buffers of the sort.
	minPlannedMemory = 32 << 20
	// memoryMargin is added to the limit that an error asks for.
	memoryMargin = 16 << 20
)

// computeMemoryShares returns how much the decoders or the encoder take to be fast, and at most.
func computeMemoryShares(resources columnar.Resources) (preferred, maximum int) {
	limit := int(max(resources.Memory, minPlannedMemory))
	return limit / 20 * 9, limit / 4 * 3
}

// newMemoryError reports an operation whose share of the memory must have size bytes.
func newMemoryError(operation string, size int) error {
	return &fault.MemoryError{What: operation, Need: int64(size)/2*3 + memoryMargin}
}

// computeMaxRowSize is lower than the maximum record size, since a row is copied on the heap several times.
func computeMaxRowSize(resources columnar.Resources) int {
	return max(resources.MaxRecordSize/4, 64<<10)
}

// estimateLongRowHeap returns the heap for one row of the maximum size.
func (t *Table) estimateLongRowHeap(resources columnar.Resources) int {
	if t.fixedKeySize > 0 {
		return 0
	}
	return computeMaxRowSize(resources)
}

// inputSizes are the maxima of all inputs.
type inputSizes struct {
	Footer int `json:"Footer"`
	// The pages of a row group need MinPages bytes, and no temporary file with PreferredPages.
	// MaxPages holds all of the row group.
	MinPages       int `json:"MinPages"`
	PreferredPages int `json:"PreferredPages"`
	MaxPages       int `json:"MaxPages"`
}

func (s *inputSizes) include(other inputSizes) {
	s.Footer = max(s.Footer, other.Footer)
	s.MinPages = max(s.MinPages, other.MinPages)
	s.PreferredPages = max(s.PreferredPages, other.PreferredPages)
	s.MaxPages = max(s.MaxPages, other.MaxPages)
}

// decoderMemory is the plan for count decoders, each of which has pagesSize bytes for its pagePlan.
type decoderMemory struct{ count, pagesSize, heapSize int }

// estimateDecoderHeap covers the vectors, the codec, the metadata, and the offsets of dictionaries.
func (t *Table) estimateDecoderHeap(resources columnar.Resources) int {
	const heapPerColumn = 8 << 10
	size := 1<<20 + t.estimateLongRowHeap(resources) + 2*t.Sizes.Footer + heapPerColumn*len(t.Left.schema.columns)
	return size + t.Sizes.MinPages/8
}

// PlanDecoders implements columnar.Table.
func (t *Table) PlanDecoders(resources columnar.Resources) (count, memorySize int, _ error) {
	m, err := t.planDecoderMemory(resources)
	return m.count, m.count * (m.pagesSize + m.heapSize), err
}

func (t *Table) planDecoderMemory(resources columnar.Resources) (decoderMemory, error) {
	share, maxShare := computeMemoryShares(resources)
	m := decoderMemory{heapSize: t.estimateDecoderHeap(resources)}
	minSize := m.heapSize + t.Sizes.MinPages
	if minSize > maxShare {
		operation := fmt.Sprintf("reading the pages and dictionaries of %d Parquet columns", len(t.Left.schema.columns))
		return m, newMemoryError(operation, minSize)
	}
	// One more than there are workers overlaps reading with their work.
	m.count = min(share/(m.heapSize+t.Sizes.PreferredPages), resources.Workers+1)
	m.count = max(m.count, min(share/minSize, resources.Workers, 2), 1)
	m.pagesSize = min(max(share/m.count-m.heapSize, t.Sizes.MinPages), t.Sizes.MaxPages)
	return m, nil
}

// encoderMemory is the plan for groupCount groupEncoders, which share blockCount blocks of records.
type encoderMemory struct{ groupCount, blockCount, spoolSize, heapSize int }

func (m encoderMemory) computeArenaSize() int {
	return footerSpoolSize + m.groupCount*m.spoolSize + m.blockCount*rowBlockSize
}

// PlanEncoder implements columnar.Table.
func (t *Table) PlanEncoder(resources columnar.Resources) (memorySize int, _ error) {
	m, err := t.planEncoderMemory(resources)
	return m.computeArenaSize() + m.groupCount*m.heapSize, err
}

func (t *Table) planEncoderMemory(resources columnar.Resources) (encoderMemory, error) {
	const minBuffersSize = 4 * rowBlockSize
	share, maxShare := computeMemoryShares(resources)
	sizes := t.Output.computeSizes(0)
	rowCount := min(sizes.rowGroupRowCount, t.countRows())
	groupSize := int(min(float64(rowCount)*t.EstimateFrameSize(), float64(sizes.rowGroup), 1<<40))
	var m encoderMemory
	m.heapSize = t.estimateGroupEncoderHeap(sizes, rowCount, groupSize) + t.estimateLongRowHeap(resources)
	minSize := m.heapSize + minBuffersSize + footerSpoolSize
	if minSize > maxShare {
		return m, newMemoryError(fmt.Sprintf("writing %d Parquet columns", len(t.Output.schema.columns)), minSize)
	}
	// Row groups are encoded in parallel as far as the records of the earlier ones fit the blocks.
	m.groupCount = min(share/(minSize+2*groupSize), resources.Workers+1)
	m.groupCount = max(m.groupCount, min(share/minSize, resources.Workers, 2), 1)
	buffersSize := max(min((share-footerSpoolSize)/m.groupCount-m.heapSize, 2*groupSize), minBuffersSize)
	m.spoolSize = budget.RoundDown(buffersSize/2, rowBlockSize)
	m.blockCount = m.groupCount * m.spoolSize / rowBlockSize
	return m, nil
}

// estimateGroupEncoderHeap is for row groups of rowCount rows and groupSize bytes.
func (t *Table) estimateGroupEncoderHeap(sizes outputSizes, rowCount int64, groupSize int) int {
	const heapPerColumn = 3 << 10
	const heapPerPage = 300
	columns := t.Output.schema.columns
	size := min(3*sizes.page+4*rowBlockSize, 8*groupSize) + heapPerColumn*len(columns)
	size += heapPerPage * (groupSize/sizes.page + len(columns)*int(rowCount/maxPageRowCount))
	for i := range columns {
		c := &columns[i]
		columnSize := 8 * groupSize
		if c.width > 0 && !c.isRepeated() {
			columnSize = int(rowCount) * (c.width + dictionaryEntryCost)
		}
		size += min(sizes.page, columnSize) + min(sizes.dictionary, columnSize)
	}
	// Buffers grow in steps, and the garbage collector waits for the heap to grow.
	return size/2*3 + estimateCompressorHeap(t.Output.Compression, t.Output.CompressionLevel)
}

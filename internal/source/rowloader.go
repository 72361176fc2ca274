package source

import (
	"context"
	"io"
	"sync"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/sortengine/record"
)

// A split of a table is whole row groups, so that each page is decompressed once. Their decoded size is
// unknown in advance, so a split keeps its decoder, and fills its buffer as often as it takes. Only a row
// group that would leave other workers idle is divided; their decoders then skip to their rows.

// A row group is divided into parts whose decoded size is within these multiples of the alignment: 32 to 256 MiB.
const minPartUnits, maxPartUnits = 8 << 10, 64 << 10

// A rowLoader loads the splits of a Reader whose format is a columnar.Table.
type rowLoader struct {
	source *Source
	table  columnar.Table
	// firstRows has the number of rows before each input, and after the last that of all.
	firstRows []int64
	decoders  []columnar.Decoder
	idle      chan columnar.Decoder
	planErr   error
	// workerRowCount is half of each worker's share of the rows.
	workerRowCount int64

	mu sync.Mutex
	// unclaimed starts in the row group at groupIndex, which starts at groupStart.
	unclaimed    []rowRange
	groupIndex   int
	groupStart   int64
	nextSequence int
}

func (s *Source) newRowLoader(ranges []ByteRange, options ReaderOptions) *rowLoader {
	l := &rowLoader{source: s, table: s.Table(), firstRows: make([]int64, len(s.Inputs)+1)}
	for i := range s.Inputs {
		l.firstRows[i+1] = l.firstRows[i] + s.countInputRows(i)
	}
	for _, byteRange := range ranges {
		if rows := s.convertToRows(byteRange); rows.start < rows.end {
			l.unclaimed = append(l.unclaimed, rows)
		}
	}
	l.workerRowCount = s.CountRows(ranges) / int64(2*s.TableResources.Workers)
	var count int
	count, _, l.planErr = l.table.PlanDecoders(s.TableResources)
	l.idle = make(chan columnar.Decoder, count)
	for range count {
		decoder := l.table.NewDecoder(s.TableResources, s.describeTableInput, options.ReadsKeysOnly)
		l.decoders = append(l.decoders, decoder)
		l.idle <- decoder
	}
	return l
}

// nextSplit takes a decoder before it claims rows, so that the first unfinished split always has one.
func (l *rowLoader) nextSplit(ctx context.Context, split *dataflow.InputSplit, size int, separatesInputs bool) error {
	if l.planErr != nil {
		return l.planErr
	}
	claim := &rowClaim{loader: l, size: min(size, len(split.Buffer))}
	select {
	case claim.decoder = <-l.idle:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	maxRangeCount := maxSegments
	if separatesInputs {
		maxRangeCount = 1
	}
	if claim.ranges, split.Sequence = l.claimRows(claim.size, maxRangeCount); claim.ranges == nil {
		claim.Close()
		return io.EOF
	}
	split.IsDecoded = true
	split.Continuation = claim
	return claim.LoadNext(ctx, split)
}

// claimRows returns the rows of the next split: the row groups that are likely to fit size bytes, and at least one.
func (l *rowLoader) claimRows(size, maxRangeCount int) (ranges []rowRange, sequence int) {
	countRows := func(size int) int64 { return int64(float64(size)/l.table.EstimateFrameSize()) + 1 }
	alignment := l.source.FS.Alignment()
	partRowCount := min(max(l.workerRowCount, countRows(minPartUnits*alignment)), countRows(maxPartUnits*alignment))
	capacity := countRows(size)
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.unclaimed) > 0 {
		next := l.findNextGroup()
		if next.end-next.start > partRowCount*3/2 {
			next.end = next.start + partRowCount
		}
		isSameInput := len(ranges) > 0 && ranges[len(ranges)-1].inputIndex == next.inputIndex
		capacity -= next.end - next.start
		if len(ranges) > 0 && capacity < 0 || !isSameInput && len(ranges) == maxRangeCount {
			break
		}
		if isSameInput {
			ranges[len(ranges)-1].end = next.end
		} else {
			ranges = append(ranges, next)
		}
		if l.unclaimed[0].start = next.end; next.end == l.unclaimed[0].end {
			l.unclaimed = l.unclaimed[1:]
			l.groupIndex = 0
			l.groupStart = 0
		}
	}
	l.nextSequence++
	return ranges, l.nextSequence - 1
}

// findNextGroup returns the unclaimed rows of the next row group. It requires l.mu.
func (l *rowLoader) findNextGroup() rowRange {
	next := l.unclaimed[0]
	rowCounts := l.table.ListRowGroups(next.inputIndex)
	for ; l.groupStart+rowCounts[l.groupIndex] <= next.start; l.groupIndex++ {
		l.groupStart += rowCounts[l.groupIndex]
	}
	next.end = min(next.end, l.groupStart+rowCounts[l.groupIndex])
	return next
}

func (l *rowLoader) close() {
	for _, decoder := range l.decoders {
		decoder.Close()
	}
	l.decoders = nil
	budget.ReleaseGarbage(l.source.TableResources.Memory) // the encoder takes the same memory
}

// A rowClaim is the dataflow.Continuation of a split.
type rowClaim struct {
	loader  *rowLoader
	decoder columnar.Decoder
	ranges  []rowRange
	size    int
}

func (c *rowClaim) LoadNext(ctx context.Context, split *dataflow.InputSplit) error {
	source := c.loader.source
	split.Segments = split.Segments[:0]
	split.Data = split.Buffer[:0:c.size]
	for isFull := false; !isFull && len(c.ranges) > 0; {
		rows := &c.ranges[0]
		frames, count, err := c.decoder.Decode(ctx, split.Data, rows.inputIndex, rows.start, rows.end)
		if err != nil {
			return err
		}
		input := &source.Inputs[rows.inputIndex]
		firstRows := c.loader.firstRows[rows.inputIndex:]
		start := len(split.Data)
		split.Data = frames
		split.Segments = append(split.Segments, dataflow.Segment{
			Split: record.Split{Data: frames[start:], Input: rows.inputIndex, Name: input.Path, Offset: rows.start},
			Start: start, Position: firstRows[0] + rows.start,
		})
		findOffset := func(row int64) int64 { return scale(row, max(0, input.Size), firstRows[1]-firstRows[0]) }
		source.Progress.Add(findOffset(rows.start+count) - findOffset(rows.start))
		rows.start += count
		if isFull = rows.start < rows.end; !isFull {
			c.ranges = c.ranges[1:]
		}
	}
	split.Size = int64(len(split.Data))
	if len(c.ranges) == 0 {
		split.Continuation = nil
		c.Close()
	}
	return nil
}

func (c *rowClaim) Close() { c.loader.idle <- c.decoder }

package parquet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
)

const (
	// A block is the rows that are transposed together. Its frames should fit a core's cache.
	targetBlockSize  = 32 << 10
	maxBlockRowCount = 1024
	// minBlockRowCount keeps the calls for each column cheap, unless the rows are very large.
	minBlockRowCount = 64
)

// A decoder implements columnar.Decoder.
type decoder struct {
	table         *Table
	resources     columnar.Resources
	describeInput func(index int) columnar.Input
	// readsKeysOnly omits the cells, and the columns that only they need.
	readsKeysOnly bool
	arena         *budget.Arena
	pages         pageReader

	// inputIndex is that of pages.file, and side its settings.
	inputIndex int
	side       *side
	// readers has the columns that are read, and keyReaders that of each of side.Keys.
	readers, keyReaders []*columnReader
	// The readers are at row, and their row group ends before groupEnd. Both are 0 without one.
	row, groupEnd int64
	groupIndex    int

	// The next block has blockRowCount rows, and about blockSize bytes.
	blockRowCount, blockSize int
	// keys has a vector for each of side.Keys, which is nil if the frames need none.
	keys   []*keyVector
	curve  keyVector
	frames frameBuilder
}

// NewDecoder implements columnar.Table.
func (t *Table) NewDecoder(
	resources columnar.Resources, describeInput func(int) columnar.Input, readsKeysOnly bool,
) columnar.Decoder {
	return t.newDecoder(resources, describeInput, readsKeysOnly)
}

func (t *Table) newDecoder(
	resources columnar.Resources, describeInput func(int) columnar.Input, readsKeysOnly bool,
) *decoder {
	return &decoder{
		table: t, resources: resources, describeInput: describeInput, readsKeysOnly: readsKeysOnly,
		blockRowCount: minBlockRowCount, pages: pageReader{createScratch: resources.CreateScratch},
	}
}

// Decode implements columnar.Decoder.
func (d *decoder) Decode(
	ctx context.Context, dst []byte, inputIndex int, start, end int64,
) (_ []byte, rowCount int64, _ error) {
	for start+rowCount < end {
		if len(dst) > 0 && cap(dst)-len(dst) < 2*d.blockSize { // rows that do not fit would be read twice
			break
		}
		count, err := d.readBlock(ctx, inputIndex, start+rowCount, end)
		if err == nil {
			dst, count, err = d.appendFrames(dst, count)
		}
		if err != nil {
			return nil, 0, err
		}
		if rowCount += int64(count); start+rowCount != d.row {
			break
		}
	}
	return dst, rowCount, nil
}

// readBlock reads some of the rows from start up to end into the vectors, and computes their keys.
func (d *decoder) readBlock(ctx context.Context, inputIndex int, start, end int64) (rowCount int, err error) {
	for err = errBlockTooLarge; errors.Is(err, errBlockTooLarge); {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		if err = d.seek(inputIndex, start); err == nil {
			rowCount = int(min(int64(d.blockRowCount), end-start, d.groupEnd-start))
			err = d.readColumns(rowCount)
		}
		if errors.Is(err, errBlockTooLarge) && d.blockRowCount == 1 {
			return 0, d.newRowSizeError(start)
		}
		if err != nil {
			d.groupEnd = 0
			d.blockRowCount = max(1, d.blockRowCount/8)
		}
	}
	if err != nil {
		return 0, d.wrapError(err)
	}
	for i, reader := range d.keyReaders {
		if d.keys[i] != nil {
			d.keys[i].encode(&d.side.keyEncoders[i], &reader.vector)
		}
	}
	return rowCount, nil
}

func (d *decoder) wrapError(err error) error {
	if d.pages.file == nil {
		return err
	}
	return d.pages.file.wrapError(err)
}

func (d *decoder) newRowSizeError(row int64) error {
	return fault.New(fault.ErrMemory, "%s: row %d is larger than %s, the maximum for the memory limit",
		d.pages.file.Name, row+1, humanize.IBytes(uint64(computeMaxRowSize(d.resources))))
}

// computeMaxBlockHeap returns the limit of the vectors of a block.
func (d *decoder) computeMaxBlockHeap() int { return max(4<<20, 2*computeMaxRowSize(d.resources)) }

func (d *decoder) readColumns(rowCount int) error {
	d.row += int64(rowCount)
	freeHeap := d.computeMaxBlockHeap()
	for _, reader := range d.readers {
		err := reader.readRows(rowCount, freeHeap)
		if err == nil && d.row == d.groupEnd && !reader.isAtEnd() {
			err = newCorruptError("it has more rows than its row group")
		}
		if err != nil {
			return d.addLocation(reader, err)
		}
		freeHeap -= reader.measureHeap()
	}
	return nil
}

func (d *decoder) addLocation(reader *columnReader, err error) error {
	if !errors.Is(err, errCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return fmt.Errorf("row group %d, column %q: %w", d.groupIndex, reader.name, err)
}

// appendFrames appends the frames of as many of the rowCount rows in the vectors as fit, and returns their count.
func (d *decoder) appendFrames(dst []byte, rowCount int) (_ []byte, count int, _ error) {
	if d.table.Curve != nil {
		d.table.Curve.encode(&d.curve, d.keys[d.table.countPrefixKeys():])
	}
	if size := d.frames.measureRows(rowCount); size > computeMaxRowSize(d.resources) {
		return nil, 0, d.newRowSizeError(d.row - int64(rowCount-slices.Index(d.frames.cellsSizes, size)))
	}
	start := len(dst)
	if dst, count = d.frames.appendFrames(dst); count > 0 {
		d.adaptBlockSize((len(dst)-start)/count, cap(dst))
	}
	return dst, count, nil
}

// adaptBlockSize chooses the next block for frames of frameSize bytes, in buffers of bufferSize.
func (d *decoder) adaptBlockSize(frameSize, bufferSize int) {
	rowCount := min(max(targetBlockSize/frameSize, minBlockRowCount), maxBlockRowCount, 2*d.blockRowCount)
	d.blockRowCount = max(1, min(rowCount, min(bufferSize, d.computeMaxBlockHeap())/8/frameSize))
	d.blockSize = d.blockRowCount * frameSize
}

// seek positions the readers at a row of an input.
func (d *decoder) seek(inputIndex int, row int64) error {
	if d.pages.file == nil || inputIndex != d.inputIndex {
		if err := d.openInput(inputIndex); err != nil {
			return err
		}
	}
	if row < d.row || row >= d.groupEnd {
		if err := d.openRowGroup(row); err != nil {
			return err
		}
	}
	for i := 0; i < len(d.readers) && d.row < row; i++ {
		if err := d.readers[i].skipRows(row-d.row, d.blockRowCount, d.computeMaxBlockHeap()); err != nil {
			return d.addLocation(d.readers[i], err)
		}
	}
	d.row = row
	return nil
}

func (d *decoder) openInput(index int) (err error) {
	d.closeInput()
	input := d.describeInput(index)
	if d.pages.file, err = openFile(input, d.resources.Memory); err != nil {
		return err
	}
	d.inputIndex = index
	d.groupEnd = 0
	if !slices.Equal(d.pages.file.rowCounts, d.table.ListRowGroups(index)) {
		return fault.NewChangedError(input.Name)
	}
	if s := d.table.findSide(index); s != d.side {
		d.selectColumns(s)
	}
	for _, reader := range d.readers {
		if reader.isInPath {
			reader.pathValue = parsePathValue(reader.column, input.Directory)
		}
	}
	return nil
}

// selectColumns creates the readers for the inputs of s.
func (d *decoder) selectColumns(s *side) {
	d.side = s
	all := make([]*columnReader, len(s.schema.columns))
	selectReaders := func(indexes []int) (readers []*columnReader) {
		for _, i := range indexes {
			if all[i] == nil {
				all[i] = &columnReader{
					vector: vector{column: &s.schema.columns[i]}, pages: &d.pages,
					index: i, isInPath: i >= s.countStoredColumns(),
				}
			}
			readers = append(readers, all[i])
		}
		return readers
	}
	d.keyReaders = selectReaders(listColumns(s.Keys))
	d.frames = frameBuilder{table: d.table, isRightSide: s == d.table.Right}
	d.keys = make([]*keyVector, len(s.Keys))
	for i, reader := range d.keyReaders {
		if d.table.Curve != nil && i == d.table.countPrefixKeys() {
			d.frames.keyParts = append(d.frames.keyParts, &d.curve)
		}
		var part keyPart = integerKeys{&s.keyEncoders[i], &reader.vector}
		if !s.keyEncoders[i].isInteger() || d.table.Curve != nil {
			d.keys[i] = new(keyVector)
			part = d.keys[i]
		}
		d.frames.keyParts = append(d.frames.keyParts, part)
	}
	for _, reader := range selectReaders(s.ExtraKeyColumns) {
		d.frames.keyParts = append(d.frames.keyParts, &reader.vector)
	}
	if !d.readsKeysOnly {
		for _, reader := range selectReaders(s.cellColumns) {
			d.frames.cells = append(d.frames.cells, &reader.vector)
		}
	}
	d.readers = slices.DeleteFunc(all, func(reader *columnReader) bool { return reader == nil })
}

// openRowGroup positions the readers at the start of the row group that contains row.
func (d *decoder) openRowGroup(row int64) error {
	file := d.pages.file
	d.row = 0
	for d.groupIndex = 0; d.row+file.rowCounts[d.groupIndex] <= row; d.groupIndex++ {
		d.row += file.rowCounts[d.groupIndex]
	}
	d.groupEnd = d.row + file.rowCounts[d.groupIndex]
	all, err := file.parseChunks(d.groupIndex, d.side.countStoredColumns())
	if err != nil {
		return err
	}
	var chunks []*format.ColumnMetaData
	for _, reader := range d.readers {
		if !reader.isInPath {
			chunks = append(chunks, &all[reader.index].MetaData)
		}
	}
	cursors, err := d.allocatePages(newPagePlan(chunks))
	for i, cursor := range cursors { // the columns of the path come last
		d.readers[i].beginChunk(cursor)
	}
	return err
}

func (d *decoder) allocatePages(plan *pagePlan) ([]chunkCursor, error) {
	if d.arena == nil {
		memory, err := d.table.planDecoderMemory(d.resources)
		if err != nil {
			return nil, err
		}
		if d.arena, err = budget.Reserve(max(1, memory.pagesSize)); err != nil {
			return nil, err
		}
		if memory.pagesSize > 4*budget.HugePage {
			d.arena.UseHugePages()
		}
	}
	memory := d.arena.Region()
	if err := plan.measurePages(d.pages.file, len(memory)); err != nil {
		return nil, err
	}
	if size := plan.computeMinSize(); size > len(memory) { // the job was planned with more memory
		return nil, newMemoryError("reading "+d.pages.file.Name, size+d.table.estimateDecoderHeap(d.resources))
	}
	return plan.allocate(memory, &d.pages)
}

func (d *decoder) closeInput() {
	if d.pages.file != nil {
		d.pages.file.close()
	}
	d.pages.file = nil
}

// Close implements columnar.Decoder.
func (d *decoder) Close() {
	d.closeInput()
	d.pages.close()
	if d.arena != nil {
		_ = d.arena.Close() // unmapping cannot lose data
	}
}

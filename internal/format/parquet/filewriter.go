package parquet

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
)

const (
	// createdBy has the form that parquet-java requires before it trusts statistics. Its
	// version is that of the encoding, so that equal input gives equal bytes in every release.
	createdBy = "terasort version 1.0.0 (build parquet)"
	// footerSpoolSize is the memory for the indexes and the row groups of a footer.
	footerSpoolSize = 768 << 10
)

// A fileWriter writes finished row groups to files:
//
//	| magic | (chunks, bloom filters) of each row group | column indexes | offset indexes | footer | trailer |
type fileWriter struct {
	output      *outputSettings
	maxFileSize int64
	nextFile    columnar.NextFileFunc
	// The footer's row groups are serialized with the offsets of their indexes relative to these spools.
	columnIndexes, offsetIndexes, rowGroups spool

	// destination is nil until a file is started.
	destination    io.Writer
	directory      string
	offset         int64
	rowCount       int64
	rowGroupRanges []byteRange
}

func newFileWriter(output *outputSettings, resources columnar.Resources, maxFileSize int64) fileWriter {
	empty := spool{createScratch: resources.CreateScratch}
	return fileWriter{
		output: output, maxFileSize: maxFileSize, columnIndexes: empty, offsetIndexes: empty, rowGroups: empty,
	}
}

func (f *fileWriter) listSpools() []*spool {
	return []*spool{&f.columnIndexes, &f.offsetIndexes, &f.rowGroups}
}

func (f *fileWriter) begin(nextFile columnar.NextFileFunc, memory budget.Region) {
	f.nextFile = nextFile
	f.destination = nil
	for _, s := range f.listSpools() {
		s.memory = memory.Take(footerSpoolSize/3, 1)
	}
}

func (f *fileWriter) close() {
	for _, s := range f.listSpools() {
		s.close()
	}
}

func (f *fileWriter) write(data []byte) error {
	f.offset += int64(len(data))
	_, err := f.destination.Write(data)
	return err
}

// startFile finishes the current file, if there is one.
func (f *fileWriter) startFile(directory string) (err error) {
	if err := f.finishFile(); err != nil {
		return err
	}
	if f.destination, err = f.nextFile(directory); err != nil {
		return err
	}
	f.directory = directory
	f.offset = 0
	f.rowCount = 0
	f.rowGroupRanges = f.rowGroupRanges[:0]
	for _, s := range f.listSpools() {
		s.size = 0
	}
	return f.write([]byte(magic))
}

func (f *fileWriter) addGroup(g *groupEncoder) error {
	if f.destination == nil || g.directory != f.directory || f.maxFileSize > 0 && f.measureWith(g) > f.maxFileSize {
		if err := f.startFile(g.directory); err != nil {
			return err
		}
	}
	rowGroup, offsetIndexes, _ := f.describeGroup(g)
	var ranges []byteRange
	for i := range g.chunks {
		w := &g.chunks[i]
		chunk := &rowGroup.Columns[i]
		chunk.ColumnIndexOffset = f.columnIndexes.add(w.columnIndex).start
		chunk.OffsetIndexOffset = f.offsetIndexes.add(offsetIndexes[i]).start
		ranges = append(ranges, w.dictionaryPage)
		for _, page := range w.pages {
			ranges = append(ranges, page.byteRange)
		}
	}
	for i := range g.chunks {
		ranges = append(ranges, g.chunks[i].bloomFilter)
	}
	f.rowGroupRanges = append(f.rowGroupRanges, f.rowGroups.add(marshal(&rowGroup)))
	f.rowCount += g.rowCount
	for _, r := range ranges {
		if err := g.spool.visitRange(r, f.write); err != nil {
			return err
		}
	}
	return nil
}

// describeGroup returns the metadata and the offset indexes of g as the next row group, and the offset of its end.
func (f *fileWriter) describeGroup(g *groupEncoder) (rowGroup format.RowGroup, offsetIndexes [][]byte, end int64) {
	rowGroup = format.RowGroup{
		Columns: make([]format.ColumnChunk, len(g.chunks)), NumRows: g.rowCount, FileOffset: f.offset,
		SortingColumns: f.output.sortingColumns, Ordinal: int16(len(f.rowGroupRanges) % (math.MaxInt16 + 1)),
	}
	end = f.offset
	for i := range g.chunks {
		w := &g.chunks[i]
		chunk := &rowGroup.Columns[i]
		chunk.MetaData = w.metadata
		chunk.MetaData.Codec = outputCodecs[f.output.Compression]
		chunk.MetaData.KeyValueMetadata = f.output.chunkMetadata[i]
		if w.dictionaryPage.size() > 0 {
			chunk.MetaData.DictionaryPageOffset = end
		}
		end += w.dictionaryPage.size()
		chunk.MetaData.DataPageOffset = end
		var index format.OffsetIndex
		for _, page := range w.pages {
			location := format.PageLocation{
				Offset: end, CompressedPageSize: int32(page.size()), FirstRowIndex: page.firstRow,
			}
			index.PageLocations = append(index.PageLocations, location)
			end += page.size()
		}
		offsetIndexes = append(offsetIndexes, marshal(&index))
		chunk.OffsetIndexLength = int32(len(offsetIndexes[i]))
		chunk.ColumnIndexLength = int32(len(w.columnIndex))
		rowGroup.TotalByteSize += w.metadata.TotalUncompressedSize
	}
	rowGroup.TotalCompressedSize = end - f.offset
	for i := range g.chunks {
		if size := g.chunks[i].bloomFilter.size(); size > 0 {
			rowGroup.Columns[i].MetaData.BloomFilterOffset = end
			rowGroup.Columns[i].MetaData.BloomFilterLength = int32(size)
			end += size
		}
	}
	return rowGroup, offsetIndexes, end
}

// measureWith returns an upper bound of the size of the current file, if g were its last row group.
func (f *fileWriter) measureWith(g *groupEncoder) int64 {
	rowGroup, offsetIndexes, size := f.describeGroup(g)
	size += int64(len(marshal(&rowGroup)) + f.output.emptyFileSize)
	for i := range g.chunks {
		size += int64(len(offsetIndexes[i]) + len(g.chunks[i].columnIndex))
	}
	for _, s := range f.listSpools() {
		size += s.size
	}
	indexOffsetsSize := 2 * (1 + measureUvarint(2*int(f.maxFileSize)))
	return size + int64(indexOffsetsSize*len(g.chunks)*(len(f.rowGroupRanges)+1))
}

// finishFile writes what follows the row groups, if a file has been started.
func (f *fileWriter) finishFile() error {
	if f.destination == nil {
		return nil
	}
	columnIndexesOffset := f.offset
	offsetIndexesOffset := f.offset + f.columnIndexes.size
	for _, s := range []*spool{&f.columnIndexes, &f.offsetIndexes} {
		if err := s.visitRange(byteRange{end: s.size}, f.write); err != nil {
			return err
		}
	}
	footerOffset := f.offset
	head, tail := f.output.buildFooter(f.rowCount, len(f.rowGroupRanges))
	if err := f.write(head); err != nil {
		return err
	}
	for _, r := range f.rowGroupRanges {
		if err := f.writeRowGroup(r, columnIndexesOffset, offsetIndexesOffset); err != nil {
			return err
		}
	}
	footerSize := f.offset - footerOffset + int64(len(tail))
	if footerSize > math.MaxInt32 {
		return fault.New(fault.ErrOptions, "the footer exceeds 2 GiB; raise --row-group-size, or add --max-file-size")
	}
	return f.write(append(binary.LittleEndian.AppendUint32(tail, uint32(footerSize)), magic...))
}

// writeRowGroup writes the metadata in r with the final offsets of its indexes.
func (f *fileWriter) writeRowGroup(r byteRange, columnIndexesOffset, offsetIndexesOffset int64) error {
	serialized, err := f.rowGroups.appendRange(nil, r)
	if err != nil {
		return err
	}
	var rowGroup format.RowGroup
	if _, err := unmarshal(serialized, &rowGroup); err != nil {
		return err
	}
	for i := range rowGroup.Columns {
		chunk := &rowGroup.Columns[i]
		chunk.OffsetIndexOffset += offsetIndexesOffset
		if chunk.ColumnIndexOffset += columnIndexesOffset; chunk.ColumnIndexLength == 0 {
			chunk.ColumnIndexOffset = 0
		}
	}
	return f.write(marshal(&rowGroup))
}

package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
)

// A file is:  | magic | pages and indexes | footer | footer size: 4 | magic |
const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 8
	// tailSize is the first read, which holds most footers and all of a small file.
	tailSize = 64 << 10
	// footerMemoryFactor is the memory limit that each byte of a footer requires.
	footerMemoryFactor = 8
	maxRowCount        = 1 << 48
)

// The fields of the structures that this package scans or builds itself.
const (
	footerVersionField      = 1
	footerSchemaField       = 2
	footerRowCountField     = 3
	footerRowGroupsField    = 4
	footerMetadataField     = 5
	footerCreatedByField    = 6
	footerColumnOrdersField = 7
	footerEncryptionField   = 8
	rowGroupRowCountField   = 3
	schemaLogicalTypeField  = 10
)

// An inputFile is an open file and its footer, whose structures are still serialized.
type inputFile struct {
	columnar.Input
	file       columnar.File
	footerSize int
	// pagesEnd is the offset of the footer.
	pagesEnd                    int64
	schema, metadata, rowGroups [][]byte
	rowCounts                   []int64

	// tail is the end of the file, and preloaded its current row group, if that is in memory.
	tail, preloaded cachedRange
}

type cachedRange struct {
	offset int64
	data   []byte
}

// slice returns nil unless c holds all those bytes.
func (c cachedRange) slice(offset int64, size int) []byte {
	if offset < c.offset || offset-c.offset > int64(len(c.data)-size) {
		return nil
	}
	return c.data[offset-c.offset:][:size]
}

// openFile reads the footer of input. The caller must call close.
func openFile(input columnar.Input, memoryLimit int64) (*inputFile, error) {
	file, err := input.Open()
	if err != nil {
		return nil, err
	}
	f := &inputFile{Input: input, file: file}
	if err := f.readFooter(memoryLimit); err != nil {
		f.close()
		return nil, f.wrapError(err)
	}
	return f, nil
}

func (f *inputFile) close() { _ = f.file.Close() } // it is read-only

// wrapError names the file in an error about its content.
func (f *inputFile) wrapError(err error) error {
	if errors.Is(err, errCorrupt) || errors.Is(err, errors.ErrUnsupported) {
		return fault.New(fault.ErrBadInput, "%s: %w", f.Name, err)
	}
	return err
}

// read returns size bytes from an offset. Unless they are in memory, it reads them into buffer, or else the heap.
func (f *inputFile) read(buffer []byte, offset int64, size int) ([]byte, error) {
	for _, cached := range []cachedRange{f.preloaded, f.tail} {
		if data := cached.slice(offset, size); data != nil {
			return data, nil
		}
	}
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := f.file.ReadAt(buffer, offset)
	return buffer, err
}

func (f *inputFile) readFooter(memoryLimit int64) error {
	tailOffset := max(0, f.Size-tailSize)
	tail, err := f.read(nil, tailOffset, int(f.Size-tailOffset))
	if err != nil {
		return err
	}
	f.tail = cachedRange{tailOffset, tail}
	if f.Size < int64(len(magic)+trailerSize) || string(tail[len(tail)-len(magic):]) != magic {
		return f.newMagicError()
	}
	f.footerSize = int(binary.LittleEndian.Uint32(tail[len(tail)-trailerSize:]))
	f.pagesEnd = f.Size - trailerSize - int64(f.footerSize)
	if f.pagesEnd < int64(len(magic)) {
		return newCorruptError("the footer size %d exceeds the file", f.footerSize)
	}
	if need := footerMemoryFactor * int64(f.footerSize); need > max(memoryLimit, minPlannedMemory) {
		return &fault.MemoryError{What: "the footer of " + f.Name, Need: need + memoryMargin}
	}
	footer, err := f.read(nil, f.pagesEnd, f.footerSize)
	if err != nil {
		return err
	}
	return f.parseFooter(footer)
}

func (f *inputFile) newMagicError() error {
	head, err := f.read(nil, 0, int(min(f.Size, int64(len(magic)))))
	switch {
	case err != nil:
		return err
	case string(head) == encryptedMagic:
		return errEncrypted
	case string(head) == magic:
		return newCorruptError("the footer is missing, so the file is truncated or still being written")
	}
	return fault.New(fault.ErrBadInput, "%s is not a Parquet file", f.Name)
}

// An unsupportedError describes a valid feature that is not read.
type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return errors.ErrUnsupported }

const errEncrypted = unsupportedError("encrypted Parquet files are not supported; decrypt the file first")

func (f *inputFile) parseFooter(footer []byte) error {
	isEncrypted := false
	hasRowGroups := false
	scanner := thriftScanner{data: footer}
	scanner.readFields(func(id int, value []byte) {
		switch id {
		case footerSchemaField:
			f.schema = slices.Collect(iterateStructs(value))
		case footerRowGroupsField:
			f.rowGroups = slices.Collect(iterateStructs(value))
			hasRowGroups = true
		case footerMetadataField:
			f.metadata = slices.Collect(iterateStructs(value))
		case footerEncryptionField:
			isEncrypted = true
		}
	})
	switch {
	case scanner.err != nil:
		return scanner.err
	case isEncrypted:
		return errEncrypted
	case len(f.schema) == 0 || !hasRowGroups:
		return newCorruptError("the footer lacks the schema or the row groups")
	}
	var totalCount int64
	for i, rowGroup := range f.rowGroups {
		rowCount, size := binary.Varint(findField(rowGroup, rowGroupRowCountField))
		if size <= 0 || rowCount < 0 || rowCount > maxRowCount-totalCount {
			return newCorruptError("row group %d has an invalid row count", i)
		}
		totalCount += rowCount
		f.rowCounts = append(f.rowCounts, rowCount)
	}
	return nil
}

// parseChunks returns the metadata of the column chunks of a row group.
func (f *inputFile) parseChunks(groupIndex, columnCount int) ([]format.ColumnChunk, error) {
	var rowGroup format.RowGroup
	if _, err := unmarshal(f.rowGroups[groupIndex], &rowGroup); err != nil {
		return nil, err
	}
	if len(rowGroup.Columns) != columnCount {
		return nil, newCorruptError("row group %d has %d columns, but the schema has %d",
			groupIndex, len(rowGroup.Columns), columnCount)
	}
	for i := range rowGroup.Columns {
		chunk := &rowGroup.Columns[i].MetaData
		start := findChunkStart(chunk)
		switch path := rowGroup.Columns[i].FilePath; {
		case path != "":
			return nil, unsupportedError(fmt.Sprintf("its columns are in another file, %q; name that file", path))
		case start < 0, chunk.TotalCompressedSize < 0, chunk.TotalCompressedSize > f.pagesEnd-start,
			chunk.TotalUncompressedSize < 0, chunk.TotalUncompressedSize > 1<<48, chunk.NumValues < 0:
			return nil, newCorruptError("column %d of row group %d has an invalid offset or size", i, groupIndex)
		}
		if err := checkCodec(chunk.Codec); err != nil {
			return nil, err
		}
	}
	return rowGroup.Columns, nil
}

func findChunkStart(chunk *format.ColumnMetaData) int64 {
	if chunk.DictionaryPageOffset > 0 && chunk.DictionaryPageOffset < chunk.DataPageOffset {
		return chunk.DictionaryPageOffset
	}
	return chunk.DataPageOffset
}

// A pageInfo is the header of a page, and the offset of its content.
type pageInfo struct {
	format.PageHeader
	offset int64
	// entryCount counts values and nulls. It is 0 except in a data page.
	entryCount int
}

func (p *pageInfo) findEnd() int64 { return p.offset + int64(p.CompressedPageSize) }

// readPageHeader returns the header at an offset. Its statistics are invalid.
func (f *inputFile) readPageHeader(offset int64) (page pageInfo, _ error) {
	const maxHeaderSize = 4 << 20 // statistics may hold long values
	for readSize := 256; ; readSize *= 4 {
		data, err := f.read(nil, offset, int(min(int64(readSize), f.pagesEnd-offset)))
		if err != nil {
			return page, err
		}
		size, err := unmarshal(data, &page.PageHeader)
		if errors.Is(err, errShortMetadata) && len(data) == readSize && readSize < maxHeaderSize {
			continue
		}
		if err != nil {
			return page, fmt.Errorf("the page header at byte %d: %w", offset, err)
		}
		page.offset = offset + int64(size)
		break
	}
	switch page.Type {
	case format.DataPage:
		page.entryCount = int(page.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		page.entryCount = int(page.DataPageHeaderV2.V.NumValues)
	default:
	}
	if min(page.entryCount, int(page.CompressedPageSize), int(page.UncompressedPageSize)) < 0 ||
		page.findEnd() > f.pagesEnd {
		return page, newCorruptError("the page header at byte %d has an invalid size", offset)
	}
	return page, nil
}

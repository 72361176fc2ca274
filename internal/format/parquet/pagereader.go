package parquet

import (
	"bytes"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/storage"
)

// maxHeapPageSize is how much of the heap a page may take if the footer understates the size of its chunk.
const maxHeapPageSize = 1 << 20

// A chunkCursor is a position in a column chunk, and the memory for its pages.
type chunkCursor struct {
	codec  format.CompressionCodec
	offset int64
	// entryCount entries are in the pages from offset on.
	entryCount int64
	// buffer holds the dictionary, which is then cut off, and the current page or a window on it.
	buffer []byte
	// A page that exceeds buffer goes to scratchOffset in a temporary file, if there are scratchSize bytes for it.
	scratchOffset int64
	scratchSize   int
}

// A pageReader reads, verifies and decompresses the pages of all columns of a decoder.
type pageReader struct {
	file         *inputFile
	decompressor decompressor
	// stored holds a compressed page, and staging a decompressed one on its way to scratch.
	stored, staging []byte
	scratch         storage.File
	createScratch   func() (storage.File, error)
}

// readHeader advances chunk by one page, and returns its header.
func (r *pageReader) readHeader(chunk *chunkCursor) (pageInfo, error) {
	page, err := r.file.readPageHeader(chunk.offset)
	if err != nil {
		return page, err
	}
	chunk.offset = page.findEnd()
	if chunk.entryCount -= int64(page.entryCount); chunk.entryCount < 0 {
		return page, newCorruptError("its pages have more values than the footer states")
	}
	return page, nil
}

func (r *pageReader) loadDictionary(chunk *chunkCursor, page *pageInfo) ([]byte, error) {
	values, err := r.decompressPage(chunk.buffer, chunk.codec, page)
	if len(values) <= len(chunk.buffer) {
		chunk.buffer = chunk.buffer[len(values):]
	}
	return values, err
}

// loadPage invalidates the previous page of chunk.
func (r *pageReader) loadPage(chunk *chunkCursor, page *pageInfo) (window, error) {
	if size := int(page.UncompressedPageSize); size <= len(chunk.buffer) || size > chunk.scratchSize {
		content, err := r.decompressPage(chunk.buffer, chunk.codec, page)
		return window{data: content}, err
	}
	content, err := r.decompressPage(r.staging, chunk.codec, page)
	if err == nil && r.scratch == nil {
		r.scratch, err = r.createScratch()
	}
	if err != nil {
		return window{}, err
	}
	size, err := io.Copy(io.NewOffsetWriter(r.scratch, chunk.scratchOffset), bytes.NewReader(content))
	return window{
		file: r.scratch, offset: chunk.scratchOffset, end: chunk.scratchOffset + size, buffer: chunk.buffer,
	}, err
}

// decompressPage returns the content of a page, in buffer if that is large enough.
func (r *pageReader) decompressPage(buffer []byte, codec format.CompressionCodec, page *pageInfo) ([]byte, error) {
	size := int(page.UncompressedPageSize)
	storedSize := int(page.CompressedPageSize)
	if size > max(len(buffer), maxHeapPageSize) || storedSize > max(len(r.stored), maxHeapPageSize) {
		return nil, newCorruptError("the page at byte %d is larger than its column chunk", page.offset)
	}
	if size > len(buffer) {
		buffer = make([]byte, size)
	}
	stored, err := r.file.read(r.stored, page.offset, storedSize)
	if err != nil {
		return nil, err
	}
	if page.CRC != 0 && uint32(page.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, newCorruptError("the page at byte %d fails its checksum", page.offset)
	}
	levelsSize := 0
	if header := &page.DataPageHeaderV2.V; page.Type == format.DataPageV2 { // its levels are not compressed
		levelsSize = int(header.RepetitionLevelsByteLength) + int(header.DefinitionLevelsByteLength)
		if header.IsCompressed.Valid && !header.IsCompressed.V {
			codec = format.Uncompressed
		}
	}
	if levelsSize < 0 || levelsSize > min(size, storedSize) {
		return nil, newCorruptError("the levels of the page at byte %d have an invalid size", page.offset)
	}
	copy(buffer, stored[:levelsSize])
	if err := r.decompressor.decompress(codec, buffer[levelsSize:size], stored[levelsSize:]); err != nil {
		return nil, newCorruptError("the %v page at byte %d cannot be decompressed: %v", codec, page.offset, err)
	}
	return buffer[:size], nil
}

func (r *pageReader) close() {
	if r.scratch != nil {
		_ = r.scratch.Close() // its pages are no longer needed
	}
	r.decompressor.close()
}

package parquet

import (
	"math"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/budget"
)

// unlimitedPageSize is the limit with which all pages stay in memory.
const unlimitedPageSize = math.MaxInt

// A pagePlan divides the memory of a decoder among the column chunks of a row group. It needs the
// dictionary and the current page of each. With more memory, it reads the whole row group at once.
// With less, the largest pages are decompressed into a temporary file, and read through windows.
type pagePlan struct {
	chunks []chunkSizes
	// start and end are the offsets of the row group.
	start, end int64
}

// chunkSizes are upper bounds for a column chunk.
type chunkSizes struct {
	*format.ColumnMetaData
	dictionary, page, storedPage int
}

// newPagePlan takes the sizes from the footer, as if each chunk were one page.
func newPagePlan(chunks []*format.ColumnMetaData) *pagePlan {
	p := &pagePlan{start: math.MaxInt64}
	for _, chunk := range chunks {
		p.chunks = append(p.chunks, chunkSizes{
			ColumnMetaData: chunk, page: int(chunk.TotalUncompressedSize), storedPage: int(chunk.TotalCompressedSize),
		})
		p.start = min(p.start, findChunkStart(chunk))
		p.end = max(p.end, findChunkStart(chunk)+chunk.TotalCompressedSize)
	}
	p.start = min(p.start, p.end)
	return p
}

// measurePages reads the page headers, unless the pages fit memorySize bytes anyway.
func (p *pagePlan) measurePages(file *inputFile, memorySize int) error {
	if p.computeSize(unlimitedPageSize) <= memorySize {
		return nil
	}
	pages := pageReader{file: file}
	for i := range p.chunks {
		sizes := chunkSizes{ColumnMetaData: p.chunks[i].ColumnMetaData}
		for cursor := sizes.newCursor(); cursor.entryCount > 0; {
			page, err := pages.readHeader(&cursor)
			if err != nil {
				return err
			}
			sizes.storedPage = max(sizes.storedPage, int(page.CompressedPageSize))
			if page.Type == format.DictionaryPage {
				sizes.dictionary += int(page.UncompressedPageSize)
			} else {
				sizes.page = max(sizes.page, int(page.UncompressedPageSize))
			}
		}
		p.chunks[i] = sizes
	}
	return nil
}

func (s *chunkSizes) newCursor() chunkCursor {
	return chunkCursor{codec: s.Codec, offset: findChunkStart(s.ColumnMetaData), entryCount: s.NumValues}
}

// computeSharedSizes returns the sizes of the buffers of a pageReader, if pages of up to pageLimit stay in memory.
func (p *pagePlan) computeSharedSizes(pageLimit int) (storedSize, stagingSize int) {
	for i := range p.chunks {
		storedSize = max(storedSize, p.chunks[i].storedPage)
		if p.chunks[i].page > pageLimit {
			stagingSize = max(stagingSize, p.chunks[i].page)
		}
	}
	return storedSize, stagingSize
}

// computeSize returns all the memory, if pages of up to pageLimit stay in it.
func (p *pagePlan) computeSize(pageLimit int) int {
	size, stagingSize := p.computeSharedSizes(pageLimit)
	for i := range p.chunks {
		size += p.chunks[i].dictionary + min(p.chunks[i].page, pageLimit)
	}
	return size + stagingSize
}

// computeMinSize returns the minimum memory in which the row group can be read.
func (p *pagePlan) computeMinSize() int {
	return min(p.computeSize(minWindowSize), p.computeSize(unlimitedPageSize))
}

// computeMaxSize returns the memory in which the row group is read at once.
func (p *pagePlan) computeMaxSize() int { return p.computeSize(unlimitedPageSize) + int(p.end-p.start) }

// allocate divides memory, which must have computeMinSize bytes, and returns the cursor of each chunk.
func (p *pagePlan) allocate(memory budget.Region, pages *pageReader) (cursors []chunkCursor, _ error) {
	pageLimit := unlimitedPageSize
	if p.computeSize(pageLimit) > len(memory) {
		exceedsMemory := func(size int) bool { return p.computeSize(size+1) > len(memory) }
		pageLimit = sort.Search(len(memory), exceedsMemory)
	}
	storedSize, stagingSize := p.computeSharedSizes(pageLimit)
	pages.stored = memory.Take(storedSize, 1)
	pages.staging = memory.Take(stagingSize, 1)
	var scratchSize int64
	for i := range p.chunks {
		sizes := &p.chunks[i]
		cursor := sizes.newCursor()
		cursor.buffer = memory.Take(sizes.dictionary+min(sizes.page, pageLimit), 1)
		if sizes.page > pageLimit {
			cursor.scratchOffset = scratchSize
			cursor.scratchSize = sizes.page
			scratchSize += int64(sizes.page)
		}
		cursors = append(cursors, cursor)
	}
	file := pages.file
	file.preloaded = cachedRange{}
	if size := int(p.end - p.start); size <= len(memory) {
		data, err := file.read(memory, p.start, size)
		file.preloaded = cachedRange{p.start, data}
		return cursors, err
	}
	return cursors, nil
}

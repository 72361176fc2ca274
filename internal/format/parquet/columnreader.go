package parquet

import (
	"errors"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// maxEntryBatch is how many entries of a repeated column are decoded at once.
const maxEntryBatch = 1024

// errBlockTooLarge reports rows that exceed the heap of a decoder.
var errBlockTooLarge = errors.New("the rows are too large to decode together")

// A columnReader reads one column of a row group into its vector.
type columnReader struct {
	vector
	// index is that of the column in the schema.
	index int
	pages *pageReader
	chunk chunkCursor
	// pathValue is the value of all rows, if the column is in the file's path. It is nil for null.
	pathValue []byte
	isInPath  bool

	// pageEntryCount entries of the current page are unread.
	pageEntryCount int
	values         valueDecoder
	dictionary     dictionary
	// indexes serves values.
	repetitionLevels, definitionLevels, indexes rleDecoder
	// nextRepetitions are decoded ahead, into repetitionBuffer.
	nextRepetitions, repetitionBuffer []uint8
}

// beginChunk starts another row group.
func (r *columnReader) beginChunk(chunk chunkCursor) {
	r.chunk = chunk
	r.pageEntryCount = 0
	r.nextRepetitions = nil
	r.dictionary.count = 0
}

// isAtEnd reports whether all entries of the chunk have been read.
func (r *columnReader) isAtEnd() bool { return r.pageEntryCount == 0 && r.chunk.entryCount == 0 }

// readRows replaces the content of the vector. It fails if that would take more than maxHeapSize bytes.
func (r *columnReader) readRows(rowCount, maxHeapSize int) error {
	r.reset()
	r.maxHeapSize = maxHeapSize
	if r.isInPath {
		r.repeatPathValue(rowCount)
		return nil
	}
	// A row of a repeated column ends only where the next one starts, which may be in another page.
	for isComplete := false; !isComplete && !r.isAtEnd(); {
		if r.pageEntryCount == 0 {
			r.copyValues()
			if _, err := r.advancePage(0); err != nil {
				return err
			}
		}
		entryCount := min(rowCount, r.pageEntryCount)
		if r.isRepeated() {
			var err error
			if entryCount, err = r.readRepetitions(&rowCount); err != nil {
				return err
			}
			isComplete = len(r.nextRepetitions) > 0
		} else {
			rowCount -= entryCount
			isComplete = rowCount == 0
		}
		if r.measureHeap()+entryCount*r.width > maxHeapSize {
			return errBlockTooLarge
		}
		if err := r.readEntries(entryCount); err != nil {
			return err
		}
	}
	switch {
	case rowCount > 0:
		return newCorruptError("it has fewer rows than its row group")
	case r.isRepeated() && r.repetitions[0] != 0:
		return newCorruptError("it starts inside a row")
	}
	return nil
}

func (r *columnReader) repeatPathValue(rowCount int) {
	r.entryCount = rowCount
	levels := extend(&r.definitions, rowCount)
	clear(levels)
	if r.pathValue == nil {
		return
	}
	r.valueCount = rowCount
	for i := range levels {
		levels[i] = r.maxDefinition
		if r.width == 0 {
			r.variable = append(r.variable, r.pathValue)
		} else {
			r.fixed = append(r.fixed, r.pathValue...)
		}
	}
}

// readRepetitions appends levels of the current page that start at most *rowCount
// rows, and decreases that. It returns the number of levels.
func (r *columnReader) readRepetitions(rowCount *int) (count int, _ error) {
	if len(r.nextRepetitions) == 0 {
		r.repetitionBuffer = r.repetitionBuffer[:0]
		r.nextRepetitions = extend(&r.repetitionBuffer, min(r.pageEntryCount, maxEntryBatch))
		if _, err := r.repetitionLevels.readBytes(r.nextRepetitions, r.maxRepetition); err != nil {
			return 0, err
		}
	}
	levels := r.nextRepetitions
	if startCount := countBytes(levels, 0); startCount <= *rowCount {
		*rowCount -= startCount
		count = len(levels)
	}
	for ; count < len(levels) && (*rowCount > 0 || levels[count] != 0); count++ {
		if levels[count] == 0 {
			*rowCount--
		}
	}
	r.repetitions = append(r.repetitions, levels[:count]...)
	r.nextRepetitions = levels[count:]
	return count, nil
}

// readEntries appends the definition levels and the values of count entries of the current page.
func (r *columnReader) readEntries(count int) (err error) {
	valueCount := count
	if r.maxDefinition > 0 {
		if valueCount, err = r.definitionLevels.readBytes(extend(&r.definitions, count), r.maxDefinition); err != nil {
			return err
		}
	}
	r.pageEntryCount -= count
	r.entryCount += count
	r.valueCount += valueCount
	return r.values.decode(&r.vector, valueCount)
}

// skipRows advances by rowCount rows. It decodes those that it must in blocks of blockRowCount.
func (r *columnReader) skipRows(rowCount int64, blockRowCount, maxHeapSize int) error {
	for rowCount > 0 && !r.isInPath {
		count := int(min(rowCount, int64(blockRowCount)))
		switch {
		case r.isRepeated() || r.isAtEnd():
		case r.pageEntryCount == 0:
			skippedCount, err := r.advancePage(rowCount)
			if err != nil {
				return err
			}
			rowCount -= skippedCount
			continue
		case int64(r.pageEntryCount) <= rowCount:
			rowCount -= int64(r.pageEntryCount)
			r.pageEntryCount = 0
			continue
		}
		if err := r.readRows(count, maxHeapSize); err != nil {
			return err
		}
		rowCount -= int64(count)
	}
	return nil
}

// advancePage begins the next data page. If that has at most maxSkipCount entries, it skips them
// instead, and returns their number.
func (r *columnReader) advancePage(maxSkipCount int64) (skippedCount int64, _ error) {
	for {
		page, err := r.pages.readHeader(&r.chunk)
		switch {
		case err != nil:
			return 0, err
		case page.Type == format.DictionaryPage:
			values, err := r.pages.loadDictionary(&r.chunk, &page)
			if err == nil {
				err = r.dictionary.reset(r.column, values, int(page.DictionaryPageHeader.V.NumValues))
			}
			if err != nil {
				return 0, err
			}
		case page.entryCount == 0:
		case int64(page.entryCount) <= maxSkipCount:
			return int64(page.entryCount), nil
		default:
			return 0, r.beginPage(&page)
		}
	}
}

func (r *columnReader) beginPage(page *pageInfo) error {
	content, err := r.pages.loadPage(&r.chunk, page)
	if err != nil {
		return err
	}
	var repetitions, definitions window
	var encoding format.Encoding
	if header := &page.DataPageHeaderV2.V; page.Type == format.DataPageV2 {
		encoding = header.Encoding
		if repetitions, err = content.split(int(header.RepetitionLevelsByteLength)); err == nil {
			definitions, err = content.split(int(header.DefinitionLevelsByteLength))
		}
	} else {
		header := &page.DataPageHeader.V
		encoding = header.Encoding
		repetitions, err = splitLevels(&content, header.RepetitionLevelEncoding, r.maxRepetition, page.entryCount)
		if err == nil {
			definitions, err = splitLevels(&content, header.DefinitionLevelEncoding, r.maxDefinition, page.entryCount)
		}
	}
	if err != nil {
		return err
	}
	r.repetitionLevels.reset(repetitions, bits.Len8(r.maxRepetition))
	r.definitionLevels.reset(definitions, bits.Len8(r.maxDefinition))
	r.pageEntryCount = page.entryCount
	r.values, err = r.newValueDecoder(encoding, content)
	return err
}

// splitLevels consumes count levels of a version 1 page, and returns them as RLE.
func splitLevels(content *window, encoding format.Encoding, maxLevel uint8, count int) (window, error) {
	switch {
	case maxLevel == 0:
		return window{}, nil
	case encoding == format.RLE:
		return content.splitPrefixed()
	case encoding != format.BitPacked:
		return window{}, newCorruptError("levels have the invalid encoding %d", encoding)
	}
	// This deprecated encoding starts at the highest bit of each byte.
	bitWidth := bits.Len8(maxLevel)
	packed, err := content.take((count*bitWidth + 7) / 8)
	if err != nil {
		return window{}, err
	}
	levels := make([]uint8, count)
	for bit := range count * bitWidth {
		levels[bit/bitWidth] = levels[bit/bitWidth]<<1 | packed[bit/8]>>(7-bit%8)&1
	}
	runs, err := (&rle.Encoding{BitWidth: bitWidth}).EncodeLevels(nil, levels)
	return window{data: runs}, err
}

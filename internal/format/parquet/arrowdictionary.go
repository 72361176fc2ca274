package parquet

import (
	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"
)

const (
	// wideIndexBitWidth is the width of an Arrow dictionary index that holds any dictionary of the output.
	wideIndexBitWidth = 32
	// maxComparedDictionarySize is the size above which dictionaries count as different.
	maxComparedDictionarySize = 1 << 20
)

// locateNarrowIndexWidth returns the offset of the bit width of a field's dictionary index, if that is 8 or 16.
func locateNarrowIndexWidth(b flatBuffer, field int) (offset int, isNarrow bool) {
	indexType := b.followField(b.followField(field, arrowDictionaryField), arrowIndexTypeField)
	offset = b.locateField(indexType, arrowBitWidthField)
	bitWidth := b.load(offset, 4)
	return offset, 0 < bitWidth && bitWidth < wideIndexBitWidth
}

// listNarrowDictionaries returns the indexes of the leaf fields, which are the columns, with a narrow dictionary index.
func (s *arrowSchema) listNarrowDictionaries() (columns []int) {
	b := s.content
	_, vector := locateArrowFields(s.message)
	leafCount := 0
	remainingCount := len(s.fields) // a corrupt message may have cycles
	var visitFields func(vector int)
	visitFields = func(vector int) {
		for i := 0; i < b.load(vector, 4) && remainingCount > 0; i++ {
			remainingCount--
			element := vector + 4 + 4*i
			field := element + b.load(element, 4)
			if children := b.followField(field, arrowChildrenField); b.load(children, 4) > 0 {
				visitFields(children)
				continue
			}
			if _, isNarrow := locateNarrowIndexWidth(b, field); isNarrow {
				columns = append(columns, leafCount)
			}
			leafCount++
		}
	}
	visitFields(vector)
	return columns
}

// A dictionaryComparison finds whether the row groups of one file have different dictionaries in some columns.
type dictionaryComparison struct {
	columns       []int
	hashByColumn  map[int]uint64
	hasDifference bool
}

func (c *dictionaryComparison) addRowGroup(file *inputFile, chunks []format.ColumnChunk) error {
	for _, index := range c.columns {
		if index >= len(chunks) || c.hasDifference {
			break
		}
		page, err := file.readPageHeader(findChunkStart(&chunks[index].MetaData))
		if err != nil {
			return err
		}
		if page.Type != format.DictionaryPage || page.CompressedPageSize > maxComparedDictionarySize {
			c.hasDifference = true
			break
		}
		content, err := file.read(make([]byte, page.CompressedPageSize), page.offset, int(page.CompressedPageSize))
		if err != nil {
			return err
		}
		hash := xxh3.Hash(content)
		previousHash, isKnown := c.hashByColumn[index]
		c.hasDifference = isKnown && hash != previousHash
		c.hashByColumn[index] = hash
	}
	return nil
}

package csv

import (
	"math/bits"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
	"github.com/terasort/terasort/internal/kernel"
)

// A keyColumn is the index of a column, and of a key on it.
type keyColumn struct{ columnIndex, keyIndex int }

// FillBatch implements table.RecordReader.
func (e *recordEncoder) FillBatch(batch *kernel.KeyBatch, split *format.Split, offset int) int {
	data := split.Data
	for ; batch.Count < kernel.KeyBatchSize && offset < len(data); batch.Count++ {
		end := e.locateKeys(batch, data, offset)
		if end == 0 || e.row.traits&e.suspectTraits != 0 || table.IsBlankLine(data[offset:end]) {
			size, _, _ := e.row.parseRecord(data[offset:], 0) // EncodeRecord reports any error
			end = offset + size
			batch.Rejected |= 1 << batch.Count
			for i := range e.keyColumns {
				batch.Fields[i][batch.Count] = kernel.Field{}
			}
		}
		batch.Records[batch.Count] = kernel.Entry{Off: uint32(offset), Len: uint32(end - offset)}
		offset = end
	}
	return offset
}

// locateKeys sets the fields of the next record of batch, which starts at offset, and returns
// its end. It returns 0 unless the fields up to the last key are regular, and no key has escapes.
func (e *recordEncoder) locateKeys(batch *kernel.KeyBatch, data []byte, offset int) (end int) {
	r := e.row
	r.traits = 0
	rowIndex := batch.Count % kernel.KeyBatchSize
	columns := e.keyColumns
	var block blockFields
	for columnIndex := 0; !block.endsRecord; offset += block.size {
		if !r.scanRegularBlock(&block, data, offset) {
			if len(columns) > 0 {
				return 0
			}
			return r.skipTail(data, offset)
		}
		// fieldEnds starts with the end of field columnIndex, which begins at start.
		start := uint(0)
		for fieldEnds := block.valueEnds; len(columns) > 0 && fieldEnds != 0; {
			fieldEnd := uint(bits.TrailingZeros64(fieldEnds))
			if columnIndex < columns[0].columnIndex {
				start = fieldEnd + 1
				fieldEnds &= fieldEnds - 1
				columnIndex++
				continue
			}
			if block.escapes&(fieldEnds^(fieldEnds-1))>>(start&63) != 0 {
				return 0
			}
			quoteSize := uint(block.quotes >> (start & 63) & 1)
			batch.Fields[columns[0].keyIndex][rowIndex] = kernel.Field{
				Off: uint32(uint(offset) + start + quoteSize),
				Len: uint32(fieldEnd - start - 2*quoteSize),
			}
			columns = columns[1:]
		}
	}
	if len(columns) > 0 {
		return 0
	}
	return offset
}

// skipTail returns the end of the record that has a field at offset, or 0 if the record is invalid.
func (r *rowParser) skipTail(data []byte, offset int) int {
	if end := r.skipUnquotedTail(data, offset); end > 0 {
		return end
	}
	r.fields = r.fields[:0]
	if end, ok := r.parseFrom(data, offset, 0); ok {
		return end
	}
	return 0
}

package jsonl

import (
	"bytes"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

// FillBatch implements table.RecordReader.
func (e *recordEncoder) FillBatch(batch *kernel.KeyBatch, split *format.Split, offset int) int {
	layout := kernel.Layout{Kind: kernel.Delimited, Delimiter: e.format.Terminator()}
	data := split.Data
	if batch.Count, offset = layout.Scan(batch.Records[:], data, offset, len(data)); batch.Count == 0 {
		return len(data)
	}
	for i, record := range batch.Records[:batch.Count] {
		if !e.locateKeys(batch, i, data, record) {
			batch.Rejected |= 1 << i
			for keyIndex := range e.encoders {
				batch.Fields[keyIndex][i] = kernel.Field{}
			}
		}
	}
	return offset
}

// locateKeys sets the fields of a record of batch. It reports false unless the record is valid,
// and the key of each value is that of its text.
func (e *recordEncoder) locateKeys(batch *kernel.KeyBatch, rowIndex int, data []byte, record kernel.Entry) bool {
	row := e.row
	if record.Len > maxTemplateSize || !row.parse(record.Bytes(data)) {
		return false
	}
	for i, value := range row.values {
		var field kernel.Field
		if !value.isNull() {
			if row.mayHaveEscapes && (value.isContainer() || value.isBool() || bytes.IndexByte(value, '\\') >= 0) {
				return false
			}
			text := value.trimQuotes()
			if len(text) == len(value) && ordersByJSONType(e.encoders[i].Spec()) {
				return false
			}
			field = kernel.Field{Off: record.Off + uint32(row.recordCapacity-cap(text)), Len: uint32(len(text))}
		}
		batch.Fields[i][rowIndex] = field
	}
	return true
}

// ordersByJSONType reports whether keys start with the rank of a value's type.
func ordersByJSONType(spec *column.Spec) bool {
	return spec.Reading.IsUntypedJSON && spec.Type == column.Text
}

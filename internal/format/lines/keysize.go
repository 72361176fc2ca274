package lines

import "github.com/terasort/terasort/internal/column"

// estimateKeySize returns about the size of the key of a long record, and no less.
func (e *Encoder) estimateKeySize(record, firstLine []byte) (size int) {
	if e.endsKeyWithRecord {
		size = column.EstimateKeySize(record, column.AppendText)
	}
	e.fields.setLine(firstLine)
	for i := 0; i < len(e.keys) && !e.hasEmptyKey; i++ {
		k := e.keys[i]
		start, end := e.fields.findRange(&k, firstLine)
		if k.column != nil {
			size += k.column.EstimateKeySize(firstLine[start:end])
			continue
		}
		k.locale = nil // only the start of a text is collated
		size += column.EstimateKeySize(firstLine[start:end], func(dst, text []byte) []byte {
			return k.appendKey(dst, text, &e.scratch, e.seed)
		})
	}
	return size
}

package column

import (
	"github.com/terasort/terasort/internal/kernel"
)

// SupportsBatches reports whether AppendBatchKeys can encode values of this column.
func (e *Encoder) SupportsBatches() bool {
	return e.fastPath != noPath && e.spec.DateFormat == ""
}

// SetTextRank makes AppendBatchKeys write rank before each text, as part of its key.
func (e *Encoder) SetTextRank(rank byte) {
	if e.spec.Descending {
		rank = ^rank
	}
	e.textOptions.Prefix[1] = rank
	e.textOptions.PrefixSize = 2
}

// AppendBatchKeys appends the keys of empty values, and of those that take the fast path
// of AppendKey. It rejects the other records of batch, and counts nothing.
func (e *Encoder) AppendBatchKeys(batch *kernel.KeyBatch, data []byte, fields *kernel.FieldColumn) {
	var skipped kernel.RowSet
	switch e.fastPath {
	case numberPath:
		options := kernel.DecimalOptions{Separator: e.fastSeparator, IsDescending: e.spec.Descending, IsExact: true}
		skipped = batch.AppendDecimals(data, fields, options)
	case datePath:
		skipped = appendBatchDates(batch, data, fields, e.spec.Descending)
	case textPath, noPath:
		skipped = batch.AppendTexts(data, fields, e.textOptions)
	}
	for i := range skipped.Indexes() {
		if fields[i].Len == 0 {
			batch.SetKeySize(i, len(append(batch.Key(i), NullKey)))
		} else {
			batch.Rejected |= 1 << i
		}
	}
}

func appendBatchDates(
	batch *kernel.KeyBatch, data []byte, fields *kernel.FieldColumn, isDescending bool,
) (skipped kernel.RowSet) {
	for i, field := range fields[:batch.Count] {
		if t, isISO := parseISO(field.Bytes(data)); isISO {
			batch.SetKeySize(i, len(t.appendKey(batch.Key(i), isDescending)))
		} else {
			skipped |= 1 << i
		}
	}
	return skipped
}

// CountBatchValues counts the values of the accepted records, as AppendKey would have.
func (e *Encoder) CountBatchValues(accepted kernel.RowSet, data []byte, fields *kernel.FieldColumn) {
	if e.prediction == nil {
		return
	}
	var count int64
	for i := range accepted.Indexes() {
		if field := fields[i]; field.Len > 0 && e.samplesText {
			e.Observe(field.Bytes(data), TextKind)
		} else if field.Len > 0 {
			count++
		}
	}
	switch e.fastPath {
	case numberPath:
		e.counts.numbers += count
	case datePath:
		e.counts.dates += count
	case textPath, noPath:
	}
}

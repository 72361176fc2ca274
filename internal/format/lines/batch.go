package lines

import (
	"slices"

	"github.com/terasort/terasort/internal/kernel"
)

// maxBatchLineSize is the mean size of lines above which a kernel.KeyBatch saves little,
// and is likely to reject them.
const maxBatchLineSize = 128

// hasFastPath reports whether k is a number, or text in which only case may be ignored.
func (k *Key) hasFastPath() bool {
	return k.Ranks == nil && k.Ordering&^modifierOrderings == Numeric || k.comparesText() && k.locale == nil
}

// hasWholeFields reports whether k consists of one or more complete fields.
func (k *Key) hasWholeFields() bool {
	return k.SkipChars|k.EndChar == 0 && k.Ordering&SkipBlanks == 0 && (k.EndField == 0 || k.EndField > k.SkipFields)
}

// supportsBatches reports whether appendBatchKeys can encode the keys.
func (e *Encoder) supportsBatches() bool {
	lacksFastPath := func(k Key) bool { return !k.hasFastPath() }
	return !e.framing.isMultiline() && len(e.keys) <= kernel.MaxBatchFields &&
		!slices.ContainsFunc(e.keys, lacksFastPath)
}

// appendBatchKeys encodes or rejects each record of batch.
func (e *Encoder) appendBatchKeys(batch *kernel.KeyBatch, data []byte) {
	if len(e.keys) == 1 && e.keys[0].isWholeLine() {
		locateLines(&batch.Fields[0], batch)
	} else {
		e.locateKeys(batch, data)
	}
	for i := range e.keys {
		ordering := e.keys[i].Ordering
		fields := &batch.Fields[i]
		isDescending := ordering&Reverse != 0
		if ordering&Numeric == 0 {
			options := kernel.TextOptions{FoldsCase: ordering&FoldCase != 0, IsDescending: isDescending}
			batch.Rejected |= batch.AppendTexts(data, fields, options)
			continue
		}
		trimLeadingBlanks(fields[:batch.Count], data)
		options := kernel.DecimalOptions{Separator: '.', IsDescending: isDescending}
		batch.Rejected |= batch.AppendDecimals(data, fields, options)
	}
	if e.tieRule.isDescending() {
		locateLines(&batch.Fields[0], batch)
		batch.Rejected |= batch.AppendTexts(data, &batch.Fields[0], kernel.TextOptions{IsDescending: true})
	}
}

// locateLines sets each field to a record without its terminator.
func locateLines(fields *kernel.FieldColumn, batch *kernel.KeyBatch) {
	for i := range batch.Records[:batch.Count] {
		fields[i] = kernel.Field{Off: batch.Records[i].Off, Len: batch.Records[i].Len - 1}
	}
}

func (e *Encoder) locateKeys(batch *kernel.KeyBatch, data []byte) {
	var skipped kernel.RowSet
	for i := range e.keys {
		k := &e.keys[i]
		if !k.hasWholeFields() {
			skipped = batch.Accepted()
			break
		}
		skipped |= batch.LocateFields(data, &batch.Fields[i], kernel.FieldRange{
			Separators:    &e.fields.separators,
			SeparatorSize: e.fields.separatorSize,
			First:         k.SkipFields,
			Last:          k.EndField - 1,
		})
	}
	for row := range skipped.Indexes() {
		record := batch.Records[row]
		line := data[record.Off:][:record.Len-1]
		e.fields.setLine(line)
		for i := range e.keys {
			start, end, isFound := e.fields.lookUpRange(&e.keys[i])
			if !isFound {
				start, end = e.fields.findRange(&e.keys[i], line)
			}
			batch.Fields[i][row] = kernel.Field{Off: record.Off + uint32(start), Len: uint32(end - start)}
		}
	}
}

func trimLeadingBlanks(fields []kernel.Field, data []byte) {
	for i := range fields {
		for f := &fields[i]; isBlank(data[f.Off]) && f.Len > 0; f.Len-- {
			f.Off++
		}
	}
}

package jsonl

import (
	"bytes"
	"errors"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
	"github.com/terasort/terasort/internal/kernel"
)

// Encode adds the records of split to dst, each with its key.
func (f *Format) Encode(dst *kernel.Buffer, split format.Split) error {
	if err := f.CheckConversion(split.Data); err != nil {
		return err
	}
	if f.recordEncoder == nil {
		f.recordEncoder = f.newRecordEncoder()
	}
	e := f.recordEncoder
	e.split = split
	allowsBatches := !f.ExactKeys && !f.IsRecordKey && !table.SpellsKeys(f.Keys[:f.GroupKeyCount])
	return table.EncodeRecords(dst, &e.split, e, e.encoders, table.BatchOptions{IsAllowed: allowsBatches})
}

// A recordEncoder is the table.RecordReader of a Format.
type recordEncoder struct {
	format                    *Format
	row                       *rowParser
	encoders                  []column.Encoder
	heapScratch, batchScratch []byte
	split                     format.Split // a field, so that passing its address allocates nothing
}

func (f *Format) newRecordEncoder() *recordEncoder {
	e := &recordEncoder{format: f, row: f.getRowParser(), encoders: f.Predictions.NewEncoders(f.Keys)}
	for i := range e.encoders {
		if ordersByJSONType(e.encoders[i].Spec()) {
			e.encoders[i].SetTextRank(stringRank)
		}
	}
	return e
}

// EncodeRecord implements table.RecordReader.
func (e *recordEncoder) EncodeRecord(dst *kernel.Buffer, split *format.Split, offset int) (size int, err error) {
	record := split.Data[offset:]
	if size = bytes.IndexByte(record, e.format.Terminator()) + 1; size == 0 {
		return len(record), nil
	}
	record = record[:size]
	k := dst.KeySpace(size)
	scratch := &e.heapScratch
	if size > format.MaxHeapScratch {
		k, e.batchScratch = format.SplitFreeSpace(dst)
		scratch = &e.batchScratch
	}
	if !e.row.parse(record) && !e.row.parseNonFinite(record, scratch) {
		if len(bytes.TrimSpace(record)) == 0 {
			return size, nil
		}
		return size, split.HandleInvalid(offset, record, newSyntaxError(record, split.Offset+int64(offset)))
	}
	if size > format.MaxHeapScratch {
		getValue := func(i int) []byte { return e.row.values[i].decodeText(scratch) }
		if !dst.AdmitKey(k, table.EstimateKeySize(e.encoders, e.format.GroupKeyCount, getValue)) {
			return size, dst.Err()
		}
	}
	if k, err = e.format.appendKey(k, e.encoders, e.row, scratch); err != nil {
		return size, table.HandleKeyError(split, offset, record, err)
	}
	if e.format.IsRecordKey {
		k = append(k, bytes.TrimSpace(record)...)
	}
	dst.AddRecord(k, record)
	return size, nil
}

func (f *Format) getRowParser() *rowParser {
	if f.row == nil {
		f.row = newRowParser(f.Keys)
	}
	return f.row
}

var (
	errNotJSON = errors.New("this line is not one JSON value; fix it if it is truncated or has a comment or a stray " +
		"comma, and use jq -c on JSON that spans lines, or jq -c '.[]' on an array of records")
	errTable   = errors.New("this line is not JSON; tables are sorted by 'terasort csv'")
	errTooDeep = errors.New("this value is nested more than 10,000 levels deep, which is the limit")
)

func newSyntaxError(record []byte, offset int64) error {
	switch {
	case offset <= int64(len(format.BOM)) && !bytes.ContainsAny(record, "{[") && bytes.ContainsAny(record, ",;\t"):
		return errTable
	case exceedsMaxDepth(record):
		return errTooDeep
	}
	return errNotJSON
}

func (f *Format) appendKey(dst []byte, encoders []column.Encoder, row *rowParser, scratch *[]byte) ([]byte, error) {
	var err error
	values := row.values
	spelled := make([]int, 0, 8)
	for i, value := range values {
		start := len(dst)
		text := value.trimQuotes()
		if row.mayHaveEscapes {
			text = value.decodeText(scratch)
		}
		if dst, err = appendValueKey(dst, &encoders[i], value, text); err != nil {
			return dst, err
		}
		if i < f.GroupKeyCount && f.Keys[i].HasSpellings() && dst[start] != column.NullKey {
			spelled = append(spelled, i)
		}
		for j := 0; i == f.GroupKeyCount-1 && j < len(spelled); j++ {
			dst = appendSpelling(dst, values[spelled[j]], scratch)
		}
	}
	for i, value := range values {
		if f.Keys[i].Reading.DistinguishesPadding {
			dst = table.AppendPadding(dst, i, value.decodeText(scratch))
		}
	}
	for i := 0; f.ExactKeys && i < len(values); i++ {
		if f.Keys[i].Inferred {
			dst = appendSpelling(dst, values[i], scratch)
		}
	}
	return dst, nil
}

// KeyText appends the values of the keys of record to dst, separated by NULs. A
// string has quotes only if it could be taken for something else.
func (f *Format) KeyText(dst, record []byte) []byte {
	if f.IsRecordKey {
		return append(dst, format.TruncateKeyText(bytes.TrimSpace(record))...)
	}
	row := f.getRowParser()
	var scratch []byte
	_ = row.parse(record) || row.parseNonFinite(record, &scratch) // Encode has reported any error
	for i, value := range row.values[:len(table.SelectSplitKeys(f.Keys, f.GroupKeyCount))] {
		text := value.decodeText(&scratch)
		if _, isAmbiguous := parseKeyValue(text); isAmbiguous && hasJSONTypes(&f.Keys[i]) {
			text = value
		}
		if !value.isNull() {
			dst = append(dst, format.TruncateKeyText(text)...)
		}
		dst = append(dst, 0)
	}
	return bytes.TrimSuffix(dst, []byte{0})
}

// ParseKey returns the key for a result of KeyText, which may omit trailing keys.
func (f *Format) ParseKey(text []byte) ([]byte, error) {
	if f.IsRecordKey {
		return text, nil
	}
	appendValue := func(dst []byte, keyIndex int, encoder *column.Encoder, text []byte) ([]byte, error) {
		value, isJSON := parseKeyValue(text)
		if isJSON && hasJSONTypes(&f.Keys[keyIndex]) {
			text = value.decodeText(new([]byte))
		} else {
			value = rawValue(`""`) // only the type matters
		}
		return appendValueKey(dst, encoder, value, text)
	}
	return f.encoderCache.ParseKey(text, table.SelectSplitKeys(f.Keys, f.GroupKeyCount), appendValue)
}

// hasJSONTypes reports whether k orders the string "1" differently from the number 1.
func hasJSONTypes(k *table.Key) bool { return k.Type == "" || k.Reading.IsUntypedJSON }

package csv

import (
	"bytes"
	"errors"
	"slices"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/key"
)

// Encode adds the records of split to dst, each with its key.
func (c *Format) Encode(dst *kernel.Buffer, split format.Split) error {
	if err := c.CheckConversion(split.Data); err != nil {
		return err
	}
	if c.recordEncoder == nil {
		c.recordEncoder = c.newRecordEncoder()
	}
	e := c.recordEncoder
	e.row.batch = dst
	e.split = split
	return table.EncodeRecords(dst, &e.split, e, e.encoders, table.BatchOptions{
		IsAllowed:    e.row.hasFastPath && e.row.decoder == nil && !c.ExactKeys && !c.ExactRecords,
		SpelledCount: c.GroupKeyCount,
	})
}

// A recordEncoder is the table.RecordReader of a Format.
type recordEncoder struct {
	format        *Format
	row           *rowParser
	encoders      []column.Encoder
	keyColumns    []keyColumn // in the order of the columns
	columnCount   int
	suspectTraits rowTraits
	split         format.Split // a field, so that passing its address allocates nothing
}

func (c *Format) newRecordEncoder() *recordEncoder {
	e := &recordEncoder{
		format:        c,
		row:           c.newRowParser(),
		encoders:      c.Predictions.NewEncoders(c.Keys),
		keyColumns:    make([]keyColumn, len(c.Keys)),
		columnCount:   c.countKeyColumns(),
		suspectTraits: c.Quoting.getSuspectTraits(),
	}
	for i := range c.Keys {
		e.keyColumns[i] = keyColumn{c.Keys[i].Index, i}
	}
	slices.SortFunc(e.keyColumns, func(a, b keyColumn) int { return a.columnIndex - b.columnIndex })
	return e
}

// EncodeRecord implements table.RecordReader.
func (e *recordEncoder) EncodeRecord(dst *kernel.Buffer, split *format.Split, offset int) (int, error) {
	c := e.format
	row := e.row
	size, text, err := row.parseRecord(split.Data[offset:], e.columnCount)
	record := split.Data[offset : offset+size]
	if traits := row.traits & e.suspectTraits; traits != 0 && err == nil {
		err = c.Quoting.checkRecord(text, traits)
	}
	if err != nil {
		return size, c.handleSyntaxError(split, offset, record, err)
	}
	if table.IsBlankLine(record) {
		return size, nil
	}
	if size > format.MaxHeapScratch {
		if keySize := e.estimateKeySize(); !dst.AdmitKey(row.getKeySpace(keySize), keySize) {
			return size, dst.Err()
		}
	}
	k, err := c.appendKey(row.getKeySpace(size), e.encoders, row, text)
	if err != nil {
		return size, table.HandleKeyError(split, offset, record, err)
	}
	dst.AddRecord(k, record)
	return size, nil
}

// estimateKeySize returns about the size of the key of the parsed row.
func (e *recordEncoder) estimateKeySize() int {
	c := e.format
	getValue := func(i int) []byte { return e.row.getField(c.Keys[i].Index) }
	return table.EstimateKeySize(e.encoders, c.GroupKeyCount, getValue)
}

func (c *Format) handleSyntaxError(split *format.Split, offset int, record []byte, err error) error {
	if errors.Is(err, table.ErrInvalidCharacter) {
		return split.HandleInvalid(offset, record, err)
	}
	// The lines after a stray quote are likely to be valid records, which must not be rejected with it.
	isFatal := errors.Is(err, errSpanningQuote) || bytes.Count(record, []byte{c.Terminator()}) > 1
	if c.Quoting != nil {
		err = fault.New(column.ErrMisprediction, "%w", err)
	}
	if isFatal {
		return &format.Error{Offset: offset, Err: err}
	}
	return split.HandleInvalid(offset, record, err)
}

func (c *Format) appendKey(dst []byte, encoders []column.Encoder, row *rowParser, record []byte) ([]byte, error) {
	var err error
	spelled := make([]int, 0, 8)
	for i := range encoders {
		start := len(dst)
		if dst, err = encoders[i].AppendKey(dst, row.getField(c.Keys[i].Index)); err != nil {
			return dst, err
		}
		if i < c.GroupKeyCount && c.Keys[i].HasSpellings() && dst[start] != column.NullKey {
			spelled = append(spelled, c.Keys[i].Index)
		}
		for j := 0; i == c.GroupKeyCount-1 && j < len(spelled); j++ {
			dst = column.AppendText(dst, row.getField(spelled[j]))
		}
	}
	for i := 0; c.ExactKeys && i < len(c.Keys); i++ {
		if c.Keys[i].Inferred {
			dst = key.String(dst, row.getField(c.Keys[i].Index))
		}
	}
	for i := range c.Keys {
		if c.Keys[i].Reading.DistinguishesPadding {
			dst = table.AppendPadding(dst, i, row.getField(c.Keys[i].Index))
		}
	}
	if c.ExactRecords { // a row can have more fields than the header
		dst = appendExtraFields(dst, row, record, len(c.Keys))
	}
	return dst, nil
}

// appendExtraFields appends the fields of a record after the first columnCount.
func appendExtraFields(dst []byte, row *rowParser, record []byte, columnCount int) []byte {
	if row.appendExtra == nil {
		row.appendExtra = func(field []byte) { row.extraKey = key.String(row.extraKey, field) }
	}
	batch := row.batch
	row.batch = nil // dst is in its free space
	row.extraKey = dst
	row.visitExtra = row.appendExtra
	row.parse(record, columnCount)
	row.visitExtra = nil
	row.batch = batch
	return row.extraKey
}

// KeyText appends the values of the keys of record to dst, separated by NULs.
func (c *Format) KeyText(dst, record []byte) []byte {
	if c.textRow == nil {
		c.textRow = c.newRowParser()
	}
	row := c.textRow
	row.truncatesValues = true
	_, _, _ = row.parseRecord(record, c.countKeyColumns()) // Encode has reported any error
	for _, k := range table.SelectSplitKeys(c.Keys, c.GroupKeyCount) {
		dst = append(append(dst, format.TruncateKeyText(row.getField(k.Index))...), 0)
	}
	return bytes.TrimSuffix(dst, []byte{0})
}

// ParseKey returns the key for a result of KeyText, which may omit trailing keys.
func (c *Format) ParseKey(text []byte) ([]byte, error) {
	appendValue := func(dst []byte, _ int, encoder *column.Encoder, value []byte) ([]byte, error) {
		return encoder.AppendKey(dst, value)
	}
	return c.encoderCache.ParseKey(text, table.SelectSplitKeys(c.Keys, c.GroupKeyCount), appendValue)
}

package csv

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format/table"
)

// CheckRawFields fails if the fields of a record cannot be found without decoding it.
func (c *Format) CheckRawFields() error {
	const minTrailByte = 0x40
	if c.Separator >= minTrailByte && table.HasASCIITrailBytes(c.KeyCharset) {
		return fault.New(
			fault.ErrOptions,
			"the separator %q cannot be told from the second byte of a character in %s; "+
				"convert the input to UTF-8 first",
			c.Separator,
			c.KeyCharset,
		)
	}
	return nil
}

func (s Syntax) trimLineEnd(record []byte) []byte {
	for _, last := range [...]byte{s.terminator, '\r'} { // bytes.TrimSuffix takes several times as long
		if len(record) > 0 && record[len(record)-1] == last {
			record = record[:len(record)-1]
		}
	}
	return record
}

// appendRawFields appends up to maxCount fields of a valid record, with their quotes and escapes.
func (s Syntax) appendRawFields(dst [][]byte, record []byte, maxCount int) [][]byte {
	record = s.trimLineEnd(record)
	for range maxCount {
		size := s.findFieldSize(record)
		if dst = append(dst, record[:size]); size == len(record) {
			break
		}
		record = record[size+1:]
	}
	return dst
}

// splitRawFields is appendRawFields for all fields, with a fast path.
func (r *rowParser) splitRawFields(dst [][]byte, record []byte) [][]byte {
	fields := dst
	var block blockFields
	for offset := 0; !block.endsRecord; offset += block.size {
		if !r.hasFastPath || !r.scanRegularBlock(&block, record, offset) {
			return r.appendRawFields(dst, record, math.MaxInt)
		}
		start := offset
		for fieldEnds := block.valueEnds; fieldEnds != 0; fieldEnds &= fieldEnds - 1 {
			end := offset + bits.TrailingZeros64(fieldEnds)
			fields = append(fields, record[start:end])
			start = end + 1
		}
	}
	return fields
}

// findFieldSize returns the size of the first field of a record without its line ending.
func (s Syntax) findFieldSize(record []byte) int {
	if s.escape != 0 {
		return s.scanEscapedField(record).size
	}
	start := 0
	for start < len(record) && record[start] == ' ' && s.separator != ' ' {
		start++
	}
	if start < len(record) && record[start] == s.quote && s.quote != 0 {
		start = max(start, findClosingQuote(record, start))
	}
	if index := bytes.IndexByte(record[start:], s.separator); index >= 0 {
		return start + index
	}
	return len(record)
}

// getRawField returns fields[index], or nil if there is none.
func getRawField(fields [][]byte, index int) []byte {
	if index < 0 || index >= len(fields) {
		return nil
	}
	return fields[index]
}

// A fieldCopier copies fields from one syntax to another, and changes their bytes only where it must.
type fieldCopier struct {
	from, to     Syntax
	isSameSyntax bool
	row          *rowParser
}

func newFieldCopier(from, to Syntax) fieldCopier {
	return fieldCopier{from: from, to: to, isSameSyntax: from == to, row: from.newRowParser()}
}

func (c *fieldCopier) appendField(dst, field []byte) ([]byte, error) {
	if c.isSameSyntax {
		return append(dst, field...), nil
	}
	return c.appendConvertedField(dst, field)
}

func (c *fieldCopier) appendConvertedField(dst, field []byte) ([]byte, error) {
	quote := cmp.Or(c.to.quote, c.to.enclosure)
	isSpecial := func(b byte) bool {
		return b != 0 && slices.Contains([]byte{c.to.separator, c.to.escape, c.from.escape, quote, '\r', '\n'}, b)
	}
	hasSameQuotes := c.from.quote == c.to.quote && c.from.enclosure == c.to.enclosure && c.from.escape == c.to.escape
	isQuoted := c.from.quote != 0 && len(field) > 1 && field[0] == c.from.quote && field[len(field)-1] == c.from.quote
	if isQuoted && hasSameQuotes || !isQuoted && !slices.ContainsFunc(field, isSpecial) {
		return append(dst, field...), nil
	}
	c.row.parse(field, 1)
	value := c.row.getField(0)
	switch {
	case !slices.ContainsFunc(value, isSpecial):
		return append(dst, value...), nil
	case quote == 0:
		return dst, fault.New(fault.ErrBadInput, "the value %.60q needs quotes, but the output has --quote none", value)
	}
	dst = append(dst, quote)
	for _, b := range value {
		if b == quote || b == c.to.escape && b != 0 {
			dst = append(dst, b)
		}
		dst = append(dst, b)
	}
	return append(dst, quote), nil
}

package csv

import (
	"bytes"
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
	"github.com/terasort/terasort/internal/kernel"
)

var errUnclosedQuote = errors.New(
	"a quoted field runs on; look for a quote that is not closed, or see --quote and --escape")

// A rowParser splits one record at a time into fields.
type rowParser struct {
	Syntax
	delimiters kernel.ByteSet
	classes    kernel.ByteClasses
	// hasFastPath says that the syntax and the classes suit parseRegularFields.
	hasFastPath bool
	fields      [][]byte
	unquoted    []byte
	decoder     *table.RecordDecoder // nil for UTF-8
	// batch, if set, provides the scratch memory for unescaping a long value. keySpace is then its remaining memory.
	batch    *kernel.Buffer
	keySpace []byte
	// truncatesValues is set where only the start of a value matters.
	truncatesValues bool
	// visitExtra, if set, is called with each field after the first columnCount of parse.
	visitExtra func(field []byte)
	// appendExtra is the visitExtra that appends to extraKey. It is allocated once, not per record.
	appendExtra func(field []byte)
	extraKey    []byte

	traits rowTraits // of the last record
	// tailDelimiters are the delimiters that matter after the first columnCount fields.
	// hadQuotedTail predicts that searching for them is wasted on the next record.
	tailDelimiters kernel.ByteSet
	hadQuotedTail  bool
}

// rowTraits is a set of indications that a record may have another syntax.
type rowTraits uint8

const (
	spanningQuote    rowTraits = 1 << iota // quotes enclose a separator or a line end
	textAfterQuote                         // a field continues after its closing quote
	backslashAtQuote                       // a backslash precedes a quote in a quoted field
)

func (s Syntax) newRowParser() *rowParser {
	quote := cmp.Or(s.quote, s.terminator)
	hasDistinctDelimiters := s.separator != s.terminator && s.quote != s.separator && s.quote != s.terminator
	return &rowParser{
		Syntax:         s,
		delimiters:     kernel.NewByteSet(s.separator, s.terminator, quote),
		classes:        s.newByteClasses(),
		hasFastPath:    hasDistinctDelimiters && s.escape|s.enclosure == 0 && s.quote != '\r',
		tailDelimiters: kernel.NewByteSet(s.terminator, s.terminator, quote),
	}
}

// getKeySpace returns the slice to append the key of the last record to.
func (r *rowParser) getKeySpace(recordSize int) []byte {
	if r.keySpace != nil {
		return r.keySpace
	}
	return r.batch.KeySpace(recordSize)
}

// getField returns field i, or nil if the record has fewer.
func (r *rowParser) getField(i int) []byte {
	if i < len(r.fields) {
		return r.fields[i]
	}
	return nil
}

// parseRecord is parse for data in the table's encoding. It also returns the
// record in UTF-8. After an error, size is that of the invalid record.
func (r *rowParser) parseRecord(data []byte, columnCount int) (size int, text []byte, err error) {
	if r.keySpace != nil { // both point into memory that the batch reuses
		r.keySpace = nil
		r.unquoted = nil
	}
	if r.decoder == nil {
		if size, ok := r.parse(data, columnCount); ok {
			return size, data[:size], nil
		}
		return cmp.Or(r.Next(data), len(data)), nil, errUnclosedQuote
	}
	size = cmp.Or(r.Next(data), len(data))
	if text, err = r.decoder.Decode(data[:size]); err != nil {
		return size, nil, err
	}
	if textSize, ok := r.parse(text, columnCount); !ok || textSize != len(text) {
		return size, nil, errUnclosedQuote
	}
	return size, text, nil
}

// parse reads the record that data starts with, stores its first columnCount
// fields, and returns its size. It reports false for an unclosed or stray quote.
func (r *rowParser) parse(data []byte, columnCount int) (size int, ok bool) {
	r.fields = r.fields[:0]
	r.unquoted = r.unquoted[:0]
	r.traits = 0
	if r.escape|r.enclosure != 0 {
		return r.parseByField(data, columnCount)
	}
	if !r.hasFastPath || r.visitExtra != nil {
		return r.parseFrom(data, 0, columnCount)
	}
	offset, isComplete := r.parseRegularFields(data, columnCount)
	if isComplete {
		return offset, true
	}
	if len(r.fields) == columnCount {
		if size := r.skipUnquotedTail(data, offset); size > 0 {
			return size, true
		}
	}
	return r.parseFrom(data, offset, columnCount)
}

// parseFrom continues parse at the field that begins at start, one delimiter at a time.
func (r *rowParser) parseFrom(data []byte, start, columnCount int) (size int, ok bool) {
	quote := r.quote
	terminator := r.terminator
	// The current field begins at start. If quotedEnd is greater, it is quoted up to there.
	quotedEnd := 0
	isInQuotes := false
	for block := start; block < len(data); block += 64 {
		for delimiters := r.delimiters.Match(data[block:]); delimiters != 0; delimiters &= delimiters - 1 {
			pos := block + bits.TrailingZeros64(delimiters)
			switch c := data[pos]; {
			case c == quote && isInQuotes:
				isInQuotes = false
				quotedEnd = pos + 1
				if data[pos-1] == '\\' {
					r.traits |= backslashAtQuote
				}
			case c == quote: // the second of a doubled quote, or a field's first
				isInQuotes = pos == quotedEnd || quotedEnd <= start && r.isOpeningQuote(data, pos)
			case isInQuotes:
				r.traits |= spanningQuote
			case c == terminator:
				r.hadQuotedTail = quotedEnd > 0
				if (quotedEnd == pos || quotedEnd <= start) && r.discardsField(columnCount) {
					return pos + 1, true
				}
				return pos + 1, r.addField(data[start:pos], quotedEnd-start, true, columnCount)
			case quotedEnd > start:
				isSkipped := quotedEnd == pos && r.discardsField(columnCount)
				if !isSkipped && !r.addField(data[start:pos], quotedEnd-start, false, columnCount) {
					return pos, false
				}
				start = pos + 1
			case len(r.fields) < columnCount:
				r.fields = append(r.fields, data[start:pos])
				start = pos + 1
				if len(r.fields) == columnCount && !r.hadQuotedTail && r.visitExtra == nil {
					if size := r.skipUnquotedTail(data, start); size > 0 {
						return size, true
					}
				}
			default:
				if r.visitExtra != nil {
					r.visitExtra(data[start:pos])
				}
				start = pos + 1
			}
		}
	}
	return len(data), !isInQuotes && r.addField(data[start:], quotedEnd-start, true, columnCount)
}

// discardsField reports whether the value of the next field is unused. If no text
// follows its closing quote either, parse saves the call of addField.
func (r *rowParser) discardsField(columnCount int) bool {
	return len(r.fields) == columnCount && r.visitExtra == nil
}

// skipUnquotedTail returns the size of the record, or 0 if it has a quote from an offset on.
func (r *rowParser) skipUnquotedTail(data []byte, from int) int {
	for block := from; block < len(data); block += 64 {
		if delimiters := r.tailDelimiters.Match(data[block:]); delimiters != 0 {
			if pos := block + bits.TrailingZeros64(delimiters); data[pos] == r.terminator {
				return pos + 1
			}
			break
		}
	}
	return 0
}

// parseByField is parse for the less common syntaxes.
func (r *rowParser) parseByField(data []byte, columnCount int) (size int, ok bool) {
	for start := 0; ; start++ {
		var f escapedField
		if r.escape != 0 {
			f = r.scanEscapedField(data[start:])
		} else {
			f = r.scanEnclosedField(data[start:])
		}
		text := data[start : start+f.size]
		start += f.size
		isLast := start == len(data) || data[start] == r.terminator
		if r.escape != 0 && r.containsDelimiter(text[:f.quotedSize]) {
			r.traits |= spanningQuote
		}
		if f.isUnclosed || !r.addField(text, f.quotedSize, isLast, columnCount) {
			return start, false
		}
		if isLast {
			return min(start+1, len(data)), true
		}
	}
}

func (r *rowParser) containsDelimiter(text []byte) bool {
	return bytes.IndexByte(text, r.separator) >= 0 || bytes.IndexByte(text, r.terminator) >= 0
}

// scanEnclosedField finds the end of a field whose quotes count only if they enclose all of it.
func (r *rowParser) scanEnclosedField(data []byte) (f escapedField) {
	for f.size < len(data) && data[f.size] != r.separator && data[f.size] != r.terminator {
		f.size++
	}
	text := data[:f.size]
	if pos := bytes.IndexByte(text, r.enclosure); pos >= 0 && r.isOpeningQuote(text, pos) {
		if end := findClosingQuote(text, pos); end > 0 && table.IsBlankLine(text[end:]) {
			f.quotedSize = end
		}
	}
	return f
}

// addField stores a field whose closing quote, if quotedEnd is positive, ends at
// that offset. It reports false for a stray quote: the field continues after it,
// and spans lines or has a backslash before it.
func (r *rowParser) addField(text []byte, quotedEnd int, isLast bool, columnCount int) bool {
	isQuoted := quotedEnd > 0 && table.IsBlankLine(text[quotedEnd:])
	if quotedEnd > 0 && !isQuoted {
		r.traits |= textAfterQuote
		if bytes.IndexByte(text, r.terminator) >= 0 || text[quotedEnd-2] == '\\' {
			return false
		}
	}
	switch {
	case r.discardsField(columnCount):
		return true
	case isQuoted:
		quote := text[quotedEnd-1]
		text = r.unquote(text[bytes.IndexByte(text, quote)+1:quotedEnd-1], quote)
	case isLast && len(text) > 0 && text[len(text)-1] == '\r':
		text = text[:len(text)-1]
	}
	if !isQuoted && r.escape != 0 {
		text = r.unescape(text, 0)
	}
	if len(r.fields) == columnCount {
		r.visitExtra(text)
	} else {
		r.fields = append(r.fields, text)
	}
	return true
}

// unquote returns the value between a field's quotes.
func (r *rowParser) unquote(text []byte, quote byte) []byte {
	if r.escape == 0 && bytes.IndexByte(text, quote) < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return r.unescape(text, quote)
}

// unescape resolves escapes, and doubled quotes unless doubledQuote is 0. It
// also reads CRLF as LF, so that the order does not depend on which system
// saved the file. An escape before an ordinary byte stays, as in \N.
func (r *rowParser) unescape(text []byte, doubledQuote byte) []byte {
	if r.truncatesValues {
		text = format.TruncateKeyText(text)
	}
	if len(text) > format.MaxHeapScratch && r.batch != nil && r.keySpace == nil {
		r.keySpace, r.unquoted = format.SplitFreeSpace(r.batch)
	}
	start := len(r.unquoted)
	r.unquoted = slices.Grow(r.unquoted, len(text))
	for i := 0; i < len(text); i++ {
		if c := text[i]; i+1 < len(text) && c != 0 {
			next := text[i+1]
			isEscaped := c == r.escape &&
				(next == r.escape || next == r.quote || next == r.separator || next == r.terminator)
			if isEscaped || c == doubledQuote || c == '\r' && next == '\n' {
				i++
			}
		}
		r.unquoted = append(r.unquoted, text[i])
	}
	return r.unquoted[start:]
}

// countFields parses a record and returns its number of fields, or 0 if it is invalid.
func (r *rowParser) countFields(data []byte) (size, count int) {
	r.visitExtra = func([]byte) { count++ }
	size, ok := r.parse(data, 0)
	r.visitExtra = nil
	if !ok {
		return cmp.Or(bytes.IndexByte(data, r.terminator)+1, len(data)), 0
	}
	return size, count
}

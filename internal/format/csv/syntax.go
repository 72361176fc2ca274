package csv

import (
	"bytes"
	"cmp"
)

// A Syntax finds records and fields. A quote opens only at the start of a
// field, spaces aside, so 5" disks are plain text. Inside, two stand for one.
type Syntax struct {
	separator, terminator byte
	// quote is 0 if quotes protect no separator or line end.
	quote byte
	// enclosure is then the quote to remove from around a field, if any.
	enclosure byte
	// escape, unless 0, makes the byte after it plain text.
	escape byte
}

// SyntaxOptions are the fields of a record.CSV that determine its Syntax.
type SyntaxOptions struct {
	Separator        byte
	Quote            byte
	Escape           byte
	NoQuote          bool
	FieldBoundQuotes bool
}

// NewSyntax returns the syntax of a table whose lines end with terminator.
func NewSyntax(options SyntaxOptions, terminator byte) Syntax {
	s := Syntax{separator: options.Separator, terminator: terminator, quote: cmp.Or(options.Quote, '"')}
	if options.Escape != s.quote {
		s.escape = options.Escape
	}
	switch {
	case options.NoQuote:
		s.quote = 0
	case options.FieldBoundQuotes:
		return s.withFieldBoundQuotes()
	}
	return s
}

// IsLineBased reports whether every line is a record.
func (s Syntax) IsLineBased() bool { return s.quote == 0 && s.escape == 0 }

// withFieldBoundQuotes returns the syntax in which a quote spans no separator or line.
func (s Syntax) withFieldBoundQuotes() Syntax {
	return Syntax{separator: s.separator, terminator: s.terminator, enclosure: s.quote}
}

func (s Syntax) withBackslashEscapes() Syntax {
	s.escape = '\\'
	return s
}

// isOpeningQuote reports whether the quote at data[pos], outside quotes, starts a field.
func (s Syntax) isOpeningQuote(data []byte, pos int) bool {
	for pos > 0 && data[pos-1] == ' ' && s.separator != ' ' {
		pos--
	}
	return pos == 0 || data[pos-1] == s.separator || data[pos-1] == s.terminator
}

// findClosingQuote returns the offset after the quote that closes the one at data[pos], or -1.
func findClosingQuote(data []byte, pos int) int { return findQuoteEnd(data, pos, data[pos]) }

// findQuoteEnd returns the offset after the first closing quote beyond data[pos], or -1.
func findQuoteEnd(data []byte, pos int, quote byte) int {
	for {
		n := bytes.IndexByte(data[pos+1:], quote)
		if n < 0 {
			return -1
		}
		if pos += n + 2; pos == len(data) || data[pos] != quote {
			return pos
		}
	}
}

// findQuotedRange returns the first quoted range that starts in data[from:to]. If
// there is none, start is to; if it is not closed, end is -1.
func (s Syntax) findQuotedRange(data []byte, from, to int) (start, end int) {
	for {
		n := bytes.IndexByte(data[from:to], s.quote)
		if n < 0 {
			return to, to
		}
		if from += n + 1; s.isOpeningQuote(data, from-1) {
			return from - 1, findClosingQuote(data, from-1)
		}
	}
}

// Next returns the size of the first record, or 0.
func (s Syntax) Next(data []byte) int {
	switch {
	case s.escape != 0:
		return s.findEscapedRecordSize(data)
	case s.quote == 0:
		return bytes.IndexByte(data, s.terminator) + 1
	}
	return s.findRecordEnd(data, 0)
}

// findRecordEnd returns the end of the record that contains pos, which is outside quotes or -1, or else 0.
func (s Syntax) findRecordEnd(data []byte, pos int) int {
	for lineEnd := -1; pos >= 0; {
		if lineEnd < pos {
			n := bytes.IndexByte(data[pos:], s.terminator)
			if n < 0 {
				break
			}
			lineEnd = pos + n
		}
		var start int
		if start, pos = s.findQuotedRange(data, pos, lineEnd); start == lineEnd {
			return lineEnd + 1
		}
	}
	return 0
}

// Cut returns the size of the complete records.
func (s Syntax) Cut(data []byte) (size int) {
	switch {
	case s.escape != 0:
		for n := 1; n > 0; size += n {
			n = s.findEscapedRecordSize(data[size:])
		}
		return size
	case s.quote == 0:
		return bytes.LastIndexByte(data, s.terminator) + 1
	}
	start := s.findLateBoundary(data)
	return start + s.cutQuoted(data[start:])
}

// findLateBoundary returns a record boundary near the end of data without reading the rest, or 0.
// A line starts either outside or inside quotes. It parses from one line under both
// assumptions: a boundary that both reach is certain.
func (s Syntax) findLateBoundary(data []byte) int {
	for _, distance := range [...]int{96, 2048} {
		if len(data) < 3*distance {
			break
		}
		outside := bytes.LastIndexByte(data[:len(data)-distance], s.terminator) + 1
		if outside == 0 {
			break
		}
		inside := s.findRecordEnd(data, findQuoteEnd(data, outside-1, s.quote))
		for outside > 0 && inside > 0 {
			switch {
			case outside == inside:
				return inside
			case outside < inside:
				outside = s.findRecordEnd(data, outside)
			default:
				inside = s.findRecordEnd(data, inside)
			}
		}
	}
	return 0
}

// An escapedField is a field in a syntax with an escape character.
type escapedField struct {
	// size excludes the separator or line end, which is missing if data ends first.
	size int
	// quotedSize is the offset after the closing quote, or 0 if there is none.
	quotedSize int
	isUnclosed bool
}

// scanEscapedField finds the end of the field that data starts with.
func (s Syntax) scanEscapedField(data []byte) (f escapedField) {
	pos := 0
	for pos < len(data) && data[pos] == ' ' && s.separator != ' ' {
		pos++
	}
	if pos < len(data) && data[pos] == s.quote && s.quote != 0 {
		for pos++; f.quotedSize == 0; pos++ {
			switch {
			case pos >= len(data):
				return escapedField{size: len(data), isUnclosed: true}
			case data[pos] == s.escape, data[pos] == s.quote && pos+1 < len(data) && data[pos+1] == s.quote:
				pos++
			case data[pos] == s.quote:
				f.quotedSize = pos + 1
			}
		}
	}
	for ; pos < len(data) && data[pos] != s.separator && data[pos] != s.terminator; pos++ {
		if data[pos] == s.escape {
			pos++
		}
	}
	f.size = min(pos, len(data))
	return f
}

func (s Syntax) findEscapedRecordSize(data []byte) int {
	for pos := 0; ; pos++ {
		pos += s.scanEscapedField(data[pos:]).size
		if pos == len(data) {
			return 0
		}
		if data[pos] == s.terminator {
			return pos + 1
		}
	}
}

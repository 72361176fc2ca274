package record

import (
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/csv"
	"github.com/terasort/terasort/internal/format/table"
	"github.com/terasort/terasort/internal/kernel"
)

// CSV is the format of tables with quoted fields. Records are output unchanged,
// blank lines are dropped, and the header stays first.
type CSV struct {
	// Keys are compared in order. The default is every column.
	Keys    []Column `json:"Keys"`
	Reverse bool     `json:"Reverse"`
	// GroupBy are compared before Keys, which may then be empty, and identify a group.
	GroupBy []Column `json:"GroupBy,omitempty"`
	// Count gives one record for each group, or else key, with its values and its number of records.
	Count bool `json:"Count,omitzero"`

	// Separator is the byte between fields. The default is whichever of
	// comma, semicolon, tab and pipe the file has.
	Separator byte `json:"Separator"`
	// Quote encloses fields, unless NoQuote is set. The default is '"', which
	// spans no tab or line if every line of a TSV file has the header's fields.
	Quote   byte `json:"Quote,omitzero"`
	NoQuote bool `json:"NoQuote,omitzero"`
	// Escape makes the byte after it plain text. The default is a backslash if
	// that gives more valid rows than doubled quotes alone do.
	Escape byte `json:"Escape,omitzero"`

	// NoHeader says that the first row is data, and Header that it is not. One
	// of them is needed if that row has numbers or dates like those below it.
	NoHeader bool `json:"NoHeader"`
	Header   bool `json:"Header,omitzero"`
	// Skip is the number of lines above the header. If it is nil, a title is
	// recognized by its shape.
	Skip *int `json:"Skip"`
	// Comments are the prefixes of leading lines that are output first. By default, those
	// that start with # do, unless they look like a row.
	Comments []string `json:"Comments,omitempty"`

	// Decimal, DateOrder and DateFormat apply to keys that have none, and Nulls to all.
	Nulls      []string  `json:"Nulls"`
	Decimal    byte      `json:"Decimal"`
	DateOrder  DateOrder `json:"DateOrder"`
	DateFormat string    `json:"DateFormat,omitempty"`
	// Locale applies to text keys that have none; see [Column].
	Locale string `json:"Locale,omitempty"`
	// Encoding names the character set of inputs without a byte order mark,
	// as web pages do. The default is UTF-8, or anything else that ASCII is
	// part of, taken byte by byte.
	Encoding string `json:"Encoding"`

	// Prepare sets the remaining fields.
	Dialect
	Groups
	// KeyCharset is the encoding of records that are not converted, from which only keys are decoded.
	KeyCharset string `json:"KeyCharset,omitempty"`
	// FieldBoundQuotes says that no quote spans a separator or a line.
	FieldBoundQuotes bool `json:"FieldBoundQuotes,omitzero"`
	// ExactKeys and ExactRecords are for a sort that drops duplicates. They
	// distinguish values that are equal only under their inferred type.
	ExactKeys    bool `json:"ExactKeys"`
	ExactRecords bool `json:"ExactRecords"`

	predictions table.Predictions
	quoting     *csv.QuotingProfile // of a sample; nil if the quoting is final
	// These are not stored, since only the preparation of a Join needs them.
	headerRow []byte
	names     []string
}

func (c *CSV) syntaxOptions() csv.SyntaxOptions {
	return csv.SyntaxOptions{
		Separator:        c.Separator,
		Quote:            c.Quote,
		Escape:           c.Escape,
		NoQuote:          c.NoQuote,
		FieldBoundQuotes: c.FieldBoundQuotes,
	}
}

func (c *CSV) syntax() csv.Syntax { return csv.NewSyntax(c.syntaxOptions(), c.terminator()) }

func (c *CSV) toInternal() csv.Format {
	return csv.Format{
		SyntaxOptions: c.syntaxOptions(),
		HeaderOptions: csv.HeaderOptions{NoHeader: c.NoHeader, Header: c.Header, Skip: c.Skip, Comments: c.Comments},
		Keys:          convertSlice(c.Keys, (*Column).toInternal),
		GroupKeyCount: c.GroupKeyCount,
		Reverse:       c.Reverse,
		Nulls:         c.Nulls,
		Decimal:       c.Decimal,
		DateOrder:     c.DateOrder,
		DateFormat:    c.DateFormat,
		Locale:        c.Locale,
		Encoding:      c.Encoding,
		Dialect:       table.Dialect(c.Dialect),
		HeaderRow:     c.headerRow,
		Names:         c.names,
		KeyCharset:    c.KeyCharset,
		ExactKeys:     c.ExactKeys,
		ExactRecords:  c.ExactRecords,
		Predictions:   c.predictions,
		Quoting:       c.quoting,
	}
}

// Prepare implements Preparer.
func (c CSV) Prepare(job *Job) (Format, error) {
	if err := c.mergeKeys(&c.GroupBy, &c.Keys, c.Count); err != nil {
		return nil, err
	}
	if err := job.requestCount(c.Count); err != nil {
		return nil, err
	}
	c.groupByAllKeys(job, len(c.Keys))
	f := c.toInternal()
	if err := job.runPreparation(f.Prepare); err != nil {
		return nil, err
	}
	c.Keys = convertSlice(f.Keys, newColumn)
	c.Separator = f.Separator
	c.Escape = f.Escape
	c.Dialect = Dialect(f.Dialect)
	c.KeyCharset = f.KeyCharset
	c.FieldBoundQuotes = f.FieldBoundQuotes
	c.ExactKeys = f.ExactKeys
	c.ExactRecords = f.ExactRecords && !c.Count // a count has no column for a field beyond the header
	c.predictions = f.Predictions
	c.quoting = f.Quoting
	if job.RightInputCount > 0 {
		c.headerRow = f.HeaderRow
		c.names = f.Names
	}
	if c.Count {
		c.Top = f.AppendCountHeader(nil)
		return countedCSV{c}, f.CheckRawFields()
	}
	return c, nil
}

// Layout implements Format.
func (c CSV) Layout() Layout {
	l := c.layout()
	l.Seekable = c.syntax().IsLineBased()
	l.Resynchronizes = !l.Seekable
	return l
}

// Next implements Format.
func (c CSV) Next(data []byte) int { return c.syntax().Next(data) }

// Cut implements Format.
func (c CSV) Cut(data []byte) int { return c.syntax().Cut(data) }

// Encode implements Format.
func (c CSV) Encode(dst *Batch, split Split) error {
	f := c.toInternal()
	return convertError(f.Encode((*kernel.Buffer)(dst), format.Split(split)))
}

// CountOtherValues implements OtherValueCounter.
func (c CSV) CountOtherValues() []OtherValues { return countOtherValues(c.Keys, c.predictions) }

// KeyText implements KeyNamer: the value of each key, separated by NULs.
func (c CSV) KeyText(dst, record []byte) []byte {
	f := c.toInternal()
	return f.KeyText(dst, record)
}

// ParseKey implements KeyNamer. The text may omit trailing keys.
func (c CSV) ParseKey(text []byte) ([]byte, error) {
	f := c.toInternal()
	return f.ParseKey(text)
}

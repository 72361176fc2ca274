// Package csv implements record.CSV: it detects the header, separator and quoting
// of delimited tables, finds their records and fields, and encodes their keys.
package csv

import (
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format/table"
)

// A Format holds the settings of a record.CSV, which documents them, and the results of Prepare.
type Format struct {
	SyntaxOptions
	HeaderOptions
	Keys []table.Key
	// GroupKeyCount is how many of Keys identify a group.
	GroupKeyCount int
	Reverse       bool
	Nulls         []string
	Decimal       byte
	DateOrder     column.DateOrder
	DateFormat    string
	Locale        string
	Encoding      string

	table.Dialect
	// HeaderRow is the end of Top that has the column names, if any.
	HeaderRow []byte
	// Names are the fields of the header or else the first row, and nil for an empty table.
	Names        []string
	KeyCharset   string
	ExactKeys    bool
	ExactRecords bool
	Predictions  table.Predictions
	// Quoting is the profile of a sample, which Encode verifies. It is nil if the quoting is final.
	Quoting *QuotingProfile

	// Encode, KeyText and ParseKey keep these for their next call, so they are not safe for concurrent use.
	recordEncoder *recordEncoder
	textRow       *rowParser
	encoderCache  table.EncoderCache
}

func (c *Format) syntax() Syntax { return NewSyntax(c.SyntaxOptions, c.Terminator()) }

func (c *Format) newRowParser() *rowParser {
	const initialFieldCapacity = 8
	row := c.syntax().newRowParser()
	row.fields = make([][]byte, 0, initialFieldCapacity)
	if c.KeyCharset != "" {
		row.decoder = table.NewRecordDecoder(c.KeyCharset)
	}
	return row
}

// countKeyColumns returns the number of leading columns that include all keys.
func (c *Format) countKeyColumns() (count int) {
	for i := range c.Keys {
		count = max(count, c.Keys[i].Index+1)
	}
	return count
}

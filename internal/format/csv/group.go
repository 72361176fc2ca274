package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
)

var keySyntax = table.KeySyntax{
	FindKeyLength:      (*column.Spec).FindKeyLength,
	FindSpellingLength: func(key []byte) int { return column.FindTextKeyLength(key, false) },
}

// FindGroupKeyLength implements the function of a record.Grouper. It is safe for concurrent use.
func (c *Format) FindGroupKeyLength(key []byte) int {
	return keySyntax.FindGroupKeyLength(c.Keys[:c.GroupKeyCount], key)
}

// AppendCountHeader appends the header for the rows of a count.
func (c *Format) AppendCountHeader(dst []byte) []byte {
	if bytes.HasPrefix(c.Top, format.BOM) {
		dst = append(dst, format.BOM...)
	}
	if len(c.HeaderRow) == 0 {
		return dst
	}
	w := c.NewCountWriter()
	start := len(dst)
	dst = w.appendKeyFields(dst, c.HeaderRow)
	row := w.copier.to.newRowParser()
	row.parse(dst[start:], len(c.Keys))
	name := table.NameNewColumn("count", func(name string) bool {
		return slices.ContainsFunc(row.fields, func(field []byte) bool { return isSameName(string(field), name) })
	})
	return append(append(dst, name...), c.LineEndOrDefault()...)
}

// A CountWriter writes the key columns of rows, as they are stored, with a count. It belongs to one goroutine.
type CountWriter struct {
	format *Format
	copier fieldCopier
	fields [][]byte
}

// NewCountWriter returns a CountWriter for a prepared format.
func (c *Format) NewCountWriter() *CountWriter {
	return &CountWriter{format: c, copier: newFieldCopier(c.syntax(), c.selectOutputSyntax(c))}
}

// selectOutputSyntax returns the syntax of c with a separator. If c has only one column, that is the one of other.
func (c *Format) selectOutputSyntax(other *Format) Syntax {
	syntax := c.syntax()
	if syntax.separator == noSeparator {
		syntax.separator = other.Separator
	}
	if syntax.separator == noSeparator {
		syntax.separator = ','
		syntax.quote = cmp.Or(syntax.quote, syntax.enclosure, '"')
		syntax.enclosure = 0
	}
	return syntax
}

// AppendCount appends the row for count records with the key of record.
func (w *CountWriter) AppendCount(dst, record []byte, count uint64) []byte {
	dst = strconv.AppendUint(w.appendKeyFields(dst, record), count, 10)
	return append(dst, w.format.LineEndOrDefault()...)
}

// appendKeyFields appends each key field and a separator.
func (w *CountWriter) appendKeyFields(dst, record []byte) []byte {
	w.fields = w.copier.from.appendRawFields(w.fields[:0], record, w.format.countKeyColumns())
	for i := range w.format.Keys {
		// The syntaxes differ only if the output has quotes, so that any value can be written.
		dst, _ = w.copier.appendField(dst, getRawField(w.fields, w.format.Keys[i].Index))
		dst = append(dst, w.copier.to.separator)
	}
	return dst
}

// NewRowTruncator returns a function that appends a row without the fields after its last key.
func (c *Format) NewRowTruncator() func(dst, row []byte) []byte {
	syntax := c.syntax()
	columnCount := c.countKeyColumns()
	return func(dst, row []byte) []byte {
		fields := syntax.trimLineEnd(row)
		size := 0 // includes the last separator, so that the row is not blank
		for range columnCount {
			if size += syntax.findFieldSize(fields[size:]) + 1; size >= len(fields) {
				return append(dst, row...)
			}
		}
		return append(append(dst, row[:size]...), syntax.terminator)
	}
}

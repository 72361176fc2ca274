package jsonl

import (
	"encoding/json/jsontext"
	"slices"
	"strconv"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/decimal"
	"github.com/terasort/terasort/internal/format/table"
)

var keySyntax = table.KeySyntax{FindKeyLength: findKeyLength, FindSpellingLength: findSpellingLength}

// findKeyLength is the inverse of appendValueKey.
func findKeyLength(spec *column.Spec, key []byte) int {
	if !ordersByJSONType(spec) || len(key) < 2 || key[0] == column.NullKey {
		return spec.FindKeyLength(key)
	}
	rank := key[1]
	if spec.Descending {
		rank = ^rank
	}
	switch rank {
	case boolRank:
		return 3
	case numberRank:
		return 2 + decimal.FindKeyLength(key[2:])
	}
	return 2 + column.FindTextKeyLength(key[2:], spec.Descending)
}

// findSpellingLength is the inverse of appendSpelling.
func findSpellingLength(key []byte) int {
	if key[0] == stringRank {
		return 1 + column.FindTextKeyLength(key[1:], false)
	}
	return 1
}

// FindGroupKeyLength implements the function of a record.Grouper. It is safe for concurrent use.
func (f *Format) FindGroupKeyLength(key []byte) int {
	return keySyntax.FindGroupKeyLength(f.Keys[:f.GroupKeyCount], key)
}

// A CountWriter writes the key values of records, as they are stored, with a count. It belongs to one goroutine.
type CountWriter struct {
	row     *rowParser
	scratch []byte
	// prefixes precede the value of each key, and the count. A key that repeats a name has none.
	prefixes [][]byte
	suffix   string
}

// NewCountWriter returns a CountWriter for a prepared format. A dotted path becomes the name of one member.
func (f *Format) NewCountWriter() *CountWriter {
	w := &CountWriter{row: newRowParser(f.Keys), suffix: "}" + f.LineEndOrDefault()}
	var names []string
	isTaken := func(name string) bool { return slices.Contains(names, name) }
	addMember := func(name string) {
		var prefix []byte
		if !isTaken(name) {
			prefix = []byte{"{,"[min(len(names), 1)]}
			prefix, _ = jsontext.AppendQuote(prefix, name) // it replaces invalid UTF-8
			prefix = append(prefix, ':')
		}
		w.prefixes = append(w.prefixes, prefix)
		names = append(names, name)
	}
	for i := range f.Keys {
		addMember(f.Keys[i].Name)
	}
	addMember(table.NameNewColumn("count", isTaken))
	return w
}

// AppendCount appends the object for count records with the key of record.
func (w *CountWriter) AppendCount(dst, record []byte, count uint64) []byte {
	_ = w.row.parse(record) || w.row.parseNonFinite(record, &w.scratch) // Encode has reported any error
	for i, value := range w.row.values {
		if len(value) == 0 {
			value = rawValue("null")
		}
		if w.prefixes[i] != nil {
			dst = append(append(dst, w.prefixes[i]...), value...)
		}
	}
	dst = strconv.AppendUint(append(dst, w.prefixes[len(w.prefixes)-1]...), count, 10)
	return append(dst, w.suffix...)
}

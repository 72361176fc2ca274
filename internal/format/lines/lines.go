// Package lines implements record.Lines: it encodes the keys of text lines so
// that they are ordered as by LC_ALL=C sort, by a type or by a locale. It also
// finds records of several lines, and counts duplicates.
package lines

import "github.com/terasort/terasort/internal/column"

// A Config holds the settings of a record.Lines, which documents them.
type Config struct {
	Keys []Key
	// GroupKeyCount is how many of Keys identify a group.
	GroupKeyCount int
	Ordering      Ordering
	Separator     []byte
	Stable        bool
	Terminator    byte
	Count         bool
	Seed          uint64
	HeaderLines   int
	Comment       []byte
	Comments      [][]byte
	RecordStart   string
	RecordLines   int
	Locale        string
	Nulls         []string
	Decimal       byte
	DateOrder     column.DateOrder
	DateFormat    string
	Year          string
}

func (c *Config) tieRule() TieRule {
	return TieRule{
		HasKeys: len(c.Keys) > 0, Ordering: c.Ordering, Stable: c.Stable,
		IsMultiline: c.RecordStart != "" || c.RecordLines > 1, HasLocale: c.Locale != "",
	}
}

// A TieRule holds the settings that determine the order of lines with equal keys.
type TieRule struct {
	HasKeys     bool
	Ordering    Ordering
	Stable      bool
	IsMultiline bool
	HasLocale   bool
}

// IsLineItsKey reports whether lines are compared byte by byte, without an encoded key.
func (r TieRule) IsLineItsKey() bool { return r == TieRule{Stable: r.Stable} }

// hasTies reports whether different lines can have equal keys.
func (r TieRule) hasTies() bool { return r.HasKeys || r.Ordering&^Reverse != 0 }

// comparesLines reports whether ties are broken by comparing entire lines.
func (r TieRule) comparesLines() bool { return r.hasTies() && !r.Stable }

// hasPartialKey reports whether only identical records are equal, so that their bytes
// must follow the key of their first line. That is its collation key, or else empty.
func (r TieRule) hasPartialKey() bool { return !r.hasTies() && (r.IsMultiline || r.HasLocale) }

// hasEmptyKey reports whether records of several lines are compared byte by byte.
func (r TieRule) hasEmptyKey() bool { return r.hasPartialKey() && !r.HasLocale }

// IsAscending reports whether the engine breaks ties, by the ascending byte order of the records.
func (r TieRule) IsAscending() bool {
	return (r.hasTies() || r.hasPartialKey()) && !r.Stable && r.Ordering&Reverse == 0
}

// endsKeyWithRecord reports whether the record is a part of its key, for a tie-break that the engine lacks.
func (r TieRule) endsKeyWithRecord() bool {
	return r.isDescending() || r.hasPartialKey() && !r.IsAscending()
}

func (r TieRule) isDescending() bool { return r.comparesLines() && r.Ordering&Reverse != 0 }

// IgnoresInputOrder reports whether the first line of each key is independent of the input order.
func (r TieRule) IgnoresInputOrder() bool { return !r.Stable || !r.hasTies() }

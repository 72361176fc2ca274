package record

import (
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format/lines"
)

// A LineKey is the range of a line to order by, as sort's -k gives it. Its zero
// value is the whole line.
type LineKey struct {
	// The key starts after SkipFields fields and then SkipChars characters.
	SkipFields int `json:"SkipFields"`
	SkipChars  int `json:"SkipChars"`
	// It ends with character EndChar of field EndField, both counted from 1.
	// An EndChar of 0 is the field's end, and an EndField of 0 the line's.
	EndField int `json:"EndField"`
	EndChar  int `json:"EndChar"`
	// Ordering, if not 0, is used instead of that of the Lines.
	Ordering Ordering `json:"Ordering"`
	// Ranks, if set, gives the order of the key's values. Others come after
	// them, in byte order. Leading blanks do not count.
	Ranks map[string]uint32 `json:"Ranks"`
	// Type, if set, reads the key as a table's column is read, with nulls last. Ordering may then
	// only be Reverse, which that of the Lines reverses again. Without an EndField, a Num or
	// an IP is one field, and a Date is the first date from the start of the key on.
	Type ColumnType `json:"Type,omitempty"`
	// Years says whether the dates have a year. Prepare sets it.
	Years column.YearPresence `json:"Years,omitempty"`
}

// ParseLineKey parses a key written as F[.C][OPTS][,F[.C][OPTS]], or as F1[,F2]:TYPE[:desc].
func ParseLineKey(spec string) (LineKey, error) {
	k, err := lines.ParseKeySpec(spec)
	return newLineKey(&k), err
}

func newLineKey(k *lines.Key) LineKey {
	return LineKey{
		SkipFields: k.SkipFields,
		SkipChars:  k.SkipChars,
		EndField:   k.EndField,
		EndChar:    k.EndChar,
		Ordering:   Ordering(k.Ordering),
		Ranks:      k.Ranks,
		Type:       k.Type,
		Years:      k.Years,
	}
}

func (k *LineKey) toInternal() lines.Key {
	return lines.Key{
		SkipFields: k.SkipFields,
		SkipChars:  k.SkipChars,
		EndField:   k.EndField,
		EndChar:    k.EndChar,
		Ordering:   lines.Ordering(k.Ordering),
		Ranks:      k.Ranks,
		Type:       k.Type,
		Years:      k.Years,
	}
}

// An Ordering is a set of sort's ordering flags, with their meaning in the C locale.
type Ordering uint16

// The orderings, with their letters.
const (
	SkipBlanks     Ordering = Ordering(lines.SkipBlanks)     // b
	Dictionary     Ordering = Ordering(lines.Dictionary)     // d
	FoldCase       Ordering = Ordering(lines.FoldCase)       // f
	GeneralNumeric Ordering = Ordering(lines.GeneralNumeric) // g
	HumanNumeric   Ordering = Ordering(lines.HumanNumeric)   // h
	Printable      Ordering = Ordering(lines.Printable)      // i
	Month          Ordering = Ordering(lines.Month)          // M
	Numeric        Ordering = Ordering(lines.Numeric)        // n
	Random         Ordering = Ordering(lines.Random)         // R
	Reverse        Ordering = Ordering(lines.Reverse)        // r
	Version        Ordering = Ordering(lines.Version)        // V
	// SkipEndBlanks is b on the end of a key; SkipBlanks covers only its start.
	SkipEndBlanks Ordering = Ordering(lines.SkipEndBlanks)
)

// OrderingOf returns the ordering with this letter, or 0.
func OrderingOf(letter byte) Ordering { return Ordering(lines.LookUpOrdering(letter)) }

// String returns the letters of o.
func (o Ordering) String() string { return lines.Ordering(o).String() }

package lines

import (
	"bytes"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/decimal"
	"github.com/terasort/terasort/sortengine/key"
)

// An Ordering is a set of sort's ordering flags, with their meaning in the C locale.
type Ordering uint16

// The orderings, in the order of their letters: b, d, f, g, h, i, M, n, R, r, V.
const (
	SkipBlanks Ordering = 1 << iota
	Dictionary
	FoldCase
	GeneralNumeric
	HumanNumeric
	Printable
	Month
	Numeric
	Random
	Reverse
	Version
	// SkipEndBlanks is b on the end of a key; SkipBlanks covers only its start.
	SkipEndBlanks
)

// filterOrderings are the orderings that change a key's text before it is compared.
const filterOrderings = Dictionary | Printable | FoldCase

// modifierOrderings are the orderings that select no comparison.
const modifierOrderings = SkipBlanks | SkipEndBlanks | Reverse

const orderingLetters = "bdfghiMnRrV"

// LookUpOrdering returns the ordering with this letter, or 0.
func LookUpOrdering(letter byte) Ordering {
	if i := strings.IndexByte(orderingLetters, letter); i >= 0 {
		return 1 << i
	}
	return 0
}

// String returns the letters of o.
func (o Ordering) String() string {
	var letters []byte
	for i := range orderingLetters {
		if o&(1<<i) != 0 {
			letters = append(letters, orderingLetters[i])
		}
	}
	return string(letters)
}

// hasConflict reports whether o selects more than one comparison.
func (o Ordering) hasConflict() bool {
	comparisonCount := 0
	const textual = Version | Random | Dictionary | Printable
	for _, comparison := range []Ordering{Numeric, GeneralNumeric, HumanNumeric, Month, textual} {
		if o&comparison != 0 {
			comparisonCount++
		}
	}
	return comparisonCount > 1
}

// isBlank includes the newline, which only lines that end in NUL can hold.
func isBlank(c byte) bool  { return c <= ' ' && (c == ' ' || c == '\t' || c == '\n') }
func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func toUpper(c byte) byte {
	if c-'a' < 26 {
		return c - 'a' + 'A'
	}
	return c
}

func skipBlanks(s []byte, pos int) int {
	for pos < len(s) && isBlank(s[pos]) {
		pos++
	}
	return pos
}

// appendFiltered appends the bytes of s that o compares, in upper case if o has FoldCase.
func (o Ordering) appendFiltered(dst, s []byte) []byte {
	dst = slices.Grow(dst, len(s))
	for _, c := range s {
		if o&Dictionary != 0 {
			if !isLetter(c) && !isDigit(c) && !isBlank(c) {
				continue
			}
		} else if o&Printable != 0 && (c < ' ' || c > '~') {
			continue
		}
		if o&FoldCase != 0 {
			c = toUpper(c)
		}
		dst = append(dst, c)
	}
	return dst
}

// appendKey appends the ascending key of a field that has been filtered.
func (o Ordering) appendKey(dst, field []byte, seed uint64) []byte {
	switch {
	case o&(Numeric|HumanNumeric) != 0:
		return appendNumeric(dst, field, o&HumanNumeric != 0)
	case o&GeneralNumeric != 0:
		return appendGeneralNumeric(dst, field)
	case o&Month != 0:
		return append(dst, byte(column.ParseMonthPrefix(field[skipBlanks(field, 0):])))
	case o&Random != 0:
		var salted [16]byte
		key.Uint(key.Uint(salted[:0], seed), xxhash.Sum64(field))
		return key.String(key.Uint(dst, xxhash.Sum64(salted[:])), field)
	case o&Version != 0:
		return appendVersion(dst, field)
	}
	return column.AppendText(dst, field)
}

// appendNumeric parses an optional minus, digits and a fraction; anything else
// is zero. If hasUnits is set, a number's SI suffix is compared before its digits.
func appendNumeric(dst, s []byte, hasUnits bool) []byte {
	s = s[skipBlanks(s, 0):]
	isNegative := len(s) > 0 && s[0] == '-'
	if isNegative {
		s = s[1:]
	}
	integer, fraction, s := cutMantissa(s, decimal.CutDigits)
	if hasUnits {
		rank := 0
		if len(s) > 0 && len(bytes.TrimLeft(integer, "0"))+len(bytes.TrimLeft(fraction, "0")) > 0 {
			rank = rankUnit(s[0])
		}
		if isNegative {
			rank = -rank
		}
		dst = append(dst, byte(0x80+rank))
	}
	return key.Decimal(dst, isNegative, integer, fraction, 0)
}

// rankUnit returns the rank of an SI suffix from 1, or 0.
func rankUnit(suffix byte) int {
	if suffix == 'k' {
		return 1
	}
	return strings.IndexByte("KMGTPEZYRQ", suffix) + 1
}

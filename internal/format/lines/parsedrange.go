package lines

import (
	"bytes"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/decimal"
)

// FindParsedRanges is FindKeyRanges, but of a number or a month it includes only the bytes that are parsed.
func (e *Encoder) FindParsedRanges(line []byte) [][2]int {
	ranges := e.FindKeyRanges(line)
	for i := range ranges {
		k := &e.keys[i]
		if k.SkipFields|k.SkipChars == 0 && k.Ordering&SkipBlanks != 0 && k.Type == "" {
			// The blanks that start a line are skipped only up to the end of the key.
			withBlanks := *k
			withBlanks.Ordering &^= SkipBlanks
			_, end := e.fields.findRange(&withBlanks, line)
			ranges[i] = [2]int{skipBlanks(line[:end], 0), end}
		}
		if k.Ordering&(Numeric|HumanNumeric|GeneralNumeric|Month) == 0 || k.Ranks != nil {
			continue
		}
		end := ranges[i][1]
		start := skipBlanks(line[:end], ranges[i][0])
		ranges[i] = [2]int{start, start + k.Ordering.measureValue(line[start:end])}
	}
	return ranges
}

// measureValue returns the size of the number or the month that s starts with, or 0.
func (o Ordering) measureValue(s []byte) int {
	switch {
	case o&Month != 0:
		return len("Jan") * min(1, column.ParseMonthPrefix(s))
	case o&GeneralNumeric != 0:
		return measureGeneralNumber(s)
	}
	integer, fraction, rest := cutMantissa(bytes.TrimPrefix(s, []byte("-")), decimal.CutDigits)
	if len(integer)+len(fraction) == 0 {
		return 0
	}
	if o&HumanNumeric != 0 && len(rest) > 0 && rankUnit(rest[0]) > 0 {
		rest = rest[1:]
	}
	return len(s) - len(rest)
}

// measureGeneralNumber returns how many bytes strtold reads.
func measureGeneralNumber(text []byte) int {
	_, s := decimal.CutSign(bytes.TrimLeft(text, " \t\n\v\f\r"))
	for _, word := range []string{"infinity", "inf", "nan"} {
		if hasPrefixFold(s, word) {
			return len(text) - len(s) + len(word)
		}
	}
	if len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' {
		if integer, fraction, rest := cutMantissa(s[2:], cutHexDigits); len(integer)+len(fraction) > 0 {
			_, rest = decimal.CutExponent(rest, 'p')
			return len(text) - len(rest)
		}
	}
	integer, fraction, rest := cutMantissa(s, decimal.CutDigits)
	if len(integer)+len(fraction) == 0 {
		return 0
	}
	_, rest = decimal.CutExponent(rest, 'e')
	return len(text) - len(rest)
}

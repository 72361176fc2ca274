package fixed

import (
	"bytes"
	"cmp"
	"fmt"
	"testing"
)

// spellZoned returns each way to write n with three digits.
func spellZoned(n int, isNegative bool) (spellings [][]byte) {
	digits := fmt.Appendf(nil, "%03d", max(n, -n))
	asciiSigns := []string{"0123456789", "{ABCDEFGHI"}
	ebcdicSigns := []byte{0xA0, 0xC0, 0xE0, 0xF0}
	if isNegative {
		asciiSigns = []string{"}JKLMNOPQR", "pqrstuvwxy"}
		ebcdicSigns = []byte{0xB0, 0xD0}
	}
	for _, signs := range asciiSigns {
		spellings = append(spellings, []byte{digits[0], digits[1], signs[digits[2]-'0']})
	}
	for _, sign := range ebcdicSigns {
		spellings = append(spellings, []byte{digits[0] | 0xF0, digits[1] | 0xF0, digits[2]&0x0F | sign})
	}
	return spellings
}

func TestZonedDecimalsAreOrderedByValue(t *testing.T) {
	var previousKey []byte
	previous := -1000
	for n := -999; n <= 999; n++ {
		spellings := spellZoned(n, n < 0)
		if n == 0 {
			spellings = append(spellings, spellZoned(0, true)...)
		}
		for _, value := range spellings {
			key, isValid := AppendKey(nil, value, Zoned, false)
			if !isValid || bytes.Compare(previousKey, key) != cmp.Compare(previous, n) {
				t.Fatalf("%d as %X: got the key %X after %X, valid: %t", n, value, key, previousKey, isValid)
			}
			previousKey = key
			previous = n
		}
	}
}

func TestInvalidZonedDecimalsAreRejected(t *testing.T) {
	values := []string{"\xF1\xCA", "\xFA\xC1", "\xC1\xC1", "\xF1\x91", "\x40\x40", "\xF11", "1\xF1", " 1", "1-"}
	for _, value := range values {
		if _, isValid := AppendKey(nil, []byte(value), Zoned, false); isValid {
			t.Errorf("%X was accepted", value)
		}
	}
}

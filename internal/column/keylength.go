package column

import (
	"bytes"

	"github.com/terasort/terasort/internal/decimal"
)

// FindTextKeyLength returns the length of the key.String that key starts with, or len(key).
func FindTextKeyLength(key []byte, isDescending bool) int {
	var end byte
	if isDescending {
		end = ^end
	}
	if index := bytes.IndexByte(key, end); index >= 0 {
		return index + 1
	}
	return len(key)
}

// FindKeyLength returns the length of the value's key that key starts with. If key
// ends first, the result is at least len(key).
func (s *Spec) FindKeyLength(key []byte) int {
	var invert byte
	if s.Descending {
		invert = 0xFF
	}
	switch {
	case len(key) < 2 || key[0] == NullKey:
		return 1
	case string(key[:2]) == otherPrefix:
		return 2 + FindTextKeyLength(key[2:], false)
	case s.Type == Num:
		return decimal.FindKeyLength(key)
	case s.Type == Date && len(key) > 4 && (key[4]^invert)&1 != 0: // nanoseconds follow
		return 9
	case s.Type == Date:
		return 5
	case s.Type == IP:
		return 1 + findAddressKeyLength(key[1:], s.Descending)
	case s.Type != Natural:
		return 1 + FindTextKeyLength(key[1:], s.Descending)
	}
	length := 1
	for ; length < len(key) && key[length] != invert; length++ {
		if key[length]^invert == '0' { // a number follows, whose key may contain any byte
			length += decimal.FindKeyLength(key[length+1:])
		}
	}
	return length + 1
}

// HasSpellings reports whether inference alone gives different values the same key, as it does 007 and 7.
func (s *Spec) HasSpellings() bool { return s.Inferred && (s.Type == Num || s.Type == Date) }

package lines

import (
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/decimal"
)

// FindGroupKeyLength implements the function of a record.Grouper. Without group keys, a
// group has all keys, but not the line that breaks their ties. It is safe for concurrent use.
func (e *Encoder) FindGroupKeyLength(key []byte) (length int) {
	if e.tieRule.hasPartialKey() {
		return len(key)
	}
	for i := 0; i < e.splitKeyCount && length < len(key); i++ {
		length += e.keys[i].findKeyLength(key[length:])
	}
	return min(length, len(key))
}

// hasNullKey reports whether the value of any typed key is null in key.
func (e *Encoder) hasNullKey(key []byte) bool {
	for i := 0; i < len(e.keys) && len(key) > 0; i++ {
		if e.keys[i].column != nil && key[0] == column.NullKey {
			return true
		}
		key = key[min(len(key), e.keys[i].findKeyLength(key)):]
	}
	return false
}

// findKeyLength is the inverse of appendKey, for a key that is not empty. If that ends early,
// the result is at least its length.
func (k *Key) findKeyLength(key []byte) int {
	if k.column != nil {
		return k.column.Spec().FindKeyLength(key)
	}
	o := k.Ordering
	isDescending := o&Reverse != 0
	var invert byte
	if isDescending {
		invert = 0xFF
	}
	findTextEnd := func(start int) int {
		return start + column.FindTextKeyLength(key[min(start, len(key)):], isDescending)
	}
	switch first := key[0] ^ invert; {
	case k.Ranks != nil && first == unlistedRank:
		return findTextEnd(1)
	case k.Ranks != nil:
		return 4
	case o&HumanNumeric != 0:
		return 1 + decimal.FindKeyLength(key[1:])
	case o&Numeric != 0:
		return decimal.FindKeyLength(key)
	case o&GeneralNumeric != 0 && (first == negativeNumber || first == positiveNumber):
		return 11
	case o&(GeneralNumeric|Month) != 0:
		return 1
	case o&Random != 0:
		return findTextEnd(8)
	case o&Version != 0 && first <= 2: // "", "." or ".."
		return 1
	case o&Version != 0:
		return findVersionEnd(key, findVersionEnd(key, 1, invert), invert)
	}
	return findTextEnd(0)
}

// findVersionEnd returns the end of the result of appendVersionSegments that begins at start.
func findVersionEnd(key []byte, start int, invert byte) int {
	for offset := start; offset < len(key); {
		if offset++; key[offset-1]^invert != versionEnd {
			continue
		}
		// A number follows, and then the end or another segment, which starts with a non-digit.
		if offset += decimal.FindKeyLength(key[offset:]); offset < len(key) && key[offset]^invert == versionEnd {
			return offset + 1
		}
	}
	return len(key)
}

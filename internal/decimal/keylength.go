package decimal

// FindKeyLength returns the length of the number's key that key starts with, in
// either direction. If key ends first, the result is at least len(key).
func FindKeyLength(key []byte) int {
	if len(key) < 2 || key[0] == zero || key[0] == ^byte(zero) {
		return 1
	}
	var invert byte
	if key[0] < zero {
		invert = 0xFF
	}
	length := 1
	switch exponent := key[0] ^ invert; {
	case exponent == hugeExponent && key[1]^invert == aboveAllExponents:
		return 2
	case exponent == hugeExponent, exponent == tinyExponent:
		length += 8
	}
	for length < len(key) && (key[length]^invert)&0x0F != 0 {
		length++
	}
	return length + 1
}

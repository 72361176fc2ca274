package kernel

import (
	"encoding/binary"
	"math/bits"
)

// The first bytes of keys that AppendDecimal writes. Package decimal documents the format.
const (
	DecimalZero         = 0x80
	DecimalZeroExponent = 0xC0
)

const eachNibble = 0x1111111111111111

// AppendDecimal implements decimal.AppendShort, which documents it.
func AppendDecimal(dst, text []byte, separator byte, isDescending bool) ([]byte, int) {
	return appendDecimal(dst, text, separator, isDescending)
}

// appendDecimalGo handles all digits at once, in one uint64, so that their count
// costs no mispredicted branches.
func appendDecimalGo(dst, text []byte, separator byte, isDescending bool) (_ []byte, size int) {
	if len(text) == 0 || cap(text) <= 16 {
		return dst, 0
	}
	sign := boolToInt(text[0] == '-')
	body := (*[16]byte)(text[sign : sign+16])
	remaining := len(text) - sign
	digits := packNibbles(binary.BigEndian.Uint64(body[:8]))<<32 | packNibbles(binary.BigEndian.Uint64(body[8:]))
	// The top bit of each nibble that is not a digit, and of the one after the text.
	nonDigits := digits&(digits<<1)&(8*eachNibble) | 1<<63>>(4*uint(remaining))
	integerSize := bits.LeadingZeros64(nonDigits) / 4
	count := integerSize
	size = sign + integerSize
	if integerSize < min(remaining, 16) && body[integerSize] == separator {
		integerMask := maskNibbles(integerSize)
		digits = digits&integerMask | digits<<4&^integerMask
		nonDigits = nonDigits << 4 &^ integerMask
		count = bits.LeadingZeros64(nonDigits) / 4
		size = sign + count + 1
	}
	if count == 0 || count == 16 {
		return dst, 0
	}
	invert := -uint64(boolToInt(isDescending))
	if digits &= maskNibbles(count); digits == 0 {
		return append(dst, DecimalZero^byte(invert)), size
	}
	leadingZeros := bits.LeadingZeros64(digits) / 4
	digits <<= 4 * leadingZeros & 63
	count = 16 - bits.TrailingZeros64(digits)/4
	invert ^= -uint64(sign)
	dst = append(dst, byte(DecimalZeroExponent+integerSize-leadingZeros)^byte(invert))
	encoded := (digits + eachNibble&maskNibbles(count)) ^ invert
	return binary.BigEndian.AppendUint64(dst, encoded)[:len(dst)+count/2+1], size
}

// packNibbles turns eight characters into a nibble each: a digit's value, or 12 and more.
func packNibbles(word uint64) uint64 {
	word ^= '0' * EachByte
	other := (word&(0x7F*EachByte) + (0x80-10)*EachByte | word) & (0x80 * EachByte)
	word = word&(0x0F*EachByte) | other>>4 | other>>5
	word = (word | word>>4) & 0x00FF00FF00FF00FF
	word = (word | word>>8) & 0x0000FFFF0000FFFF
	return uint64(uint32(word | word>>16))
}

// maskNibbles returns a mask of the n highest nibbles, for n below 16.
func maskNibbles(n int) uint64 { return ^(^uint64(0) >> (4 * n & 63)) }

func boolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Package fixed supports record.Fixed: it encodes the keys of binary fields, and
// recognizes text files that were given as fixed-width records.
package fixed

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/terasort/terasort/sortengine/key"
)

// A Type is a record.FieldType: the binary representation of a field.
type Type uint8

// The field types.
const (
	Bytes Type = iota
	Int
	Uint
	Float
	IntLE
	UintLE
	FloatLE
	Packed
	Zoned
)

// AppendKey appends the key of a field's value. It reports false for an invalid packed or zoned decimal.
func AppendKey(dst, value []byte, fieldType Type, isDescending bool) (_ []byte, isValid bool) {
	start := len(dst)
	if fieldType == Packed || fieldType == Zoned {
		dst = append(dst, 1)
	}
	dst = append(dst, value...)
	field := dst[start:]
	if fieldType == IntLE || fieldType == UintLE || fieldType == FloatLE {
		slices.Reverse(field)
	}
	switch fieldType {
	case Bytes, Uint, UintLE:
	case Int, IntLE:
		field[0] ^= 0x80
	case Float, FloatLE:
		if len(field) == 4 {
			dst = key.Float(dst[:start], float64(math.Float32frombits(binary.BigEndian.Uint32(field))))
		} else {
			dst = key.Float(dst[:start], math.Float64frombits(binary.BigEndian.Uint64(field)))
		}
	case Packed:
		if !convertPacked(field) {
			return dst, false
		}
	case Zoned:
		if !convertZoned(field) {
			return dst, false
		}
	}
	if isDescending {
		key.Descending(dst, start)
	}
	return dst, true
}

// convertPacked converts a byte 1 followed by a packed decimal to a key in place,
// and reports whether the decimal is valid.
func convertPacked(field []byte) bool {
	digits := field[1:]
	sign := digits[len(digits)-1] & 0x0F
	digits[len(digits)-1] &= 0xF0
	nonzero := byte(0)
	for _, pair := range digits {
		if pair>>4 > 9 || pair&0x0F > 9 {
			return false
		}
		nonzero |= pair
	}
	applySign(field, isNegativeSign(sign) && nonzero != 0)
	return sign > 9
}

func isNegativeSign(halfByte byte) bool { return halfByte == 0xB || halfByte == 0xD }

// applySign converts a byte 1 followed by the digits of a magnitude to a key in place.
func applySign(field []byte, isNegative bool) {
	if isNegative {
		field[0] = 0
		key.Descending(field, 1)
	}
}

// The upper half of each digit of a zoned decimal.
const (
	ebcdicZone = 0xF0
	asciiZone  = 0x30
)

// convertZoned is convertPacked for a zoned decimal, in EBCDIC or ASCII.
func convertZoned(field []byte) bool {
	digits := field[1:]
	last := len(digits) - 1
	zone := byte(asciiZone)
	if digits[last] >= 0x80 {
		zone = ebcdicZone
	}
	lastDigit, isNegative := splitSignedDigit(digits[last])
	digits[last] = lastDigit ^ zone
	nonzero := byte(0)
	for i := range digits {
		if digits[i] ^= zone; digits[i] > 9 {
			return false
		}
		nonzero |= digits[i]
	}
	applySign(field, isNegative && nonzero != 0)
	return true
}

// splitSignedDigit reads the last byte of a zoned decimal. digit exceeds 9 if that is invalid.
func splitSignedDigit(c byte) (digit byte, isNegative bool) {
	if c >= 0xA0 {
		return c & 0x0F, isNegativeSign(c >> 4)
	}
	// The ASCII forms: unsigned, the two that a conversion from EBCDIC gives, and that of COBOL compilers for PCs.
	const positive, negative = "0123456789{ABCDEFGHI", "}JKLMNOPQRpqrstuvwxy"
	index := strings.IndexByte(positive+negative, c)
	if index < 0 {
		return 0xFF, false
	}
	return byte(index % 10), index >= len(positive)
}

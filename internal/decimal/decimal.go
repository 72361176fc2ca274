// Package decimal turns numbers that are written in digits into sort keys,
// exactly and at any length:
//
//	| exponent: 1 or 9 | digits: a nibble each, as 1 to 10 | 0: a nibble or a byte |
//
// The digits have no zeros at either end. A negative number is the positive
// one with all bits inverted, and zero is one byte.
package decimal

import (
	"encoding/binary"

	"github.com/terasort/terasort/internal/kernel"
)

// The first byte of a key. It is never 00 or FF, which leaves those to callers.
const (
	zero         = kernel.DecimalZero
	tinyExponent = 0x81                       // eight bytes follow
	zeroExponent = kernel.DecimalZeroExponent // exponents of up to about 60 either way are added to this
	hugeExponent = 0xFE                       // eight bytes follow
)

// aboveAllExponents follows hugeExponent in an infinity. The first byte of a positive exponent is 0x80.
const aboveAllExponents = 0xC0

// Append appends the key of integer.fraction × 10^exponent. Both parts are ASCII digits.
func Append(dst []byte, isNegative bool, integer, fraction []byte, exponent int64) []byte {
	for len(integer) > 0 && integer[0] == '0' {
		integer = integer[1:]
	}
	exponent += int64(len(integer))
	for len(integer) == 0 && len(fraction) > 0 && fraction[0] == '0' {
		fraction = fraction[1:]
		exponent--
	}
	if fraction = trimZeros(fraction); len(fraction) == 0 {
		if integer = trimZeros(integer); len(integer) == 0 {
			return append(dst, zero)
		}
	}
	start := len(dst)
	exponentByte := min(max(exponent, tinyExponent-zeroExponent), hugeExponent-zeroExponent) + zeroExponent
	if dst = append(dst, byte(exponentByte)); exponentByte == tinyExponent || exponentByte == hugeExponent {
		dst = binary.BigEndian.AppendUint64(dst, uint64(exponent)^1<<63)
	}
	var pending byte
	if dst, pending = appendDigits(dst, integer); pending != 0 && len(fraction) > 0 {
		dst = append(dst, pending|(fraction[0]-'0'+1))
		fraction = fraction[1:]
		pending = 0
	}
	if len(fraction) > 0 {
		dst, pending = appendDigits(dst, fraction)
	}
	dst = append(dst, pending)
	for i := start; isNegative && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}

func trimZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}

// appendDigits appends pairs of digits, and returns an odd one as a high nibble.
func appendDigits(dst, digits []byte) (_ []byte, odd byte) {
	for ; len(digits) >= 2; digits = digits[2:] {
		dst = append(dst, (digits[0]-'0'+1)<<4|(digits[1]-'0'+1))
	}
	if len(digits) == 1 {
		odd = (digits[0] - '0' + 1) << 4
	}
	return dst, odd
}

// CutDigits splits s after its leading ASCII digits.
func CutDigits(s []byte) (digits, rest []byte) {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return s[:n], s[n:]
}

// AppendInfinity appends a key above that of every number, or below if isNegative is set.
func AppendInfinity(dst []byte, isNegative bool) []byte {
	if isNegative {
		return append(dst, ^byte(hugeExponent), ^byte(aboveAllExponents))
	}
	return append(dst, hugeExponent, aboveAllExponents)
}

// CutSign reads a plus or a minus, if s starts with one.
func CutSign(s []byte) (isNegative bool, rest []byte) {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		return s[0] == '-', s[1:]
	}
	return false, s
}

// MaxExponent is the first exponent with 17 digits.
const MaxExponent = 1e16

// CutExponent reads a letter and a signed number, if s starts with both. The
// number saturates at MaxExponent.
func CutExponent(s []byte, letter byte) (exponent int64, rest []byte) {
	if len(s) == 0 || s[0]|0x20 != letter {
		return 0, s
	}
	isNegative, rest := CutSign(s[1:])
	digits, rest := CutDigits(rest)
	if len(digits) == 0 {
		return 0, s
	}
	for _, d := range digits {
		exponent = min(10*exponent+int64(d-'0'), MaxExponent)
	}
	if isNegative {
		return -exponent, rest
	}
	return exponent, rest
}

package lines

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/terasort/terasort/internal/decimal"
	"github.com/terasort/terasort/sortengine/key"
)

// GNU sort -g reads a C long double, which on x86 has 64 bits of mantissa.
// Numbers that round to the same one are equal, so the key is that rounding.
const (
	maxBinaryExponent = 16384
	minBinaryExponent = -16381 // below it, precision is lost bit by bit
	// maxSignificantDigits suffice to distinguish any decimal from the nearest halfway point.
	maxSignificantDigits = 12_000
)

// The first byte of a general number's key.
const (
	notANumber = iota
	negativeNaN
	positiveNaN
	negativeNumber
	zeroNumber
	positiveNumber
)

// A longDouble is mantissa/2^64 × 2^exponent, with the mantissa's top bit set, or zero.
type longDouble struct {
	mantissa uint64
	exponent int
}

var infinity = longDouble{1 << 63, maxBinaryExponent + 1}

func appendGeneralNumeric(dst, s []byte) []byte {
	for len(s) > 0 && (s[0] == ' ' || s[0]-'\t' <= '\r'-'\t') {
		s = s[1:]
	}
	isNegative, s := decimal.CutSign(s)
	x, ok := parseLongDouble(s)
	switch {
	case hasPrefixFold(s, "nan") && isNegative:
		return append(dst, negativeNaN)
	case hasPrefixFold(s, "nan"):
		return append(dst, positiveNaN)
	case !ok:
		return append(dst, notANumber)
	case x.mantissa == 0:
		return append(dst, zeroNumber)
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(append(dst, positiveNumber), uint16(x.exponent+1<<15))
	dst = key.Uint(dst, x.mantissa)
	if isNegative {
		key.Descending(dst, start)[start] = negativeNumber
	}
	return dst
}

func hasPrefixFold(s []byte, lower string) bool {
	for i := range len(lower) {
		if i >= len(s) || s[i]|0x20 != lower[i] {
			return false
		}
	}
	return true
}

func cutHexDigits(s []byte) (digits, rest []byte) {
	rest = bytes.TrimLeft(s, "0123456789abcdefABCDEF")
	return s[:len(s)-len(rest)], rest
}

// cutMantissa reads digits with an optional point among them.
func cutMantissa(s []byte, cut func([]byte) (digits, rest []byte)) (integer, fraction, rest []byte) {
	if integer, rest = cut(s); len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cut(rest[1:])
	}
	return integer, fraction, rest
}

// parseLongDouble reads the unsigned number that s starts with, as strtold does.
func parseLongDouble(s []byte) (longDouble, bool) {
	if len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' {
		if integer, fraction, rest := cutMantissa(s[2:], cutHexDigits); len(integer)+len(fraction) > 0 {
			exponent, _ := decimal.CutExponent(rest, 'p')
			return roundArbitraryPrecision(integer, fraction, 16, exponent), true
		}
	}
	integer, fraction, rest := cutMantissa(s, decimal.CutDigits)
	if len(integer)+len(fraction) == 0 {
		return infinity, hasPrefixFold(s, "inf")
	}
	exponent, _ := decimal.CutExponent(rest, 'e')
	scale := exponent - int64(len(fraction))
	if len(integer)+len(fraction) <= 19 && -27 <= scale && scale <= 27 {
		return roundSmallDecimal(accumulateDigits(accumulateDigits(0, integer), fraction), int(scale)), true
	}
	if x, ok := approximateDecimal(integer, fraction, exponent); ok {
		return x, true
	}
	return roundArbitraryPrecision(integer, fraction, 10, exponent), true
}

func accumulateDigits(n uint64, digits []byte) uint64 {
	for _, d := range digits {
		n = 10*n + uint64(d-'0')
	}
	return n
}

// roundSmallDecimal returns n × 10^scale, for a scale whose power of 5 fits in 64 bits.
func roundSmallDecimal(n uint64, scale int) longDouble {
	if n == 0 {
		return longDouble{}
	}
	power := uint64(1)
	for range max(scale, -scale) {
		power *= 5
	}
	// The exact value is hi:lo × 2^(exponent-128), or a little more if rest is not 0.
	var hi, lo, rest uint64
	exponent := scale + 128
	if scale >= 0 {
		hi, lo = bits.Mul64(n, power)
	} else {
		numeratorShift := bits.LeadingZeros64(n)
		denominatorShift := bits.LeadingZeros64(power)
		n <<= numeratorShift
		power <<= denominatorShift
		exponent += denominatorShift - numeratorShift - 127
		hi, rest = bits.Div64(n>>1, n<<63, power)
		lo, rest = bits.Div64(rest, 0, power)
	}
	return newWideFloat(hi, lo, exponent).round(rest != 0)
}

// roundArbitraryPrecision accepts any number of digits. The exponent is of 10 for base 10, and of 2 for 16.
func roundArbitraryPrecision(integer, fraction []byte, base int, exponent int64) longDouble {
	radix := int64(10)
	perDigit := int64(1)
	if base == 16 {
		radix = 2
		perDigit = 4
	}
	digits := bytes.TrimLeft(append(integer[:len(integer):len(integer)], fraction...), "0")
	// The number is now 0.digits × radix^exponent.
	switch exponent += perDigit * int64(len(digits)-len(fraction)); {
	case len(digits) == 0 || exponent < -2*maxBinaryExponent:
		return longDouble{}
	case exponent > 2*maxBinaryExponent:
		return infinity
	}
	if digits = bytes.TrimRight(digits, "0"); len(digits) > maxSignificantDigits {
		digits = append(digits[:maxSignificantDigits:maxSignificantDigits], '1')
	}
	exponent -= perDigit * int64(len(digits))
	n, _ := new(big.Int).SetString(string(digits), base)
	value := new(big.Float).SetInt(n)
	power := new(big.Float).SetInt(new(big.Int).Exp(big.NewInt(radix), big.NewInt(max(exponent, -exponent)), nil))
	scale := (*big.Float).Mul
	if exponent < 0 {
		scale = (*big.Float).Quo
	}
	x := scale(new(big.Float).SetPrec(64).SetMode(big.ToZero), value, power)
	precision := min(64, 64+x.MantExp(nil)-minBinaryExponent)
	if precision <= 0 { // nearest is zero or the smallest number
		if precision < 0 || x.Acc() == big.Exact && x.MinPrec() == 1 {
			return longDouble{}
		}
		return longDouble{1 << 63, minBinaryExponent - 63}
	}
	x = scale(new(big.Float).SetPrec(uint(precision)), value, power)
	result := longDouble{exponent: x.MantExp(x)}
	result.mantissa, _ = x.SetMantExp(x, 64).Uint64()
	if result.exponent > maxBinaryExponent {
		return infinity
	}
	return result
}

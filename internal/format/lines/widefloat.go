package lines

import (
	"math/bits"
	"sync"
)

// A wideFloat is hi:lo/2^128 × 2^exponent, with the top bit of hi set. Its 64 bits beyond
// those of a longDouble decide the rounding of nearly all decimals without math/big, as
// in Lemire, "Number Parsing at a Gigabyte per Second".
type wideFloat struct {
	hi, lo   uint64
	exponent int
}

const (
	// maxWideDigits is the number of decimal digits that fit in a wideFloat.
	maxWideDigits = 38
	// maxWideError bounds the error of an approximation, in units of lo. Each of the fewer
	// than 2^13 operations that contribute to it adds less than 2^5.
	maxWideError = 1 << 18
	// powerStep is the ratio of the exponents in the two tables of powers of ten.
	powerStep = 64
	// maxWideScale is the largest exponent of ten in the tables.
	maxWideScale = 78 * powerStep
)

// newWideFloat returns hi:lo/2^128 × 2^exponent, which must not be zero.
func newWideFloat(hi, lo uint64, exponent int) wideFloat {
	if hi == 0 {
		hi, lo = lo, 0
		exponent -= 64
	}
	shift := bits.LeadingZeros64(hi)
	return wideFloat{hi<<shift | lo>>(64-shift), lo << shift, exponent - shift}
}

// multiply returns x × y, rounded down by less than 6 units of lo.
func (x wideFloat) multiply(y wideFloat) wideFloat {
	hi, lo := bits.Mul64(x.hi, y.hi)
	first, _ := bits.Mul64(x.hi, y.lo)
	second, _ := bits.Mul64(x.lo, y.hi)
	lo, firstCarry := bits.Add64(lo, first, 0)
	lo, secondCarry := bits.Add64(lo, second, 0)
	return newWideFloat(hi+firstCarry+secondCarry, lo, x.exponent+y.exponent)
}

// powerTables give 10^scale as the product of two elements.
type powerTables struct {
	small [powerStep]wideFloat                    // 10^i
	large [2*maxWideScale/powerStep + 1]wideFloat // 10^(i×powerStep - maxWideScale)
}

var getPowerTables = sync.OnceValue(func() *powerTables {
	var t powerTables
	one := newWideFloat(0, 1, 128)
	ten := newWideFloat(0, 10, 128)
	tenth := wideFloat{0xCCCCCCCCCCCCCCCC, 0xCCCCCCCCCCCCCCCC, -3}
	step := one
	inverseStep := one
	for i := range t.small {
		t.small[i] = step
		step = step.multiply(ten)
		inverseStep = inverseStep.multiply(tenth)
	}
	middle := len(t.large) / 2
	t.large[middle] = one
	for i := range middle {
		t.large[middle+i+1] = t.large[middle+i].multiply(step)
		t.large[middle-i-1] = t.large[middle-i].multiply(inverseStep)
	}
	return &t
})

// approximateDecimal rounds integer.fraction × 10^exponent. It reports false for zero, for
// a result outside the normal range, and for a number too close to a halfway point.
func approximateDecimal(integer, fraction []byte, exponent int64) (_ longDouble, ok bool) {
	var hi, lo uint64
	scale := exponent + int64(len(integer))
	digitCount := 0
	for _, digits := range [...][]byte{integer, fraction} {
		for i := 0; i < len(digits) && digitCount < maxWideDigits; i++ {
			overflow, product := bits.Mul64(lo, 10)
			var carry uint64
			lo, carry = bits.Add64(product, uint64(digits[i]-'0'), 0)
			hi = 10*hi + overflow + carry
			scale--
			if hi|lo != 0 {
				digitCount++
			}
		}
	}
	if digitCount == 0 || max(scale, -scale) > maxWideScale {
		return longDouble{}, false
	}
	tables := getPowerTables()
	index := scale + maxWideScale
	power := tables.large[index/powerStep].multiply(tables.small[index%powerStep])
	x := newWideFloat(hi, lo, 128).multiply(power)
	isNearHalfway := x.lo-(1<<63-maxWideError) <= 2*maxWideError
	if isNearHalfway || x.exponent <= minBinaryExponent || x.exponent >= maxBinaryExponent {
		return longDouble{}, false
	}
	return x.round(false), true
}

// round returns the nearest longDouble, or the even one of two. isTruncated says that
// the number is slightly above x.
func (x wideFloat) round(isTruncated bool) longDouble {
	isRoundedUp := x.lo > 1<<63 || x.lo == 1<<63 && (isTruncated || x.hi&1 == 1)
	switch {
	case !isRoundedUp:
		return longDouble{x.hi, x.exponent}
	case x.hi+1 == 0:
		return longDouble{1 << 63, x.exponent + 1}
	}
	return longDouble{x.hi + 1, x.exponent}
}

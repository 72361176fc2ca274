package decimal_test

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/decimal"
)

func generateText(r *rand.Rand, alphabet string, maxSize int) []byte {
	text := make([]byte, r.IntN(maxSize+1))
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return text
}

func TestKeysOrderAsRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var lastKey []byte
	var last *big.Rat
	for range 20_000 {
		isNegative := r.IntN(2) == 0
		integer := generateText(r, "0019", 3)
		fraction := generateText(r, "0019", 3)
		exponent := big.NewInt([]int64{-64, 0, 60}[r.IntN(3)] + r.Int64N(3))
		value, _ := new(big.Rat).SetString("0" + string(integer) + "." + string(fraction) + "e" + exponent.String())
		if isNegative {
			value.Neg(value)
		}
		key := decimal.Append(nil, isNegative, integer, fraction, exponent.Int64())
		if last != nil && bytes.Compare(key, lastKey) != value.Cmp(last) {
			t.Fatalf("%v has the key %x, and %v has %x", value, key, last, lastKey)
		}
		lastKey = key
		last = value
	}
}

func TestAppendShortAgreesWithAppend(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	number := regexp.MustCompile(`^(-?)(\d*)(?:\.(\d*))?`)
	alphabets := []string{"0123456789", "00000001.", "0001234567899.-", strings.Repeat("09", 9) + "-./:,\x00\xb0\xb9 e"}
	for i := range 200_000 {
		all := append(generateText(r, "-", 1), generateText(r, alphabets[i%len(alphabets)], 40)...)
		text := all[:r.IntN(min(len(all), 20)+1):len(all)]
		isDescending := r.IntN(2) == 0
		parts := number.FindSubmatch(text)
		expected := decimal.Append([]byte("k"), len(parts[1]) > 0, parts[2], parts[3], 0)
		expectedSize := len(parts[0])
		for i := 1; isDescending && i < len(expected); i++ {
			expected[i] = ^expected[i]
		}
		if len(parts[2])+len(parts[3]) == 0 || expectedSize-len(parts[1]) > 15 || cap(text) <= 16 {
			expected = []byte("k")
			expectedSize = 0
		}
		dst := append(make([]byte, 0, 1+r.IntN(30)), 'k')
		actual, size := decimal.AppendShort(dst, text, '.', isDescending)
		if size != expectedSize || !bytes.Equal(actual, expected) {
			t.Fatalf("%q of %q gives %x and %d, expected %x and %d", text, all, actual, size, expected, expectedSize)
		}
	}
}

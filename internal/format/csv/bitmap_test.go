package csv

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// generateRows returns mostly regular rows, with some stray bytes.
func generateRows(r *rand.Rand, fieldCount int) []byte {
	var text strings.Builder
	for range fieldCount {
		switch r.IntN(8) {
		case 0:
			text.WriteString(generateText(r, "a \"\\\r", 4))
		case 1:
			text.WriteString(generateText(r, "a,\n", 1<<r.IntN(10)))
		case 2, 3, 4:
			value := generateText(r, "aaaaaaaa ,\n\r\\\"", 1<<r.IntN(8))
			text.WriteString(`"` + strings.ReplaceAll(value, `"`, `""`) + `"`)
		default:
			text.WriteString(generateText(r, "abcdefg \\", 8))
		}
		text.WriteString([]string{",", ",", ",", ",", "\n", "\r\n"}[r.IntN(6)])
	}
	return []byte(text.String())
}

var bitmapSyntaxes = []Syntax{
	{separator: ',', terminator: '\n', quote: '"'},
	{separator: ',', terminator: '\n'},
	{separator: ',', terminator: '\r', quote: '"'},
	{separator: ' ', terminator: '\n', quote: '"'},
	{separator: '\\', terminator: '\n', quote: '"'},
	{separator: '\r', terminator: '\n', quote: '\\'},
}

func TestFastPathAgreesWithParseFrom(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for i := range 6000 {
		syntax := bitmapSyntaxes[i%len(bitmapSyntaxes)]
		fast := syntax.newRowParser()
		general := syntax.newRowParser()
		general.hasFastPath = false
		data := generateRows(r, 30)
		columnCount := r.IntN(10)
		for data = data[:r.IntN(len(data))]; len(data) > 0; {
			size, ok := fast.parse(data, columnCount)
			expectedSize, expectedOK := general.parse(data, columnCount)
			if size != expectedSize || ok != expectedOK || fast.traits != general.traits ||
				!slices.EqualFunc(fast.fields, general.fields, bytes.Equal) {
				t.Fatalf("%+v, %q: got %d, %v, traits %b, %q; expected %d, %v, traits %b, %q", syntax, data,
					size, ok, fast.traits, fast.fields, expectedSize, expectedOK, general.traits, general.fields)
			}
			data = data[max(size, 1):]
		}
	}
}

func TestCutAgreesWithNext(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for i := range 20_000 {
		syntax := bitmapSyntaxes[i%len(bitmapSyntaxes)]
		data := generateRows(r, 1+r.IntN(30))
		data = data[:r.IntN(len(data)+1)]
		expected := 0
		for size := 1; size > 0; expected += size {
			size = syntax.Next(data[expected:])
		}
		if actual := syntax.Cut(data); actual != expected {
			t.Fatalf("%+v, %q: got %d, expected %d", syntax, data, actual, expected)
		}
	}
}

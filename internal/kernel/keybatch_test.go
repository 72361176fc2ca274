package kernel

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// scanBatch returns a batch of the first lines of data, each of which is also its field 0.
func scanBatch(data []byte) *KeyBatch {
	b := new(KeyBatch)
	b.Count, _ = (&Layout{Kind: Delimited, Delimiter: '\n'}).Scan(b.Records[:], data, 0, len(data))
	for i, record := range b.Records[:b.Count] {
		b.Fields[0][i] = Field{record.Off, record.Len - 1}
	}
	return b
}

func TestKeyBatchMatchesFallback(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 10))
	alphabets := []string{"0123456789012345678.-\n\n", "\x01\n\n" + string(bytes.Repeat([]byte("`az{A\xe1"), 15))}
	for i := range 300 {
		data := append(make([]byte, 0, 2100), makeRandomBytes(r, r.IntN(2000), alphabets[i%2])...)
		actual := scanBatch(data)
		expected := scanBatch(data)
		fields := &actual.Fields[0]
		for range 20 {
			var skipped, expectedSkipped RowSet
			if r.IntN(2) == 0 {
				options := DecimalOptions{'.', r.IntN(2) == 0, r.IntN(2) == 0}
				skipped = actual.AppendDecimals(data, fields, options)
				expectedSkipped = appendDecimalsGo(expected, data, fields, &options)
			} else {
				options := TextOptions{[2]byte{3, 4}, uint8(r.IntN(3)), r.IntN(2) == 0, r.IntN(2) == 0}
				skipped = actual.AppendTexts(data, fields, options)
				expectedSkipped = appendTextsGo(expected, data, fields, &options)
			}
			if skipped != expectedSkipped {
				t.Fatalf("%q: skipped %b, expected %b", data, skipped, expectedSkipped)
			}
		}
		for row := range actual.Count {
			if !bytes.Equal(actual.Key(row), expected.Key(row)) {
				t.Fatalf("%q: got %x, expected %x", fields[row].Bytes(data), actual.Key(row), expected.Key(row))
			}
		}
	}
}

func TestLocateFieldsMatchesSplitOrSkips(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 10))
	comma := []byte(",")
	separators := NewByteSet(',', ',', ',')
	for range 1000 {
		data := makeRandomBytes(r, r.IntN(2000), "\n,,,,aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa")
		b := scanBatch(data)
		fieldRange := FieldRange{Separators: &separators, SeparatorSize: 1, First: r.IntN(6), Last: r.IntN(7) - 1}
		skipped := b.LocateFields(data, &b.Fields[1], fieldRange)
		if all := locateFieldsGo(b, data, &b.Fields[1], &fieldRange); skipped&^all != 0 {
			t.Fatalf("skipped %b of the records %b", skipped, all)
		}
		for row := range (b.Accepted() &^ skipped).Indexes() {
			line := b.Fields[0][row].Bytes(data)
			parts := bytes.Split(line, comma)
			if fieldRange.Last >= fieldRange.First {
				parts = parts[:min(len(parts), fieldRange.Last+1)]
			}
			expected := bytes.Join(parts[min(len(parts), fieldRange.First):], comma)
			if actual := b.Fields[1][row].Bytes(data); !bytes.Equal(actual, expected) {
				t.Fatalf("%+v of %q: got %q, expected %q", fieldRange, line, actual, expected)
			}
		}
	}
}

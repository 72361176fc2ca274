package parquet

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

// decodePage returns the values of content, from memory or through windows on a file.
func decodePage(c *column, encoding format.Encoding, content []byte, isInFile bool) (values []string, _ error) {
	r := columnReader{vector: vector{column: c}}
	if c.physical != format.Boolean {
		_ = r.dictionary.reset(c, bytes.Repeat([]byte{4, 0, 0, 0, 'a', 'b', 'c', 'd'}, 3), 2)
	}
	input := window{data: content}
	if isInFile {
		input = window{file: bytes.NewReader(content), end: int64(len(content))}
	}
	decoder, err := r.newValueDecoder(encoding, input)
	for count := 1; count < 3000 && err == nil; count *= 3 {
		r.reset()
		err = decoder.decode(&r.vector, count)
		for i := 0; i < count && err == nil; i++ {
			values = append(values, string(r.getValue(i)))
		}
	}
	return values, err
}

// FuzzValues decodes any bytes in each encoding that this package decodes itself.
func FuzzValues(f *testing.F) {
	columns := []column{
		{physical: format.Boolean, width: 1}, {physical: format.Int32, width: 4}, {physical: format.Int64, width: 8},
		{physical: format.ByteArray}, {physical: format.FixedLenByteArray, width: 3},
	}
	deltas := []byte{0x80, 1, 4, 40, 2, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}
	for encoding := range uint8(format.ALP) {
		f.Add(encoding, slices.Concat(deltas, deltas, bytes.Repeat([]byte{1, 0, 0, 0, 9}, 2000)))
		f.Add(encoding, []byte{1, 3, 0xAA, 200, 1, 1})
	}
	f.Fuzz(func(t *testing.T, encodingNumber uint8, content []byte) {
		encoding := format.Encoding(encodingNumber) % format.ALP
		for i := range columns {
			expected, err := decodePage(&columns[i], encoding, content, false)
			if err != nil && !errors.Is(err, errCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
				t.Fatal(err)
			}
			if actual, _ := decodePage(&columns[i], encoding, content, true); !slices.Equal(actual, expected) {
				t.Fatalf("%v in %v: a file gives %q, but memory %q", columns[i].physical, encoding, actual, expected)
			}
		}
	})
}

// FuzzMetadata passes any bytes to the parsers of Thrift and of Arrow's schema.
func FuzzMetadata(f *testing.F) {
	f.Add(bytes.Repeat([]byte{0x1C}, 1000))
	schema := []format.SchemaElement{{Name: "root"}}
	f.Add(marshal(&format.FileMetaData{Schema: schema, RowGroups: []format.RowGroup{{}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var file inputFile
		err := file.parseFooter(data)
		if err == nil {
			_, err = parseSchema(file.schema)
		}
		if err != nil && !errors.Is(err, errCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
			t.Fatal(err)
		}
		if edited := bytes.Clone(data); !removeArrowFields(edited, 2, []int{0}) && !bytes.Equal(edited, data) {
			t.Fatal("a failed edit has changed the message")
		}
	})
}

func TestDeprecatedLevelsStartAtTheHighestBit(t *testing.T) {
	// The example in the format's description of BIT_PACKED.
	runs, err := splitLevels(&window{data: []byte{0b00000101, 0b00111001, 0b01110111}}, format.BitPacked, 7, 8)
	if err != nil {
		t.Fatal(err)
	}
	var decoder rleDecoder
	decoder.reset(runs, 3)
	levels := make([]uint8, 8)
	if _, err := decoder.readBytes(levels, 7); err != nil || !bytes.Equal(levels, []byte{0, 1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("got %v, %v", levels, err)
	}
}

package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/terasort/terasort/internal/format/fixed"
)

// A FieldType says how the bytes of a fixed-width field are read.
type FieldType uint8

// The types of fixed-width fields. Integers may have any length, and floats
// 4 or 8 bytes. All are big-endian unless their name ends in LE.
const (
	Bytes   FieldType = FieldType(fixed.Bytes)
	Int     FieldType = FieldType(fixed.Int)
	Uint    FieldType = FieldType(fixed.Uint)
	Float   FieldType = FieldType(fixed.Float)
	IntLE   FieldType = FieldType(fixed.IntLE)
	UintLE  FieldType = FieldType(fixed.UintLE)
	FloatLE FieldType = FieldType(fixed.FloatLE)
	// Packed is mainframe decimal: a digit per half byte, then a sign, of
	// which B and D are negative.
	Packed FieldType = FieldType(fixed.Packed)
	// Zoned is mainframe decimal with a digit per byte, in EBCDIC or ASCII, whose last byte also holds the sign.
	Zoned FieldType = FieldType(fixed.Zoned)
)

var fieldTypeNames = []string{"bytes", "int", "uint", "float", "intle", "uintle", "floatle", "packed", "zoned"}

// A Field is one key of a fixed-width record.
type Field struct {
	Offset     int       `json:"Offset"`
	Length     int       `json:"Length"`
	Type       FieldType `json:"Type"`
	Descending bool      `json:"Descending"`
}

// ParseField parses a field written as OFFSET:LENGTH[:TYPE][:desc].
func ParseField(spec string) (Field, error) {
	var f Field
	rest, isDescending := strings.CutSuffix(spec, ":desc")
	tokens := strings.Split(rest, ":")
	if len(tokens) == 3 {
		i := slices.Index(fieldTypeNames, tokens[2])
		if i < 0 {
			return f, fmt.Errorf("key %q: the type must be one of %s", spec, strings.Join(fieldTypeNames, ", "))
		}
		f.Type = FieldType(i)
		tokens = tokens[:2]
	}
	if len(tokens) == 2 {
		offset, offsetErr := strconv.ParseUint(tokens[0], 10, 30)
		length, lengthErr := strconv.ParseUint(tokens[1], 10, 30)
		if offsetErr == nil && lengthErr == nil {
			return Field{Offset: int(offset), Length: int(length), Type: f.Type, Descending: isDescending}, nil
		}
	}
	return f, fmt.Errorf("key %q: write OFFSET:LENGTH[:TYPE][:desc], such as 0:10 or 8:4:int:desc", spec)
}

func (f Field) validate(recordSize int) error {
	switch {
	case int(f.Type) >= len(fieldTypeNames):
		return fmt.Errorf("key %d:%d has the unknown type %d", f.Offset, f.Length, f.Type)
	case f.Length < 1:
		return fmt.Errorf("key %d:%d is empty; give it a length of 1 or more", f.Offset, f.Length)
	case f.Offset < 0 || f.Length > recordSize-f.Offset:
		return fmt.Errorf("key %d:%d lies outside the %d-byte record; offsets count from 0",
			f.Offset, f.Length, recordSize)
	case (f.Type == Float || f.Type == FloatLE) && f.Length != 4 && f.Length != 8:
		return fmt.Errorf("key %d:%d is a float, which has 4 or 8 bytes", f.Offset, f.Length)
	}
	return nil
}

func (f *Field) newDecimalError(value []byte) error {
	return fmt.Errorf("key %d:%d, % X, is not %s decimal", f.Offset, f.Length, value, fieldTypeNames[f.Type])
}

func (f Field) computeKeyLength() int {
	key, _ := fixed.AppendKey(nil, make([]byte, f.Length), fixed.Type(f.Type), false) // an invalid value's is as long
	return len(key)
}

package parquet

import (
	"encoding/base64"
	"encoding/binary"

	"github.com/terasort/terasort/internal/fault"
)

// This file handles what Arrow's schema says about the values, beyond the schema of Parquet.

// The indexes of fields in the tables of Arrow's Schema.fbs.
const (
	arrowTypeTagField      = 2 // of Field
	arrowTypeField         = 3
	arrowDictionaryField   = 4
	arrowChildrenField     = 5
	arrowIndexTypeField    = 1 // of DictionaryEncoding
	arrowIsOrderedField    = 2
	arrowBitWidthField     = 0 // of Int
	arrowDurationUnitField = 0 // of Duration
)

const arrowDurationTag = 18

// An arrowSchema is the value of arrowSchemaKey.
type arrowSchema struct {
	// content is a part of message, and fields has the offsets there of the fields at all levels.
	message []byte
	content flatBuffer
	fields  []int
	// index is that of the pair in the metadata.
	index int
}

// parseArrowSchema returns a schema without fields if pairs lack a valid one.
func parseArrowSchema(pairs [][]byte) (s arrowSchema) {
	value, index := findMetadata(pairs, arrowSchemaKey)
	message, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return s
	}
	b, vector := locateArrowFields(message)
	s = arrowSchema{message: message, content: b, index: index}
	addFields := func(vector int) {
		// In a corrupt message, vectors may overlap or exceed it.
		for i := 0; i < b.load(vector, 4) && len(s.fields) < len(b)/4; i++ {
			element := vector + 4 + 4*i
			s.fields = append(s.fields, element+b.load(element, 4))
		}
	}
	addFields(vector)
	for i := 0; i < len(s.fields); i++ {
		addFields(b.followField(s.fields[i], arrowChildrenField))
	}
	return s
}

// findDurationUnit returns the unit of the field at an index, or "" unless that is a duration.
func (s *arrowSchema) findDurationUnit(index int) string {
	b := s.content
	if b.load(b.locateField(s.fields[index], arrowTypeTagField), 1) != arrowDurationTag {
		return ""
	}
	unit := b.locateField(b.followField(s.fields[index], arrowTypeField), arrowDurationUnitField)
	if unit == len(b) {
		return "ms"
	}
	return [...]string{"s", "ms", "us", "ns"}[b.load(unit, 2)%4]
}

// compareDurationUnits rejects a file whose durations, which Parquet stores as plain integers, have other units.
func (s *arrowSchema) compareDurationUnits(file *inputFile, firstName string) error {
	other := parseArrowSchema(file.metadata)
	for i := range min(len(s.fields), len(other.fields)) {
		expected := s.findDurationUnit(i)
		if actual := other.findDurationUnit(i); actual != expected {
			return fault.New(fault.ErrBadInput, "the Arrow schemas of %s and %s differ: "+
				"a column has the duration unit %q in the former, but %q in the latter",
				firstName, file.Name, expected, actual)
		}
	}
	return nil
}

// adaptArrowDictionaries returns pairs for files whose dictionaries are rebuilt. Those are no longer ordered. If they
// unite different ones, they may exceed an index type of 8 or 16 bits, with which Arrow could not read them.
func adaptArrowDictionaries(pairs [][]byte, unitesInputs bool) [][]byte {
	s := parseArrowSchema(pairs)
	b := s.content
	isEdited := false
	for _, field := range s.fields {
		dictionary := b.followField(field, arrowDictionaryField)
		if offset := b.locateField(dictionary, arrowIsOrderedField); b.load(offset, 1) != 0 {
			b[offset] = 0
			isEdited = true
		}
		if offset, isNarrow := locateNarrowIndexWidth(b, field); isNarrow && unitesInputs {
			binary.LittleEndian.PutUint32(b[offset:], wideIndexBitWidth)
			isEdited = true
		}
	}
	if !isEdited {
		return pairs
	}
	return replaceMetadata(pairs, s.index, arrowSchemaKey, base64.StdEncoding.EncodeToString(s.message))
}

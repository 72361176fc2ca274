package parquet

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/format/table"
)

// A schema describes the leaves of a tree of fields.
type schema struct {
	// elements are the serialized nodes in preorder, from the root.
	elements [][]byte
	root     format.SchemaElement
	columns  []column
}

// A column is a leaf of a schema.
type column struct {
	path []string
	// name is the dotted path.
	name         string
	elementIndex int
	// fieldIndex numbers the children of the root.
	fieldIndex int
	physical   format.Type
	// width is the size of a value in a record, or 0 for a BYTE_ARRAY.
	width                        int
	maxDefinition, maxRepetition uint8
	valueType
}

func (c *column) isRepeated() bool { return c.maxRepetition > 0 }

func parseSchema(elements [][]byte) (*schema, error) {
	s := &schema{elements: elements}
	if len(elements) == 0 {
		return nil, newCorruptError("the schema is empty")
	}
	if _, err := unmarshal(elements[0], &s.root); err != nil {
		return nil, err
	}
	next := 1
	for i := range int(s.root.NumChildren.V) {
		var err error
		if next, err = s.addField(column{elementIndex: next, fieldIndex: i}); err != nil {
			return nil, err
		}
	}
	if next != len(elements) {
		return nil, newCorruptError("the schema has elements outside its root")
	}
	return s, nil
}

// addField adds the leaves of the element at c.elementIndex, and returns the index that follows
// its descendants. c has the path and the levels of its parent.
func (s *schema) addField(c column) (next int, err error) {
	if c.elementIndex == len(s.elements) {
		return 0, newCorruptError("the schema lacks elements")
	}
	if len(c.path) == math.MaxUint8 {
		return 0, unsupportedError("the schema is nested more than 255 levels deep")
	}
	var element format.SchemaElement
	if _, err := unmarshal(s.elements[c.elementIndex], &element); err != nil {
		return 0, err
	}
	c.path = append(slices.Clip(c.path), element.Name)
	if element.RepetitionType.V != format.Required {
		c.maxDefinition++
	}
	if element.RepetitionType.V == format.Repeated {
		c.maxRepetition++
	}
	if element.NumChildren.V <= 0 && element.Type.Valid {
		return c.elementIndex + 1, s.addColumn(c, &element)
	}
	c.elementIndex++
	for range element.NumChildren.V {
		if c.elementIndex, err = s.addField(c); err != nil {
			return 0, err
		}
	}
	return c.elementIndex, nil
}

func (s *schema) addColumn(c column, element *format.SchemaElement) error {
	c.name = strings.Join(c.path, ".")
	c.physical = element.Type.V
	switch c.physical {
	case format.Boolean:
		c.width = 1
	case format.Int32, format.Float:
		c.width = 4
	case format.Int64, format.Double:
		c.width = 8
	case format.Int96:
		c.width = 12
	case format.FixedLenByteArray:
		c.width = int(element.TypeLength.V)
	case format.ByteArray:
	default:
		return newCorruptError("column %q has the invalid type %d", c.name, c.physical)
	}
	if c.width <= 0 && c.physical != format.ByteArray {
		return newCorruptError("column %q has the invalid length %d", c.name, c.width)
	}
	hasLogicalType := findField(s.elements[c.elementIndex], schemaLogicalTypeField) != nil
	c.valueType = resolveValueType(element, hasLogicalType)
	s.columns = append(s.columns, c)
	return nil
}

// findColumn returns the index of the column with a dotted path. It prefers the exact name to one in another case.
func (s *schema) findColumn(name string) (int, error) {
	for _, isSame := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		matches := func(c column) bool { return isSame(c.name, name) }
		i := slices.IndexFunc(s.columns, matches)
		if i >= 0 && slices.ContainsFunc(s.columns[i+1:], matches) {
			return 0, fmt.Errorf("several columns are named %q", name)
		}
		if i >= 0 {
			return i, nil
		}
	}
	var names []string
	for i := range s.columns {
		c := &s.columns[i]
		if strings.HasPrefix(c.name, name+".") {
			return 0, fmt.Errorf("%q is a struct, a list or a map, with columns such as %q", name, c.name)
		}
		names = append(names, c.name)
	}
	return 0, fmt.Errorf("there is no column %q; the columns are %s", name, table.FormatNames(names))
}

// withFields returns the elements of s without the top-level columns at removed, and followed by added.
func (s *schema) withFields(removed []int, added [][]byte) [][]byte {
	if len(removed)+len(added) == 0 {
		return s.elements
	}
	elements := slices.Concat(s.elements, added)
	for _, index := range removed {
		elements[s.columns[index].elementIndex] = nil
	}
	root := s.root
	root.NumChildren.Set(root.NumChildren.V + int32(len(added)-len(removed)))
	elements[0] = marshal(&root)
	return slices.DeleteFunc(elements, func(element []byte) bool { return element == nil })
}

// describeDifference returns how two serialized schemas differ, apart from the names of their roots, or "".
func describeDifference(a, b [][]byte) string {
	for i := 1; i < max(len(a), len(b)); i++ {
		if i >= min(len(a), len(b)) || !bytes.Equal(a[i], b[i]) {
			return describeElement(a, i) + " in the former, but " + describeElement(b, i) + " in the latter"
		}
	}
	return ""
}

func describeElement(elements [][]byte, index int) string {
	if index >= len(elements) {
		return "no further field"
	}
	var element format.SchemaElement
	_, _ = unmarshal(elements[index], &element) // any part of it helps
	words := []string{element.RepetitionType.V.String()}
	if element.Type.Valid {
		words = append(words, element.Type.V.String())
	}
	if element.TypeLength.Valid {
		words = append(words, fmt.Sprint("type_length=", element.TypeLength.V))
	}
	if element.NumChildren.V > 0 {
		words = append(words, fmt.Sprint("num_children=", element.NumChildren.V))
	}
	if element.Precision.Valid && element.LogicalType.Value == nil {
		words = append(words, fmt.Sprintf("precision=%d scale=%d", element.Precision.V, element.Scale.V))
	}
	if element.LogicalType.Value != nil {
		words = append(words, element.LogicalType.String())
	}
	if element.ConvertedType.Valid {
		words = append(words, fmt.Sprint("converted_type=", int(element.ConvertedType.V)))
	}
	if element.FieldID != 0 {
		words = append(words, fmt.Sprint("field_id=", element.FieldID))
	}
	return fmt.Sprintf("%q (%s)", element.Name, strings.Join(words, " "))
}

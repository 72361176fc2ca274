package parquet

import (
	"encoding/binary"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/hive"
)

// This file converts between the values of columns and those in the paths of partitions.

const secondsPerDay = 24 * 60 * 60

// partitionKinds have a text form that other programs read back.
var partitionKinds = []kind{stringKind, integerKind, unsignedKind, booleanKind, dateKind, timestampKind, decimalKind}

// splitCell returns the value of the cell at an offset, or nil for null, and the offset that follows it.
func (c *column) splitCell(cells []byte, offset int) (value []byte, end int) {
	if c.maxDefinition > 0 {
		if offset++; cells[offset-1] != c.maxDefinition {
			return nil, offset
		}
	}
	if c.width == 0 {
		return splitByteArray(cells, offset)
	}
	return cells[offset : offset+c.width], offset + c.width
}

// measurePartitionCells returns the size of the cells of the partition, which cells starts with.
func (t *Table) measurePartitionCells(cells []byte) (size int) {
	for i := range t.PartitionKeyCount {
		_, size = t.Left.keyEncoders[i].splitCell(cells, size)
	}
	return size
}

func (t *Table) formatDirectory(cells []byte) (string, error) {
	values := make([]hive.Value, t.PartitionKeyCount)
	offset := 0
	for i := range values {
		c := t.Left.keyEncoders[i].column
		values[i].Name = c.name
		var value []byte
		if value, offset = c.splitCell(cells, offset); value != nil {
			values[i].Text = c.formatValue(value)
		}
	}
	return hive.FormatPath(values)
}

// formatValue returns the text of a value of one of partitionKinds.
func (c *column) formatValue(value []byte) string {
	switch c.kind {
	case integerKind:
		return strconv.FormatInt(loadSigned(value), 10)
	case unsignedKind:
		return strconv.FormatUint(loadUnsigned(value), 10)
	case booleanKind:
		return strconv.FormatBool(value[0] != 0)
	case dateKind:
		return time.Unix(loadSigned(value)*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case timestampKind:
		unitsPerSecond := int64(time.Second / c.unit)
		instant := time.Unix(loadSigned(value)/unitsPerSecond, loadSigned(value)%unitsPerSecond*int64(c.unit))
		return instant.UTC().Format(time.DateTime + ".999999999")
	case decimalKind:
		return c.formatDecimal(value)
	default:
		return string(value)
	}
}

func (c *column) formatDecimal(value []byte) string {
	unscaled := new(big.Int)
	if c.order == signedOrder {
		unscaled.SetInt64(loadSigned(value))
	} else if unscaled.SetBytes(value); len(value) > 0 && value[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
	}
	scale := min(max(c.scale, 0), 1000) // a longer name is rejected
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(unscaled, divisor).FloatString(scale)
}

// parseText returns the stored form of a text in a path, or nil unless formatValue would give that text.
func parseText(k kind, text string) []byte {
	switch k {
	case integerKind:
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
			return binary.LittleEndian.AppendUint64(nil, uint64(number))
		}
	case dateKind:
		if date, err := time.Parse(time.DateOnly, text); err == nil {
			return binary.LittleEndian.AppendUint32(nil, uint32(date.Unix()/secondsPerDay))
		}
	default:
		return []byte(text)
	}
	return nil
}

// findPathText returns the text of a column in a directory's path, which is empty for null.
func findPathText(name, directory string) (text string, found bool) {
	values := hive.ParsePath(directory)
	if i := slices.IndexFunc(values, func(value hive.Value) bool { return value.Name == name }); i >= 0 {
		return values[i].Text, true
	}
	return "", false
}

// parsePathValue returns the value of a column of the path, or nil for null.
func parsePathValue(c *column, directory string) []byte {
	if text, _ := findPathText(c.name, directory); text != "" {
		return parseText(c.kind, text)
	}
	return nil
}

// listPathColumns returns a schema element for each name in the paths of inputs that is not a column of stored.
func listPathColumns(stored *schema, inputs []columnar.Input) (elements [][]byte, _ error) {
	isKnown := map[string]bool{}
	for i := range stored.columns {
		isKnown[stored.columns[i].path[0]] = true
	}
	for _, input := range inputs {
		values := hive.ParsePath(input.Directory)
		for i, value := range values {
			if slices.ContainsFunc(values[:i], func(v hive.Value) bool { return v.Name == value.Name && v != value }) {
				return nil, fault.New(fault.ErrBadInput, "the path %s has two values of %q", input.Name, value.Name)
			}
			if isKnown[value.Name] {
				continue
			}
			isKnown[value.Name] = true
			element, err := describePathColumn(value.Name, inputs)
			if err != nil {
				return nil, err
			}
			elements = append(elements, marshal(&element))
		}
	}
	return elements, nil
}

// describePathColumn makes a column of integers or dates if all its texts are such, and otherwise of strings.
func describePathColumn(name string, inputs []columnar.Input) (format.SchemaElement, error) {
	element := format.SchemaElement{Name: name, RepetitionType: thrift.New(format.Optional)}
	kinds := []kind{integerKind, dateKind}
	for _, input := range inputs {
		text, found := findPathText(name, input.Directory)
		if !found {
			return element, fault.New(fault.ErrBadInput,
				"the path %s lacks the partition column %q, which other inputs have", input.Name, name)
		}
		kinds = slices.DeleteFunc(kinds, func(k kind) bool { return text != "" && parseText(k, text) == nil })
	}
	switch {
	case len(kinds) != 1:
		element.Type.Set(format.ByteArray)
		element.ConvertedType.Set(deprecated.UTF8)
		element.LogicalType.Value = new(format.StringType)
	case kinds[0] == dateKind:
		element.Type.Set(format.Int32)
		element.ConvertedType.Set(deprecated.Date)
		element.LogicalType.Value = new(format.DateType)
	default:
		element.Type.Set(format.Int64)
	}
	return element, nil
}

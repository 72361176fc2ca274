package parquet

import (
	"fmt"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// An order says how the stored values of a column compare.
type order uint8

const (
	bytesOrder    order = iota // as unsigned bytes
	signedOrder                // little-endian
	unsignedOrder              // little-endian
	floatOrder                 // of 2, 4 or 8 bytes
	decimalOrder               // big-endian two's complement of any length
	int96Order
)

// A kind is what the values of a column mean, as far as keys and partition values depend on it.
type kind string

const (
	booleanKind   kind = "boolean"
	integerKind   kind = "integer"
	unsignedKind  kind = "unsigned integer"
	floatKind     kind = "floating-point number"
	decimalKind   kind = "decimal"
	dateKind      kind = "date"
	timeKind      kind = "time"
	timestampKind kind = "timestamp"
	int96Kind     kind = "INT96 timestamp"
	stringKind    kind = "string"
	binaryKind    kind = "binary"
)

// A valueType is the interpretation of a column.
type valueType struct {
	kind  kind
	order order
	// isOrderDefined says that the format defines order, so that statistics and sorting_columns may state it.
	isOrderDefined bool
	scale          int
	unit           time.Duration
}

// describeKeyType returns a text that is equal for columns whose keys are comparable in a join.
func (c *column) describeKeyType() string {
	switch {
	case c.kind == floatKind:
		return fmt.Sprintf("%s of %d bits", c.kind, 8*c.width)
	case c.kind == decimalKind && c.order == decimalOrder:
		return fmt.Sprintf("binary decimal with scale %d", c.scale)
	case c.kind == decimalKind:
		return fmt.Sprintf("integer decimal with scale %d", c.scale)
	case c.unit != 0:
		return fmt.Sprintf("%s in units of %v", c.kind, c.unit)
	}
	return string(c.kind)
}

// resolveValueType interprets a leaf. hasLogicalType is set even if the library does not know that type.
func resolveValueType(element *format.SchemaElement, hasLogicalType bool) valueType {
	t := valueType{isOrderDefined: true}
	switch element.Type.V {
	case format.Boolean:
		t.kind = booleanKind
		t.order = unsignedOrder
	case format.Int32, format.Int64:
		t.kind = integerKind
		t.order = signedOrder
	case format.Float, format.Double:
		t.kind = floatKind
		t.order = floatOrder
	case format.Int96:
		return valueType{kind: int96Kind, order: int96Order}
	case format.ByteArray, format.FixedLenByteArray:
		t.kind = binaryKind
	}
	switch {
	case hasLogicalType:
		t.applyLogicalType(element.LogicalType.Value, int(element.TypeLength.V))
	case element.ConvertedType.Valid:
		t.applyLogicalType(convertLegacyType(element), 0)
	}
	return t
}

// applyLogicalType leaves the order of the physical type, as undefined, unless logical has one and suits that type.
func (t *valueType) applyLogicalType(logical format.LogicalTypeValue, length int) {
	isInteger := t.kind == integerKind
	isBinary := t.kind == binaryKind
	annotated := *t
	isValid := isInteger
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		annotated.kind = stringKind
		isValid = isBinary
	case *format.BsonType, *format.UUIDType:
		isValid = isBinary
	case *format.Float16Type:
		annotated.kind = floatKind
		annotated.order = floatOrder
		isValid = isBinary && length == 2
	case *format.DecimalType:
		annotated.kind = decimalKind
		annotated.scale = int(logical.Scale)
		if isBinary {
			annotated.order = decimalOrder
		}
		isValid = isInteger || isBinary
	case *format.IntType:
		if !logical.IsSigned {
			annotated.kind = unsignedKind
			annotated.order = unsignedOrder
		}
	case *format.DateType:
		annotated.kind = dateKind
	case *format.TimeType:
		isValid = isInteger && annotated.setUnit(timeKind, logical.Unit)
	case *format.TimestampType:
		isValid = isInteger && annotated.setUnit(timestampKind, logical.Unit)
	default:
		isValid = false
	}
	if isValid {
		*t = annotated
	}
	t.isOrderDefined = isValid
}

func (t *valueType) setUnit(k kind, unit format.TimeUnit) (isKnown bool) {
	if unit.Value == nil {
		return false
	}
	t.kind = k
	t.unit = unit.Value.Duration()
	return true
}

// convertLegacyType returns the logical type that stands for a converted type, or nil.
func convertLegacyType(element *format.SchemaElement) format.LogicalTypeValue {
	milliseconds := format.TimeUnit{Value: new(format.MilliSeconds)}
	microseconds := format.TimeUnit{Value: new(format.MicroSeconds)}
	switch element.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return new(format.StringType)
	case deprecated.Bson:
		return new(format.BsonType)
	case deprecated.Decimal:
		return &format.DecimalType{Scale: element.Scale.V}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: milliseconds}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: microseconds}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: milliseconds}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: microseconds}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{IsSigned: true}
	default:
		return nil
	}
}

package jsonl

import (
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/sortengine/key"
)

// The order of JSON's types in a key that has no type of its own.
const (
	boolRank = iota
	numberRank
	stringRank
)

func (v rawValue) kind() column.Kind {
	switch {
	case v.isString() || v.isNull():
		return column.TextKind
	case v.isBool() || v.isContainer():
		return column.OpaqueKind
	}
	return column.NumberKind
}

// appendValueKey appends the key of a value, given its text too.
func appendValueKey(dst []byte, e *column.Encoder, value rawValue, text []byte) ([]byte, error) {
	spec := e.Spec()
	isInferred := spec.Type == "" || spec.Reading.IsUntypedJSON
	switch kind := value.kind(); {
	case kind == column.NumberKind && spec.Type == column.Num && isInferred && len(spec.Nulls) == 0:
		return e.AppendNumberKey(dst, text)
	case value.isNull() || len(text) == 0 || spec.IsListedNull(text):
		return append(dst, column.NullKey), nil
	case value.isContainer() && (isInferred || spec.Type != column.Text):
		return dst, spec.NewValueError(column.ErrInvalidValue, text, "is an object or an array", "a path into it")
	case !isInferred:
		return e.AppendKey(dst, text)
	case spec.Type == "" || spec.Type == column.Text:
		e.Observe(text, kind)
		return appendUntypedKey(dst, e, value, text)
	case kind == column.NumberKind && spec.Type == column.Num:
		return e.AppendNumberKey(dst, text)
	case kind == column.TextKind, kind == column.NumberKind && e.MatchesDateFormat(text):
		return e.AppendKey(dst, text)
	default:
		e.Observe(text, kind)
		return e.AppendOtherKey(dst, text), nil
	}
}

// appendUntypedKey orders by JSON's type, and then by value.
func appendUntypedKey(dst []byte, e *column.Encoder, value rawValue, text []byte) (_ []byte, err error) {
	spec := e.Spec()
	dst = append(dst, column.PresentPrefix)
	start := len(dst)
	switch {
	case value.isBool():
		dst = append(dst, boolRank, text[0]) // f is below t
	case value.isString():
		dst = e.TextOrder().AppendKey(append(dst, stringRank), text)
	default:
		dst, err = spec.AppendNumber(append(dst, numberRank), text, false)
	}
	if spec.Descending {
		key.Descending(dst, start)
	}
	return dst, err
}

// appendSpelling distinguishes values whose keys are equal only by inference,
// such as one instant in two time zones, or "NA" and null.
func appendSpelling(dst []byte, value rawValue, scratch *[]byte) []byte {
	switch {
	case value.isString():
		return key.String(append(dst, stringRank), value.decodeText(scratch))
	case value.kind() == column.NumberKind:
		return append(dst, numberRank)
	}
	return append(dst, boolRank)
}

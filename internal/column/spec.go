// Package column turns the values of a table's column into sort keys, and
// infers how to read a column whose type or notation is not given.
//
// A reading is a complete interpretation of a column: its type and its notation,
// which is the decimal separator or the date order.
//
// Inference has three steps. A [Profiler] summarizes values in a [Profile],
// which does not depend on their order. [Profile.Resolve] chooses the reading.
// If two notations remain, an [OrderComparer] decides whether the choice
// matters. A reading that was resolved from a sample is a [Prediction]: the
// [Encoder] checks it against every value, so the order of a sort is always the
// one that the whole column gives.
package column

import (
	"fmt"
	"slices"

	"github.com/terasort/terasort/internal/collation"
)

// A Type says how the values of a column are ordered.
type Type string

// The types of columns.
const (
	Text    Type = "text"
	Num     Type = "num"
	Natural Type = "natural"
	Date    Type = "date"
	NoCase  Type = "nocase"
	IP      Type = "ip"
)

// TypeNames lists the types, for messages.
const TypeNames = "text, nocase, natural, num, date or ip"

// IsValid reports whether t is one of the types.
func (t Type) IsValid() bool {
	return t.IsCollated() || t == Natural || t == Num || t == Date || t == IP
}

// IsCollated reports whether a locale applies to t.
func (t Type) IsCollated() bool { return t == Text || t == NoCase }

// A DateOrder says how a date of three numbers is read.
type DateOrder string

// The date orders.
const (
	DMY DateOrder = "dmy"
	MDY DateOrder = "mdy"
	YMD DateOrder = "ymd"
)

var dateOrders = [...]DateOrder{DMY, MDY, YMD}

// A Spec says how to read a column. record.Column documents the fields.
type Spec struct {
	Name       string
	Type       Type
	Descending bool
	Decimal    byte
	DateOrder  DateOrder
	DateFormat string
	Nulls      []string
	Locale     string

	Inferred       bool
	PointIsDecimal bool
	Reading        Reading
}

// A Reading holds the choices that users cannot set. Plans of format version 1 have the zero value.
type Reading struct {
	// ComparesBlanks makes a text of only white space a value instead of null.
	ComparesBlanks bool `json:"ComparesBlanks,omitzero"`
	// IsUntypedJSON says that the user gave a JSON key no type, so that Text orders by JSON's types first.
	IsUntypedJSON bool `json:"IsUntypedJSON,omitzero"`
	// HasFixedDecimal says that the format allows no other decimal separator.
	HasFixedDecimal bool `json:"HasFixedDecimal,omitzero"`
	// DistinguishesPadding keeps numbers with different counts of leading zeros apart, as a join must.
	DistinguishesPadding bool `json:"DistinguishesPadding,omitzero"`
	// SwappedMonthForms are the forms whose number is not read by convention.
	SwappedMonthForms monthForm `json:"SwappedMonthForms,omitzero"`
	// OtherCount is the number of values that do not have the inferred type, if all were profiled.
	OtherCount int64 `json:"OtherCount,omitzero"`
	// Collation is set if the column has a locale.
	Collation collation.Version `json:"Collation,omitzero"`
}

// Validate checks the settings that a user gives.
func (s *Spec) Validate() error {
	switch {
	case s.Type != "" && !s.Type.IsValid():
		return fmt.Errorf("invalid key type %q: expected %s", s.Type, TypeNames)
	case s.Decimal != 0 && s.Decimal != '.' && s.Decimal != ',':
		return fmt.Errorf("invalid --decimal %q: expected . or ,", s.Decimal)
	case s.DateOrder != "" && !slices.Contains(dateOrders[:], s.DateOrder):
		return fmt.Errorf("invalid --date-order %q: expected dmy, mdy or ymd", s.DateOrder)
	}
	if _, err := collation.Load(s.Locale); err != nil {
		return err
	}
	return validateDateFormat(s.DateFormat)
}

// NeedsInference reports whether the order depends on something that s leaves open.
func (s *Spec) NeedsInference() bool {
	return s.Type == "" || s.Type == Num && s.Decimal == 0 || s.Type == Date && s.DateFormat == "" && s.DateOrder == ""
}

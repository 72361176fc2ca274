package record

import (
	"strings"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format/table"
)

// A ColumnType says how the values of a CSV column, a JSON field or a LineKey are ordered.
type ColumnType = column.Type

// The types of columns. Without one, a column has the type of most of its values.
const (
	Text    = column.Text
	Num     = column.Num
	Natural = column.Natural
	// Date orders instants. One without an offset is in UTC.
	Date = column.Date
	// NoCase orders texts by their Unicode case folding.
	NoCase = column.NoCase
	// IP orders IPv4 and then IPv6 addresses by value, and then by prefix length.
	IP = column.IP
)

// A DateOrder says how a date of three numbers is read.
type DateOrder = column.DateOrder

// The date orders.
const (
	DMY = column.DMY
	MDY = column.MDY
	YMD = column.YMD
)

// A Column is one key of a table. Empty, null and missing values come last in
// either direction.
type Column struct {
	// Name is a column's name, its number from 1 (also as "#1"), or a dotted JSON path.
	Name       string     `json:"Name"`
	Type       ColumnType `json:"Type"`
	Descending bool       `json:"Descending"`
	// Decimal is '.' or ','. If it or DateOrder is not set, the values decide.
	// If they cannot, and the order depends on it, the sort fails.
	Decimal   byte      `json:"Decimal"`
	DateOrder DateOrder `json:"DateOrder"`
	// DateFormat is a strptime pattern, "epoch" or "epoch-ms".
	DateFormat string `json:"DateFormat,omitempty"`
	// Nulls are further spellings of a missing value.
	Nulls []string `json:"Nulls,omitempty"`
	// Locale is a BCP 47 tag or a POSIX name, whose Unicode collation orders texts. Bytes break its ties.
	Locale string `json:"Locale,omitempty"`

	// Prepare sets the rest: the column's index from 0; whether Type was
	// inferred, which allows values of other types; whether 1.234 is
	// unambiguous even without a Decimal; and other results of inference.
	Index          int            `json:"Index"`
	Inferred       bool           `json:"Inferred"`
	PointIsDecimal bool           `json:"PointIsDecimal"`
	Reading        column.Reading `json:"Reading,omitzero"`

	// suffix is the type and direction that ParseColumn removed from Name, which may be part of the name instead.
	suffix string
	// hasNoValues says that inference found only nulls.
	hasNoValues bool
}

// ParseColumn reads a key written as NAME[:TYPE][:desc]. A name may hold
// colons. If the input has a column named like "dc:date", that one is meant.
func ParseColumn(spec string) Column {
	var c Column
	if c.Name, c.Descending = strings.CutSuffix(spec, ":desc"); !c.Descending {
		c.Name = strings.TrimSuffix(spec, ":asc")
	}
	if name, typeName, found := strings.CutLast(c.Name, ":"); found && ColumnType(typeName).IsValid() {
		c.Name = name
		c.Type = ColumnType(typeName)
	}
	c.suffix = spec[len(c.Name):]
	return c
}

func (c *Column) toInternal() table.Key {
	spec := column.Spec{
		Name:           c.Name,
		Type:           c.Type,
		Descending:     c.Descending,
		Decimal:        c.Decimal,
		DateOrder:      c.DateOrder,
		DateFormat:     c.DateFormat,
		Nulls:          c.Nulls,
		Locale:         c.Locale,
		Inferred:       c.Inferred,
		PointIsDecimal: c.PointIsDecimal,
		Reading:        c.Reading,
	}
	return table.Key{Spec: spec, Index: c.Index, Suffix: c.suffix}
}

func newColumn(k *table.Key) Column {
	return Column{
		Name:           k.Name,
		Type:           k.Type,
		Descending:     k.Descending,
		Decimal:        k.Decimal,
		DateOrder:      k.DateOrder,
		DateFormat:     k.DateFormat,
		Nulls:          k.Nulls,
		Locale:         k.Locale,
		Index:          k.Index,
		Inferred:       k.Inferred,
		PointIsDecimal: k.PointIsDecimal,
		Reading:        k.Reading,
		suffix:         k.Suffix,
		hasNoValues:    k.HasNoValues,
	}
}

func countOtherValues(keys []Column, predictions table.Predictions) (counts []OtherValues) {
	for i, k := range keys {
		if count := predictions.CountOtherValues(i, k.Reading); count > 0 {
			counts = append(counts, OtherValues{Column: k.Name, Type: k.Type, Count: count})
		}
	}
	return counts
}

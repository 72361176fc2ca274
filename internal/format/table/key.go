package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/fault"
)

// A Key is one sort key of a table: a record.Column.
type Key struct {
	column.Spec
	// Index is the zero-based index of a CSV column.
	Index int
	// Suffix is the type and direction that were parsed off Name, and may be part of the name instead.
	Suffix string
	// HasNoValues says that inference found only nulls, so that any type would do.
	HasNoValues bool
}

// ListLongerNames returns the keys in which some of k.Suffix is part of Name, the longest first.
func (k *Key) ListLongerNames() (keys []Key) {
	for suffix := k.Suffix; suffix != ""; suffix, _, _ = strings.CutLast(suffix, ":") {
		longer := *k
		longer.Name += suffix
		longer.Type = ""
		longer.Descending = k.Descending && suffix != k.Suffix
		keys = append(keys, longer)
	}
	return keys
}

// applyInference copies the fields of spec that inference resolves.
func (k *Key) applyInference(spec *column.Spec) {
	k.Type = spec.Type
	k.Decimal = spec.Decimal
	k.DateOrder = spec.DateOrder
	k.Inferred = spec.Inferred
	k.Reading = spec.Reading
}

// SuggestKeySyntax returns a hint for an unknown column name that looks like a malformed -k value.
func SuggestKeySyntax(name string) string {
	switch {
	case strings.Contains(name, ","):
		return " (each key takes a -k of its own and has no end, as in -k 3:num -k name)"
	case strings.Contains(name, ":"):
		return " (a type is " + column.TypeNames + ")"
	}
	return ""
}

// ApplyDefaults gives keys the settings that they lack, and reverses them if
// defaults is Descending.
func ApplyDefaults(keys []Key, defaults *column.Spec) error {
	// If some keys have the type Date, DateFormat applies to those only.
	hasDateKey := slices.ContainsFunc(keys, func(k Key) bool { return k.Type == column.Date })
	for i := range keys {
		k := &keys[i]
		k.Descending = k.Descending != defaults.Descending
		k.Nulls = slices.Concat(k.Nulls, defaults.Nulls)
		k.Decimal = cmp.Or(k.Decimal, defaults.Decimal)
		k.DateOrder = cmp.Or(k.DateOrder, defaults.DateOrder)
		if k.Type == column.Date || !hasDateKey {
			k.DateFormat = cmp.Or(k.DateFormat, defaults.DateFormat)
		}
		k.PointIsDecimal = defaults.PointIsDecimal
		k.Reading = defaults.Reading
		k.Reading.ComparesBlanks = true
		if mayBeCollated(*k) {
			k.Locale = cmp.Or(k.Locale, defaults.Locale)
		}
		if k.Locale != "" {
			k.Reading.Collation = collation.CurrentVersion
		}
		if err := k.Validate(); err != nil {
			return fault.New(fault.ErrOptions, "%w", err)
		}
	}
	if defaults.Locale != "" && len(keys) > 0 && !slices.ContainsFunc(keys, mayBeCollated) {
		return fault.New(fault.ErrOptions, "--locale %q applies to no key; it orders text and nocase keys",
			defaults.Locale)
	}
	return nil
}

func mayBeCollated(k Key) bool { return k.Type == "" || k.Type.IsCollated() }

// FormatNames quotes the first 50 names for an error message.
func FormatNames(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), 50)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	return strings.Join(quoted, ", ")
}

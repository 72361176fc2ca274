package pipeline

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/methodset"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// validateLayout rejects a layout that the engine cannot sort, or not within maxRecordSize.
func validateLayout(layout record.Layout, maxRecordSize int) error {
	switch {
	case layout.Size > source.MaxRecordSize:
		return fault.New(fault.ErrOptions, "invalid record size %d: a record can have at most 128 MiB", layout.Size)
	case layout.Size > maxRecordSize:
		return &fault.MemoryError{What: fmt.Sprintf("a record of %d bytes", layout.Size), Need: 16 * int64(layout.Size)}
	case !layout.InPlace, layout.Size == 0 && len(layout.Terminator) == 1:
		return nil
	case layout.KeyOffset < 0, layout.KeyLength < 1, layout.KeyOffset+layout.KeyLength > layout.Size:
		return fault.New(fault.ErrOptions,
			"invalid Layout: an InPlace key must be inside a record of fixed size, or before a one-byte terminator")
	}
	return nil
}

// IsBuiltIn reports whether format is one of package record.
func IsBuiltIn(format record.Format) bool {
	return reflect.TypeOf(format).PkgPath() == reflect.TypeFor[record.Lines]().PkgPath()
}

// checkPrepareKeepsMethods rejects a wrapper whose promoted Prepare returns only the embedded format.
func checkPrepareKeepsMethods(format record.Format) error {
	_, isPreparer := format.(record.Preparer)
	if isPreparer && !IsBuiltIn(format) && losesMethodsInPrepare(reflect.TypeOf(format)) {
		return fault.New(fault.ErrOptions, "format %T inherits Prepare from an embedded format, which returns "+
			"that format without the wrapper's methods; declare a Prepare that returns the wrapper", format)
	}
	return nil
}

// formatMethods are those of record.Format and its optional interfaces, except Prepare.
var formatMethods = []methodset.Lookup{
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Layout") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Next") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Cut") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Encode") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Combine") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Finish") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("KeyText") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("ParseKey") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Reduce") },
	func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("NewGroupKeyLength") },
}

func lookUpPrepare(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Prepare") }

// losesMethodsInPrepare reports whether the Preparer t has a format method that
// is declared outside the embedded type that declares its Prepare.
func losesMethodsInPrepare(t reflect.Type) bool {
	visited := map[reflect.Type]bool{}
	var declaresMethods func(reflect.Type) bool
	declaresMethods = func(t reflect.Type) bool {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if visited[t] || methodset.Declares(t, lookUpPrepare) {
			return false
		}
		visited[t] = true
		isDeclared := func(lookup methodset.Lookup) bool { return methodset.Declares(t, lookup) }
		if slices.ContainsFunc(formatMethods, isDeclared) {
			return true
		}
		if t.Kind() != reflect.Struct {
			return false
		}
		for field := range t.Fields() {
			if field.Anonymous && declaresMethods(field.Type) {
				return true
			}
		}
		return false
	}
	return declaresMethods(t)
}

package record

import (
	"reflect"
	"slices"
	"testing"

	"github.com/terasort/terasort/internal/format"
)

// setFields gives every exported field of the struct v a value other than zero.
func setFields(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				setFields(value)
			}
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		setFields(v.Index(0))
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	}
}

func newNonZero[T any]() *T {
	v := new(T)
	setFields(reflect.ValueOf(v).Elem())
	return v
}

// listZeroFields returns the names of the exported fields of a struct, and of those it embeds, that are zero.
func listZeroFields(v reflect.Value) (names []string) {
	for field, value := range v.Fields() {
		if field.Anonymous {
			names = append(names, listZeroFields(value)...)
		} else if field.IsExported() && value.IsZero() {
			names = append(names, field.Name)
		}
	}
	return names
}

func TestConversionsSetEveryField(t *testing.T) {
	linesConfig := newNonZero[Lines]()
	linesConfig.Zero = false // it selects the terminator 0
	var job format.Job
	_ = newNonZero[Job]().runPreparation(func(converted *format.Job) error {
		job = *converted
		return nil
	})
	for _, test := range []struct {
		converted reflect.Value
		expected  []string // the fields that setFields cannot reach
	}{
		{reflect.ValueOf(newNonZero[CSV]().toInternal()), []string{"HeaderRow", "Names", "Predictions", "Quoting"}},
		{reflect.ValueOf(newNonZero[JSONL]().toInternal()), []string{"Predictions"}},
		{reflect.ValueOf(newNonZero[Column]().toInternal()), []string{"Suffix", "HasNoValues"}},
		{reflect.ValueOf(newNonZero[LineKey]().toInternal()), nil},
		{reflect.ValueOf(linesConfig.toInternal()), nil},
		{reflect.ValueOf(job), []string{"Confirm"}},
	} {
		if actual := listZeroFields(test.converted); !slices.Equal(actual, test.expected) {
			t.Errorf("%v: the zero fields are %q, expected %q", test.converted.Type(), actual, test.expected)
		}
	}
}

func TestColumnSurvivesConversion(t *testing.T) {
	expected := newNonZero[Column]()
	expected.suffix = ":num"
	if actual := newColumn(new(expected.toInternal())); !reflect.DeepEqual(actual, *expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}

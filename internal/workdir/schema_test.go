package workdir

import (
	"reflect"
	"strings"
	"testing"

	"github.com/terasort/terasort/sortengine/record"
)

// Without a tag, renaming a field would change the format of work directories.
func TestStoredFieldsHaveJSONTags(t *testing.T) {
	visited := map[reflect.Type]bool{}
	var checkType func(reflect.Type)
	checkType = func(stored reflect.Type) {
		if visited[stored] {
			return
		}
		visited[stored] = true
		switch stored.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			checkType(stored.Elem())
		case reflect.Struct:
			for field := range stored.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if name == "-" || !field.IsExported() && !field.Anonymous {
					continue
				}
				if name == "" && !field.Anonymous {
					t.Errorf("%v.%s has no JSON name in its tag", stored, field.Name)
				}
				checkType(field.Type)
			}
		default:
		}
	}
	for _, value := range []any{
		envelope{}, Draft{}, Plan{}, RunsResult{}, ReduceResult{}, BatchResult{}, CommitStart{}, CommitResult{},
	} {
		checkType(reflect.TypeOf(value))
	}
	for _, name := range []string{"fixed", "lines", "tallied lines", "csv", "jsonl"} {
		format, err := record.Unmarshal([]byte(`{"Name":"` + name + `","Settings":{}}`))
		if err != nil {
			t.Fatal(err)
		}
		checkType(reflect.TypeOf(format))
	}
}

package parquet_test

import (
	"strings"
	"testing"

	oracle "github.com/parquet-go/parquet-go"

	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/parquet"
)

func TestInputsMustHaveOneSparkCalendar(t *testing.T) {
	events := makeEvents(3)
	disk := newDisk(map[string][]byte{
		"/d/new": writeStructs(t, events),
		"/d/old": writeStructs(t, events, oracle.KeyValueMetadata("org.apache.spark.legacyDateTime", "")),
	})
	must(sortFiles(t, newOptions(disk, byUser), "/d/same", "/d/old", "/d/old"))(t)
	_, err := sortFiles(t, newOptions(disk, byUser), "/d/mixed", "/d/new", "/d/old")
	requireError(t, err, sortengine.ErrBadInput, "the calendars of /d/new and /d/old differ")
}

// The values exceed the heap of a block, although their page is small.
func TestLongSharedPrefixesAreReadInSmallerBlocks(t *testing.T) {
	type row struct {
		ID   int32  `parquet:"id"`
		Text string `parquet:"text,delta"`
	}
	var rows []row
	for id := range int32(300) {
		rows = append(rows, row{id, strings.Repeat("x", 40_000)})
	}
	disk := newDisk(map[string][]byte{"/d/in": writeStructs(t, rows, oracle.PageBufferSize(64<<20))})
	options := newOptions(disk, parquet.Format{Keys: []parquet.Key{{Name: "id"}}})
	options.Memory = 16 << 20
	must(sortFiles(t, options, "/d/out", "/d/in"))(t)
	requireSameRows(t, readStructs[row](t, disk, "/d/out"), rows)
}

// pyarrow serialized this schema of one field, c, which is a dictionary of strings with int8 indexes.
const int8DictionarySchema = "" +
	"/////5AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAEAAAAvP///wQAAAABAAAAFAAAABAAGAAIAAYABwAMABAAFAAQAAAAAAABBRQA" +
	"AABAAAAAHAAAAAQAAAAAAAAAAQAAAGMAAAAIAAgAAAAEAAgAAAAMAAAACAAMAAgABwAIAAAAAAAAAQgAAAAEAAQABAAAAAAAAAA="

func TestNarrowArrowIndexesAreWidenedOnlyForDifferentDictionaries(t *testing.T) {
	type row struct {
		C string `parquet:"c,dict"`
	}
	for second, isKept := range map[string]bool{"a": true, "b": false} {
		input := writeStructs(t, []row{{"a"}, {second}},
			oracle.MaxRowsPerRowGroup(1), oracle.KeyValueMetadata("ARROW:schema", int8DictionarySchema))
		disk := newDisk(map[string][]byte{"/d/in": input})
		must(sortFiles(t, newOptions(disk, parquet.Format{}), "/d/out", "/d/in"))(t)
		schema, found := openFile(t, disk.Contents()["/d/out"]).Lookup("ARROW:schema")
		if !found || (schema == int8DictionarySchema) != isKept {
			t.Errorf("second value %q: got the schema %q", second, schema)
		}
	}
}

package parquet_test

import (
	"strings"
	"testing"

	"github.com/terasort/terasort/sortengine/parquet"
)

func TestNamedFilesKeepTheirPartitionValues(t *testing.T) {
	type storedRow struct {
		User int32 `parquet:"user"`
	}
	type row struct {
		User int32  `parquet:"user"`
		Year int64  `parquet:"year,optional"`
		Kind string `parquet:"_kind,optional"`
	}
	const first, second = "/d/in/year=7/_kind=a/part-00000.parquet", "/d/in/year=7/_kind=b/part-00000.parquet"
	for _, c := range []struct {
		inputs, out string
		expected    []row
	}{
		{"/d/in", "/d/out", []row{{1, 7, "a"}, {2, 7, "b"}}},
		{"/d/in/*/*/*", "/d/out", []row{{1, 7, "a"}, {2, 7, "b"}}},
		{first, "/d/out", []row{{User: 1}}},
		{first + " " + second, "/d/out", []row{{1, 0, "a"}, {2, 0, "b"}}},
		{first + " " + second, "/d/in", []row{{1, 7, "a"}, {2, 7, "b"}}},
		{first + " /d/x=1/file", "/d/out", []row{{User: 1}, {User: 3}}},
	} {
		disk := newDisk(map[string][]byte{
			first: writeStructs(t, []storedRow{{1}}), second: writeStructs(t, []storedRow{{2}}),
			"/d/x=1/file": writeStructs(t, []storedRow{{3}}),
		})
		options := newOptions(disk, byUser)
		options.Recursive = c.inputs == "/d/in"
		options.MaxFileSize = 1 << 20
		must(sortFiles(t, options, c.out, strings.Fields(c.inputs)...))(t)
		requireSameRows(t, readStructs[row](t, disk, c.out+"/part-00000.parquet"), c.expected)
	}
}

// The empty string and null share a directory, whose file claims to be sorted by the other keys.
func TestKeyOnAPartitionColumnDoesNotDivideItsFile(t *testing.T) {
	type storedRow struct {
		ID int32 `parquet:"id"`
	}
	type row struct {
		ID   int32   `parquet:"id"`
		Name *string `parquet:"name,optional"`
	}
	disk := newDisk(map[string][]byte{"/d/in": writeStructs(t, []row{{3, nil}, {2, new("")}, {1, nil}})})
	options := newOptions(disk, parquet.Format{Keys: []parquet.Key{{Name: "name"}, {Name: "id"}}})
	options.PartitionBy = []string{"name"}
	must(sortFiles(t, options, "/d/out", "/d/in"))(t)
	requireSameRows(t, readStructs[storedRow](t, disk, listOutputFiles(disk)...), []storedRow{{1}, {2}, {3}})
}

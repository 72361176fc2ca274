package parquet_test

import (
	"cmp"
	"strings"
	"sync/atomic"
	"testing"

	oracle "github.com/parquet-go/parquet-go"

	"github.com/terasort/terasort/sortengine/parquet"
)

// The blocks for spills are planned from the size of the input files, which may far exceed that of their rows.
func TestOutputOfAPaddedInputEndsWithItsFooter(t *testing.T) {
	t.Setenv("TMPDIR", "")
	events := makeEvents(12_000)
	for i, id := range newRandom(1).Perm(len(events)) {
		events[i].ID = int64(id)
	}
	filter := oracle.BloomFilters(oracle.SplitBlockFilter(1000, "id"))
	disk := newDisk(map[string][]byte{"/d/in": writeStructs(t, events, filter)})
	var readCount atomic.Int64
	disk.AfterRead = func(name string, _ []byte) {
		if name != "/d/in" && !strings.HasSuffix(name, "#scratch") {
			readCount.Add(1)
		}
	}
	options := newOptions(disk, parquet.Format{Keys: []parquet.Key{{Name: "id"}}})
	options.Memory = 400 << 10
	options.Parallel = 1
	options.Reducers = 8
	must(sortFiles(t, options, "/d/out", "/d/in"))(t)
	if readCount.Load() == 0 {
		t.Error("the output held no spills")
	}
	expected := sortStably(events, func(a, b event) int { return cmp.Compare(a.ID, b.ID) })
	requireSameRows(t, readStructs[event](t, disk, listOutputFiles(disk)...), expected)
}

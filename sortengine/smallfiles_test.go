package sortengine_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
)

// Small files share splits, and the groups of them are decompressed concurrently.
func TestSmallGzipInputsStayStable(t *testing.T) {
	d := makeStableLineDataset(4)
	disk := storagetest.New(testAlignment)
	r := newRandom(2)
	for i, records := 0, d.records; len(records) > 0; i++ {
		count := min(len(records), r.IntN(len(d.records)/100)>>r.IntN(6))
		putGzipFile(t, disk, fmt.Sprintf("/d/in/%04d.gz", i), bytes.Join(records[:count], nil))
		records = records[count:]
	}
	options := sortengine.Options{
		Format: d.format, Storage: disk, TempDirs: []string{"/d"}, Memory: codecMemory + manyWorkersMemory, Parallel: 3,
	}
	stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
	requireEqual(t, disk.Contents()["/d/out"], d.sortStably(false))
	requireAllClosed(t, disk)
	if inputCount := len(disk.Contents()) - 1; stats.BytesSpilled == 0 || stats.Runs >= inputCount {
		t.Errorf("got %d runs of %d inputs and %d spilled bytes, expected fewer runs and a spill",
			stats.Runs, inputCount, stats.BytesSpilled)
	}
}

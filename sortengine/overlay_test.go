package sortengine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// countOutputReads counts the reads of any file but the input and the unnamed spill files.
func countOutputReads(disk *storagetest.FS) *atomic.Int64 {
	count := new(atomic.Int64)
	disk.AfterRead = func(name string, _ []byte) {
		if name != "/d/in" && !strings.HasSuffix(name, "#scratch") {
			count.Add(1)
		}
	}
	return count
}

func TestSpillsInTheOutputBlocksDoNotChangeTheResult(t *testing.T) {
	t.Setenv("TMPDIR", "")
	const lineCount = 20_000
	for name, generateKey := range map[string]func(r *rand.Rand, index int) int{
		"uniform":    func(r *rand.Rand, _ int) int { return r.IntN(1e7) },
		"duplicates": func(r *rand.Rand, _ int) int { return r.IntN(3000) },
		// The merge finishes the first run last, so its extents are evicted.
		"falling": func(r *rand.Rand, index int) int { return (4-index*4/lineCount)*1e6 + r.IntN(2e6) },
	} {
		r := newRandom(1)
		d := dataset{format: record.Lines{Ordering: record.FoldCase}, compare: bytes.Compare}
		for index := range lineCount {
			d.records = append(d.records, fmt.Appendf(nil, "%08d%50s\n", generateKey(r, index), ""))
		}
		for variant, options := range map[string]sortengine.Options{
			"plain":      {Parallel: 1},
			"parallel":   {Parallel: 3, SpillCompression: sortengine.S2},
			"partitions": {Parallel: 2, Reducers: 3},
			"unique":     {Parallel: 2, Unique: true},
		} {
			disk, _ := newDisk(d)
			readCount := countOutputReads(disk)
			options.Format = d.format
			options.Storage = disk
			options.Memory = 600 << 10
			must(sortFile(t, "/d/out", "/d/in", options))(t)
			requireEqual(t, strings.Join(readPartitions(disk, "/d/out"), ""), d.sortStably(options.Unique))
			requireAllClosed(t, disk)
			if readCount.Load() == 0 && variant == "plain" {
				t.Errorf("%s, %s: the output held no spills", name, variant)
			}
		}
	}
}

func TestSpillsUseTheOutputBlocksOnlyByDefault(t *testing.T) {
	d := makeDatasetForOverlay()
	for _, c := range []struct {
		name, environment string
		tempDirs          []string
		capacity          int64
		expected          bool
	}{
		{name: "default", expected: true},
		{name: "TMPDIR on the same volume", environment: "/t", expected: true},
		{name: "TempDirs", tempDirs: []string{"/t"}},
		{name: "little space", capacity: 3 * int64(len(slices.Concat(d.records...)))},
	} {
		t.Setenv("TMPDIR", c.environment)
		disk, options := newDisk(d)
		disk.Put("/t/other", nil)
		disk.Capacity = c.capacity
		readCount := countOutputReads(disk)
		options.TempDirs = c.tempDirs
		options.Memory = overlayMemory
		must(sortFile(t, "/d/out", "/d/in", options))(t)
		if actual := readCount.Load() > 0; actual != c.expected {
			t.Errorf("%s: the output held spills: %v, expected %v", c.name, actual, c.expected)
		}
	}
}

// overlayMemory is a limit with which the output of makeDatasetForOverlay holds spills.
const overlayMemory = 160 << 10

func makeDatasetForOverlay() dataset {
	return makeFixedDataset(newRandom(5), "uniform", 500, record.Fixed{Size: 400})
}

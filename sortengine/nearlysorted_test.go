package sortengine_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/internal/testenv"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// An inputOrder returns the key of record i out of n, from 0 to about n.
type inputOrder func(r *rand.Rand, i, n int) int

var nearlySortedOrders = map[string]inputOrder{
	"sorted":       func(_ *rand.Rand, i, _ int) int { return i },
	"reversed":     func(_ *rand.Rand, i, n int) int { return n - i },
	"duplicates":   func(_ *rand.Rand, i, _ int) int { return i / 30 },
	"late":         func(r *rand.Rand, i, n int) int { return i + r.IntN(n/200) },
	"very late":    func(r *rand.Rand, i, n int) int { return i + r.IntN(n/40) },
	"concatenated": func(_ *rand.Rand, i, n int) int { return i * 3 % n / 2 },
	"tail": func(r *rand.Rand, i, n int) int {
		if i > n-n/25 {
			return r.IntN(n)
		}
		return i
	},
	"later tail": func(r *rand.Rand, i, n int) int {
		if i > n-n/25 {
			return n + r.IntN(n)
		}
		return i
	},
	"stray record": func(_ *rand.Rand, i, n int) int {
		if i == n*3/4+17 {
			return 5
		}
		return i
	},
}

// orderedFormats give the text of record i with a key, and find that key in it again.
var orderedFormats = map[string]struct {
	format         record.Format
	header, layout string
}{
	"fixed": {record.Fixed{Size: 30, Keys: []record.Field{{Length: 9}}}, "", "%09d %019d\n"},
	"lines": {record.Lines{}, "", "%09d %019d\n"},
	"numbers": {
		record.Lines{Keys: []record.LineKey{{EndField: 1, Ordering: record.Numeric}}, Stable: true}, "", "%d %019d\n",
	},
	"csv":   {record.CSV{Keys: []record.Column{{Name: "k"}}}, "k,v\n", "%d,\"%016d, \"\"\"\n"},
	"jsonl": {record.JSONL{Keys: []record.Column{{Name: "k"}}}, "", `{"k":%d,"v":"%012d"}` + "\n"},
}

// makeOrderedDataset returns n records whose key is their first number.
func makeOrderedDataset(r *rand.Rand, formatName string, order inputOrder, n int) dataset {
	parseKey := func(content []byte) int {
		content = bytes.TrimPrefix(content, []byte(`{"k":`))
		key, _ := strconv.Atoi(string(content[:bytes.IndexAny(content, " ,")]))
		return key
	}
	f := orderedFormats[formatName]
	d := dataset{format: f.format, compare: func(a, b []byte) int { return cmp.Compare(parseKey(a), parseKey(b)) }}
	if formatName == "lines" {
		d.compare = bytes.Compare
	}
	for i := range n {
		d.records = append(d.records, fmt.Appendf(nil, f.layout, order(r, i, n), n-i))
	}
	return d
}

const (
	nearlySortedRecordCount = 20_000
	nearlySortedMemory      = 1 << 20
)

func TestNearlySortedInputIsNotSpilled(t *testing.T) {
	t.Parallel()
	seed := 0
	for _, orderName := range slices.Sorted(maps.Keys(nearlySortedOrders)) {
		for _, formatName := range slices.Sorted(maps.Keys(orderedFormats)) {
			seed++
			r := newRandom(seed)
			if !testenv.IsThorough() && seed%3 > 0 {
				continue
			}
			t.Run(orderName+"/"+formatName, func(t *testing.T) {
				t.Parallel()
				checkNearlySorted(t, r, formatName, nearlySortedOrders[orderName])
			})
		}
	}
}

func checkNearlySorted(t *testing.T, r *rand.Rand, formatName string, order inputOrder) {
	d := makeOrderedDataset(r, formatName, order, nearlySortedRecordCount)
	header := orderedFormats[formatName].header
	disk := storagetest.New(testAlignment)
	for i, records := range slices.Collect(slices.Chunk(d.records, len(d.records)/pickRandom(r, 1, 3)+1)) {
		content := header + string(bytes.Join(records, nil))
		if formatName != "fixed" && r.IntN(2) == 0 {
			content = strings.TrimSuffix(content, "\n")
		}
		disk.Put(fmt.Sprint("/d/in/", i), []byte(content))
	}
	options := sortengine.Options{
		Format: d.format, Storage: disk, Memory: nearlySortedMemory, Parallel: pickRandom(r, 1, 2, 4),
		Unique: r.IntN(3) == 0, Verify: r.IntN(2) == 0, Reducers: pickRandom(r, 0, 0, 1, 7),
	}
	stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
	partitions := readPartitions(disk, "/d/out")
	var actual strings.Builder
	for _, partition := range partitions {
		records, hasHeader := strings.CutPrefix(partition, header)
		if !hasHeader {
			t.Errorf("a partition starts with %.20q", partition)
		}
		actual.WriteString(records)
	}
	requireEqual(t, actual.String(), d.sortStably(options.Unique))
	if stats.Runs > 0 || stats.Records != nearlySortedRecordCount {
		t.Errorf("got %d runs and %d records, expected 0 and %d", stats.Runs, stats.Records, nearlySortedRecordCount)
	}
	requireAllClosed(t, disk)
	if options.Reducers > 1 { // with a work directory, the sort makes runs
		options.WorkDir = "/work"
		must(sortFile(t, "/d/expected", "/d/in", options))(t)
		if !slices.Equal(partitions, readPartitions(disk, "/d/expected")) {
			t.Error("the partitions differ from those of an ordinary sort")
		}
	}
}

func TestSortedInputIsReadOnce(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"sorted", "late", "tail", "concatenated"} {
		d := makeOrderedDataset(newRandom(1), "lines", nearlySortedOrders[order], 3*nearlySortedRecordCount)
		disk, options := newDisk(d)
		options.Memory = 4 * nearlySortedMemory
		var readSize atomic.Int64
		disk.AfterRead = func(_ string, p []byte) { readSize.Add(int64(len(p))) }
		stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
		if ratio := float64(readSize.Load()) / float64(stats.Bytes); stats.Runs > 0 || ratio > 1.15 {
			t.Errorf("%s: made %d runs and read %.2f times the input", order, stats.Runs, ratio)
		}
	}
}

// TestWrongOrderPredictionsDoNotChangeTheResult adds what no sample shows to sorted input.
func TestWrongOrderPredictionsDoNotChangeTheResult(t *testing.T) {
	t.Parallel()
	const n = 8000
	for seed := range scaleCaseCount(60) {
		r := newRandom(seed)
		strayRate := pickRandom(r, 20, 300, 3000)
		divisor := pickRandom(r, 1, 50, n)
		formatName := pickRandom(r, "fixed", "lines", "numbers", "csv", "jsonl")
		d := makeOrderedDataset(r, formatName, func(r *rand.Rand, i, n int) int {
			if r.IntN(strayRate) == 0 {
				return r.IntN(n)
			}
			return i / divisor
		}, n)
		for i := 0; formatName == "csv" && i < n; i += 1 + r.IntN(strayRate) { // lines in quotes that look like records
			d.records[i] = bytes.Replace(d.records[i], []byte(", "), bytes.Repeat([]byte("\n1,x"), 1+r.IntN(200)), 1)
		}
		header := orderedFormats[formatName].header
		disk, options := newDisk(d)
		disk.Put("/d/in", append([]byte(header), d.joinRecords()...))
		options.Memory = pickRandom[int64](r, 100<<10, 300<<10, nearlySortedMemory)
		options.Parallel = pickRandom(r, 1, 3)
		options.Unique = r.IntN(3) == 0
		stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
		requireEqual(t, readPartitions(disk, "/d/out")[0], header+d.sortStably(options.Unique))
		if stats.Records != n || len(disk.Contents()) != 2 {
			t.Fatalf("seed %d: counted %d records, and left %d files", seed, stats.Records, len(disk.Contents()))
		}
		requireAllClosed(t, disk)
	}
}

func TestInvalidRecordInSortedInputIsReportedWithItsLine(t *testing.T) {
	t.Parallel()
	d := makeOrderedDataset(newRandom(1), "jsonl", nearlySortedOrders["reversed"], nearlySortedRecordCount)
	d.records[4321] = []byte("{\n")
	d.records[15_432] = []byte("{\n")
	disk, options := newDisk(d)
	options.Memory = nearlySortedMemory
	_, err := sortFile(t, "/d/out", "/d/in", options)
	if !errors.Is(err, sortengine.ErrBadInput) || !strings.Contains(err.Error(), "/d/in:4322:") {
		t.Errorf("got %v, expected ErrBadInput for line 4322", err)
	}
	if _, exists := disk.Contents()["/d/out"]; exists {
		t.Error("the failed sort left an output")
	}
}

// TestStreamsThatMayAffectTheInputGetNoEarlyOutput uses real files, since it depends on their identity.
func TestStreamsThatMayAffectTheInputGetNoEarlyOutput(t *testing.T) {
	t.Parallel()
	d := makeOrderedDataset(newRandom(1), "lines", nearlySortedOrders["reversed"], 300_000)
	expected := d.sortStably(false)
	for name, isIndependent := range map[string]bool{"other file": true, "the input": false, "writer": false} {
		inputPath := filepath.Join(t.TempDir(), "in")
		if err := os.WriteFile(inputPath, d.joinRecords(), 0o600); err != nil {
			t.Fatal(err)
		}
		outputPath := inputPath
		if isIndependent {
			outputPath += ".sorted"
		}
		file := must(os.OpenFile(outputPath, os.O_WRONLY|os.O_CREATE, 0o600))(t)
		out := sortengine.Output{Writer: file}
		if name == "writer" {
			out.Writer = io.NewOffsetWriter(file, 0)
		}
		stats := must(sortengine.Sort(t.Context(), out, sortengine.Files(inputPath), sortengine.Options{}))(t)
		if err := file.Close(); err != nil || isIndependent != (stats.Runs == 0) {
			t.Errorf("%s: made %d runs; error: %v", name, stats.Runs, err)
		}
		requireEqual(t, string(must(os.ReadFile(outputPath))(t)), expected)
	}
}

// makeDatasetWithStrayRecord returns the least data that is sorted in chunks, after a wrong prediction.
func makeDatasetWithStrayRecord() dataset {
	return makeOrderedDataset(nil, "fixed", func(_ *rand.Rand, i, n int) int {
		if i == n/5 {
			return 5
		}
		return i
	}, 4400)
}

package sortengine_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// A groupingFormat writes each partition as its index, and then the keys with
// their last payloads. A key is the first two bytes of a line.
type groupingFormat struct {
	// Prefix starts the file name of each partition.
	Prefix string
}

func init() { record.Register[groupingFormat]("grouping") }

func (groupingFormat) Layout() record.Layout {
	return record.Layout{Terminator: "\n", Seekable: true, Header: []byte("header\n")}
}

func (groupingFormat) Next(data []byte) int { return bytes.IndexByte(data, '\n') + 1 }
func (groupingFormat) Cut(data []byte) int  { return bytes.LastIndexByte(data, '\n') + 1 }

func (groupingFormat) Encode(dst *record.Batch, split record.Split) error {
	for line := range bytes.Lines(split.Data) {
		dst.Add(line[:2], line)
	}
	return nil
}

func (f groupingFormat) PartName(partition int) string {
	return fmt.Sprintf("%s%05d", f.Prefix, partition)
}

func (groupingFormat) Reduce(w io.Writer, partition int, next func() (record.Items, error)) error {
	lastLines := map[string]string{}
	items, err := next()
	for ; items.Len() > 0; items, err = next() {
		for i := range items.Len() {
			key, line := items.At(i)
			lastLines[string(key)] = string(line)
		}
	}
	if err == nil {
		_, err = io.WriteString(w, formatGroups(partition, lastLines))
	}
	return err
}

func formatGroups(partition int, lastLines map[string]string) string {
	return fmt.Sprintln("partition", partition) + strings.Join(slices.Sorted(maps.Values(lastLines)), "")
}

// makeGroupedDataset also returns the last line of each key.
func makeGroupedDataset(prefix string) (dataset, map[string]string) {
	d := dataset{format: groupingFormat{prefix}, compare: func(a, b []byte) int { return bytes.Compare(a[:2], b[:2]) }}
	lastLines := map[string]string{}
	r := newRandom(1)
	for i := range 15_000 {
		line := fmt.Sprintf("%02x %d\n", r.IntN(256), i)
		d.records = append(d.records, []byte(line))
		lastLines[line[:2]] = line
	}
	return d, lastLines
}

// reducerRunners sort /d/in to /d/out with a work directory.
var reducerRunners = map[string]func(*testing.T, *storagetest.FS, sortengine.Options){
	"one call": func(t *testing.T, _ *storagetest.FS, options sortengine.Options) {
		must(sortFile(t, "/d/out", "/d/in", options))(t)
	},
	"task by task": func(t *testing.T, disk *storagetest.FS, options sortengine.Options) {
		out := sortengine.Output{Path: "/d/out"}
		tasks := must(sortengine.Plan(t.Context(), out, sortengine.Files("/d/in"), options))(t)
		if tasks.Reduces != max(1, options.Reducers) {
			t.Errorf("got %d reduce tasks, expected one for each partition", tasks.Reduces)
		}
		for _, stage := range stages {
			for _, index := range newRandom(1).Perm(tasks.Count(stage)) {
				resources := sortengine.Options{Storage: disk, WorkDir: "/work", Memory: options.Memory}
				must(sortengine.RunTask(t.Context(), sortengine.Task{Stage: stage, Index: index}, resources))(t)
			}
		}
	},
	"resumed in the map stage": resumeOnceExists("/work/draft-00000.json"),
	"resumed in the reduce stage": func(t *testing.T, _ *storagetest.FS, options sortengine.Options) {
		must(0, runPlannedTasks(t, planSort(t, options), options, sortengine.StageMap))(t)
		must(sortengine.RunTask(t.Context(), sortengine.Task{Stage: sortengine.StageReduce}, options))(t)
		if stats := must(sortFile(t, "/d/out", "/d/in", options))(t); stats.TasksReused == 0 {
			t.Error("no task was reused")
		}
	},
	"resumed before publishing": resumeOnceExists("/work/committing.json"),
	"resumed after publishing":  resumeOnceExists("/d/out"),
	"resumed when done":         resumeOnceExists("/work/done.json"),
}

func resumeOnceExists(path string) func(*testing.T, *storagetest.FS, sortengine.Options) {
	return func(t *testing.T, disk *storagetest.FS, options sortengine.Options) {
		interruptOnceExists(t, disk, path, "/d/out", options)
		if stats := must(sortFile(t, "/d/out", "/d/in", options))(t); stats.TasksReused == 0 {
			t.Error("no task was reused")
		}
	}
}

func TestReducerWritesTheSameFilesWithAWorkDir(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		prefix       string
		reducerCount int
		compression  sortengine.Compression
	}{
		{"part-r-", 0, sortengine.None},
		{"part-r-", 0, sortengine.Gzip},
		{"part-r-", 2, sortengine.None},
		{"group-", 1, sortengine.None},
		{"group-", 5, sortengine.Gzip},
	} {
		d, _ := makeGroupedDataset(c.prefix)
		setUp := func() (*storagetest.FS, sortengine.Options) {
			disk, options := newDisk(d)
			options.Memory = 64 << 10
			options.Parallel = 3
			options.Reducers = c.reducerCount
			options.OutputCompression = c.compression
			if c.compression != sortengine.None {
				options.Memory = 32 << 20
			}
			return disk, options
		}
		disk, options := setUp()
		must(sortFile(t, "/d/out", "/d/in", options))(t)
		expected := filterByPrefix(disk.Contents(), "/d/out")
		if count := len(filterByPrefix(expected, "/d/out/"+c.prefix)); count != c.reducerCount {
			t.Fatalf("%+v: got %d files with the format's names", c, count)
		}
		for name, run := range reducerRunners {
			t.Run(fmt.Sprintf("%v/%s", c, name), func(t *testing.T) {
				disk, options := setUp()
				options.WorkDir = "/work"
				run(t, disk, options)
				if actual := filterByPrefix(disk.Contents(), "/d/out"); !maps.Equal(actual, expected) {
					t.Errorf("files %v differ from those without a work directory", slices.Sorted(maps.Keys(actual)))
				}
				requireAllClosed(t, disk)
			})
		}
	}
}

func TestResumedReducerRejectsAModifiedOutput(t *testing.T) {
	t.Parallel()
	d, _ := makeGroupedDataset("group-")
	disk, options := newDisk(d)
	options.Memory = 64 << 10
	options.Reducers = 2
	options.WorkDir = "/work"
	interruptOnceExists(t, disk, "/d/out", "/d/out", options)
	disk.Put("/d/out/group-00001", []byte("modified"))
	if _, err := sortFile(t, "/d/out", "/d/in", options); !errors.Is(err, sortengine.ErrOptions) {
		t.Errorf("got %v, expected ErrOptions", err)
	}
	requireEqual(t, disk.Contents()["/d/out/group-00001"], "modified")
}

func TestMergeWithAReducerUsesNoTemporarySpace(t *testing.T) {
	t.Parallel()
	d, lastLines := makeGroupedDataset("")
	disk, options := newDisk(d)
	options.Memory = 64 << 10
	for i, records := range slices.Collect(slices.Chunk(d.records, 5000)) {
		sorted := dataset{records: records, compare: d.compare}.sortStably(false)
		disk.Put(fmt.Sprint("/d/sorted/", i), []byte(sorted))
	}
	disk.Unsupported = []string{"scratch"}
	out := sortengine.Output{Path: "/d/out"}
	stats := must(sortengine.Merge(t.Context(), out, sortengine.Files("/d/sorted"), options))(t)
	requireEqual(t, disk.Contents()["/d/out"], "header\n"+formatGroups(0, lastLines))
	if stats.Runs != 0 || stats.BytesSpilled != 0 {
		t.Errorf("got %d runs and %d spilled bytes, expected none", stats.Runs, stats.BytesSpilled)
	}
}

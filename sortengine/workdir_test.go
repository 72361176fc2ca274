package sortengine_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// A commitCase is a kind of output, with the file that a test replaces in it.
type commitCase struct {
	options      sortengine.Options
	output, file string
	// usesTasks runs the map and reduce tasks one by one, so that the commit joins their outputs.
	usesTasks bool
}

var commitCases = map[string]commitCase{
	"file": {output: "/d/out", file: "/d/out"},
	"gzip": {output: "/d/out.gz", file: "/d/out.gz", options: sortengine.Options{Memory: 12 << 20}},
	"UTF-16": {
		output: "/d/out", file: "/d/out", options: sortengine.Options{Format: record.CSV{Encoding: "utf-16le"}},
	},
	"gzip partitions": {
		output: "/d/out", file: "/d/out/part-r-00001.gz",
		options: sortengine.Options{Reducers: 2, OutputCompression: sortengine.Gzip, Memory: 12 << 20},
	},
	"concatenated": {output: "/d/out", file: "/d/out/part-r-00000", options: sortengine.Options{Reducers: 1}},
	"renamed":      {output: "/d/out", file: "/d/out/part-r-00003", options: sortengine.Options{Reducers: 4}},
}

func (c commitCase) setUp(t *testing.T) (*storagetest.FS, sortengine.Options) {
	input := []byte("name\n")
	for r := newRandom(1); len(input) < 40<<10; {
		input = fmt.Appendf(input, "row%0100d\n", r.Uint32())
	}
	if c.options.Format != nil {
		input = []byte(strings.Join(strings.Split(string(input), ""), "\x00") + "\x00")
	}
	disk := storagetest.New(testAlignment)
	disk.Put("/d/in", input)
	options := c.options
	options.Storage = disk
	options.Memory = max(options.Memory, 64<<10)
	options.WorkDir = "/work"
	if c.usesTasks {
		output := sortengine.Output{Path: c.output}
		tasks := must(sortengine.Plan(t.Context(), output, sortengine.Files("/d/in"), options))(t)
		must(0, runPlannedTasks(t, tasks, options, sortengine.StageMap, sortengine.StageReduce))(t)
	}
	return disk, options
}

// interruptOnceExists runs a sort whose operations all fail from the first directory sync after path exists.
func interruptOnceExists(t *testing.T, disk *storagetest.FS, path, output string, options sortengine.Options) {
	t.Helper()
	var exists atomic.Bool
	disk.Before = func(op, _ string) error {
		if op == "syncdir" && len(filterByPrefix(disk.Contents(), path)) > 0 {
			exists.Store(true)
		}
		if exists.Load() {
			return syscall.EIO
		}
		return nil
	}
	if _, err := sortFile(t, output, "/d/in", options); !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v, expected EIO", err)
	}
	disk.Before = nil
}

func TestInterruptedCommitReplacesOnlyItsOwnOutput(t *testing.T) {
	t.Parallel()
	cases := maps.Clone(commitCases)
	for name, c := range commitCases {
		c.usesTasks = true
		cases[name+" from tasks"] = c
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			checkRejected := func(disk *storagetest.FS, options sortengine.Options, content string) {
				t.Helper()
				disk.Put(c.file, []byte(content))
				if _, err := sortFile(t, c.output, "/d/in", options); !errors.Is(err, sortengine.ErrExists) {
					t.Fatalf("got %v, expected ErrExists", err)
				}
				requireEqual(t, disk.Contents()[c.file], content)
			}
			disk, options := c.setUp(t)
			interruptOnceExists(t, disk, c.output, c.output, options)
			expected := disk.Contents()[c.file]
			if stats := must(sortFile(t, c.output, "/d/in", options))(t); stats.TasksReused == 0 {
				t.Error("no task was reused")
			}
			requireEqual(t, disk.Contents()[c.file], expected)

			disk, options = c.setUp(t)
			interruptOnceExists(t, disk, c.output, c.output, options)
			checkRejected(disk, options, strings.Repeat("x", len(expected)))

			disk, options = c.setUp(t)
			interruptOnceExists(t, disk, "/work/committing.json", c.output, options)
			checkRejected(disk, options, "unrelated")
			options.Force = true
			must(sortFile(t, c.output, "/d/in", options))(t)
			requireEqual(t, disk.Contents()[c.file], expected)
		})
	}
}

func TestCommitPreservesFileCreatedAfterMarker(t *testing.T) {
	c := commitCases["file"]
	disk, options := c.setUp(t)
	var once sync.Once
	disk.Before = func(op, _ string) error {
		if op == "syncdir" && disk.Contents()["/work/committing.json"] != "" {
			once.Do(func() { disk.Put(c.file, []byte("unrelated")) })
		}
		return nil
	}
	if _, err := sortFile(t, c.output, "/d/in", options); !errors.Is(err, sortengine.ErrExists) {
		t.Errorf("got %v, expected ErrExists", err)
	}
	requireEqual(t, disk.Contents()[c.file], "unrelated")
}

// measureAllocation returns the heap bytes that f allocates. The test must not be parallel.
func measureAllocation(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestUnrelatedPlanFileIsANameConflict(t *testing.T) {
	for _, content := range []string{"", "buy milk\n", `{"Version":2,"steps":[]}`, strings.Repeat("[1]\n", 8<<20)} {
		disk, options := newDisk(makeTeraDataset(3, 3))
		disk.Put("/work/plan.json", []byte(content))
		options.WorkDir = "/work"
		var errs [2]error
		allocated := measureAllocation(func() {
			_, errs[0] = sortFile(t, "/d/out", "/d/in", options)
			errs[1] = sortengine.Clean(options)
		})
		for _, err := range errs {
			if !errors.Is(err, sortengine.ErrOptions) ||
				!strings.Contains(err.Error(), "plan.json: the job needs this name") {
				t.Errorf("%.20q: got %v", content, err)
			}
		}
		if allocated > 1<<20 {
			t.Errorf("%.20q: allocated %d bytes", content, allocated)
		}
		requireEqual(t, disk.Contents()["/work/plan.json"], content)
	}
}

// editDocument replaces the first match of pattern in a document's body, and updates the checksum.
func editDocument(t *testing.T, disk *storagetest.FS, path, pattern, replacement string) {
	t.Helper()
	var envelope struct {
		Job  string
		Body jsontext.Value
	}
	must(0, json.Unmarshal([]byte(disk.Contents()[path]), &envelope))(t)
	match := regexp.MustCompile(pattern).FindIndex(envelope.Body)
	if match == nil {
		t.Fatalf("%s does not match %s", path, pattern)
	}
	body := string(envelope.Body[:match[0]]) + replacement + string(envelope.Body[match[1]:])
	const template = `{"Version":1,"Job":%q,"Check":"%016x","Body":%s}`
	disk.Put(path, fmt.Appendf(nil, template, envelope.Job, xxhash.Sum64String(body), body))
}

// runPlannedTasks runs all tasks of the given stages.
func runPlannedTasks(
	t *testing.T, tasks sortengine.Tasks, options sortengine.Options, stages ...sortengine.Stage,
) error {
	for _, stage := range stages {
		for index := range tasks.Count(stage) {
			_, err := sortengine.RunTask(t.Context(), sortengine.Task{Stage: stage, Index: index}, options)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func planSort(t *testing.T, options sortengine.Options) sortengine.Tasks {
	t.Helper()
	return must(sortengine.Plan(t.Context(), sortengine.Output{Path: "/d/out"}, sortengine.Files("/d/in"), options))(t)
}

func TestInconsistentDocumentsAreRejected(t *testing.T) {
	for _, c := range []struct {
		document, pattern, replacement string
		expected                       error
	}{
		{"plan", `"Reducers":0`, `"Reducers":4000000000000`, sortengine.ErrCorrupt},
		{"plan", `"Groups":0,"Bands":0`, `"Groups":4000000000000,"Bands":1`, sortengine.ErrCorrupt},
		{"plan", `"Bands":0`, `"Bands":1`, sortengine.ErrCorrupt},
		{"plan", `"PartOf":\[0`, `"PartOf":[7`, sortengine.ErrCorrupt},
		{"plan", `"Borders":\[[^]]*\]`, `"Borders":[]`, sortengine.ErrCorrupt},
		{"plan", `"Input":0`, `"Input":1`, sortengine.ErrCorrupt},
		{"plan", `"Codec":0`, `"Codec":9`, sortengine.ErrCorrupt},
		{"plan", `"Inputs":\[\{`, `"Inputs":[` + strings.Repeat("{},", 1<<20) + "{", sortengine.ErrMemory},
		{"plan", `"Codec"`, `"Padding":"` + strings.Repeat("x", 40<<20) + `","Codec"`, sortengine.ErrMemory},
		{"plan", `"Batch":\d+`, `"Batch":-1`, sortengine.ErrCorrupt},
		{"plan", `"Groups"`, `"Drafted":99,"Groups"`, sortengine.ErrCorrupt},
		{"reduce-00000", `"File":"`, `"Offset":-1,"File":"`, sortengine.ErrCorrupt},
		{"map-00000", `"Runs":\[`, `"Runs":[{},`, sortengine.ErrCorrupt},
		{"map-00000", `"MaxKey":\d+`, `"MaxKey":-99`, sortengine.ErrCorrupt},
		{"map-00000", `"MaxItems":\d+`, `"MaxItems":4611686018427387904`, sortengine.ErrCorrupt},
		{"map-00000", `"MaxLoad":\d+`, `"MaxLoad":2000000000`, sortengine.ErrMemory},
		{"map-00000", `"File":"`, `"File":"../`, sortengine.ErrCorrupt},
		{"reduce-00000", `"File":"`, `"File":"../`, sortengine.ErrCorrupt},
	} {
		t.Run(fmt.Sprintf("%s %.40s", c.document, c.replacement), func(t *testing.T) {
			disk, options := newDisk(makeTeraDataset(3, 400))
			options.WorkDir = "/work"
			tasks := planSort(t, options)
			finishedCount := map[string]int{"map-00000": 1, "reduce-00000": 3}[c.document]
			must(0, runPlannedTasks(t, tasks, options, stages[:finishedCount]...))(t)
			editDocument(t, disk, "/work/"+c.document+".json", c.pattern, c.replacement)
			var err error
			allocated := measureAllocation(func() { err = runPlannedTasks(t, tasks, options, stages...) })
			if !errors.Is(err, c.expected) || allocated > 20<<20 {
				t.Errorf("got %v after allocating %d bytes, expected %v", err, allocated, c.expected)
			}
		})
	}
}

func TestRequestsAreComparedByValue(t *testing.T) {
	d := makeLineDataset(newRandom(1), "uniform", 100, 20)
	disk, options := newDisk(d)
	options.WorkDir = "/work"
	options.Splits = [][]byte{}
	must(0, runPlannedTasks(t, planSort(t, options), options, sortengine.StageMap))(t)
	editDocument(t, disk, "/work/plan.json", `"Stable":false,`, "") // as a release without the field writes it

	for name, change := range map[string]func(*sortengine.Options){
		"Format": func(o *sortengine.Options) { o.Format = record.Lines{Stable: true} },
		"Splits": func(o *sortengine.Options) { o.Splits = nil },
		"Unique": func(o *sortengine.Options) { o.Unique = true },
	} {
		changed := options
		change(&changed)
		if _, err := sortFile(t, "/d/out", "/d/in", changed); !errors.Is(err, sortengine.ErrOptions) {
			t.Errorf("with another %s: got %v, expected ErrOptions", name, err)
		}
	}
	if stats := must(sortFile(t, "/d/out", "/d/in", options))(t); stats.TasksReused != 1 {
		t.Errorf("%d tasks were reused, expected 1", stats.TasksReused)
	}
	requireEqual(t, disk.Contents()["/d/out/part-r-00000"], d.sortStably(false))
}

// Wrappers of a built-in format.
type (
	reducingWrapper  struct{ record.Lines }
	encodingWrapper  struct{ record.Lines }
	nestedWrapper    struct{ *encodingWrapper }
	interfaceWrapper struct{ record.Format }
	emptyWrapper     struct{ record.Lines }
	preparingWrapper struct{ encodingWrapper }
)

func (reducingWrapper) PartName(int) string                                       { return "part-r-00000" }
func (reducingWrapper) Reduce(io.Writer, int, func() (record.Items, error)) error { return nil }

func (encodingWrapper) Layout() record.Layout { return record.Layout{Terminator: "\n"} }

// Encode orders lines by length.
func (encodingWrapper) Encode(dst *record.Batch, split record.Split) error {
	for line := range strings.Lines(string(split.Data)) {
		dst.Add([]byte{byte(len(line))}, []byte(line))
	}
	return nil
}

func (w preparingWrapper) Prepare(*record.Job) (record.Format, error) { return w, nil }

func TestWorkDirRejectsFormatsThatAPlanWouldAlter(t *testing.T) {
	record.Register[reducingWrapper]("reducing wrapper")
	record.Register[encodingWrapper]("encoding wrapper")
	record.Register[nestedWrapper]("nested wrapper")
	record.Register[interfaceWrapper]("interface wrapper")
	record.Register[emptyWrapper]("empty wrapper")
	record.Register[preparingWrapper]("preparing wrapper")
	for _, c := range []struct {
		format   record.Format
		expected string // empty if the format is rejected
	}{
		{format: reducingWrapper{}}, // the inherited Prepare would drop Reduce
		{format: encodingWrapper{}},
		{format: nestedWrapper{&encodingWrapper{}}},
		{format: interfaceWrapper{record.Lines{}}},
		{emptyWrapper{}, "aa\nb\n"},
		{preparingWrapper{}, "b\naa\n"},
	} {
		disk, options := newDisk(dataset{format: c.format, records: [][]byte{[]byte("b\naa\n")}})
		options.WorkDir = "/work"
		before := disk.Contents()
		_, err := sortFile(t, "/d/out", "/d/in", options)
		if c.expected != "" {
			requireEqual(t, must(disk.Contents()["/d/out"], err)(t), c.expected)
		} else if !errors.Is(err, sortengine.ErrOptions) || !maps.Equal(disk.Contents(), before) {
			t.Errorf("%T: got %v, expected ErrOptions before anything is written", c.format, err)
		}
	}
}

package sortengine_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// A meteredFS counts the bytes that are read from and written to the files of an FS.
type meteredFS struct {
	*storagetest.FS
	readSize, writtenSize atomic.Int64
}

type meteredFile struct {
	storage.File
	fs *meteredFS
}

func (m *meteredFS) wrapFile(file storage.File, err error) (storage.File, error) {
	if err != nil {
		return nil, err
	}
	return &meteredFile{file, m}, nil
}

func (m *meteredFS) Open(name string) (storage.File, error)   { return m.wrapFile(m.FS.Open(name)) }
func (m *meteredFS) Create(name string) (storage.File, error) { return m.wrapFile(m.FS.Create(name)) }

func (m *meteredFS) OpenWritable(name string) (storage.File, error) { return m.Open(name) }

func (m *meteredFS) CreateUnnamed(dir string) (storage.File, error) {
	return m.wrapFile(m.FS.CreateUnnamed(dir))
}

func (f *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	f.fs.readSize.Add(int64(n))
	return n, err
}

func (f *meteredFile) WriteAt(p []byte, offset int64) (int, error) {
	f.fs.writtenSize.Add(int64(len(p)))
	return f.File.WriteAt(p, offset)
}

// makeQuotedTable returns CSV with newlines in quotes. formatValue returns the key of each row.
func makeQuotedTable(rowCount int, formatValue func(row int) string) dataset {
	d := dataset{format: record.CSV{Keys: parseColumns("n")}, records: [][]byte{[]byte("n,note\n")}}
	for row := range rowCount {
		d.records = append(d.records, fmt.Appendf(nil, "%s,\"%d\n%90d\"\n", formatValue(row), row, row))
	}
	return d
}

func formatScattered(row int) string { return fmt.Sprint(row * 7919 % 10007) }

// setUpLocalJob returns a job of two map tasks and two batches, and the result of the sort without a work directory.
func setUpLocalJob(
	t *testing.T, d dataset, options sortengine.Options,
) (*storagetest.FS, sortengine.Options, sortengine.Stats) {
	t.Helper()
	disk, _ := newDisk(d)
	options.Format = d.format
	options.Storage = disk
	options.Memory = max(options.Memory, 512<<10)
	options.Parallel = 2
	options.SpillCompression = sortengine.None
	stats := must(sortFile(t, "/d/expected", "/d/in", options))(t)
	options.WorkDir = "/work"
	return disk, options, stats
}

func requireExpectedOutput(t *testing.T, disk *storagetest.FS) {
	t.Helper()
	requireEqual(t,
		strings.Join(readPartitions(disk, "/d/out"), "|"), strings.Join(readPartitions(disk, "/d/expected"), "|"))
	requireAllClosed(t, disk)
}

func TestWorkDirMakesTwoPasses(t *testing.T) {
	t.Parallel()
	records := makeTeraDataset(1, 10_001)
	table := makeQuotedTable(20_000, formatScattered)
	for name, c := range map[string]struct {
		dataset
		options     sortengine.Options
		unsupported []string
	}{
		"file":               {dataset: records},
		"unique":             {dataset: records, options: sortengine.Options{Unique: true, Verify: true}},
		"divided partitions": {dataset: records, options: sortengine.Options{Reducers: 2}},
		"partitions":         {dataset: records, options: sortengine.Options{Reducers: 7}},
		"no links":           {dataset: records, unsupported: []string{"link"}},
		"partitions, no links": {
			dataset: records, options: sortengine.Options{Reducers: 7}, unsupported: []string{"link"},
		},
		"no locks": {dataset: records, unsupported: []string{"lock", "allocate", "unnamed"}},
		"gzip": {
			dataset: records, options: sortengine.Options{OutputCompression: sortengine.Gzip, Memory: 12 << 20},
		},
		"table":            {dataset: table},
		"table partitions": {dataset: table, options: sortengine.Options{Reducers: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk, options, expected := setUpLocalJob(t, c.dataset, c.options)
			disk.Unsupported = c.unsupported
			metered := &meteredFS{FS: disk}
			options.Storage = metered
			stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
			requireExpectedOutput(t, disk)
			if stats.TasksReused != 0 || stats.Records != expected.Records || stats.RecordsOut != expected.RecordsOut ||
				!slices.Equal(stats.PartSizes, expected.PartSizes) {
				t.Errorf("got %+v, expected the counts of %+v", stats, expected)
			}
			outputSize := int64(len(strings.Join(readPartitions(disk, "/d/out"), "")))
			extraReadSize := metered.readSize.Load() - stats.Bytes - stats.BytesSpilled
			extraWrittenSize := metered.writtenSize.Load() - stats.BytesSpilled - outputSize
			if extraReadSize > stats.Bytes*3/4 || extraWrittenSize > stats.Bytes/4 {
				t.Errorf("read %d and wrote %d bytes beyond two passes over %d",
					extraReadSize, extraWrittenSize, stats.Bytes)
			}
		})
	}
}

func TestInterruptedLocalJobIsFinishedEitherWay(t *testing.T) {
	t.Parallel()
	// The sample predicts the type of the first, and not that of the second. The third has values of another type.
	tables := map[string]dataset{
		"predicted": makeQuotedTable(3000, formatScattered),
		"mispredicted": makeQuotedTable(12_000, func(row int) string {
			return formatScattered(row) + map[bool]string{true: ".000.000,5"}[row == 8000]
		}),
		"mixed": makeQuotedTable(3000, func(row int) string {
			return formatScattered(row) + map[bool]string{true: "?"}[row%500 == 499]
		}),
	}
	lines := makeQuotedTable(3000, formatScattered).records
	tables["lines"] = dataset{format: record.Lines{}, records: lines}
	for name, d := range tables {
		for _, c := range []struct {
			document     string
			reducerCount int
			unsupported  []string
		}{
			{document: "draft-00000.json"},
			{document: "draft-00000.json", reducerCount: 5},
			{document: "plan.json"},
			{document: "batch-00000.json"},
			{document: "batch-00000.json", reducerCount: 5},
			{document: "committing.json", unsupported: []string{"link"}},
		} {
			if name != "predicted" && (c.document != "draft-00000.json" || c.reducerCount > 0) {
				continue
			}
			for _, usesTasks := range []bool{false, true} {
				t.Run(fmt.Sprint(name, c, usesTasks), func(t *testing.T) {
					disk, options, expected := setUpLocalJob(t, d, sortengine.Options{Reducers: c.reducerCount})
					disk.Unsupported = c.unsupported
					interruptOnceExists(t, disk, "/work/"+c.document, "/d/out", options)
					if usesTasks {
						tasks := planSort(t, options)
						must(0, runPlannedTasks(t, tasks, options, stages...))(t)
						requireExpectedOutput(t, disk)
					}
					stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
					requireExpectedOutput(t, disk)
					if stats.TasksReused == 0 && name != "mispredicted" || stats.Records != expected.Records ||
						!reflect.DeepEqual(stats.OtherValues, expected.OtherValues) {
						t.Errorf("got %+v, expected reused tasks and the counts of %+v", stats, expected)
					}
				})
			}
		}
		t.Run(name+" uninterrupted", func(t *testing.T) {
			disk, options, expected := setUpLocalJob(t, d, sortengine.Options{})
			stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
			requireExpectedOutput(t, disk)
			if !reflect.DeepEqual(stats.OtherValues, expected.OtherValues) {
				t.Errorf("got other values %v, expected %v", stats.OtherValues, expected.OtherValues)
			}
		})
	}
}

func TestDraftKeepsThePartitionsOfSeveralInputs(t *testing.T) {
	t.Parallel()
	d := makeLineDataset(newRandom(1), "hot", 30_000, 200)
	disk, options := newDisk(d)
	for i, lines := range slices.Collect(slices.Chunk(d.records, 7000)) {
		content := dataset{records: lines}.joinRecords()
		disk.Put(fmt.Sprint("/d/many/", 2*i), content[:len(content)-1]) // without its last newline
		disk.Put(fmt.Sprint("/d/many/", 2*i+1), nil)
	}
	options.Memory = 64 << 10
	options.Reducers = 5
	must(sortFile(t, "/d/expected", "/d/many", options))(t)
	options.WorkDir = "/work"
	must(sortFile(t, "/d/out", "/d/many", options))(t)
	requireExpectedOutput(t, disk)
}

func findSharedFile(t *testing.T, disk *storagetest.FS) string {
	t.Helper()
	return must(disk.Glob("/work/reduce-00000.*.part"))(t)[0]
}

func TestResumedJobAppendsToTheSharedFile(t *testing.T) {
	t.Parallel()
	d := makeTeraDataset(2, 3001)
	for name, c := range map[string]struct {
		change      func(content string) string
		unsupported []string
		expected    error
	}{
		"with the rest of a killed batch": {change: func(s string) string { return s + strings.Repeat("x", 1<<20) }},
		"corrupt":                         {change: func(s string) string { return "x" + s[1:] }},
		"truncated": {
			change: func(s string) string { return s[:len(s)-1] }, expected: sortengine.ErrCorrupt,
		},
		"copied without locks": {change: strings.Clone, unsupported: []string{"lock"}},
	} {
		t.Run(name, func(t *testing.T) {
			disk, options, _ := setUpLocalJob(t, d, sortengine.Options{})
			disk.Unsupported = c.unsupported
			interruptOnceExists(t, disk, "/work/batch-00000.json", "/d/out", options)
			sharedFile := findSharedFile(t, disk)
			disk.Put(sharedFile, []byte(c.change(disk.Contents()[sharedFile])))
			metered := &meteredFS{FS: disk}
			options.Storage = metered
			stats, err := sortFile(t, "/d/out", "/d/in", options)
			if !errors.Is(err, c.expected) || (err == nil) != (len(readPartitions(disk, "/d/out")) > 0) {
				t.Fatalf("got %v, expected %v, and an output only on success", err, c.expected)
			} else if err != nil {
				return
			}
			requireEqual(t, disk.Contents()["/d/out"], d.sortStably(false))
			if size := metered.writtenSize.Load(); size > stats.Bytes != (c.unsupported != nil || name == "corrupt") {
				t.Errorf("the rerun wrote %d bytes for an output of %d", size, stats.Bytes)
			}
		})
	}
}

// One run is suspended at each of its writes to the shared file in turn, while a
// second finishes the job and the user overwrites the output in place.
func TestLateAttemptNeverModifiesThePublishedOutput(t *testing.T) {
	t.Parallel()
	d := makeTeraDataset(2, 401)
	expected := d.sortStably(false)
	for _, unsupported := range [][]string{nil, {"lock"}} {
		finishedCount := 0
		for index, reached := int64(1), true; reached; index++ {
			disk, options := newDisk(d)
			disk.Unsupported = unsupported
			options.Memory = 64 << 10
			options.WorkDir = "/work"
			var published storage.File
			var count atomic.Int64
			var suspension sync.Mutex
			suspended := &suspendedFS{FS: disk}
			suspended.wait = func() {
				suspension.Lock()
				defer suspension.Unlock()
				if count.Add(1) != index || len(filterByPrefix(disk.Contents(), "/work/.terasort-commit")) > 0 {
					return
				}
				if _, err := sortFile(t, "/d/out", "/d/in", options); err != nil {
					t.Errorf("operation %d: the second run failed: %v", index, err)
					return
				}
				published, _ = disk.OpenWritable("/d/out")
				if content, _ := io.ReadAll(io.NewSectionReader(published, 0, 1<<20)); string(content) != expected {
					t.Errorf("operation %d: the second run published a wrong output", index)
				}
				_, _ = published.WriteAt([]byte(strings.Repeat("u", len(expected))), 0)
			}
			late := options
			late.Storage = suspended
			_, _ = sortFile(t, "/d/out", "/d/in", late) // it may fail, since its plan is gone
			if reached = count.Load() >= index; published != nil {
				finishedCount++
				requireEqual(t, disk.Contents()["/d/out"], strings.Repeat("u", len(expected)))
				must(0, published.Close())(t)
			}
		}
		if finishedCount == 0 {
			t.Error("the second run never finished the job")
		}
	}
}

// A suspendedFS calls wait before each write to a file, and before opening one for writing.
type suspendedFS struct {
	*storagetest.FS
	wait func()
}

type suspendedFile struct {
	storage.File
	wait func()
}

func (s *suspendedFS) OpenWritable(name string) (storage.File, error) {
	s.wait()
	file, err := s.FS.OpenWritable(name)
	if err != nil {
		return nil, err
	}
	return &suspendedFile{file, s.wait}, nil
}

func (f *suspendedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.wait()
	return f.File.WriteAt(p, offset)
}

func TestInvalidRecordLeavesNoDraft(t *testing.T) {
	d := makeQuotedTable(1000, formatScattered)
	d.records = append(d.records, []byte("1,\"unclosed\n"))
	disk, options := newDisk(d)
	options.Memory = 512 << 10
	options.WorkDir = "/work"
	_, err := sortFile(t, "/d/out", "/d/in", options)
	names := slices.Sorted(maps.Keys(filterByPrefix(disk.Contents(), "/work/")))
	if !errors.Is(err, sortengine.ErrBadInput) || !slices.Equal(names, []string{"/work/"}) {
		t.Errorf("got %v and the files %v, expected ErrBadInput and none", err, names)
	}
}

func TestRandomOrderingResumesWithTheSeedOfTheDraft(t *testing.T) {
	t.Parallel()
	d := makeQuotedTable(3000, formatScattered)
	d.format = record.Lines{Ordering: record.Random}
	disk, options, _ := setUpLocalJob(t, d, sortengine.Options{})
	interruptOnceExists(t, disk, "/work/draft-00000.json", "/d/out", options)
	var draft struct {
		Body struct {
			Format struct{ Settings record.Lines }
		}
	}
	must(0, json.Unmarshal([]byte(disk.Contents()["/work/draft.json"]), &draft))(t)
	if stats := must(sortFile(t, "/d/out", "/d/in", options))(t); stats.TasksReused == 0 {
		t.Error("the rerun reused no task")
	}
	options.WorkDir = ""
	options.Force = true
	options.Format = record.Lines{Ordering: record.Random, Seed: draft.Body.Format.Settings.Seed}
	must(sortFile(t, "/d/expected", "/d/in", options))(t)
	requireExpectedOutput(t, disk)
}

// Two plans of one command have different task boundaries. The files of a task of the first appear in the second.
func TestLateResultOfAnotherPlanIsRejected(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stage       sortengine.Stage
		sharesDraft bool
	}{
		"map-00001":    {stage: stages[0]},
		"reduce-00000": {stage: "reduce", sharesDraft: true},
	} {
		t.Run(name, func(t *testing.T) {
			disk, options, _ := setUpLocalJob(t, makeTeraDataset(1, 10_001), sortengine.Options{})
			options.Memory = 128 << 10
			interruptOnceExists(t, disk, "/work/draft-00000.json", "/d/out", options)
			draftFiles := filterByPrefix(disk.Contents(), "/work/")
			tasks := planSort(t, options)
			must(0, runPlannedTasks(t, tasks, options, stages[:slices.Index(stages, c.stage)+1]...))(t)
			lateFiles := filterByPrefix(disk.Contents(), "/work/"+name)
			must(0, storage.RemoveAll(disk, "/work"))(t)
			options.Memory = 512 << 10
			if c.sharesDraft {
				delete(draftFiles, "/work/")
				for path, content := range draftFiles {
					disk.Put(path, []byte(content))
				}
			} else {
				interruptOnceExists(t, disk, "/work/draft-00000.json", "/d/out", options)
			}
			planSort(t, options)
			for path, content := range lateFiles {
				disk.Put(path, []byte(content))
			}
			if _, err := sortFile(t, "/d/out", "/d/in", options); !strings.Contains(fmt.Sprint(err), "another job") {
				t.Errorf("got %v, expected an error about another job", err)
			}
		})
	}
}

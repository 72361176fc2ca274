package sortengine_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/internal/testenv"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

var stages = []sortengine.Stage{
	sortengine.StageMap, sortengine.StageMerge, sortengine.StageReduce, sortengine.StageCommit,
}

// runTasks runs a plan's tasks in random order, and some of them twice at once.
// It first tries each stage too early.
func runTasks(t *testing.T, r *rand.Rand, disk *storagetest.FS, tasks sortengine.Tasks) {
	t.Helper()
	run := func(stage sortengine.Stage, i int, memory int64) error {
		options := sortengine.Options{Storage: disk, WorkDir: "/work", Memory: memory, Parallel: 2}
		_, err := sortengine.RunTask(t.Context(), sortengine.Task{Stage: stage, Index: i}, options)
		return err
	}
	for n, stage := range stages {
		for _, later := range stages[n+1:] {
			if tasks.Count(stage) == 0 || tasks.Count(later) == 0 {
				continue
			}
			err := run(later, 0, 1<<20)
			if !errors.Is(err, sortengine.ErrOptions) || !strings.Contains(err.Error(), "has not finished") {
				t.Fatalf("%s before %s: %v", later, stage, err)
			}
		}
		for n, i := range r.Perm(tasks.Count(stage)) {
			var attempts errgroup.Group
			for range 1 + max(0, 1-n/3) {
				memory := pickRandom[int64](r, 128<<10, 1<<20)
				attempts.Go(func() error { return run(stage, i, memory) })
			}
			if err := attempts.Wait(); err != nil {
				t.Fatalf("%s task %d: %v", stage, i, err)
			}
		}
	}
}

// checkPlannedSortEqualsDirectSort returns the task counts of the plan.
func checkPlannedSortEqualsDirectSort(
	t *testing.T, r *rand.Rand, input []byte, options sortengine.Options,
) sortengine.Tasks {
	t.Helper()
	disk := storagetest.New(testAlignment)
	disk.Put("/d/in", input)
	options.Storage = disk
	options.Memory = 1 << 20
	options.MaxRecord = 1000
	must(sortFile(t, "/d/expected", "/d/in", options))(t)
	options.WorkDir = "/work"
	options.Memory = 20 << 10
	tasks := planSort(t, options)
	runTasks(t, r, disk, tasks)
	requireEqual(
		t, strings.Join(readPartitions(disk, "/d/out"), "|"), strings.Join(readPartitions(disk, "/d/expected"), "|"),
	)
	if remaining := filterByPrefix(disk.Contents(), "/work/"); len(remaining) != 3 {
		t.Errorf("the work directory holds %d files", len(remaining))
	}
	requireAllClosed(t, disk)
	return tasks
}

func TestTasksOfEveryFormat(t *testing.T) {
	t.Parallel()
	r := newRandom(1)
	csv := []byte("name,n\n")
	jsonl := []byte{}
	for range 4000 {
		csv = fmt.Appendf(csv, "\"a\n%d\",%d\n", r.Uint32(), r.IntN(900))
		jsonl = fmt.Appendf(jsonl, `{"n":%d,"id":%d}`+"\n", r.IntN(900), r.Uint32())
	}
	keys := []record.Column{record.ParseColumn("n")}
	for _, c := range []struct {
		input   []byte
		options sortengine.Options
	}{
		{makeTeraDataset(1, 900).joinRecords(), sortengine.Options{Format: record.Fixed{}, Verify: true}},
		{makeLineDataset(r, "hot", 9000, 200).joinRecords(), sortengine.Options{Format: record.Lines{Count: true}}},
		{csv, sortengine.Options{Format: record.CSV{Keys: keys}}},
		{jsonl, sortengine.Options{Format: record.JSONL{Keys: keys}, Unique: true}},
	} {
		for _, c.options.Reducers = range []int{0, 2, 5} {
			tasks := checkPlannedSortEqualsDirectSort(t, r, c.input, c.options)
			if tasks.Maps < 3 || tasks.Reduces < 2 || tasks.Merges > 0 {
				t.Errorf("%+v: %+v", c.options, tasks)
			}
		}
	}
}

func TestFinishedJobIsRedoneIfItsOutputIsReplaced(t *testing.T) {
	d := makeTeraDataset(3, 300)
	disk, options := newDisk(d)
	options.WorkDir = "/work"
	options.Force = true
	runTasks(t, newRandom(3), disk, planSort(t, options))
	disk.Put("/d/out", d.joinRecords())
	must(sortFile(t, "/d/out", "/d/in", options))(t)
	requireEqual(t, disk.Contents()["/d/out"], d.sortStably(false))
}

func TestWorkDirPreservesUnrelatedFiles(t *testing.T) {
	for _, name := range []string{"/work/done.json", "/work/plan.json", "/work/map-00007.json"} {
		disk, options := newDisk(makeTeraDataset(3, 3))
		disk.Put(name, []byte(`{"mine":1}`))
		options.WorkDir = "/work"
		_, err := sortFile(t, "/d/out", "/d/in", options)
		if err == nil || sortengine.Clean(options) == nil || disk.Contents()[name] != `{"mine":1}` {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, options := newDisk(makeTeraDataset(3, 3))
	if err := sortengine.Clean(options); !errors.Is(err, sortengine.ErrOptions) {
		t.Error("without a work directory:", err)
	}
	options.WorkDir = "/d"
	if _, err := sortFile(t, "/d/done.json", "/d/in", options); !errors.Is(err, sortengine.ErrOptions) {
		t.Error("with the output in it:", err)
	}
}

// The job sorts two files together, with a persistent fault from each operation in turn.
func TestResumeNeverReadsOutputAsInput(t *testing.T) {
	t.Parallel()
	t.Run("over an input", func(t *testing.T) { checkResumeWithOutputAmongInputs(t, "/d/a", "/d/a", "/d/b") })
	t.Run("beside the inputs", func(t *testing.T) { checkResumeWithOutputAmongInputs(t, "/d/new", "/d") })
}

func checkResumeWithOutputAmongInputs(t *testing.T, out string, in ...string) {
	finishedCount := 0
	rejectedCount := 0
	for faultIndex, failed := int64(1), true; failed; faultIndex++ {
		var count atomic.Int64
		disk := storagetest.New(testAlignment)
		disk.Put("/d/a", []byte("c\na\n"))
		disk.Put("/d/b", []byte("b\n"))
		disk.Before = func(string, string) error {
			if count.Add(1) >= faultIndex {
				return syscall.EIO
			}
			return nil
		}
		run := func() error {
			options := sortengine.Options{Storage: disk, Memory: 64 << 10, WorkDir: "/work", Force: true}
			_, err := sortengine.Sort(t.Context(), sortengine.Output{Path: out}, sortengine.Files(in...), options)
			return err
		}
		failed = run() != nil
		disk.Before = nil
		remaining := disk.Contents()
		if remaining["/work/plan.json"] == "" {
			continue // the job has not started, or has been cleaned up
		}
		if err := run(); errors.Is(err, sortengine.ErrChanged) && remaining["/work/done.json"] == "" {
			rejectedCount++
		} else if err != nil {
			t.Fatalf("operation %d: %v", faultIndex, err)
		} else if remaining["/work/done.json"] != "" {
			finishedCount++
		}
		requireEqual(t, disk.Contents()[out], "a\nb\nc\n")
	}
	if finishedCount == 0 || rejectedCount == 0 {
		t.Errorf("%d reruns found the job finished, and %d were rejected", finishedCount, rejectedCount)
	}
}

func TestRerunPreservesFileCreatedAfterInterruptedCopy(t *testing.T) {
	disk, options := newDisk(makeTeraDataset(3, 5000))
	options.WorkDir = "/work"
	tasks := planSort(t, options)
	for _, stage := range []sortengine.Stage{sortengine.StageMap, sortengine.StageReduce} {
		for i := range tasks.Count(stage) {
			must(sortengine.RunTask(t.Context(), sortengine.Task{Stage: stage, Index: i}, options))(t)
		}
	}
	disk.Before = func(op, path string) error {
		if op == "write" && strings.HasPrefix(path, "/d") {
			return syscall.ENOSPC
		}
		return nil
	}
	if _, err := sortFile(t, "/d/out", "/d/in", options); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	disk.Before = nil
	disk.Put("/d/out", []byte("unrelated"))
	if _, err := sortFile(t, "/d/out", "/d/in", options); !errors.Is(err, sortengine.ErrExists) {
		t.Error(err)
	}
	requireEqual(t, disk.Contents()["/d/out"], "unrelated")
}

func TestCommitPreservesFileCreatedDuringCopy(t *testing.T) {
	for reducers, path := range map[int]string{0: "/d/out", 1: "/d/out/part-r-00000"} {
		for _, unsupported := range [][]string{nil, {"link"}} {
			disk, options := newDisk(makeTeraDataset(3, 2000))
			disk.Unsupported = unsupported
			options.WorkDir = "/work"
			options.Reducers = reducers
			var createOnce sync.Once
			disk.Before = func(op, file string) error {
				if op == "write" && strings.HasPrefix(file, "/d") || op == "link" && strings.HasSuffix(file, ".part") {
					createOnce.Do(func() { disk.Put(path, []byte("unrelated")) })
				}
				return nil
			}
			for range 2 {
				if _, err := sortFile(t, "/d/out", "/d/in", options); !errors.Is(err, sortengine.ErrExists) {
					t.Error(err)
				}
			}
			requireEqual(t, disk.Contents()[path], "unrelated")
		}
	}
}

func TestPlanRejectsNonUTF8Paths(t *testing.T) {
	_, options := newDisk(makeTeraDataset(3, 3))
	options.WorkDir = "/work"
	if _, err := sortFile(t, "/d/out\xFF", "/d/in", options); !errors.Is(err, sortengine.ErrOptions) {
		t.Error(err)
	}
}

func TestMergeRound(t *testing.T) {
	t.Parallel()
	r := newRandom(2)
	for _, c := range []struct {
		dataset
		unique bool
	}{
		{makeFixedDataset(r, "uniform", 55_000, record.Fixed{Size: 100, Keys: []record.Field{{Length: 2}}}), false},
		{makeLineDataset(r, "uniform", 520_000, 20), true},
	} {
		t.Run(fmt.Sprintf("%T", c.format), func(t *testing.T) {
			if c.unique {
				testenv.RequireThorough(t)
			}
			t.Parallel()
			options := sortengine.Options{Format: c.format, Unique: c.unique, Verify: true}
			if tasks := checkPlannedSortEqualsDirectSort(t, newRandom(3), c.joinRecords(), options); tasks.Merges == 0 {
				t.Errorf("%+v", tasks)
			}
		})
	}
}

// syntheticBucket adds a bucket of files whose pseudo-random content is generated on demand.
type syntheticBucket struct {
	*storagetest.FS
	fileCount int
	size      int64
	readCount *atomic.Int64
}

const syntheticInput = "s3://synthetic/in"

func (m syntheticBucket) Stat(path string) (storage.Info, error) {
	if path == syntheticInput {
		return storage.Info{Mode: fs.ModeDir}, nil
	}
	return m.FS.Stat(path)
}

func (m syntheticBucket) List(dir, prefix string) (entries []storage.Info, _ error) {
	if dir != syntheticInput {
		return m.FS.List(dir, prefix)
	}
	for i := 0; i < m.fileCount && prefix == ""; i++ {
		entries = append(entries, storage.Info{
			Name: fmt.Sprintf("part-m-%05d", i), Size: m.size, Version: strings.Repeat("e", 32),
		})
	}
	return entries, nil
}

func (m syntheticBucket) Open(path string) (storage.File, error) {
	if !strings.HasPrefix(path, syntheticInput) {
		return m.FS.Open(path)
	}
	return randomFile{syntheticBucket: m, seed: xxhash.Sum64String(path)}, nil
}

type randomFile struct {
	storage.File
	syntheticBucket syntheticBucket
	seed            uint64
}

func (randomFile) Close() error { return nil }

func (n randomFile) Stat() (storage.Info, error) {
	return storage.Info{Size: n.syntheticBucket.size, Version: strings.Repeat("e", 32)}, nil
}

func (n randomFile) ReadAt(p []byte, offset int64) (int, error) {
	n.syntheticBucket.readCount.Add(1)
	source := rand.NewPCG(n.seed, uint64(offset))
	for i := range p {
		p[i] = byte(source.Uint64())
	}
	return len(p), nil
}

// TestPlanningLargeJobs checks the task counts in docs/cluster.md.
func TestPlanningLargeJobs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fileCount, reducers int
		expected            sortengine.Tasks
		maxReads            int64
	}{
		{50, 0, sortengine.Tasks{Maps: 93, Reduces: 93}, 24_000},
		{500, 0, sortengine.Tasks{Maps: 929, Merges: 924, Reduces: 931}, 240_000},
		{50_000, 12_500, sortengine.Tasks{Maps: 12_500, Merges: 12_499, Reduces: 12_500}, 3_200_000},
	} {
		t.Run(fmt.Sprint(c.fileCount, " files"), func(t *testing.T) {
			if c.fileCount > 500 {
				testenv.RequireThorough(t)
			}
			disk := syntheticBucket{storagetest.New(4096), c.fileCount, 2e9, new(atomic.Int64)}
			disk.Put("s3://synthetic/work/notes", nil)
			options := sortengine.Options{
				Format: record.Fixed{}, Storage: disk, WorkDir: "s3://synthetic/work", Reducers: c.reducers,
				Memory: 1 << 30,
			}
			inputs := sortengine.Files(syntheticInput)
			tasks := must(sortengine.Plan(t.Context(), sortengine.Output{Path: "/out"}, inputs, options))(t)
			size := must(disk.Stat("s3://synthetic/work/plan.json"))(t).Size
			t.Logf("%d files: %+v, %d reads, a plan of %d bytes", c.fileCount, tasks, disk.readCount.Load(), size)
			c.expected.Bytes = int64(c.fileCount) * 2e9
			if tasks != c.expected || disk.readCount.Load() > c.maxReads || size > 12e6 {
				t.Errorf("expected %+v", c.expected)
			}
		})
	}
}

package sortengine_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/internal/testenv"
	"github.com/terasort/terasort/sortengine"
)

// A scenario is a spilling sort onto a destination that has old content.
type scenario struct {
	in, out     string
	reducers    int
	memory      int64
	workDir     string
	unsupported []string
	// makeDataset replaces random benchmark records. isPresorted says that its records are not spilled.
	makeDataset      func() dataset
	isPresorted      bool
	spillCompression sortengine.Compression
}

var scenarios = map[string]scenario{
	"several passes": {in: "/d/in", out: "/d/old", memory: 12 << 10},
	"nearly sorted, in place": {
		in: "/d/in", out: "/d/in", memory: 256 << 10, makeDataset: makeDatasetWithStrayRecord, isPresorted: true,
	},
	"compressed runs without keys": {
		in: "/d/in", out: "/d/old", memory: 64 << 10, makeDataset: makeDatasetWithLongKeys,
		spillCompression: sortengine.S2,
	},
	"spills in the output's blocks": {
		in: "/d/in", out: "/d/in", memory: overlayMemory, makeDataset: makeDatasetForOverlay,
	},
	"in place": {in: "/d/in", out: "/d/in"},
	"file, minimal file system": {
		in: "/d/in", out: "/d/in", unsupported: []string{"direct", "allocate", "punch", "map", "unnamed", "link"},
	},
	"new directory":          {in: "/d/in", out: "/d/new", reducers: 2},
	"directory":              {in: "/d/in", out: "/d/job", reducers: 2},
	"directory, no exchange": {in: "/d/job", out: "/d/job", reducers: 2, unsupported: []string{"exchange"}},
	"resumable file":         {in: "/d/in", out: "/d/new", workDir: "/work"},
	"resumable in place":     {in: "/d/in", out: "/d/in", workDir: "/work"},
	"resumable shared file": { // two map tasks and two batches, the second at an unaligned offset
		in: "/d/in", out: "/d/old", workDir: "/work", makeDataset: func() dataset { return makeTeraDataset(5, 401) },
	},
	"resumable without links": {in: "/d/in", out: "/d/new", workDir: "/work", unsupported: []string{"link"}},
	"resumable directory":     {in: "/d/in", out: "/d/job", reducers: 2, workDir: "/work"},
}

func (s scenario) setUp(d dataset) *storagetest.FS {
	disk, _ := newDisk(d)
	disk.Unsupported = s.unsupported
	disk.Put("/d/old", []byte("old"))
	disk.Put("/work/notes", []byte("unrelated"))
	for i, part := range slices.Collect(slices.Chunk(d.records, len(d.records)/3+1)) {
		disk.Put(fmt.Sprintf("/d/job/part-r-%05d", i), bytes.Join(part, nil))
		disk.Put(fmt.Sprintf("/d/job/.part-r-%05d.crc", i), []byte("crc\x00"))
	}
	disk.Put("/d/job/_SUCCESS", nil)
	return disk
}

func (s scenario) run(t *testing.T, d dataset, disk *storagetest.FS) (sortengine.Stats, error) {
	return sortFile(t, s.out, s.in, sortengine.Options{
		Format: d.format, Storage: disk, Memory: cmp.Or(s.memory, 48<<10), Parallel: 1, Reducers: s.reducers,
		WorkDir: s.workDir, Force: true, SpillCompression: s.spillCompression,
	})
}

// filterVisible returns contents without the job's staging files and work files.
func filterVisible(contents map[string]string) map[string]string {
	visible := maps.Clone(contents)
	maps.DeleteFunc(visible, func(name, _ string) bool {
		return strings.Contains(name, "/.terasort-") || strings.HasPrefix(name, "/work/") && name != "/work/notes"
	})
	return visible
}

// checkRecovery checks that an interrupted job left the old state or the new,
// or one that readers reject, and that a rerun produces the new state.
func (s scenario) checkRecovery(
	t *testing.T, description string, d dataset, disk *storagetest.FS, before, after map[string]string,
) sortengine.Stats {
	t.Helper()
	disk.Before = nil
	if current := filterVisible(disk.Contents()); !maps.Equal(current, before) && !maps.Equal(current, after) {
		_, err := sortFile(t, "/elsewhere", s.out, sortengine.Options{Format: d.format, Storage: disk})
		mayBeIncomplete := slices.Contains(s.unsupported, "exchange") || strings.Contains(description, "fault")
		if !mayBeIncomplete || err == nil || !strings.Contains(err.Error(), "unfinished job") {
			t.Fatalf("%s: neither the old state nor the new, and reading it gives %v: %v",
				description, err, slices.Sorted(maps.Keys(current)))
		}
	}
	stats, err := s.run(t, d, disk)
	if err != nil {
		t.Fatalf("%s: the rerun failed: %v", description, err)
	}
	current := disk.Contents()
	if s.in == s.out && s.reducers > 0 { // sorted input has another sample
		requireEqual(t, strings.Join(readPartitions(disk, s.out), ""), d.sortStably(false))
		if !slices.Equal(slices.Sorted(maps.Keys(current)), slices.Sorted(maps.Keys(after))) {
			t.Fatalf("%s: unexpected state after the rerun: %v", description, slices.Sorted(maps.Keys(current)))
		}
	} else if !maps.Equal(current, after) {
		t.Fatalf("%s: unexpected state after the rerun: %v", description, slices.Sorted(maps.Keys(current)))
	}
	return stats
}

// forEachScenario calls f with the disk's contents before and after a clean run.
func forEachScenario(t *testing.T, f func(t *testing.T, s scenario, d dataset, before, after map[string]string)) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := makeTeraDataset(5, 220)
			if s.makeDataset != nil {
				d = s.makeDataset()
			}
			disk := s.setUp(d)
			before := disk.Contents()
			if stats := must(s.run(t, d, disk))(t); (stats.BytesSpilled == 0) != s.isPresorted {
				t.Fatalf("%d bytes were spilled", stats.BytesSpilled)
			}
			requireEqual(t, strings.Join(readPartitions(disk, s.out), ""), d.sortStably(false))
			f(t, s, d, before, disk.Contents())
		})
	}
}

// operationStride returns the distance between the operations that a test interrupts:
// 1 if TERASORT_THOROUGH is set.
func operationStride() int64 {
	if testenv.IsThorough() {
		return 1
	}
	return 13
}

func TestEveryOperationCanFail(t *testing.T) {
	t.Parallel()
	forEachScenario(t, func(t *testing.T, s scenario, d dataset, before, after map[string]string) {
		for _, kind := range []string{"single", "persistent", "short"} {
			for index, reached := int64(1), true; reached; index += operationStride() {
				var count atomic.Int64
				var failedOperation atomic.Value
				disk := s.setUp(d)
				disk.Before = func(op, name string) error {
					if kind == "short" && op != "read" && op != "write" {
						return nil
					} else if n := count.Add(1); n < index || n > index && kind != "persistent" {
						return nil
					}
					failedOperation.CompareAndSwap(nil, op+" "+name)
					if kind == "short" {
						return storagetest.ErrShort
					}
					return syscall.EIO
				}
				_, err := s.run(t, d, disk)
				reached = count.Load() >= index
				description := fmt.Sprintf("%s fault %d (%v): %v", kind, index, failedOperation.Load(), err)
				requireAllClosed(t, disk)
				op, _ := failedOperation.Load().(string)
				if err == nil &&
					(!maps.Equal(filterVisible(disk.Contents()), after) || strings.HasPrefix(op, "sync ")) {
					t.Fatalf("%s: success was reported despite the fault", description)
				}
				s.checkRecovery(t, description, d, disk, before, after)
			}
		}
	})
}

func TestPowerCanFailAtEveryOperation(t *testing.T) {
	t.Parallel()
	forEachScenario(t, func(t *testing.T, s scenario, d dataset, before, after map[string]string) {
		for seed := range 2 {
			var mu sync.Mutex
			var crashes []*storagetest.FS
			var operationCount int64
			r := newRandom(seed)
			disk := s.setUp(d)
			disk.Before = func(string, string) error {
				mu.Lock()
				defer mu.Unlock()
				if operationCount++; operationCount%operationStride() == int64(seed)%operationStride() {
					crashes = append(crashes, disk.Crash(r))
				}
				return nil
			}
			must(s.run(t, d, disk))(t)
			if !maps.Equal(filterVisible(disk.Crash(r).Contents()), after) {
				t.Fatal("the output of a successful sort was lost in a later crash")
			}
			for index := range crashes {
				contents := crashes[index].Contents()
				stats := s.checkRecovery(
					t, fmt.Sprintf("seed %d, crash %d", seed, index), d, crashes[index], before, after,
				)
				finishedCount := countFinishedTasks(contents)
				if stats.TasksReused < finishedCount && maps.Equal(filterVisible(contents), before) {
					t.Fatalf("crash %d: %d tasks were finished, but %d reused", index, finishedCount, stats.TasksReused)
				}
			}
		}
	})
}

func countFinishedTasks(contents map[string]string) (n int) {
	for name := range contents {
		if isResult, _ := path.Match("/work/*-?????.json", name); isResult {
			n++
		}
	}
	return n
}

func TestCorruptSpillsNeverGiveWrongResults(t *testing.T) {
	t.Parallel()
	d := makeTeraDataset(6, 700)
	expected := d.sortStably(false)
	for _, workDir := range []string{"", "/work"} {
		for _, compression := range []sortengine.Compression{sortengine.None, sortengine.S2, sortengine.Zstd} {
			detectedCount := 0
			for index, reached := int64(1), true; reached; index += 3 * operationStride() {
				var count atomic.Int64
				disk, options := newDisk(d)
				options.SpillCompression = compression
				options.WorkDir = workDir
				disk.AfterRead = func(name string, p []byte) {
					if name != "/d/in" && count.Add(1) == index {
						r := rand.New(rand.NewPCG(uint64(index), 6))
						p[r.IntN(len(p))] ^= 1 << r.IntN(8)
					}
				}
				_, err := sortFile(t, "/d/out", "/d/in", options)
				switch reached = count.Load() >= index; {
				case err == nil: // the bit was in padding
					requireEqual(t, readPartitions(disk, "/d/out")[0], expected)
				case len(readPartitions(disk, "/d/out")) > 0 && readPartitions(disk, "/d/out")[0] != expected:
					t.Fatalf("read %d: %v, and a wrong output", index, err)
				case errors.Is(err, sortengine.ErrCorrupt):
					detectedCount++
				case workDir == "" || !errors.Is(err, sortengine.ErrOptions): // as for a corrupt version number
					t.Fatalf("read %d: %v", index, err)
				}
			}
			if detectedCount == 0 {
				t.Errorf("%q in %q: no corruption was detected", compression, workDir)
			}
		}
	}
}

func TestChangedInputIsAnError(t *testing.T) {
	d := makeTeraDataset(7, 700)
	for name, changed := range map[string][]byte{
		"shorter":   d.joinRecords()[:300],
		"longer":    append(d.joinRecords(), d.joinRecords()...),
		"same size": makeTeraDataset(8, 700).joinRecords(),
	} {
		for _, operation := range []string{"scratch", "punch", "sync"} {
			var once sync.Once
			disk, options := newDisk(d)
			disk.Before = func(op, _ string) error {
				if op == operation {
					once.Do(func() { disk.Put("/d/in", changed) })
				}
				return nil
			}
			options.Force = true
			if _, err := sortFile(t, "/d/in", "/d/in", options); !errors.Is(err, sortengine.ErrChanged) {
				t.Errorf("%s at %s: got %v", name, operation, err)
			}
			requireEqual(t, disk.Contents()["/d/in"], string(changed))
		}
	}
}

package overlay

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/storage/storagetest"
)

const (
	alignment  = 8
	extentSize = minExtentUnits * alignment
	runSize    = targetExtentCount * extentSize
	runCount   = 6
	totalSize  = runCount * runSize
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func generateBytes(seed byte) []byte {
	data := make([]byte, totalSize)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// A countingFile counts the bytes that are written to it.
type countingFile struct {
	storage.File
	writtenSize int
}

func (f *countingFile) WriteAt(p []byte, offset int64) (int, error) {
	f.writtenSize += len(p)
	return f.File.WriteAt(p, offset)
}

// A fixture is a spill file of runCount runs, over an output of one or more files.
type fixture struct {
	fs      *storagetest.FS
	overlay *Overlay
	scratch *countingFile
	spill   *SpillFile
	runs    []byte
}

func newFixture(t *testing.T, fileNames ...string) *fixture {
	f := &fixture{fs: storagetest.New(alignment), runs: generateBytes(1)}
	f.overlay = New(Config{
		FileNames: fileNames, FileSize: int64(totalSize / len(fileNames)), Alignment: alignment, MaxSlotCount: 1000,
		Create: func(name string) (storage.File, func() error, error) {
			file, err := f.fs.Create(name)
			return file, nil, err
		},
	}, runSize)
	scratch, err := f.fs.Scratch("/")
	check(t, err)
	f.scratch = &countingFile{File: scratch}
	f.spill = f.overlay.WrapSpillFile(f.scratch)
	f.spill.Direct()
	check(t, f.spill.Allocate(0, totalSize))
	const writeSize = runSize / 64 * 3 // writes span extents
	for offset := 0; offset < totalSize; offset += runSize {
		check(t, f.spill.AssignSlots(int64(offset), int64(offset+runSize), int64(offset), runSize))
	}
	for offset := 0; offset < totalSize; offset += writeSize {
		check(t, storage.WriteAll(f.spill, f.runs[offset:min(offset+writeSize, totalSize)], int64(offset)))
	}
	return f
}

// mergeSteps reads and releases each range of the runs, and then writes as many bytes of the output.
func (f *fixture) mergeSteps(t *testing.T, steps [][][2]int) {
	output := generateBytes(2)
	config := f.overlay.config
	position := 0
	for _, ranges := range steps {
		end := position
		for _, r := range ranges {
			actual := make([]byte, r[1]-r[0])
			check(t, storage.ReadAtLeast(f.spill, actual, int64(r[0]), len(actual)))
			if !bytes.Equal(actual, f.runs[r[0]:r[1]]) {
				t.Fatalf("the spill bytes %v have changed", r)
			}
			f.spill.Release(int64(r[0]/runSize*runSize), int64(r[1]))
			end += len(actual)
		}
		for ; position < end; position += alignment {
			file, _, err := f.overlay.Create(config.FileNames[int64(position)/config.FileSize])
			check(t, err)
			check(t, storage.WriteAll(file, output[position:][:alignment], int64(position)%config.FileSize))
		}
	}
	var actual string
	for _, name := range config.FileNames {
		actual += f.fs.Contents()[name]
	}
	if actual != string(output) {
		t.Error("the output differs from what was written")
	}
}

func TestEvenMergeWritesSpillsOnlyToTheOutput(t *testing.T) {
	for _, fileNames := range [][]string{{"/out"}, {"/a", "/b", "/c"}} {
		var steps [][][2]int
		const stepSize = extentSize / 4
		for start := 0; start < runSize; start += stepSize {
			var ranges [][2]int
			for offset := start; offset < totalSize; offset += runSize {
				ranges = append(ranges, [2]int{offset, offset + stepSize})
			}
			steps = append(steps, ranges)
		}
		f := newFixture(t, fileNames...)
		writtenSize := f.scratch.writtenSize
		f.mergeSteps(t, steps)
		if writtenSize > totalSize/8 || f.scratch.writtenSize != writtenSize {
			t.Errorf("%v: of %d bytes, the spill file got %d, and %d with evictions",
				fileNames, totalSize, writtenSize, f.scratch.writtenSize)
		}
	}
}

func TestUnevenMergeEvictsUnreadExtents(t *testing.T) {
	var steps [][][2]int
	for offset := 0; offset < totalSize; offset += runSize {
		steps = append(steps, [][2]int{{offset, offset + runSize}})
	}
	for range 2 {
		f := newFixture(t, "/a", "/b")
		writtenSize := f.scratch.writtenSize
		f.mergeSteps(t, steps)
		if f.scratch.writtenSize == writtenSize {
			t.Error("no extent was evicted")
		}
		slices.Reverse(steps)
	}
}

func TestTruncationEvictsUnreadExtents(t *testing.T) {
	f := newFixture(t, "/out")
	file, _, err := f.overlay.Create("/out")
	check(t, err)
	check(t, file.Truncate(totalSize/2+alignment))
	actual := make([]byte, totalSize)
	check(t, storage.ReadAtLeast(f.spill, actual, 0, totalSize))
	if !bytes.Equal(actual, f.runs) {
		t.Error("the spill has changed")
	}
	if _, _, err := f.overlay.Create("/other"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v for an unplanned file, expected ErrUnsupported", err)
	}
}

func TestIsTypical(t *testing.T) {
	layout := kernel.Layout{Kind: kernel.Delimited, Delimiter: '\n'}
	random := rand.New(rand.NewPCG(1, 2))
	newRun := func(minKey, keyCount int) kernel.Records {
		keys := make([]int, 10_000)
		for i := range keys {
			keys[i] = minKey + random.IntN(keyCount)
		}
		slices.Sort(keys)
		records := kernel.Records{Entries: make([]kernel.Entry, len(keys))}
		for _, key := range keys {
			records.Data = fmt.Appendf(records.Data, "%08d\n", key)
		}
		layout.Scan(records.Entries, records.Data, 0, len(records.Data))
		return records
	}
	uniform := new(Overlay)
	for _, c := range []struct {
		name             string
		overlay          *Overlay
		minKey, keyCount int
		expected         bool
	}{
		{"first", uniform, 1e6, 1e6, true},
		{"similar", uniform, 1e6, 1e6, true},
		{"later keys", uniform, 11e5, 1e6, false},
		{"earlier keys", uniform, 9e5, 1e6, false},
		{"frequent keys", new(Overlay), 0, 5, false},
	} {
		if actual := c.overlay.IsTypical(&layout, newRun(c.minKey, c.keyCount)); actual != c.expected {
			t.Errorf("%s: got %v, expected %v", c.name, actual, c.expected)
		}
	}
}

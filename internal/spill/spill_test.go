package spill

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/storage/storagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testAlignment = 64
	testChunkSize = 8 * testAlignment
	recordSize    = 20
)

var testLayout = kernel.Layout{Kind: kernel.Fixed, Size: recordSize, KeyLength: 8}

type fixture struct {
	*testing.T
	disk  *storagetest.FS
	store *Store
	// contents has the records that each run must hold.
	contents        map[*run.Run][]byte
	usesReservation bool
}

func newFixture(t *testing.T, directories ...string) *fixture {
	disk := storagetest.New(testAlignment)
	for _, directory := range directories {
		disk.Put(directory+"/file", nil)
	}
	store := NewStore(Config{
		Layout: testLayout, Budget: resource.Budget{Alignment: testAlignment}, StripeCount: len(directories),
		CreateFile: (&Directories{FS: disk, Requested: directories}).CreateSpillFile,
	})
	store.BlockSize = 4 * testAlignment
	store.ExpectedFileSize = 1 << 20 // selects direct I/O
	t.Cleanup(func() {
		store.Close()
		if openCount, _, _ := disk.Usage(); openCount != 0 {
			t.Errorf("%d files are open after Close", openCount)
		}
	})
	return &fixture{T: t, disk: disk, store: store, contents: map[*run.Run][]byte{}}
}

// writeRuns writes one run for each record count, through one Writer.
func (f *fixture) writeRuns(recordCounts ...int) (runs []*run.Run) {
	f.Helper()
	group, ctx := errgroup.WithContext(f.Context())
	memory := make(budget.Region, 4<<10)
	writer := f.store.NewWriter(ctx, group, WriterConfig{WorkerCount: 1, Memory: &memory, ChunkSize: testChunkSize})
	writer.UsesReservation = f.usesReservation
	for _, count := range recordCounts {
		var data []byte
		var entries []kernel.Entry
		for i := range count {
			entries = append(entries, kernel.Entry{Off: uint32(len(data)), Len: recordSize})
			data = fmt.Appendf(data, "%08d%012d", i, len(f.contents))
		}
		bounds := run.Bounds{Size: len(data), RecordCount: count, MaxRecordSize: recordSize}
		r, err := writer.WriteRun(bounds, func(w *run.Writer) error { return w.Append(data, entries) })
		if err != nil {
			f.Fatal(err)
		}
		f.contents[r] = data
		runs = append(runs, r)
	}
	if err := errors.Join(writer.Close(), group.Wait()); err != nil {
		f.Fatal(err)
	}
	return runs
}

// readStored returns a run's bytes as they are stored.
func (f *fixture) readStored(r *run.Run) []byte {
	f.Helper()
	start := budget.RoundDown(r.Offset, testAlignment)
	size := int(r.Offset + r.Size - start)
	buffer := make([]byte, size+8<<10)[:budget.RoundUp(size, testAlignment)] // a large allocation is aligned
	if err := run.ReadAtLeast(r.Data, buffer, start, size); err != nil {
		f.Fatal(err)
	}
	return buffer[r.Offset-start : size]
}

// requireIntact decodes runs through their indexes.
func (f *fixture) requireIntact(runs ...*run.Run) {
	f.Helper()
	var coder run.Coder
	for i, r := range runs {
		stored := f.readStored(r)
		var actual []byte
		cursor := run.NewCursor(r, make([]byte, 1<<10), nil)
		hasBlock, err := cursor.Next()
		for ; hasBlock; hasBlock, err = cursor.Next() {
			storedBlock := stored[cursor.Block.Offset:][:cursor.Block.StoredSize]
			block := storedBlock
			if cursor.Block.StoredSize < cursor.Block.Size {
				block = make([]byte, cursor.Block.Size)
			}
			if err := coder.DecodeBlock(r.Codec, &cursor.Block, storedBlock, block); err != nil {
				f.Fatalf("run %d: %v", i, err)
			}
			actual = append(actual, block...)
		}
		if err != nil || !bytes.Equal(actual, f.contents[r]) {
			f.Fatalf("run %d differs from the records written; error: %v", i, err)
		}
	}
}

func isRetained(r *run.Run) bool {
	_, isMemory := r.Data.(run.Memory)
	return isMemory
}

func TestRunsOfSuccessiveWritersShareFiles(t *testing.T) {
	for _, spillCodec := range ListCodecs(codec.Auto) {
		f := newFixture(t, "/a", "/b")
		f.store.SetCodec(spillCodec)
		runs := slices.Concat(f.writeRuns(101, 1, 333, 7, 250), f.writeRuns(3, 99, 400))
		f.requireIntact(runs...)
		var expectedSize int64
		for _, r := range runs {
			expectedSize += r.Size + r.IndexSize
		}
		if openCount, _, _ := f.disk.Usage(); openCount != 4 || f.store.SpilledSize() != expectedSize {
			t.Errorf("%s: got %d open files and %d spilled bytes, expected 4 and %d",
				NameCodec(spillCodec), openCount, f.store.SpilledSize(), expectedSize)
		}
	}
}

func TestRunsAreRetainedUntilMemoryIsFullOrEvicted(t *testing.T) {
	f := newFixture(t, "/a")
	memory := make(budget.Region, 64<<10)
	f.store.SetMemory(memory[48<<10:])
	runs := f.writeRuns(100, 100, 2000, 10)
	for i, expected := range []bool{true, true, false, true} {
		if isRetained(runs[i]) != expected {
			t.Errorf("run %d: retained is %t, expected %t", i, !expected, expected)
		}
	}
	f.requireIntact(runs...)
	if err := f.store.Evict(t.Context(), runs, memory); err != nil {
		t.Fatal(err)
	}
	clear(memory)
	f.requireIntact(runs...)
	if size := f.store.RetainedSize(); size != 0 {
		t.Errorf("got %d retained bytes after Evict, expected 0", size)
	}
}

func TestRetainOnlyMovesARunOverItself(t *testing.T) {
	f := newFixture(t, "/a")
	memory := make([]byte, 32<<10)
	f.store.SetMemory(memory)
	r := f.writeRuns(1, 300)[1]
	f.store.RetainOnly(r, memory)
	clear(memory[:len(memory)-f.store.RetainedSize()])
	f.requireIntact(r)
	if size := f.store.RetainedSize(); int64(size) != r.Size+r.IndexSize {
		t.Errorf("got %d retained bytes, expected %d", size, r.Size+r.IndexSize)
	}
}

func TestReclaimerFreesOnlyReleasedBytes(t *testing.T) {
	f := newFixture(t, "/a", "/b")
	runs := f.writeRuns(501, 333, 777, 1001, 91, 203)
	reclaimed := runs[1:5]
	reclaimer := f.store.NewReclaimer(reclaimed)
	releasedSizes := []int64{runs[1].Size, runs[2].Size / 2, runs[3].Size - 1, 0}
	for i, size := range releasedSizes {
		reclaimer.Release(i, size/2)
		reclaimer.Release(i, size)
	}
	reclaimer.Close()
	f.requireIntact(runs[0], runs[5])
	for i, r := range reclaimed {
		stored := f.readStored(r)
		size := releasedSizes[i]
		if !bytes.Equal(stored[size:], f.contents[r][size:]) {
			t.Errorf("run %d changed after its %d released bytes", i, size)
		}
		minFreedSize := size - r.Size/4 - 3*testAlignment
		if freedSize := int64(bytes.Count(stored, []byte{0})); freedSize < minFreedSize {
			t.Errorf("run %d: got %d freed bytes, expected at least %d", i, freedSize, minFreedSize)
		}
	}
}

func TestCloseUnusedFilesAlternatesGenerations(t *testing.T) {
	f := newFixture(t, "/a")
	sources := f.writeRuns(100, 100)
	f.store.CloseUnusedFiles(sources)
	results := f.writeRuns(200)
	f.requireIntact(sources...)
	f.store.CloseUnusedFiles(results)
	f.requireIntact(results...)
	if openCount, maxOpenCount, _ := f.disk.Usage(); openCount != 2 || maxOpenCount != 4 {
		t.Errorf("got %d open files of at most %d, expected 2 of 4", openCount, maxOpenCount)
	}
}

func TestCompressionStartsOnceRequested(t *testing.T) {
	f := newFixture(t, "/a")
	f.store.config.ShouldCompress = func(spilledSize int64) bool { return spilledSize > 0 }
	runs := f.writeRuns(100, 100)
	f.requireIntact(runs...)
	if runs[0].Codec != run.None || runs[1].Codec != run.S2 {
		t.Errorf("got codecs %v and %v, expected none and s2", runs[0].Codec, runs[1].Codec)
	}
}

func TestDirectoriesAreTestedOnFirstUse(t *testing.T) {
	disk := storagetest.New(testAlignment)
	disk.Put("/a/file", nil)
	_, err := (&Directories{FS: disk, Requested: []string{"/a", "/missing"}}).List()
	if !errors.Is(err, fault.ErrOptions) || !strings.Contains(err.Error(), "/missing") {
		t.Errorf("got %v, expected ErrOptions for /missing", err)
	}
	for _, unsupported := range [][]string{nil, {"punch"}} {
		disk.Unsupported = unsupported
		directories := &Directories{FS: disk, Requested: []string{"/a"}}
		if _, err := directories.List(); err != nil || directories.CanPunchHoles() != (unsupported == nil) {
			t.Errorf("without %v: CanPunchHoles is %t; error: %v", unsupported, directories.CanPunchHoles(), err)
		}
	}
}

func TestReservedMemoryIsLeftToItsRuns(t *testing.T) {
	f := newFixture(t, "/a")
	f.store.SetMemory(make([]byte, 16<<10))
	f.store.Reserve(8 << 10)
	others := f.writeRuns(100, 100, 100, 100, 100, 100, 100, 100)
	f.usesReservation = true
	preferred := f.writeRuns(100, 100)
	isSpilled := func(r *run.Run) bool {
		_, isRetained := r.Data.(run.Memory)
		return !isRetained
	}
	if isSpilled(others[0]) || !isSpilled(others[4]) || slices.ContainsFunc(preferred, isSpilled) {
		t.Errorf("retained %d bytes, expected the first other runs and all preferred ones", f.store.RetainedSize())
	}
}

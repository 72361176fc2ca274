package merge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/spill"
	"github.com/terasort/terasort/internal/storage/storagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testAlignment = 64
	keySize       = 6
	recordSize    = 16
)

var testLayout = kernel.Layout{Kind: kernel.Fixed, Size: recordSize, KeyLength: keySize}

func compareKeys(a, b string) int { return strings.Compare(a[:keySize], b[:keySize]) }

func dropEqualKeys(records []string) []string {
	return slices.CompactFunc(records, func(a, b string) bool { return compareKeys(a, b) == 0 })
}

// makeRecords returns sorted records for each run. Their payloads are distinct, which reveals an unstable merge.
func makeRecords(random *rand.Rand, runCount, maxRecordCount, keyCount int) [][]string {
	runs := make([][]string, runCount)
	for i := range runs {
		for j := range 1 + random.IntN(maxRecordCount) {
			runs[i] = append(runs[i], fmt.Sprintf("%06d%04d%06d", random.IntN(keyCount), i, j))
		}
		slices.SortStableFunc(runs[i], compareKeys)
	}
	return runs
}

// sortStably is the oracle.
func sortStably(runs [][]string) []string {
	return slices.SortedStableFunc(slices.Values(slices.Concat(runs...)), compareKeys)
}

type fixture struct {
	*testing.T
	disk   *storagetest.FS
	config Config
	runs   []*run.Run
}

// newFixture spills records to a disk that zeroes its holes.
func newFixture(t *testing.T, records [][]string, spillCodec run.Codec) *fixture {
	t.Helper()
	f := &fixture{T: t, disk: storagetest.New(testAlignment)}
	f.disk.Put("/tmp/file", nil)
	limits := resource.Budget{MemoryLimit: 1 << 20, Alignment: testAlignment, Workers: 3}
	store := spill.NewStore(spill.Config{
		Layout: testLayout, Budget: limits, SeekPointCount: 8,
		CreateFile: (&spill.Directories{FS: f.disk, Requested: []string{"/tmp"}}).CreateSpillFile,
	})
	t.Cleanup(store.Close)
	store.BlockSize = 4 * testAlignment
	store.ExpectedFileSize = 1 << 20 // selects direct I/O
	store.SetCodec(spillCodec)
	f.config = Config{
		Budget: limits, Store: store, Tracker: metrics.StartTracker(nil), Partitions: SinglePartition(),
		Operations: operator.Config{Layout: testLayout, Counters: new(metrics.Counters)},
	}
	group, ctx := errgroup.WithContext(t.Context())
	memory := make(budget.Region, 8<<10)
	writer := store.NewWriter(ctx, group, spill.WriterConfig{WorkerCount: 1, Memory: &memory, ChunkSize: 1 << 10})
	for i, runRecords := range records {
		data := []byte(strings.Join(runRecords, ""))
		entries := make([]kernel.Entry, len(runRecords))
		testLayout.Scan(entries, data, 0, len(data))
		bounds := run.Bounds{Size: len(data), RecordCount: len(entries), MaxRecordSize: recordSize}
		r, err := writer.WriteRun(bounds, func(w *run.Writer) error { return w.Append(data, entries) })
		f.requireNoError(err)
		r.InputIndex = i
		f.runs = append(f.runs, r)
	}
	f.requireNoError(errors.Join(writer.Close(), group.Wait()))
	return f
}

func (f *fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

type mergedRange struct {
	dataflow.KeyRange
	content string
}

func readRanges(ctx context.Context, stream dataflow.RangeStream) (ranges []mergedRange, _ error) {
	for {
		keyRange, err := stream.NextRange(ctx)
		if dataflow.IsEnd(err) {
			return ranges, nil
		} else if err != nil {
			return nil, err
		}
		content, err := readRecords(ctx, stream)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, mergedRange{keyRange, content})
	}
}

func readRecords(ctx context.Context, stream dataflow.SortedStream) (string, error) {
	var content strings.Builder
	err := dataflow.ForEachBatch(ctx, stream, func(records kernel.Records) error {
		for i := range records.Entries {
			content.Write(records.At(i))
		}
		return nil
	})
	return content.String(), err
}

// mergeFinally returns the content of each partition, and checks the numbering and the offsets of the ranges.
func (f *fixture) mergeFinally(request FinalRequest) ([]string, error) {
	f.Helper()
	final, err := StartFinal(f.Context(), f.config, f.runs, request)
	if err != nil {
		return nil, err
	}
	defer final.Close()
	group, ctx := errgroup.WithContext(f.Context())
	rangesByStream := make([][]mergedRange, len(final.Streams))
	for i, stream := range final.Streams {
		group.Go(func() (err error) {
			rangesByStream[i], err = readRanges(ctx, stream)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	ranges := slices.Concat(rangesByStream...)
	slices.SortFunc(ranges, func(a, b mergedRange) int { return cmp.Or(a.Partition-b.Partition, a.Index-b.Index) })
	partitions := make([]string, f.config.Partitions.Count())
	var expected dataflow.KeyRange
	for i, r := range ranges {
		expected.IsLast = i == len(ranges)-1 || ranges[i+1].Partition != r.Partition
		if request.NeedsWholePartition || !f.config.Partitions.coversAllKeys() {
			expected.Offset = r.Offset
		}
		if r.KeyRange != expected {
			f.Fatalf("got range %+v, expected %+v", r.KeyRange, expected)
		}
		partitions[r.Partition] += r.content
		expected.Offset += int64(len(r.content))
		expected.Index++
		if r.IsLast {
			expected.Partition++
			expected.Index = 0
		}
	}
	if expected.Partition != len(partitions) {
		f.Fatalf("got ranges for %d partitions, expected %d", expected.Partition, len(partitions))
	}
	return partitions, final.CheckComplete()
}

func newRequest(memorySize, maxReducers int) FinalRequest {
	return FinalRequest{Memory: make(budget.Region, memorySize), MaxReducers: maxReducers}
}

func TestFinalMergeEqualsAStableSort(t *testing.T) {
	var multiPassCount int
	for seed := range 120 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			keyCount := []int{1, 5, 999_999}[random.IntN(3)]
			records := makeRecords(random, random.IntN(40), 400, keyCount)
			f := newFixture(t, records, []run.Codec{run.None, run.S2}[random.IntN(2)])
			points := make([][]byte, random.IntN(6))
			for i := range points {
				points[i] = fmt.Appendf(nil, "%06d", random.IntN(keyCount+1))
			}
			slices.SortFunc(points, bytes.Compare)
			partitions, err := NewPartitionRange(points)
			f.requireNoError(err)
			if seed%3 == 0 { // as in a reduce task
				partitions.Start = random.IntN(partitions.End)
				partitions.End = partitions.Start + 1
			}
			f.config.Partitions = partitions
			request := newRequest(32<<10<<random.IntN(5), 1+random.IntN(4))
			request.NeedsWholePartition = random.IntN(3) == 0
			if request.NeedsWholePartition {
				request.MaxReducers = min(request.MaxReducers, partitions.Count())
			}
			actual, err := f.mergeFinally(request)
			f.requireNoError(err)

			expected := make([][]string, len(points)+1)
			for _, content := range sortStably(records) {
				index := 0
				for index < len(points) && string(points[index]) <= content[:keySize] {
					index++
				}
				expected[index] = append(expected[index], content)
			}
			for i, content := range actual {
				if content != strings.Join(expected[partitions.Start+i], "") {
					t.Errorf("partition %d differs from that of a stable sort", partitions.Start+i)
				}
			}
			if f.config.Operations.Counters.MergePasses.Load() > 1 {
				multiPassCount++
			}
		})
	}
	if multiPassCount == 0 {
		t.Error("no case had an intermediate pass")
	}
}

// retainRun replaces the files of r by copies in memory.
func (f *fixture) retainRun(r *run.Run) {
	f.Helper()
	data := make(run.Memory, budget.RoundUp(r.Offset+r.Size, testAlignment))
	index := make(run.Memory, r.IndexOffset+r.IndexSize)
	f.requireNoError(run.ReadAtLeast(r.Data, data, 0, int(r.Offset+r.Size)))
	f.requireNoError(run.ReadAtLeast(r.Index, index, 0, len(index)))
	r.Data = data
	r.Index = index
}

func TestMergeOfRetainedAndSpilledRuns(t *testing.T) {
	for _, codec := range []run.Codec{run.None, run.S2, run.Zstd} {
		records := makeRecords(rand.New(rand.NewPCG(7, 0)), 12, 2000, 300)
		f := newFixture(t, records, codec)
		for i := 0; i < len(f.runs); i += 2 {
			f.retainRun(f.runs[i])
		}
		actual, err := f.mergeFinally(newRequest(128<<10, 2))
		f.requireNoError(err)
		if actual[0] != strings.Join(sortStably(records), "") {
			t.Errorf("codec %d: the result differs from a stable sort", codec)
		}
		f.runs = f.runs[:1]
		f.runs[0].Data.(run.Memory)[f.runs[0].Offset] ^= 1
		if _, err := f.mergeFinally(newRequest(128<<10, 2)); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("codec %d: got %v after a bit flip, expected ErrCorrupt", codec, err)
		}
	}
}

func TestSmallPartitionsShareReads(t *testing.T) {
	records := makeRecords(rand.New(rand.NewPCG(6, 0)), 20, 400, 3000)
	// The partitions after the last key are empty, and exceed maxIntervalPartitions.
	points := make([][]byte, 4999)
	for i := range points {
		points[i] = fmt.Appendf(nil, "%06d", i+1)
	}
	expected := make([]string, len(points)+1)
	for _, content := range sortStably(records) {
		key, _ := strconv.Atoi(content[:keySize])
		expected[key] += content
	}
	f := newFixture(t, records, run.None)
	var err error
	f.config.Partitions, err = NewPartitionRange(points)
	f.requireNoError(err)
	var readCount atomic.Int64
	f.disk.AfterRead = func(string, []byte) { readCount.Add(1) }
	actual, err := f.mergeFinally(newRequest(256<<10, 3))
	f.requireNoError(err)
	if !slices.Equal(actual, expected) {
		t.Error("the partitions differ from those of a stable sort")
	}
	if readCount.Load() > int64(len(points)) {
		t.Errorf("%d reads for %d partitions of %d runs", readCount.Load(), len(expected), len(records))
	}
}

func TestPassesApplyUniqueAndLimit(t *testing.T) {
	for _, limit := range []int64{0, 1, 250} {
		records := makeRecords(rand.New(rand.NewPCG(1, 0)), 50, 300, 2000)
		for i := range records {
			records[i] = dropEqualKeys(records[i])
		}
		f := newFixture(t, records, run.None)
		f.config.Operations.IsUnique = true
		f.config.Operations.Limit = limit
		var err error
		f.runs, err = ReduceRunCount(t.Context(), f.config, f.runs, make(budget.Region, 32<<10), 1)
		f.requireNoError(err)
		actual, err := f.mergeFinally(newRequest(64<<10, 2))
		f.requireNoError(err)
		expected := dropEqualKeys(sortStably(records))
		if limit > 0 {
			expected = expected[:limit]
		}
		if actual[0] != strings.Join(expected, "") {
			t.Errorf("limit %d: the run differs from the first records of each key", limit)
		}
	}
}

func TestPassesDoNotMergeAcrossAnOpenInput(t *testing.T) {
	records := makeRecords(rand.New(rand.NewPCG(2, 0)), 10, 50, 100)
	f := newFixture(t, records, run.None)
	f.config.OpenInputs = []int{3}
	runs, err := ReduceRunCount(t.Context(), f.config, f.runs, make(budget.Region, 256<<10), 2)
	f.requireNoError(err)
	expectedCount := int64(len(slices.Concat(records[:4]...)))
	if runs[0].RecordCount != expectedCount || runs[1].InputIndex != 4 {
		t.Errorf("got %d records before input %d, expected %d before input 4",
			runs[0].RecordCount, runs[1].InputIndex, expectedCount)
	}
}

func TestTooLittleMemoryIsAnError(t *testing.T) {
	f := newFixture(t, makeRecords(rand.New(rand.NewPCG(3, 0)), 5, 300, 100), run.None)
	if _, err := f.mergeFinally(newRequest(1<<10, 1)); !errors.Is(err, fault.ErrMemory) {
		t.Errorf("got %v, expected ErrMemory", err)
	}
}

func TestFailedOrCorruptReadsNeverGiveAWrongResult(t *testing.T) {
	records := makeRecords(rand.New(rand.NewPCG(4, 0)), 20, 150, 1000)
	expected := strings.Join(sortStably(records), "")
	for _, expectedErr := range []error{syscall.EIO, fault.ErrCorrupt} {
		for failureIndex := int64(1); ; failureIndex += 3 {
			f := newFixture(t, records, run.None)
			var readCount atomic.Int64
			if errors.Is(expectedErr, syscall.EIO) {
				f.disk.Before = func(operation, _ string) error {
					if operation == "read" && readCount.Add(1) == failureIndex {
						return syscall.EIO
					}
					return nil
				}
			} else {
				f.disk.AfterRead = func(_ string, p []byte) {
					if readCount.Add(1) == failureIndex {
						clear(p)
					}
				}
			}
			actual, err := f.mergeFinally(newRequest(32<<10, 2))
			if readCount.Load() < failureIndex {
				if err != nil || actual[0] != expected {
					t.Errorf("without a failure, the result differs from a stable sort; error: %v", err)
				}
				break
			}
			if !errors.Is(err, expectedErr) {
				t.Fatalf("read %d: got %v, expected %v", failureIndex, err, expectedErr)
			}
		}
	}
}

func TestCheckCompleteDetectsUnreadRecords(t *testing.T) {
	f := newFixture(t, makeRecords(rand.New(rand.NewPCG(5, 0)), 5, 2000, 1000), run.None)
	final, err := StartFinal(t.Context(), f.config, f.runs, newRequest(64<<10, 1))
	f.requireNoError(err)
	defer final.Close()
	_, err = dataflow.Concatenate(final.Streams[0]).ReadBatch(t.Context())
	f.requireNoError(err)
	if err := final.CheckComplete(); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %v, expected ErrCorrupt", err)
	}
}

package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/rungen"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type runFunc func(context.Context, Config, Request) (metrics.Stats, error)

func executeRequest(t *testing.T, run runFunc, config Config, request Request) (metrics.Stats, error) {
	t.Helper()
	return Execute(t.Context(), config, func(ctx context.Context, config Config) (metrics.Stats, error) {
		return run(ctx, config, request)
	})
}

func newStreamRequest(w io.Writer, texts ...string) Request {
	request := Request{Output: &Output{Writer: w}}
	for i, text := range texts {
		request.Inputs = append(request.Inputs, Input{Path: fmt.Sprint("input", i), Reader: strings.NewReader(text)})
	}
	return request
}

func TestCommitComparesRecordCountsAndHashes(t *testing.T) {
	for name, corrupt := range map[string]func(*metrics.Counters){
		"nothing": func(*metrics.Counters) {},
		"changed": func(c *metrics.Counters) { c.Read.Hash.Add(1) },
		"lost":    func(c *metrics.Counters) { c.Read.Count.Add(1) },
	} {
		sortCorrupted := func(ctx context.Context, config Config, request Request) (metrics.Stats, error) {
			e, err := Open(ctx, config, request)
			if err != nil {
				return metrics.Stats{}, err
			}
			defer e.Close()
			job := new(record.Job)
			w, err := e.Prepare(ctx, job)
			if err != nil {
				return metrics.Stats{}, err
			}
			defer w.Close()
			counters := w.Operations.Counters
			corrupt(counters)
			defer func() {
				if counters.Written.Hash.Load() == 0 || counters.Dropped.Hash.Load() == 0 {
					t.Error("the records were not hashed")
				}
			}()
			return e.sortPrepared(ctx, w, job)
		}
		config := Config{Spec: Spec{Verify: true, Unique: true}}
		_, err := executeRequest(t, sortCorrupted, config, newStreamRequest(io.Discard, "b\na\nb\n"))
		if errors.Is(err, fault.ErrCorrupt) == (name == "nothing") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSortAndMergeEqualAnInMemorySort(t *testing.T) {
	for seed := range 24 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		disk := storagetest.New(64)
		var expected []string
		for i := range 4 {
			lines := make([]string, 10_000)
			for j := range lines {
				lines[j] = fmt.Sprintf("%x\n", random.IntN(1<<random.IntN(40)))
			}
			slices.Sort(lines)
			disk.Put(fmt.Sprint("/d/in/", i), []byte(strings.Join(lines, "")))
			expected = append(expected, lines...)
		}
		config := Config{
			Spec:    Spec{Unique: seed/2%2 == 0, Limit: []int64{0, 3000, NoRecords}[seed%3]},
			Runtime: Runtime{Storage: disk, Memory: 256 << 10, Parallel: 1 + seed/12},
		}
		slices.Sort(expected)
		if config.Unique {
			expected = slices.Compact(expected)
		}
		if config.Limit != 0 {
			expected = expected[:max(0, config.Limit)]
		}
		isMerge := seed%2 == 1
		request := Request{Inputs: NewInputs([]string{"/d/in"}), Output: &Output{Path: "/d/out"}}
		stats, err := executeRequest(t, []runFunc{Sort, Merge}[seed%2], config, request)
		if err != nil || disk.Contents()["/d/out"] != strings.Join(expected, "") {
			t.Fatalf("seed %d: the output differs from an in-memory sort; error: %v", seed, err)
		}
		openCount, _, _ := disk.Usage()
		if openCount != 0 || stats.RecordsOut != int64(len(expected)) || isMerge && stats.Runs != 0 {
			t.Errorf("seed %d: got %d open files and %+v for %d records", seed, openCount, stats, len(expected))
		}
	}
}

func TestMergeIgnoresDisorderBeyondTheLimit(t *testing.T) {
	var output strings.Builder
	config := Config{Spec: Spec{Format: record.Fixed{Size: 10}, Limit: 2}}
	request := newStreamRequest(&output, "aaaaaaaaaaccccccccccaaaaaaaaaa", "bbbbbbbbbb")
	if _, err := executeRequest(t, Merge, config, request); err != nil || output.String() != "aaaaaaaaaabbbbbbbbbb" {
		t.Errorf("got %q and %v, expected the first 2 records", output.String(), err)
	}
}

func TestResolveNamesTheInvalidOption(t *testing.T) {
	for expected, config := range map[string]Config{
		"Options.Memory -1":        {Runtime: Runtime{Memory: -1}},
		"Options.MaxRecord -2":     {Runtime: Runtime{MaxRecord: -2}},
		"Options.Parallel -3":      {Runtime: Runtime{Parallel: -3}},
		`spill compression "gzip"`: {Runtime: Runtime{SpillCompression: codec.Gzip}},
		"Options.Reducers -4":      {Spec: Spec{Reducers: -4}},
		"Options.Limit -5":         {Spec: Spec{Limit: -5}},
		"100001 partitions":        {Spec: Spec{Reducers: 100_001}},
		"3 reducers":               {Spec: Spec{Reducers: 3, Splits: [][]byte{{1}}}},
		"--head":                   {Spec: Spec{Reducers: 2, Limit: 1}},
		`output compression "zip"`: {Spec: Spec{OutputCompression: "zip"}},
	} {
		_, err := config.Resolve(t.Context())
		if !errors.Is(err, fault.ErrOptions) || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected ErrOptions about %s", err, expected)
		}
	}
}

func TestExecuteReturnsTheFirstCause(t *testing.T) {
	for name, run := range map[string]func(context.Context, Config) (metrics.Stats, error){
		"panic": func(context.Context, Config) (metrics.Stats, error) { panic(syscall.EIO) },
		"abort": func(ctx context.Context, config Config) (metrics.Stats, error) {
			config.Abort(syscall.EIO)
			return metrics.Stats{}, ctx.Err()
		},
	} {
		config := Config{Runtime: Runtime{Progress: func(metrics.Progress) {}}}
		if stats, err := Execute(t.Context(), config, run); !errors.Is(err, syscall.EIO) || len(stats.Seconds) == 0 {
			t.Errorf("%s: got %v and timings %v, expected EIO and timings", name, err, stats.Seconds)
		}
	}
}

func TestMergeDoesNotWaitForInputBeyondTheLimit(t *testing.T) {
	reader, writer := io.Pipe()
	defer writer.Close()
	const recordSize, timeout = 1000, 10 * time.Second
	// That is more than the first split, and less than two.
	available := strings.NewReader(strings.Repeat("a", 100*recordSize))
	timer := time.AfterFunc(timeout, func() { writer.CloseWithError(errors.New("the merge waited for more input")) })
	var output strings.Builder
	config := Config{Spec: Spec{Format: record.Fixed{Size: recordSize}, Limit: 2}}
	request := Request{Inputs: []Input{{Reader: io.MultiReader(available, reader)}}, Output: &Output{Writer: &output}}
	_, err := executeRequest(t, Merge, config, request)
	if isInTime := timer.Stop(); !isInTime || err != nil || output.Len() != 2*recordSize {
		t.Errorf("got %d bytes and %v, expected 2 records; within the timeout: %t", output.Len(), err, isInTime)
	}
}

func TestSmallerSideOfAJoinHasAKnownSize(t *testing.T) {
	for name, c := range map[string]struct {
		rightSize, leftSize int64
		expected            rungen.InputRange
	}{
		"right":         {5, 9, rungen.InputRange{End: 1, Size: 5}},
		"left":          {9, 5, rungen.InputRange{Start: 1, End: 2, Size: 5}},
		"beside a pipe": {-1, 9, rungen.InputRange{Start: 1, End: 2, Size: 9}},
		"two pipes":     {-1, -1, rungen.InputRange{}},
	} {
		inputs := source.Inputs{
			{Size: c.rightSize, Compression: codec.None, IsRightSide: true},
			{Size: c.leftSize, Compression: codec.None},
		}
		if actual := findSmallerSide(inputs); actual != c.expected {
			t.Errorf("%s: got %+v, expected %+v", name, actual, c.expected)
		}
	}
}

package source_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/scan"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// An expectedInput is the records of an input, and their size without an added terminator.
type expectedInput struct {
	records []string
	size    int
}

// addRandomInputs adds inputs of the kinds "", ".gz" and "pipe". Some are empty, and some lack the last terminator.
func (f *fixture) addRandomInputs(
	t *testing.T, r *rand.Rand, kinds []string, makeRecord func(*rand.Rand) string,
) (inputs []expectedInput) {
	for range 1 + r.IntN(8) {
		records := make([]string, r.IntN([]int{2, 10, 400}[r.IntN(3)]))
		for i := range records {
			records[i] = makeRecord(r)
		}
		content := strings.Join(records, "")
		if r.IntN(2) == 0 {
			content = strings.TrimSuffix(content, f.Format.Layout().Terminator)
		}
		if kind := kinds[r.IntN(len(kinds))]; kind == "pipe" {
			f.addPipe(content)
		} else {
			f.addFile(t, kind, content)
		}
		inputs = append(inputs, expectedInput{records, len(content)})
	}
	return inputs
}

// checkSegments fails unless segments hold each record of inputs once, in order, and at its offset.
func checkSegments(t *testing.T, segments []dataflow.Segment, inputs []expectedInput, hasPositions bool) {
	t.Helper()
	var base int64
	for inputIndex, input := range inputs {
		var offset int64
		records := input.records
		for ; len(segments) > 0 && segments[0].Input == inputIndex; segments = segments[1:] {
			segment := segments[0]
			if segment.Offset != offset || hasPositions && segment.Position != base+offset {
				t.Fatalf("input %d: segment at offset %d and position %d, expected %d and %d",
					inputIndex, segment.Offset, segment.Position, offset, base+offset)
			}
			for data := segment.Data; len(data) > 0; records = records[1:] {
				if len(records) == 0 || !bytes.HasPrefix(data, []byte(records[0])) {
					t.Fatalf("input %d: unexpected record %.60q in the segment at offset %d", inputIndex, data, offset)
				}
				data = data[len(records[0]):]
			}
			offset += int64(len(segment.Data) - segment.AddedSize)
		}
		if len(records) > 0 || offset != int64(input.size) {
			t.Fatalf("input %d: read %d of %d bytes; %d records are missing",
				inputIndex, offset, input.size, len(records))
		}
		base += offset
	}
	if len(segments) > 0 {
		t.Fatalf("%d unexpected segments, the first of input %d", len(segments), segments[0].Input)
	}
}

func TestReaderReturnsEachRecordOnce(t *testing.T) {
	formats := map[string]struct {
		format     record.Format
		makeRecord func(*rand.Rand) string
	}{
		"fixed":  {record.Fixed{Size: 37}, func(r *rand.Rand) string { return fmt.Sprintf("%037d", r.Uint64()) }},
		"lines":  {record.Lines{}, makeLine},
		"quoted": {newQuotedFormat(), makeQuotedRecord},
	}
	kindsByName := map[string][]string{
		"files": {""}, "gzip": {".gz"}, "files and gzip": {"", ".gz", ".gz"}, "all": {"", ".gz", "pipe"},
	}
	for formatName, c := range formats {
		for kindName, kinds := range kindsByName {
			for seed := range 12 {
				t.Run(fmt.Sprintf("%s/%s/%d", formatName, kindName, seed), func(t *testing.T) {
					r := newRandom(seed)
					f := newFixture(t, c.format)
					inputs := f.addRandomInputs(t, r, kinds, c.makeRecord)
					workerCount := []int{1, 3, 16}[seed%3]
					reader := f.openReader(t, source.ReaderOptions{
						Concurrency: workerCount + 1, AllowsInterleaving: seed%4 > 0, SeparatesInputs: seed%5 == 0,
					})
					segments, err := readSegments(t, r, reader, workerCount)
					requireNoError(t, err)
					if reader.MayInterleave() {
						slices.SortStableFunc(segments, func(a, b dataflow.Segment) int {
							return cmp.Compare(a.Input, b.Input)
						})
					}
					checkSegments(t, segments, inputs, !reader.MayInterleave())
				})
			}
		}
	}
}

func TestCachedFileIsMapped(t *testing.T) {
	r := newRandom(1)
	var input expectedInput
	for input.size < 1<<20 {
		input.records = append(input.records, makeLine(r))
		input.size += len(input.records[len(input.records)-1])
	}
	input.size--
	f := newFixture(t, record.Lines{})
	f.addFile(t, "", strings.Join(input.records, "")[:input.size])
	reader := f.openReader(t, source.ReaderOptions{Concurrency: 2})
	split := &dataflow.InputSplit{Buffer: reserveMemory(t, budget.HugePage), AllowsMapping: true}
	var segments []dataflow.Segment
	mappingCount := 0
	for {
		err := reader.NextSplit(t.Context(), split, dataflow.SizeRange{Min: 256 << 10, Max: 256 << 10})
		if dataflow.IsEnd(err) {
			break
		}
		requireNoError(t, err)
		if split.Mapping != nil {
			mappingCount++
		}
		for _, segment := range split.Segments {
			segment.Data = bytes.Clone(segment.Data)
			segments = append(segments, segment)
		}
		split.Reset()
	}
	checkSegments(t, segments, []expectedInput{input}, true)
	if mappingCount < 4 {
		t.Fatalf("%d splits were mapped, expected at least 4", mappingCount)
	}
}

// loadSplit loads the next split into a new buffer of bufferSize bytes.
func loadSplit(ctx context.Context, reader dataflow.BatchReader, bufferSize int) (*dataflow.InputSplit, error) {
	split := &dataflow.InputSplit{Buffer: make([]byte, bufferSize)}
	return split, reader.NextSplit(ctx, split, dataflow.SizeRange{Min: bufferSize, Max: bufferSize})
}

func TestRemainderOnHeapSurvivesSmallerBuffer(t *testing.T) {
	longLine := strings.Repeat("0123456789", 120) + "\n"
	f := newFixture(t, record.Lines{})
	f.addFile(t, ".gz", "first\n"+longLine)
	f.addFile(t, ".gz", "last\n")
	reader := f.openReader(t, source.ReaderOptions{Concurrency: 2, AllowsInterleaving: true})
	_, err := loadSplit(t.Context(), reader, 1024)
	requireNoError(t, err)
	if _, err = loadSplit(t.Context(), reader, 512); !errors.Is(err, dataflow.ErrBufferTooSmall) {
		t.Fatalf("got %v, expected ErrBufferTooSmall", err)
	}
	split, err := loadSplit(t.Context(), reader, 2048)
	requireNoError(t, err)
	if actual := string(split.Segments[0].Data); actual != longLine {
		t.Fatalf("got a line of %d bytes, expected %d", len(actual), len(longLine))
	}
}

func TestSmallCompressedFilesShareSplits(t *testing.T) {
	const fileCount = 300
	for seed := range 8 {
		r := newRandom(seed)
		f := newFixture(t, record.Lines{})
		inputs := make([]expectedInput, fileCount)
		for i := range inputs {
			for range r.IntN(4) {
				inputs[i].records = append(inputs[i].records, makeLine(r))
			}
			content := strings.TrimSuffix(strings.Join(inputs[i].records, ""), []string{"", "\n"}[r.IntN(2)])
			inputs[i].size = len(content)
			f.addFile(t, ".gz", content)
		}
		reader := f.openReader(t, source.ReaderOptions{Concurrency: 4, AllowsInterleaving: seed%2 > 0})
		segments, err := readSegments(t, r, reader, 3)
		requireNoError(t, err)
		if !slices.ContainsFunc(segments, func(segment dataflow.Segment) bool { return segment.Start > 0 }) {
			t.Errorf("seed %d: every segment starts a split", seed)
		}
		slices.SortStableFunc(segments, func(a, b dataflow.Segment) int { return cmp.Compare(a.Input, b.Input) })
		checkSegments(t, segments, inputs, !reader.MayInterleave())
	}
}

func TestLongRemainderOfLaterStreamIsDecompressedAgain(t *testing.T) {
	inputs := []expectedInput{
		{records: slices.Repeat([]string{"first input\n"}, 500)},
		{records: []string{"a\n", "b\n", strings.Repeat("0123456789", 500) + "\n", "c\n"}},
	}
	f := newFixture(t, record.Lines{})
	for i := range inputs {
		content := strings.Join(inputs[i].records, "")
		inputs[i].size = len(content)
		f.addFile(t, ".gz", content)
	}
	reader := f.openReader(t, source.ReaderOptions{Concurrency: 2, AllowsInterleaving: true, SeparatesInputs: true})
	// The first stream stays claimed, blocked in its open, while the second is loaded.
	blocked := make(chan struct{})
	released := make(chan struct{})
	var secondOpenCount atomic.Int64
	f.disk.Before = func(operation, path string) error {
		if operation == "open" && path == "/in/0.gz" {
			close(blocked)
			<-released
		} else if operation == "open" {
			secondOpenCount.Add(1)
		}
		return nil
	}
	var first *dataflow.InputSplit
	firstResult := make(chan error)
	go func() {
		var err error
		first, err = loadSplit(t.Context(), reader, 2048)
		firstResult <- err
	}()
	<-blocked
	second, err := loadSplit(t.Context(), reader, 2048)
	close(released)
	requireNoError(t, errors.Join(err, <-firstResult))
	if open := reader.ListOpenInputs(); !slices.Equal(open, []int{0, 1}) {
		t.Fatalf("open inputs %v, expected [0 1]", open)
	}
	segments := slices.Concat(first.Segments, second.Segments)
	for {
		split, err := loadSplit(t.Context(), reader, maxRecordSize)
		if dataflow.IsEnd(err) {
			break
		}
		requireNoError(t, err)
		segments = append(segments, split.Segments...)
	}
	slices.SortStableFunc(segments, func(a, b dataflow.Segment) int { return cmp.Compare(a.Input, b.Input) })
	checkSegments(t, segments, inputs, false)
	if lineCount := segments[len(segments)-1].LinesBefore; lineCount != 2 || secondOpenCount.Load() != 2 {
		t.Fatalf("LinesBefore is %d after %d opens, expected 2 after 2", lineCount, secondOpenCount.Load())
	}
}

func TestFramingErrorFollowsAllEarlierRecords(t *testing.T) {
	prefix := strings.Repeat("\"a\nb\",c\n", 500)
	for _, c := range []struct {
		tail, message string
		kind          error
	}{
		{"\"unclosed\n", ":1001: the input ends inside this record", fault.ErrBadInput},
		{strings.Repeat("x", maxRecordSize+1) + "\nlast\n", ":1001: this record is longer than 8.0", fault.ErrMemory},
	} {
		for seed := range 10 {
			f := newFixture(t, newQuotedFormat())
			f.addFile(t, []string{"", ".gz"}[seed%2], prefix+c.tail)
			segments, err := readSegments(t, newRandom(seed), f.openReader(t, source.ReaderOptions{Concurrency: 9}), 8)
			if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), f.Inputs[0].Path+c.message) {
				t.Fatalf("seed %d: got %v, expected %q", seed, err, c.message)
			}
			checkSegments(t, segments, []expectedInput{{slices.Repeat([]string{prefix[:8]}, 500), len(prefix)}}, true)
		}
	}
}

func TestErrorThatWrapsEOFIsNotEndOfInput(t *testing.T) {
	connectionErr := fmt.Errorf("connection lost: %w", io.EOF)
	f := newFixture(t, record.Fixed{Size: 10})
	content := io.MultiReader(bytes.NewReader(make([]byte, 1000)), iotest.ErrReader(connectionErr))
	f.Inputs = source.Inputs{{Path: "pipe", Size: -1, Reader: content}}
	_, err := readSegments(t, newRandom(1), f.openReader(t, source.ReaderOptions{}), 1)
	if !errors.Is(err, connectionErr) {
		t.Fatalf("got %v, expected %v", err, connectionErr)
	}
	if errors.Is(err, io.EOF) {
		t.Fatalf("%v matches io.EOF, so a decoder could take it for the end", err)
	}
}

func TestEachFailedOperationIsReported(t *testing.T) {
	injected := errors.New("injected")
	for failingIndex := int64(1); ; failingIndex++ {
		f := newFixture(t, record.Lines{})
		for _, suffix := range []string{"", "", ".gz", ".gz", ""} {
			f.addFile(t, suffix, strings.Repeat("some line\n", 150))
		}
		reader := f.openReader(t, source.ReaderOptions{Concurrency: 4, AllowsInterleaving: true})
		var count atomic.Int64
		f.disk.Before = func(operation, _ string) error {
			if operation != "close" && count.Add(1) == failingIndex {
				return injected
			}
			return nil
		}
		_, err := readSegments(t, newRandom(1), reader, 3)
		if count.Load() < failingIndex {
			requireNoError(t, err)
			return
		}
		if !errors.Is(err, injected) {
			t.Fatalf("operation %d failed, but the result is %v", failingIndex, err)
		}
	}
}

func TestPanicInConcurrentReadIsError(t *testing.T) {
	f := newFixture(t, record.Lines{})
	f.addFile(t, "", "a\n")
	f.addFile(t, "", "b\n")
	reader := f.openReader(t, source.ReaderOptions{})
	f.disk.Before = func(string, string) error { panic("storage bug") }
	if _, err := loadSplit(t.Context(), reader, 1024); err == nil || !strings.Contains(err.Error(), "storage bug") {
		t.Fatalf("got %v, expected the panic as an error", err)
	}
}

func TestChangedFileIsReported(t *testing.T) {
	f := newFixture(t, record.Lines{})
	f.addFile(t, "", "a\nb\n")
	reader := f.openReader(t, source.ReaderOptions{})
	requireNoError(t, f.CheckUnchanged(f.Inputs.ListRanges()))
	f.disk.Put("/in/0", []byte("a\n"))
	_, readErr := loadSplit(t.Context(), reader, 1024)
	for _, err := range []error{readErr, f.CheckUnchanged(f.Inputs.ListRanges())} {
		if !errors.Is(err, fault.ErrChanged) {
			t.Errorf("got %v, expected ErrChanged", err)
		}
	}
}

func TestPrepareReportsFirstUnreadableInput(t *testing.T) {
	f := newFixture(t, record.Lines{})
	f.addFile(t, "", "a\n")
	f.addFile(t, "", "b\n")
	f.disk.Before = func(_, path string) error {
		if path == "/in/0" {
			time.Sleep(20 * time.Millisecond) // so that the second input fails first
		}
		return errors.New("injected")
	}
	if err := f.Prepare(t.Context(), new(record.Job)); err == nil || !strings.Contains(err.Error(), "/in/0") {
		t.Fatalf("got %v, expected an error for /in/0", err)
	}
}

func TestRejectsAreWrittenInInputOrder(t *testing.T) {
	format := newQuotedFormat()
	format.Key = func(dst, line []byte) ([]byte, error) {
		if line[0] == '!' {
			return nil, errors.New("invalid")
		}
		return dst, nil
	}
	var content, expected, actual bytes.Buffer
	for i := range 3000 {
		fmt.Fprintf(&content, "%d\n!%d\n", i, i)
		fmt.Fprintf(&expected, "!%d\n", i)
	}
	f := newFixture(t, format)
	f.addFile(t, "", content.String())
	rejects := &source.RejectWriter{Writer: &actual}
	reader := f.openReader(t, source.ReaderOptions{Concurrency: 9, Rejects: rejects})
	var acceptedCount atomic.Int64
	parseSplit := func(ctx context.Context, split *dataflow.InputSplit) error {
		batchMemory := make([]byte, 1024)
		batch := dataflow.NewBatch(kernel.Layout{}, batchMemory, func(_ []byte, entries, _ []kernel.Entry) error {
			acceptedCount.Add(int64(len(entries)))
			return nil
		})
		return reader.ReadSplit(ctx, split, batch)
	}
	memory := reserveMemory(t, 9*512)
	_, err := scan.New(reader).Run(t.Context(), scan.Round{
		Buffers: scan.TakeBuffers(&memory, 9, 512, alignment), Workers: slices.Repeat([]scan.Worker{parseSplit}, 8),
		SplitSize: dataflow.SizeRange{Min: 512, Max: 512},
	})
	requireNoError(t, err)
	if actual.String() != expected.String() || rejects.Count != 3000 || acceptedCount.Load() != 3000 {
		t.Fatalf("accepted %d records and rejected %d, expected 3000 each, in order; the rejects start with %.40q",
			acceptedCount.Load(), rejects.Count, actual.String())
	}
}

func TestDivideCutsAtRecordBoundaries(t *testing.T) {
	for seed := range 10 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newRandom(seed)
			f := newFixture(t, record.Lines{})
			inputs := f.addRandomInputs(t, r, []string{"", "", ".gz"}, makeLine)
			requireNoError(t, f.Prepare(t.Context(), new(record.Job)))
			groups, err := source.Divide(f.Inputs, 2000, f.NewBoundaryFinder(t.Context()))
			requireNoError(t, err)
			var segments []dataflow.Segment
			for _, ranges := range groups {
				reader := f.NewReader(t.Context(), ranges, source.ReaderOptions{Concurrency: 3})
				groupSegments, err := readSegments(t, r, reader, 2)
				reader.Close()
				requireNoError(t, err)
				segments = append(segments, groupSegments...)
			}
			checkSegments(t, segments, inputs, false)
		})
	}
}

func TestUnclosedQuoteInLastLineIsTruncatedRecord(t *testing.T) {
	for _, suffix := range []string{"", ".gz"} {
		f := newFixture(t, newQuotedFormat())
		f.AllowsTruncatedLine = true
		f.addFile(t, suffix, "\"a\nb\"\n\"unclosed")
		split, err := loadSplit(t.Context(), f.openReader(t, source.ReaderOptions{}), 1024)
		requireNoError(t, err)
		if s := split.Segments[0]; string(s.Data) != "\"a\nb\"\n" || string(s.Truncated) != "\"unclosed" {
			t.Errorf("suffix %q: got records %q and truncated line %q", suffix, s.Data, s.Truncated)
		}
	}
}

func TestPartialFixedRecordInStreamIsBadInput(t *testing.T) {
	f := newFixture(t, record.Fixed{Size: 10})
	f.addPipe(strings.Repeat("x", 1005))
	_, err := readSegments(t, newRandom(1), f.openReader(t, source.ReaderOptions{}), 2)
	if !errors.Is(err, fault.ErrBadInput) || !strings.Contains(err.Error(), "1005 bytes") {
		t.Errorf("got %v, expected ErrBadInput for 1005 bytes", err)
	}
}

package sortengine_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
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

func makeHexLines(seed, count, size int) (text []byte) {
	r := newRandom(seed)
	for range count {
		text = fmt.Appendf(text, "%x\n", makeRandomBytes(r, size/2))
	}
	return text
}

func TestSpaceCheckMeasuresKeys(t *testing.T) {
	t.Parallel()
	// The first lines are not representative of the input.
	input := append(bytes.Repeat([]byte("a b\n"), 20_000), makeHexLines(1, 4000, 1000)...)
	for name, c := range map[string]struct {
		format     record.Lines
		isRejected bool
	}{
		"keys as long as the lines": {record.Lines{Ordering: record.OrderingOf('f')}, true},
		"short keys":                {record.Lines{Keys: []record.LineKey{{EndField: 1, EndChar: 4}}}, false},
	} {
		disk := storagetest.New(512)
		disk.Capacity = int64(len(input)) * 240 / 100
		disk.Put("/d/in", input)
		options := sortengine.Options{
			Format: c.format, Storage: disk, Memory: 1 << 20, Parallel: 1, SpillCompression: sortengine.None,
		}
		_, err := sortFile(t, "/d/out", "/d/in", options)
		_, isRejected := errors.AsType[*sortengine.SpaceError](err)
		if isRejected != c.isRejected || !isRejected && err != nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// A spillCounter counts the bytes written to the scratch files of each directory.
type spillCounter struct {
	*storagetest.FS
	sizes map[string]*atomic.Int64
}

type countedFile struct {
	storage.File
	size *atomic.Int64
}

func (c spillCounter) Scratch(dir string) (storage.File, error) {
	f, err := c.FS.Scratch(dir)
	return countedFile{f, c.sizes[dir]}, err
}

func (f countedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.size.Add(int64(len(p)))
	return f.File.WriteAt(p, offset)
}

func TestSpillsAreStripedEvenly(t *testing.T) {
	t.Parallel()
	d := makeTeraDataset(3, 60_000)
	disk, options := newDisk(d)
	disk.Put("/a/x", nil)
	disk.Put("/b/x", nil)
	sizes := map[string]*atomic.Int64{"/a": {}, "/b": {}}
	options.Storage = spillCounter{disk, sizes}
	options.TempDirs = []string{"/a", "/b"}
	options.Memory = 512 << 10
	options.Parallel = 3
	stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
	a := sizes["/a"].Load()
	b := sizes["/b"].Load()
	if stats.Workers != 3 || max(a, b) > min(a, b)*11/10 {
		t.Errorf("%d workers spilled %d and %d bytes", stats.Workers, a, b)
	}
}

func TestPartitionsAreBalancedWithLongRecords(t *testing.T) {
	t.Parallel()
	disk := storagetest.New(4096)
	disk.Put("/d/in", makeHexLines(2, 40, 140_000))
	for _, workDir := range []string{"", "/work"} {
		options := sortengine.Options{
			Format:  record.Lines{Keys: []record.LineKey{{EndField: 1}}},
			Storage: disk, Memory: 32 << 20, Reducers: 4, Force: true, WorkDir: workDir,
		}
		if sizes := must(sortFile(t, "/d/out", "/d/in", options))(t).PartSizes; slices.Max(sizes) != slices.Min(sizes) {
			t.Errorf("work directory %q: partitions of %v bytes", workDir, sizes)
		}
	}
}

func TestFirstInvalidRecordIsReported(t *testing.T) {
	t.Parallel()
	// The workers of later buffers find their first record invalid at once.
	text := "n\n" + strings.Repeat("1\n", 30_000) + strings.Repeat("x\n", 100_000) + `"`
	disk := storagetest.New(testAlignment)
	disk.Put("/d/in", []byte(text))
	for _, memory := range []int64{1 << 20, 2 << 20, 3 << 20, 32 << 20} {
		for range 10 {
			options := sortengine.Options{
				Format: record.CSV{Keys: parseColumns("n:num")}, Storage: disk, Memory: memory, Parallel: 8,
			}
			if _, err := sortFile(t, "/d/out", "/d/in", options); !strings.HasPrefix(fmt.Sprint(err), "/d/in:30002: ") {
				t.Fatalf("with %d bytes of memory: %v", memory, err)
			}
		}
	}
	actual := sortTexts(t, sortengine.Options{Format: record.CSV{Keys: parseColumns("n:num")}}, "n\n1\nx\n\"")
	if !strings.HasPrefix(actual, "error: a:3: ") {
		t.Errorf("before an unclosed quote: %s", actual)
	}
}

func TestGrowingInputErrorSuggestsRedirection(t *testing.T) {
	t.Parallel()
	d := makeLineDataset(newRandom(4), "uniform", 5000, 20)
	disk, options := newDisk(d)
	appendLine := sync.OnceFunc(func() { disk.Put("/d/in", append(d.joinRecords(), "more\n"...)) })
	disk.Before = func(op, _ string) error {
		if op == "write" {
			appendLine()
		}
		return nil
	}
	_, err := sortFile(t, "/d/out", "/d/in", options)
	if !errors.Is(err, sortengine.ErrChanged) || !strings.Contains(err.Error(), "<FILE") {
		t.Errorf("got %v", err)
	}
}

func TestSorterReportsInvalidOptions(t *testing.T) {
	t.Parallel()
	sorter := sortengine.NewSorter[string](t.Context(), nil, nil, sortengine.Options{Memory: -1})
	defer sorter.Close()
	err := sorter.Add("a")
	if !errors.Is(err, sortengine.ErrOptions) || !strings.Contains(err.Error(), "Options.Memory -1") {
		t.Errorf("got %v", err)
	}
}

func TestLegacyEncodingsPreserveBytes(t *testing.T) {
	t.Parallel()
	// Each of these characters has a second code, which an encoder prefers.
	for charset, character := range map[string]string{"shift_jis": "\xFB\xFC", "gbk": "\xA2\xE3", "big5": "\xA2\xCC"} {
		for _, separator := range []string{",", "|"} {
			header := character + separator + "n\r\n"
			first := character + separator + "9\r\n"
			second := `"` + character + "\n" + `"` + separator + "10\r\n"
			options := sortengine.Options{Format: record.CSV{Keys: parseColumns("n"), Encoding: charset}}
			requireEqual(t, sortTexts(t, options, header+second, header+first), header+first+second)
		}
	}
	// Keys compare as Unicode: U+4E00 has the higher code in Shift JIS, and U+30DD ends in the separator.
	options := sortengine.Options{Format: record.CSV{Keys: parseColumns("s"), Encoding: "shift_jis"}}
	requireEqual(
		t, sortTexts(t, options, "t|s\n\x83\x7C|\x88\x9F\nb|\x88\xEA\n"), "t|s\nb|\x88\xEA\n\x83\x7C|\x88\x9F\n",
	)

	// Inputs in different encodings have to be converted.
	actual := sortTexts(t, options, "s,t\na,\xFB\xFC\n", "\uFEFFs,t\nb,c\n")
	if !strings.HasPrefix(actual, "error: a has characters whose shift_jis bytes would change") {
		t.Errorf("got %q", actual)
	}
}

// A countingFormat writes the number of its records instead of the records.
type countingFormat struct{ record.Custom }

func (countingFormat) PartName(int) string { return "count" }

func (countingFormat) Reduce(w io.Writer, _ int, next func() (record.Items, error)) error {
	for count := 0; ; {
		records, err := next()
		if err != nil {
			return err
		}
		if records.Len() == 0 {
			_, err = fmt.Fprint(w, count)
			return err
		}
		count += records.Len()
	}
}

var customLines = record.Custom{
	Size:       record.Lines{}.Next,
	Key:        func(dst, line []byte) ([]byte, error) { return append(dst, line...), nil },
	Terminator: "\n",
}

func TestMergeRunsTheFormatsReducer(t *testing.T) {
	t.Parallel()
	var output strings.Builder
	inputs := []sortengine.Input{{Reader: strings.NewReader("a\nc\n")}, {Reader: strings.NewReader("b\n")}}
	options := sortengine.Options{Format: countingFormat{customLines}, Memory: 32 << 20}
	must(sortengine.Merge(t.Context(), sortengine.Output{Writer: &output}, inputs, options))(t)
	requireEqual(t, output.String(), "3")
}

// A panickingFormat panics in one call of one of its methods.
type panickingFormat struct {
	record.Custom
	method         string
	callsRemaining *atomic.Int64
}

var errFormatPanic = errors.New("format panic")

func (f panickingFormat) countCall(method string) {
	if method == f.method && f.callsRemaining.Add(-1) == 0 {
		panic(errFormatPanic)
	}
}

func (f panickingFormat) Next(data []byte) int {
	f.countCall("Next")
	return f.Custom.Next(data)
}

func (f panickingFormat) Cut(data []byte) int {
	f.countCall("Cut")
	return f.Custom.Cut(data)
}

func (f panickingFormat) Encode(dst *record.Batch, split record.Split) error {
	f.countCall("Encode")
	return f.Custom.Encode(dst, split)
}

type panickingCombiner struct{ panickingFormat }

func (f panickingCombiner) Combine(dst *record.Batch, records record.Items) error {
	f.countCall("Combine")
	for i := range records.Len() {
		dst.Add(records.At(i))
	}
	return nil
}

func (f panickingCombiner) Finish(_ *bufio.Writer, records record.Items) (int64, error) {
	f.countCall("Finish")
	return int64(records.Len()), nil
}

func TestPanicInAFormatIsAnError(t *testing.T) {
	t.Parallel()
	input := makeHexLines(5, 3000, 20)
	lines := bytes.SplitAfter(input, []byte("\n"))
	slices.SortFunc(lines, bytes.Compare)
	inputs := sortengine.Files("/d/in")
	output := sortengine.Output{Path: "/d/out"}
	for name, run := range map[string]func(sortengine.Options) error{
		"Sort": func(options sortengine.Options) error {
			options.Reducers = 2
			_, err := sortengine.Sort(t.Context(), output, inputs, options)
			return err
		},
		"Merge": func(options sortengine.Options) error {
			options.Memory = 1 << 20
			_, err := sortengine.Merge(t.Context(), output, inputs, options)
			return err
		},
		"Check": func(options sortengine.Options) error { return sortengine.Check(t.Context(), inputs[0], options) },
	} {
		for _, method := range []string{"Next", "Cut", "Encode", "Combine", "Finish"} {
			for call := int64(1); ; call *= 2 {
				disk := storagetest.New(testAlignment)
				disk.Put("/d/in", bytes.Join(lines, nil))
				format := panickingFormat{customLines, method, new(atomic.Int64)}
				format.callsRemaining.Store(call)
				options := sortengine.Options{Format: format, Storage: disk, Memory: 16 << 10}
				if method == "Combine" || method == "Finish" {
					options.Format = panickingCombiner{format}
				}
				err := run(options)
				requireAllClosed(t, disk)
				if format.callsRemaining.Load() > 0 { // the method has fewer calls
					must(0, err)(t)
					break
				}
				_, isPanic := errors.AsType[*sortengine.PanicError](err)
				if !isPanic || !errors.Is(err, errFormatPanic) {
					t.Fatalf("%s, call %d of %s: got %v", name, call, method, err)
				}
			}
		}
	}
}

func TestLongEscapedKeys(t *testing.T) {
	t.Parallel()
	r := newRandom(6)
	for name, c := range map[string]struct {
		format                           record.Format
		header, template, escapeSequence string
	}{
		"csv": {record.CSV{Keys: parseColumns("k", "l")}, "k,l\n", `"%[1]s%04[2]d","%[1]s"` + "\n", `x""`},
		"jsonl": {
			record.JSONL{Keys: parseColumns("k", "l")}, "", `{"k":"%[1]s%04[2]d","l":"%[1]s","n":NaN}` + "\n", `x\"`,
		},
	} {
		var lines []string
		for range 200 { // the longer prefix sorts last, and equal prefixes sort by their number
			lines = append(
				lines,
				fmt.Sprintf(c.template, strings.Repeat(c.escapeSequence, pickRandom(r, 1, 1, 1, 25_000)), r.IntN(1000)),
			)
		}
		actual := sortTexts(t, sortengine.Options{Format: c.format}, c.header+strings.Join(lines, ""))
		slices.Sort(lines)
		t.Run(name, func(t *testing.T) { requireEqual(t, actual, c.header+strings.Join(lines, "")) })
	}
}

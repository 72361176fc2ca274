package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	oracle "github.com/parquet-go/parquet-go"
	"go.uber.org/goleak"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// These tests write the inputs and read the outputs with parquet-go's own file reader and writer.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func newRandom(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 18)) }

func pickRandom[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// newDisk returns a disk that scales the engine's sizes down, so that kilobytes spill.
func newDisk(files map[string][]byte) *storagetest.FS {
	disk := storagetest.New(64)
	disk.Put("/d/other", nil)
	for path, content := range files {
		disk.Put(path, content)
	}
	return disk
}

func newOptions(disk *storagetest.FS, format record.Format) sortengine.Options {
	return sortengine.Options{Format: format, Storage: disk, Memory: 128 << 10, Parallel: 2, Force: true}
}

func sortFiles(tb testing.TB, options sortengine.Options, out string, inputs ...string) (sortengine.Stats, error) {
	return sortengine.Sort(tb.Context(), sortengine.Output{Path: out}, sortengine.Files(inputs...), options)
}

// listOutputFiles returns the paths of the data files below /d/out, in order.
func listOutputFiles(disk *storagetest.FS) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(disk.Contents())), func(path string) bool {
		return !strings.HasPrefix(path, "/d/out/") || !strings.Contains(path, "/part-")
	})
}

func writeStructs[T any](tb testing.TB, rows []T, options ...oracle.WriterOption) []byte {
	var content bytes.Buffer
	must(0, oracle.Write(&content, rows, options...))(tb)
	return content.Bytes()
}

func readStructs[T any](tb testing.TB, disk *storagetest.FS, paths ...string) (rows []T) {
	contents := disk.Contents()
	for _, path := range paths {
		rows = append(rows, must(oracle.Read[T](strings.NewReader(contents[path]), int64(len(contents[path]))))(tb)...)
	}
	return rows
}

func openFile(tb testing.TB, content string) *oracle.File {
	return must(oracle.OpenFile(strings.NewReader(content), int64(len(content))))(tb)
}

// formatRow returns the exact values and levels of a row.
func formatRow(row oracle.Row) string {
	var text []byte
	for _, v := range row {
		text = fmt.Appendf(text, "%d/%d/%d:%x ", v.Column(), v.RepetitionLevel(), v.DefinitionLevel(), v.Bytes())
	}
	return string(text)
}

func readRows(tb testing.TB, file *oracle.File) (rows []string) {
	buffer := make([]oracle.Row, 100)
	for _, group := range file.RowGroups() {
		reader := group.Rows()
		for count, err := 0, error(nil); !errors.Is(err, io.EOF); {
			must(0, err)(tb)
			count, err = reader.ReadRows(buffer)
			for _, row := range buffer[:count] {
				rows = append(rows, formatRow(row))
			}
		}
		must(0, reader.Close())(tb)
	}
	return rows
}

func requireSameRows[T comparable](tb testing.TB, actual, expected []T) {
	tb.Helper()
	for i := range min(len(actual), len(expected)) {
		if actual[i] != expected[i] {
			tb.Fatalf("row %d is %v, expected %v", i, actual[i], expected[i])
		}
	}
	if len(actual) != len(expected) {
		tb.Fatalf("got %d rows, expected %d", len(actual), len(expected))
	}
}

func requireError(tb testing.TB, err, kind error, message string) {
	tb.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), message) {
		tb.Fatalf("got %v, expected %v with %q", err, kind, message)
	}
}

// An event is a row of the tests that need no particular schema. User 0 is null.
type event struct {
	ID      int64   `parquet:"id"`
	User    int32   `parquet:"user,optional"`
	Country string  `parquet:"country,dict"`
	Amount  float64 `parquet:"amount"`
}

func makeEvents(count int) []event {
	r := newRandom(count)
	events := make([]event, count)
	for i := range events {
		events[i] = event{int64(i), r.Int32N(int32(count/3 + 1)), pickRandom(r, "de", "fr", "us"), float64(r.IntN(50))}
	}
	return events
}

// compareUsers puts null last.
func compareUsers(a, b event) int { return int(uint32(a.User-1)) - int(uint32(b.User-1)) }

func sortStably[T any](rows []T, compare func(a, b T) int) []T {
	return slices.SortedStableFunc(slices.Values(rows), compare)
}

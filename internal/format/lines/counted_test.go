package lines

import (
	"bufio"
	"slices"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/formattest"
	"github.com/terasort/terasort/internal/kernel"
)

// sortCounted encodes text as counted records, and sorts them.
func sortCounted(t *testing.T, config Config, text string) (sorted kernel.Records) {
	t.Helper()
	encoder := NewEncoder(config)
	records, err := formattest.CollectSorted(func(dst *kernel.Buffer) error {
		return encoder.EncodeCounted(dst, format.Split{Data: []byte(text)})
	})
	if err != nil {
		t.Fatal(err)
	}
	batch := kernel.NewBuffer(make([]byte, 4096), func(data []byte, entries, scratch []kernel.Entry) error {
		kernel.NewSorter(kernel.Layout{Kind: kernel.Framed}).Sort(data, entries, scratch, 0)
		sorted = kernel.Records{Data: slices.Clone(data), Entries: slices.Clone(entries)}
		return nil
	})
	for _, record := range records {
		batch.AddRecord([]byte(record.Key), []byte(record.Data))
	}
	if err := batch.Flush(); err != nil {
		t.Fatal(err)
	}
	return sorted
}

func TestCountedRecordsGiveOneLinePerKey(t *testing.T) {
	const text = "1 b;2;1 c;2;1 a;2;"
	for expected, config := range map[string]Config{
		"      3 1 a;      3 2;": {Ordering: Numeric},
		"      3 1 b;      3 2;": {Ordering: Numeric, Stable: true},
		"      3 2;      3 1 c;": {Ordering: Numeric | Reverse},
	} {
		config.Terminator = ';'
		sorted := sortCounted(t, config, text)
		var output strings.Builder
		w := bufio.NewWriter(&output)
		lineCount := WriteCounted(w, sorted, config.tieRule(), true)
		if err := w.Flush(); err != nil || lineCount != 6 || output.String() != expected {
			t.Errorf("got %q for %d lines, %v; expected %q", output.String(), lineCount, err, expected)
		}
		combined, err := formattest.CollectSorted(func(dst *kernel.Buffer) error {
			CombineCounted(dst, sorted, config.tieRule())
			return nil
		})
		if actual := formattest.JoinData(combined); err != nil ||
			actual != strings.ReplaceAll(expected, "      3 ", "\x03") {
			t.Errorf("the combined records are %q, %v; expected those of %q", actual, err, expected)
		}
	}
}

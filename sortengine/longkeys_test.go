package sortengine_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// The test is not parallel, since it measures the allocations of the process.
func TestKeysBeyondTheMemoryLimitAreRejectedBeforeTheyAreBuilt(t *testing.T) {
	const valueSize, keyCount = 1 << 20, 16
	value := strings.Repeat("a1 ", valueSize/3)
	columns := slices.Repeat([]record.Column{{Name: "k", Type: record.Natural}}, keyCount)
	for name, c := range map[string]struct {
		format record.Format
		input  string
	}{
		"lines": {record.Lines{Keys: make([]record.LineKey, keyCount), Ordering: record.FoldCase}, value + "\n"},
		"csv":   {record.CSV{Keys: columns}, "k\n" + value + "\n"},
		"jsonl": {record.JSONL{Keys: columns}, `{"k":"` + value + "\"}\n"},
	} {
		path := filepath.Join(t.TempDir(), "in")
		if err := os.WriteFile(path, []byte(c.input), 0o600); err != nil {
			t.Fatal(err)
		}
		options := sortengine.Options{Format: c.format, Memory: 24 << 20, MaxRecord: 2 * valueSize, Parallel: 1}
		output := sortengine.Output{Writer: io.Discard}
		inputs := sortengine.Files(path)
		for operation, run := range map[string]func() error{
			"sort":  func() error { _, err := sortengine.Sort(t.Context(), output, inputs, options); return err },
			"merge": func() error { _, err := sortengine.Merge(t.Context(), output, inputs, options); return err },
			"check": func() error { return sortengine.Check(t.Context(), inputs[0], options) },
		} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := run()
			runtime.ReadMemStats(&after)
			allocated := after.TotalAlloc - before.TotalAlloc
			if !errors.Is(err, sortengine.ErrMemory) || allocated > keyCount*valueSize {
				t.Errorf("%s, %s: allocated %d bytes and got %v, expected ErrMemory", name, operation, allocated, err)
			}
		}
	}
}

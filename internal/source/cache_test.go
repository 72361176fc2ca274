package source_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

func TestTinyFilesAreOpenedOnceWithinMemoryLimit(t *testing.T) {
	const fileCount = 200
	for _, c := range []struct {
		memoryLimit       int64
		expectedOpenCount int64
	}{{0, 2 * fileCount}, {100 << 10, 2 * fileCount}, {1 << 20, fileCount}} {
		f := newFixture(t, record.Lines{})
		f.MemoryLimit = c.memoryLimit
		inputs := make([]expectedInput, fileCount)
		for i := range inputs {
			line := fmt.Sprintln(i)
			inputs[i] = expectedInput{records: []string{line}, size: len(line)}
			f.addFile(t, []string{"", ".gz"}[i/10%2], line)
		}
		var openCount atomic.Int64
		f.disk.Before = func(operation, _ string) error {
			if operation == "open" {
				openCount.Add(1)
			}
			return nil
		}
		segments, err := readSegments(t, newRandom(1), f.openReader(t, source.ReaderOptions{}), 1)
		requireNoError(t, err)
		checkSegments(t, segments, inputs, true)
		if openCount.Load() != c.expectedOpenCount {
			t.Errorf("limit %d: got %d opens, expected %d", c.memoryLimit, openCount.Load(), c.expectedOpenCount)
		}
		f.disk.Put("/in/0", []byte("changed\n"))
		if err := f.CheckUnchanged(f.Inputs.ListRanges()); !errors.Is(err, fault.ErrChanged) {
			t.Errorf("limit %d: got %v, expected ErrChanged", c.memoryLimit, err)
		}
	}
}

package output

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/storage/storagetest"
)

func TestDeferredFilesAreCompletedBeforeTheOutputEnds(t *testing.T) {
	ranges, partitions := makeRanges(rand.New(rand.NewPCG(4, 0)), 6)
	for _, preservesSize := range []bool{false, true} {
		for failureIndex := range int64(len(partitions) + 1) { // 0 is no failure
			disk := storagetest.New(testAlignment)
			var closeCount atomic.Int64
			disk.Before = func(operation, _ string) error {
				if operation == "close" && closeCount.Add(1) == failureIndex {
					return syscall.EIO
				}
				return nil
			}
			config := newTestConfig(diskTarget{disk}, len(partitions))
			config.ExpectedSize = 1 << 20 // selects direct I/O
			config.DefersSyncs = true
			plan := NewPlan(config, dataflow.Properties{PreservesSize: preservesSize}, reducerCount)
			_, err := writeRanges(t, plan, ranges)
			if failureIndex > 0 && !errors.Is(err, syscall.EIO) {
				t.Errorf("close %d: got %v, expected EIO", failureIndex, err)
			}
			if failureIndex == 0 && (err != nil || closeCount.Load() != int64(len(partitions))) {
				t.Errorf("%d of %d files are closed; error: %v", closeCount.Load(), len(partitions), err)
			}
		}
	}
}

func TestCompletionQueueDefersUpToItsCapacity(t *testing.T) {
	queue := &completionQueue{capacity: 2, unwrittenCount: 5}
	completedCount := 0
	onComplete := func() error {
		completedCount++
		return nil
	}
	for i, step := range []struct {
		mayDefer      bool
		expectedCount int
	}{{true, 0}, {false, 1}, {true, 1}, {true, 2}, {true, 5}} {
		if err := queue.completeFile(onComplete, step.mayDefer); err != nil || completedCount != step.expectedCount {
			t.Fatalf("file %d: %d are completed, expected %d; error: %v", i, completedCount, step.expectedCount, err)
		}
	}
}

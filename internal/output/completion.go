package output

import (
	"sync"

	"github.com/terasort/terasort/internal/storage"
)

const (
	// A completionQueue keeps at most maxDeferredFiles files open, and none of the first reservedDescriptors.
	maxDeferredFiles    = 256
	reservedDescriptors = 1024
)

// A completionQueue defers the syncs of partitions until the last one is written. A sync
// flushes the disk's whole write cache, which stalls the merge. Early in the merge,
// that cache also holds spills that are about to be freed, and need never be flushed.
type completionQueue struct {
	capacity int

	mu             sync.Mutex
	unwrittenCount int
	deferred       []func() error
}

func newCompletionQueue(partitionCount int) *completionQueue {
	capacity := min(maxDeferredFiles, (storage.OpenLimit()-reservedDescriptors)/4)
	return &completionQueue{capacity: capacity, unwrittenCount: partitionCount}
}

// completeFile takes the onComplete of a partition that is written. The call for the
// last partition completes all the others too. A nil queue defers nothing.
func (q *completionQueue) completeFile(onComplete func() error, mayDefer bool) error {
	if q == nil {
		return onComplete()
	}
	for _, complete := range q.takeDue(onComplete, mayDefer) {
		if err := complete(); err != nil {
			return err
		}
	}
	return nil
}

// takeDue adds onComplete, and returns the functions to call now.
func (q *completionQueue) takeDue(onComplete func() error, mayDefer bool) []func() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unwrittenCount--
	switch {
	case q.unwrittenCount == 0:
		return append(q.deferred, onComplete)
	case mayDefer && len(q.deferred) < q.capacity:
		q.deferred = append(q.deferred, onComplete)
		return nil
	}
	return []func() error{onComplete}
}

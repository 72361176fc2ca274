package scan

import (
	"sync"

	"github.com/terasort/terasort/internal/metrics"
)

// A starvationCounter reports the idle workers of a round as blocked on reads, while a split is being loaded.
type starvationCounter struct {
	monitor *metrics.Monitor

	mu                      sync.Mutex
	idleCount, loadingCount int
}

// add changes the number of idle workers and of splits that are being loaded.
func (c *starvationCounter) add(idleDelta, loadingDelta int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	oldCount := c.countStarved()
	c.idleCount += idleDelta
	c.loadingCount += loadingDelta
	c.monitor.Add(metrics.ReadWait, c.countStarved()-oldCount)
}

func (c *starvationCounter) countStarved() int {
	if c.loadingCount == 0 {
		return 0
	}
	return c.idleCount
}

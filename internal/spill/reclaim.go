package spill

import (
	"sync"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/run"
)

// maxHoleUnits is the largest hole, in multiples of the alignment: 64 MiB on a disk.
// Small holes cost many times more per byte, so a hole is a quarter of its run up to that.
const maxHoleUnits = 16384

// A Reclaimer frees the disk space of the parts of runs that a merge has read,
// by punching holes in the store's spill files. Each stripe has its own goroutine.
type Reclaimer struct {
	runs      []*run.Run
	files     []*File
	freedEnds []int64 // the file offset up to which each run has been freed
	alignment int

	holesByStripe []chan hole
	punchers      sync.WaitGroup
}

type hole struct {
	file       *File
	start, end int64
}

// NewReclaimer starts a Reclaimer for runs. The caller must call Close.
func (s *Store) NewReclaimer(runs []*run.Run) *Reclaimer {
	c := &Reclaimer{runs: runs, alignment: s.config.Budget.Alignment}
	for _, r := range runs {
		c.files = append(c.files, s.findFile(r))
		c.freedEnds = append(c.freedEnds, budget.RoundUp(r.Offset, c.alignment))
	}
	stripeCount := max(1, s.config.StripeCount)
	for range stripeCount {
		holes := make(chan hole, len(runs)/16/stripeCount)
		c.holesByStripe = append(c.holesByStripe, holes)
		c.punchers.Go(func() {
			for h := range holes {
				_ = h.file.Data.Punch(h.start, h.end-h.start) // otherwise, closing the file frees the space
			}
		})
	}
	return c
}

// Release says that the first size bytes of a run will not be read again. It
// blocks if the punching falls behind. Calls must not be concurrent.
func (c *Reclaimer) Release(runIndex int, size int64) {
	r := c.runs[runIndex]
	file := c.files[runIndex]
	if file == nil {
		return
	}
	if r.IsOverlaid { // the rest is too little for holes, and waiting for those would delay the release of slots
		c.freedEnds[runIndex] = file.overlaid.Release(c.freedEnds[runIndex], r.Offset+size)
		return
	}
	// All runs are read at the same rate. Their holes are staggered, so that they
	// do not all hold a full one, and punch it, at the same time.
	holeUnits := int(min(maxHoleUnits, r.Size/4/int64(c.alignment)+1))
	phase := int64(holeUnits * runIndex / len(c.runs) * c.alignment)
	if size < r.Size {
		size = budget.RoundDown(size+phase, holeUnits*c.alignment) - phase
	}
	if end := budget.RoundDown(r.Offset+size, c.alignment); end > c.freedEnds[runIndex] {
		c.holesByStripe[file.number%len(c.holesByStripe)] <- hole{file, c.freedEnds[runIndex], end}
		c.freedEnds[runIndex] = end
	}
}

// Close waits for the pending holes.
func (c *Reclaimer) Close() {
	for _, holes := range c.holesByStripe {
		close(holes)
	}
	c.punchers.Wait()
}

package spill

import (
	"slices"
	"testing"
	"time"

	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
)

// newMeasuredFixture returns a store that has seen half of its input, at the given costs in nanoseconds per byte.
func newMeasuredFixture(t *testing.T, writeCost, pageFaultCost float64) *fixture {
	const size = minMeasuredSize
	f := newFixture(t, "/a")
	f.store.config.Budget.Workers = 2
	f.store.config.Budget.Estimate = resource.Estimate{InputSize: size + 200_000, IsExact: true}
	f.store.config.MaxAdaptiveCodec = run.S2
	f.store.SetMemory(make([]byte, 1<<20))
	f.store.Adapt(true)
	p := &f.store.policy
	p.addSplit(size, size)
	p.costs.addSort(2*size*time.Nanosecond, size)
	p.costs.write.add(writeCost*size*1e-9, size)
	p.costs.writtenSize = size
	p.costs.pageFault.add(pageFaultCost*size*1e-9, size)
	return f
}

func TestSlowDiskGetsCompressedAndRetainedRuns(t *testing.T) {
	f := newMeasuredFixture(t, 50, 0)
	f.store.SetMemory(make([]byte, 80_000))
	runs := f.writeRuns(slices.Repeat([]int{500}, 20)...)
	f.requireIntact(runs...)
	retainedCount := len(slices.DeleteFunc(slices.Clone(runs), func(r *run.Run) bool { return !isRetained(r) }))
	if runs[0].Codec != run.S2 || f.store.UsedCodec() != run.S2 || retainedCount <= 8 || retainedCount == 20 {
		t.Errorf("got codec %v and %d retained runs, expected s2 and more than fit uncompressed", runs[0].Codec,
			retainedCount)
	}
}

func TestCostlyPageFaultsCauseSpillsOnlyWithAmpleSpace(t *testing.T) {
	for _, hasAmpleSpace := range []bool{true, false} {
		f := newMeasuredFixture(t, 0.3, 5)
		f.store.config.HasAmpleSpace = func(int64) bool { return hasAmpleSpace }
		r := f.writeRuns(500)[0]
		f.requireIntact(r)
		if isRetained(r) == hasAmpleSpace {
			t.Errorf("with ample space %t, retained is %t", hasAmpleSpace, isRetained(r))
		}
	}
}

package pipeline

import (
	"github.com/terasort/terasort/internal/join"
	"github.com/terasort/terasort/internal/rungen"
)

// filterMemoryDivisor gives the key filter a part of the memory limit. It shares the heap of the spools.
const filterMemoryDivisor = 64

// newJoinFilter returns nil unless the right side of a join is much smaller than the left, and
// one map stage reads both, in order.
func (e *Endpoints) newJoinFilter(w *Workspace) rungen.FilterFunc {
	joined, isJoin := w.Config.Format.(joinFormat)
	estimate := &w.Budget.Estimate
	if !isJoin || w.Config.WorkDir != "" || !e.Source.Inputs.HaveRandomAccess() {
		return nil
	}
	smaller := findSmallerSide(e.Source.Inputs)
	if smaller.Start > 0 || smaller.End == 0 || 3*smaller.Size > estimate.InputSize {
		return nil
	}
	filter := join.NewKeyFilter(joined.JoinType(), w.Operations.Counters,
		int64(float64(smaller.Size)/estimate.RecordSize), w.Budget.MemoryLimit/filterMemoryDivisor)
	if filter == nil {
		return nil
	}
	return filter.FilterBatch
}

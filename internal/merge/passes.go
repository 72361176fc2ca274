package merge

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/spill"
)

// Config describes the merges of one sort.
type Config struct {
	Budget     resource.Budget
	Operations operator.Config
	Store      *spill.Store
	Tracker    *metrics.Tracker
	// Partitions selects the keys to merge. Other keys of the runs are dropped.
	Partitions PartitionRange
	// OpenInputs are inputs whose later records are not in the runs yet. To keep the
	// sort stable, no run is merged with one from an input after any of them.
	OpenInputs []int
}

func (c *Config) newSpec(runs []*run.Run, partitions PartitionRange, recordCount *atomic.Int64) runMergeSpec {
	return runMergeSpec{
		layout: c.Operations.Layout, alignment: c.Budget.Alignment, runs: runs, partitions: partitions,
		hasDistinctRuns: c.Operations.HasDistinctRuns(), progress: c.Tracker.Done, recordCount: recordCount,
		restoreKeys: c.Store.KeyRestorer(),
	}
}

// checkRecordCount fails if a merge of all keys of runs produced another number of records.
func checkRecordCount(runs []*run.Run, partitions PartitionRange, recordCount int64) error {
	if partitions.coversAllKeys() && run.CountRecords(runs) != recordCount {
		return run.NewCorruptionError("a merge produced another number of records than its runs hold")
	}
	return nil
}

// ReduceRunCount merges runs in intermediate passes until at most maxCount are
// left, and returns those.
func ReduceRunCount(
	ctx context.Context, config Config, runs []*run.Run, memory budget.Region, maxCount int,
) ([]*run.Run, error) {
	return config.mergeUntil(ctx, runs, memory, func(runs []*run.Run) bool { return len(runs) <= maxCount })
}

// mergeUntil merges only adjacent runs, which keeps the sort stable, and no more
// of them than necessary. It returns the current runs also on failure.
func (c *Config) mergeUntil(
	ctx context.Context, runs []*run.Run, memory budget.Region, isDone func([]*run.Run) bool,
) ([]*run.Run, error) {
	for !isDone(runs) {
		p := c.planPass(runs, len(memory))
		if len(p.groups) == 0 {
			_, size := computeRequirements(runs[:min(2, len(runs))], c.Budget.Alignment).planMinMemory()
			return runs, &fault.MemoryError{
				What: "merging records and keys of this length",
				Need: 2 * max(c.Budget.MemoryLimit, int64(size)),
			}
		}
		// Groups are taken cheapest first, and enough of them for every worker.
		slices.SortStableFunc(p.groups, func(a, b *runGroup) int {
			return cmp.Compare(a.computeCost(), b.computeCost())
		})
		count := min(p.workerCount, len(p.groups))
		for count < len(p.groups) && !isDone(replaceGroups(runs, p.groups[:count])) {
			count = min(count+p.workerCount, len(p.groups))
		}
		p.groups = p.groups[:count]
		if err := c.runPass(ctx, runs, memory, p); err != nil {
			return runs, err
		}
		runs = replaceGroups(runs, p.groups)
		if err := c.Store.Publish(runs); err != nil {
			return runs, err
		}
		c.Store.CloseUnusedFiles(runs)
		c.Operations.Counters.MergePasses.Add(1)
	}
	return runs, nil
}

func (c *Config) runPass(ctx context.Context, runs []*run.Run, memory budget.Region, p pass) error {
	pending := make(chan *runGroup, len(p.groups))
	var totalSize int64
	for _, g := range p.groups {
		pending <- g
		totalSize += g.result.EncodedBytes
	}
	close(pending)
	defer c.Tracker.EnterStage(c.Tracker.EnterStage(metrics.Progress{Stage: metrics.StageMerge, Total: totalSize}))
	c.Store.CloseUnusedFiles(runs)
	group, ctx := errgroup.WithContext(ctx)
	workers := metrics.FromContext(ctx).StartWorkers(p.workerCount)
	for i := range p.workerCount {
		writer := c.Store.NewWriter(ctx, group, spill.WriterConfig{
			WorkerIndex: i, WorkerCount: p.workerCount, Memory: &memory, ChunkSize: p.chunkSize,
		})
		combinerMemory := memory.Take(p.combinerSize, c.Budget.Alignment)
		mergeMemory := memory.Take(p.mergeSize, c.Budget.Alignment)
		fault.Go(group, func() error {
			defer workers.Remove(1)
			for g := range pending {
				result, err := writer.WriteRun(c.computeBounds(g.result), func(w *run.Writer) error {
					return c.mergeGroup(ctx, runs[g.start:g.end], g.plan, mergeMemory, combinerMemory, w)
				})
				if err != nil {
					return err
				}
				result.InputIndex = g.result.InputIndex
				g.result = result
				c.Operations.Counters.Merged.Add(-result.RecordCount)
			}
			return writer.Close()
		})
	}
	return group.Wait()
}

func (c *Config) computeBounds(estimate *run.Run) run.Bounds {
	bounds := run.Bounds{
		Size: int(estimate.EncodedBytes), RecordCount: int(estimate.RecordCount), MaxRecordSize: estimate.MaxRecordSize,
	}
	if limit := c.Operations.RunLimit(); limit > 0 && limit < estimate.RecordCount {
		bounds.RecordCount = int(limit)
		bounds.Size = min(bounds.Size, bounds.RecordCount*bounds.MaxRecordSize)
	}
	return bounds
}

// mergeGroup merges runs into w, and frees their disk space.
func (c *Config) mergeGroup(
	ctx context.Context, runs []*run.Run, plan memoryPlan, memory, combinerMemory []byte, w *run.Writer,
) error {
	partitions := c.Partitions
	if partitions.coversAllKeys() {
		partitions = SinglePartition()
	}
	var recordCount atomic.Int64
	spec := c.newSpec(runs, partitions, &recordCount)
	spec.reclaimer = c.Store.NewReclaimer(runs)
	defer spec.reclaimer.Close()
	m := startRunMerge(ctx, spec, plan, memory)
	defer m.close()
	combiner := operator.NewCombiner(c.Operations, combinerMemory, func(records kernel.Records) error {
		return w.Append(records.Data, records.Entries)
	})
	if err := dataflow.ForEachBatch(ctx, dataflow.Concatenate(m.reducers[0]), combiner.Add); err != nil {
		return err
	}
	m.close()
	for i, r := range runs { // the spill files stay open, so the last blocks are freed too
		spec.reclaimer.Release(i, r.Size)
	}
	c.Operations.Counters.Merged.Add(recordCount.Load())
	return checkRecordCount(runs, partitions, recordCount.Load())
}

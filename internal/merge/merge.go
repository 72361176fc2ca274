// Package merge turns sorted runs, or sorted inputs, into sorted streams, in
// parallel and in bounded memory.
//
// A merge of runs has three steps, which overlap:
//
//  1. The splitter reads the runs' sparse indexes, whose keys are a regular
//     sample of the runs. Package sampler takes quantiles of it as split points, so
//     that the blocks of each interval between them fit a buffer whatever the
//     distribution of keys. Package trie finds the partition of each block.
//  2. Each interval is loaded, independently of the others, with one read from each
//     spilled run.
//  3. A reducer takes an interval and produces it in batches that fit a core's
//     cache. It orders each batch with the radix sort that made the runs. Unlike
//     a tournament tree, that costs the same for any number of runs.
//
// The cost is that a block on the boundary of two intervals is read twice.
package merge

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/spill"
	"github.com/terasort/terasort/trie"
)

// A PartitionRange is the partitions from index Start up to End, of those
// between the split points of a trie.
type PartitionRange struct {
	Trie       *trie.Trie
	Start, End int
}

// NewPartitionRange returns all partitions between splitPoints.
func NewPartitionRange(splitPoints [][]byte) (PartitionRange, error) {
	t, err := trie.New(splitPoints)
	return PartitionRange{Trie: t, End: len(splitPoints) + 1}, err
}

// SinglePartition returns the range that contains all keys as one partition.
func SinglePartition() PartitionRange { return PartitionRange{Trie: new(trie.Trie), End: 1} }

// Count returns the number of partitions.
func (p PartitionRange) Count() int { return p.End - p.Start }

func (p PartitionRange) coversAllKeys() bool { return p.Count() > len(p.Trie.Points()) }

// A runMergeSpec says what to merge.
type runMergeSpec struct {
	layout    kernel.Layout
	alignment int
	// runs are in input order, which equal keys keep.
	runs []*run.Run
	// Each partition gets at least one interval.
	partitions PartitionRange
	// hasDistinctRuns says that no run repeats a key. Equal keys are then always in the same batch.
	hasDistinctRuns bool
	restoreKeys     run.KeyRestorer
	// groupKeyLength, if set, keeps each group in one range, as dataflow.Properties describes.
	groupKeyLength func(key []byte) int
	// reclaimer, if set, is told which parts of the runs will not be read again.
	reclaimer *spill.Reclaimer
	// progress counts the bytes merged, and recordCount the records.
	progress, recordCount *atomic.Int64
}

// A runMerge distributes the intervals of one merge among its reducers.
type runMerge struct {
	spec     runMergeSpec
	reducers []*reducer
	// Intervals go to reducers in key order, and back once they are consumed.
	planned, free chan *interval
	// claim holds a value while a reducer takes an interval, or reads one that ends inside a group.
	claim chan struct{}
	// splitErr is valid once planned is closed.
	splitErr error

	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
}

// startRunMerge takes the memory that plan describes from memory, and starts
// loading intervals. The caller must call close.
func startRunMerge(ctx context.Context, spec runMergeSpec, plan memoryPlan, memory budget.Region) *runMerge {
	m := &runMerge{
		spec:    spec,
		planned: make(chan *interval, plan.intervalCount),
		free:    make(chan *interval, plan.intervalCount),
		claim:   make(chan struct{}, 1),
	}
	for range plan.intervalCount {
		m.free <- newInterval(&m.spec, memory.Take(plan.intervalSize, spec.alignment))
	}
	for range plan.reducerCount {
		entries := kernel.Entries(memory.Take(plan.entrySize(spec.alignment), spec.alignment))
		m.reducers = append(m.reducers, newReducer(m, entries[:plan.entryCount], entries[plan.entryCount:]))
	}
	indexBuffers := memory.Take(plan.indexBufferSize, spec.alignment)
	ctx, m.cancel = context.WithCancel(ctx)
	m.ctx = ctx
	m.goroutines.Go(func() {
		defer close(m.planned)
		m.splitErr = m.planIntervals(ctx, plan, indexBuffers)
	})
	return m
}

func (m *runMerge) planIntervals(ctx context.Context, plan memoryPlan, indexBuffers budget.Region) error {
	splitter, err := newSplitter(ctx, &m.spec, plan, indexBuffers)
	if err != nil {
		return err
	}
	previousReclaimed := make(chan struct{})
	close(previousReclaimed)
	for !splitter.isFinished() {
		var next *interval
		select {
		case next = <-m.free:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if next.reclaimed != nil {
			<-next.reclaimed // the output must not grow faster than the spills shrink
		}
		if err := splitter.planInterval(next); err != nil {
			return err
		}
		m.startLoading(ctx, next, previousReclaimed)
		previousReclaimed = next.reclaimed
		m.planned <- next
	}
	return nil
}

// startLoading loads an interval, and then frees the disk space of its blocks
// once the preceding intervals, which may share them, are loaded too.
func (m *runMerge) startLoading(ctx context.Context, iv *interval, previousReclaimed <-chan struct{}) {
	loaded := make(chan error, 1)
	reclaimed := make(chan struct{})
	iv.loaded = loaded
	iv.reclaimed = reclaimed
	m.goroutines.Go(func() {
		defer close(reclaimed)
		loaded <- iv.load(ctx)
		<-previousReclaimed
		for i := 0; m.spec.reclaimer != nil && i < len(iv.finishedSizes); i++ {
			m.spec.reclaimer.Release(i, iv.finishedSizes[i])
		}
	})
}

// close stops loading. The reducers must no longer be in use.
func (m *runMerge) close() {
	m.cancel()
	m.goroutines.Wait()
}

// Package rungen generates sorted runs: it sorts each batch of a BatchReader in
// memory, and writes it to a spill.Store.
package rungen

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/scan"
)

// Config describes the generation of runs.
type Config struct {
	Reader dataflow.BatchReader
	// Merge has the budget, the operations and the store, and serves intermediate merges.
	Merge  merge.Config
	Memory budget.Region
	// MayRetain lets runs stay in the memory that sorting leaves free.
	MayRetain bool
	// Preferred are the inputs whose runs are retained before others, if all of them fit.
	Preferred InputRange
	// ListOpenInputs returns merge.Config.OpenInputs. It may be nil if the splits are in input order.
	ListOpenInputs func() []int
	// Filter, if set, drops records before they are sorted.
	Filter FilterFunc
	// ReportUsage, if set, is called concurrently with the number of bytes read so far.
	ReportUsage func(bytesRead int64)
}

// A FilterFunc returns the records to keep of a batch from split.
// It may modify the entries, and is called concurrently.
type FilterFunc func(ctx context.Context, split *dataflow.InputSplit, records kernel.Records) (kernel.Records, error)

// An InputRange is the inputs from index Start up to End, which have Size bytes.
type InputRange struct {
	Start, End int
	Size       int64
}

// Result is the runs, and what generating them took.
type Result struct {
	// Runs are in input order.
	Runs        []*run.Run
	WorkerCount int
	// TouchedSize is how much of the memory the input buffers and workers took.
	TouchedSize int
}

// NewMapRequest returns the request for the first division of memorySize bytes.
func NewMapRequest(config *merge.Config, memorySize int) resource.MapRequest {
	operations := &config.Operations
	return resource.MapRequest{
		MemorySize: memorySize, HasCombiner: operations.Combine != nil,
		HasLimit: operations.RunLimit() != 0, MayDropRecords: operations.IsUnique || operations.Top > 0,
	}
}

// A generator is the state of one call of Generate.
type generator struct {
	Config
	scanner *scan.Scanner
	request resource.MapRequest
	plan    resource.MapPlan
	runs    []*run.Run
	// compactionSize, unless 0, is the size of the retained runs at which they are merged.
	compactionSize int

	// Workers update these during a round.
	runCount atomic.Int64
	// batchesPerSplit is set if a split took so many batches that the estimate must be corrected.
	batchesPerSplit atomic.Int64
}

// Generate reads all records into runs. It pauses to divide the memory anew if
// the records are much longer or shorter than estimated, and to merge runs if
// their metadata would exceed the memory limit.
func Generate(ctx context.Context, config Config) (Result, error) {
	g := &generator{Config: config, scanner: scan.New(config.Reader)}
	g.request = NewMapRequest(&g.Merge, len(g.Memory))
	var err error
	if g.plan, err = g.Merge.Budget.PlanMap(g.request); err != nil {
		return Result{}, err
	}
	workerCount := g.plan.Workers
	store := g.Merge.Store
	store.BlockSize = g.Merge.Budget.BlockSize(len(g.Memory), g.plan)
	store.ExpectedFileSize = g.Merge.Budget.Estimate.InputSize / int64(workerCount)
	if g.MayRetain && g.request.HasLimit {
		g.compactionSize = (len(g.Memory) - g.plan.Size()) / 3
	}
	for {
		outcome, err := g.runRound(ctx)
		store.PreallocatedSize = 0 // later spill files hold only part of the input
		if err != nil {
			return Result{}, err
		}
		if outcome == scan.Finished {
			break
		}
		if err := g.prepareNextRound(ctx, outcome); err != nil {
			return Result{}, err
		}
	}
	g.Merge.Operations.Counters.BytesRead.Add(g.scanner.BytesRead())
	return Result{Runs: g.runs, WorkerCount: workerCount, TouchedSize: g.plan.Size()}, nil
}

func (g *generator) runRound(ctx context.Context) (outcome scan.Outcome, _ error) {
	store := g.Merge.Store
	if g.MayRetain {
		store.SetMemory(g.Memory[g.plan.Size():])
	}
	if g.MayRetain && g.scanner.BytesRead() == 0 {
		const margin = 1.125 // for the indexes, and for an error of the estimate
		store.Reserve(int(float64(g.Preferred.Size) * g.Merge.Budget.Estimate.EncodedRatio * margin))
	}
	if !g.request.HasLimit { // compaction keeps those runs small
		store.Adapt(g.MayRetain && g.Merge.Budget.ShouldRetainRuns(g.request, g.plan))
	}
	g.runCount.Store(int64(len(g.runs)))
	g.batchesPerSplit.Store(0)
	memory := g.Memory
	round := scan.Round{
		Buffers:       scan.TakeBuffers(&memory, g.plan.Workers+1, g.plan.BufferSize, g.Merge.Budget.Alignment),
		SplitSize:     g.plan.SplitSize,
		AllowsMapping: true,
		ShouldPause:   func() bool { return g.needsMerge() || g.batchesPerSplit.Load() > 0 },
	}
	group, ctx := errgroup.WithContext(ctx)
	workers := make([]*worker, g.plan.Workers)
	for i := range workers {
		workers[i] = g.newWorker(ctx, group, i, &memory)
		round.Workers = append(round.Workers, workers[i].sortSplit)
	}
	group.Go(func() (err error) {
		outcome, err = g.scanner.Run(ctx, round)
		for i := 0; i < len(workers) && err == nil; i++ {
			err = workers[i].writer.Close()
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return outcome, err
	}
	g.collectRuns(workers)
	return outcome, store.Publish(g.runs)
}

func (g *generator) collectRuns(workers []*worker) {
	var created []sequencedRun
	for _, w := range workers {
		created = append(created, w.runs...)
	}
	slices.SortStableFunc(created, func(a, b sequencedRun) int { return cmp.Compare(a.sequence, b.sequence) })
	for _, r := range created {
		g.runs = append(g.runs, r.run)
	}
	slices.SortStableFunc(g.runs, func(a, b *run.Run) int { return cmp.Compare(a.InputIndex, b.InputIndex) })
	g.Merge.Operations.Counters.Runs.Add(int64(len(created)))
}

func (g *generator) needsMerge() bool {
	store := g.Merge.Store
	if g.compactionSize > 0 && store.RetainedSize() >= g.compactionSize {
		return true
	}
	return int(g.runCount.Load()) >= store.MaxRunCount()
}

// prepareNextRound removes the cause of a pause.
func (g *generator) prepareNextRound(ctx context.Context, outcome scan.Outcome) error {
	b := &g.Merge.Budget
	remainderSize := budget.RoundUp(g.Reader.MoveRemainder(g.Memory), b.Alignment)
	freeMemory := g.Memory[remainderSize:]
	switch batchCount := g.batchesPerSplit.Load(); {
	case outcome == scan.BufferTooSmall:
		g.request.MinBufferSize = b.GrowBuffer(g.plan.BufferSize)
	case batchCount > 0:
		g.request.MinBufferSize = max(g.request.MinBufferSize, remainderSize+dataflow.BufferOverhead(b.Alignment))
		b.Estimate.BatchRatio *= float64(batchCount)
	default:
		return g.mergeRuns(ctx, freeMemory)
	}
	g.compactionSize = 0
	g.request.Blocks = g.Merge.Store.MeasureBlocks(g.runs)
	var err error
	if g.plan, err = b.PlanMap(g.request); err != nil {
		return err
	}
	if g.plan.Size() > len(g.Memory)-g.Merge.Store.RetainedSize() {
		return g.Merge.Store.Evict(ctx, g.runs, freeMemory)
	}
	return nil
}

// mergeRuns at least halves the number of runs.
func (g *generator) mergeRuns(ctx context.Context, freeMemory budget.Region) (err error) {
	if g.compactionSize > 0 {
		if err := g.compactRuns(ctx, freeMemory); !errors.Is(err, fault.ErrMemory) {
			return err
		}
		g.compactionSize = 0 // long records need all the memory
	}
	config := g.Merge
	if g.ListOpenInputs != nil {
		config.OpenInputs = g.ListOpenInputs()
	}
	if err := config.Store.Evict(ctx, g.runs, freeMemory); err != nil {
		return err
	}
	maxCount := config.Store.MaxRunCount()/2 + max(0, len(config.OpenInputs)-1)
	g.runs, err = merge.ReduceRunCount(ctx, config, g.runs, freeMemory, maxCount)
	return err
}

// compactRuns merges the runs of a sort with a limit into one, which holds just
// the first records so far. So they never spill, as long as that frees enough memory.
func (g *generator) compactRuns(ctx context.Context, freeMemory budget.Region) (err error) {
	store := g.Merge.Store
	memory := freeMemory[:budget.RoundDown(len(freeMemory)-store.MemorySize(), g.Merge.Budget.Alignment)]
	if g.runs, err = merge.ReduceRunCount(ctx, g.Merge, g.runs, memory, 1); err != nil {
		return err
	}
	store.RetainOnly(g.runs[0], g.Memory)
	if store.RetainedSize() > g.compactionSize*3/4 || store.SpilledSize() > 0 {
		g.compactionSize = 0
	}
	return nil
}

package merge

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/spill"
)

// A FinalRequest describes the consumer of the final merge.
type FinalRequest struct {
	// Memory is the arena, with any retained runs at its end.
	Memory budget.Region
	// TouchedSize is how much of Memory is resident already, and so cheaper than the rest.
	TouchedSize int
	MaxReducers int
	// NeedsWholePartition makes each partition one range, which one reducer merges alone.
	NeedsWholePartition bool
	// GroupKeyLength is that of dataflow.Properties.
	GroupKeyLength func(key []byte) int
	// ReservedSize is the memory that the consumer needs for MaxReducers reducers.
	ReservedSize int
	// BuffersOutput asks for further memory, so that a reducer need not wait for those before it.
	BuffersOutput bool
}

// Final is the last merge of a sort.
type Final struct {
	// Streams has the input of each reducer.
	Streams []dataflow.RangeStream
	// OutputMemory is the request's ReservedSize, and OutputBufferSize for each reducer.
	OutputMemory     budget.Region
	OutputBufferSize int

	config      Config
	runs        []*run.Run
	recordCount atomic.Int64
	reclaimer   *spill.Reclaimer
	closers     []func()
}

// StartFinal starts the final merge of runs, after as many intermediate passes as
// its memory requires. The caller must call Close.
func StartFinal(ctx context.Context, config Config, runs []*run.Run, request FinalRequest) (*Final, error) {
	// It gives up reducers first, then retained runs, and only then adds passes.
	plan, fits := config.planFinal(runs, request)
	if !fits {
		err := config.Store.Evict(ctx, runs, request.Memory)
		if err == nil {
			runs, err = config.mergeUntil(ctx, runs, request.Memory, func(runs []*run.Run) bool {
				plan, fits = config.planFinal(runs, request)
				return fits
			})
		}
		if err != nil {
			return nil, err
		}
	}
	progress := metrics.Progress{Stage: metrics.StageReduce}
	for _, r := range runs {
		progress.Total += r.EncodedBytes
	}
	config.Tracker.EnterStage(progress)
	config.Operations.Counters.MergePasses.Add(1)

	memory := request.Memory[:config.computeFreeSize(request)]
	f := &Final{config: config, runs: runs, OutputBufferSize: plan.outputBufferSize}
	f.OutputMemory = memory.Take(request.ReservedSize+plan.reducerCount*plan.outputBufferSize, config.Budget.Alignment)
	spec := config.newSpec(runs, config.Partitions, &f.recordCount)
	if !request.NeedsWholePartition || config.Partitions.Count() == 1 { // otherwise, merges share the blocks
		f.reclaimer = config.Store.NewReclaimer(runs)
		spec.reclaimer = f.reclaimer
	}
	if request.NeedsWholePartition {
		f.startPartitionStreams(spec, plan, memory, request.MaxReducers)
		return f, nil
	}
	spec.groupKeyLength = request.GroupKeyLength
	m := startRunMerge(ctx, spec, plan, memory)
	f.closers = append(f.closers, m.close)
	for _, r := range m.reducers {
		f.Streams = append(f.Streams, r)
	}
	return f, nil
}

func (c *Config) computeFreeSize(request FinalRequest) int {
	return budget.RoundDown(len(request.Memory)-c.Store.RetainedSize(), c.Budget.Alignment)
}

// planFinal returns the plan of the final merge, or with NeedsWholePartition of each reducer's.
func (c *Config) planFinal(runs []*run.Run, request FinalRequest) (memoryPlan, bool) {
	mergeCount := 1
	maxReducers := request.MaxReducers
	if request.NeedsWholePartition {
		mergeCount = request.MaxReducers
		maxReducers = min(2, c.Budget.Workers/mergeCount) // a second one's memory is for prefetching
	}
	buffersOutput := request.BuffersOutput && !request.NeedsWholePartition
	q := computeRequirements(runs, c.Budget.Alignment)
	freeSize := c.computeFreeSize(request)
	if request.TouchedSize < freeSize && mergeCount == 1 {
		touchedSize := request.TouchedSize - request.ReservedSize
		if plan, fits := q.planMemory(touchedSize, maxReducers, buffersOutput && maxReducers > 1); fits {
			return plan, true
		}
	}
	minReducers := max(min(maxReducers, 2), maxReducers/4)
	hasLongRecords := q.maxBlockMemory > 8*resource.MaxBlockUnits*c.Budget.Alignment // no pass makes them shorter
	if hasLongRecords || request.NeedsWholePartition {
		minReducers = 1
	}
	mergeSize := budget.RoundDown((freeSize-request.ReservedSize)/mergeCount, c.Budget.Alignment)
	for count := maxReducers; count >= minReducers; count-- {
		if plan, fits := q.planMemory(mergeSize, count, buffersOutput && count > 1); fits {
			return plan, true
		}
	}
	plan, minSize := q.planMinMemory()
	return plan, len(runs) <= 2 && minSize <= mergeSize
}

// CheckComplete fails unless the streams, which must have been read to their
// ends, returned as many records as the runs hold.
func (f *Final) CheckComplete() error {
	f.config.Operations.Counters.Merged.Add(f.recordCount.Load())
	return checkRecordCount(f.runs, f.config.Partitions, f.recordCount.Load())
}

// Close stops the merge. The streams must no longer be in use.
func (f *Final) Close() {
	for _, closeMerge := range f.closers {
		closeMerge()
	}
	if f.reclaimer != nil {
		f.reclaimer.Close()
	}
}

func (f *Final) startPartitionStreams(spec runMergeSpec, plan memoryPlan, memory budget.Region, count int) {
	claimedCount := new(atomic.Int64)
	mergeSize := budget.RoundDown(len(memory)/count, spec.alignment)
	for range count {
		stream := &partitionStream{
			spec: spec, plan: plan, memory: memory.Take(mergeSize, spec.alignment), claimedCount: claimedCount,
		}
		f.Streams = append(f.Streams, stream)
		f.closers = append(f.closers, stream.closeMerge)
	}
}

// A partitionStream is a dataflow.RangeStream whose ranges are whole partitions.
// It runs a merge of its own for each.
type partitionStream struct {
	spec   runMergeSpec
	plan   memoryPlan
	memory budget.Region
	// claimedCount counts the partitions that all streams have taken.
	claimedCount *atomic.Int64

	merge *runMerge
	dataflow.SortedStream
}

func (s *partitionStream) NextRange(ctx context.Context) (dataflow.KeyRange, error) {
	if s.merge != nil { // what the operator left unread is still verified and counted
		if err := dataflow.ForEachBatch(ctx, s, func(kernel.Records) error { return nil }); err != nil {
			return dataflow.KeyRange{}, err
		}
		s.closeMerge()
	}
	partition := int(s.claimedCount.Add(1)) - 1
	if partition >= s.spec.partitions.Count() {
		return dataflow.KeyRange{}, io.EOF
	}
	spec := s.spec
	spec.partitions.Start += partition
	spec.partitions.End = spec.partitions.Start + 1
	s.merge = startRunMerge(ctx, spec, s.plan, s.memory)
	s.SortedStream = dataflow.Concatenate(s.merge.reducers[0])
	if len(s.merge.reducers) > 1 {
		s.SortedStream = s.merge.startPrefetching()
	}
	return dataflow.KeyRange{Partition: partition, IsLast: true}, nil
}

func (s *partitionStream) closeMerge() {
	if s.merge != nil {
		s.merge.close()
		s.merge = nil
	}
}

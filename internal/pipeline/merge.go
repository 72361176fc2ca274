package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/reduce"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/record"
)

// Merge is Sort for inputs that are sorted already. It sorts them anyway if it
// cannot read them all at once, or if the result depends on more than their order.
func Merge(ctx context.Context, config Config, request Request) (metrics.Stats, error) {
	if config.IsPartitioned() || config.Verify || request.Rejects.IsSet() || config.reorders() || config.IsJoin() {
		return Sort(ctx, config, request)
	}
	e, err := Open(ctx, config, request)
	if err != nil {
		return metrics.Stats{}, err
	}
	defer e.Close()
	if err := e.Source.OpenPipes(ctx, computeMaxOpenInputs()); err != nil {
		return metrics.Stats{}, err
	}
	job := record.Job{Inference: record.InferOnce, Verbatim: true}
	w, err := e.Prepare(ctx, &job)
	if err != nil {
		return metrics.Stats{}, err
	}
	defer w.Close()
	if err := w.CheckSpace(e.Output, 0); err != nil {
		return metrics.Stats{}, err
	}
	memory := w.Memory
	reduceConfig := w.planSingleStream(w.NewOutputConfig(e.Output, e.Source.Inputs.StoredSize()), &memory)
	plan, fits := e.planSortedInputs(w, len(memory))
	if !fits || job.HasMixedColumn || w.Operations.Combine != nil {
		return e.sortPrepared(ctx, w, &job)
	}
	sizes, err := e.mergeInputs(ctx, w, plan, memory, reduceConfig)
	if err != nil {
		return metrics.Stats{}, err
	}
	err = cmp.Or(confirmInference(&job), w.Operations.CheckCounters())
	if err == nil {
		err = e.Source.CheckUnchanged(e.Source.Inputs.ListRanges())
	}
	if err != nil {
		return metrics.Stats{}, err
	}
	stats := w.CollectStats()
	stats.PartSizes = sizes
	return stats, e.Commit(ctx, nil)
}

// checksMergedOrder reports whether an input that is not sorted is an error. To GNU sort it is
// not, so lines are checked only if a key has a type, and not if a descending tie-break is a part of the key.
func checksMergedOrder(format record.Format) bool {
	lines, isLines := format.(record.Lines)
	if !isLines {
		return true
	}
	hasType := func(k record.LineKey) bool { return k.Type != "" }
	return slices.ContainsFunc(lines.Keys, hasType) && (lines.Stable || lines.Layout().TieBreak)
}

func computeMaxOpenInputs() int { return max(16, storage.OpenLimit()/2) }

func (e *Endpoints) planSortedInputs(w *Workspace, memorySize int) (resource.SortedInputsPlan, bool) {
	request := resource.SortedInputsRequest{MemorySize: memorySize, InputCount: len(e.Source.Inputs)}
	for i := range e.Source.Inputs {
		input := &e.Source.Inputs[i]
		limits, _ := e.Source.ComputeReaderLimits(input) // Prepare has checked them
		switch input.Compression {
		case codec.None:
		case codec.Auto: // a pipe that has not been read yet
			request.OptionalHeap += limits.Memory
		default:
			request.MemorySize -= limits.Memory
		}
		if !input.IsRandomAccess() {
			request.StreamCount++
		}
	}
	plan, fits := w.Budget.PlanSortedInputs(request)
	return plan, fits && request.StreamCount <= computeMaxOpenInputs()
}

func (e *Endpoints) mergeInputs(
	ctx context.Context, w *Workspace, plan resource.SortedInputsPlan, memory budget.Region, reduceConfig reduce.Config,
) ([]int64, error) {
	w.Config.Tracker.ExpectPasses(metrics.StageMerge)
	e.enterReadStage(metrics.StageMerge)
	config := merge.InputsConfig{
		LongRecordMemory: plan.LongRecordMemory, Format: w.Config.Format, Layout: w.Operations.Layout,
		Budget: w.Budget, Counters: w.Operations.Counters, MarksDuplicates: w.Config.Unique, Limit: w.Config.Limit,
		ChecksOrder: checksMergedOrder(w.Config.Format),
	}
	ranges := e.Source.Inputs.ListRanges()
	for i := range ranges {
		reader := e.NewReader(ctx, ranges[i:i+1], source.ReaderOptions{})
		defer reader.Close()
		config.Readers = append(config.Readers, reader)
		config.Buffers = append(config.Buffers, memory.Take(plan.BufferSize, w.Budget.Alignment))
	}
	stream := merge.NewInputMerge(config)
	defer stream.Close()
	reduceConfig.Streams = []dataflow.RangeStream{dataflow.AsPartition(stream)}
	return reduce.Run(ctx, reduceConfig)
}

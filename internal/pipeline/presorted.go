package pipeline

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/presorted"
	"github.com/terasort/terasort/internal/reduce"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// An orderStrategy says how a sort uses the existing order of its input. Each is the fallback of the one before.
type orderStrategy int

const (
	// predictOrder writes the output while it reads the input for the first time, so that must be discardable.
	predictOrder orderStrategy = iota
	measureOrder
	ignoreOrder
)

// selectOrderStrategy returns the first strategy to try for out.
func (e *Endpoints) selectOrderStrategy(out *Output) orderStrategy {
	inputs := e.Source.Inputs
	switch {
	case e.Rejects != nil, e.Config.Limit != 0, inputs.IncludeRemote():
		return ignoreOrder
	case e.Output.Stream() == nil:
		return predictOrder
	case isIndependentStream(out, inputs):
		return measureOrder
	}
	return ignoreOrder
}

// isIndependentStream reports whether out can be written before all inputs are read. The
// reader of a pipe may rely on the opposite, as in "sort f | dd of=f conv=notrunc".
func isIndependentStream(out *Output, inputs source.Inputs) bool {
	info, err := os.Stat(out.Path)
	if file, isFile := out.Writer.(*os.File); isFile {
		info, err = file.Stat()
	} else if out.Writer != nil {
		return false
	}
	isSameFile := func(path string) bool {
		other, err := os.Stat(path)
		return err == nil && os.SameFile(info, other)
	}
	if err != nil || !info.Mode().IsRegular() {
		return err == nil && isSameFile(os.DevNull)
	}
	return !slices.ContainsFunc(inputs, func(input source.Input) bool { return isSameFile(input.Path) })
}

// A presortedSort is a sort of nearly sorted input, which makes no runs.
type presortedSort struct {
	endpoints *Endpoints
	workspace *Workspace
	plan      *presorted.Plan
	// reduceConfig lacks only the streams and the memory.
	reduceConfig reduce.Config
	memorySize   int // without the output's
}

// planPresorted returns nil unless the input seems nearly sorted.
func (e *Endpoints) planPresorted(ctx context.Context, w *Workspace) (_ *presortedSort, err error) {
	if !w.Config.hasPureKeys() || w.Operations.FiltersGroups() || w.Config.reorders() ||
		!e.Source.Inputs.HaveRandomAccess() {
		return nil, nil
	}
	op := operator.New(w.Operations)
	reducerCount := w.Budget.Workers
	plan := output.NewPlan(w.NewOutputConfig(e.Output, w.Budget.Estimate.InputSize), op.Properties(), reducerCount)
	chunkSize := w.Budget.ChunkSize(len(w.Memory), reducerCount+plan.WriterCount(), w.Store.MeasureBlocks(nil))
	chunkSize = min(chunkSize, maxPresortedChunkUnits*w.Budget.Alignment)
	s := &presortedSort{
		endpoints: e, workspace: w, memorySize: len(w.Memory) - reduce.ComputeMemorySize(plan, reducerCount, chunkSize),
		reduceConfig: reduce.Config{Operator: op, Output: plan, ChunkSize: chunkSize, Abort: w.Config.Abort},
	}
	s.plan, err = presorted.Predict(ctx, presorted.Config{
		Source: e.Source, Budget: w.Budget, Operations: w.Operations, MemorySize: s.memorySize,
	})
	if s.plan == nil {
		return nil, err
	}
	return s, nil
}

// maxPresortedChunkUnits makes a write about as large as a range: 2 MiB on a disk.
const maxPresortedChunkUnits = 512

// run runs the stages from the space check to the commit. After presorted.ErrBounds,
// presorted.ErrUnsuitable or record.ErrMisprediction, nothing has been written to a stream.
func (s *presortedSort) run(ctx context.Context, job *record.Job, strategy orderStrategy) (metrics.Stats, error) {
	e := s.endpoints
	w := s.workspace
	if err := w.CheckSpace(e.Output, 0); err != nil {
		return metrics.Stats{}, err
	}
	w.ExpectUsage(w.Budget.Estimate.InputSize)
	if strategy == predictOrder && s.plan.CanPredict() {
		s.reduceConfig.Abort = func(error) {} // the sort may go on, and no stream is blocked
	} else {
		e.enterReadStage(metrics.StageMap)
		if err := s.plan.MeasureBounds(ctx, w.Memory[:s.memorySize]); err != nil {
			return metrics.Stats{}, err
		}
		if err := confirmInference(job); err != nil {
			return metrics.Stats{}, err
		}
	}
	splitPoints, err := e.findSplitPoints(ctx, w)
	if err != nil {
		return metrics.Stats{}, err
	}
	sizes, err := s.writeOutput(ctx, splitPoints)
	if err != nil {
		return metrics.Stats{}, err
	}
	err = cmp.Or(confirmInference(job), e.Source.CheckUnchanged(e.Source.Inputs.ListRanges()))
	if err != nil {
		return metrics.Stats{}, err
	}
	return e.finishSort(ctx, w, sizes, w.Budget.Workers, splitPoints)
}

func (s *presortedSort) writeOutput(ctx context.Context, splitPoints [][]byte) ([]int64, error) {
	w := s.workspace
	partitions, err := w.Config.NewPartitions(splitPoints)
	if err != nil {
		return nil, err
	}
	s.endpoints.enterReadStage(metrics.StageReduce)
	merge := s.plan.StartMerge(ctx, w.Memory[:s.memorySize], partitions.Trie.Points())
	defer merge.Close()
	s.reduceConfig.Streams = merge.Streams
	s.reduceConfig.Memory = w.Memory[s.memorySize:]
	return reduce.Run(ctx, s.reduceConfig)
}

// findSplitPoints returns the split points in text form, before the input is sorted.
func (e *Endpoints) findSplitPoints(ctx context.Context, w *Workspace) ([][]byte, error) {
	if w.Config.Splits != nil || w.Config.Reducers <= 1 {
		return w.Config.Splits, nil
	}
	sample := e.NewSample(w, sampling.CountStrata(w.Config.Reducers))
	defer sample.Close()
	if _, err := e.SampleAhead(ctx, w, sample); err != nil {
		return nil, err
	}
	return w.ComputeQuantiles(ctx, sample, w.Config.Reducers, nil)
}

package pipeline

import (
	"context"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// SplitPoints returns, in text form, the keys at which Sort would divide the inputs into partitions.
func SplitPoints(ctx context.Context, config Config, request Request) ([][]byte, error) {
	if config.Shuffle {
		return nil, fault.New(fault.ErrOptions, "--print-splits cannot be combined with --shuffle")
	}
	e, err := Open(ctx, config, request)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	w, err := e.Prepare(ctx, new(record.Job))
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if config.Splits != nil {
		return config.Splits, nil
	}
	sample := e.NewSample(w, sampling.CountStrata(config.PartitionCount()))
	defer sample.Close()
	if _, err := e.SampleAhead(ctx, w, sample); err != nil {
		return nil, err
	}
	return w.ComputeQuantiles(ctx, sample, config.PartitionCount(), nil)
}

// NewSample returns an empty sample of the input. The caller must close it.
func (e *Endpoints) NewSample(w *Workspace, stratumCount int) *sampling.Collector {
	return sampling.NewCollector(sampling.Config{
		Source: e.Source, Layout: w.selectSourceLayout(), StratumCount: stratumCount,
		MaxKeySize: min(sampling.MaxSplitPointSize(w.Config.PartitionCount()), len(w.Memory)/256),
		CreateFile: e.TempDirs.CreateScratchFile,
	})
}

// SampleAhead draws sample before the map stage. The result finds record boundaries.
func (e *Endpoints) SampleAhead(
	ctx context.Context, w *Workspace, sample *sampling.Collector,
) (source.BoundaryFunc, error) {
	e.enterReadStage(metrics.StagePlan)
	return sample.SampleAhead(ctx, e.newScanConfig(w, nil))
}

// ComputeQuantiles sorts sample, in the memory that runs leave free, and returns
// in text form the split points that divide it into count equal parts.
func (w *Workspace) ComputeQuantiles(
	ctx context.Context, sample *sampling.Collector, count int, runs []*run.Run,
) ([][]byte, error) {
	minMemorySize := resource.MinMemoryUnits * w.Budget.Alignment
	if len(w.Memory)-w.Store.RetainedSize() < minMemorySize {
		if err := w.Store.Evict(ctx, runs, w.Memory); err != nil {
			return nil, err
		}
	}
	memory := w.Memory[:budget.RoundDown(len(w.Memory)-w.Store.RetainedSize(), w.Budget.Alignment)]
	config := Config{FS: w.Config.FS, Runtime: Runtime{
		Memory: int64(max(len(memory), minMemorySize)), MaxRecord: sampling.MaxFrameSize, Parallel: w.Budget.Workers,
		TempDirs: w.Config.TempDirs, SpillCompression: codec.None,
	}}
	sorter := newFrameSorter(ctx, WorkspaceRequest{Config: config, TempDirs: w.tempDirs, Memory: memory})
	defer sorter.Close()
	sampleSize, err := sample.ReadFrames(sorter.Add)
	if err != nil {
		return nil, err
	}
	selector := sampling.NewQuantileSelector(sampleSize, count)
	err = sorter.ReadSorted(func(frames []byte) error {
		selector.AddFrames(frames)
		return nil
	})
	return selector.Finish(), err
}

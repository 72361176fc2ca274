package pipeline

import (
	"context"
	"errors"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/presorted"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/sortengine/record"
)

// Sort sorts the inputs into the output. If the records contradict what a sample
// predicts of their types or their order, it starts again without that prediction.
func Sort(ctx context.Context, config Config, request Request) (metrics.Stats, error) {
	e, err := Open(ctx, config, request)
	if err != nil {
		return metrics.Stats{}, err
	}
	defer e.Close()
	inference := record.InferWithRetry
	strategy := e.selectOrderStrategy(request.Output)
	for {
		job := record.Job{Inference: inference}
		stats, err := e.prepareAndSort(ctx, &job, strategy)
		mayHaveWritten := strategy == predictOrder || e.Output.Dir() != "" // a local output may hold spills
		switch {
		case errors.Is(err, presorted.ErrBounds):
			strategy = measureOrder
		case errors.Is(err, presorted.ErrUnsuitable):
			strategy = ignoreOrder
		case errors.Is(err, record.ErrMisprediction) && job.Inference == record.InferWithRetry:
			inference = record.InferExhaustively
		default:
			return stats, err
		}
		config.Tracker.EnterStage(metrics.Progress{Stage: metrics.StagePlan})
		if mayHaveWritten {
			e.Output.Discard()
			if err := e.BeginOutput(ctx, *request.Output); err != nil {
				return metrics.Stats{}, err
			}
		}
	}
}

func (e *Endpoints) prepareAndSort(
	ctx context.Context, job *record.Job, strategy orderStrategy,
) (metrics.Stats, error) {
	w, err := e.Prepare(ctx, job)
	if err != nil {
		return metrics.Stats{}, err
	}
	defer w.Close()
	if strategy != ignoreOrder {
		if s, err := e.planPresorted(ctx, w); err != nil {
			return metrics.Stats{}, err
		} else if s != nil {
			return s.run(ctx, job, strategy)
		}
	}
	return e.sortPrepared(ctx, w, job)
}

// sortPrepared runs the stages from the space check to the commit. Nothing is
// written to the output before the inference is confirmed.
func (e *Endpoints) sortPrepared(ctx context.Context, w *Workspace, job *record.Job) (stats metrics.Stats, err error) {
	if err := w.CheckSpace(e.Output, 1); err != nil {
		return stats, err
	}
	splitPoints := w.Config.Splits
	var sample *sampling.Collector
	if splitPoints == nil && w.Config.Reducers > 1 && !w.Config.Shuffle {
		sample = e.NewSample(w, sampling.CountStrata(w.Config.Reducers))
		defer sample.Close()
	}
	overlay := e.startOverlay(w)
	mapped, err := e.GenerateRuns(ctx, w, e.Source.Inputs.ListRanges(), sample)
	if err == nil {
		err = confirmInference(job)
	}
	if err == nil && sample != nil {
		splitPoints, err = w.ComputeQuantiles(ctx, sample, w.Config.Reducers, mapped.Runs)
	}
	if err != nil {
		return stats, err
	}
	if w.Config.ShufflesInput() {
		splitPoints = w.Config.ComputeShufflePoints(w.Operations.Counters.Read.Count.Load(), w.Config.PartitionCount())
	}
	partitions, err := w.Config.NewPartitions(splitPoints)
	if err != nil {
		return stats, err
	}
	out := w.NewOutputConfig(e.Output, w.estimateOutputSize(mapped))
	out.DefersSyncs = true
	applyOverlay(overlay, &out)
	sizes, err := w.Reduce(ctx, mapped, partitions, out)
	if err == nil {
		err = overlay.CheckTruncated()
	}
	if err != nil {
		return stats, err
	}
	return e.finishSort(ctx, w, sizes, mapped.WorkerCount, splitPoints)
}

// finishSort checks the counters, and commits partitions of the given sizes.
func (e *Endpoints) finishSort(
	ctx context.Context, w *Workspace, sizes []int64, workerCount int, splitPoints [][]byte,
) (metrics.Stats, error) {
	stats := w.CollectStats()
	stats.PartSizes = sizes
	stats.Workers = workerCount
	stats.Rejected = e.Rejects.CountRecords()
	if err := w.Operations.CheckCounters(); err != nil {
		return stats, err
	}
	return stats, e.Commit(ctx, splitPoints)
}

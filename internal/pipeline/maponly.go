package pipeline

import (
	"context"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/reduce"
	"github.com/terasort/terasort/internal/scan"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// Map writes what the mapper of config.Program emits, in input order. It neither sorts nor spills.
func Map(ctx context.Context, config Config, request Request) (metrics.Stats, error) {
	e, err := Open(ctx, config, request)
	if err != nil {
		return metrics.Stats{}, err
	}
	defer e.Close()
	w, err := e.Prepare(ctx, &record.Job{Inference: record.InferOnce})
	if err != nil {
		return metrics.Stats{}, err
	}
	defer w.Close()
	sizes, err := e.writeMapped(ctx, w)
	if err != nil {
		return metrics.Stats{}, err
	}
	stats := w.CollectStats()
	stats.Records = stats.RecordsOut
	stats.RecordsOut = 0
	stats.PartSizes = sizes
	stats.Workers = w.Budget.Workers
	return stats, e.Commit(ctx, nil)
}

func (e *Endpoints) writeMapped(ctx context.Context, w *Workspace) ([]int64, error) {
	w.Config.Tracker.ExpectPasses(metrics.StageMap)
	e.enterReadStage(metrics.StageMap)
	reader := e.NewReader(ctx, e.Source.Inputs.ListRanges(), source.ReaderOptions{Concurrency: w.Budget.Workers + 1})
	defer reader.Close()
	scanConfig := e.newScanConfig(w, w.applyMapper(reader))
	// A split is a map task, whose start may be costly.
	scanConfig.BufferSize = int(max(min(w.Budget.Estimate.InputSize/64, 8<<20), 1<<20))
	reduceConfig := w.planSingleStream(w.NewOutputConfig(e.Output, 0), &scanConfig.Memory)
	if w.Budget.Estimate.IsExact {
		w.ExpectUsage(w.Budget.Estimate.InputSize / 32)
	}
	stream := scan.StreamInInputOrder(ctx, scanConfig)
	defer func() { w.Operations.Counters.BytesRead.Store(stream.Close()) }()
	reduceConfig.Streams = []dataflow.RangeStream{dataflow.AsPartition(stream)}
	return reduce.Run(ctx, reduceConfig)
}

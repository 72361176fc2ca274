package pipeline

import (
	"context"
	"errors"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/rungen"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/internal/scan"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// GenerateRuns is the map stage: it sorts the records of ranges into runs in w.
// If sample is not nil, it also samples them.
func (e *Endpoints) GenerateRuns(
	ctx context.Context, w *Workspace, ranges []source.ByteRange, sample *sampling.Collector,
) (rungen.Result, error) {
	e.enterReadStage(metrics.StageMap)
	files := e.NewReader(ctx, ranges, source.ReaderOptions{
		Concurrency: w.Budget.Workers + 1,
		// Sampling and reordering need each record's position, and compaction for a limit the runs in input order.
		AllowsInterleaving: sample == nil && w.Config.Limit == 0 && !w.Config.reorders(),
	})
	defer files.Close()
	var records dataflow.BatchReader = files
	if e.WrapReader != nil {
		records = e.WrapReader(files)
	}
	config := w.newRungenConfig(w.applyMapper(w.Config.applyOrder(records)))
	config.Preferred = findSmallerSide(e.Source.Inputs)
	config.Filter = e.newJoinFilter(w)
	config.ListOpenInputs = files.ListOpenInputs
	if sample != nil {
		config.Reader = sample.WrapReader(config.Reader)
	}
	result, err := rungen.Generate(ctx, config)
	if err == nil {
		return result, e.Source.CheckUnchanged(ranges)
	}
	isRetried := e.retriesMisprediction && errors.Is(err, record.ErrMisprediction)
	if isInvalidRecord(err) && !isRetried && files.MayInterleave() && w.Config.Program == nil {
		// An earlier input may have an invalid record too, which is the one to report.
		files.Close()
		e.enterReadStage(metrics.StageMap)
		if firstErr := e.parseRecords(ctx, w, ranges); isInvalidRecord(firstErr) {
			err = firstErr
		}
	}
	return rungen.Result{}, err
}

// isInvalidRecord reports whether err is about a malformed record, or one beyond the maximum record size.
func isInvalidRecord(err error) bool {
	_, isPlanError := errors.AsType[*fault.MemoryError](err)
	return errors.Is(err, fault.ErrBadInput) || errors.Is(err, fault.ErrMemory) && !isPlanError
}

// applyMapper returns the reader of what a MapReduce job makes of records, or else records.
func (w *Workspace) applyMapper(records dataflow.BatchReader) dataflow.BatchReader {
	if w.Config.Program == nil {
		return records
	}
	return w.Config.Program.NewReader(records, w.Config.Format)
}

func (w *Workspace) newRungenConfig(reader dataflow.BatchReader) rungen.Config {
	if w.Budget.Estimate.IsExact {
		w.ExpectUsage(w.Budget.Estimate.InputSize)
	}
	return rungen.Config{
		Reader: reader, Merge: w.NewMergeConfig(merge.SinglePartition()), Memory: w.Memory,
		MayRetain: w.Config.WorkDir == "", ReportUsage: w.ExpectUsage,
	}
}

// selectSourceLayout returns how the format encodes records, before they get frames for another order.
func (w *Workspace) selectSourceLayout() kernel.Layout {
	if w.Config.reorders() {
		return convertLayout(w.Config.Format.Layout())
	}
	return w.Operations.Layout
}

// newScanConfig returns the configuration for reading without sorting. It leaves
// a quarter of the memory untouched, for long keys on the heap.
func (e *Endpoints) newScanConfig(w *Workspace, reader dataflow.BatchReader) scan.Config {
	config := scan.Config{
		Reader: reader, Layout: w.selectSourceLayout(), Budget: w.Budget,
		Memory: w.Memory[:len(w.Memory)-len(w.Memory)/4],
	}
	if e.Source.Inputs.IncludeRemote() {
		config.Budget.Estimate.ReadUnit = w.Budget.Alignment * resource.RemoteReadFactor
	}
	return config
}

// parseRecords reads ranges in input order, only to find the invalid records.
func (e *Endpoints) parseRecords(ctx context.Context, w *Workspace, ranges []source.ByteRange) error {
	reader := e.NewReader(ctx, ranges, source.ReaderOptions{Concurrency: w.Budget.Workers + 1})
	defer reader.Close()
	return drainReader(ctx, e.newScanConfig(w, reader))
}

// drainReader reads all splits of config.Reader, and discards their records.
func drainReader(ctx context.Context, config scan.Config) error {
	discard := func(context.Context, *dataflow.InputSplit, kernel.Records) error { return nil }
	_, err := scan.ForEachBatch(ctx, config, discard)
	return err
}

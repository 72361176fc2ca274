package rungen

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/spill"
)

const (
	// maxBatchesPerSplit is how many batches a split may take before the estimate is corrected.
	maxBatchesPerSplit = 3
	// maxFormatScratchSize is all that a format's hash table can use.
	maxFormatScratchSize = 17 << 20
)

// A worker turns splits into runs: the reader fills its batch, sortBatch sorts
// that, the combiner drops or combines records, and writeRun stores the rest.
type worker struct {
	generator *generator
	batch     *dataflow.Batch
	sorter    *kernel.Sorter
	combiner  *operator.Combiner
	writer    *spill.Writer

	split      *dataflow.InputSplit
	batchCount int64 // of the current split
	runs       []sequencedRun
	// uncombinedSize is the size of the batch's records, until a run takes it as its InputSize.
	uncombinedSize int
}

// A sequencedRun is a run and the sequence number of its split.
type sequencedRun struct {
	run      *run.Run
	sequence int
}

func (g *generator) newWorker(ctx context.Context, group *errgroup.Group, index int, memory *budget.Region) *worker {
	operations := &g.Merge.Operations
	alignment := g.Merge.Budget.Alignment
	w := &worker{generator: g, sorter: kernel.NewSorter(operations.Layout)}
	w.batch = dataflow.NewBatch(operations.Layout, memory.Take(g.plan.BatchSize, alignment),
		func(data []byte, entries, scratch []kernel.Entry) error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return w.sortBatch(ctx, kernel.Records{Data: data, Entries: entries}, scratch)
		})
	w.batch.Frames().CheckHeapSize = g.Merge.Budget.LimitHeapFrames(0)
	combinerMemory := budget.Region(memory.Take(g.plan.CombinerSize, alignment))
	w.batch.Frames().Scratch = combinerMemory.Take(min(len(combinerMemory)/6, maxFormatScratchSize), 64)
	w.combiner = operator.NewCombiner(*operations, combinerMemory, w.writeRun)
	w.writer = g.Merge.Store.NewWriter(ctx, group, spill.WriterConfig{
		WorkerIndex: index, WorkerCount: g.plan.Workers, Memory: memory, ChunkSize: g.plan.ChunkSize,
	})
	return w
}

// sortSplit makes one run of a split, or several if it has more records than estimated.
func (w *worker) sortSplit(ctx context.Context, split *dataflow.InputSplit) error {
	g := w.generator
	w.split = split
	w.batchCount = 0
	startTime := time.Now()
	if g.ReportUsage != nil {
		g.ReportUsage(g.scanner.BytesRead())
	}
	if err := g.Reader.ReadSplit(ctx, split, w.batch); err != nil {
		return err
	}
	frames := w.batch.Frames()
	g.Merge.Operations.Counters.Read.Count.Add(frames.CombinedCount)
	frames.CombinedCount = 0
	if err := w.batch.Flush(); err != nil {
		return err
	}
	w.writer.ReportSplit(split.Size, time.Since(startTime))
	if w.batchCount > maxBatchesPerSplit && g.Merge.Budget.Estimate.BatchRatio < resource.MaxBatchRatio {
		g.batchesPerSplit.Store(w.batchCount)
	}
	return nil
}

func (w *worker) sortBatch(ctx context.Context, records kernel.Records, scratch []kernel.Entry) (err error) {
	g := w.generator
	operations := &g.Merge.Operations
	w.batchCount++
	operations.Counters.Read.Count.Add(int64(len(records.Entries)))
	if operations.IsVerified {
		operations.Counters.Read.AddHashes(&operations.Layout, records)
	}
	if g.Filter != nil {
		if records, err = g.Filter(ctx, w.split, records); err != nil {
			return err
		}
	}
	if operations.Aggregate != nil {
		w.uncombinedSize = operations.Layout.RecordBytes(records.Data)
	}
	w.sorter.Sort(records.Data, records.Entries, scratch, 0)
	w.combiner.Reset()
	return w.combiner.Add(records)
}

func (w *worker) writeRun(records kernel.Records) error {
	layout := &w.generator.Merge.Operations.Layout
	count := len(records.Entries)
	bounds := run.Bounds{RecordCount: count, Size: count * layout.Size, MaxRecordSize: layout.Size}
	bounds.InputSize = w.uncombinedSize
	w.uncombinedSize = 0
	if layout.Kind != kernel.Fixed {
		for i := range records.Entries {
			size := int(records.Entries[i].Len)
			bounds.Size += size
			bounds.MaxRecordSize = max(bounds.MaxRecordSize, size)
		}
	}
	preferred := &w.generator.Preferred
	w.writer.UsesReservation = slices.ContainsFunc(w.split.Segments, func(segment dataflow.Segment) bool {
		return preferred.Start <= segment.Input && segment.Input < preferred.End
	})
	w.writer.InspectRecords(records)
	r, err := w.writer.WriteRun(bounds, func(blocks *run.Writer) error {
		return blocks.Append(records.Data, records.Entries)
	})
	if err != nil {
		return err
	}
	r.InputIndex = w.split.Segments[0].Input
	w.runs = append(w.runs, sequencedRun{r, w.split.Sequence})
	w.generator.runCount.Add(1)
	return nil
}

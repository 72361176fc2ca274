package pipeline

import (
	"context"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/reduce"
	"github.com/terasort/terasort/internal/rungen"
)

// Reduce is the reduce stage: it merges the keys of partitions from the runs of
// the map stage into an output, and returns the size of each partition.
func (w *Workspace) Reduce(
	ctx context.Context, mapped rungen.Result, partitions merge.PartitionRange, out output.Config,
) ([]int64, error) {
	op := w.newOperator()
	properties := op.Properties()
	blocks := w.Store.MeasureBlocks(mapped.Runs)
	reducerCount := w.Budget.Workers
	if properties.NeedsWholePartition { // each reducer has a merge of its own, which must hold long records
		reducerCount = max(1, min(reducerCount, partitions.Count(), len(w.Memory)/(10*blocks.Max+1)))
	}
	if w.Operations.Reorder != nil { // the second sort has all workers
		reducerCount = 1
	}
	plan := output.NewPlan(out, properties, reducerCount)
	writerCount := reducerCount + max(1, plan.WriterCount())
	chunkSize := w.Budget.ChunkSize(len(w.Memory)-w.Store.RetainedSize(), writerCount, blocks)
	request := merge.FinalRequest{
		Memory: w.Memory, MaxReducers: reducerCount, NeedsWholePartition: properties.NeedsWholePartition,
		GroupKeyLength: properties.GroupKeyLength,
		ReservedSize:   reduce.ComputeMemorySize(plan, reducerCount, chunkSize), BuffersOutput: plan.IsOrdered(),
	}
	if w.Operations.Counters.BytesRead.Load() <= w.Budget.Estimate.InputSize { // the map stage's plan suited the input
		request.TouchedSize = mapped.TouchedSize
	}
	final, err := merge.StartFinal(ctx, w.NewMergeConfig(partitions), mapped.Runs, request)
	if err != nil {
		return nil, err
	}
	defer final.Close()
	sizes, err := reduce.Run(ctx, reduce.Config{
		Streams: final.Streams, Operator: op, Output: plan, Abort: w.Config.Abort,
		Memory: final.OutputMemory, ChunkSize: chunkSize, ExtraBufferSize: final.OutputBufferSize,
	})
	if err != nil {
		return nil, err
	}
	return sizes, final.CheckComplete()
}

func (w *Workspace) newOperator() dataflow.Operator {
	if joined, isJoin := w.Config.Format.(joinFormat); isJoin {
		return w.newJoinOperator(joined)
	}
	operations := w.Operations
	if operations.Reorder != nil {
		operations.Reorder = new(*operations.Reorder)
		operations.Reorder.NewSorter = w.newSorterFactory()
	}
	return operator.New(operations)
}

// estimateOutputSize returns the size of the records in the runs, or 0 if the output may be far smaller.
func (w *Workspace) estimateOutputSize(mapped rungen.Result) (size int64) {
	for i := 0; i < len(mapped.Runs) && w.Config.Limit == 0 && !w.Operations.IsJoin; i++ {
		size += mapped.Runs[i].RecordBytes
	}
	return size
}

// maxStreamChunkUnits keeps output flowing to a pipe while input arrives, in
// multiples of the alignment: 128 KiB on a disk.
const maxStreamChunkUnits = 32

// planSingleStream returns the reduce stage for one partition that needs no merge
// of runs, except for its Streams. It takes its buffers from memory.
func (w *Workspace) planSingleStream(out output.Config, memory *budget.Region) reduce.Config {
	plan := output.NewPlan(out, dataflow.Properties{NeedsWholePartition: true}, 1)
	chunkSize := w.Budget.ChunkSize(len(*memory)/4, 1, w.Store.MeasureBlocks(nil))
	if plan.IsOrdered() {
		chunkSize = min(chunkSize, maxStreamChunkUnits*w.Budget.Alignment)
	}
	return reduce.Config{
		Operator: operator.New(w.Operations), Output: plan, Abort: w.Config.Abort, ChunkSize: chunkSize,
		Memory: memory.Take(reduce.ComputeMemorySize(plan, 1, chunkSize), w.Budget.Alignment),
	}
}

package scan

import (
	"cmp"
	"context"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/resource"
)

// Config describes a scan that does not sort.
type Config struct {
	Reader dataflow.BatchReader
	Layout kernel.Layout
	Budget resource.Budget
	Memory budget.Region
	// BufferSize, unless 0, is the preferred size of a split.
	BufferSize int
}

// A BatchFunc takes one batch of the records of a split.
type BatchFunc func(ctx context.Context, split *dataflow.InputSplit, records kernel.Records) error

// ForEachBatch reads all records, and calls visit concurrently with each batch.
// It returns the number of bytes read.
func ForEachBatch(ctx context.Context, config Config, visit BatchFunc) (int64, error) {
	scanner := New(config.Reader)
	minBufferSize := 0
	for {
		plan, err := config.Budget.PlanScan(len(config.Memory), config.BufferSize, minBufferSize)
		if err != nil {
			return 0, err
		}
		memory := config.Memory
		round := Round{
			Buffers:   TakeBuffers(&memory, plan.Workers+1, plan.BufferSize, config.Budget.Alignment),
			SplitSize: plan.SplitSize,
		}
		for range plan.Workers {
			batchMemory := memory.Take(plan.BatchSize, config.Budget.Alignment)
			round.Workers = append(round.Workers, newBatchWorker(config, batchMemory, visit))
		}
		outcome, err := scanner.Run(ctx, round)
		if err != nil || outcome == Finished {
			return scanner.BytesRead(), err
		}
		config.Reader.MoveRemainder(config.Memory)
		minBufferSize = config.Budget.GrowBuffer(plan.BufferSize)
	}
}

func newBatchWorker(config Config, memory []byte, visit BatchFunc) Worker {
	return func(ctx context.Context, split *dataflow.InputSplit) error {
		batch := dataflow.NewBatch(config.Layout, memory, func(data []byte, entries, _ []kernel.Entry) error {
			return visit(ctx, split, kernel.Records{Data: data, Entries: entries})
		})
		batch.Frames().CheckHeapSize = config.Budget.LimitHeapFrames(config.Budget.MaxRecordSize)
		err := config.Reader.ReadSplit(ctx, split, batch)
		// The records before an invalid one are visited first.
		return cmp.Or(batch.Flush(), err)
	}
}

// Package reduce is the reduce loop: reducers pass key ranges through an
// operator to an output, in parallel.
//
// Sorts, tasks, merges of sorted inputs, Sorter and MapReduce all write through it.
package reduce

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/sink"
)

// Config describes the reduce stage.
type Config struct {
	// Streams has the input of each reducer.
	Streams  []dataflow.RangeStream
	Operator dataflow.Operator
	Output   output.Plan

	// Memory holds ComputeMemorySize bytes, and ExtraBufferSize for each reducer.
	Memory          budget.Region
	ChunkSize       int
	ExtraBufferSize int
	// Abort is called with the first failure. It must interrupt a blocked write to a stream.
	Abort func(error)
}

// ComputeMemorySize returns the memory that the writers of reducerCount reducers and of an output need.
func ComputeMemorySize(plan output.Plan, reducerCount, chunkSize int) int {
	return (reducerCount + plan.WriterCount()) * resource.ChunksPerWriter * chunkSize
}

// Run reads all streams to their ends, and returns the size of each partition.
// It writes a stream output on the calling goroutine.
func Run(ctx context.Context, config Config) ([]int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	group, ctx := errgroup.WithContext(ctx)
	defer func() { // also if the stream's writer panics
		cancel(nil)
		_ = group.Wait()
	}()
	chunkCount := resource.ChunksPerWriter + config.ExtraBufferSize/config.ChunkSize
	out := config.Output.Open(ctx, group, output.Buffers{
		Memory: &config.Memory, ChunkSize: config.ChunkSize, ChunksPerReducer: chunkCount,
	})
	reducers := metrics.FromContext(ctx).StartWorkers(len(config.Streams))
	for _, stream := range config.Streams {
		w := sink.NewWriter(ctx, config.Memory.Take(chunkCount*config.ChunkSize, 1), config.ChunkSize)
		group.Go(func() error {
			defer reducers.Remove(1)
			err := fault.CatchPanic(func() error { return runReducer(ctx, stream, config.Operator, out, w) })
			if err != nil && ctx.Err() == nil {
				config.Abort(err)
			}
			return err
		})
	}
	err := out.WritePending(ctx)
	if err != nil {
		cancel(err)
	}
	if groupErr := group.Wait(); err == nil {
		err = groupErr
	}
	return out.PartitionSizes(), err
}

func runReducer(
	ctx context.Context, stream dataflow.RangeStream, operator dataflow.Operator, out output.Output, w *sink.Writer,
) error {
	for {
		keyRange, err := stream.NextRange(ctx)
		if dataflow.IsEnd(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := out.BeginRange(ctx, keyRange, w); err != nil {
			return err
		}
		if err := operator.ProcessRange(ctx, keyRange.Partition, stream, w); err != nil {
			return err
		}
		if err := out.EndRange(keyRange, w); err != nil {
			return err
		}
	}
}

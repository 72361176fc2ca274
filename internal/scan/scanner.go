// Package scan is the read loop: it loads the splits of a BatchReader into
// input buffers, and has workers process them, both in parallel.
//
// Sorting, sampling, checking, validation and map-only jobs all read through it.
package scan

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
)

// A Worker processes one split at a time.
type Worker func(ctx context.Context, split *dataflow.InputSplit) error

// A Round is the resources with which a Scanner reads until it pauses.
type Round struct {
	// Buffers should outnumber Workers, so that loading overlaps processing.
	Buffers [][]byte
	Workers []Worker
	// SplitSize bounds how much of a buffer is filled.
	SplitSize dataflow.SizeRange
	// AllowsMapping says that a worker passes no records to another goroutine.
	AllowsMapping bool
	// ShouldPause, if set, is called concurrently after each split.
	ShouldPause func() bool
}

// An Outcome says why a round ended.
type Outcome int

// The outcomes, by increasing precedence.
const (
	Paused Outcome = iota
	BufferTooSmall
	Finished
)

// A Scanner reads one BatchReader from start to end, in one or more rounds.
// Between rounds, the caller can divide its memory anew.
type Scanner struct {
	reader dataflow.BatchReader
	// Splits get their workers in order. Otherwise, splits that wait for their
	// predecessor could occupy all workers before it has one.
	dispatched sequencer
	processed  sequencer
	bytesRead  atomic.Int64
	starvation *starvationCounter
}

// New returns a Scanner of reader.
func New(reader dataflow.BatchReader) *Scanner { return &Scanner{reader: reader} }

// BytesRead returns the input size of the splits that have been loaded.
func (s *Scanner) BytesRead() int64 { return s.bytesRead.Load() }

// TakeBuffers cuts count input buffers of size bytes from memory.
func TakeBuffers(memory *budget.Region, count, size, alignment int) [][]byte {
	buffers := make([][]byte, count)
	for i := range buffers {
		buffers[i] = memory.Take(size, alignment)
	}
	return buffers
}

// Run reads until the input ends or the round pauses. Of several failures, it
// returns that of the split with the lowest sequence number.
func (s *Scanner) Run(ctx context.Context, round Round) (Outcome, error) {
	idleWorkers := make(chan Worker, len(round.Workers))
	for _, worker := range round.Workers {
		idleWorkers <- worker
	}
	monitor := metrics.FromContext(ctx)
	defer monitor.StartWorkers(len(round.Workers)).Remove(len(round.Workers))
	s.starvation = &starvationCounter{monitor: monitor, idleCount: len(round.Workers)}
	var isStopping atomic.Bool
	outcomes := make([]Outcome, len(round.Buffers))
	group, ctx := errgroup.WithContext(ctx)
	for i, buffer := range round.Buffers {
		split := &dataflow.InputSplit{Buffer: buffer, AllowsMapping: round.AllowsMapping}
		split.WaitForPredecessors = func(ctx context.Context) error {
			return s.processed.waitForPredecessors(ctx, split.Sequence)
		}
		group.Go(func() error {
			defer split.Reset()
			for !isStopping.Load() {
				s.starvation.add(0, 1)
				err := fault.CatchPanic(func() error { return s.reader.NextSplit(ctx, split, round.SplitSize) })
				s.starvation.add(0, -1)
				switch {
				case dataflow.IsEnd(err):
					outcomes[i] = Finished
					return nil
				case errors.Is(err, dataflow.ErrBufferTooSmall):
					outcomes[i] = BufferTooSmall
					isStopping.Store(true)
					return nil
				case err == nil:
					err = s.processSplit(ctx, split, idleWorkers)
				}
				if err != nil {
					return cmp.Or(split.WaitForPredecessors(ctx), err)
				}
				if round.ShouldPause != nil && round.ShouldPause() {
					isStopping.Store(true)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	outcome := Paused
	for _, other := range outcomes {
		outcome = max(outcome, other)
	}
	return outcome, err
}

// processSplit retires the worker if it fails, since its state is then undefined.
func (s *Scanner) processSplit(ctx context.Context, split *dataflow.InputSplit, idleWorkers chan Worker) error {
	s.bytesRead.Add(split.Size)
	if err := s.dispatched.waitForPredecessors(ctx, split.Sequence); err != nil {
		return err
	}
	var worker Worker
	select {
	case worker = <-idleWorkers:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.starvation.add(-1, 0)
	s.dispatched.markComplete(split.Sequence)
	err := fault.CatchPanic(func() error {
		return split.Process(func() error { return s.runWorker(ctx, worker, split) })
	})
	if err != nil {
		return err
	}
	s.starvation.add(1, 0)
	idleWorkers <- worker
	s.processed.markComplete(split.Sequence)
	return context.Cause(ctx)
}

// runWorker calls worker once for each time that split fills its buffer.
func (s *Scanner) runWorker(ctx context.Context, worker Worker, split *dataflow.InputSplit) error {
	for {
		if err := worker(ctx, split); err != nil || split.Continuation == nil {
			return err
		}
		if err := split.Continuation.LoadNext(ctx, split); err != nil {
			return err
		}
		s.bytesRead.Add(split.Size)
	}
}

package pipeline

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/rungen"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/spill"
	"github.com/terasort/terasort/sortengine/record"
)

// ErrClosed reports the use of a sorter after it was read or closed.
var ErrClosed = errors.New("the sorter has been read or closed")

// A FrameSorter sorts records that a program supplies with their keys, as frames.
// One goroutine calls Add, then ReadSorted once, and then Close. The map stage
// runs in the background from the first of these calls.
type FrameSorter struct {
	request WorkspaceRequest
	ctx     context.Context
	cancel  context.CancelCauseFunc
	queue   *source.FrameQueue

	workspace *Workspace // nil until the map stage has started
	mapStage  sync.WaitGroup
	mapped    rungen.Result
	stats     metrics.Stats
	release   func()
}

// NewFrameSorter returns a FrameSorter for a resolved config without a format.
func NewFrameSorter(ctx context.Context, config Config) *FrameSorter {
	return newFrameSorter(ctx, WorkspaceRequest{
		Config: config, TempDirs: &spill.Directories{FS: config.FS, Requested: config.TempDirs},
		Description: "a sorter",
	})
}

func newFrameSorter(ctx context.Context, request WorkspaceRequest) *FrameSorter {
	s := &FrameSorter{request: request, queue: source.NewFrameQueue(), release: func() {}}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

// start starts the map stage, unless it has been started. firstFrames serve as a sample.
func (s *FrameSorter) start(firstFrames []byte) error {
	if s.workspace != nil || s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	request := s.request
	request.Config.Abort = s.cancel
	request.Config.Tracker = metrics.StartTracker(request.Config.Progress)
	prefix := bytes.Clone(firstFrames[:min(len(firstFrames), 64<<10)])
	request.Estimate = resource.NewEstimate(record.Layout{InPlace: true}, 8*request.Config.Memory, false,
		prefix, sampling.CountRecords(prefix, kernel.NextFrame))
	w, err := NewWorkspace(request)
	if err != nil {
		request.Config.Tracker.Stop()
		s.cancel(err)
		return err
	}
	s.workspace = w
	s.release = sync.OnceFunc(func() {
		partitionSizes := s.stats.PartSizes
		s.stats = w.CollectStats()
		s.stats.PartSizes = partitionSizes
		s.stats.Workers = s.mapped.WorkerCount
		w.Close()
		w.Config.Tracker.Finish(&s.stats)
	})
	w.Config.Tracker.EnterStage(metrics.Progress{Stage: metrics.StageMap})
	s.mapStage.Go(s.runMapStage)
	return nil
}

func (s *FrameSorter) runMapStage() {
	w := s.workspace
	err := fault.CatchPanic(func() (err error) {
		s.mapped, err = rungen.Generate(metrics.NewContext(s.ctx, w.Config.Tracker), w.newRungenConfig(s.queue))
		return err
	})
	if err != nil {
		s.cancel(err)
		s.release()
	}
}

// Add copies complete frames. An error may be due to earlier ones.
func (s *FrameSorter) Add(frames []byte) error {
	if len(frames) == 0 {
		return context.Cause(s.ctx)
	}
	if err := s.start(frames); err != nil {
		return err
	}
	s.workspace.Config.Tracker.Done.Add(int64(len(frames)))
	return s.queue.Add(s.ctx, frames)
}

// ReadSorted calls consume, on the calling goroutine, with the frames in order.
// They are valid until it returns.
func (s *FrameSorter) ReadSorted(consume func(frames []byte) error) error {
	if err := s.start(nil); err != nil {
		return err
	}
	s.queue.Finish()
	s.mapStage.Wait()
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	w := s.workspace
	out := w.NewOutputConfig(output.ToStream(&source.FrameWriter{Consume: consume}), 0)
	sizes, err := w.Reduce(metrics.NewContext(s.ctx, w.Config.Tracker), s.mapped, merge.SinglePartition(), out)
	if err != nil {
		s.cancel(err)
		return context.Cause(s.ctx) // an earlier cancellation takes precedence
	}
	s.stats.PartSizes = sizes
	return w.Operations.CheckCounters()
}

// Cancel makes further calls, and a ReadSorted in progress, fail with ErrClosed.
func (s *FrameSorter) Cancel() { s.cancel(ErrClosed) }

// Close frees the memory and the files, and returns the statistics. It may be
// called more than once, but not during ReadSorted.
func (s *FrameSorter) Close() metrics.Stats {
	s.Cancel()
	s.mapStage.Wait()
	s.release()
	return s.stats
}

package pipeline

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/spill"
)

// needsNestedSort reports whether the operator of the reduce stage may sort records again.
func (w *Workspace) needsNestedSort() bool {
	joined, isJoin := w.Config.Format.(joinFormat)
	return w.Operations.Reorder != nil || isJoin && joined.JoinType() == format.Diff
}

// reserveNestedMemory takes half of the arena, which stays untouched unless that happens.
func (w *Workspace) reserveNestedMemory() {
	if w.needsNestedSort() {
		w.NestedMemory = w.Memory.Take(budget.RoundDown(len(w.Memory)/2, w.Budget.Alignment), w.Budget.Alignment)
	}
}

// newSorterFactory returns the factory of sorters in w.NestedMemory.
func (w *Workspace) newSorterFactory() dataflow.SorterFactory {
	config := Config{FS: w.Config.FS, Runtime: Runtime{
		Memory: int64(len(w.NestedMemory)), MaxRecord: len(w.NestedMemory) / 8, Parallel: w.Budget.Workers,
		TempDirs: w.Config.TempDirs, SpillCompression: spill.NameCodec(run.S2),
	}}
	if w.Config.SpillCompression == codec.Auto || w.Config.SpillCompression == codec.None {
		config.SpillCompression = codec.None // no heap is reserved for zstd
	}
	request := WorkspaceRequest{Config: config, TempDirs: w.tempDirs, Memory: w.NestedMemory}
	var memoryLock sync.Mutex
	return func(ctx context.Context) dataflow.Sorter {
		memoryLock.Lock()
		return &nestedSorter{
			frames: newFrameSorter(ctx, request), spilledSize: &w.nestedSpillSize, unlock: memoryLock.Unlock,
			maxPendingSize: min(128<<10, len(w.NestedMemory)/128),
		}
	}
}

// A nestedSorter is the dataflow.Sorter of a FrameSorter.
type nestedSorter struct {
	frames         *FrameSorter
	spilledSize    *atomic.Int64
	unlock         func()
	pending        []byte
	maxPendingSize int
}

func (s *nestedSorter) Add(key, head, body []byte) error {
	if s.pending = kernel.AppendFrame(s.pending, key, head, body); len(s.pending) < s.maxPendingSize {
		return nil
	}
	return s.flush()
}

func (s *nestedSorter) flush() error {
	err := s.frames.Add(s.pending)
	s.pending = s.pending[:0]
	return err
}

func (s *nestedSorter) ReadSorted(consume func(frames []byte) error) error {
	if err := s.flush(); err != nil {
		return err
	}
	return s.frames.ReadSorted(consume)
}

func (s *nestedSorter) Close() {
	s.spilledSize.Add(s.frames.Close().BytesSpilled)
	s.unlock()
}

package presorted

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// A loader reads and sorts chunks. It belongs to one goroutine.
type loader struct {
	plan   *Plan
	sorter *kernel.Sorter
	// buffer is nil if the records are read into their slot.
	buffer []byte
}

func (p *Plan) newLoader(memory *budget.Region) *loader {
	l := &loader{plan: p, sorter: kernel.NewSorter(p.config.Operations.Layout)}
	if p.config.Operations.Layout.Kind == kernel.Framed {
		l.buffer = memory.Take(p.memory.BufferSize, p.config.Budget.Alignment)
	}
	return l
}

// loadChunk returns the records of c in order, with offsets from the start of slot, and as many scratch entries.
func (l *loader) loadChunk(
	ctx context.Context, c *chunk, slot []byte,
) (records kernel.Records, scratch []kernel.Entry, err error) {
	config := &l.plan.config
	split := dataflow.InputSplit{Buffer: l.buffer}
	batchMemory := budget.Region(slot)
	if l.buffer == nil {
		split.Buffer = batchMemory.Take(l.plan.memory.BufferSize, config.Budget.Alignment)
	}
	isComplete := false
	batch := dataflow.NewBatch(
		config.Operations.Layout,
		batchMemory,
		func(data []byte, entries, free []kernel.Entry) error {
			if !isComplete { // the slot is full
				return ErrUnsuitable
			}
			records = kernel.Records{Data: data, Entries: entries}
			scratch = free[:len(entries)]
			return nil
		},
	)
	batch.Frames().CheckHeapSize = config.Budget.LimitHeapFrames(0)
	err = l.readChunk(ctx, c, &split, batch)
	isComplete = true
	if err = cmp.Or(err, batch.Flush()); err != nil {
		return records, nil, classifyError(err)
	}
	l.sorter.Sort(records.Data, records.Entries, scratch, 0)
	return records, scratch, nil
}

func (l *loader) readChunk(ctx context.Context, c *chunk, split *dataflow.InputSplit, batch *dataflow.Batch) error {
	src := l.plan.config.Source
	reader := src.NewReader(ctx, []source.ByteRange{c.ByteRange}, source.ReaderOptions{})
	defer reader.Close()
	wholeBuffer := dataflow.SizeRange{Min: len(split.Buffer), Max: len(split.Buffer)}
	endWait := metrics.BeginReadWait(ctx)
	err := reader.NextSplit(ctx, split, wholeBuffer)
	endWait()
	if err != nil {
		return err
	}
	// The first chunk of a file starts at a record, so all do if each ends with one.
	if split.Size != c.End-c.Start || split.Segments[0].AddedSize > 0 && c.End < src.Inputs[c.Input].Size {
		return ErrUnsuitable
	}
	split.Segments[0].IsSample = l.plan.isMeasured // the format has counted the values
	return reader.ReadSplit(ctx, split, batch)
}

// classifyError returns ErrUnsuitable for an error about the records. It may result
// from a wrong boundary, and an earlier chunk may have an invalid record too.
func classifyError(err error) error {
	kinds := []error{fault.ErrBadInput, fault.ErrMemory, record.ErrMisprediction, dataflow.ErrBufferTooSmall}
	for _, kind := range kinds {
		if errors.Is(err, kind) {
			return ErrUnsuitable
		}
	}
	return err
}

// MeasureBounds reads all chunks to replace their predicted bounds, after which a
// merge cannot fail for the order of the input. It returns ErrUnsuitable if too many overlap.
func (p *Plan) MeasureBounds(ctx context.Context, memory budget.Region) error {
	slots := budget.Region(p.takeSlots(&memory))
	var claimedCount, mispredictedCount atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	loaderCount := min(p.memory.LoaderCount, p.memory.SlotCount)
	workers := metrics.FromContext(ctx).StartWorkers(loaderCount)
	for range loaderCount {
		l := p.newLoader(&memory)
		slot := slots.Take(p.memory.SlotSize, 1)
		fault.Go(group, func() error {
			defer workers.Remove(1)
			for i := claimedCount.Add(1) - 1; i < int64(len(p.chunks)); i = claimedCount.Add(1) - 1 {
				c := &p.chunks[i]
				predicted := position{c.min, beforeAllChunks}
				if err := l.measureChunk(ctx, c, slot); err != nil {
					return err
				}
				// Stray records all over the input keep their chunks in memory, which a full pass need not confirm.
				if predicted.follows(c.min, c.index) && mispredictedCount.Add(1) > int64(p.memory.SlotCount) {
					return ErrUnsuitable
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	p.isMeasured = true
	if !p.orderChunks() {
		return ErrUnsuitable
	}
	return nil
}

func (l *loader) measureChunk(ctx context.Context, c *chunk, slot []byte) error {
	records, _, err := l.loadChunk(ctx, c, slot)
	if count := len(records.Entries); err == nil && count > 0 {
		layout := &l.plan.config.Operations.Layout
		c.keyRange = newKeyRange(layout.Key(records.At(0)), layout.Key(records.At(count-1)))
	}
	return err
}

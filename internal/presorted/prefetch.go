package presorted

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/operator"
)

// A loadedChunk is the sorted records of a chunk, in a slot.
type loadedChunk struct {
	index, slot int
	// entries have offsets from the start of all slots.
	entries []kernel.Entry
	// recordEnds[i].Off is the size of the records up to entry i, without their keys.
	recordEnds []kernel.Entry
	// unwrittenCount is the number of entries that reducers have not finished.
	unwrittenCount atomic.Int64

	// err and the entries are valid once isLoaded is closed.
	isLoaded chan struct{}
	err      error
}

// A prefetcher loads the chunks of a plan in order, as far ahead as slots are free.
type prefetcher struct {
	plan  *Plan
	slots []byte
	// chunks has those that are loaded or being loaded. Its capacity limits the memory that is touched.
	chunks chan *loadedChunk

	// claimMu is held while a loader takes the next chunk and a slot for it.
	claimMu      sync.Mutex
	claimedCount int

	// freeSlots is a stack, so that the same few are used. hasFreeSlot holds a value for each.
	slotMu      sync.Mutex
	freeSlots   []int
	hasFreeSlot chan struct{}
}

func newPrefetcher(plan *Plan, slots []byte) *prefetcher {
	p := &prefetcher{
		plan: plan, slots: slots,
		chunks:      make(chan *loadedChunk, 2*plan.memory.LoaderCount),
		hasFreeSlot: make(chan struct{}, plan.memory.SlotCount),
	}
	for slot := plan.memory.SlotCount - 1; slot >= 0; slot-- {
		p.releaseSlot(slot)
	}
	return p
}

func (p *prefetcher) releaseSlot(slot int) {
	p.slotMu.Lock()
	defer p.slotMu.Unlock()
	p.freeSlots = append(p.freeSlots, slot)
	p.hasFreeSlot <- struct{}{}
}

// claimChunk returns nil after the last chunk, or once ctx has ended.
func (p *prefetcher) claimChunk(ctx context.Context) (*chunk, *loadedChunk) {
	p.claimMu.Lock()
	defer p.claimMu.Unlock()
	if p.claimedCount == len(p.plan.chunks) {
		return nil, nil
	}
	select {
	case <-p.hasFreeSlot:
	case <-ctx.Done():
		return nil, nil
	}
	c := &p.plan.chunks[p.claimedCount]
	loaded := &loadedChunk{index: c.index, isLoaded: make(chan struct{})}
	select {
	case p.chunks <- loaded:
	case <-ctx.Done():
		return nil, nil
	}
	p.claimedCount++
	p.slotMu.Lock()
	defer p.slotMu.Unlock()
	loaded.slot = p.freeSlots[len(p.freeSlots)-1]
	p.freeSlots = p.freeSlots[:len(p.freeSlots)-1]
	return c, loaded
}

func (p *prefetcher) runLoader(ctx context.Context, l *loader) {
	for c, loaded := p.claimChunk(ctx); c != nil; c, loaded = p.claimChunk(ctx) {
		loaded.err = fault.CatchPanic(func() error { return p.fillSlot(ctx, l, c, loaded) })
		close(loaded.isLoaded)
	}
}

func (p *prefetcher) fillSlot(ctx context.Context, l *loader, c *chunk, loaded *loadedChunk) error {
	operations := &p.plan.config.Operations
	slotOffset := loaded.slot * p.plan.memory.SlotSize
	records, scratch, err := l.loadChunk(ctx, c, p.slots[slotOffset:][:p.plan.memory.SlotSize])
	if errors.Is(err, ErrUnsuitable) && p.plan.isMeasured { // some output may be written
		return p.plan.config.Source.NewChangedError(c.Input)
	}
	if err != nil {
		return err
	}
	if len(records.Entries) > 0 && p.plan.findStart(c).follows(operations.Layout.Key(records.At(0)), c.index) {
		return p.plan.newBoundsError(c)
	}
	operations.Counters.BytesRead.Add(c.End - c.Start)
	operations.Counters.Read.Count.Add(int64(len(records.Entries)))
	if operations.IsVerified {
		operations.Counters.Read.AddHashes(&operations.Layout, records)
	}
	err = operator.NewCombiner(*operations, nil, func(kept kernel.Records) error {
		loaded.entries = kept.Entries
		return nil
	}).Add(records)
	loaded.recordEnds = scratch
	var size uint32
	for i := range loaded.entries {
		entry := &loaded.entries[i]
		size += uint32(len(operations.Layout.Record(entry.Bytes(records.Data))))
		scratch[i].Off = size
		entry.Off += uint32(slotOffset)
	}
	loaded.unwrittenCount.Store(int64(len(loaded.entries)))
	return err
}

// newBoundsError returns the error for a chunk whose keys are not where the plan expects them.
func (p *Plan) newBoundsError(c *chunk) error {
	if p.isMeasured {
		return p.config.Source.NewChangedError(c.Input)
	}
	return ErrBounds
}

// waitForChunk returns the next chunk, which must exist.
func (p *prefetcher) waitForChunk(ctx context.Context) (*loadedChunk, error) {
	select {
	case loaded := <-p.chunks:
		<-loaded.isLoaded
		return loaded, loaded.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// finishRecords releases the slot of a chunk after its last records.
func (p *prefetcher) finishRecords(loaded *loadedChunk, count int) {
	if loaded.unwrittenCount.Add(-int64(count)) == 0 {
		p.releaseSlot(loaded.slot)
	}
}

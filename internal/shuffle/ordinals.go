package shuffle

import (
	"context"
	"sync"
)

// An OrdinalAllocator numbers the records of splits that are counted concurrently.
type OrdinalAllocator struct {
	mu sync.Mutex
	// firstOrdinals delivers the first ordinal of each split, by its sequence number.
	firstOrdinals map[int]chan uint64
}

// NewOrdinalAllocator returns an allocator whose first record has firstOrdinal.
func NewOrdinalAllocator(firstOrdinal uint64) *OrdinalAllocator {
	a := &OrdinalAllocator{firstOrdinals: map[int]chan uint64{}}
	a.getChannel(0) <- firstOrdinal
	return a
}

// getChannel returns the same channel to the sender and the receiver, and then forgets it.
func (a *OrdinalAllocator) getChannel(sequence int) chan uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	channel, found := a.firstOrdinals[sequence]
	if found {
		delete(a.firstOrdinals, sequence)
		return channel
	}
	channel = make(chan uint64, 1)
	a.firstOrdinals[sequence] = channel
	return channel
}

// Allocate returns the first ordinal of a split. It waits for the calls for all earlier splits.
func (a *OrdinalAllocator) Allocate(ctx context.Context, sequence int, recordCount int64) (uint64, error) {
	select {
	case first := <-a.getChannel(sequence):
		a.getChannel(sequence + 1) <- first + uint64(recordCount)
		return first, nil
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

package join

import (
	"context"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
)

// keysPerWord gives a false positive rate of about 1%.
const keysPerWord = 5

// A KeyFilter drops most left records without a match before they are sorted. It is a Bloom
// filter of the right keys, each in one word, so a lookup costs one cache miss. It is safe for concurrent use.
type KeyFilter struct {
	words    []atomic.Uint64
	counters *metrics.Counters
	// isComplete says that all right records have been added.
	isComplete atomic.Bool
}

// NewKeyFilter returns a filter for about rightCount keys. It returns nil if those need more
// than maxSize bytes, or if the join writes the left records without a match.
func NewKeyFilter(joinType format.JoinType, counters *metrics.Counters, rightCount, maxSize int64) *KeyFilter {
	wordCount := rightCount/keysPerWord + 1
	if joinType == format.Diff || keepsUnmatchedLeft(joinType) || 8*wordCount > maxSize {
		return nil
	}
	return &KeyFilter{words: make([]atomic.Uint64, wordCount), counters: counters}
}

// locateKey returns the word of a frame's key, and its bits there.
func (f *KeyFilter) locateKey(frame []byte) (index, mask uint64) {
	key, _ := kernel.SplitFrame(frame)
	hash := xxh3.Hash(key)
	index, _ = bits.Mul64(hash, uint64(len(f.words)))
	return index, 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

// FilterBatch returns the records that may have a match. It must get all records of the job,
// from splits that are numbered in input order.
func (f *KeyFilter) FilterBatch(
	ctx context.Context, split *dataflow.InputSplit, records kernel.Records,
) (kernel.Records, error) {
	rightCount := 0
	for _, entry := range records.Entries {
		frame := entry.Bytes(records.Data)
		if format.GetSide(frame) == format.Left {
			break
		}
		index, mask := f.locateKey(frame)
		f.words[index].Or(mask)
		rightCount++
	}
	if rightCount == len(records.Entries) {
		return records, nil
	}
	if !f.isComplete.Load() {
		if err := split.WaitForPredecessors(ctx); err != nil {
			return records, err
		}
		f.isComplete.Store(true)
	}
	kept := records.Entries[:rightCount]
	// Separate loops let the processor overlap the cache misses.
	var indexes, masks [64]uint64
	for entries := range slices.Chunk(records.Entries[rightCount:], len(masks)) {
		for i, entry := range entries {
			indexes[i], masks[i] = f.locateKey(entry.Bytes(records.Data))
		}
		for i := range entries {
			masks[i] &^= f.words[indexes[i]].Load()
		}
		for i, entry := range entries {
			if masks[i] == 0 {
				kept = append(kept, entry)
			}
		}
	}
	f.counters.AddOutcomes(map[metrics.Outcome]int64{metrics.UnmatchedLeft: int64(len(records.Entries) - len(kept))})
	return kernel.Records{Data: records.Data, Entries: kept}, nil
}

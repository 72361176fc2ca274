// Package metrics counts records, times the stages of a sort and reports their progress.
package metrics

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/terasort/terasort/internal/run"
)

// Counters follow the records through the stages. They are safe for concurrent use.
type Counters struct {
	Read, Dropped, Written RecordSum
	// Merged counts the records that merges took from runs, less those that they wrote to runs.
	Merged atomic.Int64

	BytesRead   atomic.Int64
	Runs        atomic.Int64
	MergePasses atomic.Int64

	mu       sync.Mutex
	outcomes map[Outcome]int64
}

// An Outcome is what a join or a diff has found for a record. Package sortengine documents the values.
type Outcome string

// The outcomes.
const (
	MatchedLeft    Outcome = "matched_left"
	UnmatchedLeft  Outcome = "unmatched_left"
	MatchedRight   Outcome = "matched_right"
	UnmatchedRight Outcome = "unmatched_right"
	Added          Outcome = "added"
	Removed        Outcome = "removed"
	Changed        Outcome = "changed"
	Unchanged      Outcome = "unchanged"
)

// AddOutcomes adds counts, also those that are 0.
func (c *Counters) AddOutcomes(counts map[Outcome]int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for outcome, count := range counts {
		if c.outcomes == nil {
			c.outcomes = map[Outcome]int64{}
		}
		c.outcomes[outcome] += count
	}
}

// CopyOutcomes returns the sums of what was added, or nil.
func (c *Counters) CopyOutcomes() map[Outcome]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.outcomes)
}

// A RecordSum summarizes a multiset of records.
type RecordSum struct {
	Count atomic.Int64
	// Hash is the sum of the records' hashes, or 0 unless the sort is verified.
	Hash atomic.Uint64
}

// CheckBalance fails unless every record read was either written or dropped.
func (c *Counters) CheckBalance() error {
	if c.Read.Count.Load() != c.Written.Count.Load()+c.Dropped.Count.Load() {
		return run.NewCorruptionError("the output record count differs from the input record count")
	}
	if c.Read.Hash.Load() != c.Written.Hash.Load()+c.Dropped.Hash.Load() {
		return run.NewCorruptionError("the hash of the records written differs from that of the records read")
	}
	return nil
}

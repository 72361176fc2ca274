package operator

import (
	"bytes"

	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/record"
)

// A Combiner applies the operations to sorted records before they are written
// to a run, as far as that leaves the final result unchanged. It belongs to one worker.
type Combiner struct {
	config   Config
	emit     func(kernel.Records) error
	combined *kernel.Buffer // nil unless config.Combine is applied
	limiter  limiter
	groups   groupTracker
}

// NewCombiner returns a Combiner that passes its results to emit, never an empty
// batch. It applies config.Combine only if memory, which takes the results, is not empty.
func NewCombiner(config Config, memory []byte, emit func(kernel.Records) error) *Combiner {
	c := &Combiner{config: config, emit: emit}
	c.config.Limit = config.RunLimit()
	if config.KeepsDuplicatesOnly && config.Top == 1 { // a second record shows that the group is kept
		c.config.Top = 2
	}
	c.groups.config = &c.config
	if config.Combine != nil && len(memory) > 0 {
		c.combined = kernel.NewBuffer(memory, func(data []byte, entries, _ []kernel.Entry) error {
			return c.emitWithinLimit(kernel.Records{Data: data, Entries: entries})
		})
	}
	c.Reset()
	return c
}

// Reset starts another sorted sequence.
func (c *Combiner) Reset() {
	c.limiter = limiter{remaining: c.config.Limit}
	c.groups.size = 0
}

// Add takes the next records of the sequence.
func (c *Combiner) Add(records kernel.Records) error {
	if c.combined != nil {
		if err := c.config.Combine((*record.Batch)(c.combined), record.Items(records)); err != nil {
			return err
		}
		return c.combined.Flush()
	}
	if c.config.IsUnique {
		records = c.config.dropDuplicates(records)
	}
	if c.config.Top > 0 && c.shouldFilterGroups(records) {
		records = c.groups.keepTop(records)
	}
	return c.emitWithinLimit(records)
}

func (c *Combiner) emitWithinLimit(records kernel.Records) error {
	if c.config.Limit != 0 {
		records = c.limiter.truncate(records)
	}
	if len(records.Entries) == 0 {
		return nil
	}
	return c.emit(records)
}

const (
	// groupSampleSize records estimate the share that a batch has beyond the first of each group.
	groupSampleSize = 128
	// Dropping less than 1/minDropDivisor of a batch saves less than the cache misses of finding its groups cost.
	minDropDivisor = 6
)

// shouldFilterGroups reports whether enough of the sorted records would be dropped. The reduce stage drops the rest.
func (c *Combiner) shouldFilterGroups(records kernel.Records) bool {
	config := &c.config
	stride := len(records.Entries) / groupSampleSize
	if stride < 8 || config.Limit != 0 { // a limit counts the records that remain
		return true
	}
	getKey := func(i int) []byte { return config.Layout.Key(records.Entries[i].Bytes(records.Data)) }
	droppedCount := 0
	for i := len(records.Entries) - 1; int64(i) >= config.Top; i -= stride {
		key := getKey(i)
		otherKey := getKey(i - int(config.Top))
		if bytes.Equal(key[:config.FindGroupKeyLength(key)], otherKey[:config.FindGroupKeyLength(otherKey)]) {
			droppedCount++
		}
	}
	if droppedCount*minDropDivisor >= groupSampleSize {
		return true
	}
	c.groups.size = 0 // the tracker has not seen these records
	return false
}

// Package join implements the operators of a join and of a diff.
//
// Both sides are sorted together, with the right records of each key first. The
// operators take one key at a time, and spool its records if they exceed a small buffer.
package join

import (
	"context"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/storage"
)

// Config describes a join.
type Config struct {
	Type      format.JoinType
	NewWriter func() format.JoinWriter
	Counters  *metrics.Counters
	// Limit, unless 0, is the maximum number of output records. A negative one allows none.
	Limit int64
	// BufferSize is the heap for each of a reducer's spools, and CreateFile makes the file for the rest.
	BufferSize int
	CreateFile func() (storage.File, error)
	// NewSorter is for a diff.
	NewSorter dataflow.SorterFactory
}

// A matcher takes the records of one key after another.
type matcher interface {
	addRecord(key, record []byte) error
	finishKey(ctx context.Context) error
	// matchPair is a fast path for a key with one record on each side, between other keys.
	// Unless isDone, it has done nothing.
	matchPair(key, left, right []byte) (isDone bool, err error)
	listOutcomes() map[metrics.Outcome]int64
}

// NewOperator returns the operator of the reduce stage.
func NewOperator(config Config) dataflow.Operator {
	config.Counters.AddOutcomes(config.newMatcher(new(rangeState)).listOutcomes()) // there may be no range
	return operator{&config}
}

func (c *Config) newMatcher(state *rangeState) matcher {
	state.config = c
	if c.Type == format.Diff {
		return newDiffMatcher(state)
	}
	return newJoinMatcher(state)
}

type operator struct{ config *Config }

func (o operator) Properties() dataflow.Properties {
	return dataflow.Properties{
		NeedsWholePartition: o.config.Limit != 0,
		GroupKeyLength:      func(key []byte) int { return len(key) },
	}
}

func (o operator) ProcessRange(
	ctx context.Context, _ int, input dataflow.SortedStream, dst dataflow.PartitionWriter,
) error {
	state := &rangeState{writer: o.config.NewWriter(), dst: dst}
	defer state.closeSpools()
	m := o.config.newMatcher(state)
	keys := keyIterator{matcher: m}
	err := dataflow.ForEachBatch(ctx, input, func(records kernel.Records) error { return keys.addBatch(ctx, records) })
	if err == nil {
		err = m.finishKey(ctx)
	}
	if err != nil {
		return err
	}
	o.config.Counters.Written.Count.Add(state.writtenCount)
	o.config.Counters.AddOutcomes(m.listOutcomes())
	return state.flush()
}

// outputBufferSize is how much output is collected for one write.
const outputBufferSize = 32 << 10

// A rangeState is what the matcher of one key range writes to.
type rangeState struct {
	config *Config
	writer format.JoinWriter
	dst    dataflow.PartitionWriter
	spools []*spool

	// output has complete records, and then the one that is being built.
	output       []byte
	writtenCount int64
}

func (s *rangeState) newSpool() *spool {
	s.spools = append(s.spools, &spool{config: s.config})
	return s.spools[len(s.spools)-1]
}

func (s *rangeState) closeSpools() {
	for _, spool := range s.spools {
		spool.close()
	}
}

// isFull reports whether the limit is reached. The remaining records are still counted.
func (s *rangeState) isFull() bool { return s.config.Limit != 0 && s.writtenCount >= s.config.Limit }

// endRecord takes the result of appending a record to s.output.
func (s *rangeState) endRecord(output []byte, err error) error {
	if err != nil || s.isFull() {
		return err
	}
	s.output = output
	s.writtenCount++
	if len(output) < outputBufferSize {
		return nil
	}
	return s.flush()
}

func (s *rangeState) flush() error {
	_, err := s.dst.Write(s.output)
	s.output = s.output[:0]
	return err
}

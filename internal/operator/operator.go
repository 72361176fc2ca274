// Package operator implements what a sort does with sorted records: copy them,
// drop duplicates, filter groups, reorder, stop at a limit, aggregate, call a reducer, or check their order.
//
// Each operation is written once. [New] composes them for the reduce stage, and
// [NewCombiner] for runs that are about to be written.
package operator

import (
	"bufio"
	"io"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/sortengine/record"
)

// A CombineFunc adds to dst what replaces sorted records, as record.Combiner does.
type CombineFunc func(dst *record.Batch, records record.Items) error

// An AggregateFunc writes one result for each key, as the Finish of record.Collapser does.
type AggregateFunc func(w *bufio.Writer, records record.Items) (inputCount int64, err error)

// A ReduceFunc writes a whole partition, as record.Reducer does.
type ReduceFunc func(w io.Writer, partition int, next func() (record.Items, error)) error

// Config selects the operations.
type Config struct {
	Layout   kernel.Layout
	Counters *metrics.Counters
	// IsUnique keeps only the first record of each key.
	IsUnique bool
	// Limit, unless 0, is the maximum number of records, or with Aggregate of keys. A negative one keeps none.
	Limit int64
	// KeepsDuplicatesOnly drops the groups of one record, and Top, unless 0, all but that many of each group.
	KeepsDuplicatesOnly bool
	Top                 int64
	// GroupKeyLength is that of dataflow.Properties. Without it, a group is the records with one key.
	GroupKeyLength func(key []byte) int
	// Reorder, if set, gives the records that remain another order, before Limit applies.
	Reorder *Reorder
	// IsJoin says that the operator of package join replaces that of New.
	IsJoin bool
	// IsVerified makes Counters hash the records.
	IsVerified bool

	// These are optional. Aggregate requires a Combine that leaves one record of each key.
	Combine   CombineFunc
	Aggregate AggregateFunc
	Reduce    ReduceFunc
	// FirstPartition is added to the partition index that Reduce gets.
	FirstPartition int
}

// HasDistinctRuns reports whether no run has two records with the same key.
func (c *Config) HasDistinctRuns() bool { return c.IsUnique || c.Aggregate != nil }

// RewritesRecords reports whether the output is anything else than the input
// records, with or without duplicates.
func (c *Config) RewritesRecords() bool {
	return c.Combine != nil || c.Limit != 0 || c.Reduce != nil || c.IsJoin || c.Reorder != nil && c.Reorder.Seed == nil
}

// MayShrink reports whether the output can be smaller than the input.
func (c *Config) MayShrink() bool { return c.IsUnique || c.FiltersGroups() || c.RewritesRecords() }

// FiltersGroups reports whether the fate of a record depends on its group.
func (c *Config) FiltersGroups() bool { return c.Top > 0 || c.KeepsDuplicatesOnly }

// RunLimit returns the Limit that also applies to each run.
func (c *Config) RunLimit() int64 {
	if c.KeepsDuplicatesOnly || c.Reorder != nil || c.IsJoin { // the first records need not be the first output
		return 0
	}
	return c.Limit
}

// CheckCounters fails if records were lost or changed, as far as the counters
// can tell. Where they cannot, each merge has checked its own record count.
func (c *Config) CheckCounters() error {
	if c.Combine != nil && !c.HasDistinctRuns() || c.Limit != 0 || c.Reduce != nil || c.IsJoin {
		return nil
	}
	return c.Counters.CheckBalance()
}

// New returns the operator of the reduce stage.
func New(config Config) dataflow.Operator {
	result := newWriter(&config)
	if config.Reorder != nil {
		sorted := config
		sorted.Layout = kernel.Layout{Kind: kernel.Framed}
		result = reorderOperator{&config, newWriter(&sorted)}
	}
	if config.Top > 0 {
		result = groupOperator{&config, result, newTopStream}
	}
	if config.KeepsDuplicatesOnly {
		result = groupOperator{&config, result, newDuplicatesStream}
	}
	if config.IsUnique && config.Aggregate == nil {
		result = uniqueOperator{&config, result}
	}
	return result
}

// newWriter returns the operator that takes the records in their final order.
func newWriter(config *Config) (result dataflow.Operator) {
	switch {
	case config.Reduce != nil:
		result = reduceOperator{config}
	case config.Aggregate != nil:
		result = aggregateOperator{config}
	default:
		result = copyOperator{config}
	}
	if config.Limit != 0 {
		return limitOperator{config, result}
	}
	return result
}

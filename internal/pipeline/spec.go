package pipeline

import (
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/sortengine/record"
)

// Spec defines the result of a sort. sortengine.Options documents the fields.
type Spec struct {
	Format      record.Format
	Unique      bool
	Limit       int64
	Top         int64
	Duplicates  bool
	KeepOrder   bool
	Shuffle     bool
	Seed        *uint64
	Reducers    int
	Splits      [][]byte
	PartitionBy []string
	MaxFileSize int64
	Recursive   bool
	Verify      bool

	InputCompression, OutputCompression codec.Compression
	CompressionLevel                    int

	// FirstOrdinal is the number of records before those of a map task, in a shuffle.
	FirstOrdinal int64

	// Program, if set, replaces the keys and the output of Format, which then only finds the records.
	Program *Program
}

// A Program is the code of a MapReduce job.
type Program struct {
	// NewReader returns the reader that maps the splits of records, which have the prepared format.
	NewReader func(records dataflow.BatchReader, format record.Format) dataflow.BatchReader
	// Combine may be nil. Reduce is nil for a job that only maps.
	Combine operator.CombineFunc
	Reduce  operator.ReduceFunc
}

// IsPartitioned reports whether the output is a directory of partitions.
func (s *Spec) IsPartitioned() bool { return s.Reducers > 0 || s.Splits != nil }

// PartitionCount returns the number of output files.
func (s *Spec) PartitionCount() int { return max(s.Reducers, len(s.Splits)+1) }

// HasReducer reports whether the caller's code writes the partitions.
func (s *Spec) HasReducer() bool {
	_, isReducer := s.Format.(record.Reducer)
	return isReducer || s.Program != nil
}

// PartitionName returns the name of a partition's file, without a codec's extension.
func (s *Spec) PartitionName(partition int) string {
	if reducer, ok := s.Format.(record.Reducer); ok && s.Program == nil {
		return reducer.PartName(partition)
	}
	if s.Program != nil && s.Program.Reduce == nil {
		return commit.PartName('m', partition)
	}
	if table, isTable := s.Format.(columnar.Table); isTable { // readers select its files by their extension
		return commit.PartName('r', partition) + table.FileExtension()
	}
	return commit.PartName('r', partition)
}

// recordLayout returns the layout of the records that are sorted.
func (s *Spec) recordLayout() record.Layout {
	layout := s.Format.Layout()
	if s.Program != nil {
		return record.Layout{Size: layout.Size, Terminator: layout.Terminator}
	}
	return s.adaptLayoutToOrder(layout)
}

// newOperations returns the operations on records of layout, with new counters.
func (s *Spec) newOperations(layout record.Layout) operator.Config {
	operations := operator.Config{
		Layout: convertLayout(layout), Counters: new(metrics.Counters),
		IsUnique: s.Unique, Limit: s.Limit, IsVerified: s.Verify,
	}
	if s.Program != nil {
		operations.Combine = s.Program.Combine
		operations.Reduce = s.Program.Reduce
		return operations
	}
	s.addGroupOperations(&operations)
	s.addReorder(&operations)
	_, operations.IsJoin = s.Format.(joinFormat)
	if combiner, ok := s.Format.(record.Combiner); ok {
		operations.Combine = combiner.Combine
	}
	if collapser, ok := s.Format.(record.Collapser); ok {
		operations.Aggregate = collapser.Finish
	}
	if reducer, ok := s.Format.(record.Reducer); ok {
		operations.Reduce = reducer.Reduce
	}
	if operations.HasDistinctRuns() {
		operations.Layout.TieBreak = false
	}
	return operations
}

// convertLayout returns how records of layout are encoded during the sort.
func convertLayout(layout record.Layout) kernel.Layout {
	switch {
	case !layout.InPlace:
		return kernel.Layout{Kind: kernel.Framed, TieBreak: layout.TieBreak, Trailer: len(layout.Terminator)}
	case layout.Size > 0:
		return kernel.Layout{
			Kind: kernel.Fixed, Size: layout.Size, KeyOffset: layout.KeyOffset, KeyLength: layout.KeyLength,
		}
	case layout.Terminator == "":
		return kernel.Layout{Kind: kernel.SelfFramed}
	}
	return kernel.Layout{Kind: kernel.Delimited, Delimiter: layout.Terminator[0]}
}

// ParseSplitPoints returns the keys for split points in text form.
func (s *Spec) ParseSplitPoints(texts [][]byte) (keys [][]byte, err error) {
	namer, ok := s.Format.(record.KeyNamer)
	if !ok || s.Program != nil || s.ShufflesInput() {
		return texts, nil
	}
	keys = make([][]byte, len(texts))
	for i, text := range texts {
		if text == nil {
			continue // from an empty sample
		}
		if keys[i], err = namer.ParseKey(text); err != nil {
			return nil, fault.New(fault.ErrOptions, "split point %d, %q: %w", i+1, text, err)
		}
	}
	return keys, nil
}

// NewPartitions returns the partitions between split points in text form.
func (s *Spec) NewPartitions(texts [][]byte) (merge.PartitionRange, error) {
	keys, err := s.ParseSplitPoints(texts)
	if err != nil {
		return merge.PartitionRange{}, err
	}
	partitions, err := merge.NewPartitionRange(keys)
	if err != nil {
		err = fault.New(fault.ErrOptions, "%w; list them in the order of this sort", err)
	}
	return partitions, err
}

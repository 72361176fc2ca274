package mapreduce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"sort"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/sampler"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/partition"
	"github.com/terasort/terasort/sortengine/record"
	"github.com/terasort/terasort/sortengine/value"
	"github.com/terasort/terasort/trie"
)

// A Partitioner chooses the partition of a pair, from 0 up to partitionCount.
// It is called concurrently.
type Partitioner[K, V any] interface {
	Partition(key K, value V, partitionCount int) int
}

// PartitionFunc is a Partitioner made of a function.
type PartitionFunc[K, V any] func(key K, value V, partitionCount int) int

// Partition implements Partitioner.
func (f PartitionFunc[K, V]) Partition(key K, value V, partitionCount int) int {
	return f(key, value, partitionCount)
}

// Hash spreads keys by their encoding. Strings and byte slices go where
// Hadoop's HashPartitioner sends them.
type Hash[K, V any] struct{}

// Partition implements Partitioner, with the default codec. A job uses its own.
func (Hash[K, V]) Partition(key K, _ V, partitionCount int) int {
	encoded, _ := value.Default[K]().Append(nil, key)
	return partition.Hash(encoded, partitionCount)
}

// TotalOrder divides the keys into ranges, so that the partitions are in order too.
type TotalOrder[K, V any] struct {
	// Points are the encoded keys at which partitions begin. If nil, they
	// are quantiles of a sample of the keys that the mapper emits.
	Points [][]byte
	// Sampler, if set, draws that sample on the heap, in an extra run of the mapper
	// before the job. By default, the engine draws it during the job, within the
	// memory limit, and takes every key with the same probability.
	Sampler sampler.Sampler
}

// Partition implements Partitioner, with the default codec. A job uses its own, and a trie.
func (t TotalOrder[K, V]) Partition(key K, _ V, _ int) int {
	encoded, _ := value.Default[K]().Append(nil, key)
	return sort.Search(len(t.Points), func(i int) bool { return bytes.Compare(t.Points[i], encoded) > 0 })
}

// resolvePartitioner sets e.selectPartition.
func (e *execution[K1, V1, K2, V2, K3, V3]) resolvePartitioner(
	ctx context.Context, config pipeline.Config, inputs []string,
) (err error) {
	switch p := e.Partitioner.(type) {
	case Hash[K2, V2], *Hash[K2, V2]:
		e.selectPartition = func(_ K2, _ V2, encodedKey []byte) int { return partition.Hash(encodedKey, e.Parts) }
	case *TotalOrder[K2, V2]:
		e.Partitioner = *p
		return e.resolvePartitioner(ctx, config, inputs)
	case TotalOrder[K2, V2]:
		if p.Points == nil && p.Sampler == nil {
			return nil
		}
		if p.Points == nil && e.Parts > 1 {
			if p.Points, err = e.sampleSplitPoints(ctx, config, inputs, p.Sampler); err != nil {
				return err
			}
		}
		ranges, err := trie.New(p.Points)
		if err != nil || len(p.Points) != e.Parts-1 {
			return fmt.Errorf("%w: invalid TotalOrder.Points: %d partitions need %d split points, in ascending order",
				sortengine.ErrOptions, e.Parts, e.Parts-1)
		}
		e.selectPartition = func(_ K2, _ V2, encodedKey []byte) int { return ranges.Find(encodedKey) }
	default:
		e.selectPartition = func(key K2, value V2, _ []byte) int { return p.Partition(key, value, e.Parts) }
	}
	return nil
}

// errSampleComplete ends a mapper whose sampler needs no more keys.
var errSampleComplete = errors.New("the sample is complete")

// sampleSplitPoints returns the quantiles of the sample that s draws.
func (e *execution[K1, V1, K2, V2, K3, V3]) sampleSplitPoints(
	ctx context.Context, config pipeline.Config, inputs []string, s sampler.Sampler,
) (points [][]byte, err error) {
	// The sample's counters are discarded.
	stage := mapStage[K1, V1, K2, V2]{
		input: e.Input, newMapper: e.Mapper, state: newJobState(ctx, e.state.cancel, e.Settings),
	}
	config.Program = &pipeline.Program{NewReader: stage.newReader}
	config.Progress = nil
	sampleSplits := func(format record.Format, splits []iter.Seq[dataflow.Segment]) error {
		keys := make([]iter.Seq[[]byte], len(splits))
		for i, split := range splits {
			keys[i] = e.iterateKeys(stage, format, split)
		}
		points = sampler.SplitPoints(s.Sample(keys), e.Parts)
		return context.Cause(ctx)
	}
	_, err = pipeline.Execute(ctx, config, func(ctx context.Context, config pipeline.Config) (metrics.Stats, error) {
		return metrics.Stats{}, pipeline.ReadSplits(ctx, config, pipeline.NewInputs(inputs), sampleSplits)
	})
	return points, err
}

// iterateKeys yields the encoded keys that a map task emits for split.
func (e *execution[K1, V1, K2, V2, K3, V3]) iterateKeys(
	stage mapStage[K1, V1, K2, V2], format record.Format, split iter.Seq[dataflow.Segment],
) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var encoded []byte
		c := &Context[K2, V2]{task: stage.state.newTask(), emit: func(key K2, _ V2) (err error) {
			if encoded, err = e.Keys.Append(encoded[:0], key); err == nil && !yield(encoded) {
				return errSampleComplete
			}
			return err
		}}
		_ = stage.runTask(c, format, split) // a failure cancels the job's context
	}
}

package output

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/sink"
)

// An Output takes the key ranges of concurrent reducers to their partitions.
type Output interface {
	// BeginRange directs w to the position of a range.
	BeginRange(ctx context.Context, keyRange dataflow.KeyRange, w *sink.Writer) error
	// EndRange follows the last write of a range to w.
	EndRange(keyRange dataflow.KeyRange, w *sink.Writer) error
	// WritePending does the output's own writing while the reducers run. A stream
	// is written only by the goroutine that calls it.
	WritePending(ctx context.Context) error
	// PartitionSizes returns the sizes before any conversion, once all is written.
	PartitionSizes() []int64
}

// A Plan says how an output is written.
type Plan struct {
	config Config
	// sequentialWriterCount is how many partitions are written at once, or 0 for positional writes.
	sequentialWriterCount int
}

// smallPartitionUnits is about what one reducer merges at a time, in multiples
// of the alignment: 8 MiB on a disk.
const smallPartitionUnits = 2048

// NewPlan plans the output of an operator on reducerCount reducers.
func NewPlan(config Config, properties dataflow.Properties, reducerCount int) Plan {
	if config.allowsPositionalWrites() && (properties.PreservesSize || properties.NeedsWholePartition) {
		return Plan{config: config}
	}
	count := min(reducerCount, config.PartitionCount)
	if !properties.NeedsWholePartition {
		// Reducers take adjacent ranges, so they span several partitions only if those are small.
		partitionSize := config.ExpectedSize/int64(config.PartitionCount) + 1
		count = int(min(int64(count), int64(reducerCount*smallPartitionUnits*config.Alignment)/partitionSize))
	}
	if config.Compression.IsCodec() {
		count = min(count, config.CodecLimits.Memory/config.Compression.WriterMemory(config.CompressionLevel))
	}
	if config.NewEncoder != nil { // it has all the memory, and works in parallel
		count = 1
	}
	count = max(1, count)
	config.CodecLimits.Memory /= count
	return Plan{config: config, sequentialWriterCount: count}
}

// IsOrdered reports whether a range has to wait for those before it.
func (p Plan) IsOrdered() bool { return p.sequentialWriterCount > 0 }

// WriterCount returns how many sink.Writers the output needs, besides those of the reducers.
func (p Plan) WriterCount() int {
	if p.config.Target.Stream() != nil {
		return 0
	}
	return p.sequentialWriterCount
}

// Buffers is the memory of an Output and its reducers.
type Buffers struct {
	// Memory supplies the chunks of Plan.WriterCount writers.
	Memory    *budget.Region
	ChunkSize int
	// ChunksPerReducer is the number of chunks of each reducer's writer.
	ChunksPerReducer int
}

// Open returns the Output, which writes files on goroutines of group.
func (p Plan) Open(ctx context.Context, group *errgroup.Group, buffers Buffers) Output {
	sizes := make([]int64, p.config.PartitionCount)
	if p.config.DefersSyncs && p.config.Layout == nil {
		p.config.completions = newCompletionQueue(len(sizes))
	}
	if !p.IsOrdered() {
		return &positionalOutput{config: p.config, group: group, sizes: sizes, open: map[int]*openPartition{}}
	}
	if stream := p.config.Target.Stream(); stream != nil {
		p.config.Target = ToStream(metrics.FromContext(ctx).TrackWrites(stream))
	}
	o := &orderedOutput{group: group, sizes: sizes, reorder: sink.NewReorderBuffer(buffers.ChunksPerReducer)}
	for range p.sequentialWriterCount {
		var chunks *sink.Writer
		if p.WriterCount() > 0 {
			memory := buffers.Memory.Take(resource.ChunksPerWriter*buffers.ChunkSize, p.config.Alignment)
			chunks = sink.NewWriter(ctx, memory, buffers.ChunkSize)
		}
		o.writers = append(o.writers, NewSequentialWriter(p.config, group, chunks))
	}
	return o
}

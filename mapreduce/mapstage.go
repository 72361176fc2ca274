package mapreduce

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/sortengine/record"
	"github.com/terasort/terasort/sortengine/value"
)

// A mapStage runs the map tasks of a job.
type mapStage[K1, V1, K2, V2 any] struct {
	input     InputFormat[K1, V1]
	newMapper NewMapper[K1, V1, K2, V2]
	state     *jobState
	// newEmitFunc returns the function that adds a task's pairs to dst, and their keys to keys unless that is nil.
	newEmitFunc func(dst *kernel.Buffer, keys *sampling.KeySampler) func(K2, V2) error
}

// newReader is a pipeline.Program's NewReader.
func (m mapStage[K1, V1, K2, V2]) newReader(records dataflow.BatchReader, format record.Format) dataflow.BatchReader {
	return &mapReader[K1, V1, K2, V2]{BatchReader: records, stage: m, format: format}
}

// A mapReader is the sampling.MapperReader of the pairs that mappers emit.
type mapReader[K1, V1, K2, V2 any] struct {
	dataflow.BatchReader
	stage  mapStage[K1, V1, K2, V2]
	format record.Format
}

func (r *mapReader[K1, V1, K2, V2]) ReadSplit(
	ctx context.Context, split *dataflow.InputSplit, dst *dataflow.Batch,
) error {
	return r.ReadSplitWithSampler(ctx, split, dst, nil)
}

// ReadSplitWithSampler runs a map task for each segment of split, or with a Combined input one for all.
func (r *mapReader[K1, V1, K2, V2]) ReadSplitWithSampler(
	_ context.Context, split *dataflow.InputSplit, dst *dataflow.Batch, keys *sampling.KeySampler,
) error {
	segments := split.Segments
	segmentsPerTask := 1
	if _, isCombined := r.stage.input.(combinedInput[K1, V1]); isCombined {
		segmentsPerTask = max(1, len(segments))
	}
	for taskSegments := range slices.Chunk(segments, segmentsPerTask) {
		c := &Context[K2, V2]{task: r.stage.state.newTask(), emit: r.stage.newEmitFunc(dst.Frames(), keys)}
		c.input = taskSegments[0].Name
		c.keySampler = keys
		if err := r.stage.runTask(c, r.format, slices.Values(taskSegments)); err != nil {
			return err
		}
	}
	return nil
}

// runTask maps the records of segments, which have the prepared format.
func (m mapStage[K1, V1, K2, V2]) runTask(
	c *Context[K2, V2], format record.Format, segments iter.Seq[dataflow.Segment],
) error {
	return c.run(func() error { return runMapper(m.newMapper(), c, m.decodeRecords(c.task, format, segments)) })
}

// decodeRecords yields the pairs of segments, until the task ends.
func (m mapStage[K1, V1, K2, V2]) decodeRecords(
	t *task, format record.Format, segments iter.Seq[dataflow.Segment],
) iter.Seq2[K1, V1] {
	return func(yield func(K1, V1) bool) {
		fixedSize := format.Layout().Size
		for segment := range segments {
			t.input = segment.Name
			for start := 0; start < len(segment.Data); {
				end := start + fixedSize
				if fixedSize == 0 {
					end += format.Next(segment.Data[start:])
				}
				if t.keySampler != nil {
					t.keySampler.BeginRecord(segment.Position + int64(start))
				}
				offset := segment.Offset + int64(start)
				key, value, err := m.input.Decode(segment.Data[start:end:end], offset)
				if err != nil {
					t.err = fmt.Errorf("%s: byte %d: %w", segment.Name, offset, err)
				}
				if !t.shouldContinue() || !yield(key, value) {
					return
				}
				start = end
			}
		}
	}
}

// newShuffleFunc returns the function that encodes a mapper's pairs for the sort.
// If it were inlined, the calls inside that function would not be.
//
//go:noinline
func (e *execution[K1, V1, K2, V2, K3, V3]) newShuffleFunc(
	dst *kernel.Buffer, keys *sampling.KeySampler,
) func(K2, V2) error {
	appendKey := value.FuncsOf(e.Keys).AppendFunc
	appendValue := value.FuncsOf(e.Values).AppendFunc
	prefixSize := e.keyPrefixSize()
	return func(k K2, v V2) error {
		frame, err := appendKey(append(dst.Begin(), 0, 0, 0)[:kernel.ShortHeader+prefixSize], k)
		if err != nil {
			return err
		}
		keyEnd := len(frame)
		if frame, err = appendValue(frame, v); err != nil {
			return err
		}
		if keys != nil {
			if err := keys.AddKey(frame[kernel.ShortHeader:keyEnd]); err != nil {
				return err
			}
		}
		if prefixSize > 0 {
			sortKey := frame[kernel.ShortHeader:keyEnd]
			partition := e.selectPartition(k, v, sortKey[partitionIndexSize:])
			if partition < 0 || partition >= e.Parts {
				return fmt.Errorf("the partitioner returned %d: must be at least 0 and below %d", partition, e.Parts)
			}
			putPartitionIndex(sortKey, partition)
		}
		return dst.End(frame, keyEnd)
	}
}

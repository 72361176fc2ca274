package mapreduce

import (
	"context"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// An execution is one run of a Job, whose defaults are filled in. The engine
// sorts its intermediate pairs: a sort key is the partition index, if a partitioner
// chooses one, and the encoded key. A record is the encoded value.
type execution[K1, V1, K2, V2, K3, V3 any] struct {
	Job[K1, V1, K2, V2, K3, V3]
	state *jobState
	// selectPartition is the partitioner, given the encoded key too. It is nil
	// if the engine divides the keys into ranges.
	selectPartition func(key K2, value V2, encodedKey []byte) int
}

const partitionIndexSize = 3

func putPartitionIndex(dst []byte, partition int) {
	dst[0] = byte(partition >> 16)
	dst[1] = byte(partition >> 8)
	dst[2] = byte(partition)
}

// keyPrefixSize returns how many bytes of a sort key precede the encoded key.
func (e *execution[K1, V1, K2, V2, K3, V3]) keyPrefixSize() int {
	if e.Parts == 1 || e.selectPartition == nil {
		return 0
	}
	return partitionIndexSize
}

// run maps, sorts and reduces.
func (e *execution[K1, V1, K2, V2, K3, V3]) run(ctx context.Context, outDir string, inputs []string) (Result, error) {
	config := newConfig(e.Options, e.Input.Records(), e.Parts)
	if err := e.resolvePartitioner(ctx, config, inputs); err != nil {
		return Result{}, err
	}
	if e.selectPartition == nil {
		config.Splits = nil
		config.Reducers = e.Parts
	}
	stage := mapStage[K1, V1, K2, V2]{
		input: e.Input, newMapper: e.Mapper, state: e.state, newEmitFunc: e.newShuffleFunc,
	}
	config.Program = &pipeline.Program{NewReader: stage.newReader, Reduce: e.reducePartition}
	if e.Combiner != nil {
		config.Program.Combine = e.combinePairs
	}
	return runPipeline(ctx, config, e.state, outDir, inputs, pipeline.Sort)
}

func runPipeline(
	ctx context.Context, config pipeline.Config, state *jobState, outDir string, inputs []string,
	run func(context.Context, pipeline.Config, pipeline.Request) (metrics.Stats, error),
) (Result, error) {
	request := pipeline.Request{Inputs: pipeline.NewInputs(inputs), Output: &pipeline.Output{Path: outDir}}
	stats, err := pipeline.Execute(ctx, config,
		func(ctx context.Context, config pipeline.Config) (metrics.Stats, error) {
			return run(ctx, config, request)
		})
	return Result{Counters: state.counters, Stats: sortengine.Stats(stats)}, err
}

// newConfig takes those options that apply to a job.
func newConfig(o sortengine.Options, format record.Format, partitionCount int) pipeline.Config {
	config := pipeline.Config{
		Spec: pipeline.Spec{
			Format: format, Splits: make([][]byte, partitionCount-1), Recursive: o.Recursive,
			InputCompression: o.InputCompression, OutputCompression: o.OutputCompression,
			CompressionLevel: o.CompressionLevel,
		},
		Runtime: pipeline.Runtime{
			Memory: o.Memory, MaxRecord: o.MaxRecord, Parallel: o.Parallel, TempDirs: o.TempDirs,
			SpillCompression: o.SpillCompression, Force: o.Force, NoSync: o.NoSync, Storage: o.Storage,
		},
	}
	for i := range config.Splits {
		config.Splits[i] = make([]byte, partitionIndexSize)
		putPartitionIndex(config.Splits[i], i+1)
	}
	if o.Progress != nil {
		config.Progress = func(progress metrics.Progress) { o.Progress(sortengine.Progress(progress)) }
	}
	return config
}

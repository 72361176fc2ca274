// Package mapreduce runs MapReduce jobs on the sort engine, on one machine and
// in bounded memory.
//
//	map      (K1, V1)     → list(K2, V2)
//	combine  (K2, values) → list(K2, V2)
//	reduce   (K2, values) → list(K3, V3)
//
// Each task gets a mapper or reducer of its own, so their state needs no
// locks. A reducer sees the keys of its partition in order, and each key's
// values in input order. Byte slices that a mapper or reducer is given
// are valid only until it returns; whatever it emits is copied.
//
// An error or a panic in any of them fails the job, which then leaves nothing
// behind. A job cannot be resumed or run on Spark, since its plan would have
// to hold its code.
package mapreduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/value"
)

// A Job maps its input, groups the result by key, and reduces each group.
// Input, Mapper and Reducer must be set.
type Job[K1, V1, K2, V2, K3, V3 any] struct {
	Input  InputFormat[K1, V1]
	Mapper NewMapper[K1, V1, K2, V2]
	// Combiner may run any number of times on the values of a key. It must
	// emit only that key.
	Combiner NewReducer[K2, V2, K2, V2]
	Reducer  NewReducer[K2, V2, K3, V3]
	// Output defaults to TextOutput.
	Output OutputFormat[K3, V3]

	// Parts is the number of partitions, each of which is one output file. The default is 1.
	Parts int
	// Partitioner defaults to Hash.
	Partitioner Partitioner[K2, V2]
	// Keys and Values default to value.Default. Keys are equal if their
	// encodings are, and are ordered by them.
	Keys   value.Codec[K2]
	Values value.Codec[V2]

	// Settings are passed to every task.
	Settings map[string]string
	// Options give the job its memory, workers and so on. Those about
	// records, partitions and resuming are ignored.
	Options sortengine.Options
}

// A Result describes a finished job.
type Result struct {
	// Counters are the sums of what the tasks counted.
	Counters map[string]int64
	Stats    sortengine.Stats
}

// Run reads files, directories or patterns, and writes a directory of
// part-r-NNNNN files and _SUCCESS.
func (j Job[K1, V1, K2, V2, K3, V3]) Run(ctx context.Context, outDir string, inputs ...string) (Result, error) {
	if j.Input == nil || j.Mapper == nil || j.Reducer == nil {
		return Result{}, fmt.Errorf("%w: Job.Input, Job.Mapper and Job.Reducer must be set", sortengine.ErrOptions)
	}
	if j.Parts < 0 || j.Parts > commit.MaxPartitions {
		return Result{}, fmt.Errorf("%w: invalid Job.Parts %d: must be from 0 to %d",
			sortengine.ErrOptions, j.Parts, commit.MaxPartitions)
	}
	if j.Output == nil {
		j.Output = TextOutput[K3, V3]()
	}
	if j.Partitioner == nil {
		j.Partitioner = Hash[K2, V2]{}
	}
	if j.Keys == nil {
		j.Keys = value.Default[K2]()
	}
	if j.Values == nil {
		j.Values = value.Default[V2]()
	}
	j.Parts = cmp.Or(j.Parts, 1)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	e := &execution[K1, V1, K2, V2, K3, V3]{Job: j, state: newJobState(ctx, cancel, j.Settings)}
	return e.run(ctx, outDir, inputs)
}

// A MapJob only maps: it neither sorts nor uses temporary space.
// Input and Mapper must be set.
type MapJob[K1, V1, K2, V2 any] struct {
	Input  InputFormat[K1, V1]
	Mapper NewMapper[K1, V1, K2, V2]
	// Output defaults to TextOutput.
	Output   OutputFormat[K2, V2]
	Settings map[string]string
	Options  sortengine.Options
}

// Run is like Job's, and writes what was emitted to part-m-00000, in input order.
func (j MapJob[K1, V1, K2, V2]) Run(ctx context.Context, outDir string, inputs ...string) (Result, error) {
	if j.Input == nil || j.Mapper == nil {
		return Result{}, fmt.Errorf("%w: MapJob.Input and MapJob.Mapper must be set", sortengine.ErrOptions)
	}
	if j.Output == nil {
		j.Output = TextOutput[K2, V2]()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stage := mapStage[K1, V1, K2, V2]{
		input: j.Input, newMapper: j.Mapper, state: newJobState(ctx, cancel, j.Settings), newEmitFunc: j.newEmitFunc,
	}
	config := newConfig(j.Options, j.Input.Records(), 1)
	config.Program = &pipeline.Program{NewReader: stage.newReader}
	return runPipeline(ctx, config, stage.state, outDir, inputs, pipeline.Map)
}

// newEmitFunc returns the function that adds the output for a pair to dst.
func (j MapJob[K1, V1, K2, V2]) newEmitFunc(dst *kernel.Buffer, _ *sampling.KeySampler) func(K2, V2) error {
	var line []byte
	return func(k K2, v V2) error {
		line = j.Output.Append(line[:0], k, v)
		dst.Add(nil, nil, line)
		return dst.Err()
	}
}

// A PanicError is a panic in a job's own code.
type PanicError = sortengine.PanicError

var errCombinerKey = errors.New("the combiner emitted another key than it was given")

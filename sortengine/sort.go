// Package sortengine sorts files that are larger than memory.
//
// [Sort] does it in one call. It reads the input in parallel, sorts it into runs,
// which it spills to temporary files as needed, and merges those into the output.
// [Merge] and [Check] are for sorted inputs, [Sorter] is for Go values, and [Plan]
// and [RunTask] divide a sort among processes.
//
// The sort is stable, and its output does not depend on memory, threads or
// compression. The output appears atomically. When a call returns, for whatever
// reason, it has left no goroutine, descriptor or temporary file.
//
// The package sets no process-wide state, and several sorts may run at once.
package sortengine

import (
	"context"
	"fmt"
	"io"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/task"
)

// An Input is a file, a directory of files, a pattern or a stream.
type Input struct {
	// Path is what to read, or the name for Reader in messages. In a
	// directory, names that start with "_" or "." are skipped.
	Path string
	// Reader, if set, is read to its end. Unless it is a pipe or a file, a
	// cancelled sort leaves one goroutine waiting for its last Read.
	Reader io.Reader
}

// Files returns the inputs with these paths.
func Files(paths ...string) []Input {
	inputs := make([]Input, len(paths))
	for i, path := range paths {
		inputs[i].Path = path
	}
	return inputs
}

// An Output is a file, a directory of partitions, or a stream.
type Output struct {
	// Path is what to write. It is a directory if Options asks for partitions.
	Path string
	// Writer, if set, is written instead.
	Writer io.Writer
}

// Sort sorts the records of inputs into out, which may be one of them if
// opts.Force is set.
func Sort(ctx context.Context, out Output, inputs []Input, opts Options) (Stats, error) {
	return writeOutput(ctx, out, inputs, opts, pipeline.Sort)
}

// Merge is Sort for inputs that are sorted already. It writes as it reads, and
// needs no temporary space. An input that is not sorted is an error, except
// that lines pass through as they do in sort -m. It fails with ErrMemory if many
// inputs reach very long records at once.
//
// It does a full sort instead if the inputs are too many for its memory or its
// open files, if the options ask for partitions, counts, verification, rejects or a
// work directory, if a key without a type has values of several types, or for
// Parquet. For sorted inputs, the result is the same.
func Merge(ctx context.Context, out Output, inputs []Input, opts Options) (Stats, error) {
	if new(opts.toConfig()).IsColumnar() || len(opts.PartitionBy) > 0 {
		return Sort(ctx, out, inputs, opts)
	}
	return writeOutput(ctx, out, inputs, opts, pipeline.Merge)
}

// writeOutput calls run, or with a work directory runs the sort as tasks.
func writeOutput(
	ctx context.Context, out Output, inputs []Input, opts Options,
	run func(context.Context, pipeline.Config, pipeline.Request) (metrics.Stats, error),
) (Stats, error) {
	if opts.WorkDir != "" {
		run = task.Sort
	}
	request := newRequest(&out, inputs, opts)
	stats, err := pipeline.Execute(ctx, opts.toConfig(),
		func(ctx context.Context, config pipeline.Config) (metrics.Stats, error) {
			return run(ctx, config, request)
		})
	return Stats(stats), err
}

// execute is pipeline.Execute for a call whose result is not its statistics.
func execute[T any](
	ctx context.Context, opts Options, run func(context.Context, pipeline.Config) (T, error),
) (T, error) {
	var result T
	_, err := pipeline.Execute(ctx, opts.toConfig(),
		func(ctx context.Context, config pipeline.Config) (_ metrics.Stats, err error) {
			result, err = run(ctx, config)
			return metrics.Stats{}, err
		})
	return result, err
}

func newRequest(out *Output, inputs []Input, opts Options) pipeline.Request {
	request := pipeline.Request{
		Inputs:  make([]pipeline.Input, len(inputs)),
		Output:  (*pipeline.Output)(out),
		Rejects: pipeline.Output(opts.Rejects),
	}
	for i, input := range inputs {
		request.Inputs[i] = pipeline.Input(input)
	}
	return request
}

// SplitPoints returns, in text form, the opts.Reducers-1 keys at which Sort
// would divide the inputs into partitions.
func SplitPoints(ctx context.Context, inputs []Input, opts Options) ([][]byte, error) {
	return execute(ctx, opts, func(ctx context.Context, config pipeline.Config) ([][]byte, error) {
		return pipeline.SplitPoints(ctx, config, newRequest(nil, inputs, opts))
	})
}

// A Disorder is the first record that Check found out of order.
type Disorder struct {
	Input string
	// Number counts the input's records from 1, after its header.
	Number int64
	// Record is nil for a row of a Parquet file.
	Record []byte
	// Header is what precedes the first record.
	Header []byte
}

func (d *Disorder) Error() string {
	return fmt.Sprintf("%s: record %d is out of order", d.Input, d.Number)
}

// Check returns a *Disorder unless an input is sorted. With opts.Unique, equal
// keys are out of order too. Where the values of a table can be parsed in several
// ways, it is sorted if it is so in one of them.
func Check(ctx context.Context, in Input, opts Options) error {
	_, err := CheckWithStats(ctx, in, opts)
	return err
}

// CheckWithStats is Check, and also returns statistics. With a *Disorder, they
// cover the records that were read until it was found.
func CheckWithStats(ctx context.Context, in Input, opts Options) (Stats, error) {
	var disorder *pipeline.Disorder
	stats, err := pipeline.Execute(ctx, opts.toConfig(),
		func(ctx context.Context, config pipeline.Config) (stats metrics.Stats, err error) {
			disorder, err = pipeline.Check(ctx, config, pipeline.Input(in), &stats)
			return stats, err
		})
	if disorder != nil {
		if new(opts.toConfig()).IsColumnar() {
			disorder.Record = nil
		}
		return Stats(stats), (*Disorder)(disorder)
	}
	return Stats(stats), err
}

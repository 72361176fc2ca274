// Package pipeline runs the stages of a sort in order:
//
//	plan    open the [Endpoints], prepare the format, and create the [Workspace]
//	map     read splits and sort them into runs, sampling their keys
//	reduce  merge the runs, and pass them through the operator to the output
//	commit  check the result and publish it
//
// [Sort], [Merge], [Check], [Map] and [FrameSorter] combine these in different
// ways. Package task runs them separately.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/shuffle"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/spill"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/record"
	remote "github.com/terasort/terasort/sortengine/storage"
)

// NoRecords is the Limit that leaves only the header.
const NoRecords = -1

// Runtime is the resources and permissions of a sort, which do not affect its
// result. sortengine.Options documents the fields.
type Runtime struct {
	Memory           int64
	MaxRecord        int
	Parallel         int
	TempDirs         []string
	SpillCompression codec.Compression
	WorkDir          string
	Force, NoSync    bool
	Storage          remote.Storage
	Progress         func(metrics.Progress)
}

// Config describes a sort. It is passed by value, and no stage modifies its caller's.
type Config struct {
	Spec
	Runtime

	// Resolve sets FS, and Execute the rest.
	FS      storage.FS
	Tracker *metrics.Tracker
	// Abort cancels the context of the whole sort.
	Abort func(error)

	writesRawRecords bool
}

// DisableConversion is for a process whose output, if it has one, another one compresses, encodes or divides.
func (c *Config) DisableConversion() {
	c.OutputCompression = codec.None
	c.writesRawRecords = true
}

// Resolve validates c and returns it with the defaults filled in.
func (c Config) Resolve(ctx context.Context) (Config, error) {
	if err := cmp.Or(c.moveOptionsToFormat(), c.validate()); err != nil {
		return c, fault.New(fault.ErrOptions, "%w", err)
	}
	if c.Format == nil {
		c.Format = record.Lines{}
	}
	if c.Shuffle && c.Seed == nil && c.WorkDir == "" { // otherwise, the plan stores one
		c.Seed = new(shuffle.DrawSeed())
	}
	if c.Memory == 0 {
		c.Memory = max(32<<20, budget.MeasureMachine().DefaultLimit())
	}
	c.MaxRecord = int(min(cmp.Or(int64(c.MaxRecord), c.Memory/16), source.MaxRecordSize))
	c.Parallel = cmp.Or(c.Parallel, runtime.GOMAXPROCS(0))
	resources := storage.Resources{Workers: c.Parallel, Memory: c.Memory, TempDirs: c.TempDirs}
	c.FS = storage.Resolve(ctx, c.Storage, resources)
	return c, checkPrepareKeepsMethods(c.Format)
}

func (c *Config) validate() error {
	if err := c.InputCompression.Validate(); err != nil {
		return fmt.Errorf("invalid input compression %q: %w", c.InputCompression, err)
	}
	if err := c.OutputCompression.Validate(); err != nil {
		return fmt.Errorf("invalid output compression %q: %w", c.OutputCompression, err)
	}
	if err := cmp.Or(c.validateJoin(), c.validateGroups(), c.validateOrder(), c.validateLayout()); err != nil {
		return err
	}
	switch {
	case c.Memory < 0:
		return fmt.Errorf("invalid Options.Memory %d: must be at least 0", c.Memory)
	case c.MaxRecord < 0:
		return fmt.Errorf("invalid Options.MaxRecord %d: must be at least 0", c.MaxRecord)
	case c.Parallel < 0:
		return fmt.Errorf("invalid Options.Parallel %d: must be at least 0", c.Parallel)
	case c.Reducers < 0:
		return fmt.Errorf("invalid Options.Reducers %d: must be at least 0", c.Reducers)
	case c.CompressionLevel < codec.LevelZero:
		return fmt.Errorf("invalid Options.CompressionLevel %d: must be at least 0, or LevelZero", c.CompressionLevel)
	case c.Limit < NoRecords:
		return fmt.Errorf("invalid Options.Limit %d: must be at least 0, or NoRecords", c.Limit)
	case c.PartitionCount() > commit.MaxPartitions:
		return fmt.Errorf("%d partitions requested: the maximum is 100,000", c.PartitionCount())
	case c.Splits != nil && c.Reducers > 0 && c.Reducers != len(c.Splits)+1:
		return fmt.Errorf("%d reducers do not match %d split points: omit the reducer count", c.Reducers, len(c.Splits))
	case c.Limit != 0 && c.IsPartitioned():
		return errors.New("--head cannot be combined with --reducers or --splits")
	case spill.ListCodecs(c.SpillCompression) == nil:
		return fmt.Errorf("invalid spill compression %q: expected auto, none, s2 or zstd", c.SpillCompression)
	}
	return nil
}

// Execute resolves config, and calls run with it. It adds the stages' measurements and
// the peak memory to the result, and turns a panic into an error.
func Execute(
	ctx context.Context, config Config, run func(context.Context, Config) (metrics.Stats, error),
) (stats metrics.Stats, err error) {
	if config, err = config.Resolve(ctx); err != nil {
		return stats, err
	}
	ctx, config.Abort = context.WithCancelCause(ctx)
	defer config.Abort(nil)
	config.Tracker = metrics.StartTracker(config.Progress)
	err = fault.CatchPanic(func() (err error) {
		defer config.Tracker.Finish(&stats)
		stats, err = run(metrics.NewContext(ctx, config.Tracker), config)
		return err
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx) // later errors result from it
	}
	return stats, err
}

// newCodecLimits returns the default limits of a decompressor or compressor.
func (c *Config) newCodecLimits() codec.Limits { return codec.NewLimits(c.Parallel, c.Memory) }

// computeWriterLimits returns the limits of the output's compressors, or a
// *fault.MemoryError if their level does not fit.
func (c *Config) computeWriterLimits() (codec.Limits, error) {
	if !c.OutputCompression.IsCodec() {
		return codec.Limits{}, nil
	}
	return c.newCodecLimits().ForWriter(c.OutputCompression, c.CompressionLevel)
}

func (c *Config) countWorkers() int {
	return resource.CountWorkers(c.Parallel, c.Memory, c.FS.Alignment(), storage.OpenLimit(), len(c.TempDirs))
}

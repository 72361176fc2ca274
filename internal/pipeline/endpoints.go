package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/spill"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/partition"
)

// An Input is a file, a directory, a pattern, or with Reader a stream.
type Input struct {
	Path   string
	Reader io.Reader
}

// NewInputs returns the inputs with these paths.
func NewInputs(paths []string) []Input {
	inputs := make([]Input, len(paths))
	for i, path := range paths {
		inputs[i].Path = path
	}
	return inputs
}

// An Output is a file, a directory, or with Writer a stream.
type Output struct {
	Path   string
	Writer io.Writer
}

// IsSet reports whether o names an output.
func (o Output) IsSet() bool { return o.Path != "" || o.Writer != nil }

// A Request names what a sort reads and writes.
type Request struct {
	Inputs []Input
	// Output is nil if nothing is written.
	Output  *Output
	Rejects Output
}

// Endpoints are the open inputs and outputs of a sort. They outlast a retry with another format.
type Endpoints struct {
	// Config has the resolved OutputCompression.
	Config   Config
	Source   *source.Source
	TempDirs *spill.Directories
	// Output is nil if nothing is written, and Rejects if an invalid record is an error.
	Output  *commit.Output
	Rejects *RejectFile
	// WrapReader, if set, wraps the reader of the map stage, below its mapper and its sample.
	WrapReader func(dataflow.BatchReader) dataflow.BatchReader

	// retriesMisprediction says that the caller of Prepare does not report a record.ErrMisprediction.
	retriesMisprediction bool
	// replacesPathValues says that the commit deletes the partition directories of some inputs.
	replacesPathValues bool
}

// NewEndpoints returns Endpoints for inputs that have been found already, and without outputs.
func NewEndpoints(config Config, inputs source.Inputs) *Endpoints {
	tempDirs := &spill.Directories{FS: config.FS, Requested: config.TempDirs}
	return &Endpoints{Config: config, TempDirs: tempDirs, Source: &source.Source{
		FS: config.FS, Inputs: inputs, Format: config.Format, MaxRecordSize: config.MaxRecord,
		Codec: config.newCodecLimits(), Progress: config.Tracker.Done,
		NewScratch: tempDirs.CreateScratchFile, Abort: config.Abort, DiscardsEncoding: config.Program != nil,
		TableResources: config.newTableResources(tempDirs),
	}}
}

// Open finds the inputs and begins the outputs. The caller must call Close.
func Open(ctx context.Context, config Config, request Request) (_ *Endpoints, err error) {
	if config.OutputCompression, err = config.resolveOutputCompression(request.Output); err != nil {
		return nil, err
	}
	if request.Rejects.IsSet() && config.IsColumnar() {
		return nil, fault.New(fault.ErrOptions, "--rejects does not apply to Parquet, which has no invalid rows")
	}
	if request.Output == nil {
		if config.HasLayout() {
			return nil, fault.New(fault.ErrOptions,
				"--partition-by and --max-file-size cannot be combined with -c or --print-splits")
		}
		config.DisableConversion()
	}
	e := NewEndpoints(config, nil)
	defer func() {
		if err != nil {
			e.Close()
		}
	}()
	// The output comes first: beginning it completes an interrupted swap, and
	// the directory may also be an input.
	var existsErr error
	if request.Output != nil {
		if existsErr = e.BeginOutput(ctx, *request.Output); existsErr != nil && !errors.Is(existsErr, fault.ErrExists) {
			return nil, existsErr
		}
	}
	// If the arguments are swapped, the missing input is more informative than the existing output.
	e.Source.Inputs, err = config.FindInputs(request.Inputs)
	if err := cmp.Or(err, existsErr); err != nil {
		return nil, err
	}
	e.includePathValues(request.Output)
	if !request.Rejects.IsSet() {
		return e, nil
	}
	if request.Output == nil {
		e.SkipInvalidRecords()
		return e, nil
	}
	e.Source.AllowsTruncatedLine = true
	if e.Rejects, err = beginRejects(ctx, config, request); err != nil {
		return nil, err
	}
	return e, nil
}

// resolveOutputCompression returns the codec for out, which is nil if nothing is written.
func (c Config) resolveOutputCompression(out *Output) (codec.Compression, error) {
	if out == nil {
		return codec.None, nil
	}
	if c.OutputCompression == codec.Auto {
		named, err := codec.ByName(out.Path)
		if unsupported, ok := errors.AsType[*codec.UnsupportedError](err); ok {
			return "", fault.New(fault.ErrOptions, "the output name %s stands for %s, which is not written; "+
				"choose another name, or add --output-compression", out.Path, unsupported.Describe())
		}
		if named != codec.None && c.WritesDirectory() {
			return "", fault.New(fault.ErrOptions, "%s will be a directory of partitions, whose name does not select "+
				"a codec; add --output-compression %s or none", out.Path, named)
		}
		c.OutputCompression = named
	}
	if err := c.OutputCompression.ValidateLevel(c.CompressionLevel); err != nil {
		return "", fault.New(fault.ErrOptions, "invalid compression level %d: %w", max(0, c.CompressionLevel), err)
	}
	_, err := c.computeWriterLimits()
	return c.OutputCompression, err
}

// FindInputs expands directories and patterns. It fails as soon as the list
// would take all the memory, before any input is opened.
func (c *Config) FindInputs(inputs []Input) (source.Inputs, error) {
	if c.IsJoin() {
		return c.findJoinInputs(inputs)
	}
	return c.expandInputs(inputs)
}

func (c *Config) expandInputs(inputs []Input) (source.Inputs, error) {
	all := make(source.Inputs, 0, len(inputs))
	maxHeapSize := c.Memory + resource.UnaccountedHeap
	var heapSize int64
	for _, input := range inputs {
		found := []source.Input{{Path: input.Path, Size: -1, Reader: input.Reader}}
		if input.Reader == nil {
			var err error
			maxCount := int((maxHeapSize - heapSize) / source.EstimateInputHeap(input.Path))
			found, err = source.FindUpTo(c.FS, input.Path, c.Recursive, maxCount)
			if errors.Is(err, storage.ErrTooLarge) {
				return nil, fault.New(fault.ErrMemory,
					"%s has more than %d files, which is all that the memory limit allows", input.Path, maxCount)
			}
			if err != nil {
				return nil, err
			}
		}
		for i := range found {
			found[i].Compression = c.InputCompression
			heapSize += source.EstimateInputHeap(found[i].Path)
		}
		all = append(all, found...)
		if heapSize > maxHeapSize {
			count := max(len(all), len(inputs))
			requiredSize := 2 * heapSize / int64(len(all)) * int64(count)
			return nil, &fault.MemoryError{What: fmt.Sprintf("sorting %d inputs", count), Need: requiredSize}
		}
	}
	return all, nil
}

// BeginOutput sets e.Output.
func (e *Endpoints) BeginOutput(ctx context.Context, out Output) (err error) {
	if !out.IsSet() {
		return fault.New(fault.ErrOptions, "invalid Output: Path or Writer must be set")
	}
	config := &e.Config
	e.Output, err = commit.Begin(ctx, config.FS, commit.Target{
		Path: out.Path, Writer: out.Writer,
		Directory: config.WritesDirectory(), Replace: config.Force, NoSync: config.NoSync,
	})
	if err == nil {
		e.TempDirs.OutputDirectory = e.Output.Dir()
	}
	return err
}

// SkipInvalidRecords makes readers drop the records that cannot be parsed.
func (e *Endpoints) SkipInvalidRecords() {
	e.Source.AllowsTruncatedLine = true
	e.Rejects = new(RejectFile)
}

// NewReader returns a reader of ranges that handles invalid records as requested.
func (e *Endpoints) NewReader(
	ctx context.Context, ranges []source.ByteRange, options source.ReaderOptions,
) *source.Reader {
	if e.Rejects != nil {
		options.Rejects = &e.Rejects.RejectWriter
		options.AllowsInterleaving = false
	}
	return e.Source.NewReader(ctx, ranges, options)
}

// enterReadStage starts a stage that reads all input.
func (e *Endpoints) enterReadStage(stage metrics.Stage) {
	progress := metrics.Progress{Stage: stage}
	if _, hasPipe := e.Source.Inputs.FindPipe(); !hasPipe {
		progress.Total = e.Source.Inputs.StoredSize()
	}
	e.Config.Tracker.EnterStage(progress)
}

// Commit publishes the output, whose files are written and synced. Until its last
// step, the destination is unchanged. splitPoints are in text form.
func (e *Endpoints) Commit(ctx context.Context, splitPoints [][]byte) error {
	e.Config.Tracker.EnterStage(metrics.Progress{Stage: metrics.StageCommit})
	// Writes to an input after it was read would be lost if the output replaces it.
	if e.Output.Stream() == nil {
		if err := e.Source.CheckUnchanged(e.Source.Inputs.ListRanges()); err != nil {
			return err
		}
	}
	if e.Config.IsPartitioned() && !e.Config.HasReducer() {
		if err := e.Output.WriteFile(commit.Partitions, partition.AppendList(nil, splitPoints)); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := e.Rejects.commit(); err != nil { // first, since the output may replace the only other copy
		return err
	}
	return e.Output.Commit()
}

// Close closes the inputs, and discards what has not been committed.
func (e *Endpoints) Close() {
	e.Source.Close()
	if e.Rejects != nil && e.Rejects.output != nil {
		e.Rejects.output.Discard()
	}
	if e.Output != nil {
		e.Output.Discard()
	}
}

package pipeline

import (
	"context"
	"fmt"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/record"
)

// Prepare prepares the format for job, whose fields about the sort it sets, and
// returns the workspace for all input. It may be called again, after that is closed.
func (e *Endpoints) Prepare(ctx context.Context, job *record.Job) (*Workspace, error) {
	_, hasPipe := e.Source.Inputs.FindPipe()
	if job.Inference == record.InferWithRetry && (hasPipe || e.Rejects != nil) {
		job.Inference = record.InferOnce
	}
	job.Unique = e.Config.Unique
	job.Verbatim = job.Verbatim || e.Config.Verify || e.Config.Duplicates || e.Config.reorders()
	job.IgnoresKeys = e.Config.ShufflesInput()
	job.Groups = e.Config.Duplicates
	job.RejectsRecords = e.Rejects != nil
	job.Workers = e.Config.Parallel
	e.Source.MaxRecordSize = e.Config.MaxRecord
	if e.Config.reorders() && e.Config.Format.Layout().Size == 0 {
		e.Source.MaxRecordSize /= reorderRecordSizeDivisor
	}
	if e.Config.WorkDir == "" { // each task reads its own inputs
		e.Source.MemoryLimit = e.Config.Memory
	}
	if err := e.prepareSource(ctx, job); err != nil {
		return nil, err
	}
	budget.ReleaseGarbage(e.Config.Memory) // the format may have read long records on the heap
	e.retriesMisprediction = job.Inference == record.InferWithRetry
	request, err := e.NewWorkspaceRequest(ctx, e.Source.Inputs.ListRanges())
	if err != nil {
		return nil, err
	}
	if _, err := request.Config.NewPartitions(e.Config.Splits); err != nil {
		return nil, err
	}
	return NewWorkspace(request)
}

func (e *Endpoints) prepareSource(ctx context.Context, job *record.Job) (err error) {
	if preparer, isColumnar := e.Config.selectLeftFormat().(columnar.Preparer); isColumnar {
		return e.prepareTable(ctx, preparer, job)
	}
	if e.Source.Format, err = e.Config.addPartitionKeys(); err != nil {
		return err
	}
	if err := e.Source.Prepare(ctx, job); err != nil {
		return err
	}
	return e.checkPathValues(ctx)
}

// confirmInference fails if the records contradict what the format inferred from a sample.
func confirmInference(job *record.Job) error {
	if job.Confirm == nil {
		return nil
	}
	return job.Confirm()
}

// NewWorkspaceRequest checks the prepared format, and describes the workspace for reading ranges.
func (e *Endpoints) NewWorkspaceRequest(ctx context.Context, ranges []source.ByteRange) (WorkspaceRequest, error) {
	config := e.Config
	config.Format = e.Source.Format
	layout := config.recordLayout()
	if err := validateLayout(layout, config.MaxRecord); err != nil && !config.IsColumnar() {
		return WorkspaceRequest{}, err
	}
	operations := config.newOperations(layout)
	if err := validateGroupOperations(&operations); err != nil {
		return WorkspaceRequest{}, err
	}
	if config.reorders() && (operations.Combine != nil || operations.Reduce != nil) {
		return WorkspaceRequest{}, fault.New(fault.ErrOptions,
			"--keep-order and --shuffle cannot be combined with --count, a combiner or a reducer")
	}
	if config.Verify && operations.RewritesRecords() {
		return WorkspaceRequest{}, fault.New(fault.ErrOptions,
			"Options.Verify cannot be combined with a limit, a count, a combiner or a reducer")
	}
	estimate, err := sampling.EstimateInput(ctx, sampling.EstimateRequest{
		Source: e.Source, Ranges: ranges, Layout: layout, MemoryLimit: config.Memory,
		MayEncode: !config.HasReducer() && operations.Combine == nil,
	})
	if err != nil {
		return WorkspaceRequest{}, err
	}
	estimate.RangeCount = config.PartitionCount()
	request := WorkspaceRequest{
		Config: config, Estimate: estimate, TempDirs: e.TempDirs, ReadsInput: len(ranges) > 0,
		SettingsHeap: e.estimateSettingsHeap(layout), Description: e.describeSettings(layout),
	}
	if config.WorkDir != "" || config.HasReducer() && config.PartitionCount() > 16 {
		request.SeekPointCount = 32 // many merges will start inside each run
	}
	// Inputs are decompressed within the limits of one, and before the output is compressed.
	for _, byteRange := range ranges {
		if input := &e.Source.Inputs[byteRange.Input]; input.Compression != codec.None {
			limits, err := e.Source.ComputeReaderLimits(input)
			if err != nil {
				return WorkspaceRequest{}, err
			}
			request.DecompressorHeap = max(request.DecompressorHeap, limits.Memory)
		}
	}
	return request, nil
}

// estimateSettingsHeap returns the heap for the lists whose size the user
// controls: the inputs, the header and the split points.
func (e *Endpoints) estimateSettingsHeap(layout record.Layout) int64 {
	size := 4 * int64(len(layout.Header)) // it grew by appending
	if e.Config.WorkDir != "" {
		size *= 3 // and is encoded for the plan
	}
	for i := range e.Source.Inputs {
		size += source.EstimateInputHeap(e.Source.Inputs[i].Path)
	}
	for _, point := range e.Config.Splits {
		size += 6 * int64(len(point))
	}
	size = max(0, size+e.Source.EstimateCacheHeap()-resource.UnaccountedHeap)
	if count := e.Config.PartitionCount(); count > 100 { // a split point exists as text, as key and in its list
		size += int64(count * (4*sampling.MaxSplitPointSize(count) + 100))
	}
	return size
}

func (e *Endpoints) describeSettings(layout record.Layout) string {
	description := fmt.Sprintf("sorting %d inputs into %d partitions", len(e.Source.Inputs), e.Config.PartitionCount())
	if size := len(layout.Header); size > 0 {
		description += fmt.Sprintf(" with a header of %d bytes", size)
	}
	return description
}

// ComputeReadUnit returns the multiple of which reads from path should be.
func ComputeReadUnit(path string, alignment int) int {
	if storage.IsURL(path) {
		return alignment * resource.RemoteReadFactor
	}
	return alignment
}

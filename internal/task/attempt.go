package task

import (
	"context"
	"strings"

	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/rungen"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/spill"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// mergeSeekPointCount is for the run of a merge task, from which very many tasks read.
const mergeSeekPointCount = 256

// An attempt is one execution of a task.
type attempt struct {
	task      workdir.Task
	dir       *workdir.Directory
	plan      *workdir.Plan
	endpoints *pipeline.Endpoints
	arena     *sharedArena
}

// newWorkspaceRequest describes the workspace of a task that reads ranges of the input.
func (a *attempt) newWorkspaceRequest(
	ctx context.Context, ranges []source.ByteRange,
) (pipeline.WorkspaceRequest, error) {
	request, err := a.endpoints.NewWorkspaceRequest(ctx, ranges)
	request.SpillCodec = run.Codec(a.plan.SpillCodec)
	if a.arena.owner != nil {
		request.Memory = a.arena.owner.Memory
		request.NestedMemory = a.arena.owner.NestedMemory
	}
	if a.task.Stage == metrics.StageMap || a.task.Stage == metrics.StageMerge {
		request.CreateSpillFile = func(int) (*spill.File, error) { return createRunFile(ctx, a.dir, a.task) }
	}
	return request, err
}

func (a *attempt) runMap(ctx context.Context) error {
	a.endpoints.Config.DisableConversion() // so that no memory is reserved for it
	ranges := a.plan.MapRanges[a.task.Index]
	if a.plan.FirstOrdinals != nil {
		a.endpoints.Config.FirstOrdinal = a.plan.FirstOrdinals[a.task.Index]
	}
	request, err := a.newWorkspaceRequest(ctx, ranges)
	if err != nil {
		return err
	}
	estimate := &request.Estimate
	estimate.ReadUnit = pipeline.ComputeReadUnit(a.dir.Path, a.dir.FS.Alignment())
	estimate.MergedSize = a.plan.InputSize
	estimate.RangeCount = len(a.plan.ReducePartitions)
	if a.plan.ReduceGroupCount > 0 {
		estimate.MergedSize /= int64(a.plan.MapGroupCount)
		estimate.RangeCount = a.plan.ReduceGroupCount
	}
	w, err := pipeline.NewWorkspace(request)
	if err != nil {
		return err
	}
	defer w.Close()
	w.Store.PreallocatedSize = a.computePreallocation(w, estimate.InputSize)
	mapped, err := a.endpoints.GenerateRuns(ctx, w, ranges, nil)
	if err != nil {
		return err
	}
	result := a.newMapResult(w, mapped)
	if a.task.Index < a.plan.DraftCount {
		result.Ranges = ranges
	}
	return a.dir.Save(ctx, a.plan.ListResultNames(a.task)[0], &result)
}

// computePreallocation returns how much to allocate at once for files of about size bytes,
// since each allocation waits for the writes in progress. It is 0 unless space is ample.
func (a *attempt) computePreallocation(w *pipeline.Workspace, size int64) int64 {
	if a.arena.owner == nil || storage.IsURL(a.dir.Path) { // tasks of other processes may need the space
		return 0
	}
	if w.Operations.MayShrink() || !a.plan.Inputs.HaveRandomAccess() {
		return 0
	}
	if volume, err := a.dir.FS.Volume(a.dir.Path); err != nil || volume.Free < 4*size {
		return 0
	}
	return size
}

func (a *attempt) newMapResult(w *pipeline.Workspace, mapped rungen.Result) workdir.RunsResult {
	if a.arena.owner != nil {
		a.arena.touchedSize = max(a.arena.touchedSize, mapped.TouchedSize)
	}
	result := a.newRunsResult(w, mapped.Runs)
	result.RunRecordBalance = run.CountRecords(mapped.Runs)
	result.Stats.Workers = mapped.WorkerCount
	return result
}

func (a *attempt) runMerge(ctx context.Context) error {
	a.endpoints.Config.DisableConversion()
	a.endpoints.Config.Parallel = 1 // more workers would make more passes
	w, err := a.newMergeWorkspace(ctx, 1)
	if err != nil {
		return err
	}
	defer w.Close()
	mapGroup := a.task.Index / a.plan.ReduceGroupCount
	reduceGroup := a.task.Index % a.plan.ReduceGroupCount
	reduceTasks := findGroup(len(a.plan.ReducePartitions), a.plan.ReduceGroupCount, reduceGroup)
	keys, err := newKeyRange(a.plan, reduceTasks, nil)
	if err != nil {
		return err
	}
	maps := findGroup(len(a.plan.MapRanges), a.plan.MapGroupCount, mapGroup)
	runs, err := a.loadRuns(ctx, w, keys, metrics.StageMap, workdir.ListIndexes(maps.start, maps.end))
	if err != nil {
		return err
	}
	if runs, err = merge.ReduceRunCount(ctx, w.NewMergeConfig(keys.partitions), runs, w.Memory, 1); err != nil {
		return err
	}
	result := a.newRunsResult(w, runs)
	return a.dir.Save(ctx, a.task.ResultName(), &result)
}

// newMergeWorkspace returns the workspace for merging about as much as taskCount reduce tasks do.
func (a *attempt) newMergeWorkspace(ctx context.Context, taskCount int) (*pipeline.Workspace, error) {
	request, err := a.newWorkspaceRequest(ctx, nil)
	if err != nil {
		return nil, err
	}
	size := a.plan.InputSize / int64(len(a.plan.ReducePartitions)) * int64(taskCount)
	request.Estimate.InputSize = size
	if a.task.Stage == metrics.StageMerge {
		request.SeekPointCount = mergeSeekPointCount
	}
	w, err := pipeline.NewWorkspace(request)
	if err != nil {
		return nil, err
	}
	alignment := w.Budget.Alignment
	w.Store.BlockSize = max(1, min(resource.MaxBlockUnits, len(w.Memory)/2048/alignment)) * alignment
	w.Store.ExpectedFileSize = size
	w.ExpectUsage(size)
	return w, nil
}

// loadRuns returns the runs of some tasks of a stage, for merging keys. If they
// are too many for the memory limit, it merges some as it loads them.
func (a *attempt) loadRuns(
	ctx context.Context, w *pipeline.Workspace, keys keyRange, stage metrics.Stage, indexes []int,
) (runs []*run.Run, _ error) {
	err := a.loadRunsResults(stage, indexes, func(_ int, result *workdir.RunsResult) (err error) {
		for _, stored := range result.Runs {
			a.dir.AttachFiles(stored)
			stored.RestrictToRange(keys.start, keys.end)
			runs = append(runs, stored.Run)
		}
		if maxCount := w.Store.MaxRunCount(); len(runs) >= maxCount {
			runs, err = merge.ReduceRunCount(ctx, w.NewMergeConfig(keys.partitions), runs, w.Memory, maxCount/2)
		}
		return err
	})
	return runs, err
}

// newTaskResult returns what the counters of w say about a task.
func (a *attempt) newTaskResult(w *pipeline.Workspace) workdir.TaskResult {
	stats := w.CollectStats()
	stats.Stages = map[metrics.Stage]metrics.StageStats{a.task.Stage: w.Config.Tracker.MeasureSubtask()}
	counters := w.Operations.Counters
	return workdir.TaskResult{
		Stats:            stats,
		RunRecordBalance: -counters.Merged.Load(),
		DroppedCount:     counters.Dropped.Count.Load(),
		ReadHash:         counters.Read.Hash.Load(),
		DroppedHash:      counters.Dropped.Hash.Load(),
		WrittenHash:      counters.Written.Hash.Load(),
	}
}

// newRunsResult returns the result of a task that has written runs to the work directory.
func (a *attempt) newRunsResult(w *pipeline.Workspace, runs []*run.Run) workdir.RunsResult {
	result := workdir.RunsResult{TaskResult: a.newTaskResult(w)}
	for _, r := range runs {
		if r.RecordCount > 0 {
			_, name := storage.Split(r.Data.(storage.ClosedFile).Path)
			stored := workdir.StoredRun{Run: r, File: strings.TrimSuffix(name, workdir.DataExtension)}
			result.Runs = append(result.Runs, stored)
		}
	}
	return result
}

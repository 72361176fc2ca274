// Package task plans a sort as independent tasks in a work directory, and runs
// and resumes them through package pipeline.
//
// Map tasks sort ranges of the input into runs. Reduce tasks merge one key range
// of all runs, in very large jobs after a round of merge tasks. The commit task
// joins their outputs. A task may be repeated, killed, or run twice at once.
//
// [Sort] runs all tasks in one process, and reads and writes the data only twice:
//
//	draft.go       map tasks run before the plan, which then needs no pass of its own
//	batch.go       consecutive reduce tasks run as one merge
//	sharedfile.go  batches write to their final offsets, and the commit links the file
//	direct.go      where no link is possible, the commit merges the runs itself
package task

import (
	"context"
	"errors"
	"io"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/workdir"
	"github.com/terasort/terasort/sortengine/record"
)

var (
	errNoWorkDir = fault.New(fault.ErrOptions, "a plan needs a work directory")
	errNoPlan    = errors.New("holds no plan")
	// errSuperseded ends an attempt at a task that another has finished.
	errSuperseded = errors.New("another attempt has finished the task")
)

// A Runner runs the tasks of one plan.
type Runner struct {
	Dir  *workdir.Directory
	Plan *workdir.Plan

	// Only the runtime of config applies; the plan defines the result.
	config pipeline.Config
	// stream is the output, if that has no name.
	stream io.Writer

	// The rest is the state of Sort.
	runsAllTasks bool
	// draftedCount is how many map tasks it has run while planning.
	draftedCount   int
	mergesInCommit bool
	arena          sharedArena
	sharedFiles    sharedFiles
}

func newDirectory(config pipeline.Config) (*workdir.Directory, error) {
	if config.WorkDir == "" {
		return nil, errNoWorkDir
	}
	return &workdir.Directory{FS: config.FS, Path: config.WorkDir, MemoryLimit: config.Memory}, nil
}

// LoadPlan returns the Runner of the plan in config.WorkDir.
func LoadPlan(config pipeline.Config) (*Runner, error) {
	dir, err := newDirectory(config)
	if err != nil {
		return nil, err
	}
	plan, err := dir.LoadPlan()
	if err != nil {
		return nil, err
	}
	if plan == nil {
		return nil, fault.New(fault.ErrOptions,
			"%s %w; plan the job there first, in a directory that every machine can access", dir.Path, errNoPlan)
	}
	return &Runner{Dir: dir, Plan: plan, config: config}, nil
}

// Clean removes all files of a job from config.WorkDir.
func Clean(config pipeline.Config) error {
	dir, err := newDirectory(config)
	if err != nil {
		return err
	}
	plan, err := dir.LoadPlan()
	if err == nil && plan == nil {
		err = dir.CheckOwnership()
	}
	if err != nil {
		return err
	}
	return dir.Clear()
}

// RunTask runs one task, and returns its statistics. Those of the commit task cover the job.
func (r *Runner) RunTask(ctx context.Context, task workdir.Task) (metrics.Stats, error) {
	if count := r.Plan.CountTasks(task.Stage); task.Index < 0 || task.Index >= count {
		return metrics.Stats{}, fault.New(fault.ErrOptions,
			"there is no %s task %d; the job has %d, counted from 0", task.Stage, task.Index, count)
	}
	r.config.Tracker.ExpectPasses(task.Stage)
	r.config.Tracker.EnterStage(metrics.Progress{Stage: task.Stage})
	if _, err := r.runUnlessFinished(ctx, task, false); err != nil {
		return metrics.Stats{}, err
	}
	if task.Stage == metrics.StageCommit {
		return r.loadFinalStats()
	}
	var result workdir.TaskResult
	_, err := r.Dir.Load(r.Plan.ListResultNames(task)[0], &result)
	return result.Stats, err
}

func (r *Runner) loadFinalStats() (metrics.Stats, error) {
	var result workdir.CommitResult
	_, err := r.Dir.Load(workdir.DoneName, &result)
	return result.Stats, err
}

// runUnlessFinished runs task, or with isBatch the batch that it starts.
func (r *Runner) runUnlessFinished(ctx context.Context, task workdir.Task, isBatch bool) (hasRun bool, err error) {
	if isFinished, err := isTaskFinished(r.Dir, r.Plan, task); isFinished || err != nil {
		return false, err
	}
	// A failure aborts only this attempt, which may turn out not to be needed.
	attemptCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	endpoints, err := r.openEndpoints(abort)
	if err != nil {
		return false, err
	}
	defer endpoints.Close()
	a := &attempt{task: task, dir: r.Dir, plan: r.Plan, endpoints: endpoints, arena: &r.arena}
	switch task.Stage {
	case metrics.StageMap:
		err = a.runMap(attemptCtx)
	case metrics.StageMerge:
		err = a.runMerge(attemptCtx)
	case metrics.StageReduce:
		if !isBatch {
			err = a.runReduce(attemptCtx)
			break
		}
		batch := &batchAttempt{attempt: a, sharedFiles: r.sharedFiles}
		batch.tasks.start, batch.tasks.end = r.Plan.FindBatch(task.Index)
		err = batch.run(attemptCtx)
	default:
		c := &commitAttempt{
			attempt: a, stream: r.stream, prefersMerge: r.mergesInCommit, sharedFiles: r.sharedFiles,
			jobTracker: r.config.Tracker,
		}
		return true, c.run(attemptCtx)
	}
	if err == nil || ctx.Err() != nil {
		return true, err
	}
	// A concurrent attempt that finished first may have led to the removal of this one's input.
	if isFinished, _ := isTaskFinished(r.Dir, r.Plan, task); isFinished {
		return true, nil
	}
	return true, err
}

// openEndpoints combines the plan's settings with this process's resources.
func (r *Runner) openEndpoints(abort func(error)) (*pipeline.Endpoints, error) {
	format, err := record.Unmarshal(r.Plan.Format)
	if err != nil {
		return nil, fault.New(fault.ErrOptions, "%s: %w", r.Dir.Join(workdir.PlanName), err)
	}
	request := &r.Plan.Request
	config := r.config
	config.Spec = pipeline.Spec{
		Format: format, Unique: request.Unique, Limit: request.Limit, Verify: request.Verify,
		Top: request.Top, Duplicates: request.Duplicates,
		KeepOrder: request.KeepOrder, Shuffle: request.Shuffle, Seed: r.Plan.Seed,
		Reducers: request.Reducers, Splits: request.Splits,
		PartitionBy: request.PartitionBy, MaxFileSize: request.MaxFileSize,
		OutputCompression: r.Plan.ResolveOutputCompression(), CompressionLevel: request.CompressionLevel,
	}
	if config.HasReducer() && len(r.Plan.ReducePartitions) != config.PartitionCount() {
		return nil, fault.New(fault.ErrOptions, "%s divides the partitions of a record.Reducer among tasks; "+
			"empty the work directory and plan the job again", r.Dir.Join(workdir.PlanName))
	}
	config.Force = request.Force
	config.NoSync = request.NoSync
	config.Memory -= r.Plan.EstimateHeap()
	config.Tracker = config.Tracker.ForSubtask()
	config.Abort = abort
	endpoints := pipeline.NewEndpoints(config, r.Plan.Inputs)
	if request.Rejects != "" {
		endpoints.SkipInvalidRecords()
	}
	return endpoints, nil
}

package sortengine

import (
	"context"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/task"
	"github.com/terasort/terasort/internal/workdir"
)

// A Task is one step of a planned job: StageMap, StageMerge or StageReduce with
// an index from 0, or StageCommit.
type Task struct {
	Stage Stage
	Index int
}

// Tasks says how many tasks a planned job has. All map tasks must finish before a
// merge or reduce task starts, all merge tasks before a reduce task, and all reduce
// tasks before the commit. Only very large jobs have merge tasks.
type Tasks struct {
	Maps    int `json:"maps"`
	Merges  int `json:"merges,omitempty"`
	Reduces int `json:"reduces"`
	// Finished counts the tasks that an earlier run has finished.
	Finished int `json:"-"`
	// Bytes is the size of the input, as it is stored.
	Bytes int64 `json:"-"`
}

// Count returns how many tasks a stage has.
func (t Tasks) Count(stage Stage) int {
	return map[Stage]int{StageMap: t.Maps, StageMerge: t.Merges, StageReduce: t.Reduces, StageCommit: 1}[stage]
}

// Plan writes the plan for a sort to opts.WorkDir, or finds it there, for [RunTask] to execute.
func Plan(ctx context.Context, out Output, inputs []Input, opts Options) (Tasks, error) {
	return execute(ctx, opts, func(ctx context.Context, config pipeline.Config) (Tasks, error) {
		runner, err := task.FindOrWritePlan(ctx, config, newRequest(&out, inputs, opts))
		if err != nil {
			return Tasks{}, err
		}
		finishedCount, err := runner.CountFinishedTasks()
		plan := runner.Plan
		return Tasks{
			Maps: plan.CountTasks(StageMap), Merges: plan.CountTasks(StageMerge), Reduces: plan.CountTasks(StageReduce),
			Finished: finishedCount, Bytes: plan.Inputs.StoredSize(),
		}, err
	})
}

// RunTask runs one task of the job that [Plan] wrote to opts.WorkDir. The plan
// defines the result; of opts, only the resources apply. A task may be repeated,
// killed, or run twice at once.
//
// It returns the statistics of the task. The commit removes the job's data from the
// work directory, and returns those of the job. It leaves the plan, so that late
// retries succeed; see [Clean].
func RunTask(ctx context.Context, t Task, opts Options) (Stats, error) {
	stats, err := pipeline.Execute(ctx, opts.toConfig(),
		func(ctx context.Context, config pipeline.Config) (metrics.Stats, error) {
			runner, err := task.LoadPlan(config)
			if err != nil {
				return metrics.Stats{}, err
			}
			return runner.RunTask(ctx, workdir.Task(t))
		})
	return Stats(stats), err
}

// PlannedPaths returns the inputs and the output of the job in opts.WorkDir,
// which the Storage of its tasks must be able to access.
func PlannedPaths(opts Options) ([]string, error) {
	config, err := opts.toConfig().Resolve(context.Background())
	if err != nil {
		return nil, err
	}
	runner, err := task.LoadPlan(config)
	if err != nil {
		return nil, err
	}
	return append(runner.Plan.Request.Inputs, runner.Plan.Request.Output), nil
}

// Clean removes all files of a job from opts.WorkDir.
func Clean(opts Options) error {
	config, err := opts.toConfig().Resolve(context.Background())
	if err != nil {
		return err
	}
	return task.Clean(config)
}

package task

import (
	"slices"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/workdir"
)

// isTaskFinished reports whether a task's result exists or is no longer needed.
func isTaskFinished(dir *workdir.Directory, plan *workdir.Plan, task workdir.Task) (bool, error) {
	names := []string{workdir.DoneName}
	if task.Stage != metrics.StageCommit {
		names = append(plan.ListResultNames(task), workdir.CommittingName, workdir.DoneName)
	}
	for _, name := range names {
		if found, err := dir.Contains(name); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// isListed reports whether a result of task is among the sorted resultNames.
func isListed(plan *workdir.Plan, resultNames []string, task workdir.Task) bool {
	return slices.ContainsFunc(plan.ListResultNames(task), func(name string) bool {
		_, found := slices.BinarySearch(resultNames, name)
		return found
	})
}

func countFinishedTasks(plan *workdir.Plan, resultNames []string, stages ...metrics.Stage) (count int) {
	for _, stage := range stages {
		for index := range plan.CountTasks(stage) {
			if isListed(plan, resultNames, workdir.Task{Stage: stage, Index: index}) {
				count++
			}
		}
	}
	return count
}

// CountFinishedTasks returns how many map, merge and reduce tasks have a result.
func (r *Runner) CountFinishedTasks() (int, error) {
	names, err := r.Dir.List(workdir.Results)
	return countFinishedTasks(r.Plan, names, metrics.StageMap, metrics.StageMerge, metrics.StageReduce), err
}

// loadRunsResults calls use with the results of map or merge tasks, whose indexes must ascend.
func (a *attempt) loadRunsResults(stage metrics.Stage, indexes []int, use func(int, *workdir.RunsResult) error) error {
	draftCount := 0
	if stage == metrics.StageMap {
		draftCount, _ = slices.BinarySearch(indexes, a.plan.DraftCount)
	}
	err := a.dir.LoadResults(workdir.StageDraft, indexes[:draftCount], func(index int, r *workdir.RunsResult) error {
		if !slices.Equal(r.Ranges, a.plan.MapRanges[index]) { // from a late run under the same draft
			return a.dir.NewOtherJobError(workdir.Task{Stage: workdir.StageDraft, Index: index}.ResultName())
		}
		return use(index, r)
	})
	if err != nil {
		return err
	}
	return a.dir.LoadResults(stage, indexes[draftCount:], use)
}

// loadReduceResults sets c.taskOutputs, and calls add with each result that they come from.
func (c *commitAttempt) loadReduceResults(add func(*workdir.TaskResult)) (err error) {
	var names []string
	if c.plan.BatchSize > 0 {
		if names, err = c.dir.List(workdir.Results); err != nil {
			return err
		}
	}
	c.taskOutputs = make([][]workdir.TaskOutput, c.workspace.Config.PartitionCount())
	addOutput := func(index int, output workdir.TaskOutput) {
		partition := c.plan.ReducePartitions[index]
		c.taskOutputs[partition] = append(c.taskOutputs[partition], output)
	}
	loadedCount := 0
	loadTasksUpTo := func(end int) error {
		return c.dir.LoadResults(metrics.StageReduce, workdir.ListIndexes(loadedCount, end),
			func(index int, result *workdir.ReduceResult) error {
				add(&result.TaskResult)
				addOutput(index, result.TaskOutput)
				return nil
			})
	}
	for tasks := (indexRange{}); tasks.end < len(c.plan.ReducePartitions); {
		tasks.start, tasks.end = c.plan.FindBatch(tasks.end)
		batch := workdir.Task{Stage: workdir.StageBatch, Index: tasks.start}
		if _, found := slices.BinarySearch(names, batch.ResultName()); !found {
			continue
		}
		if err := loadTasksUpTo(tasks.start); err != nil {
			return err
		}
		err := c.dir.LoadResults(batch.Stage, []int{batch.Index}, func(_ int, result *workdir.BatchResult) error {
			if len(result.Outputs) != c.plan.ReducePartitions[tasks.end-1]-c.plan.ReducePartitions[tasks.start]+1 {
				return run.NewCorruptionError(batch.ResultName() + " has the wrong number of outputs")
			}
			add(&result.TaskResult)
			for i, output := range result.Outputs {
				addOutput(tasks.start+i, output)
			}
			return nil
		})
		if err != nil {
			return err
		}
		loadedCount = tasks.end
	}
	return loadTasksUpTo(len(c.plan.ReducePartitions))
}

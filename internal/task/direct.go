package task

import (
	"context"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/workdir"
)

// convertsOutput reports whether the bytes of the output differ from those of its records.
func convertsOutput(config *pipeline.Config) bool {
	return config.OutputCompression != codec.None || config.Format.Layout().Encoding != "" ||
		config.IsColumnar() || config.HasLayout()
}

// canMergeInCommit reports whether the commit task can do the work of all reduce tasks, straight into the output.
func canMergeInCommit(dir *workdir.Directory, plan *workdir.Plan, config *pipeline.Config) bool {
	return hasLocalFiles(dir, &plan.Request) && canMergeAllRuns(plan, config) &&
		fitsOneMerge(plan.InputSize, config.Memory, config.FS.Alignment())
}

// canMergeAllRuns reports whether the plan allows mergeRuns, in any number of passes.
func canMergeAllRuns(plan *workdir.Plan, config *pipeline.Config) bool {
	needsTaskOutputs := config.HasReducer() && config.IsPartitioned() // see keepOwnDirectory
	return plan.ReduceGroupCount == 0 && !needsTaskOutputs
}

// shouldMergeRuns reports whether this attempt merges the runs itself. It must if
// an earlier one did so, since reduce tasks do nothing once a commit has begun.
func (c *commitAttempt) shouldMergeRuns() (bool, error) {
	if !hasLocalFiles(c.dir, &c.plan.Request) {
		return false, nil
	}
	var start workdir.CommitStart
	if _, err := c.dir.Load(workdir.CommittingName, &start); err != nil || !c.prefersMerge && start.Digest == "" {
		return false, err
	}
	// With all results, another attempt may have removed the runs.
	finished, err := c.dir.List(workdir.Results)
	return countFinishedTasks(c.plan, finished, metrics.StageReduce) < c.plan.CountTasks(metrics.StageReduce), err
}

// mergeRuns writes the output from the runs, and returns the size of each partition.
func (c *commitAttempt) mergeRuns(ctx context.Context, expectedSize int64) ([]int64, error) {
	files := newChecksumTarget(c.endpoints.Output)
	out := c.workspace.NewOutputConfig(files, expectedSize)
	if c.workspace.Config.Limit != 0 {
		out.ExpectedSize = 0
	}
	sizes, err := c.reduceTasks(ctx, c.workspace, indexRange{0, len(c.plan.ReducePartitions)}, out)
	if err != nil {
		return nil, err
	}
	c.digest = computeDigest(files.listChecksums(&out))
	c.jobTracker.EnterStage(metrics.Progress{Stage: metrics.StageCommit})
	return sizes, c.checkCounters()
}

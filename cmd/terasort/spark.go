package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/spark"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine"
)

// openSpark uses -S and --parallel, if they are given, as the limits of each task.
func (s *sortFlags) openSpark(cmd *cobra.Command, paths []string) (err error) {
	s.spark.Cores = s.opts.Parallel
	if s.memory != "" {
		if s.spark.Memory, err = cli.ParseMemory(s.memory); err != nil {
			return err
		}
	}
	return s.spark.Open(cmd, append(paths, s.opts.WorkDir)...)
}

// sortOnSpark plans the job locally, runs its tasks on Spark, and then resumes
// the job locally to commit it.
func (s *sortFlags) sortOnSpark(
	ctx context.Context, out sortengine.Output, in []sortengine.Input, opts sortengine.Options,
) (sortengine.Stats, error) {
	var tasks sortengine.Tasks
	planning, err := cli.Measure(ctx, nil, func(ctx context.Context, _ *cli.Measurement) (_ metrics.Stats, err error) {
		tasks, err = sortengine.Plan(ctx, out, in, opts)
		return metrics.Stats{}, err
	})
	if err != nil {
		return sortengine.Stats{}, err
	}
	sparkStartTime := time.Now()
	if tasks.Finished < tasks.Maps+tasks.Merges+tasks.Reduces {
		if err := s.runSparkStages(ctx, tasks, opts); err != nil {
			return sortengine.Stats{}, err
		}
	}
	sparkDuration := time.Since(sparkStartTime)
	if render := opts.Progress; render != nil { // the commit continues the job's progress
		opts.Progress = func(sortengine.Progress) {
			render(sortengine.Progress{Stage: sortengine.StageCommit, JobDone: tasks.Bytes, JobTotal: tasks.Bytes})
		}
	}
	stats, err := sortengine.Sort(ctx, out, in, opts)
	if err != nil {
		return stats, err
	}
	plan := metrics.SumStageStats(planning.Stages[sortengine.StagePlan], stats.Stages[sortengine.StagePlan])
	stats.Stages[sortengine.StagePlan] = plan
	stats.Bottleneck = metrics.FindBottleneck(stats.Stages)
	stats.Seconds[sortengine.StagePlan] = plan.Seconds
	stats.Seconds["spark"] = sparkDuration.Seconds()
	stats.TasksReused = tasks.Finished
	return stats, nil
}

func (s *sortFlags) runSparkStages(ctx context.Context, tasks sortengine.Tasks, opts sortengine.Options) error {
	var stages []spark.Stage
	var passes []sortengine.Stage
	for _, stage := range []sortengine.Stage{sortengine.StageMap, sortengine.StageMerge, sortengine.StageReduce} {
		args := []string{
			"task", storage.Absolute(opts.WorkDir), string(stage),
			"--spill-compression=" + string(opts.SpillCompression),
		}
		for _, dir := range opts.TempDirs {
			args = append(args, "--temporary-directory="+storage.Absolute(dir))
		}
		if tasks.Count(stage) > 0 {
			stages = append(stages, spark.Stage{Name: string(stage), Args: args, Tasks: tasks.Count(stage)})
			passes = append(passes, stage)
		}
	}
	_, err := cli.Measure(ctx, opts.Progress, func(ctx context.Context, m *cli.Measurement) (metrics.Stats, error) {
		m.ExpectPasses(passes...)
		_, err := s.spark.Run(ctx, m, stages, tasks.Bytes)
		return metrics.Stats{}, err
	})
	return err
}

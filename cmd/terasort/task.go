package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
	"github.com/terasort/terasort/sortengine"
)

func newTaskCommand() *cobra.Command {
	var r resourceFlags
	cmd := &cobra.Command{
		Use:   "task [flags] DIR STAGE [INDEX]",
		Short: "Run one task of a job planned with --plan",
		Long: `DIR is the work directory of the job. STAGE is map, merge, reduce or commit.
INDEX counts from 0, and is omitted for commit.

Run all map tasks, then all merge tasks if the plan has any, then all reduce
tasks, then the commit. Tasks are idempotent, and several attempts of one task
may run concurrently.`,
		Example: `  terasort --work-dir work --plan in out
  terasort task work map 0
  terasort task work reduce 0
  terasort task work commit`,
		Args: cli.RequireArgs(2, 3, "DIR map INDEX, DIR merge INDEX, DIR reduce INDEX or DIR commit"),
		RunE: func(cmd *cobra.Command, args []string) error {
			task, err := parseTask(args[1], args[2:])
			if err != nil {
				return err
			}
			r.opts.WorkDir = args[0]
			if err := r.openForPlan(cmd.Context()); err != nil {
				return err
			}
			return r.runWithStats(cmd.Context(), cli.Job{}, func() (sortengine.Stats, error) {
				return sortengine.RunTask(cmd.Context(), task, r.opts)
			})
		},
	}
	r.addFlags(cmd)
	return cmd
}

// parseTask parses the argument STAGE and the optional INDEX.
func parseTask(stage string, indexArgs []string) (sortengine.Task, error) {
	task := sortengine.Task{Stage: sortengine.Stage(stage)}
	switch task.Stage {
	case sortengine.StageCommit:
		if len(indexArgs) > 0 {
			return task, fmt.Errorf("invalid INDEX %q: stage commit takes no index", indexArgs[0])
		}
		return task, nil
	case sortengine.StageMap, sortengine.StageMerge, sortengine.StageReduce:
		if len(indexArgs) == 0 {
			return task, fmt.Errorf("stage %s requires an INDEX", stage)
		}
		index, err := strconv.Atoi(indexArgs[0])
		if err != nil {
			return task, fmt.Errorf("invalid INDEX %q: expected an integer", indexArgs[0])
		}
		task.Index = index
		return task, nil
	default:
		return task, fmt.Errorf("invalid STAGE %q: expected map, merge, reduce or commit after DIR", stage)
	}
}

// openForPlan is open for the paths that the plan names.
func (r *resourceFlags) openForPlan(ctx context.Context) error {
	if err := r.open(ctx, nil); err != nil || storage.IsURL(r.opts.WorkDir) && r.reporter.StatsPath == "" {
		return err
	}
	paths, err := sortengine.PlannedPaths(r.opts)
	if err != nil {
		return err
	}
	planPath := storage.Join(r.opts.WorkDir, workdir.PlanName)
	if err := r.reporter.CheckStatsPath(paths, planPath); err != nil || storage.IsURL(r.opts.WorkDir) {
		return err
	}
	return r.open(ctx, paths)
}

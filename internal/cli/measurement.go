package cli

import (
	"context"
	"maps"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/sortengine"
)

// A Measurement tracks a job that does not run through package sortengine.
type Measurement struct {
	*metrics.Tracker
	// taskStages has the sums over the tasks of the stages that ran on Spark.
	taskStages map[metrics.Stage]metrics.StageStats
}

// Measure calls work with a Measurement that reports to render, unless that is nil.
// It adds the measurements to the statistics that work returns.
func Measure(
	ctx context.Context, render func(sortengine.Progress),
	work func(context.Context, *Measurement) (metrics.Stats, error),
) (sortengine.Stats, error) {
	var report func(metrics.Progress)
	if render != nil {
		report = func(progress metrics.Progress) { render(sortengine.Progress(progress)) }
	}
	m := &Measurement{Tracker: metrics.StartTracker(report), taskStages: map[metrics.Stage]metrics.StageStats{}}
	stats, err := work(metrics.NewContext(ctx, m.Tracker), m)
	m.Finish(&stats)
	delete(stats.Stages, stageSubmit) // this process does none of that work
	maps.Copy(stats.Stages, m.taskStages)
	stats.Bottleneck = metrics.FindBottleneck(stats.Stages)
	return sortengine.Stats(stats), err
}

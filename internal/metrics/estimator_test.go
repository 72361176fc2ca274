package metrics

import "testing"

// A progressStep enters a stage, unless that is "", and processes size bytes.
type progressStep struct {
	stage             Stage
	total, size       int64
	isSubtask         bool
	jobDone, jobTotal int64
}

func TestJobProgress(t *testing.T) {
	for name, steps := range map[string][]progressStep{
		"runs larger than the input": {
			{stage: StageMap, total: 1000, size: 500, jobDone: 250, jobTotal: 1000},
			{size: 500, jobDone: 500, jobTotal: 1000},
			{stage: StageReduce, total: 4000, size: 2000, jobDone: 750, jobTotal: 1000},
			{stage: StageCommit, jobDone: 1000, jobTotal: 1000},
		},
		"pipe": {
			{stage: StageMap, size: 1000, jobDone: 500},
			{stage: StageReduce, total: 2000, size: 1000, jobDone: 750, jobTotal: 1000},
		},
		"no map stage, and a restart": {
			{stage: StageReduce, total: 1000, size: 900, jobDone: 900, jobTotal: 1000},
			{stage: StagePlan},
			{stage: StageMap, total: 1000, size: 200, jobDone: 100, jobTotal: 1000},
		},
		"sampling between the passes": {
			{stage: StageMap, total: 1000, size: 1000, jobDone: 500, jobTotal: 1000},
			{stage: StagePlan, total: 1000, size: 1000, jobDone: 750, jobTotal: 1000},
		},
		"extra merge pass": {
			{stage: StageMap, total: 1000, size: 1000, jobDone: 500, jobTotal: 1000},
			{stage: StageMerge, total: 1000, size: 1000, jobDone: 750, jobTotal: 1000},
			{stage: StageReduce, total: 1000, size: 1000, jobDone: 1000, jobTotal: 1000},
		},
		"task on a compressed input": {
			{stage: StageMap, total: 1000, size: 1000, jobDone: 500, jobTotal: 1000},
			{stage: StageReduce, total: 1000, jobDone: 500, jobTotal: 1000},
			{stage: StageMerge, isSubtask: true, total: 5000, size: 5000, jobDone: 500, jobTotal: 1000},
			{stage: StageReduce, isSubtask: true, total: 5000, size: 2500, jobDone: 750, jobTotal: 1000},
		},
	} {
		tracker := StartTracker(nil)
		subtask := tracker.ForSubtask()
		for i, step := range steps {
			if step.isSubtask {
				subtask.EnterStage(Progress{Stage: step.stage, Total: step.total})
			} else if step.stage != "" {
				tracker.EnterStage(Progress{Stage: step.stage, Total: step.total})
			}
			tracker.Done.Add(step.size)
			tracker.job.updateProgress()
			if got := tracker.job.current; got.JobDone != step.jobDone || got.JobTotal != step.jobTotal {
				t.Errorf("%s, step %d: got %+v, expected %d of %d", name, i, got, step.jobDone, step.jobTotal)
			}
		}
	}
}

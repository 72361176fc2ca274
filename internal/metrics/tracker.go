package metrics

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/tick"
)

// A Stage is a step of a sort.
type Stage string

// The stages, in order.
const (
	StagePlan   Stage = "plan"
	StageMap    Stage = "map"
	StageMerge  Stage = "merge"
	StageReduce Stage = "reduce"
	StageCommit Stage = "commit"
)

// Progress converts to sortengine.Progress, which documents the fields. A Tracker sets JobDone and JobTotal.
type Progress struct {
	Stage             Stage
	Done, Total       int64
	JobDone, JobTotal int64
}

// A Tracker measures the stages of a job or of a subtask, and reports their progress.
type Tracker struct {
	// Done counts the bytes of the current stage.
	Done *atomic.Int64

	job *trackedJob
	// subtask is nil for the Tracker that owns the stages.
	subtask *trackedSubtask
}

type trackedJob struct {
	done       atomic.Int64
	monitor    *Monitor
	report     func(Progress)
	stopTicker func()

	mu        sync.Mutex
	current   Progress
	estimator progressEstimator
	// Each byte by which done exceeds countedDone adds scale to current.Done.
	countedDone int64
	scale       float64
	stageStart  snapshot
	stages      map[Stage]StageStats
}

type trackedSubtask struct {
	start   snapshot
	current Progress
}

// StartTracker begins StagePlan. Until Stop, it calls report, unless that is
// nil, periodically and at the end of each stage, never concurrently.
func StartTracker(report func(Progress)) *Tracker {
	return startTracker(report, newMonitor(readCPUTime))
}

func startTracker(report func(Progress), monitor *Monitor) *Tracker {
	job := &trackedJob{
		monitor: monitor, report: report, stopTicker: func() {}, current: Progress{Stage: StagePlan}, scale: 1,
		estimator: progressEstimator{passes: []Stage{StageMap, StageReduce}}, stages: map[Stage]StageStats{},
	}
	job.stageStart = job.takeSnapshot()
	if report != nil {
		job.stopTicker = tick.Start(func() {
			job.mu.Lock()
			defer job.mu.Unlock()
			job.reportProgress()
		})
	}
	return &Tracker{Done: &job.done, job: job}
}

// ExpectPasses names, in order, the stages that each process all data, and so get
// equal parts of the job's progress. The default is StageMap and StageReduce. A job
// may skip any but the last. Call it before the first. A subtask ignores it.
func (t *Tracker) ExpectPasses(stages ...Stage) {
	if t.subtask == nil {
		t.job.mu.Lock()
		defer t.job.mu.Unlock()
		t.job.estimator.passes = stages
	}
}

// ForSubtask returns a Tracker that adds to the current stage of t, whatever stages it enters.
func (t *Tracker) ForSubtask() *Tracker {
	return &Tracker{Done: t.Done, job: t.job, subtask: &trackedSubtask{start: t.job.takeSnapshot()}}
}

// MeasureSubtask returns the statistics since the call of ForSubtask that returned t.
func (t *Tracker) MeasureSubtask() StageStats { return t.job.takeSnapshot().subtract(t.subtask.start) }

// EnterStage starts or resumes a stage, and returns the state of the previous one.
// A return to StagePlan without a Total restarts the job's progress.
func (t *Tracker) EnterStage(next Progress) (previous Progress) {
	job := t.job
	job.mu.Lock()
	defer job.mu.Unlock()
	if t.subtask != nil {
		job.rescaleForSubtask(next)
		previous = t.subtask.current
		t.subtask.current = next
		return previous
	}
	job.reportProgress()
	previous = job.current
	end := job.takeSnapshot()
	job.stages[previous.Stage] = SumStageStats(job.stages[previous.Stage], end.subtract(job.stageStart))
	job.estimator.enterStage(previous, next)
	job.current = next
	job.done.Store(next.Done)
	job.countedDone = next.Done
	job.scale = 1
	job.stageStart = end
	job.stageStart.bytes = next.Done
	job.monitor.setStage(next.Stage)
	return previous
}

// rescaleForSubtask converts the bytes of a subtask's stage to those of the job's stage.
func (j *trackedJob) rescaleForSubtask(subtask Progress) {
	j.updateProgress()
	switch {
	case subtask.Stage == StageMerge && j.current.Stage != StageMerge: // an extra pass
		j.scale = 0
	case subtask.Stage == StageReduce && j.current.Total > 0 && subtask.Total > j.current.Total:
		j.scale = float64(j.current.Total) / float64(subtask.Total) // the runs are larger than the stored input
	default:
		j.scale = 1
	}
}

func (j *trackedJob) updateProgress() {
	done := j.done.Load()
	j.current.Done += int64(float64(done-j.countedDone) * j.scale)
	j.countedDone = done
	j.current.JobDone, j.current.JobTotal = j.estimator.estimate(j.current)
}

func (j *trackedJob) reportProgress() {
	j.updateProgress()
	if j.report != nil {
		j.report(j.current)
	}
}

func (j *trackedJob) takeSnapshot() snapshot {
	s := j.monitor.takeSnapshot()
	s.bytes = j.done.Load()
	return s
}

// Stop ends the last stage, and returns the seconds spent in each.
func (t *Tracker) Stop() map[Stage]float64 {
	t.job.stopTicker()
	t.EnterStage(Progress{})
	seconds := map[Stage]float64{}
	for stage, stats := range t.job.stages {
		seconds[stage] = stats.Seconds
	}
	return seconds
}

// Finish is Stop, and adds the measurements to stats. Of stats.Stages, which may
// have the sums of tasks that ran elsewhere, it keeps the stages that t did not enter.
func (t *Tracker) Finish(stats *Stats) {
	stats.Seconds = t.Stop()
	stats.PeakMemory = budget.PeakResident()
	stages := map[Stage]StageStats{}
	maps.Copy(stages, stats.Stages)
	maps.Copy(stages, t.job.stages)
	stats.Stages = stages
	stats.Bottleneck = FindBottleneck(stats.Stages)
}

package metrics

import "slices"

// A progressEstimator converts the progress of each stage to that of the whole job,
// in input bytes. Work is measured in passes over the data. Each stage gets the part
// of the remaining bytes that is its part of the remaining work, so the estimate
// does not decrease if a pass is added, nor jump if one is skipped.
type progressEstimator struct {
	passes []Stage
	// inputSize is 0 until it is known: for a pipe, at the end of the first pass.
	inputSize int64
	done      float64

	// The values of done and of the stage's completed fraction when the stage was entered.
	startDone, startFraction float64
	// The work of the whole current stage, and of all that follows it.
	stageWork, laterWork float64
}

// enterStage requires that estimate has been called with previous.
func (e *progressEstimator) enterStage(previous, next Progress) {
	// With a Total, a later StagePlan is a sampling pass and not a restart.
	if next.Stage == StagePlan && (next.Total == 0 || e.inputSize == 0) {
		*e = progressEstimator{passes: e.passes}
		return
	}
	if next.Stage == previous.Stage { // the next task
		return
	}
	passIndex := slices.Index(e.passes, next.Stage)
	if e.inputSize == 0 && (passIndex >= 0 || next.Stage == StageCommit) {
		e.inputSize = next.Total
		if slices.Contains(e.passes, previous.Stage) {
			e.inputSize = previous.Done
		}
	}
	switch {
	case passIndex >= 0:
		e.stageWork = 1
		e.laterWork = float64(len(e.passes) - 1 - passIndex)
	case next.Stage == StageCommit:
		e.done = float64(e.inputSize)
	default: // an extra pass, after which the previous stage continues
		e.laterWork += e.stageWork * (1 - computeFraction(previous))
		e.stageWork = min(1, float64(next.Total)/float64(max(1, e.inputSize)))
	}
	e.startDone = e.done
	e.startFraction = computeFraction(next)
}

func (e *progressEstimator) estimate(current Progress) (jobDone, jobTotal int64) {
	remainingWork := e.stageWork*(1-e.startFraction) + e.laterWork
	switch {
	case e.inputSize == 0 && slices.Contains(e.passes, current.Stage):
		e.done = max(e.done, float64(current.Done)/(1+e.laterWork))
	case e.inputSize > 0 && remainingWork > 0:
		doneWork := e.stageWork * (computeFraction(current) - e.startFraction)
		e.done = max(e.done, e.startDone+(float64(e.inputSize)-e.startDone)*(doneWork/remainingWork))
	}
	return int64(e.done + 0.5), e.inputSize
}

// computeFraction returns the completed fraction of a stage, or 0 if its total is unknown.
func computeFraction(progress Progress) float64 {
	if progress.Total <= 0 {
		return 0
	}
	return min(1, float64(progress.Done)/float64(progress.Total))
}

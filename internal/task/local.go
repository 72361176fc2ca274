package task

import (
	"context"
	"math"
	"slices"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// Sort runs a whole job in this process, or what is left of it, and then clears the work directory.
func Sort(ctx context.Context, config pipeline.Config, request pipeline.Request) (metrics.Stats, error) {
	r := &Runner{config: config, stream: request.Output.Writer, runsAllTasks: true}
	defer r.closeArena()
	if err := r.findOrWritePlan(ctx, request); err != nil {
		return metrics.Stats{}, err
	}
	r.Plan.Request.Force = config.Force
	r.Plan.Request.NoSync = config.NoSync
	stats, err := r.runAll(ctx)
	if err != nil {
		return stats, err
	}
	return stats, r.Dir.Clear()
}

// hasLocalFiles reports whether neither the work directory nor the output is in an object store.
func hasLocalFiles(dir *workdir.Directory, request *workdir.Request) bool {
	return !storage.IsURL(dir.Path) && !storage.IsURL(request.Output)
}

// fitsOneMerge estimates whether memory suffices to merge all runs of inputSize
// bytes in one pass. Otherwise, a large task would need much space in TempDirs.
func fitsOneMerge(inputSize, memory int64, alignment int) bool {
	const unitsPerRun = 64 // 256 KiB on a disk
	runCount := inputSize/(memory/8+1) + 1
	return runCount*unitsPerRun*int64(alignment) <= memory
}

// computeCheckpointSize returns how much input one machine processes between two
// results. Each result drains the pipeline, which costs about as much as an input
// buffer of √(inputSize × 1 MiB) takes. So that is done after 32 buffers, or half the input.
func computeCheckpointSize(inputSize, memory int64, alignment int) int64 {
	taskSize := computeTaskSize(inputSize, memory, alignment)
	if !fitsOneMerge(inputSize, memory, alignment) {
		return taskSize
	}
	bufferSize := math.Sqrt(float64(inputSize) * float64(256*alignment))
	return max(taskSize, min(inputSize/2, int64(32*bufferSize)))
}

// A localRun runs the unfinished tasks of a plan one after another.
type localRun struct {
	*Runner
	// finished are the results that existed at its start.
	finished    []string
	reusedCount int
}

func (r *Runner) runAll(ctx context.Context) (_ metrics.Stats, err error) {
	l := &localRun{Runner: r, reusedCount: -r.draftedCount}
	if l.finished, err = r.Dir.List(workdir.Results); err != nil {
		return metrics.Stats{}, err
	}
	r.sharedFiles = sharedFiles{}
	defer r.sharedFiles.unlockAll()
	passes, err := l.choosePasses(ctx)
	if err != nil {
		return metrics.Stats{}, err
	}
	r.config.Tracker.ExpectPasses(passes...)
	stages := []metrics.Stage{metrics.StageMap, metrics.StageMerge, metrics.StageReduce, metrics.StageCommit}
	for _, stage := range stages {
		if stage == metrics.StageReduce && r.mergesInCommit {
			continue
		}
		if stage == metrics.StageCommit {
			r.sharedFiles.unlockAll()
		}
		if err := l.runStage(ctx, stage); err != nil {
			return metrics.Stats{}, err
		}
	}
	stats, err := r.loadFinalStats()
	stats.TasksReused = l.reusedCount
	return stats, err
}

// choosePasses sets mergesInCommit, and returns the stages that will process all data.
func (l *localRun) choosePasses(ctx context.Context) ([]metrics.Stage, error) {
	passes := []metrics.Stage{metrics.StageMap, metrics.StageMerge, metrics.StageReduce}
	if l.Plan.ReduceGroupCount == 0 {
		passes = slices.Delete(passes, 1, 2)
	}
	endpoints, err := l.openEndpoints(func(error) {})
	if err != nil {
		return nil, err
	}
	defer endpoints.Close()
	config := &endpoints.Config
	hasSharedFiles := !config.IsPartitioned() || l.Plan.DividesPartitions()
	copies := hasSharedFiles && (convertsOutput(config) || l.Plan.BatchSize == 0)
	if !copies && hasLocalFiles(l.Dir, &l.Plan.Request) {
		copies = !l.canLinkOutput(ctx, endpoints)
	}
	// An interrupted copy is repeated in full, so task outputs that must be copied save no work.
	l.mergesInCommit = copies && canMergeInCommit(l.Dir, l.Plan, config) &&
		countFinishedTasks(l.Plan, l.finished, metrics.StageReduce) == 0
	if copies && !l.mergesInCommit {
		passes = append(passes, metrics.StageCommit)
	}
	return passes, nil
}

// canLinkOutput reports whether the output can be made of hard links to files in the work directory.
func (l *localRun) canLinkOutput(ctx context.Context, e *pipeline.Endpoints) bool {
	if l.stream != nil {
		return false
	}
	e.Config.Force = true // nothing is published, and the commit task checks the output again
	if err := e.BeginOutput(ctx, pipeline.Output{Path: l.Plan.Request.Output}); err != nil {
		return true
	}
	return e.Output.CanAdopt(l.Dir.FS, l.Dir.Join(workdir.PlanName))
}

func (l *localRun) runStage(ctx context.Context, stage metrics.Stage) error {
	count := l.Plan.CountTasks(stage)
	for index := 0; index < count; {
		task := workdir.Task{Stage: stage, Index: index}
		taskCount, isBatch := l.selectTasks(task)
		hasRun := false
		if !isListed(l.Plan, l.finished, task) {
			if err := l.reserveArena(ctx, task); err != nil {
				return err
			}
			totalSize := l.Plan.Inputs.StoredSize()
			progress := metrics.Progress{Stage: stage, Done: totalSize / int64(count) * int64(index), Total: totalSize}
			if stage == metrics.StageCommit && l.mergesInCommit {
				progress.Stage = metrics.StageReduce
			}
			l.config.Tracker.EnterStage(progress)
			var err error
			if hasRun, err = l.runUnlessFinished(ctx, task, isBatch); err != nil {
				return err
			}
		}
		if !hasRun {
			l.reusedCount += taskCount
		}
		index += taskCount
	}
	return nil
}

// selectTasks returns how many tasks to run together, from first on. They are a
// batch if first starts one of which no task is finished.
func (l *localRun) selectTasks(first workdir.Task) (count int, isBatch bool) {
	if first.Stage != metrics.StageReduce || l.Plan.BatchSize == 0 || !hasLocalFiles(l.Dir, &l.Plan.Request) {
		return 1, false
	}
	start, end := l.Plan.FindBatch(first.Index)
	if first.Index != start {
		return 1, false
	}
	for index := start; index < end; index++ {
		if isListed(l.Plan, l.finished, workdir.Task{Stage: first.Stage, Index: index}) {
			return 1, false
		}
	}
	return end - start, true
}

// reserveArena maps the arena that task and all later ones share, so that its pages fault only once.
// The tasks of a large plan map their own, since each decodes its format while none is resident.
func (l *localRun) reserveArena(ctx context.Context, task workdir.Task) error {
	if l.arena.owner != nil || task.Stage == metrics.StageCommit || l.Plan.EstimateHeap() > 0 {
		return nil
	}
	if isFinished, err := isTaskFinished(l.Dir, l.Plan, task); isFinished || err != nil {
		return err // the output may have replaced the input
	}
	endpoints, err := l.openEndpoints(func(error) {})
	if err != nil {
		return err
	}
	defer endpoints.Close()
	var ranges []source.ByteRange
	if task.Stage == metrics.StageMap {
		ranges = slices.Concat(l.Plan.MapRanges[task.Index:]...)
	}
	a := &attempt{dir: l.Dir, plan: l.Plan, endpoints: endpoints, arena: &l.arena}
	request, err := a.newWorkspaceRequest(ctx, ranges)
	if err != nil {
		return err
	}
	if l.arena.owner, err = pipeline.NewWorkspace(request); err != nil {
		return err
	}
	l.arena.owner.ExpectUsage(l.Plan.InputSize)
	return nil
}

// A sharedArena is the memory of the tasks that one process runs one after another.
type sharedArena struct {
	// owner is nil if each task maps its own.
	owner *pipeline.Workspace
	// touchedSize is how much of it the map stage has made resident.
	touchedSize int
}

func (r *Runner) closeArena() {
	if r.arena.owner != nil {
		r.arena.owner.Close()
	}
	r.arena = sharedArena{}
}

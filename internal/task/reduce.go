package task

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/rungen"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

func (a *attempt) runReduce(ctx context.Context) error {
	index := a.task.Index
	partition := a.plan.ReducePartitions[index]
	tasks := indexRange{index, index + 1}
	config := &a.endpoints.Config
	taskOutput := workdir.TaskOutput{
		File:            a.task.NewAttemptName() + workdir.OutputExtension,
		IsPartitionFile: hasPartitionFiles(a.plan, &config.Spec, tasks),
	}
	if !taskOutput.IsPartitionFile { // the commit task converts and compresses it
		config.DisableConversion()
	}
	w, err := a.newMergeWorkspace(ctx, 1)
	if err != nil {
		return err
	}
	defer w.Close()
	out := w.NewOutputConfig(nil, w.Budget.Estimate.InputSize)
	var finalPath string
	if taskOutput.IsPartitionFile {
		finalPath = storage.Join(a.plan.Request.Output, out.FileName(partition))
	} else {
		out.Encoding = ""
	}
	if !a.isPartitionStart(index) {
		out.Header = nil
	}
	if a.endpoints.Output, err = commit.BeginPart(ctx, a.dir.FS, finalPath, a.dir.Join(taskOutput.File)); err != nil {
		return err
	}
	hash := xxhash.New()
	stored := &output.CountingWriter{Writer: hash}
	out.Target = a.endpoints.Output
	out.PartitionCount = 1
	out.Tee = stored
	sizes, err := a.reduceTasks(ctx, w, tasks, out)
	if err != nil {
		return err
	}
	taskOutput.Size = stored.Size
	taskOutput.Hash = hash.Sum64()
	taskOutput.UncompressedSize = sizes[0]
	if err := a.commitTaskOutput(&taskOutput); err != nil {
		return err
	}
	return a.saveReduceResult(ctx, workdir.ReduceResult{TaskResult: a.newTaskResult(w), TaskOutput: taskOutput})
}

// isPartitionStart reports whether a reduce task is the first of its partition.
func (a *attempt) isPartitionStart(index int) bool {
	return index == 0 || a.plan.ReducePartitions[index-1] != a.plan.ReducePartitions[index]
}

// reduceTasks merges the keys of consecutive reduce tasks, which read the same
// runs, into out. It returns the size of each partition that they overlap.
func (a *attempt) reduceTasks(
	ctx context.Context, w *pipeline.Workspace, tasks indexRange, out output.Config,
) ([]int64, error) {
	var splitPoints [][]byte
	for index := tasks.start + 1; index < tasks.end; index++ {
		if a.isPartitionStart(index) {
			splitPoints = append(splitPoints, a.plan.ReduceBoundaries[index-1])
		}
	}
	keys, err := newKeyRange(a.plan, tasks, splitPoints)
	if err != nil {
		return nil, err
	}
	stage, sources := listRunSources(a.plan, tasks.start)
	runs, err := a.loadRuns(ctx, w, keys, stage, sources)
	if err != nil {
		return nil, err
	}
	w.Operations.FirstPartition = a.plan.ReducePartitions[tasks.start]
	return w.Reduce(ctx, rungen.Result{Runs: runs, TouchedSize: a.arena.touchedSize}, keys.partitions, out)
}

func (a *attempt) commitTaskOutput(taskOutput *workdir.TaskOutput) (err error) {
	if taskOutput.Part, err = a.endpoints.Output.CommitPart(); err != nil {
		return err
	}
	a.endpoints.Output.Discard() // this drops a link, and so changes the version
	if !taskOutput.IsPartitionFile || taskOutput.PendingUpload != nil {
		return nil
	}
	info, err := a.dir.FS.Stat(taskOutput.Path)
	taskOutput.Version = info.Version
	return err
}

// saveReduceResult finishes a reduce task. If another attempt finished first, it
// discards this one's output, since nothing else would find a pending upload.
func (a *attempt) saveReduceResult(ctx context.Context, result workdir.ReduceResult) error {
	if isLate, _ := a.dir.Contains(workdir.CommittingName); isLate {
		result.Discard(a.dir.FS)
		return nil
	}
	if err := a.dir.Save(ctx, a.task.ResultName(), &result); err != nil {
		return err
	}
	var first workdir.ReduceResult
	if found, _ := a.dir.Load(a.task.ResultName(), &first); found && first.File != result.File {
		result.Discard(a.dir.FS)
	}
	return nil
}

package task

import (
	"cmp"
	"context"
	"strconv"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// A batchAttempt runs a batch of reduce tasks as one merge with positional writes,
// in a local work directory. Its task is the first of them.
type batchAttempt struct {
	*attempt
	tasks       indexRange
	sharedFiles sharedFiles

	workspace *pipeline.Workspace
	result    workdir.BatchResult
}

// hasPartitionFiles reports whether each of the tasks of a batch is a complete file of an output directory.
func hasPartitionFiles(plan *workdir.Plan, spec *pipeline.Spec, tasks indexRange) bool {
	start, end := plan.FindPartition(plan.ReducePartitions[tasks.start])
	return spec.IsPartitioned() && end-start == 1
}

func (b *batchAttempt) run(ctx context.Context) (err error) {
	config := &b.endpoints.Config
	write := b.writePartitionFiles
	if !hasPartitionFiles(b.plan, &config.Spec, b.tasks) {
		write = b.writeSharedFile
		config.DisableConversion() // the commit task converts and compresses it
	}
	if b.workspace, err = b.newMergeWorkspace(ctx, b.tasks.count()); err != nil {
		return err
	}
	defer b.workspace.Close()
	if err := write(ctx); err != nil {
		return err
	}
	if isLate, _ := b.dir.Contains(workdir.CommittingName); isLate {
		return nil
	}
	b.result.TaskResult = b.newTaskResult(b.workspace)
	return b.dir.Save(ctx, workdir.Task{Stage: workdir.StageBatch, Index: b.tasks.start}.ResultName(), &b.result)
}

// writePartitionFiles publishes a directory, so that all files share one sync of it.
func (b *batchAttempt) writePartitionFiles(ctx context.Context) (err error) {
	name := b.task.NewAttemptName() + workdir.BatchExtension
	target := commit.Target{Path: b.dir.Join(name), Directory: true, Task: true}
	if b.endpoints.Output, err = commit.Begin(ctx, b.dir.FS, target); err != nil {
		return err
	}
	files := newChecksumTarget(b.endpoints.Output)
	out := b.workspace.NewOutputConfig(files, b.workspace.Budget.Estimate.InputSize)
	out.PartitionCount = b.tasks.count()
	out.PartitionName = strconv.Itoa
	sizes, err := b.reduceTasks(ctx, b.workspace, b.tasks, out)
	if err != nil {
		return err
	}
	if err := b.endpoints.Output.Commit(); err != nil {
		return err
	}
	for i, checksum := range files.listChecksums(&out) {
		file := name + "/" + out.FileName(i)
		info, err := b.dir.FS.Stat(b.dir.Join(file))
		if err != nil {
			return err
		}
		b.result.Outputs = append(b.result.Outputs, workdir.TaskOutput{
			File: file, Size: checksum.size, HasCRC: true, Hash: checksum.Sum64(), Version: info.Version,
			IsPartitionFile: true, UncompressedSize: sizes[i],
		})
	}
	return nil
}

// writeSharedFile appends to the file of the preceding batch if it may, and otherwise starts a new file.
func (b *batchAttempt) writeSharedFile(ctx context.Context) error {
	previous, err := b.loadPreviousResult()
	if err != nil {
		return err
	}
	if previous != nil && b.sharedFiles.acquireFile(b.dir, previous) {
		// The former writer may have finished this batch since the last check.
		if isFinished, err := isTaskFinished(b.dir, b.plan, b.task); isFinished || err != nil {
			return cmp.Or(err, errSuperseded)
		}
		err = b.appendToFile(ctx, &previous.Outputs[0])
	} else {
		err = b.createFile(ctx)
	}
	if err != nil {
		return err
	}
	name := b.result.Outputs[0].File
	file := b.sharedFiles[name]
	b.result.LockDomain = file.lockDomain
	if file.wasTakenOver {
		return nil
	}
	info, err := b.dir.FS.Stat(b.dir.Join(name))
	file.version = info.Version
	return err
}

// loadPreviousResult returns the result of the preceding batch of the same partition, or nil.
func (b *batchAttempt) loadPreviousResult() (*workdir.BatchResult, error) {
	if b.isPartitionStart(b.tasks.start) {
		return nil, nil
	}
	start, _ := b.plan.FindBatch(b.tasks.start - 1)
	return b.dir.LoadResult[workdir.BatchResult](workdir.Task{Stage: workdir.StageBatch, Index: start})
}

func (b *batchAttempt) createFile(ctx context.Context) (err error) {
	name := b.task.NewAttemptName() + workdir.OutputExtension
	if b.endpoints.Output, err = commit.BeginPart(ctx, b.dir.FS, "", b.dir.Join(name)); err != nil {
		return err
	}
	file, _, err := b.endpoints.Output.Create("") // Commit syncs it
	if err != nil {
		return err
	}
	if _, err := b.reduceToFile(ctx, name, newAppendedFile(file, 0, 1)); err != nil {
		return err
	}
	if err := b.endpoints.Output.Commit(); err != nil {
		return err
	}
	b.endpoints.Output.Discard() // this drops a link, and so changes the version
	b.sharedFiles[name] = lockSharedFile(b.dir, name)
	return nil
}

func (b *batchAttempt) appendToFile(ctx context.Context, previous *workdir.TaskOutput) error {
	path := b.dir.Join(previous.File)
	file, err := b.dir.FS.OpenWritable(path)
	if err != nil {
		return err
	}
	file = storage.SyncEarly(b.dir.FS, file)
	appended := newAppendedFile(file, previous.Offset+previous.Size, b.dir.FS.Alignment())
	var size int64
	if err = truncateToResult(file, previous); err == nil {
		size, err = b.reduceToFile(ctx, previous.File, appended)
	}
	if err == nil { // an error of writing back may be reported only to this descriptor
		err = file.Sync()
	}
	if err := cmp.Or(err, file.Close()); err != nil || appended.paddingSize == 0 {
		return err
	}
	return appended.writeFirstBlock(b.dir.FS, path, size)
}

// truncateToResult drops what an interrupted batch has written after the last finished one.
func truncateToResult(file storage.File, last *workdir.TaskOutput) error {
	info, err := file.Stat()
	switch end := last.Offset + last.Size; {
	case err != nil || info.Size == end:
		return err
	case info.Size < end:
		return run.NewCorruptionError(last.File + " is truncated")
	default:
		return file.Truncate(end)
	}
}

// reduceToFile sets the output of b.result, and returns the size of file, padding included.
func (b *batchAttempt) reduceToFile(ctx context.Context, name string, file *appendedFile) (int64, error) {
	checksummed := &checksumFile{File: file, origin: file.origin}
	expectedSize := b.workspace.Budget.Estimate.InputSize
	file.preallocatedSize = b.computePreallocation(b.workspace, expectedSize+expectedSize/8)
	out := b.workspace.NewOutputConfig(fileTarget{checksummed}, expectedSize)
	out.PartitionCount = 1
	out.Encoding = ""
	if !b.isPartitionStart(b.tasks.start) {
		out.Header = make([]byte, file.paddingSize)
	}
	sizes, err := b.reduceTasks(ctx, b.workspace, b.tasks, out)
	if err == nil && file.allocatedSize > sizes[0] {
		err = file.Truncate(sizes[0])
	}
	if err != nil {
		return 0, err
	}
	size := sizes[0] - file.paddingSize
	b.result.Outputs = []workdir.TaskOutput{{
		File: name, Offset: file.origin + file.paddingSize, Size: size, UncompressedSize: size,
		HasCRC: true, Hash: checksummed.checksum.Sum64(),
	}}
	return sizes[0], nil
}

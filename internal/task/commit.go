package task

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"time"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// A commitAttempt joins the outputs of the reduce tasks into the output of the job.
type commitAttempt struct {
	*attempt
	// stream is the output, if that has no name.
	stream io.Writer
	// prefersMerge says that no reduce task was run, so that this attempt would merge the runs.
	prefersMerge bool
	sharedFiles  sharedFiles
	jobTracker   *metrics.Tracker

	workspace *pipeline.Workspace
	// taskOutputs has those of each partition, in order. It is nil if this attempt merges the runs.
	taskOutputs [][]workdir.TaskOutput
	// runRecordBalance is the sum of that of all results.
	runRecordBalance int64
	// These identify an output that was merged from the runs, and a single file that was linked.
	digest, linkDigest string
	// isRetry says that an earlier attempt may have published links to the task outputs.
	isRetry bool
	// verifiedVersions has the versions of the files that verifyTaskOutputs has read, by name.
	verifiedVersions map[string]string
}

func (c *commitAttempt) run(ctx context.Context) error {
	// After an abort, ctx must still allow waiting for another attempt.
	writeCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c.endpoints.Config.Abort = abort
	unlock := c.waitForLock(ctx)
	err := c.commitUnlessDone(writeCtx)
	unlock()
	if err != nil && !c.isCommittedElsewhere(ctx, err) {
		return err
	}
	return c.dir.Remove(workdir.TaskFiles)
}

// waitForLock serializes attempts, since one would find another's files in an
// output directory. Where there are no locks, they run concurrently.
func (c *commitAttempt) waitForLock(ctx context.Context) (unlock func()) {
	for !storage.IsURL(c.dir.Path) && ctx.Err() == nil {
		lock, err := c.dir.FS.Lock(c.dir.Join(workdir.LockName))
		if err == nil {
			return func() { _ = lock.Close() }
		} else if !errors.Is(err, storage.ErrLocked) {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return func() {}
}

// isCommittedElsewhere reports whether another attempt has finished the job. If
// that may have caused this one's failure by aborting its uploads, it waits briefly.
func (c *commitAttempt) isCommittedElsewhere(ctx context.Context, cause error) bool {
	const maxRetries = 30
	mayBeConflict := errors.Is(cause, fault.ErrCorrupt) || errors.Is(cause, fault.ErrChanged)
	for retryCount := 0; ctx.Err() == nil; retryCount++ {
		isDone, _ := c.dir.Contains(workdir.DoneName)
		if isDone || retryCount == maxRetries || !mayBeConflict || !storage.IsURL(c.plan.Request.Output) {
			return isDone
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false
}

func (c *commitAttempt) commitUnlessDone(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if isDone, err := c.dir.Contains(workdir.DoneName); isDone || err != nil {
		return err
	}
	if c.plan.Request.Output == "" && c.stream == nil {
		return fault.New(fault.ErrOptions,
			"the job was planned without a named output, so only its own command can finish it")
	}
	mergesRuns, err := c.shouldMergeRuns()
	if err != nil {
		return err
	}
	if c.workspace, err = c.newMergeWorkspace(ctx, len(c.plan.ReducePartitions)); err != nil {
		return err
	}
	defer c.workspace.Close()
	totals, err := c.sumResults(mergesRuns)
	if err == nil && !mergesRuns {
		err = c.checkCounters()
	}
	if err == nil && !mergesRuns {
		err = c.discardCorruptOutputs(ctx, &totals)
	}
	if err != nil {
		return err
	}
	sizes, err := c.publishOutput(ctx, c.workspace.Operations.Counters.BytesRead.Load())
	if c.endpoints.Output != nil {
		c.endpoints.Output.Discard() // this drops a link, before the version is taken or another attempt looks
	}
	if err != nil {
		return err
	}
	stats := c.workspace.CollectStats()
	stats.PartSizes = sizes
	stats.Stages = totals.Stages
	stats.BytesSpilled += totals.BytesSpilled
	stats.MergePasses = max(stats.MergePasses, totals.MergePasses)
	stats.Workers = totals.Workers
	stats.SpillCompression = selectStrongerCodec(stats.SpillCompression, totals.SpillCompression)
	stats.Rejected = c.plan.RejectedCount
	if c.plan.OtherValues != nil {
		stats.OtherValues = c.plan.OtherValues
	}
	return c.dir.Save(ctx, workdir.DoneName, &workdir.CommitResult{
		Stats: stats, OutputVersion: commit.Version(c.dir.FS, c.plan.Request.Output), Digest: c.linkDigest,
	})
}

// selectStrongerCodec returns the more compact of two spill codecs.
func selectStrongerCodec(a, b codec.Compression) codec.Compression {
	if a == "" || a == codec.None && b != "" || b == codec.Zstd {
		return b
	}
	return a
}

// sumResults adds the counters of all tasks to those of the workspace, and returns
// their other statistics. Unless mergesRuns, it also sets c.taskOutputs.
func (c *commitAttempt) sumResults(mergesRuns bool) (totals metrics.Stats, err error) {
	counters := c.workspace.Operations.Counters
	totals.Stages = map[metrics.Stage]metrics.StageStats{}
	add := func(stage metrics.Stage, result *workdir.TaskResult) {
		totals.Stages[stage] = metrics.SumStageStats(totals.Stages[stage], result.Stats.Stages[stage])
		counters.BytesRead.Add(result.Stats.Bytes)
		counters.Runs.Add(int64(result.Stats.Runs))
		counters.Read.Count.Add(result.Stats.Records)
		counters.Written.Count.Add(result.Stats.RecordsOut)
		counters.AddOutcomes(result.Stats.Outcomes)
		counters.Dropped.Count.Add(result.DroppedCount)
		counters.Read.Hash.Add(result.ReadHash)
		counters.Written.Hash.Add(result.WrittenHash)
		counters.Dropped.Hash.Add(result.DroppedHash)
		c.runRecordBalance += result.RunRecordBalance
		totals.BytesSpilled += result.Stats.BytesSpilled
		totals.MergePasses = max(totals.MergePasses, result.Stats.MergePasses)
		totals.Workers = max(totals.Workers, result.Stats.Workers)
		totals.SpillCompression = selectStrongerCodec(totals.SpillCompression, result.Stats.SpillCompression)
	}
	if !mergesRuns {
		err = c.loadReduceResults(func(result *workdir.TaskResult) { add(metrics.StageReduce, result) })
	}
	for _, stage := range []metrics.Stage{metrics.StageMerge, metrics.StageMap} {
		if err == nil {
			indexes := workdir.ListIndexes(0, c.plan.CountTasks(stage))
			err = c.loadRunsResults(stage, indexes, func(_ int, result *workdir.RunsResult) error {
				add(stage, &result.TaskResult)
				return nil
			})
		}
	}
	return totals, err
}

// checkCounters checks the counters of all tasks together, once all records are merged.
func (c *commitAttempt) checkCounters() error {
	if c.runRecordBalance != c.workspace.Operations.Counters.Merged.Load() {
		return run.NewCorruptionError("the tasks did not merge as many records as they spilled")
	}
	return c.workspace.Operations.CheckCounters()
}

// publishOutput writes and commits the output, and returns the size of each partition.
func (c *commitAttempt) publishOutput(ctx context.Context, expectedSize int64) ([]int64, error) {
	e := c.endpoints
	out := pipeline.Output{Path: c.plan.Request.Output, Writer: c.stream}
	err := e.BeginOutput(ctx, out)
	if mayRejectPartitionNames(&e.Config.Spec, err) {
		return c.keepOwnDirectory(ctx, err)
	}
	outputExists := errors.Is(err, fault.ErrExists)
	if err := c.ignoreOwnOutput(ctx, err); err != nil {
		return nil, err
	}
	if outputExists {
		e.Config.Force = true // the attempt that published the output may not have synced it
		if err := e.BeginOutput(ctx, out); err != nil {
			return nil, err
		}
	}
	write := c.writePartitions
	if c.taskOutputs == nil {
		write = c.mergeRuns
	}
	sizes, err := write(ctx, expectedSize)
	if err != nil {
		return nil, err
	}
	if outputExists { // it may have been replaced during the copy
		if err := c.ignoreOwnOutput(ctx, e.Output.CheckFree()); err != nil {
			return nil, err
		}
	}
	if err := c.markCommitStart(ctx); err != nil {
		return nil, err
	}
	return sizes, c.ignoreOwnOutput(ctx, e.Commit(ctx, c.plan.SplitPoints))
}

// markCommitStart records that the output is about to appear, under an ID that all attempts share.
func (c *commitAttempt) markCommitStart(ctx context.Context) error {
	start := workdir.CommitStart{ID: rand.Text(), Digest: c.digest}
	if err := c.dir.Save(ctx, workdir.CommittingName, &start); err != nil {
		return err
	}
	_, err := c.dir.Load(workdir.CommittingName, &start) // that of the first attempt
	c.endpoints.Output.ShareCommit(start.ID)
	return err
}

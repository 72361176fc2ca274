package task

import (
	"context"
	"errors"
	"io"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// A commit that is killed after publishing leaves an output of hard links to task
// outputs. The user may then rename or modify those files before the next attempt.

// discardCorruptOutputs makes this attempt merge the runs if a task output is corrupt, and then recomputes totals.
func (c *commitAttempt) discardCorruptOutputs(ctx context.Context, totals *metrics.Stats) (err error) {
	if !hasLocalFiles(c.dir, &c.plan.Request) {
		return nil
	}
	if c.isRetry, err = c.dir.Contains(workdir.CommittingName); err != nil {
		return err
	}
	err = c.verifyTaskOutputs(ctx)
	if !errors.Is(err, fault.ErrCorrupt) || !canMergeAllRuns(c.plan, &c.workspace.Config) {
		return err
	}
	if runFiles, _ := c.dir.List(workdir.RunFiles); len(runFiles) == 0 {
		return err
	}
	c.taskOutputs = nil
	c.runRecordBalance = 0
	c.workspace.Operations.Counters = new(metrics.Counters)
	*totals, err = c.sumResults(true)
	return err
}

// verifyTaskOutputs checks the shared files, and in a retry also the partition files, unless they are unmodified.
func (c *commitAttempt) verifyTaskOutputs(ctx context.Context) error {
	progress := c.workspace.Config.Tracker.Done
	defer progress.Store(progress.Load()) // linking or copying counts these bytes
	versions := map[string]string{}
	for _, files := range c.taskOutputs {
		for i := range files {
			file := &files[i]
			if !file.IsShared() && (!c.isRetry || !file.IsPartitionFile) {
				continue
			}
			info, err := c.dir.FS.Stat(c.dir.Join(file.File))
			if err != nil || c.isVerified(file, info) {
				continue // the copy reports an error
			}
			if err := c.readTaskOutputs(ctx, files[i:i+1], io.Discard); err != nil {
				return err
			}
			if versions[file.File] == "" {
				versions[file.File] = info.Version
			}
		}
	}
	c.verifiedVersions = versions
	return nil
}

// isVerified reports whether the file that info describes is unmodified since it was written or verified.
func (c *commitAttempt) isVerified(file *workdir.TaskOutput, info storage.Info) bool {
	version := file.Version
	if verified, found := c.verifiedVersions[file.File]; found {
		version = verified
	} else if written := c.sharedFiles[file.File]; written != nil {
		version = written.version
	}
	return storage.IsSameVersion(c.dir.Join(file.File), info.Version, version)
}

// isLinkedElsewhere reports whether an earlier attempt may have published the task output that info
// describes, and it now has a hard link other than the file with the given name in the output.
func (c *commitAttempt) isLinkedElsewhere(name string, info storage.Info) bool {
	if !c.isRetry || info.LinkCount <= 1 {
		return false
	}
	path := c.plan.Request.Output
	if c.workspace.Config.IsPartitioned() {
		path = storage.Join(path, name)
	}
	published, err := c.dir.FS.Stat(path)
	return err != nil || info.LinkCount > 2 || published.Version != info.Version
}

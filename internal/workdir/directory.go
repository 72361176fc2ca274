// Package workdir defines the files of a work directory, and reads and writes them.
//
// A work directory holds the plan of a job and the results of its tasks. Every
// file appears atomically, and no byte that a result covers ever changes.
// docs/architecture.md describes the format.
package workdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/storage"
)

// The format version covers all that a work directory holds: its documents, its
// runs, and the keys in them.
//
// Version 2 adds optional settings, which a release that reads only version 1
// would ignore. Without them, a plan has the meaning that it has in version 1.
// Version 3 adds blocks that are stored without their keys, runs with different
// codecs in one job, drafts, and batches of reduce tasks.
// Version 4 adds settings of formats and of the output layout, which an earlier release would ignore.
const minFormatVersion, formatVersion = 1, 4

// The files of a work directory, other than those of tasks.
const (
	PlanName       = "plan.json"
	DraftName      = "draft.json"
	CommittingName = "committing.json"
	DoneName       = "done.json"
	// LockName is the file that the commit task locks.
	LockName = ".terasort-commit.lock"
)

// A Pattern is a regular expression for the names of some files of a work directory.
type Pattern string

// The patterns.
const (
	Documents Pattern = `^(plan|draft|committing|done)\.json$|` + Results
	TaskFiles Pattern = `^(map|merge|reduce)-\d{5,}\.[A-Z2-7]{26}\.(runs|index|part|parts|part\.lock)$|` +
		`^(draft\.json|\.terasort-commit\.lock)$|` + Results
	RunFiles Pattern = `^(map|merge)-\d{5,}\.[A-Z2-7]{26}\.(runs|index)$`
	Results  Pattern = `^(draft|map|merge|reduce|batch)-\d{5,}\.json$`
)

// Compile returns the regular expression.
func (p Pattern) Compile() *regexp.Regexp { return regexp.MustCompile(string(p)) }

// These stand for a stage only in the names of results.
const (
	// StageDraft is for the map tasks that ran before the plan existed.
	StageDraft metrics.Stage = "draft"
	// StageBatch is for a batch of reduce tasks, with the index of the first.
	StageBatch metrics.Stage = "batch"
)

// A Task identifies one step of a job.
type Task struct {
	Stage metrics.Stage
	Index int
}

func (t Task) formatName() string { return fmt.Sprintf("%s-%05d", t.Stage, t.Index) }

// ResultName returns the name of the document that marks the task as finished.
func (t Task) ResultName() string { return t.formatName() + ".json" }

// NewAttemptName returns a prefix for file names that no other attempt at the task will use.
func (t Task) NewAttemptName() string { return t.formatName() + "." + rand.Text()[:26] }

// A Directory is a work directory.
type Directory struct {
	FS   storage.FS
	Path string
	// MemoryLimit bounds the heap for decoding a document.
	MemoryLimit int64

	// jobID identifies the plan, so that no file of another job is ever used.
	jobID string
	// draftID identifies the draft, for the results of its map tasks. One draft can lead to different plans.
	draftID string
}

// Join returns the path of a file in d.
func (d *Directory) Join(name string) string { return storage.Join(d.Path, name) }

// NewReader returns a reader that opens a file for each read.
func (d *Directory) NewReader(name string, isDirect bool) storage.ClosedFile {
	return storage.ClosedFile{FS: d.FS, Path: d.Join(name), Direct: isDirect}
}

// NewTarget returns the target for writing a file.
func (d *Directory) NewTarget(name string) commit.Target {
	return commit.Target{Path: d.Join(name), Private: true, Task: true}
}

// Contains reports whether a file exists.
func (d *Directory) Contains(name string) (bool, error) {
	_, err := d.FS.Stat(d.Join(name))
	return err == nil, storage.IgnoreMissing(err)
}

// Create creates the directory, if it is missing.
func (d *Directory) Create() error {
	err := d.FS.Mkdir(d.Path, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	parent, _ := storage.Split(d.Path)
	return d.FS.SyncDir(parent)
}

// List returns the names that match pattern, in order.
func (d *Directory) List(pattern Pattern) (names []string, _ error) {
	expression := pattern.Compile()
	entries, err := d.FS.List(d.Path, "")
	for _, entry := range entries {
		if expression.MatchString(entry.Name) {
			names = append(names, entry.Name)
		}
	}
	return names, storage.IgnoreMissing(err)
}

// Remove deletes the files that match pattern, and the leftover files of killed tasks.
func (d *Directory) Remove(pattern Pattern) error {
	commit.RemoveStaleStaging(d.FS, d.Path)
	commit.AbortUploads(d.FS, d.Path, pattern.Compile())
	names, err := d.List(pattern)
	if err != nil {
		return err
	}
	limit := max(maxConcurrentRemovals, storage.RequestLimit(d.FS, d.Path))
	return storage.RunConcurrently(limit, len(names), func(i int) error { return d.removeEntry(names[i]) })
}

// maxConcurrentRemovals is for local files, since freeing a large one waits for the disk.
const maxConcurrentRemovals = 8

func (d *Directory) removeEntry(name string) error {
	err := storage.IgnoreMissing(d.FS.Remove(d.Join(name)))
	if err != nil && strings.HasSuffix(name, BatchExtension) {
		return storage.RemoveAll(d.FS, d.Join(name))
	}
	return err
}

// CheckOwnership rejects a directory without a plan in which another file has
// the name of a document, since Clear would delete it.
func (d *Directory) CheckOwnership() error {
	names, err := d.List(Documents)
	for i := 0; i < len(names) && err == nil; i++ {
		_, err = d.readEnvelope(names[i])
	}
	return storage.IgnoreMissing(err)
}

// Clear deletes all files of a job. A draft is deleted before the runs of its
// results, and the plan before the markers that say how far it had come.
func (d *Directory) Clear() error {
	if err := d.removeDraft(); err != nil {
		return err
	}
	if err := d.Remove(TaskFiles); err != nil {
		return err
	}
	for _, name := range []string{PlanName, CommittingName, DoneName} {
		if err := storage.IgnoreMissing(errors.Join(d.FS.SyncDir(d.Path), d.FS.Remove(d.Join(name)))); err != nil {
			return err
		}
	}
	d.jobID = ""
	d.draftID = ""
	return nil
}

func (d *Directory) removeDraft() error {
	if storage.IsURL(d.Path) { // only a local job has one
		return nil
	}
	if err := d.FS.Remove(d.Join(DraftName)); err != nil {
		return storage.IgnoreMissing(err)
	}
	return d.FS.SyncDir(d.Path)
}

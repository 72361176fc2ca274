package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/terasort/terasort/internal/storage"
)

// A Part is a task output file that the Output of another process can adopt. It is serializable.
type Part struct {
	// Path is the location of the file, unless it is a PendingUpload.
	Path          string                 `json:"-"`
	PendingUpload *storage.PendingUpload `json:"Receipt,omitempty"`
}

// BeginPart starts a task output file. If finalPath is a URL, it is a pending upload
// to that URL. Otherwise, it is written to temporaryPath.
func BeginPart(ctx context.Context, fsys storage.FS, finalPath, temporaryPath string) (*Output, error) {
	if storage.StoreOf(fsys, finalPath) != nil {
		output, err := Begin(ctx, fsys, Target{Path: finalPath, Task: true})
		if err == nil {
			output.isPendingPart = true
		}
		return output, err
	}
	// It is not private, since a hard link may make it a partition of the output.
	return Begin(ctx, fsys, Target{Path: temporaryPath, Task: true})
}

// CommitPart is Commit for an Output from BeginPart.
func (o *Output) CommitPart() (Part, error) {
	if objects, ok := o.committer.(*objectCommitter); ok && o.isPendingPart {
		return Part{PendingUpload: &objects.releaseUploads()[0]}, nil
	}
	return Part{Path: o.target.Path}, o.Commit()
}

// Discard deletes a part that no output will adopt.
func (p Part) Discard(fsys storage.FS) {
	if p.PendingUpload != nil {
		storage.StoreOf(fsys, p.PendingUpload.URL).Abort(*p.PendingUpload)
	} else {
		_ = fsys.Remove(p.Path)
	}
}

// Adopt makes part the file with the given name in a directory, or the only file,
// without copying it, and reports whether that was possible. A directory of objects
// adopts every PendingUpload. The part must be synced, and never be written again.
func (o *Output) Adopt(name string, part Part) bool {
	switch c := o.committer.(type) {
	case *objectCommitter:
		if part.PendingUpload != nil {
			c.adoptUpload(*part.PendingUpload)
			return true
		}
	case *directoryCommitter:
		return c.adoptFile(name, part.Path) == nil
	case *fileCommitter:
		return c.adoptFile(part.Path) == nil
	}
	return false
}

// CanAdopt reports whether a hard link from the output's directory to the local file at path is possible.
func (o *Output) CanAdopt(fsys storage.FS, path string) bool {
	return o.Dir() != "" && probeCommit(fsys, o.Dir(), "link", func(link string) error {
		return fsys.Link(path, link)
	}) == nil
}

// StagingDirectory returns a directory for the temporaryPath of parts, or "" unless
// the output is a local directory. Discard removes it.
func (o *Output) StagingDirectory() string {
	if directory, ok := o.committer.(*directoryCommitter); ok {
		return directory.staging.path
	}
	return ""
}

// MovePart renames a part in the StagingDirectory to the file with the given name
// in the output. Unlike Adopt, it needs no hard links.
func (o *Output) MovePart(name string, part Part) error {
	directory, ok := o.committer.(*directoryCommitter)
	if !ok {
		return fmt.Errorf("moving a part into %q: %w", o.target.Path, errors.ErrUnsupported)
	}
	err := directory.fs.Rename(part.Path, directory.stagedPath(name))
	return o.target.attributeError("create", storage.Join(o.target.Path, name), err)
}

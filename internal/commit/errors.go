package commit

import (
	"errors"
	"io/fs"
	"os"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
)

// ErrOutput marks an I/O error on a job's output, as opposed to its temporary files.
var ErrOutput = errors.New("cannot write the output")

// newPathError returns the error of an operation on the output file at path.
func (t Target) newPathError(op, path string, cause error) error {
	err := &fs.PathError{Op: op, Path: path, Err: cause}
	if t.Task {
		return err
	}
	return fault.New(ErrOutput, "%w", err)
}

// attributeError makes an I/O error name path instead of an unnamed or staged
// file. It also replaces the operation, unless op is "".
func (t Target) attributeError(op, path string, err error) error {
	if errors.Is(err, ErrOutput) {
		return err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = &fs.PathError{Op: linkErr.Op, Path: linkErr.New, Err: linkErr.Err}
	}
	pathErr, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	if op == "" {
		op = pathErr.Op
	}
	return t.newPathError(op, path, pathErr.Err)
}

// wrapFile makes the errors of an unnamed or staged file name its final path.
// A task's file is synced early, since no other work overlaps its last sync.
func (d destination) wrapFile(f storage.File, path string) storage.File {
	if d.target.Task {
		f = storage.SyncEarly(d.fs, f)
	}
	return storage.MapErrors(f, func(err error) error { return d.target.attributeError("", path, err) })
}

// wrapReplaceError adds the path to an error of FS.Inherit or FS.CheckRemovable.
func (t Target) wrapReplaceError(path string, err error) error {
	if _, hasPath := errors.AsType[*fs.PathError](err); hasPath || err == nil {
		return t.attributeError("replace", path, err)
	}
	return t.newPathError("replace", path, err)
}

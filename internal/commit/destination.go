package commit

import (
	"cmp"
	"strings"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
)

// A destination is a Target on a file system. Its methods check what exists there.
type destination struct {
	fs     storage.FS
	target Target
	// path is target.Path with symbolic links resolved.
	path string
}

// withoutReplace returns a destination whose checks reject any existing data.
func (d destination) withoutReplace() destination {
	d.target = Target{Path: d.target.Path}
	return d
}

func (d destination) syncDir(dir string) error { return d.target.syncDir(d.fs, dir) }

func (d destination) newExistsError() error {
	return fault.New(fault.ErrExists, "%s already contains data", d.target.Path)
}

// statOldFile describes the file to replace, and fails if it may not be replaced.
func (d destination) statOldFile() (old storage.Info, exists bool, err error) {
	old, err = d.fs.Stat(d.path)
	switch {
	case err == nil && old.Mode.IsDir() || strings.HasSuffix(d.path, "/"):
		return old, false, fault.New(fault.ErrOptions, "%s is a directory, but the output is one file; "+
			"name a file, or request partitions with --reducers, or with teragen's --parts", d.target.Path)
	case err != nil:
		return old, false, storage.IgnoreMissing(err)
	case old.Size > 0 && !d.target.Replace:
		return old, false, d.newExistsError()
	}
	return old, true, d.target.attributeError("write", d.target.Path, d.fs.CheckWritable(d.path))
}

// statOldDirectory reports whether the output directory exists, and fails if it is a file.
func (d destination) statOldDirectory() (exists bool, _ error) {
	old, err := d.fs.Stat(d.path)
	if err != nil {
		return false, storage.IgnoreMissing(err)
	}
	if !old.Mode.IsDir() {
		return false, fault.New(fault.ErrOptions,
			"%s is a file, but the output is a directory of partitions; use another path", d.target.Path)
	}
	return true, nil
}

// scanOldDirectory fails if the output directory has job files that may not be
// replaced. It also returns the name of an entry that is neither a job file nor
// the directory at stagingPath, if there is one.
func (d destination) scanOldDirectory(stagingPath string) (unrelatedName string, err error) {
	var existsErr error
	err = visitEntries(d.fs, d.path, func(entry storage.Info) error {
		if isJobEntry(entry) {
			if !d.target.Replace {
				existsErr = d.newExistsError()
			}
		} else if storage.Join(d.path, entry.Name) != stagingPath {
			unrelatedName = entry.Name
		}
		return nil
	})
	return unrelatedName, cmp.Or(existsErr, err)
}

// checkOldDirectory rejects an output directory that may not be replaced.
func (d destination) checkOldDirectory() error {
	unrelatedName, err := d.scanOldDirectory("")
	if strings.HasPrefix(unrelatedName, stagingPrefix) {
		return fault.New(fault.ErrOptions,
			"another job is writing to %s; wait for it or, if it has exited, remove %s there",
			d.target.Path, unrelatedName)
	}
	if unrelatedName != "" {
		return fault.New(fault.ErrOptions,
			"output directory %q contains unrelated file %q; remove it or use another directory",
			d.target.Path, unrelatedName)
	}
	return err
}

// checkRemovable rejects an entry that the commit could not replace or delete.
// Errors name displayPath.
func (d destination) checkRemovable(path, displayPath string) error {
	return d.target.wrapReplaceError(displayPath, d.fs.CheckRemovable(path))
}

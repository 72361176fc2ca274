package commit

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/terasort/terasort/internal/storage"
)

// A directoryCommitter writes partitions to a staging directory. It publishes that
// with a rename or an exchange or, where neither is possible, file by file.
type directoryCommitter struct {
	destination
	staging   *stagingDirectory
	openFiles openFileSet
	// closingSlots holds a value for each file that is being synced and closed.
	closingSlots chan struct{}
	// template describes the empty file whose attributes adopted files get. It is nil until the first is adopted.
	template *storage.Info
}

func beginDirectory(dest destination) (committer, error) {
	c := &directoryCommitter{destination: dest, closingSlots: make(chan struct{}, max(1, storage.OpenLimit()/16))}
	if err := c.createStaging(); err != nil {
		c.discard()
		return nil, c.target.attributeError("create", c.target.Path, err)
	}
	return c, nil
}

func (c *directoryCommitter) createStaging() error {
	parent, name := storage.Split(c.path)
	RemoveStaleStaging(c.fs, parent)
	exists, err := c.statOldDirectory()
	if err != nil {
		return err
	}
	if exists {
		RemoveStaleStaging(c.fs, c.path)
		if err := c.finishSwap(); err != nil {
			return err
		}
		if err := c.checkOldDirectory(); err != nil {
			return err
		}
		if err := c.checkJobFilesRemovable(); err != nil {
			return err
		}
		// It may be a mount point, so its parent may be on another device.
		parent = c.path
		name = incomingName
	}
	if err := probeCommit(c.fs, parent, name, func(path string) error { return c.fs.Mkdir(path, 0o777) }); err != nil {
		return err
	}
	if c.staging, err = createStagingDirectory(c.fs, parent); err != nil {
		return err
	}
	return c.fs.Mkdir(c.staging.contentPath, 0o777)
}

// checkJobFilesRemovable rejects an output directory that the commit could not
// empty. _SUCCESS is checked even if it is missing, for the directory's own flags.
func (c *directoryCommitter) checkJobFilesRemovable() error {
	check := func(entry storage.Info) error {
		return c.checkRemovable(storage.Join(c.path, entry.Name), storage.Join(c.target.Path, entry.Name))
	}
	if err := visitEntries(c.fs, c.path, check); err != nil {
		return err
	}
	return check(storage.Info{Name: Success})
}

// stagedPath returns the path that the file with the given name has until the commit.
func (c *directoryCommitter) stagedPath(name string) string {
	return storage.Join(c.staging.contentPath, name)
}

func (c *directoryCommitter) createFile(name string) (storage.File, func() error, error) {
	// Small files are written faster than they are synced, and would otherwise exceed the open file limit.
	c.closingSlots <- struct{}{}
	<-c.closingSlots
	finalPath := storage.Join(c.target.Path, name)
	created, err := createParents(c.fs, c.staging.contentPath, name)
	if err != nil {
		return nil, nil, c.target.attributeError("create", finalPath, err)
	}
	file, err := c.fs.Create(c.stagedPath(name))
	if err != nil {
		return nil, nil, c.target.attributeError("create", finalPath, err)
	}
	file = c.wrapFile(file, finalPath)
	c.openFiles.add(file)
	return file, func() error {
		c.closingSlots <- struct{}{}
		defer func() { <-c.closingSlots }()
		c.openFiles.remove(file)
		if err := cmp.Or(c.target.syncFile(file), file.Close()); err != nil {
			return err
		}
		return c.syncSubdirectories(append(created, c.stagedPath(name)))
	}, nil
}

// syncSubdirectories makes new entries durable, except those of the top directory, which the commit syncs.
func (c *directoryCommitter) syncSubdirectories(entryPaths []string) error {
	for _, path := range entryPaths {
		if parent, _ := storage.Split(path); parent != c.staging.contentPath {
			if err := c.syncDir(parent); err != nil {
				return c.target.attributeError("sync", c.target.Path, err)
			}
		}
	}
	return nil
}

// adoptFile links the file at path under name, with the attributes that a new file
// would inherit from the directory, such as a group and an ACL.
func (c *directoryCommitter) adoptFile(name, path string) error {
	templatePath := storage.Join(c.staging.path, "template")
	if c.template == nil {
		file, err := c.fs.Create(templatePath)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err := cmp.Or(err, file.Close()); err != nil {
			return err
		}
		c.template = &info
	}
	if err := c.fs.Link(path, c.stagedPath(name)); err != nil {
		return err
	}
	if err := c.fs.Inherit(c.stagedPath(name), templatePath, *c.template); err != nil {
		return errors.Join(err, c.fs.Remove(c.stagedPath(name)))
	}
	return nil
}

func (c *directoryCommitter) localDir() string { return c.staging.parent }

func (c *directoryCommitter) checkEmpty() error {
	_, err := c.withoutReplace().scanOldDirectory(c.staging.path)
	return err
}

func (c *directoryCommitter) discard() {
	c.openFiles.closeAll()
	if c.staging != nil {
		c.staging.remove()
	}
}

func (c *directoryCommitter) commit() error {
	return c.target.attributeError("commit", c.target.Path, c.publishDirectory())
}

func (c *directoryCommitter) publishDirectory() error {
	if err := writeContent(c, Success, nil); err != nil {
		return err
	}
	if err := c.syncDir(c.staging.contentPath); err != nil {
		return err
	}
	parent, _ := storage.Split(c.path)
	old, err := c.fs.Stat(c.path)
	if storage.IgnoreMissing(err) != nil {
		return err
	} else if err != nil {
		if err := c.fs.Rename(c.staging.contentPath, c.path); err != nil {
			return err
		}
		return c.syncDir(parent)
	}
	unrelatedName, err := c.scanOldDirectory(c.staging.path)
	if err != nil {
		return err
	}
	if unrelatedName == "" && c.tryExchange(parent, old) {
		err := c.syncDir(parent)
		c.staging.isRetained = err != nil // a crash could still restore the old directory
		return err
	}
	if err := c.fs.Rename(c.staging.contentPath, storage.Join(c.path, incomingName)); err != nil {
		return err
	}
	return c.finishSwap()
}

// tryExchange reports whether it atomically exchanged the staged directory with
// the old one, which is in parent.
func (c *directoryCommitter) tryExchange(parent string, old storage.Info) bool {
	if isWorkingDirectory(c.path) {
		return false
	}
	if c.fs.Inherit(c.staging.contentPath, c.path, old) != nil {
		return false
	}
	if c.staging.parent != parent && c.staging.moveTo(parent) != nil {
		return false
	}
	return c.fs.Exchange(c.staging.contentPath, c.path) == nil
}

// isWorkingDirectory reports whether path may be the working directory, which
// RENAME_EXCHANGE must not replace.
func isWorkingDirectory(path string) bool {
	absolutePath, err := filepath.Abs(path)
	workingDirectory, _ := filepath.Abs(".")
	_, name := storage.Split(path)
	return err != nil || absolutePath == workingDirectory || name == "." || name == ".."
}

// finishSwap replaces the output directory's files with those in its subdirectory
// incomingName or arrivingName, if any. It can be interrupted and retried at any point.
func (c *directoryCommitter) finishSwap() error {
	entries, err := c.fs.List(c.path, "")
	if err != nil || !slices.ContainsFunc(entries, isSwapMarker) {
		return err
	}
	if err := c.syncDir(c.path); err != nil {
		return err
	}
	arrivingPath := storage.Join(c.path, arrivingName)
	if slices.ContainsFunc(entries, func(entry storage.Info) bool { return entry.Name == incomingName }) {
		if err := c.removeJobFiles(); err != nil {
			return err
		}
		if err := c.fs.Rename(storage.Join(c.path, incomingName), arrivingPath); err != nil {
			return err
		}
	}
	if entries, err = c.fs.List(arrivingPath, ""); err != nil {
		return err
	}
	// The syncs order the durable state: the rename, then the partitions, then _SUCCESS.
	for _, movesSuccess := range []bool{false, true} {
		if err := c.syncDir(c.path); err != nil {
			return err
		}
		for _, entry := range entries {
			if (entry.Name == Success) != movesSuccess {
				continue
			}
			err := c.fs.Rename(storage.Join(arrivingPath, entry.Name), storage.Join(c.path, entry.Name))
			if err != nil {
				return err
			}
		}
	}
	return errors.Join(c.syncDir(c.path), c.fs.Remove(arrivingPath), c.syncDir(c.path))
}

// removeJobFiles removes _SUCCESS first, so that Hadoop's readers never accept a
// subset of the old partitions as complete.
func (c *directoryCommitter) removeJobFiles() error {
	if err := storage.IgnoreMissing(c.fs.Remove(storage.Join(c.path, Success))); err != nil {
		return err
	}
	if err := c.syncDir(c.path); err != nil {
		return err
	}
	err := visitEntries(c.fs, c.path, func(entry storage.Info) error {
		if !isJobEntry(entry) {
			return nil
		}
		return c.fs.Remove(storage.Join(c.path, entry.Name))
	})
	if err != nil {
		return err
	}
	return c.syncDir(c.path)
}

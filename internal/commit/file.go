package commit

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/terasort/terasort/internal/storage"
)

// A fileCommitter writes an unnamed file or, where there are none, a file in a
// staging directory. It publishes the file with a link or a rename.
type fileCommitter struct {
	destination
	// file is nil once it is closed.
	file storage.File
	// staging is nil while the file is unnamed.
	staging *stagingDirectory
}

func beginFile(dest destination) (committer, error) {
	c := &fileCommitter{destination: dest}
	if err := c.openFile(); err != nil {
		c.discard()
		return nil, c.target.attributeError("create", c.target.Path, err)
	}
	return c, nil
}

func (c *fileCommitter) openFile() error {
	dir := c.localDir()
	if !c.target.Task {
		RemoveStaleStaging(c.fs, dir)
	}
	old, exists, err := c.statOldFile()
	if err != nil {
		return err
	}
	file, err := c.fs.CreateUnnamed(dir)
	needsStaging := errors.Is(err, errors.ErrUnsupported)
	if err == nil {
		c.file = c.wrapFile(file, c.target.Path)
	} else if !needsStaging {
		return err
	}
	if !c.target.Task {
		if err := c.checkCommit(old, exists, needsStaging); err != nil {
			return err
		}
	}
	if !needsStaging {
		return nil
	}
	if c.staging, err = createStagingDirectory(c.fs, dir); err != nil {
		return err
	}
	if file, err = c.fs.Create(c.staging.contentPath); err != nil {
		return err
	}
	c.file = c.wrapFile(file, c.target.Path)
	return nil
}

// checkCommit rejects an output that publishFile would fail to publish.
func (c *fileCommitter) checkCommit(old storage.Info, exists, needsStaging bool) error {
	checksumPath, err := c.findChecksumFile()
	if err != nil {
		return err
	}
	if checksumPath != "" {
		if err := c.checkRemovable(checksumPath, checksumPath); err != nil {
			return err
		}
	}
	if !exists && !needsStaging { // the commit is one link
		return nil
	}
	if err := c.checkRemovable(c.path, c.target.Path); err != nil {
		return err
	}
	dir, name := storage.Split(c.path)
	return probeCommit(c.fs, dir, name, func(path string) error {
		f, err := c.fs.Create(path)
		if err != nil {
			return err
		}
		if err := f.Close(); err != nil || !exists {
			return err
		}
		return c.inheritAttributes(path, old)
	})
}

func (c *fileCommitter) createFile(string) (storage.File, func() error, error) {
	return c.file, func() error { return c.target.syncFile(c.file) }, nil
}

// adoptFile replaces the empty file with a hard link to path. After a failure,
// the empty file can still be written.
func (c *fileCommitter) adoptFile(path string) error {
	if err := c.linkIntoStaging(); err != nil {
		return err
	}
	linkPath := storage.Join(c.staging.path, "adopted")
	if err := c.fs.Link(path, linkPath); err != nil {
		return err
	}
	if err := c.inheritDefaults(linkPath); err != nil {
		return err
	}
	file, err := c.fs.OpenWritable(linkPath) // Windows syncs no read-only file
	if err != nil {
		return err
	}
	_ = c.file.Close() // it is empty
	c.file = c.wrapFile(file, c.target.Path)
	c.staging.contentPath = linkPath
	return nil
}

// inheritDefaults gives the file at path what the staged one has from its directory,
// such as a group and an ACL. It does nothing if there is an old file, whose attributes
// the commit copies, and which an earlier attempt may have linked to the same file.
func (c *fileCommitter) inheritDefaults(path string) error {
	if _, err := c.fs.Stat(c.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	staged, err := c.fs.Stat(c.staging.contentPath)
	if err != nil {
		return err
	}
	return c.fs.Inherit(path, c.staging.contentPath, staged)
}

// linkIntoStaging gives an unnamed file a name in a new staging directory.
func (c *fileCommitter) linkIntoStaging() error {
	if c.staging != nil {
		return nil
	}
	staging, err := createStagingDirectory(c.fs, c.localDir())
	if err != nil {
		return err
	}
	if err := c.file.Link(staging.contentPath); err != nil {
		staging.remove()
		return err
	}
	c.staging = staging
	return nil
}

func (c *fileCommitter) localDir() string {
	dir, _ := storage.Split(c.path)
	return dir
}

func (c *fileCommitter) checkEmpty() error {
	_, _, err := c.withoutReplace().statOldFile()
	return err
}

func (c *fileCommitter) discard() {
	if c.file != nil {
		_ = c.file.Close()
	}
	if c.staging != nil {
		c.staging.remove()
	}
}

func (c *fileCommitter) commit() error {
	return c.target.attributeError("commit", c.target.Path, c.publishFile())
}

func (c *fileCommitter) publishFile() error {
	old, exists, err := c.statOldFile()
	if err != nil {
		return err
	}
	checksumPath, err := c.findChecksumFile()
	if err != nil {
		return err
	}
	canLinkDirectly := c.staging == nil && !exists && !c.target.Private
	if canLinkDirectly && c.file.Link(c.path) == nil {
		err = c.closeFile()
	} else if err = c.stageFile(old, exists); err == nil {
		err = c.publishStagedFile(exists || c.target.Replace)
	}
	if err != nil {
		return err
	}
	if err := c.syncDir(c.localDir()); err != nil || checksumPath == "" {
		return err
	}
	// Until the new file is durable, the checksums belong to the old one.
	if err := storage.IgnoreMissing(c.fs.Remove(checksumPath)); err != nil {
		return c.target.attributeError("remove", checksumPath, err)
	}
	return c.syncDir(c.localDir())
}

// closeFile syncs the file again: some file systems persist nothing of an
// unnamed file, and its permissions may have changed.
func (c *fileCommitter) closeFile() error {
	file := c.file
	c.file = nil
	return cmp.Or(c.target.syncFile(file), file.Close())
}

// stageFile leaves the file closed in the staging directory, with the
// attributes of the old one if that exists.
func (c *fileCommitter) stageFile(old storage.Info, exists bool) (err error) {
	if err := c.linkIntoStaging(); err != nil {
		return err
	}
	if exists {
		err = c.inheritAttributes(c.staging.contentPath, old)
	} else if c.target.Private {
		err = c.makePrivate(c.staging.contentPath)
	}
	if err != nil {
		return err
	}
	return c.closeFile()
}

func (c *fileCommitter) inheritAttributes(path string, old storage.Info) error {
	return c.target.wrapReplaceError(c.target.Path, c.fs.Inherit(path, c.path, old))
}

// makePrivate sets mode 0600, unless the file system has fixed modes.
func (c *fileCommitter) makePrivate(path string) error {
	err := c.fs.Inherit(path, "", storage.Info{Mode: 0o600})
	if _, isDenied := errors.AsType[*storage.ReplaceError](err); isDenied {
		return nil
	}
	return err
}

// publishStagedFile gives the staged file its name. Unless it may replace one,
// it uses a link, which cannot overwrite a file that appeared since the last check.
func (c *fileCommitter) publishStagedFile(replace bool) error {
	if !replace {
		if err := c.fs.Link(c.staging.contentPath, c.path); errors.Is(err, fs.ErrExist) {
			return c.newExistsError()
		} else if err == nil {
			return nil
		}
	}
	return c.fs.Rename(c.staging.contentPath, c.path)
}

// findChecksumFile returns the path of Hadoop's checksum file for the output,
// which would make Hadoop reject the new content, or "" if there is none.
func (c *fileCommitter) findChecksumFile() (string, error) {
	const magic = "crc\x00"
	dir, name := storage.Split(c.path)
	path := storage.Join(dir, "."+name+".crc")
	info, err := c.fs.Stat(path)
	if err != nil || !info.Mode.IsRegular() || info.Size < int64(len(magic)) {
		return "", nil //nolint:nilerr // the name may be too long to exist
	}
	f, err := c.fs.Open(path)
	if errors.Is(err, fs.ErrPermission) { // it cannot be identified
		return "", nil
	} else if err != nil {
		return "", err
	}
	prefix := make([]byte, len(magic))
	if err := cmp.Or(storage.ReadAtLeast(f, prefix, 0, len(prefix)), f.Close()); err != nil || string(prefix) != magic {
		return "", err
	}
	return path, nil
}

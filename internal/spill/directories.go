package spill

import (
	"errors"
	"slices"
	"sync"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
)

// Directories are where a sort puts its temporary files. They are chosen and
// tested on first use, so a sort that fits in memory needs none.
type Directories struct {
	FS storage.FS
	// Requested are the user's directories, if any.
	Requested []string
	// OutputDirectory is one of the defaults, unless it is empty.
	OutputDirectory string

	once          sync.Once
	paths         []string
	err           error
	canPunchHoles bool
}

// List returns the directories.
func (d *Directories) List() ([]string, error) {
	d.once.Do(func() {
		d.canPunchHoles = true
		d.paths = d.Requested
		for _, path := range d.Requested {
			if err := d.testDirectory(path); err != nil {
				d.err = fault.New(fault.ErrOptions, "cannot create temporary files in %s: %w", path, errors.Unwrap(err))
			}
		}
		if len(d.paths) == 0 {
			var path string
			path, d.err = storage.FindTempDir(d.FS, d.OutputDirectory, d.testDirectory)
			d.paths = []string{path}
		}
	})
	return d.paths, d.err
}

func (d *Directories) testDirectory(path string) error {
	file, err := d.FS.Scratch(path)
	if err != nil {
		return err
	}
	d.canPunchHoles = d.canPunchHoles && file.Punch(0, int64(d.FS.Alignment())) == nil
	return file.Close()
}

// CanPunchHoles reports whether all directories can free parts of a file. List must have succeeded.
func (d *Directories) CanPunchHoles() bool { return d.canPunchHoles }

// CreateScratchFile creates an unnamed file in the first directory.
func (d *Directories) CreateScratchFile() (storage.File, error) {
	paths, err := d.List()
	if err != nil {
		return nil, err
	}
	return d.FS.Scratch(paths[0])
}

// CreateSpillFile is a Config.CreateFile for unnamed files.
func (d *Directories) CreateSpillFile(number int) (*File, error) {
	paths, err := d.List()
	if err != nil {
		return nil, err
	}
	path := paths[number%len(paths)]
	data, err := d.FS.Scratch(path)
	if err != nil {
		return nil, err
	}
	index, err := d.FS.Scratch(path)
	if err != nil {
		return nil, errors.Join(err, data.Close())
	}
	// What was read back has passed its checksums, so an error of Close loses nothing.
	return &File{Data: data, Index: index, Close: func() {
		_ = data.Close()
		_ = index.Close()
	}}, nil
}

// HasAmpleSpace reports whether each directory is on a disk with several times size bytes free.
func (d *Directories) HasAmpleSpace(size int64) bool {
	paths, err := d.List()
	return err == nil && !slices.ContainsFunc(paths, func(path string) bool {
		volume, err := d.FS.Volume(path)
		return err != nil || !volume.HasAmpleSpace(size)
	})
}

// IsHalfFull reports whether spills of spilledSize bytes take more than what is
// still free, less reservedSize.
func (d *Directories) IsHalfFull(spilledSize, reservedSize int64) bool {
	paths, err := d.List()
	if err != nil {
		return false
	}
	volume, err := d.FS.Volume(paths[0])
	return err == nil && volume.Free < spilledSize/int64(len(paths))+reservedSize
}

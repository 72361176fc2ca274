// Package storage is the engine's only access to files and objects.
//
// [FS] is the interface. [Local] implements it on the operating system, and
// [Resolve] adds the URLs of a backend of the public package sortengine/storage.
// Package storagetest has an implementation that injects faults.
//
// An operation that a file system does not support returns
// [errors.ErrUnsupported], and the caller falls back to another.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

// An FS is a file system. It is safe for concurrent use.
type FS interface {
	// Alignment returns the alignment of direct I/O in bytes, a power of two.
	Alignment() int

	// Stat describes path, following symbolic links.
	Stat(path string) (Info, error)
	// List describes, in name order, the entries of dir that start with prefix.
	List(dir, prefix string) ([]Info, error)
	// Glob returns the paths that match a shell pattern, in order.
	Glob(pattern string) ([]string, error)
	// Resolve follows symbolic links to a path that need not exist.
	Resolve(path string) (string, error)
	// Volume describes the device that contains dir.
	Volume(dir string) (Volume, error)

	// Open opens a regular file for reading.
	Open(path string) (File, error)
	// OpenWritable opens an existing local file for reading and writing.
	OpenWritable(path string) (File, error)
	// Create creates a file that must not exist yet.
	Create(path string) (File, error)
	// CreateUnnamed creates a file in dir that is deleted on Close unless it is linked.
	CreateUnnamed(dir string) (File, error)
	// Scratch creates a private file in dir that is deleted on Close or when the process exits.
	Scratch(dir string) (File, error)
	// OpenStream opens a pipe or device with os.O_RDONLY or os.O_WRONLY.
	OpenStream(ctx context.Context, path string, flag int) (io.ReadWriteCloser, error)

	// Mkdir creates a directory whose parent exists.
	Mkdir(path string, perm fs.FileMode) error
	// Remove deletes a file or an empty directory.
	Remove(path string) error
	// Rename replaces a file or an empty directory atomically.
	Rename(from, to string) error
	// Link creates a hard link at to, which must not exist.
	Link(from, to string) error
	// Exchange swaps two directories atomically.
	Exchange(a, b string) error
	// CheckWritable fails if the user may not write to the file at path.
	CheckWritable(path string) error
	// CheckRemovable returns a *ReplaceError if the entry at path, which need
	// not exist, cannot be removed or replaced even in a writable directory.
	CheckRemovable(path string) error
	// Inherit gives path the mode of old and, unless oldPath is "", the owner,
	// group, ACLs and extended attributes of the file there. It returns a
	// *ReplaceError if one of them is denied.
	Inherit(path, oldPath string, old Info) error
	// SyncDir makes the changes to dir's entries durable.
	SyncDir(dir string) error
	// Lock creates path and locks it until the result is closed or the
	// process exits. It returns ErrLocked if path is already locked.
	Lock(path string) (io.Closer, error)
	// LockDomain identifies the processes that see the locks taken in dir.
	LockDomain(dir string) LockDomain
}

// A LockDomain is a set of processes whose locks on a directory exclude each
// other. With FUSE, or NFS with local locks, each mount is a domain of its own.
type LockDomain struct {
	ID string
	// IsGlobal is set if ID is the same for all mounts and after a reboot.
	IsGlobal bool
}

// ErrLocked reports a lock that is held elsewhere.
var ErrLocked = errors.New("in use by another process")

// A File is an open regular file. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (Info, error)
	Sync() error
	Truncate(size int64) error

	// Direct makes I/O bypass the page cache where it can. From then on,
	// offsets and lengths must be multiples of the FS's alignment.
	Direct()
	// Cached reports whether most of a range is in the page cache.
	Cached(offset, length int64) bool
	// Allocate reserves space for a range, growing the file.
	Allocate(offset, length int64) error
	// Punch frees the space of a range.
	Punch(offset, length int64) error
	// Map maps a range into memory for reading.
	Map(offset int64, length int) (Mapping, error)
	// Link gives an unnamed file a path, which must not exist.
	Link(path string) error
}

// A Mapping is a range of a file in memory. It outlives the file's Close.
type Mapping interface {
	io.Closer
	Bytes() []byte
	// Populate makes the range resident with one system call.
	Populate()
}

// Info describes a file.
type Info struct {
	Name string
	Size int64
	Mode fs.FileMode
	// Version differs whenever the content may: the inode number and ctime,
	// or an ETag. Compare it with IsSameVersion.
	Version string
	Owner   int
	Group   int
	// LinkCount is the number of hard links, or 0 if that is unknown.
	LinkCount int
	// Generated marks a file, such as those in /proc, whose Size is not that of its content.
	Generated bool
}

// A Volume is a device that stores files.
type Volume struct {
	// ID is equal for directories that share their free space.
	ID       uint64
	Free     int64
	InMemory bool
}

// ReadAtLeast fills p[:minLength] from offset; the rest of p only aligns
// the read and may extend past the end of the file.
func ReadAtLeast(r io.ReaderAt, p []byte, offset int64, minLength int) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case n < minLength:
		return io.ErrUnexpectedEOF
	}
	return nil
}

// RemoveAll deletes a directory recursively. A missing entry is not an error.
func RemoveAll(fsys FS, dir string) error {
	entries, err := fsys.List(dir, "")
	for _, entry := range entries {
		path := Join(dir, entry.Name)
		removeErr := fsys.Remove(path)
		if removeErr != nil && entry.Mode.IsDir() {
			removeErr = RemoveAll(fsys, path)
		}
		err = errors.Join(err, IgnoreMissing(removeErr))
	}
	if err == nil {
		err = fsys.Remove(dir)
	}
	return IgnoreMissing(err)
}

// IgnoreMissing returns err unless it wraps fs.ErrNotExist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

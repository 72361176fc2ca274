//go:build linux || darwin

package storage

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Volume implements FS.
func (Local) Volume(dir string) (Volume, error) {
	var fsStat unix.Statfs_t
	var stat unix.Stat_t
	if err := errors.Join(unix.Statfs(dir, &fsStat), unix.Stat(dir, &stat)); err != nil {
		return Volume{}, wrapPathError("statfs", dir, err)
	}
	v := Volume{ID: computeVolumeID(dir, &fsStat, &stat), Free: math.MaxInt64, InMemory: isInMemory(&fsStat)}
	if fsStat.Blocks > 0 { // some file systems report no block counts
		v.Free = int64(fsStat.Bavail * blockSize(&fsStat))
	}
	return v, nil
}

// CheckWritable implements FS.
func (Local) CheckWritable(path string) error {
	return wrapPathError("write", path, unix.Access(path, unix.W_OK))
}

// SyncDir implements FS.
func (Local) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil // the directory is writable but not readable
	}
	if err != nil {
		return err
	}
	if err = f.Sync(); errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // this file system cannot sync a directory
	}
	return errors.Join(err, f.Close())
}

// createUnlinked creates a file in dir and unlinks it immediately.
func createUnlinked(dir string) (File, error) {
	f, err := os.CreateTemp(dir, ".spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &localFile{File: f}, nil
}

// OpenLimit returns how many files the process may have open.
func OpenLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// FileSizeLimit returns the size of the largest file that the process may write.
func FileSizeLimit() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) != nil {
		return math.MaxInt64
	}
	return int64(min(limit.Cur, math.MaxInt64))
}

func wrapPathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

func readLinkCount(info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Nlink)
	}
	return 0
}

package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// Local is the operating system's file system.
type Local struct{}

// Alignment implements FS.
func (Local) Alignment() int { return 4096 }

// Stat implements FS.
func (Local) Stat(path string) (Info, error) {
	info, err := convertFileInfo(os.Stat(path))
	info.Generated = err == nil && info.Mode.IsRegular() && info.Size%4096 == 0 && isGenerated(path)
	return info, err
}

func convertFileInfo(fi fs.FileInfo, err error) (Info, error) {
	if err != nil {
		return Info{}, err
	}
	info := Info{Name: fi.Name(), Size: fi.Size(), Mode: fi.Mode()}
	info.Version, info.Owner, info.Group = readIdentity(fi)
	info.LinkCount = readLinkCount(fi)
	return info, nil
}

// List implements FS. A dangling symbolic link is listed as a link.
func (l Local) List(dir, prefix string) ([]Info, error) { return l.ListUpTo(dir, prefix, math.MaxInt) }

// ListUpTo is List, but fails with ErrTooLarge beyond maxCount entries.
func (l Local) ListUpTo(dir, prefix string, maxCount int) ([]Info, error) {
	f, err := os.Open(dir + "/.") // with the suffix, a FIFO fails instead of blocking
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var infos []Info
	for err == nil { // in batches, since prefix may select a few of millions
		var entries []fs.DirEntry
		entries, err = f.ReadDir(1024)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), prefix) {
				continue
			}
			info, err := l.Stat(Join(dir, entry.Name()))
			if err != nil {
				info = Info{Name: entry.Name(), Mode: entry.Type()}
			}
			infos = append(infos, info)
		}
		if len(infos) > maxCount {
			return nil, &fs.PathError{Op: "list", Path: dir, Err: ErrTooLarge}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return infos, err
}

// Glob implements FS.
func (Local) Glob(pattern string) ([]string, error) { return filepath.Glob(pattern) }

// Resolve implements FS.
func (Local) Resolve(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		dir, name := Split(path)
		target, err := os.Readlink(Join(dir, name))
		if err != nil {
			return path, nil //nolint:nilerr // not a link; any other error recurs when path is used
		}
		path = target
		if !filepath.IsAbs(target) {
			path = Join(dir, target)
		}
	}
	return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
}

// Open implements FS.
func (Local) Open(path string) (File, error) {
	f, err := openForReading(path)
	if err != nil {
		return nil, err
	}
	return &localFile{File: f}, nil
}

// OpenWritable implements FS.
func (Local) OpenWritable(path string) (File, error) { return openLocal(path, os.O_RDWR, 0) }

// Create implements FS.
func (Local) Create(path string) (File, error) {
	return openLocal(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
}

// CreateUnnamed implements FS.
func (Local) CreateUnnamed(dir string) (File, error) {
	if !canLinkUnnamed(dir) {
		return nil, errors.ErrUnsupported
	}
	return openUnnamed(dir, 0o666)
}

// Scratch implements FS.
func (Local) Scratch(dir string) (File, error) {
	f, err := openUnnamed(dir, 0o600)
	if errors.Is(err, errors.ErrUnsupported) {
		f, err = createUnlinked(dir)
	}
	if err != nil {
		return nil, err
	}
	return wrapScratchErrors(f, dir), nil
}

// OpenStream implements FS. Opening a FIFO waits for its other end.
func (Local) OpenStream(ctx context.Context, path string, flag int) (io.ReadWriteCloser, error) {
	type result struct {
		f   *os.File
		err error
	}
	opened := make(chan result)
	go func() {
		f, err := os.OpenFile(path, flag, 0)
		select {
		case opened <- result{f, err}:
		case <-ctx.Done():
			_ = f.Close()
		}
	}()
	select {
	case r := <-opened:
		return r.f, r.err
	case <-ctx.Done():
		// Opening both ends of the FIFO unblocks the pending open.
		if f, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			_ = f.Close()
		}
		return nil, context.Cause(ctx)
	}
}

// Mkdir implements FS.
func (Local) Mkdir(path string, perm fs.FileMode) error { return os.Mkdir(path, perm) }

// Remove implements FS.
func (Local) Remove(path string) error { return os.Remove(path) }

// Rename implements FS.
func (Local) Rename(from, to string) error { return os.Rename(from, to) }

// Link implements FS.
func (Local) Link(from, to string) error { return os.Link(from, to) }

// Lock implements FS.
func (Local) Lock(path string) (io.Closer, error) {
	lock := flock.New(path)
	isAcquired, err := lock.TryLock()
	if err == nil && !isAcquired {
		err = &fs.PathError{Op: "lock", Path: path, Err: ErrLocked}
	} else if errors.Is(err, syscall.ENOLCK) { // as on NFS without a lock manager
		err = &fs.PathError{Op: "lock", Path: path, Err: errors.ErrUnsupported}
	}
	return lock, err
}

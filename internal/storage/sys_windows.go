package storage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/windows"
)

func readIdentity(fi fs.FileInfo) (version string, owner, group int) {
	return fmt.Sprint(fi.ModTime().UnixNano()), -1, -1
}

// Volume implements FS.
func (Local) Volume(dir string) (Volume, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return Volume{}, err
	}
	name, err := windows.UTF16PtrFromString(abs)
	if err != nil {
		return Volume{}, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return Volume{ID: xxhash.Sum64String(strings.ToUpper(filepath.VolumeName(abs))), Free: int64(free)}, err
}

// CheckWritable implements FS. Windows itself rejects replacing a read-only file.
func (Local) CheckWritable(string) error { return nil }

// CheckRemovable implements FS.
func (Local) CheckRemovable(string) error { return nil }

// Inherit implements FS. Of the mode, Windows has only the read-only attribute.
func (Local) Inherit(path, _ string, old Info) error { return os.Chmod(path, old.Mode.Perm()) }

// LockDomain implements FS. Windows forwards locks to the server.
func (Local) LockDomain(string) LockDomain { return LockDomain{ID: "windows", IsGlobal: true} }

func hasTransientInodes(string) bool { return false }

// SyncDir implements FS. Windows cannot sync a directory.
func (Local) SyncDir(string) error { return nil }

// Exchange implements FS.
func (Local) Exchange(_, _ string) error { return errors.ErrUnsupported }

func createUnlinked(dir string) (File, error) {
	const flag = os.O_RDWR | os.O_CREATE | os.O_EXCL | windows.O_FILE_FLAG_DELETE_ON_CLOSE
	return openLocal(Join(dir, ".spill-"+rand.Text()), flag, 0o600)
}

// FileSizeLimit returns the size of the largest file that the process may write.
func FileSizeLimit() int64 { return math.MaxInt64 }

// OpenLimit returns how many files the process may have open.
func OpenLimit() int { return math.MaxInt32 }

// readLinkCount returns 0, since the count needs an open handle.
func readLinkCount(fs.FileInfo) int { return 0 }

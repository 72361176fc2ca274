package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func readIdentity(fi fs.FileInfo) (version string, owner, group int) {
	st := fi.Sys().(*syscall.Stat_t)
	text := append(strconv.AppendUint(make([]byte, 0, 48), st.Ino, 10), '@')
	return string(strconv.AppendInt(text, st.Ctim.Nano(), 10)), int(st.Uid), int(st.Gid)
}

// openForReading is os.Open without the attempt to add the file to the network
// poller, which takes five system calls and fails for a regular file.
func openForReading(path string) (*os.File, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, wrapPathError("open", path, err)
		}
	}
}

func isInMemory(st *unix.Statfs_t) bool {
	return uint32(st.Type) == unix.TMPFS_MAGIC || uint32(st.Type) == unix.RAMFS_MAGIC
}

// generatedFileTypes are the file systems whose content the kernel generates on each read.
var generatedFileTypes = []uint32{
	unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC,
	unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC,
}

func isGenerated(path string) bool {
	return slices.Contains(generatedFileTypes, readFileSystemType(path))
}

// Exchange implements FS.
func (Local) Exchange(a, b string) error {
	return wrapPathError("exchange", b, unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE))
}

// canLinkUnnamed excludes FUSE, where a server may accept O_TMPFILE and then reject the link.
func canLinkUnnamed(dir string) bool { return readFileSystemType(dir) != unix.FUSE_SUPER_MAGIC }

func openUnnamed(dir string, perm fs.FileMode) (File, error) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		return nil, errors.ErrUnsupported // Link would fail
	}
	f, err := openLocal(dir, os.O_RDWR|unix.O_TMPFILE, perm)
	if errors.Is(err, unix.EISDIR) { // a kernel without O_TMPFILE
		return nil, errors.ErrUnsupported
	}
	return f, err
}

// callOnDescriptor runs a system call on f's descriptor.
func callOnDescriptor(f *os.File, op string, call func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	err = conn.Control(func(fd uintptr) {
		for result = unix.EINTR; errors.Is(result, unix.EINTR); {
			result = call(int(fd))
		}
	})
	return wrapPathError(op, f.Name(), cmp.Or(err, result))
}

func descriptorPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

func (f *localFile) Link(path string) error {
	return callOnDescriptor(f.File, "link", func(fd int) error {
		return unix.Linkat(unix.AT_FDCWD, descriptorPath(fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	})
}

func (f *localFile) Allocate(offset, length int64) error {
	return callOnDescriptor(f.File, "allocate", func(fd int) error { return unix.Fallocate(fd, 0, offset, length) })
}

func (f *localFile) Punch(offset, length int64) error {
	return callOnDescriptor(f.File, "punch", func(fd int) error {
		return unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
	})
}

func (f *localFile) Cached(offset, length int64) bool {
	var stat unix.Cachestat_t
	err := callOnDescriptor(f.File, "cachestat", func(fd int) error {
		return unix.Cachestat(uint(fd), &unix.CachestatRange{Off: uint64(offset), Len: uint64(length)}, &stat, 0)
	})
	// Without cachestat, buffered I/O is the safe default.
	return err != nil || int64(stat.Cache)*int64(os.Getpagesize()) > length/2
}

func setDirect(f *os.File, enable bool) bool {
	return callOnDescriptor(f, "fcntl", func(fd int) error {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil {
			return err
		}
		flags &^= unix.O_DIRECT
		if enable {
			flags |= unix.O_DIRECT
		}
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags)
		return err
	}) == nil
}

// writeBack waits for the last write-back of f and starts the next.
func writeBack(f *os.File) error {
	err := callOnDescriptor(f, "write", func(fd int) error {
		return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE)
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return f.Sync()
	}
	return err
}

// populatePages is only a hint: without it, pages fault in one by one.
func populatePages(mem []byte) { _ = unix.Madvise(mem, unix.MADV_POPULATE_READ) }

// reopenPipe opens f's pipe again. The new descriptor can be non-blocking, and so
// interruptible, without affecting other processes that share f.
func reopenPipe(f *os.File, flag int) (pipe *os.File, err error) {
	const capacity = 1 << 20 // the maximum for an unprivileged process
	err = callOnDescriptor(f, "open", func(fd int) (err error) {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, capacity)
		pipe, err = os.OpenFile(descriptorPath(fd), flag|unix.O_NONBLOCK, 0)
		return err
	})
	return pipe, err
}

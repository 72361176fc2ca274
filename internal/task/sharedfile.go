package task

import (
	"cmp"
	"io"
	"sync"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// The batches of one partition append to a shared file, which the commit then
// links as the output. No late attempt can modify that output, because:
//
//   - A shared file has one writer at a time: the process that created it, or
//     one that has acquired its lock in the same lock domain, and so outlived that.
//   - The writer appends a batch only if the batch is unfinished, and the result of
//     the preceding batch is in that file.
//   - The commit links a file only if the results of all its batches are in it,
//     and a result is saved after its last write.
//
// Any other attempt writes a new file, and the commit then copies.

// A sharedFile is a shared file of which this process is the only writer.
type sharedFile struct {
	// lock is nil, and lockDomain empty, if no other process can become the writer.
	lock       io.Closer
	lockDomain string
	// version is that after the last batch, or empty if another process wrote an earlier one.
	version      string
	wasTakenOver bool
}

// sharedFiles are those of one process, by name.
type sharedFiles map[string]*sharedFile

func lockSharedFile(dir *workdir.Directory, name string) *sharedFile {
	lock, err := dir.FS.Lock(dir.Join(name + workdir.LockExtension))
	if err != nil {
		return new(sharedFile)
	}
	return &sharedFile{lock: lock, lockDomain: dir.FS.LockDomain(dir.Path).ID}
}

// acquireFile reports whether this process is, or has now become, the writer of the file of a result.
func (files sharedFiles) acquireFile(dir *workdir.Directory, result *workdir.BatchResult) bool {
	name := result.Outputs[0].File
	if files[name] != nil {
		return true
	}
	if result.LockDomain != dir.FS.LockDomain(dir.Path).ID {
		return false
	}
	file := lockSharedFile(dir, name)
	if file.lock == nil {
		return false
	}
	file.wasTakenOver = true
	files[name] = file
	return true
}

// unlockAll must follow the last batch.
func (files sharedFiles) unlockAll() {
	for _, file := range files {
		if file.lock != nil {
			_ = file.lock.Close()
			file.lock = nil
		}
	}
}

// An appendedFile presents the end of a file as a file of its own. For direct I/O,
// that starts at an aligned offset, with padding in place of the existing bytes.
type appendedFile struct {
	storage.File
	origin, paddingSize int64
	// preallocatedSize is what the first allocation takes. The caller must truncate the file at its end.
	preallocatedSize, allocatedSize int64

	// firstBlock takes the writes to a block with padding. It is empty if there is none.
	mu         sync.Mutex
	firstBlock []byte
}

func newAppendedFile(file storage.File, size int64, alignment int) *appendedFile {
	origin := budget.RoundDown(size, alignment)
	return &appendedFile{
		File: file, origin: origin, paddingSize: size - origin,
		firstBlock: make([]byte, budget.RoundUp(size, alignment)-origin),
	}
}

func (f *appendedFile) WriteAt(p []byte, offset int64) (int, error) {
	bufferedSize := 0
	if offset < int64(len(f.firstBlock)) {
		f.mu.Lock()
		bufferedSize = copy(f.firstBlock[offset:], p)
		f.mu.Unlock()
	}
	if bufferedSize == len(p) {
		return len(p), nil
	}
	n, err := f.File.WriteAt(p[bufferedSize:], f.origin+offset+int64(bufferedSize))
	return bufferedSize + n, err
}

func (f *appendedFile) Allocate(offset, length int64) error {
	if offset+length <= f.allocatedSize {
		return nil
	}
	f.allocatedSize = max(offset+length, f.preallocatedSize)
	return f.File.Allocate(f.origin+offset, f.allocatedSize-offset)
}

func (f *appendedFile) Truncate(size int64) error {
	return f.File.Truncate(f.origin + max(size, f.paddingSize))
}

// writeFirstBlock completes the file at path, whose presented size is size. It
// uses a descriptor without direct I/O, and syncs the whole file.
func (f *appendedFile) writeFirstBlock(fsys storage.FS, path string, size int64) error {
	file, err := fsys.OpenWritable(path)
	if err != nil {
		return err
	}
	data := f.firstBlock[f.paddingSize:min(size, int64(len(f.firstBlock)))]
	n, err := file.WriteAt(data, f.origin+f.paddingSize)
	if err == nil && n < len(data) {
		err = io.ErrShortWrite
	}
	return cmp.Or(err, file.Sync(), file.Close())
}

// A fileTarget is the output.Target of one open file, which its caller completes.
type fileTarget struct{ file storage.File }

func (fileTarget) Stream() io.Writer { return nil }

func (t fileTarget) Create(string) (storage.File, func() error, error) {
	return t.file, func() error { return nil }, nil
}

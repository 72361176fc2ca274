// Package storagetest provides an in-memory file system that injects faults:
// failed operations, a full disk, unsupported operations and power loss.
package storagetest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/terasort/terasort/internal/storage"
	remote "github.com/terasort/terasort/sortengine/storage"
)

// FS implements storage.FS. Set its fields only while it is not in use.
type FS struct {
	// Router is empty. It makes an FS a valid value of sortengine.Options.Storage.
	remote.Router

	// BlockSize is the allocation size and the alignment, which files in direct mode enforce.
	BlockSize int
	// Capacity is the size of the disk, or 0 for no limit.
	Capacity int64
	// Unsupported names the operations that return errors.ErrUnsupported.
	Unsupported []string
	// Before, if set, is called before each operation, and can make it fail.
	// A read or write that fails with ErrShort transfers half and succeeds.
	Before func(op, path string) error
	// AfterRead, if set, can corrupt the bytes that were read.
	AfterRead func(path string, p []byte)

	mu           sync.Mutex
	root         *node
	changes      []*change
	openCount    int
	maxOpenCount int
	usedBytes    int64
	peakBytes    int64
}

// ErrShort makes a read or write transfer half of its bytes when Before returns it.
var ErrShort = errors.New("short transfer")

type node struct {
	mode           fs.FileMode
	children       map[string]*node
	data           []byte
	synced         []byte
	allocated      map[int64]bool
	version        int
	referenceCount int // names and open files
	isLocked       bool
}

// A change is an atomic edit of directories, which a crash may undo until one
// of them is synced.
type change struct {
	edits     []edit
	isDurable bool
}

type edit struct {
	dir    *node
	name   string
	target *node // nil removes the name
}

// New returns an empty file system.
func New(blockSize int) *FS { return &FS{BlockSize: blockSize, root: newDir(0o755)} }

func newDir(perm fs.FileMode) *node {
	return &node{mode: fs.ModeDir | perm, children: map[string]*node{}}
}

// runOperation runs one operation, unless it is unsupported or made to fail.
func (m *FS) runOperation(op, name string, f func() error) (err error) {
	if slices.Contains(m.Unsupported, op) {
		err = errors.ErrUnsupported
	} else if m.Before != nil {
		err = m.Before(op, name)
	}
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		err = f()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// findEntry returns the entry for a path, whose node may be nil.
func (m *FS) findEntry(fullPath string) (edit, error) {
	e := edit{target: m.root}
	for name := range strings.FieldsFuncSeq(path.Clean("/"+fullPath), func(r rune) bool { return r == '/' }) {
		if e.target == nil || e.target.children == nil {
			return edit{}, fs.ErrNotExist
		}
		e = edit{e.target, name, e.target.children[name]}
	}
	return e, nil
}

func (m *FS) findExisting(name string) (edit, error) {
	e, err := m.findEntry(name)
	if err == nil && e.target == nil {
		err = fs.ErrNotExist
	}
	return e, err
}

func (m *FS) applyEdits(edits ...edit) {
	m.changes = append(m.changes, &change{edits: edits})
	var old []*node
	for _, e := range edits {
		old = append(old, e.dir.children[e.name])
		delete(e.dir.children, e.name)
		if e.target != nil {
			e.dir.children[e.name] = e.target
			e.target.referenceCount++
		}
	}
	for _, n := range old {
		m.releaseNode(n)
	}
}

func (m *FS) releaseNode(n *node) {
	if n != nil {
		n.referenceCount--
		if n.referenceCount == 0 {
			m.usedBytes -= int64(len(n.allocated) * m.BlockSize)
			n.allocated = nil
		}
	}
}

func (m *FS) addEntry(name string, n *node) error {
	e, err := m.findEntry(name)
	if err == nil && e.target != nil {
		return fs.ErrExist
	} else if err == nil {
		m.applyEdits(edit{e.dir, e.name, n})
	}
	return err
}

func (n *node) describeAs(name string) storage.Info {
	return storage.Info{
		Name:    path.Base(name),
		Size:    int64(len(n.data)),
		Mode:    n.mode,
		Version: strconv.Itoa(n.version),
	}
}

// Alignment implements storage.FS.
func (m *FS) Alignment() int { return m.BlockSize }

// runOnEntry runs an operation on an existing path.
func (m *FS) runOnEntry(op, name string, f func(edit) error) error {
	return m.runOperation(op, name, func() error {
		e, err := m.findExisting(name)
		if err != nil {
			return err
		}
		return f(e)
	})
}

// Stat implements storage.FS.
func (m *FS) Stat(name string) (info storage.Info, err error) {
	err = m.runOnEntry("stat", name, func(e edit) error {
		info = e.target.describeAs(name)
		return nil
	})
	return info, err
}

// List implements storage.FS.
func (m *FS) List(dir, prefix string) (infos []storage.Info, err error) {
	err = m.runOnEntry("list", dir, func(e edit) error {
		for _, name := range slices.Sorted(maps.Keys(e.target.children)) {
			if strings.HasPrefix(name, prefix) {
				infos = append(infos, e.target.children[name].describeAs(name))
			}
		}
		return nil
	})
	return infos, err
}

// Glob implements storage.FS.
func (m *FS) Glob(pattern string) ([]string, error) {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Contents())), func(name string) bool {
		matches, _ := path.Match(pattern, name)
		return !matches
	}), nil
}

// Resolve implements storage.FS.
func (*FS) Resolve(name string) (string, error) { return name, nil }

// Volume implements storage.FS. Paths under /ram count as memory.
func (m *FS) Volume(dir string) (v storage.Volume, err error) {
	err = m.runOnEntry("volume", dir, func(edit) error {
		v.Free = cmp.Or(m.Capacity, math.MaxInt64) - m.usedBytes
		v.InMemory = strings.HasPrefix(dir, "/ram")
		return nil
	})
	return v, err
}

// Open implements storage.FS.
func (m *FS) Open(name string) (f storage.File, err error) {
	err = m.runOnEntry("open", name, func(e edit) error {
		f = m.newFile(name, e.target)
		return nil
	})
	return f, err
}

// OpenWritable implements storage.FS.
func (m *FS) OpenWritable(name string) (storage.File, error) { return m.Open(name) }

// Create implements storage.FS.
func (m *FS) Create(name string) (f storage.File, err error) {
	err = m.runOperation("create", name, func() error {
		n := &node{mode: 0o644}
		if err := m.addEntry(name, n); err != nil {
			return err
		}
		f = m.newFile(name, n)
		return nil
	})
	return f, err
}

// CreateUnnamed implements storage.FS. In hooks, the file is dir/#unnamed.
func (m *FS) CreateUnnamed(dir string) (storage.File, error) { return m.createUnnamed("unnamed", dir) }

// Scratch implements storage.FS. In hooks, the file is dir/#scratch.
func (m *FS) Scratch(dir string) (storage.File, error) { return m.createUnnamed("scratch", dir) }

func (m *FS) createUnnamed(op, dir string) (f storage.File, err error) {
	err = m.runOnEntry(op, dir, func(edit) error {
		f = m.newFile(path.Join(dir, "#"+op), &node{mode: 0o644})
		return nil
	})
	return f, err
}

// OpenStream implements storage.FS.
func (*FS) OpenStream(context.Context, string, int) (io.ReadWriteCloser, error) {
	return nil, errors.ErrUnsupported
}

// Mkdir implements storage.FS.
func (m *FS) Mkdir(name string, perm fs.FileMode) error {
	return m.runOperation("mkdir", name, func() error { return m.addEntry(name, newDir(perm)) })
}

// Remove implements storage.FS.
func (m *FS) Remove(name string) error {
	return m.runOnEntry("remove", name, func(e edit) error {
		if len(e.target.children) > 0 {
			return syscall.ENOTEMPTY
		}
		m.applyEdits(edit{e.dir, e.name, nil})
		return nil
	})
}

// Rename implements storage.FS.
func (m *FS) Rename(from, to string) error {
	return m.runOnEntry("rename", from, func(src edit) error {
		dst, err := m.findEntry(to)
		if err == nil && dst.target != nil && len(dst.target.children) > 0 {
			return syscall.ENOTEMPTY
		} else if err == nil {
			m.applyEdits(edit{src.dir, src.name, nil}, edit{dst.dir, dst.name, src.target})
		}
		return err
	})
}

// Link implements storage.FS.
func (m *FS) Link(from, to string) error {
	return m.runOnEntry("link", from, func(e edit) error { return m.addEntry(to, e.target) })
}

// Exchange implements storage.FS.
func (m *FS) Exchange(a, b string) error {
	return m.runOnEntry("exchange", a, func(x edit) error {
		y, err := m.findExisting(b)
		if err == nil {
			m.applyEdits(edit{x.dir, x.name, y.target}, edit{y.dir, y.name, x.target})
		}
		return err
	})
}

// CheckWritable implements storage.FS.
func (*FS) CheckWritable(string) error { return nil }

// CheckRemovable implements storage.FS.
func (*FS) CheckRemovable(string) error { return nil }

// LockDomain implements storage.FS.
func (*FS) LockDomain(string) storage.LockDomain {
	return storage.LockDomain{ID: "storagetest", IsGlobal: true}
}

// Inherit implements storage.FS.
func (m *FS) Inherit(name, _ string, old storage.Info) error {
	return m.runOnEntry("inherit", name, func(e edit) error {
		e.target.mode = e.target.mode.Type() | old.Mode.Perm()
		return nil
	})
}

// SyncDir implements storage.FS.
func (m *FS) SyncDir(dir string) error {
	return m.runOnEntry("syncdir", dir, func(d edit) error {
		for _, c := range m.changes {
			if slices.ContainsFunc(c.edits, func(e edit) bool { return e.dir == d.target }) {
				c.isDurable = true
			}
		}
		return nil
	})
}

// Lock implements storage.FS.
func (m *FS) Lock(name string) (lock io.Closer, err error) {
	err = m.runOperation("lock", name, func() error {
		_ = m.addEntry(name, &node{})
		e, err := m.findExisting(name)
		if err != nil {
			return err
		} else if e.target.isLocked {
			return storage.ErrLocked
		}
		f := m.newFile(name, e.target)
		e.target.isLocked = true
		f.holdsLock = true
		lock = f
		return nil
	})
	return lock, err
}

package storage

import (
	"cmp"
	"sync"
)

// earlySyncUnits is the interval of SyncEarly, in multiples of the alignment: 16 MiB on a disk.
const earlySyncUnits = 4096

// SyncEarly returns f, a file of fsys, with syncs in the background as it is written. A disk
// then empties its write cache while the CPU is the limit, and little is left for the
// last Sync. That and Close also return the errors of the earlier ones.
func SyncEarly(fsys FS, f File) File {
	return &earlySyncFile{File: f, interval: int64(earlySyncUnits * fsys.Alignment())}
}

type earlySyncFile struct {
	File
	interval int64

	mu           sync.Mutex
	unsyncedSize int64
	// finished is closed when the last background sync ends, and nil before the first.
	finished  chan struct{}
	isSyncing bool
	err       error
}

func (f *earlySyncFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unsyncedSize += int64(n)
	if f.unsyncedSize >= f.interval && !f.isSyncing {
		f.unsyncedSize = 0
		f.isSyncing = true
		f.finished = make(chan struct{})
		go f.syncInBackground()
	}
	return n, err
}

func (f *earlySyncFile) syncInBackground() {
	err := f.File.Sync()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.err = cmp.Or(f.err, err)
	f.isSyncing = false
	close(f.finished)
}

func (f *earlySyncFile) waitForSync() error {
	f.mu.Lock()
	finished := f.finished
	f.mu.Unlock()
	if finished != nil {
		<-finished
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

func (f *earlySyncFile) Sync() error  { return cmp.Or(f.waitForSync(), f.File.Sync()) }
func (f *earlySyncFile) Close() error { return cmp.Or(f.waitForSync(), f.File.Close()) }

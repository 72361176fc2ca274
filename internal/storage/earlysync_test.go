package storage_test

import (
	"errors"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/storage/storagetest"
)

// The kernel reports a failed write-back to only one sync.
func TestSyncReportsTheErrorOfAnEarlySync(t *testing.T) {
	for size, expectedSyncCount := range map[int]int64{4095: 1, 4096: 2} {
		disk := storagetest.New(1)
		var syncCount atomic.Int64
		disk.Before = func(op, _ string) error {
			if op == "sync" && syncCount.Add(1) == 1 {
				return syscall.EIO
			}
			return nil
		}
		file, err := disk.Create("/file")
		if err != nil {
			t.Fatal(err)
		}
		file = storage.SyncEarly(disk, file)
		if _, err := file.WriteAt(make([]byte, size), 0); err != nil {
			t.Fatal(err)
		}
		if err := file.Sync(); !errors.Is(err, syscall.EIO) || syncCount.Load() != expectedSyncCount {
			t.Errorf("%d bytes: got %v after %d syncs, expected EIO after %d",
				size, err, syncCount.Load(), expectedSyncCount)
		}
	}
}

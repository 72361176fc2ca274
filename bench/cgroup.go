//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// throttledWriteRate is that of a typical cloud volume, in bytes per second.
const throttledWriteRate = 100e6

// withThrottledWrites returns a variant that runs in the cgroup. It syncs its output
// there, since the limit applies to the process that submits a write.
func (impl implementation) withThrottledWrites() implementation {
	impl.peer = "cgroup"
	impl.writeRate = throttledWriteRate
	impl.command = `echo $$ >"$CGROUP/cgroup.procs"; ` + impl.command + "; sync out"
	return impl
}

// createThrottledCgroup creates $CGROUP, which limits writes to the disk of the suite's directory.
func (s *suite) createThrottledCgroup(context.Context) error {
	disk, err := findDisk(s.directory)
	if err != nil {
		return err
	}
	root := "/sys/fs/cgroup/blkio"
	limitFile := "blkio.throttle.write_bps_device"
	limit := fmt.Sprintf("%s %d", disk, int64(throttledWriteRate))
	if _, err := os.Stat(root); err != nil { // cgroup v2
		root = "/sys/fs/cgroup"
		limitFile = "io.max"
		limit = fmt.Sprintf("%s wbps=%d", disk, int64(throttledWriteRate))
	}
	cgroup, err := os.MkdirTemp(root, "terasort-bench")
	if err != nil {
		return err
	}
	s.serverEnvironment = []string{"CGROUP=" + cgroup}
	s.serverStopFuncs = append(s.serverStopFuncs, func() { removeCgroup(cgroup) })
	return os.WriteFile(filepath.Join(cgroup, limitFile), []byte(limit), 0o666)
}

// removeCgroup retries while killed processes complete their throttled writes.
func removeCgroup(path string) {
	deadline := time.Now().Add(30 * time.Second)
	err := os.Remove(path)
	for errors.Is(err, unix.EBUSY) && time.Now().Before(deadline) {
		time.Sleep(50 * time.Millisecond)
		err = os.Remove(path)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
}

// findDisk returns MAJOR:MINOR of the disk that holds path. A partition cannot be throttled.
func findDisk(path string) (string, error) {
	var info unix.Stat_t
	if err := unix.Stat(path, &info); err != nil {
		return "", err
	}
	device := fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(info.Dev), unix.Minor(info.Dev))
	if _, err := os.Stat(device + "/partition"); err == nil {
		device += "/.."
	}
	number, err := os.ReadFile(device + "/dev")
	return strings.TrimSpace(string(number)), err
}

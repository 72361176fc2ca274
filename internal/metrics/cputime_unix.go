//go:build unix

package metrics

import (
	"syscall"
	"time"
)

// readCPUTime returns the user and system time of the process.
func readCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for invalid arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

package metrics

import (
	"time"

	"golang.org/x/sys/windows"
)

// readCPUTime returns the user and system time of the process.
func readCPUTime() time.Duration {
	var creation, exit, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &creation, &exit, &kernel, &user) // the handle is valid
	return convertFiletime(kernel) + convertFiletime(user)
}

// convertFiletime converts a duration in units of 100 ns.
func convertFiletime(t windows.Filetime) time.Duration {
	return 100 * time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime))
}

package cli

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ReleaseCodePages unmaps the resident pages of the program's code and constants, which count against
// the memory limit. Many were read only to initialize packages; the others return from the page cache.
func ReleaseCodePages() {
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, the pages stay
	var start, end uintptr
	var isReadOnlyFile bool
	for line := range strings.Lines(string(mappings)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"): // start-end permissions offset device inode path
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			isReadOnlyFile = err == nil && !strings.Contains(fields[1], "w") && strings.Contains(line, " /")
		case isReadOnlyFile && fields[0] == "Anonymous:" && fields[1] == "0": // no page holds relocations
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}

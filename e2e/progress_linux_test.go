package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T, columnCount uint16) (master, device *os.File) {
	master = must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))(t)
	t.Cleanup(func() { _ = master.Close() })
	fd := int(master.Fd())
	must(0, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))(t)
	must(0, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columnCount}))(t)
	path := fmt.Sprint("/dev/pts/", must(unix.IoctlGetUint32(fd, unix.TIOCGPTN))(t))
	return master, must(os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0))(t)
}

func TestCommandsOnOneTerminalDrawOneAtATime(t *testing.T) {
	t.Parallel()
	master, device := openTerminal(t, 50)
	// Each command waits for more input until its pipe is closed.
	startCommand := func(args ...string) (finish func()) {
		cmd := exec.CommandContext(t.Context(), "terasort", args...)
		cmd.Env = append(os.Environ(), "TERM=xterm")
		cmd.Stderr = device
		stdin := must(cmd.StdinPipe())(t)
		must(0, cmd.Start())(t)
		must(io.WriteString(stdin, strings.Repeat(strings.Repeat("a", 999)+"\n", 3000)))(t)
		return func() {
			_ = stdin.Close()
			must(0, cmd.Wait())(t)
		}
	}
	finishSort := startCommand("lines", "-u", "-o", t.TempDir()+"/out")
	frames := bufio.NewReader(master)
	readUntil := func(expected, unexpected string) {
		t.Helper()
		for frame := ""; !strings.Contains(frame, expected); {
			if frame = must(frames.ReadString('\r'))(t); strings.Contains(frame, unexpected) {
				t.Fatalf("got %q before %q", frame, expected)
			}
		}
	}
	readUntil("sorting", "checking")
	finishCheck := startCommand("lines", "-c")
	must(0, device.Close())(t)
	time.Sleep(700 * time.Millisecond) // the check's bar is due
	finishSort()
	readUntil("3,000 in, 1 out; ", "checking")
	readUntil("checking", "sorting")
	finishCheck()
	readUntil(" in; ", "sorting")
}

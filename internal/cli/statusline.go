package cli

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// A statusLine is the line of a terminal that the cursor is on. The commands of a
// pipeline share it: the first to draw holds a lock until it exits, and the others
// draw nothing until then. The cursor never leaves the line, so that text which
// another command prints only moves the status down.
type statusLine struct {
	file *os.File
	lock terminalLock
}

// openStatusLine returns nil unless file is a terminal on which a line can be redrawn.
func openStatusLine(file *os.File) *statusLine {
	if !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &statusLine{file: file, lock: terminalLock{fd: file.Fd()}}
}

func (l *statusLine) measureWidth() int {
	if width, _, err := term.GetSize(int(l.file.Fd())); err == nil && width > 0 {
		return width
	}
	return defaultHelpWidth
}

// draw replaces the line with text, unless another process holds the lock.
func (l *statusLine) draw(text string) {
	if l.lock.tryLock() {
		width := l.measureWidth() - 1 // some terminals wrap at the last column
		fmt.Fprintf(l.file, "\r%-*.*s", width, width, text)
	}
}

// clear erases the status that this or another process has drawn.
func (l *statusLine) clear() {
	if l.lock.isHeld() {
		l.erase()
	}
}

func (l *statusLine) erase() { fmt.Fprintf(l.file, "\r%s\r", strings.Repeat(" ", l.measureWidth()-1)) }

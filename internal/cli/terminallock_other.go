//go:build !unix

package cli

// A terminalLock excludes no other process, since a console has no locks.
type terminalLock struct {
	fd          uintptr
	wasAcquired bool
}

func (l *terminalLock) tryLock() bool {
	l.wasAcquired = true
	return true
}

func (l *terminalLock) isHeld() bool { return l.wasAcquired }

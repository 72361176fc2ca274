//go:build unix

package cli

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A terminalLock is a POSIX record lock on one byte of a terminal device. Unlike a
// lock of flock, it excludes processes that have inherited the same descriptor.
// The byte's offset is the ID of the foreground process group, so that a suspended
// job does not exclude later ones.
type terminalLock struct {
	fd          uintptr
	wasAcquired bool
}

// tryLock reports whether this process holds the lock, or the system has no such locks.
func (l *terminalLock) tryLock() bool {
	err := unix.FcntlFlock(l.fd, unix.F_SETLK, l.newRequest())
	isAcquired := !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES)
	l.wasAcquired = l.wasAcquired || isAcquired
	return isAcquired
}

// isHeld reports whether this or another process holds the lock.
func (l *terminalLock) isHeld() bool {
	if l.wasAcquired {
		return true
	}
	request := l.newRequest()
	return unix.FcntlFlock(l.fd, unix.F_GETLK, request) == nil && request.Type != unix.F_UNLCK
}

func (l *terminalLock) newRequest() *unix.Flock_t {
	groupID, err := unix.IoctlGetInt(int(l.fd), unix.TIOCGPGRP)
	if err != nil { // it is not the controlling terminal
		groupID = 0
	}
	return &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(groupID), Len: 1}
}

//go:build !linux

package storage

import (
	"errors"
	"io/fs"
	"os"
)

func openUnnamed(string, fs.FileMode) (File, error) { return nil, errors.ErrUnsupported }
func openForReading(path string) (*os.File, error)  { return os.Open(path) }
func reopenPipe(*os.File, int) (*os.File, error)    { return nil, errors.ErrUnsupported }

func (*localFile) Link(string) error         { return errors.ErrUnsupported }
func (*localFile) Allocate(_, _ int64) error { return errors.ErrUnsupported }
func (*localFile) Punch(_, _ int64) error    { return errors.ErrUnsupported }
func (*localFile) Cached(_, _ int64) bool    { return true }

func canLinkUnnamed(string) bool    { return false }
func setDirect(*os.File, bool) bool { return false }
func writeBack(*os.File) error      { return nil }
func isGenerated(string) bool       { return false }
func populatePages([]byte)          {}

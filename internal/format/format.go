// Package format holds what the built-in record formats share: their view of a
// job, its inputs and its splits, and the functions that read them.
//
// Package record declares the public counterparts of these types, documents
// their fields, and converts them at its boundary.
package format

import (
	"errors"
	"io"

	"github.com/terasort/terasort/internal/kernel"
)

// A Split is a record.Split: complete records of one input.
type Split struct {
	Data     []byte
	Input    int
	Name     string
	Offset   int64
	IsSample bool
	Reject   func(record []byte)
}

// HandleInvalid passes the record at offset to s.Reject, or returns err as an *Error if that is nil.
func (s *Split) HandleInvalid(offset int, record []byte, err error) error {
	if s.Reject == nil {
		return &Error{Offset: offset, Err: err}
	}
	s.Reject(record)
	return nil
}

// An Error is a record.Error: the error of the record at Offset in a Split's data.
type Error struct {
	Offset int
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// A Job is a record.Job: the inputs and options that a format is prepared for.
type Job struct {
	Inputs        []*Input
	MaxRecordSize int
	Unique        bool
	Groups        bool
	// ComparesValues says that keys must be right by value, not only in their order, as in a join.
	ComparesValues  bool
	IgnoresKeys     bool
	DisableCombiner bool
	RejectsRecords  bool
	Inference       InferenceMode
	Workers         int
	IsCheck         bool
	ReadingIndex    int

	// The results of preparation, besides MaxRecordSize, which it may lower.
	Confirm          func() error
	HasOtherReadings bool
	HasMixedColumn   bool
}

// An InferenceMode is a record.InferenceMode: whether a format may decide from a sample.
type InferenceMode uint8

// The inference modes.
const (
	InferFinally InferenceMode = iota
	InferOnce
	InferWithRetry
	InferExhaustively
)

// An Input is a record.Input: one file or pipe. Preparation sets Encoding and Skip.
type Input struct {
	Name        string
	Open        func(encoding string) (io.ReadCloser, error)
	OpenSpooled func(encoding string) (io.ReadCloser, error)
	ReadAt      func(p []byte, offset int64) error
	Size        int64
	Encoding    string
	Skip        int64
}

// ErrLookahead is record.ErrLookahead.
var ErrLookahead = errors.New("cannot look further ahead in a pipe")

// MaxHeapScratch is the size of the longest value that a format unescapes on
// the heap, which the memory limit does not cover.
const MaxHeapScratch = 64 << 10

// SplitFreeSpace flushes dst, and returns one half of its memory for the next
// key and the other as scratch. Both are empty, and valid until a record is added.
func SplitFreeSpace(dst *kernel.Buffer) (key, scratch []byte) {
	_ = dst.Flush() // dst.Err retains the error
	space := dst.KeySpace(0)
	half := cap(space) / 2
	return space[:0:half], space[half:half]
}

// TruncateKeyText returns as much of a field as the text form of a key includes.
func TruncateKeyText(field []byte) []byte { return field[:min(len(field), MaxHeapScratch)] }

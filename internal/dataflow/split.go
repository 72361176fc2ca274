package dataflow

import (
	"context"
	"runtime/debug"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/record"
)

// An InputSplit is a sequence of consecutive, complete records in memory: the
// unit of work of the read stage.
type InputSplit struct {
	// Buffer is the memory to load into, aligned for direct I/O.
	Buffer []byte
	// AllowsMapping says that the records are accessed only inside Process.
	AllowsMapping bool
	// WaitForPredecessors returns once all splits with a lower Sequence are processed.
	WaitForPredecessors func(context.Context) error

	// Data contains the segments. It is Buffer, or the bytes of Mapping.
	Data     []byte
	Mapping  storage.Mapping
	Segments []Segment
	// Size is the number of input bytes that the split covers.
	Size int64
	// Sequence numbers the splits of a reader from 0, without gaps.
	Sequence int

	// IsDecoded says that the segments hold the frames of a table's rows. Their Offset
	// and Position then count rows instead of bytes.
	IsDecoded bool
	// Continuation is set while further rows belong to the split, which did not fit its Buffer.
	Continuation Continuation
}

// A Continuation supplies the rest of a split.
type Continuation interface {
	// LoadNext replaces the records of split with the next ones. With the last, it clears split.Continuation.
	LoadNext(ctx context.Context, split *InputSplit) error
	Close()
}

// A Segment is the records of an InputSplit that come from one input.
type Segment struct {
	record.Split
	// Start is the offset of the records in the split's Data.
	Start int
	// Position is their offset in the concatenation of all inputs.
	Position int64
	// LinesBefore counts the preceding lines of an input that has no random access.
	LinesBefore int64
	// AddedSize is the size of a final terminator that the input lacked.
	AddedSize int
	// Truncated is a last line that ends inside quotes, if the reader allows one. It is not in Data.
	Truncated []byte
}

// Process calls f, which may read the records, and then empties the split.
func (s *InputSplit) Process(f func() error) error {
	defer s.Reset()
	if s.Mapping == nil || len(s.Segments) == 0 {
		return f()
	}
	s.Mapping.Populate()
	return CatchMappingFault(s.Segments[0].Name, f)
}

// Reset empties the split and closes its mapping.
func (s *InputSplit) Reset() {
	if s.Mapping != nil {
		_ = s.Mapping.Close() // it is read-only
	}
	if s.Continuation != nil {
		s.Continuation.Close()
	}
	s.Continuation = nil
	s.Mapping = nil
	s.Data = nil
	s.Segments = s.Segments[:0]
	s.Size = 0
}

// CatchMappingFault calls f, which reads a mapping of the file at path. If the
// file shrinks meanwhile, the result is an error instead of a crash.
func CatchMappingFault(path string, f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover(); cause.(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fault.NewChangedError(path)
		default:
			panic(cause)
		}
	}()
	return f()
}

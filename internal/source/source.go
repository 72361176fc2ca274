// Package source finds the inputs of a sort and reads them as splits of complete records.
//
// Files that are in the page cache are mapped. Others are read with direct
// I/O, several requests at a time, and many small files share a split. Pipes
// and compressed files are read from start to end.
package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/record"
)

// A Source is the inputs of a sort and the means to read them. Call Prepare
// first, unless the inputs and the format come from a plan, and Close last.
type Source struct {
	FS            storage.FS
	Inputs        Inputs
	Format        record.Format
	MaxRecordSize int
	Codec         codec.Limits
	// MemoryLimit, unless 0, lets Prepare cache tiny files in a fraction of it; see EstimateCacheHeap.
	MemoryLimit int64
	// Progress counts the bytes read, as they are stored.
	Progress *atomic.Int64

	// NewScratch creates a temporary file for a pipe that has to be read ahead,
	// and Abort ends the sort if writing that file fails in the background.
	NewScratch func() (storage.File, error)
	Abort      func(error)

	// RetainsPipes keeps what was buffered of a pipe after it has been read; see CanRewind.
	RetainsPipes bool
	// AllowsTruncatedLine turns an unclosed quote in an input's last line into Segment.Truncated.
	AllowsTruncatedLine bool
	// DiscardsEncoding says that the records are not converted back to their character set.
	DiscardsEncoding bool

	// TableResources are for a columnar format.
	TableResources columnar.Resources

	pipeCopies  map[int]pipeCopy
	spoolsPipes bool // without a limit on the lookahead
	pipes       map[int]*pipe
	pipeMemory  int64 // buffered by all pipes
	cacheSize   int64
}

// Prepare resolves each input's compression, unless it is set, and then the
// format. job describes the sort to the format.
func (s *Source) Prepare(ctx context.Context, job *record.Job) error {
	if err := s.detectCompression(ctx); err != nil {
		return err
	}
	if preparer, ok := s.Format.(record.Preparer); ok {
		if err := s.prepareFormat(ctx, preparer, job); err != nil {
			return err
		}
	}
	recordSize := int64(s.Format.Layout().Size)
	for i, input := range s.Inputs {
		if recordSize > 0 && input.IsRandomAccess() && (input.Size-input.Skip)%recordSize != 0 {
			return s.newPartialRecordError(i, input.Size)
		}
	}
	return nil
}

func (s *Source) prepareFormat(ctx context.Context, preparer record.Preparer, job *record.Job) error {
	views := make([]record.Input, len(s.Inputs))
	for i := range s.Inputs {
		views[i] = s.newView(ctx, i)
		if s.Inputs[i].IsRightSide {
			job.RightInputCount = i + 1
		}
	}
	job.Inputs = views
	job.Longest = s.MaxRecordSize
	format, err := preparer.Prepare(job)
	if err != nil {
		return err
	}
	s.Format = format
	s.MaxRecordSize = job.Longest
	job.Inputs = nil
	for i, view := range views {
		s.Inputs[i].Skip = view.Skip
		s.Inputs[i].Encoding = view.Encoding
	}
	return nil
}

// newView returns input i as a Preparer sees it.
func (s *Source) newView(ctx context.Context, i int) record.Input {
	input := &s.Inputs[i]
	view := record.Input{Name: input.Path, Size: input.Size}
	view.Open = func(encoding string) (io.ReadCloser, error) {
		return s.open(ctx, i, openOptions{encoding: encoding, isPeek: true})
	}
	switch {
	case input.IsPipe():
		view.OpenSpooled = func(encoding string) (io.ReadCloser, error) {
			s.spoolsPipes = true
			return view.Open(encoding)
		}
	case input.Compression == codec.None:
		view.ReadAt = func(p []byte, offset int64) error { return input.readAt(s.FS, p, offset) }
	}
	return view
}

// ReadPrefix returns up to size bytes of the records of the first input, from
// index firstInput on, that is not empty.
func (s *Source) ReadPrefix(ctx context.Context, firstInput int, size int64) ([]byte, error) {
	for i := firstInput; i < len(s.Inputs); i++ {
		input := &s.Inputs[i]
		if input.Size == 0 || input.IsRandomAccess() && input.Size == input.Skip {
			continue
		}
		r, err := s.open(ctx, i, openOptions{encoding: input.Encoding, isPeek: true})
		if err != nil {
			return nil, err
		}
		prefix := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		if _, err = io.CopyN(io.Discard, r, input.Skip); err == nil {
			_, err = prefix.ReadFrom(io.LimitReader(r, size))
		}
		if errors.Is(err, record.ErrLookahead) {
			err = nil
		}
		return prefix.Bytes(), errors.Join(err, r.Close())
	}
	return nil, nil
}

// CheckUnchanged fails if a file of ranges has changed since it was found.
func (s *Source) CheckUnchanged(ranges []ByteRange) error {
	if len(ranges) == 0 {
		return nil
	}
	return storage.RunRequests(s.FS, s.Inputs[ranges[0].Input].Path, len(ranges), func(i int) error {
		input := &s.Inputs[ranges[i].Input]
		if input.IsPipe() {
			return nil
		}
		info, err := s.FS.Stat(input.Path)
		if storage.IgnoreMissing(err) != nil {
			return err
		}
		if err != nil || !input.matches(info) {
			return fault.NewChangedError(input.Path)
		}
		return nil
	})
}

// NewChangedError returns the error for an input that was seen to change.
func (s *Source) NewChangedError(inputIndex int) error {
	return fault.NewChangedError(s.Inputs[inputIndex].Path)
}

// Close closes the pipes that were opened by name.
func (s *Source) Close() {
	for _, p := range s.pipes {
		p.close()
	}
	for _, copied := range s.pipeCopies {
		_ = copied.file.Close() // it has been read, or is not needed
	}
	s.pipes = nil
	s.pipeCopies = nil
}

func (s *Source) newPartialRecordError(inputIndex int, size int64) error {
	recordSize := int64(s.Format.Layout().Size)
	return fault.New(fault.ErrBadInput, "%s: %d bytes is not a whole number of %d-byte records (%d left over); "+
		"check the record size, and that the file is complete",
		s.Inputs[inputIndex].Path, size, recordSize, size%recordSize)
}

// A mixedFormat has inputs whose records differ in their syntax.
type mixedFormat interface {
	SelectFraming(inputIndex int) record.Format
}

// SelectFraming returns the format whose Next and Cut apply to an input.
func (s *Source) SelectFraming(inputIndex int) record.Format {
	if mixed, ok := s.Format.(mixedFormat); ok {
		return mixed.SelectFraming(inputIndex)
	}
	return s.Format
}

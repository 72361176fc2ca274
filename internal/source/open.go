package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
)

// A layeredReader is a reader and the layers below it, which are closed with it.
type layeredReader struct {
	io.Reader
	closers []io.Closer
}

func (r *layeredReader) Close() (err error) {
	for _, closer := range slices.Backward(r.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

type openOptions struct {
	// encoding is the character set to convert from, if any.
	encoding string
	// isPeek leaves a pipe to be read again, and counts no progress.
	isPeek bool
	// concurrentCount, unless 0, is how many decompressors share the codec memory.
	concurrentCount int
}

// open reads input i from its start, decompressed and converted to UTF-8.
func (s *Source) open(ctx context.Context, i int, options openOptions) (io.ReadCloser, error) {
	input := &s.Inputs[i]
	if input.Compression == codec.Auto {
		if err := s.probeInput(ctx, i, new(codec.Probe), nil); err != nil {
			return nil, err
		}
	}
	r, err := s.openStored(ctx, i, options.isPeek)
	if err != nil {
		return nil, err
	}
	if input.Compression != codec.None {
		if err := s.decompress(ctx, input, r, options); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	if options.encoding != "" {
		if r.Reader, err = s.newCharsetReader(r.Reader, input.Path, options.encoding); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	return r, nil
}

// openStored reads input i from its start, as it is stored.
func (s *Source) openStored(ctx context.Context, i int, isPeek bool) (*layeredReader, error) {
	input := &s.Inputs[i]
	r := new(layeredReader)
	var read readerFunc
	switch {
	case input.content != nil:
		read = bytes.NewReader(input.content).Read
	case input.IsPipe():
		p, err := s.openPipe(ctx, i)
		if err != nil {
			return nil, err
		}
		read = p.newReader(isPeek, input.Compression != codec.None)
	default:
		file, err := input.openFile(s.FS)
		if err != nil {
			return nil, err
		}
		r.closers = append(r.closers, file)
		read = newSequentialReader(ctx, file, input)
		if object, ok := file.(storage.Object); ok {
			body := object.Stream()
			r.closers = append(r.closers, body)
			read = body.Read
		}
	}
	r.Reader = readerFunc(func(p []byte) (int, error) {
		n, err := read(p)
		if !isPeek {
			s.Progress.Add(int64(n))
		}
		if errors.Is(err, io.EOF) && !dataflow.IsEnd(err) {
			err = &fs.PathError{Op: "read", Path: input.Path, Err: interruptedError{err}}
		}
		return n, err
	})
	return r, nil
}

// An interruptedError hides the io.EOF that a failure wraps, as that of a lost
// connection may. No decoder or format can then take it for the end of the input.
type interruptedError struct{ error }

func (e interruptedError) Is(target error) bool {
	return !dataflow.IsEnd(target) && errors.Is(e.error, target)
}

func newSequentialReader(ctx context.Context, file storage.File, input *Input) readerFunc {
	var offset int64
	return func(p []byte) (int, error) {
		if offset == input.Size {
			return 0, io.EOF
		}
		n := int(min(int64(len(p)), input.Size-offset))
		if err := readFile(file, input, p[:n], offset, n); err != nil {
			return 0, err
		}
		offset += int64(n)
		return n, context.Cause(ctx)
	}
}

// openFile opens a file, unless it has changed since it was found.
func (in *Input) openFile(fsys storage.FS) (storage.File, error) {
	file, err := fsys.Open(in.Path)
	if err != nil {
		return nil, err
	}
	if object, ok := file.(storage.Object); ok {
		object.Pin(in.Version)
		return file, nil
	}
	info, err := file.Stat()
	if err == nil && !in.matches(info) {
		err = fault.NewChangedError(in.Path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// readAt fills p from an offset in an uncompressed file.
func (in *Input) readAt(fsys storage.FS, p []byte, offset int64) error {
	if offset+int64(len(p)) <= int64(len(in.content)) && in.content != nil {
		copy(p, in.content[offset:])
		return nil
	}
	file, err := in.openFile(fsys)
	if err != nil {
		return err
	}
	return errors.Join(readFile(file, in, p, offset, len(p)), file.Close())
}

func readFile(file storage.File, input *Input, p []byte, offset int64, minSize int) error {
	err := storage.ReadAtLeast(file, p, offset, minSize)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.NewChangedError(input.Path)
	}
	return err
}

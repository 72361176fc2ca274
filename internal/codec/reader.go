package codec

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
)

const (
	// MaxBlockSize bounds the input that a reader consumes before it returns any
	// data. The largest block is that of lz4's legacy format.
	MaxBlockSize = 9 << 20

	readBufferSize = 256 << 10
)

// ErrTrailingData reports bytes after the last stream that are not zero padding.
var ErrTrailingData = errors.New("other data follows the last stream")

// NewReader returns a reader of r decompressed. Closing it does not close r.
//
// Concatenated streams are read as one. Truncated input is an
// io.ErrUnexpectedEOF, a window beyond limits is a *WindowError, and an error of
// r is returned unchanged. Any other error means that the input is corrupt.
func NewReader(r io.Reader, c Compression, limits Limits) (io.ReadCloser, error) {
	if c == Auto || c == None {
		return io.NopCloser(r), nil
	}
	f := c.format()
	if f == nil {
		return nil, fmt.Errorf("unknown compression %q", c)
	}
	z := &decompressor{source: bufferedReaders.Get().(*bufio.Reader)}
	z.source.Reset(r)
	if err := z.openDecoder(f, limits); err != nil {
		z.releaseSource()
		return nil, err
	}
	return z, nil
}

// bufferedReaders saves allocating a buffer for each of many small files.
var bufferedReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, readBufferSize) }}

// A decompressor is a codec's reader and the buffer below it.
type decompressor struct {
	decoder io.ReadCloser // nil after Close
	source  *bufio.Reader
	// isLarge makes Close return the decoder's buffers to the system. Left to the
	// garbage collector, they would be resident beside those of the next file.
	isLarge bool
}

func (z *decompressor) openDecoder(f *format, limits Limits) error {
	head, err := z.source.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(head) == 0 && f != LZ4.format() { // only lz4's tool accepts an empty file
		return io.ErrUnexpectedEOF
	}
	window := f.parseFirstWindow(head)
	if err := limits.CheckWindow(window); err != nil {
		return err
	}
	z.isLarge = int64(f.readerMemory)+window > int64(limits.Memory/3)
	z.decoder, err = f.newReader(z.source, limits)
	return err
}

func (z *decompressor) Read(p []byte) (int, error) {
	if z.decoder == nil {
		return 0, fs.ErrClosed
	}
	return z.decoder.Read(p)
}

func (z *decompressor) Close() error {
	if z.decoder == nil {
		return nil
	}
	err := z.decoder.Close()
	z.decoder = nil
	z.releaseSource()
	if z.isLarge {
		runtime.GC() // a sync.Pool, such as lz4's, retains its buffers for one collection
		debug.FreeOSMemory()
	}
	return err
}

func (z *decompressor) releaseSource() {
	z.source.Reset(nil)
	bufferedReaders.Put(z.source)
}

// skipZeroPadding reads r to its end, and returns io.EOF if it holds only zeros.
func skipZeroPadding(r io.ByteReader) error {
	for {
		if b, err := r.ReadByte(); err != nil {
			return err
		} else if b != 0 {
			return ErrTrailingData
		}
	}
}

// tailSize exceeds what a decoder reads from the start of a header until it rejects it.
const tailSize = 16 << 10

// A tailRecorder retains the last bytes read. The decoders reject a window
// without stating its size, which is then found in these bytes.
type tailRecorder struct {
	reader    io.Reader
	maxWindow int64
	tail      []byte
}

func (t *tailRecorder) Read(p []byte) (int, error) {
	n, err := t.reader.Read(p)
	if len(t.tail) > 2*tailSize {
		t.tail = slices.Delete(t.tail, 0, len(t.tail)-tailSize)
	}
	t.tail = append(t.tail, p[max(0, n-tailSize):n]...)
	return n, err
}

// classifyWindowError returns a *WindowError if a header in the tail declares more
// than maxWindow. Otherwise the input is corrupt, and it returns the decoder's err.
func (t *tailRecorder) classifyWindowError(err error, parseWindow func([]byte) int64) error {
	var window int64
	for offset := range t.tail {
		window = max(window, parseWindow(t.tail[offset:]))
	}
	if window > t.maxWindow {
		return &WindowError{Window: window}
	}
	return err
}

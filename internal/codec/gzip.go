package codec

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const gzipMagic = "\x1F\x8B\x08"

func newGzipReader(r *bufio.Reader, limits Limits) (io.ReadCloser, error) {
	if head, _ := r.Peek(len(bgzfHeader)); isBGZF(head) && limits.Workers > 0 {
		return newBGZFReader(r, limits), nil
	}
	z := gzipReaders.Get().(*gzipReader)
	z.source = r
	z.err = nil
	return z, z.openMember()
}

// gzipReaders saves allocating a window and Huffman tables for each of many small files.
var gzipReaders = sync.Pool{New: func() any { return new(gzipReader) }}

// A gzipReader reads members one after another. Like gzip -d, it ignores zeros after the last.
type gzipReader struct {
	source *bufio.Reader
	member gzip.Reader
	err    error
}

func (z *gzipReader) Read(p []byte) (n int, _ error) {
	for n == 0 && len(p) > 0 && z.err == nil {
		if n, z.err = z.member.Read(p); errors.Is(z.err, io.EOF) {
			z.err = z.openNextMember()
		}
	}
	return n, z.err
}

// Close must be called at most once.
func (z *gzipReader) Close() error {
	gzipReaders.Put(z)
	return nil
}

func (z *gzipReader) openNextMember() error {
	if next, err := z.source.Peek(1); err != nil {
		return err
	} else if next[0] != gzipMagic[0] {
		return skipZeroPadding(z.source)
	}
	return z.openMember()
}

func (z *gzipReader) openMember() error {
	err := z.member.Reset(z.source)
	z.member.Multistream(false)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

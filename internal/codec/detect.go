package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

const (
	// headSize covers every magic number and first header.
	headSize = 512
	// maxSkippedSize bounds the skippable frames that are read to find the first header.
	maxSkippedSize = 512 << 10
)

// A Probe examines the start of a file, which it consumes.
type Probe struct {
	reader  *bufio.Reader
	head    []byte // follows any skippable frames
	content []byte // the start of the decompressed data
	// hasSkippableFrame is set if the file starts with a frame that zstd and lz4 both ignore.
	hasSkippableFrame bool
}

// ReadHeader reads the first header of r. It reuses the buffers of the previous file, if any.
func (p *Probe) ReadHeader(r io.Reader) error {
	if p.reader == nil {
		p.reader = bufio.NewReaderSize(nil, headSize)
	}
	p.reader.Reset(r)
	p.hasSkippableFrame = false
	for skippedSize := int64(0); ; {
		head, err := p.reader.Peek(headSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		p.head = append(p.head[:0], head...)
		if len(head) < 4 || head[0]&0xF0 != 0x50 || string(head[1:4]) != "\x2A\x4D\x18" {
			return nil
		}
		p.hasSkippableFrame = true
		if len(head) < 8 {
			return nil
		}
		frameSize := 8 + int64(binary.LittleEndian.Uint32(head[4:]))
		if skippedSize += frameSize; skippedSize > maxSkippedSize {
			return nil
		}
		if _, err := p.reader.Discard(int(frameSize)); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
}

// Detect returns the compression of a file that should hold text. The content
// decides; name counts only for content that is neither text nor recognized, as
// that of a corrupt file or of a format without a magic number. Its only error
// is an *UnsupportedError.
func (p *Probe) Detect(name string) (Compression, error) {
	f := findByContent(p.head)
	if p.hasSkippableFrame && f != LZ4.format() {
		return Zstd, nil
	}
	if f != nil {
		return f.compression()
	}
	if named := findByExtension(name); named != nil && (isBinary(p.head) || named.isTruncated(p.head)) {
		f = named
	}
	return f.compression()
}

// Window returns the size of the history that a reader of c must hold, as the
// first header declares it, or 0.
func (p *Probe) Window(c Compression) int64 { return c.format().parseFirstWindow(p.head) }

// Memory returns the heap that CheckContent takes.
func (p *Probe) Memory(c Compression) int64 { return int64(c.format().readerMemory) + p.Window(c) }

// CheckContent decompresses the start of the file, and returns an
// *UnsupportedError if that is again a compressed or container format. Other
// errors are left to the reader of the whole file.
func (p *Probe) CheckContent(c Compression, limits Limits) error {
	limits.Workers = 0
	p.content = slices.Grow(p.content[:0], headSize)
	if content, err := NewReader(p.reader, c, limits); err == nil {
		size, _ := io.ReadFull(content, p.content[:headSize])
		p.content = p.content[:size]
		_ = content.Close()
	}
	if inner := findByContent(p.content); inner != nil {
		return &UnsupportedError{Format: inner.name, Outer: c}
	}
	return nil
}

func findByContent(head []byte) *format {
	return findFormat(func(f *format) bool {
		start := head[min(f.magicOffset, len(head)):]
		hasMagic := slices.ContainsFunc(f.magics, func(magic string) bool {
			return len(start) >= len(magic) && string(start[:len(magic)]) == magic
		})
		return hasMagic && (f.confirmHeader == nil || f.confirmHeader(head))
	})
}

// isTruncated reports whether head is a file of codec f that ends before it can be recognized.
func (f *format) isTruncated(head []byte) bool {
	if !f.isSupported() || len(head) == 0 || head[len(head)-1] == '\n' {
		return false
	}
	size := min(len(head), len(f.magics[0]))
	return string(head[:size]) == f.magics[0][:size]
}

func (f *format) parseFirstWindow(head []byte) int64 {
	if f == nil || f.parseWindow == nil || len(head) < f.windowOffset {
		return 0
	}
	return f.parseWindow(head[f.windowOffset:])
}

// isBinary reports whether head has a control character that text does not use.
// NUL ends records, 0x01 to 0x03 and 0x1C to 0x1F separate fields, and 0x1B starts colors.
func isBinary(head []byte) bool {
	return slices.ContainsFunc(head, func(b byte) bool { return b >= 0x04 && b <= 0x08 || b >= 0x0E && b <= 0x1A })
}

// hasUnknownLZMASize reports whether a .lzma header has the size that xz writes.
func hasUnknownLZMASize(head []byte) bool {
	const sizeOffset = 5
	return len(head) >= sizeOffset+8 && binary.LittleEndian.Uint64(head[sizeOffset:]) == 1<<64-1
}

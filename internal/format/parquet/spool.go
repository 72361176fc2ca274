package parquet

import (
	"bytes"
	"io"

	"github.com/terasort/terasort/internal/storage"
)

// A spool collects bytes in memory, and continues in a temporary file. It thus
// makes the sizes of row groups and footers independent of the memory limit.
type spool struct {
	memory        []byte
	size          int64
	file          storage.File
	buffer        []byte
	createScratch func() (storage.File, error)
	// err is the first failure, which visitRange returns.
	err error
}

// A byteRange is a part of a spool.
type byteRange struct{ start, end int64 }

func (r byteRange) size() int64 { return r.end - r.start }

// add appends the concatenation of parts.
func (s *spool) add(parts ...[]byte) byteRange {
	start := s.size
	for _, part := range parts {
		copiedSize := copy(s.memory[min(s.size, int64(len(s.memory))):], part)
		if copiedSize < len(part) && s.err == nil {
			s.err = s.writeToFile(part[copiedSize:], s.size+int64(copiedSize-len(s.memory)))
		}
		s.size += int64(len(part))
	}
	return byteRange{start, s.size}
}

func (s *spool) writeToFile(data []byte, offset int64) (err error) {
	if s.file == nil {
		if s.file, err = s.createScratch(); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.NewOffsetWriter(s.file, offset), bytes.NewReader(data))
	return err
}

// visitRange calls visit with consecutive parts of r.
func (s *spool) visitRange(r byteRange, visit func([]byte) error) error {
	if s.err != nil {
		return s.err
	}
	memorySize := int64(len(s.memory))
	if r.start < memorySize {
		if err := visit(s.memory[r.start:min(r.end, memorySize)]); err != nil {
			return err
		}
		r.start = memorySize
	}
	for r.start < r.end {
		if s.buffer == nil {
			s.buffer = make([]byte, 128<<10)
		}
		part := s.buffer[:min(r.size(), int64(len(s.buffer)))]
		if err := storage.ReadAtLeast(s.file, part, r.start-memorySize, len(part)); err != nil {
			return err
		}
		if err := visit(part); err != nil {
			return err
		}
		r.start += int64(len(part))
	}
	return nil
}

// appendRange appends the bytes of r to dst.
func (s *spool) appendRange(dst []byte, r byteRange) ([]byte, error) {
	err := s.visitRange(r, func(part []byte) error {
		dst = append(dst, part...)
		return nil
	})
	return dst, err
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // its content is no longer needed
	}
	*s = spool{createScratch: s.createScratch, buffer: s.buffer}
}

package join

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math"

	"github.com/terasort/terasort/internal/storage"
)

// lengthSize is the size of the length that precedes each record of a spool.
const lengthSize = 4

// A spool is a list of records: the latest on the heap, and any others in a temporary file.
type spool struct {
	config   *Config
	count    int64
	buffer   []byte
	file     storage.File
	fileSize int64
}

func (s *spool) add(record []byte) (err error) {
	s.buffer = append(binary.LittleEndian.AppendUint32(s.buffer, uint32(len(record))), record...)
	s.count++
	if len(s.buffer) <= s.config.BufferSize {
		return nil
	}
	if s.file == nil {
		if s.file, err = s.config.CreateFile(); err != nil {
			return err
		}
	}
	size, err := s.file.WriteAt(s.buffer, s.fileSize)
	s.fileSize += int64(size)
	s.buffer = s.buffer[:0]
	if cap(s.buffer) > 3*s.config.BufferSize { // it held a long record
		s.buffer = nil
	}
	return err
}

func (s *spool) reset() {
	s.count = 0
	s.buffer = s.buffer[:0]
	s.fileSize = 0
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // it has been read, or is not needed
	}
}

// A cursor reads the records of a spool, which must not change meanwhile.
type cursor struct {
	remainingCount int64
	data           []byte
	scanner        *bufio.Scanner // nil if all records are in data
}

func (s *spool) newCursor() cursor {
	c := cursor{remainingCount: s.count, data: s.buffer}
	if s.fileSize > 0 {
		c.scanner = s.newScanner()
	}
	return c
}

func (s *spool) newScanner() *bufio.Scanner {
	scanner := bufio.NewScanner(io.MultiReader(io.NewSectionReader(s.file, 0, s.fileSize), bytes.NewReader(s.buffer)))
	scanner.Buffer(make([]byte, min(s.config.BufferSize, 64<<10)), math.MaxInt)
	scanner.Split(splitRecord)
	return scanner
}

func splitRecord(data []byte, _ bool) (size int, record []byte, _ error) {
	if len(data) < lengthSize {
		return 0, nil, nil
	}
	if size = lengthSize + int(binary.LittleEndian.Uint32(data)); size > len(data) {
		return 0, nil, nil
	}
	return size, data[lengthSize:size], nil
}

// readRecord requires that one remains. The result is valid until the next call.
func (c *cursor) readRecord() ([]byte, error) {
	c.remainingCount--
	if c.scanner == nil {
		size, record, _ := splitRecord(c.data, true)
		c.data = c.data[size:]
		return record, nil
	}
	if !c.scanner.Scan() {
		return nil, cmp.Or(c.scanner.Err(), io.ErrUnexpectedEOF)
	}
	return c.scanner.Bytes(), nil
}

func (s *spool) forEach(visit func(record []byte) error) error {
	if s.count == 1 && s.fileSize == 0 { // as for most keys
		return visit(s.buffer[lengthSize:])
	}
	for c := s.newCursor(); c.remainingCount > 0; {
		record, err := c.readRecord()
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

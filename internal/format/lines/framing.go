package lines

import (
	"bytes"
	"iter"

	"github.com/terasort/terasort/internal/format"
)

// A Framing divides text into records: single lines, a fixed number of lines, or the
// lines from one match of a pattern to the next.
type Framing struct {
	terminator byte
	// lineCount is at least 1, and does not apply if start is set.
	lineCount int
	start     *matcher
}

// NewFraming returns the Framing for settings that Config.Prepare accepts.
func NewFraming(terminator byte, recordStart string, recordLines int) Framing {
	f := Framing{terminator: terminator, lineCount: max(1, recordLines)}
	if recordStart != "" {
		f.start, _ = loadMatcher(recordStart)
	}
	return f
}

func (c *Config) framing() Framing { return NewFraming(c.Terminator, c.RecordStart, c.RecordLines) }

func (f Framing) isMultiline() bool { return f.start != nil || f.lineCount > 1 }

func (f Framing) findLineSize(data []byte) int { return bytes.IndexByte(data, f.terminator) + 1 }

// findLastLineEnd returns the size of the complete lines in data.
func (f Framing) findLastLineEnd(data []byte) int { return bytes.LastIndexByte(data, f.terminator) + 1 }

// getFirstLine returns the line that the keys of record come from, without its terminator.
func (f Framing) getFirstLine(record []byte) []byte {
	if f.isMultiline() {
		return record[:f.findLineSize(record)-1]
	}
	return record[:len(record)-1]
}

// matchesStart tests a line without its line ending, so that $ also matches before a CRLF.
func (f Framing) matchesStart(line []byte) bool {
	if last := len(line) - 1; last >= 0 && line[last] == f.terminator {
		line = line[:last]
	}
	return f.start.matchLine(trimCarriageReturn(line))
}

func trimCarriageReturn(line []byte) []byte {
	if last := len(line) - 1; last >= 0 && line[last] == '\r' {
		return line[:last]
	}
	return line
}

// startsRecord reports whether line is the first of a record, if the current one has lineCount lines so far.
func (f Framing) startsRecord(line []byte, lineCount int) bool {
	if f.start != nil {
		return f.matchesStart(line)
	}
	return lineCount == f.lineCount
}

// Next implements record.Format.
func (f Framing) Next(data []byte) int {
	size := f.findLineSize(data)
	for lineCount := 1; size > 0 && (f.start != nil || lineCount < f.lineCount); lineCount++ {
		lineSize := f.findLineSize(data[size:])
		if f.start != nil && (size == len(data) || lineSize > 0 && f.matchesStart(data[size:size+lineSize])) {
			break
		}
		if lineSize == 0 {
			return 0
		}
		size += lineSize
	}
	return size
}

// Cut implements record.Format. With a pattern, data may start inside a line.
func (f Framing) Cut(data []byte) int {
	end := f.findLastLineEnd(data)
	switch {
	case f.start != nil && f.start.matchPrefix(trimCarriageReturn(data[end:])):
	case f.start != nil:
		for end > 0 {
			start := f.findLastLineEnd(data[:end-1])
			if f.matchesStart(data[start:end]) {
				return start
			}
			end = start
		}
	case f.lineCount > 1:
		for range bytes.Count(data[:end], []byte{f.terminator}) % f.lineCount {
			end = f.findLastLineEnd(data[:end-1])
		}
	}
	return end
}

// A recordRange locates a record, and the end of its first line.
type recordRange struct{ start, firstLineEnd, end int }

// iterateRecords yields the records of data, which must be complete.
func (f Framing) iterateRecords(data []byte) iter.Seq[recordRange] {
	return func(yield func(recordRange) bool) {
		var current recordRange
		lineCount := 0
		for offset, line := range format.IterateLines(data, f.terminator) {
			if lineCount > 0 && f.startsRecord(line, lineCount) {
				if !yield(current) {
					return
				}
				lineCount = 0
			}
			current.end = offset + len(line)
			if lineCount == 0 {
				current.start = offset
				current.firstLineEnd = current.end - 1
			}
			lineCount++
		}
		if lineCount > 0 {
			yield(current)
		}
	}
}

// readFirstLines yields the first line of each record of in, without its terminator.
func (f Framing) readFirstLines(in *format.Input, maxSize int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lineCount := 0
		for line, err := range format.ReadRecords(in, maxSize, f.findLineSize) {
			if err != nil || lineCount == 0 || f.startsRecord(line, lineCount) {
				if !yield(bytes.TrimSuffix(line, []byte{f.terminator}), err) {
					return
				}
				lineCount = 0
			}
			lineCount++
		}
	}
}

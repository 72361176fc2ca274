package source

import (
	"bytes"
	"context"

	"github.com/dustin/go-humanize"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/sortengine/record"
)

// A framer finds the complete records in loaded data.
type framer struct {
	ctx    context.Context
	source *Source
	layout record.Layout
}

// addSegment adds the complete records of segment to split, and returns their
// size in the input. At the end of a range, those are all its bytes.
func (f *framer) addSegment(split *dataflow.InputSplit, segment dataflow.Segment, isRangeEnd bool) (int, error) {
	loadedSize := len(segment.Data)
	size, err := f.findCompleteSize(&segment)
	if err == nil && isRangeEnd && size < loadedSize {
		if err = f.terminateLastRecord(&segment, size); err == nil {
			size = loadedSize
		}
	}
	segment.Data = segment.Data[:size+segment.AddedSize-len(segment.Truncated)]
	if size > 0 {
		split.Segments = append(split.Segments, segment)
	}
	switch {
	case err != nil:
		return 0, err
	case !isRangeEnd && len(split.Segments) == 0:
		return 0, dataflow.ErrBufferTooSmall
	}
	split.Size += int64(size)
	return size, nil
}

// terminateLastRecord adds the terminator that the record at offset lacks.
func (f *framer) terminateLastRecord(segment *dataflow.Segment, offset int) error {
	if f.layout.Size > 0 {
		return f.source.newPartialRecordError(segment.Input, segment.Offset+int64(len(segment.Data)))
	}
	loadedSize := len(segment.Data)
	segment.Data = appendTerminator(segment.Data, f.layout)
	terminatorSize := len(segment.Data) - loadedSize
	tail := segment.Data[offset:]
	if f.source.CutAtEnd(segment.Input, tail) == len(tail) {
		segment.AddedSize = terminatorSize
		return nil
	}
	// Several lines are likely to be valid records after a stray quote.
	hasSeveralLines := bytes.ContainsAny(bytes.TrimRight(tail, "\r\n"), "\r\n")
	if !f.source.AllowsTruncatedLine || f.layout.Multiline || hasSeveralLines {
		return f.newFramingError(fault.ErrBadInput, segment, offset, "the input ends inside this record")
	}
	segment.Truncated = tail[:len(tail)-terminatorSize]
	segment.Data = segment.Data[:len(segment.Data)-terminatorSize]
	return nil
}

// appendTerminator completes the last record of an input. A multi-line record must not gain an empty line.
func appendTerminator(data []byte, layout record.Layout) []byte {
	if layout.Multiline && bytes.HasSuffix(data, []byte(layout.Terminator)) {
		return data
	}
	return append(data, layout.Terminator...)
}

// CutAtEnd returns the size of the complete records in data, whose last record cannot continue.
func (s *Source) CutAtEnd(inputIndex int, data []byte) int {
	format := s.SelectFraming(inputIndex)
	size := format.Cut(data)
	if size < len(data) && format.Layout().Multiline {
		size += format.Next(data[size:])
	}
	return size
}

// FindRecord returns the range of the record that contains data[offset]. size is 0 if data ends before it does.
func FindRecord(format record.Format, data []byte, offset int) (start, size int) {
	start = format.Cut(data[:offset])
	size = format.Next(data[start:])
	if size > 0 && start+size <= offset { // Cut has omitted a multi-line record
		start += size
		size = format.Next(data[start:])
	}
	return start, size
}

// findCompleteSize returns the size of the complete records in segment, up to one
// that is too long. It advances by the maximum record size, and so finds a longer
// record without visiting each.
func (f *framer) findCompleteSize(segment *dataflow.Segment) (size int, _ error) {
	stride := f.source.MaxRecordSize + len(f.layout.Terminator)
	for len(segment.Data)-size >= stride {
		n := f.source.SelectFraming(segment.Input).Cut(segment.Data[size : size+stride])
		if n == 0 {
			return size, f.newRecordSizeError(segment, size)
		}
		size += n
	}
	return size + f.source.SelectFraming(segment.Input).Cut(segment.Data[size:]), nil
}

func (f *framer) newRecordSizeError(segment *dataflow.Segment, offset int) error {
	if f.source.MaxRecordSize >= MaxRecordSize { // more memory would not help
		return f.newFramingError(fault.ErrBadInput, segment, offset,
			"this record is longer than 128 MiB, the maximum record size")
	}
	size := humanize.IBytes(uint64(f.source.MaxRecordSize))
	return f.newFramingError(fault.ErrMemory, segment, offset,
		"this record is longer than "+size+", the maximum for the memory limit")
}

// newFramingError reports a record without an end. In a format with quotes,
// that may be due to how the quoting was inferred.
func (f *framer) newFramingError(kind error, segment *dataflow.Segment, offset int, message string) error {
	err := fault.New(kind, "%s: %s", f.source.describeLocation(f.ctx, segment, offset), message)
	if f.layout.Terminator == "" || f.layout.Seekable || f.layout.Multiline {
		return err
	}
	return fault.New(record.ErrMisprediction, "%w; look for a quote that is not closed", err)
}

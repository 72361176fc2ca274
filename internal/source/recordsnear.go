package source

import (
	"bytes"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/sortengine/record"
)

// ReadRecordsNear fills buffer from an offset of an input with random access, and
// returns the complete records in its second half, or at the start of the input all.
// The records must have a fixed size or a terminator. Unless the format is seekable,
// their boundaries are only probable.
func (s *Source) ReadRecordsNear(inputIndex int, offset int64, buffer []byte) (record.Split, error) {
	input := &s.Inputs[inputIndex]
	layout := s.Format.Layout()
	if layout.Size > 0 {
		offset = input.Skip + budget.RoundDown(offset-input.Skip, layout.Size)
	}
	data := buffer[:min(int64(len(buffer)), input.Size-offset)]
	if err := input.readAt(s.FS, data, offset); err != nil {
		return record.Split{}, err
	}
	start := 0
	if layout.Size == 0 && offset > input.Skip {
		// A parser that starts inside quotes has usually recovered after a few lines.
		firstHalf := data[:len(data)/2]
		if start = bytes.IndexByte(firstHalf, layout.Terminator[len(layout.Terminator)-1]) + 1; start == 0 {
			return record.Split{}, nil
		}
		size := s.SelectFraming(inputIndex).Cut(firstHalf[start:])
		if layout.Multiline && (size == 0 || !layout.Seekable) { // any line would pass for the start of a record
			return record.Split{}, nil
		}
		start += size
	}
	all := record.Split{Data: data, Input: inputIndex, Name: input.Path, Offset: offset, IsSample: true}
	return all.Part(start, s.SelectFraming(inputIndex).Cut(data[start:])), nil
}

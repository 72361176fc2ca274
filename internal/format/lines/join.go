package lines

import (
	"bytes"
	"slices"

	"github.com/terasort/terasort/internal/format"
)

// A JoinWriter is the format.JoinWriter of lines. It writes what GNU join does: the
// key fields, the other left fields, and the other right fields.
type JoinWriter struct {
	// KeyIndexes are the key fields of each format.Side, from 0.
	KeyIndexes [2][]int
	// Separator is empty for runs of blanks, which become one space.
	Separator  []byte
	Terminator byte
	// Encoder is that of the left side, if a key has a type and so can be null.
	Encoder *Encoder

	fields [][]byte
}

// HasNullKey implements format.JoinWriter. An empty field is a value, unless its key has a type.
func (w *JoinWriter) HasNullKey(key []byte) bool {
	return w.Encoder != nil && w.Encoder.hasNullKey(key)
}

// splitLine sets w.fields. An empty line has none.
func (w *JoinWriter) splitLine(record []byte) {
	w.fields = w.fields[:0]
	line := bytes.TrimSuffix(record, []byte{w.Terminator})
	if len(w.Separator) == 0 {
		line = line[skipBlanks(line, 0):]
	}
	for hasField := len(line) > 0; hasField; {
		var field []byte
		if len(w.Separator) > 0 {
			field, line, hasField = bytes.Cut(line, w.Separator)
		} else {
			end := findIndexOrEnd(line, isBlank)
			field = line[:end]
			line = line[skipBlanks(line, end):]
			hasField = len(line) > 0
		}
		w.fields = append(w.fields, field)
	}
}

func (w *JoinWriter) appendSeparator(dst []byte) []byte {
	if len(w.Separator) == 0 {
		return append(dst, ' ')
	}
	return append(dst, w.Separator[0])
}

func (w *JoinWriter) appendKeyFields(dst []byte, side format.Side) []byte {
	for i, index := range w.KeyIndexes[side] {
		if i > 0 {
			dst = w.appendSeparator(dst)
		}
		if index < len(w.fields) {
			dst = append(dst, w.fields[index]...)
		}
	}
	return dst
}

func (w *JoinWriter) appendOtherFields(dst []byte, side format.Side) []byte {
	for index, field := range w.fields {
		if !slices.Contains(w.KeyIndexes[side], index) {
			dst = append(w.appendSeparator(dst), field...)
		}
	}
	return dst
}

// AppendLeftPart implements format.JoinWriter.
func (w *JoinWriter) AppendLeftPart(dst, left []byte) ([]byte, error) {
	w.splitLine(left)
	return w.appendOtherFields(w.appendKeyFields(dst, format.Left), format.Left), nil
}

// AppendMissingLeftPart implements format.JoinWriter.
func (w *JoinWriter) AppendMissingLeftPart(dst, right []byte) ([]byte, error) {
	w.splitLine(right)
	return w.appendKeyFields(dst, format.Right), nil
}

// AppendRightPart implements format.JoinWriter.
func (w *JoinWriter) AppendRightPart(dst, right []byte) ([]byte, error) {
	w.splitLine(right)
	return append(w.appendOtherFields(dst, format.Right), w.Terminator), nil
}

// JoinHeaders joins the first lineCount lines of two preambles by position. The left's comments follow.
func (w *JoinWriter) JoinHeaders(left, right []byte, lineCount int) (header []byte) {
	terminator := []byte{w.Terminator}
	for range lineCount {
		var leftLine, rightLine []byte
		hasLeft := len(left) > 0
		if !hasLeft && len(right) == 0 {
			break
		}
		leftLine, left, _ = bytes.Cut(left, terminator)
		rightLine, right, _ = bytes.Cut(right, terminator)
		if hasLeft {
			header, _ = w.AppendLeftPart(header, leftLine)
		} else {
			header, _ = w.AppendMissingLeftPart(header, rightLine)
		}
		header, _ = w.AppendRightPart(header, rightLine)
	}
	return append(header, left...)
}

// IsIdentical implements format.JoinWriter.
func (*JoinWriter) IsIdentical(left, right []byte) bool { return bytes.Equal(left, right) }

// AppendIdentity implements format.JoinWriter.
func (*JoinWriter) AppendIdentity(dst, record []byte, _ format.Side) []byte {
	return append(dst, record...)
}

// AppendChange implements format.JoinWriter.
func (*JoinWriter) AppendChange(dst []byte, change format.Change, record []byte) ([]byte, error) {
	return append(append(dst, "-+"[format.GetChangeSide(change)], '\t'), record...), nil
}

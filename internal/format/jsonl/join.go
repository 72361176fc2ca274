package jsonl

import (
	"bytes"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
)

// A JoinWriter is the format.JoinWriter of JSON Lines. It nests records without parsing them.
type JoinWriter struct {
	// Keys are those of either side.
	Keys    []table.Key
	LineEnd string
}

// HasNullKey implements format.JoinWriter.
func (w *JoinWriter) HasNullKey(key []byte) bool { return keySyntax.HasNullKey(w.Keys, key) }

// AppendLeftPart implements format.JoinWriter.
func (*JoinWriter) AppendLeftPart(dst, left []byte) ([]byte, error) {
	return append(append(dst, `{"left":`...), bytes.TrimSpace(left)...), nil
}

// AppendMissingLeftPart implements format.JoinWriter.
func (*JoinWriter) AppendMissingLeftPart(dst, _ []byte) ([]byte, error) {
	return append(dst, `{"left":null`...), nil
}

// AppendRightPart implements format.JoinWriter.
func (w *JoinWriter) AppendRightPart(dst, right []byte) ([]byte, error) {
	if right == nil {
		right = []byte("null")
	}
	return w.appendLastValue(append(dst, `,"right":`...), right), nil
}

// IsIdentical implements format.JoinWriter.
func (*JoinWriter) IsIdentical(left, right []byte) bool {
	return bytes.Equal(bytes.TrimSpace(left), bytes.TrimSpace(right))
}

// AppendIdentity implements format.JoinWriter.
func (*JoinWriter) AppendIdentity(dst, record []byte, _ format.Side) []byte {
	return append(dst, bytes.TrimSpace(record)...)
}

// AppendChange implements format.JoinWriter.
func (w *JoinWriter) AppendChange(dst []byte, change format.Change, record []byte) ([]byte, error) {
	dst = append(append(dst, `{"change":"`...), change...)
	return w.appendLastValue(append(dst, `","record":`...), record), nil
}

func (w *JoinWriter) appendLastValue(dst, record []byte) []byte {
	return append(append(append(dst, bytes.TrimSpace(record)...), '}'), w.LineEnd...)
}

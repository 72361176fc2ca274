package csv

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
)

// A JoinWriter is the format.JoinWriter of two tables. The output has the dialect of the first that has columns.
type JoinWriter struct {
	plan      JoinPlan
	firstSide format.Side
	separator byte
	lineEnd   string
	// isVerbatim says whether the rows of a side have the output's syntax and order of columns.
	isVerbatim [2]bool

	tables     [2]*Format
	copiers    [2]fieldCopier
	rows       [2]*rowParser
	identities [2][]byte
	fields     [][]byte
}

// NewJoinWriter returns a JoinWriter for prepared tables.
func NewJoinWriter(left, right *Format, plan JoinPlan) *JoinWriter {
	w := &JoinWriter{plan: plan, tables: [2]*Format{left, right}}
	if plan.ColumnCounts[format.Left] == 0 {
		w.firstSide = format.Right
	}
	first := w.tables[w.firstSide]
	syntax := first.selectOutputSyntax(right)
	w.separator = syntax.separator
	w.lineEnd = first.LineEndOrDefault()
	for side, table := range w.tables {
		w.copiers[side] = newFieldCopier(table.syntax(), syntax)
		w.rows[side] = table.newRowParser()
		w.isVerbatim[side] = table.syntax() == syntax
	}
	w.isVerbatim[format.Right] = w.isVerbatim[format.Right] && slices.IsSorted(plan.RightIndexes)
	return w
}

// HasNullKey implements format.JoinWriter.
func (w *JoinWriter) HasNullKey(key []byte) bool {
	return keySyntax.HasNullKey(w.tables[format.Left].Keys, key)
}

// splitRow sets w.fields. It rejects a value without a column, which would shift those after it.
func (w *JoinWriter) splitRow(record []byte, side format.Side) error {
	w.fields = w.rows[side].splitRawFields(w.fields[:0], record)
	columnCount := w.plan.ColumnCounts[side]
	for _, field := range w.fields[min(len(w.fields), columnCount):] {
		if len(field) > 0 {
			return fault.New(fault.ErrBadInput, "the %s table has %d columns, but this row has %d fields: %.100q",
				[]string{"left", "right"}[side], columnCount, len(w.fields), record)
		}
	}
	return nil
}

// appendFields appends w.fields[index] for each of indexes, with separators between them.
func (w *JoinWriter) appendFields(dst []byte, indexes []int, side format.Side) (_ []byte, err error) {
	copier := &w.copiers[side]
	for i, index := range indexes {
		if i > 0 {
			dst = append(dst, w.separator)
		}
		field := getRawField(w.fields, index)
		if copier.isSameSyntax { // saves the call
			dst = append(dst, field...)
		} else if dst, err = copier.appendConvertedField(dst, field); err != nil {
			break
		}
	}
	return dst, err
}

// AppendLeftPart implements format.JoinWriter.
func (w *JoinWriter) AppendLeftPart(dst, left []byte) (_ []byte, err error) {
	if err := w.splitRow(left, format.Left); err != nil {
		return dst, err
	}
	columnCount := w.plan.ColumnCounts[format.Left]
	if w.isVerbatim[format.Left] && len(w.fields) == columnCount {
		return append(dst, w.rows[format.Left].trimLineEnd(left)...), nil
	}
	for index := 0; index < columnCount && err == nil; index++ {
		dst, err = w.copiers[format.Left].appendField(dst, getRawField(w.fields, index))
		dst = append(dst, w.separator)
	}
	return dst[:len(dst)-1], err
}

// AppendMissingLeftPart implements format.JoinWriter. The key columns get the right's values.
func (w *JoinWriter) AppendMissingLeftPart(dst, right []byte) ([]byte, error) {
	if err := w.splitRow(right, format.Right); err != nil {
		return dst, err
	}
	return w.appendFields(dst, w.plan.RightIndexes, format.Right)
}

// AppendRightPart implements format.JoinWriter.
func (w *JoinWriter) AppendRightPart(dst, right []byte) ([]byte, error) {
	err := w.splitRow(right, format.Right)
	if err == nil && len(w.plan.AddedIndexes) > 0 {
		dst, err = w.appendFields(append(dst, w.separator), w.plan.AddedIndexes, format.Right)
	}
	return append(dst, w.lineEnd...), err
}

// IsIdentical implements format.JoinWriter.
func (w *JoinWriter) IsIdentical(left, right []byte) bool {
	if w.isVerbatim[format.Left] && w.isVerbatim[format.Right] && bytes.Equal(left, right) {
		return true
	}
	w.identities[format.Left] = w.AppendIdentity(w.identities[format.Left][:0], left, format.Left)
	w.identities[format.Right] = w.AppendIdentity(w.identities[format.Right][:0], right, format.Right)
	return bytes.Equal(w.identities[format.Left], w.identities[format.Right])
}

// findSourceIndex returns the field of a side's row that a diff writes at an index.
func (w *JoinWriter) findSourceIndex(index int, side format.Side) int {
	if side == format.Right && index < len(w.plan.RightIndexes) {
		return w.plan.RightIndexes[index]
	}
	return index
}

// AppendIdentity implements format.JoinWriter: the values in the left's order. A missing one equals an empty one.
func (w *JoinWriter) AppendIdentity(dst, record []byte, side format.Side) []byte {
	row := w.rows[side]
	_, _, _ = row.parseRecord(record, math.MaxInt) // Encode has reported any error
	end := len(dst)
	for index := range max(len(row.fields), len(w.plan.RightIndexes)) {
		value := row.getField(w.findSourceIndex(index, side))
		dst = append(binary.AppendUvarint(dst, uint64(len(value))), value...)
		if len(value) > 0 {
			end = len(dst)
		}
	}
	return dst[:end]
}

// AppendChange implements format.JoinWriter.
func (w *JoinWriter) AppendChange(dst []byte, change format.Change, record []byte) ([]byte, error) {
	return w.appendLabeledRow(dst, string(change), record, format.GetChangeSide(change))
}

func (w *JoinWriter) appendLabeledRow(dst []byte, label string, record []byte, side format.Side) (_ []byte, err error) {
	copier := &w.copiers[side]
	dst = append(dst, label...)
	if w.isVerbatim[side] {
		dst = append(append(dst, w.separator), copier.from.trimLineEnd(record)...)
		return append(dst, w.lineEnd...), nil
	}
	w.fields = w.rows[side].splitRawFields(w.fields[:0], record)
	for index := 0; index < max(len(w.fields), len(w.plan.RightIndexes)) && err == nil; index++ {
		dst, err = copier.appendField(append(dst, w.separator), getRawField(w.fields, w.findSourceIndex(index, side)))
	}
	return append(dst, w.lineEnd...), err
}

package record

import (
	"cmp"
	"slices"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/csv"
	"github.com/terasort/terasort/internal/format/jsonl"
	"github.com/terasort/terasort/internal/format/lines"
	"github.com/terasort/terasort/internal/kernel"
)

// A preparedJoin sorts both sides of a Join together. The right inputs come first,
// so the stable sort puts the right records of each key before the left ones.
type preparedJoin struct {
	// Sides has the prepared formats.
	Sides           Join         `json:"Sides"`
	RightInputCount int          `json:"RightInputCount"`
	Header          []byte       `json:"Header"`
	Columns         csv.JoinPlan `json:"Columns,omitzero"`
	// IsLeftEmpty says that the output has the right side's line ending and encoding.
	IsLeftEmpty bool `json:"IsLeftEmpty,omitzero"`
}

func (j preparedJoin) Layout() Layout {
	left := j.Sides.Left.Layout()
	right := j.Sides.Right.Layout()
	layout := left
	if j.IsLeftEmpty {
		layout = right
	}
	layout.Header = j.Header
	layout.Seekable = left.Seekable && right.Seekable
	layout.Resynchronizes = !layout.Seekable
	return layout
}

func (j preparedJoin) Next(data []byte) int { return j.Sides.Left.Next(data) }
func (j preparedJoin) Cut(data []byte) int  { return j.Sides.Left.Cut(data) }

// SelectFraming returns the format whose Next and Cut apply to an input.
func (j preparedJoin) SelectFraming(inputIndex int) Format {
	if inputIndex < j.RightInputCount {
		return j.Sides.Right
	}
	return j.Sides.Left
}

func (j preparedJoin) Encode(dst *Batch, split Split) error {
	if split.Input >= j.RightInputCount {
		return j.Sides.Left.Encode(dst, split)
	}
	return (*kernel.Buffer)(dst).Intercept(func() error { return j.Sides.Right.Encode(dst, split) }, format.MarkRight)
}

// KeyText gives a right record's text in its own notation. The sampler drops one that ParseKey reads differently.
func (j preparedJoin) KeyText(dst, record []byte) []byte {
	if format.GetSide(record) == format.Right {
		return j.Sides.Right.(KeyNamer).KeyText(dst, format.AppendUnmarked(nil, record))
	}
	return j.Sides.Left.(KeyNamer).KeyText(dst, record)
}

func (j preparedJoin) ParseKey(text []byte) ([]byte, error) {
	return j.Sides.Left.(KeyNamer).ParseKey(text)
}

func (j preparedJoin) CountOtherValues() []OtherValues {
	left, isTable := j.Sides.Left.(OtherValueCounter)
	if !isTable {
		return nil
	}
	return slices.Concat(left.CountOtherValues(), j.Sides.Right.(OtherValueCounter).CountOtherValues())
}

// JoinType is never empty.
func (j preparedJoin) JoinType() JoinType { return cmp.Or(j.Sides.Type, InnerJoin) }

// NewJoinWriter returns the writer for one goroutine.
func (j preparedJoin) NewJoinWriter() format.JoinWriter {
	switch left := j.Sides.Left.(type) {
	case CSV:
		return newCSVJoinWriter(left, j.Sides.Right.(CSV), j.Columns)
	case JSONL:
		return &jsonl.JoinWriter{Keys: left.toInternal().Keys, LineEnd: j.Layout().Terminator}
	}
	return newLinesJoinWriter(j.Sides.Left.(Lines), j.Sides.Right.(Lines))
}

func newCSVJoinWriter(left, right CSV, plan csv.JoinPlan) *csv.JoinWriter {
	return csv.NewJoinWriter(new(left.toInternal()), new(right.toInternal()), plan)
}

func newLinesJoinWriter(left, right Lines) *lines.JoinWriter {
	getIndex := func(key *LineKey) int { return key.SkipFields }
	w := &lines.JoinWriter{
		KeyIndexes: [2][]int{convertSlice(left.Keys, getIndex), convertSlice(right.Keys, getIndex)},
		Separator:  left.Separator, Terminator: left.terminator(),
	}
	if slices.ContainsFunc(left.Keys, func(k LineKey) bool { return k.Type != "" }) {
		w.Encoder = new(lines.NewEncoder(left.toInternal()))
	}
	return w
}

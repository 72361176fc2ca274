package record

import (
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"reflect"
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
)

// A JoinType says which records a [Join] writes, as a string.
type JoinType = format.JoinType

// The types of joins. The first four combine records, as SQL's joins do.
const (
	InnerJoin = format.InnerJoin
	LeftJoin  = format.LeftJoin
	RightJoin = format.RightJoin
	FullJoin  = format.FullJoin
	// SemiJoin writes the left records that have a match, and AntiJoin those that have none.
	SemiJoin = format.SemiJoin
	AntiJoin = format.AntiJoin
	// Diff writes the records that differ between the left side, which is the old one, and the right.
	Diff = format.Diff
)

// Join is the format of a sort with two inputs, left and right, that matches their
// records by key. The output is ordered by key, and then by left and right input order.
type Join struct {
	// Left is a CSV, a JSONL or a Lines.
	Left Format
	// Right has the same type. It defaults to Left, and its Keys to those of Left.
	Right Format
	// Type defaults to InnerJoin.
	Type JoinType
}

// joinRecordSizeDivisor lowers the maximum record size, since a join copies records on the heap.
const joinRecordSizeDivisor = 16

// Prepare implements Preparer.
func (j Join) Prepare(job *Job) (Format, error) {
	j.Type = cmp.Or(j.Type, InnerJoin)
	if j.Right == nil {
		j.Right = j.Left
	}
	if err := j.validate(job); err != nil {
		return nil, err
	}
	job.Longest /= joinRecordSizeDivisor
	p := &joinPreparation{job: job, result: preparedJoin{Sides: j, RightInputCount: job.RightInputCount}}
	var err error
	switch left := j.Left.(type) {
	case CSV:
		err = p.prepareCSV(left, j.Right.(CSV))
	case JSONL:
		err = p.prepareJSONL(left, j.Right.(JSONL))
	case Lines:
		err = p.prepareLines(left, j.Right.(Lines))
	default:
		err = fault.New(fault.ErrOptions, "invalid Join.Left of type %T: expected CSV, JSONL or Lines", left)
	}
	return p.result, err
}

func (j *Join) validate(job *Job) error {
	types := []JoinType{InnerJoin, LeftJoin, RightJoin, FullJoin, SemiJoin, AntiJoin, Diff}
	switch {
	case !slices.Contains(types, j.Type):
		return fault.New(fault.ErrOptions, "invalid Join.Type %q: expected one of %v", j.Type, types)
	case reflect.TypeOf(j.Left) != reflect.TypeOf(j.Right):
		return fault.New(fault.ErrOptions, "Join.Left is a %T, but Join.Right is a %T", j.Left, j.Right)
	case job.RightInputCount == 0 || job.RightInputCount == len(job.Inputs):
		return fault.New(fault.ErrOptions, "a join requires a left and a right input")
	}
	return nil
}

// Layout implements Format. It only tells that the inputs are text: Prepare returns the format that reads them.
func (Join) Layout() Layout { return Layout{Terminator: "\n"} }

// Next implements Format.
func (Join) Next([]byte) int { return 0 }

// Cut implements Format.
func (Join) Cut([]byte) int { return 0 }

// Encode implements Format.
func (Join) Encode(*Batch, Split) error { return errors.New("a Join must be prepared first") }

type storedJoin struct {
	Left  jsontext.Value `json:"Left,omitempty"`
	Right jsontext.Value `json:"Right,omitempty"`
	Type  JoinType       `json:"Type"`
}

// MarshalJSON stores the sides as Marshal does.
func (j Join) MarshalJSON() (_ []byte, err error) {
	stored := storedJoin{Type: j.Type}
	if stored.Left, err = Marshal(j.Left); err == nil && j.Right != nil {
		stored.Right, err = Marshal(j.Right)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(stored)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (j *Join) UnmarshalJSON(data []byte) (err error) {
	var stored storedJoin
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*j = Join{Type: stored.Type}
	if j.Left, err = Unmarshal(stored.Left); err == nil && stored.Right != nil {
		j.Right, err = Unmarshal(stored.Right)
	}
	return err
}

package record

import (
	"bytes"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/jsonl"
	"github.com/terasort/terasort/internal/format/table"
	"github.com/terasort/terasort/internal/kernel"
)

// JSONL is the format of JSON Lines: one value a line. Records are output
// unchanged, and blank lines are dropped. NaN and Infinity are accepted, as Python
// writes them.
//
// Keys compare by value, with escapes decoded and numbers exact. A key without
// a type is a number or a date if most of its values are, and otherwise orders
// as false, true, numbers, strings.
type JSONL struct {
	// Keys are compared in order. At least one is required.
	Keys    []Column `json:"Keys"`
	Reverse bool     `json:"Reverse"`
	// GroupBy are compared before Keys, which may then be empty, and identify a group.
	GroupBy []Column `json:"GroupBy,omitempty"`
	// Count gives one record for each group, or else key, with its values and its number of records.
	Count bool `json:"Count,omitzero"`
	// DateOrder and DateFormat apply to keys that have none, and Nulls to all.
	DateOrder  DateOrder `json:"DateOrder"`
	DateFormat string    `json:"DateFormat,omitempty"`
	Nulls      []string  `json:"Nulls"`
	// Locale applies to text keys that have none; see [Column].
	Locale string `json:"Locale,omitempty"`

	// Prepare sets the remaining fields.
	Dialect
	Groups
	// ExactKeys is for a sort that drops duplicates. It distinguishes strings
	// that are equal only under their inferred type.
	ExactKeys bool `json:"ExactKeys,omitzero"`
	// IsRecordKey is for a Diff without keys, which compares whole records.
	IsRecordKey bool `json:"IsRecordKey,omitzero"`

	predictions table.Predictions
}

// Layout implements Format.
func (j JSONL) Layout() Layout {
	l := j.layout()
	l.Seekable = true
	return l
}

// Next implements Format.
func (j JSONL) Next(data []byte) int { return bytes.IndexByte(data, j.terminator()) + 1 }

// Cut implements Format.
func (j JSONL) Cut(data []byte) int { return bytes.LastIndexByte(data, j.terminator()) + 1 }

func (j *JSONL) toInternal() jsonl.Format {
	return jsonl.Format{
		Keys:          convertSlice(j.Keys, (*Column).toInternal),
		GroupKeyCount: j.GroupKeyCount,
		Reverse:       j.Reverse,
		DateOrder:     j.DateOrder,
		DateFormat:    j.DateFormat,
		Locale:        j.Locale,
		Nulls:         j.Nulls,
		Dialect:       table.Dialect(j.Dialect),
		ExactKeys:     j.ExactKeys,
		IsRecordKey:   j.IsRecordKey,
		Predictions:   j.predictions,
	}
}

// Prepare implements Preparer.
func (j JSONL) Prepare(job *Job) (Format, error) {
	if err := j.mergeKeys(&j.GroupBy, &j.Keys, j.Count); err != nil {
		return nil, err
	}
	if err := job.requestCount(j.Count); err != nil {
		return nil, err
	}
	j.groupByAllKeys(job, len(j.Keys))
	f := j.toInternal()
	if err := job.runPreparation(f.Prepare); err != nil {
		return nil, err
	}
	j.Keys = convertSlice(f.Keys, newColumn)
	j.Dialect = Dialect(f.Dialect)
	j.ExactKeys = f.ExactKeys
	j.predictions = f.Predictions
	if j.Count {
		return countedJSONL{j}, nil
	}
	return j, nil
}

// Encode implements Format.
func (j JSONL) Encode(dst *Batch, split Split) error {
	f := j.toInternal()
	return convertError(f.Encode((*kernel.Buffer)(dst), format.Split(split)))
}

// CountOtherValues implements OtherValueCounter.
func (j JSONL) CountOtherValues() []OtherValues { return countOtherValues(j.Keys, j.predictions) }

// KeyText implements KeyNamer: the value of each key, separated by NULs.
// A string is quoted only if it would otherwise parse as a JSON value.
func (j JSONL) KeyText(dst, record []byte) []byte {
	f := j.toInternal()
	return f.KeyText(dst, record)
}

// ParseKey implements KeyNamer. The text may omit trailing keys.
func (j JSONL) ParseKey(text []byte) ([]byte, error) {
	f := j.toInternal()
	return f.ParseKey(text)
}

// Package jsonl implements record.JSONL: it validates JSON Lines, finds the values
// at the keys' dotted paths, and encodes them.
package jsonl

import (
	"bytes"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format/table"
)

// A Format holds the settings of a record.JSONL, which documents them, and the results of Prepare.
type Format struct {
	Keys []table.Key
	// GroupKeyCount is how many of Keys identify a group.
	GroupKeyCount int
	Reverse       bool
	DateOrder     column.DateOrder
	DateFormat    string
	Locale        string
	Nulls         []string

	table.Dialect
	ExactKeys bool
	// IsRecordKey says that the key is the record, without the white space around it.
	IsRecordKey bool
	Predictions table.Predictions

	// Encode, KeyText and ParseKey keep these for their next call, so they are not safe for concurrent use.
	row           *rowParser
	encoderCache  table.EncoderCache
	recordEncoder *recordEncoder
}

// cut returns the size of the complete lines in data.
func (f *Format) cut(data []byte) int { return bytes.LastIndexByte(data, f.Terminator()) + 1 }

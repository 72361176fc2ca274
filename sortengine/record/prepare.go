package record

import (
	"io"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format"
)

// A Preparer is a Format that must read its inputs before they can be sorted.
type Preparer interface {
	Format
	// Prepare checks the format's settings and returns it with all defaults
	// resolved. It may set each input's Skip and Encoding.
	Prepare(job *Job) (Format, error)
}

// A Job describes a sort to a Preparer.
type Job struct {
	Inputs []Input
	// Longest is the maximum record size. Prepare may lower it.
	Longest int
	// Unique says that only the first record of each key is kept.
	Unique bool
	// Groups says that records are treated by group, so that equal keys must mean equal values.
	Groups bool
	// IgnoresKeys says that the keys have no effect, as in a shuffle, so that none is required.
	IgnoresKeys bool
	// RightInputCount is for a [Join]: that many of Inputs, from the first, are its right side.
	RightInputCount int
	// Verbatim requests a format that is not a Combiner, if there is a choice.
	Verbatim bool
	// RejectsRecords says that Split.Reject will be set.
	RejectsRecords bool

	// Inference says whether the Preparer may decide from a sample, and Workers
	// on how many goroutines it may read.
	Inference InferenceMode
	Workers   int
	// IsCheck says that the job only checks the order. A reading is an interpretation
	// of a column's values: a type, a decimal separator and a date order. Where
	// several could have sorted the input, ReadingIndex selects one, from 0.
	IsCheck      bool
	ReadingIndex int

	// Prepare may set the rest. Confirm is called once all records are encoded,
	// and fails with ErrMisprediction if the sample was not representative.
	Confirm func() error
	// HasOtherReadings says that a check may pass with InferExhaustively, or else with the next ReadingIndex.
	HasOtherReadings bool
	// HasMixedColumn says that some inputs may have been sorted by another type than that of all inputs together.
	HasMixedColumn bool
}

// An Input describes one input to a Preparer.
type Input struct {
	Name string
	// Open reads the input from its start, decompressed, and converted from
	// the given character set if that is not empty. Reading a pipe beyond the
	// lookahead limit fails with ErrLookahead.
	Open func(encoding string) (io.ReadCloser, error)
	// OpenSpooled is set for a pipe. It is Open without the limit, and copies the pipe to a temporary file.
	OpenSpooled func(encoding string) (io.ReadCloser, error)
	// ReadAt is set for an uncompressed file, and fills p from an offset.
	ReadAt func(p []byte, offset int64) error
	// Size is the size as stored, or -1 for a pipe.
	Size int64

	// Encoding is the character set to convert the input from.
	Encoding string
	// Skip is the offset of the first record, after conversion.
	Skip int64
}

// ErrLookahead reports that a Preparer has read as much of a pipe as can be buffered.
var ErrLookahead = format.ErrLookahead

// ErrMisprediction marks an error that may be due to a choice that a Preparer
// made from a sample. If it can, the engine then prepares the format again with
// InferExhaustively.
var ErrMisprediction = column.ErrMisprediction

// An InferenceMode tells a Preparer whether it may decide from a sample.
type InferenceMode uint8

// The inference modes.
const (
	// InferFinally means that nothing checks the result: Job.Confirm is not called.
	InferFinally InferenceMode = InferenceMode(format.InferFinally)
	// InferOnce means that a misprediction fails the job.
	InferOnce InferenceMode = InferenceMode(format.InferOnce)
	// InferWithRetry means that a misprediction only costs time.
	InferWithRetry InferenceMode = InferenceMode(format.InferWithRetry)
	// InferExhaustively asks the Preparer to read all records.
	InferExhaustively InferenceMode = InferenceMode(format.InferExhaustively)
)

// OtherValues counts the values of a column that do not have its inferred type.
type OtherValues struct {
	Column string     `json:"column"`
	Type   ColumnType `json:"type"`
	Count  int64      `json:"count"`
}

// An OtherValueCounter is a Format that infers the types of columns.
type OtherValueCounter interface {
	Format
	// CountOtherValues is called once all records have been encoded.
	CountOtherValues() []OtherValues
}

package record

import (
	"errors"

	"github.com/terasort/terasort/internal/format"
)

// The built-in formats are implemented under internal/format, which cannot import
// this package. Split, Error, Input and Dialect have counterparts there with the
// same fields, so the compiler checks each conversion.

// runPreparation calls prepare with the internal form of j, and copies its results to j.
func (j *Job) runPreparation(prepare func(*format.Job) error) error {
	job := format.Job{
		Inputs:           convertSlice(j.Inputs, func(in *Input) *format.Input { return (*format.Input)(in) }),
		MaxRecordSize:    j.Longest,
		Unique:           j.Unique,
		Groups:           j.Groups,
		ComparesValues:   j.RightInputCount > 0,
		IgnoresKeys:      j.IgnoresKeys,
		DisableCombiner:  j.Verbatim,
		RejectsRecords:   j.RejectsRecords,
		Inference:        format.InferenceMode(j.Inference),
		Workers:          j.Workers,
		IsCheck:          j.IsCheck,
		ReadingIndex:     j.ReadingIndex,
		Confirm:          j.Confirm,
		HasOtherReadings: j.HasOtherReadings,
		HasMixedColumn:   j.HasMixedColumn,
	}
	err := prepare(&job)
	j.Longest = job.MaxRecordSize
	j.Confirm = job.Confirm
	j.HasOtherReadings = job.HasOtherReadings
	j.HasMixedColumn = job.HasMixedColumn
	return err
}

// handleInvalid passes the record at offset to s.Reject, or returns err as an *Error if that is nil.
func (s *Split) handleInvalid(offset int, record []byte, err error) error {
	return convertError((*format.Split)(s).HandleInvalid(offset, record, err))
}

// convertError returns a *format.Error as an *Error, and any other error unchanged.
func convertError(err error) error {
	if recordErr, ok := errors.AsType[*format.Error](err); ok {
		return (*Error)(recordErr)
	}
	return err
}

// convertSlice converts each element. It preserves nil, which JSON stores differently from an empty slice.
func convertSlice[From, To any](elements []From, convert func(*From) To) []To {
	if elements == nil {
		return nil
	}
	converted := make([]To, len(elements))
	for i := range elements {
		converted[i] = convert(&elements[i])
	}
	return converted
}

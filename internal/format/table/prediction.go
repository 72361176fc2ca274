package table

import (
	"errors"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format"
)

// Predictions has an entry for each key whose reading comes from a sample.
// It is nil if all readings are final.
type Predictions []*column.Prediction

func (p Predictions) confirm(keys []Key) error {
	for i, prediction := range p {
		if prediction != nil {
			if err := prediction.Confirm(keys[i].Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// NewEncoders returns an encoder for each key. They refer to the elements of keys.
func (p Predictions) NewEncoders(keys []Key) []column.Encoder {
	encoders := make([]column.Encoder, len(keys))
	for i := range keys {
		var prediction *column.Prediction
		if p != nil {
			prediction = p[i]
		}
		encoders[i] = column.NewEncoder(&keys[i].Spec, prediction)
	}
	return encoders
}

// CountOtherValues returns how many values of the key with this index do not have its inferred type.
func (p Predictions) CountOtherValues(keyIndex int, reading column.Reading) int64 {
	if p != nil && p[keyIndex] != nil {
		return p[keyIndex].OtherCount()
	}
	return reading.OtherCount
}

// flushEncoders adds the values of split to the predictions, unless it is a sample and will be encoded again.
func flushEncoders(encoders []column.Encoder, split *format.Split) {
	if split.IsSample {
		return
	}
	for i := range encoders {
		encoders[i].Flush()
	}
}

// HandleKeyError returns the error for a record whose key could not be encoded, or
// nil if the record was rejected. A record is never rejected for an ambiguous value.
func HandleKeyError(split *format.Split, offset int, record []byte, err error) error {
	if !errors.Is(err, column.ErrInvalidValue) {
		return &format.Error{Offset: offset, Err: err}
	}
	return split.HandleInvalid(offset, record, err)
}

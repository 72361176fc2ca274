package resource

import (
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/record"
)

// An Estimate describes the input before it is read. A wrong estimate costs
// time, never memory or correctness.
type Estimate struct {
	// Layout is that of the records.
	Layout record.Layout
	// InputSize is the size of all records, and IsExact says that it was not guessed.
	InputSize int64
	IsExact   bool
	// Prefix is the start of the records.
	Prefix     []byte
	RecordSize float64
	// HasLongRecords says that a prefix of full size holds no complete record.
	HasLongRecords bool
	// EncodedRatio is the size of the records with their stored keys, per byte of input.
	EncodedRatio float64
	// BatchRatio is the batch memory that sorts one byte of input.
	BatchRatio float64

	// The runs will be merged with those of MergedSize bytes of input, in
	// RangeCount key ranges, by reads that are multiples of ReadUnit.
	MergedSize int64
	RangeCount int
	ReadUnit   int
}

// NewEstimate derives an estimate from prefix, which holds prefixRecordCount complete records.
func NewEstimate(layout record.Layout, inputSize int64, isExact bool, prefix []byte, prefixRecordCount int) Estimate {
	e := Estimate{
		Layout: layout, InputSize: inputSize, IsExact: isExact, Prefix: prefix,
		RecordSize: float64(layout.Size), EncodedRatio: 1, MergedSize: inputSize, RangeCount: 1,
	}
	if layout.Size == 0 {
		e.HasLongRecords = prefixRecordCount == 0 && len(prefix) >= 16<<10
		meanSize := float64(len(prefix)) / float64(prefixRecordCount+2)
		e.RecordSize = min(max(4, 0.9*meanSize), 320) // shorter records may follow
	}
	e.BatchRatio = e.computeEntryRatio()
	if layout.InPlace {
		return e
	}
	keySize := float64(layout.KeyLength)
	if keySize == 0 {
		keySize = min(e.RecordSize+1, 16)
	}
	e.EncodedRatio += (keySize + kernel.ShortHeader) / e.RecordSize
	return e.WithEncodedRatio(e.EncodedRatio)
}

// WithEncodedRatio returns e with a measured EncodedRatio. The layout must not be InPlace.
func (e Estimate) WithEncodedRatio(ratio float64) Estimate {
	e.BatchRatio = max(e.computeEntryRatio()+max(e.EncodedRatio, 1.05*ratio), e.minBatchRatio())
	if e.Layout.Sparse {
		e.BatchRatio = e.minBatchRatio()
	}
	e.EncodedRatio = ratio
	return e
}

// EncodedSize returns the size of all records with their stored keys.
func (e Estimate) EncodedSize() float64 { return float64(e.InputSize) * e.EncodedRatio }

func (e Estimate) computeEntryRatio() float64 {
	return max(float64(kernel.EntryCost)/e.RecordSize, 0.01)
}

// minBatchRatio returns the batch memory, per byte of input buffer, that holds any one record.
func (e Estimate) minBatchRatio() float64 {
	if e.Layout.InPlace {
		return 0.01
	}
	return 2.1 // the record and a key of the same size
}

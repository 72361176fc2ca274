package sampling

import (
	"context"

	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// measuredRecordCount is the number of records, spread over a seekable input, whose keys are measured.
const measuredRecordCount = 32

// EstimateRequest describes an input to estimate.
type EstimateRequest struct {
	Source *source.Source
	Ranges []source.ByteRange
	// Layout is that of the records after ReadSplit.
	Layout      record.Layout
	MemoryLimit int64
	// MayEncode is false if the format must see each record only once.
	MayEncode bool
}

// EstimateInput estimates the sizes of an input from its start and a few other records.
func EstimateInput(ctx context.Context, r EstimateRequest) (resource.Estimate, error) {
	if r.Source.Table() != nil {
		return r.estimateTable(), nil
	}
	size, isExact := r.estimateSize()
	prefixSize := 64 << 10
	if r.Layout.Size > 0 {
		prefixSize = resource.CompressionSampleUnits * r.Source.FS.Alignment()
	}
	var prefix []byte
	var err error
	if len(r.Ranges) > 0 {
		if prefix, err = r.Source.ReadPrefix(ctx, r.Ranges[0].Input, int64(prefixSize)); err != nil {
			return resource.Estimate{}, err
		}
	}
	recordCount := 0
	if r.Layout.Size == 0 {
		recordCount = CountRecords(prefix, r.Source.Format.Next)
	}
	estimate := resource.NewEstimate(r.Layout, size, isExact, prefix, recordCount)
	hasVariableKeys := !r.Layout.InPlace && r.Layout.KeyLength == 0
	if !hasVariableKeys || !r.MayEncode || !isExact || size <= r.MemoryLimit/16 { // a small input fits with any keys
		return estimate, nil
	}
	ratio, err := r.measureEncodedRatio(ctx, prefix, size, estimate.EncodedRatio)
	return estimate.WithEncodedRatio(ratio), err
}

// CountRecords returns the number of complete records in data. next returns the size of the first, or 0.
func CountRecords(data []byte, next func([]byte) int) (count int) {
	for size := next(data); size > 0; size = next(data) {
		data = data[size:]
		count++
	}
	return count
}

func (r *EstimateRequest) estimateSize() (size int64, isExact bool) {
	isExact = true
	for _, byteRange := range r.Ranges {
		input := &r.Source.Inputs[byteRange.Input]
		switch {
		case input.IsRandomAccess():
			size += byteRange.End - byteRange.Start
		case input.IsPipe():
			size = max(size, 8*r.MemoryLimit)
		default:
			size += 4 * input.Size
		}
		isExact = isExact && input.IsRandomAccess()
	}
	return size, isExact
}

// measureEncodedRatio returns resource.Estimate.EncodedRatio, from records all
// over the input if that is seekable, and otherwise from prefix. For an invalid
// record it assumes defaultRatio.
func (r *EstimateRequest) measureEncodedRatio(
	ctx context.Context, prefix []byte, inputSize int64, defaultRatio float64,
) (float64, error) {
	format := r.Source.Format
	var encodedSize int
	batch := kernel.NewBuffer(make([]byte, 16<<10), func(data []byte, _, _ []kernel.Entry) error {
		encodedSize += len(data)
		return nil
	})
	measure := func(inputIndex int, data []byte) float64 {
		data = data[:r.Source.CutAtEnd(inputIndex, data)]
		if len(data) == 0 { // a record that is too long to sample may be all key
			return 2
		}
		encodedSize = 0
		err := format.Encode((*record.Batch)(batch), record.Split{Data: data, Input: inputIndex, IsSample: true})
		_ = batch.Flush()
		if err != nil { // the map stage reports it with its location
			return defaultRatio
		}
		return max(1, float64(encodedSize)/float64(len(data)))
	}
	if !r.Source.IsSeekable() || r.Source.Inputs.IncludeRemote() {
		return measure(0, prefix), nil
	}
	// A record is chosen with a probability proportional to its size, so the
	// mean of the ratios is the mean per byte.
	var ratioSum float64
	var count int
	stride := inputSize/measuredRecordCount + 1
	offset := stride / 2
	for _, byteRange := range r.Ranges {
		for ; offset < byteRange.End-byteRange.Start; offset += stride {
			inputOffset := byteRange.Start + offset
			segment, err := r.Source.ReadRecordAt(ctx, byteRange.Input, inputOffset, MaxRandomAccessRecordSize)
			if err != nil {
				return 0, err
			}
			ratioSum += measure(segment.Input, segment.Data)
			count++
		}
		offset -= byteRange.End - byteRange.Start
	}
	if count == 0 {
		return defaultRatio, nil
	}
	return ratioSum / float64(count), nil
}

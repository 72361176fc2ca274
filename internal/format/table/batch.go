package table

import (
	"math/bits"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

const (
	// minBatchDataSize is the size of the smallest split that is worth a kernel.KeyBatch.
	minBatchDataSize = 512
	// backoffRecordCount is the number of records that are encoded one at a time after a
	// batch in which most were rejected.
	backoffRecordCount = 16 * kernel.KeyBatchSize
)

// A RecordReader is what EncodeRecords needs from a format. Offsets are in the split's data.
type RecordReader interface {
	// FillBatch adds at least one record from offset on to an empty batch, and returns the
	// offset after the last. It sets batch.Fields[i] to the values of key i, or rejects the record.
	FillBatch(batch *kernel.KeyBatch, split *format.Split, offset int) int
	// EncodeRecord adds the record at offset to dst, or handles its error, and returns its size.
	EncodeRecord(dst *kernel.Buffer, split *format.Split, offset int) (size int, err error)
}

// BatchOptions say how EncodeRecords may use batches, whose keys consist of those of the encoders.
type BatchOptions struct {
	IsAllowed bool
	// SpelledCount is how many leading keys are followed by their spellings, as text; see SpellsKeys.
	SpelledCount int
}

// EncodeRecords adds the records of split to dst, as many as it can in batches.
func EncodeRecords(
	dst *kernel.Buffer, split *format.Split, reader RecordReader, encoders []column.Encoder, options BatchOptions,
) error {
	defer flushEncoders(encoders, split)
	data := split.Data
	var batch *kernel.KeyBatch
	if options.IsAllowed && len(data) >= minBatchDataSize && supportsBatches(encoders) {
		batch = kernel.AcquireKeyBatch()
		defer batch.Release()
	}
	encodeRejected := func(record kernel.Entry) error {
		_, err := reader.EncodeRecord(dst, split, int(record.Off))
		return err
	}
	for offset, backoffCount := 0, 0; offset < len(data); {
		if batch == nil || backoffCount > 0 {
			size, err := reader.EncodeRecord(dst, split, offset)
			if err != nil {
				return err
			}
			offset += size
			backoffCount--
			continue
		}
		batch.Reset()
		offset = reader.FillBatch(batch, split, offset)
		appendBatchKeys(batch, split, encoders, options.SpelledCount)
		if err := batch.AddTo(dst, data, encodeRejected); err != nil {
			return err
		}
		if 2*bits.OnesCount64(uint64(batch.Rejected)) > batch.Count {
			backoffCount = backoffRecordCount
		}
	}
	return nil
}

func supportsBatches(encoders []column.Encoder) bool {
	for i := range encoders {
		if !encoders[i].SupportsBatches() {
			return false
		}
	}
	return len(encoders) <= kernel.MaxBatchFields
}

func appendBatchKeys(batch *kernel.KeyBatch, split *format.Split, encoders []column.Encoder, spelledCount int) {
	for i := range encoders {
		encoders[i].AppendBatchKeys(batch, split.Data, &batch.Fields[i])
		if encoders[i].Spec().Reading.DistinguishesPadding {
			rejectPaddedValues(batch, split.Data, &batch.Fields[i])
		}
		if i == spelledCount-1 {
			appendBatchSpellings(batch, split.Data, encoders[:spelledCount])
		}
	}
	for i := 0; i < len(encoders) && !split.IsSample; i++ {
		encoders[i].CountBatchValues(batch.Accepted(), split.Data, &batch.Fields[i])
	}
}

// appendBatchSpellings rejects the records with a null, which has no spelling.
func appendBatchSpellings(batch *kernel.KeyBatch, data []byte, encoders []column.Encoder) {
	for i := range encoders {
		if !encoders[i].Spec().HasSpellings() {
			continue
		}
		batch.Rejected |= batch.AppendTexts(data, &batch.Fields[i], kernel.TextOptions{})
		for row, field := range batch.Fields[i][:batch.Count] {
			if field.Len == 0 {
				batch.Rejected |= 1 << row
			}
		}
	}
}

package kernel

import (
	"iter"
	"math/bits"
	"sync"
)

const (
	// KeyBatchSize is the number of records in a KeyBatch, and of bits in a RowSet.
	KeyBatchSize = 64
	// MaxBatchFields is the number of fields per record that a KeyBatch can locate.
	MaxBatchFields = 16
	// maxBatchKeySize is the size of the longest key in a KeyBatch.
	maxBatchKeySize = 160
	// batchKeyStride leaves room for vector stores beyond a key.
	batchKeyStride = maxBatchKeySize + 48
)

// A KeyBatch builds the keys of consecutive records one field at a time, which replaces
// several calls per field with one loop per batch. It handles only short keys of common
// values. A format encodes the other records, the rejected ones, one at a time.
type KeyBatch struct {
	// Count is the number of records. The caller sets it, and that many Records and Fields.
	Count    int
	Rejected RowSet
	// Records and Fields point into the data that is passed to the methods.
	Records [KeyBatchSize]Entry
	Fields  [MaxBatchFields]FieldColumn

	sizes [KeyBatchSize]uint32
	keys  [KeyBatchSize][batchKeyStride]byte
}

// A Field is the range of a record's field in data.
type Field struct{ Off, Len uint32 }

// Bytes returns the text of the field.
func (f Field) Bytes(data []byte) []byte { return data[f.Off:][:f.Len] }

// A FieldColumn locates one field in each record of a KeyBatch.
type FieldColumn [KeyBatchSize]Field

// A RowSet has bit i set for record i of a KeyBatch.
type RowSet uint64

// Indexes yields the members of s in ascending order.
func (s RowSet) Indexes() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint64(s); rest != 0 && yield(bits.TrailingZeros64(rest)); {
			rest &= rest - 1
		}
	}
}

var keyBatches = sync.Pool{New: func() any { return new(KeyBatch) }}

// AcquireKeyBatch returns a KeyBatch from a pool. Call Reset before each use, and Release after the last.
func AcquireKeyBatch() *KeyBatch { return keyBatches.Get().(*KeyBatch) }

// Release returns b to the pool.
func (b *KeyBatch) Release() { keyBatches.Put(b) }

// Reset empties b.
func (b *KeyBatch) Reset() {
	b.Count = 0
	b.Rejected = 0
	clear(b.sizes[:])
}

// Accepted returns the records that are not rejected.
func (b *KeyBatch) Accepted() RowSet { return (1<<b.Count - 1) &^ b.Rejected }

// Key returns the key of record i so far. Appending up to 48 bytes does not move it.
func (b *KeyBatch) Key(i int) []byte { return b.keys[i][:b.sizes[i]] }

// SetKeySize sets the size of the key of record i, or rejects the record if size is too large.
func (b *KeyBatch) SetKeySize(i, size int) {
	if size > maxBatchKeySize {
		b.Rejected |= 1 << i
	} else {
		b.sizes[i] = uint32(size)
	}
}

// A FieldRange selects consecutive fields of a line, which is a record without its last byte.
type FieldRange struct {
	Separators *ByteSet
	// SeparatorSize is 1, or 0 if each field starts with the separators before it.
	SeparatorSize int
	// First and Last are the indexes of fields. If Last is less than First, the range ends with the line.
	First, Last int
}

// LocateFields sets fields to r in each record, and returns the records that it skipped. It
// is only a fast path: it skips at least those in which the fields are not found within 64 bytes.
func (b *KeyBatch) LocateFields(data []byte, fields *FieldColumn, r FieldRange) (skipped RowSet) {
	return locateFields(b, data, fields, &r)
}

func locateFieldsGo(b *KeyBatch, _ []byte, _ *FieldColumn, _ *FieldRange) RowSet {
	return b.Accepted() | b.Rejected
}

// DecimalOptions are the parameters of AppendDecimal, for a column.
type DecimalOptions struct {
	Separator    byte
	IsDescending bool
	// IsExact skips a field with text after its number.
	IsExact bool
}

// AppendDecimals is AppendDecimal for each record. It returns those whose keys it left unchanged.
func (b *KeyBatch) AppendDecimals(data []byte, fields *FieldColumn, options DecimalOptions) (skipped RowSet) {
	return appendDecimals(b, data, fields, &options)
}

func appendDecimalsGo(b *KeyBatch, data []byte, fields *FieldColumn, options *DecimalOptions) (skipped RowSet) {
	for i, field := range fields[:b.Count] {
		key, size := appendDecimalGo(b.Key(i), field.Bytes(data), options.Separator, options.IsDescending)
		if size == 0 || options.IsExact && size != int(field.Len) || len(key) > maxBatchKeySize {
			skipped |= 1 << i
		} else {
			b.sizes[i] = uint32(len(key))
		}
	}
	return skipped
}

// TextOptions are the parameters of AppendPlainText, for a column.
type TextOptions struct {
	// The first PrefixSize bytes of Prefix precede each text. If there are any, empty fields are skipped.
	Prefix     [2]byte
	PrefixSize uint8
	FoldsCase  bool
	// IsDescending inverts the text and its NUL, but not the prefix.
	IsDescending bool
}

// AppendTexts is AppendPlainText for each record. It returns those whose keys it left unchanged,
// which may include fields that end within 32 bytes of cap(data).
func (b *KeyBatch) AppendTexts(data []byte, fields *FieldColumn, options TextOptions) (skipped RowSet) {
	return appendTexts(b, data, fields, &options)
}

func appendTextsGo(b *KeyBatch, data []byte, fields *FieldColumn, options *TextOptions) (skipped RowSet) {
	for i, field := range fields[:b.Count] {
		key := append(b.Key(i), options.Prefix[:options.PrefixSize]...)
		start := len(key)
		ok := start+int(field.Len) < maxBatchKeySize && (field.Len > 0 || options.PrefixSize == 0)
		if ok {
			key, ok = appendPlainTextGo(key, field.Bytes(data), options.FoldsCase)
		}
		if !ok {
			skipped |= 1 << i
			continue
		}
		for j := start; options.IsDescending && j < len(key); j++ {
			key[j] = ^key[j]
		}
		b.sizes[i] = uint32(len(key))
	}
	return skipped
}

// AddTo adds the records to dst in order, each with its key. For a rejected record it calls
// addRejected instead, and returns that function's first error.
func (b *KeyBatch) AddTo(dst *Buffer, data []byte, addRejected func(record Entry) error) error {
	for i := 0; i < b.Count; i++ {
		end := min(b.Count, i+bits.TrailingZeros64(uint64(b.Rejected>>i)))
		i = addFrames(dst, b, data, i, end)
		if i < end {
			dst.Add(b.Key(i), nil, b.Records[i].Bytes(data))
		} else if i < b.Count {
			if err := addRejected(b.Records[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

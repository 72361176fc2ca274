// Package kernel holds the inner loops of the sort: scanning a buffer for encoded
// records, sorting them, and gathering them in sorted order.
//
// An encoded record is the record itself if its key is a slice of it, or else a
// frame that stores the key before the record. The sort moves only 16-byte
// entries, each a key prefix and the location of an encoded record.
//
// It also holds the inner loops of key encoding; see [KeyBatch].
//
// This is the only package with assembly. Each routine has a pure-Go fallback, which
// other architectures, the purego build tag and, if it needs AVX2, older processors use.
package kernel

import "unsafe"

// An Entry refers to the encoded record at data[Off:Off+Len].
type Entry struct {
	// Prefix holds a key prefix while the entry is being sorted, and afterwards
	// the flag that [Entry.IsDuplicate] reads.
	Prefix   uint64
	Off, Len uint32
}

// EntryCost is the memory needed to sort one record: its entry and a scratch entry.
const EntryCost = 2 * int(unsafe.Sizeof(Entry{}))

// Bytes returns the encoded record that e refers to.
func (e Entry) Bytes(data []byte) []byte { return data[e.Off:][:e.Len] }

// IsDuplicate reports whether a sorted entry has the same key as its predecessor.
func (e Entry) IsDuplicate() bool { return e.Prefix == duplicateKey }

// MarkDuplicate makes IsDuplicate report true.
func (e *Entry) MarkDuplicate() { e.Prefix = duplicateKey }

// Entries reinterprets memory, which must be 8-byte aligned, as entries.
func Entries(memory []byte) []Entry {
	return unsafe.Slice((*Entry)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/(EntryCost/2))
}

// A Kind is an encoding of consecutive records in a buffer.
type Kind uint8

// The kinds of layout.
const (
	Framed     Kind = iota // frames, as written by PutFrame
	SelfFramed             // records that are frames themselves
	Fixed                  // records of Size bytes
	Delimited              // records that end in Delimiter, keyed by all preceding bytes
)

// A Layout describes the boundaries and keys of encoded records.
type Layout struct {
	Kind Kind

	Size, KeyOffset, KeyLength int  // Fixed
	Delimiter                  byte // Delimited

	// TieBreak extends the key of a frame with its record, except for the
	// last Trailer bytes.
	TieBreak bool
	Trailer  int
}

// Key returns the bytes by which an encoded record is ordered.
func (l *Layout) Key(encoded []byte) []byte {
	switch l.Kind {
	case Fixed:
		return encoded[l.KeyOffset:][:l.KeyLength]
	case Delimited:
		return encoded[:len(encoded)-1]
	default:
		headerSize, keySize, _ := parseFrameHeader(encoded)
		if l.TieBreak {
			return encoded[headerSize : len(encoded)-l.Trailer]
		}
		return encoded[headerSize:][:keySize]
	}
}

// Record returns the record inside an encoded record.
func (l *Layout) Record(encoded []byte) []byte {
	if l.Kind != Framed {
		return encoded
	}
	headerSize, keySize, _ := parseFrameHeader(encoded)
	return encoded[headerSize+keySize:]
}

// StripKeys narrows each entry from its frame to the record inside.
func (l *Layout) StripKeys(data []byte, entries []Entry) {
	if l.Kind != Framed {
		return
	}
	for len(entries) > 0 {
		batch := entries[:min(prefetchBatchSize, len(entries))]
		entries = entries[len(batch):]
		prefetch(data, entries[:min(prefetchBatchSize, len(entries))], 0)
		for i := range batch {
			e := &batch[i]
			skip := uint32(recordOffsetAt(data, int(e.Off)))
			e.Off += skip
			e.Len -= skip
		}
	}
}

// RecordBytes returns the total size of the records in encoded, without frame headers
// and stored keys. encoded must consist of complete encoded records.
func (l *Layout) RecordBytes(encoded []byte) int {
	if l.Kind != Framed {
		return len(encoded)
	}
	total := 0
	for offset := 0; offset < len(encoded); {
		size := frameSizeAt(encoded, offset)
		total += size - recordOffsetAt(encoded, offset)
		offset += size
	}
	return total
}

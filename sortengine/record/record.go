// Package record defines how an input divides into records and how they are
// ordered.
//
// A record is opaque bytes, which the sort outputs unchanged. A [Format] finds
// the records and gives each a key whose byte order is the sort order; the
// engine compares only bytes. [Fixed], [Lines], [CSV] and [JSONL] are built in,
// [Join] combines two of them, and [Custom] makes a format from two functions.
// A Format may also implement
// [Preparer], [KeyNamer], [Grouper], [Combiner], [Collapser] or [Reducer].
package record

import (
	"github.com/terasort/terasort/internal/kernel"
)

// A Format finds records and their keys. Its methods are called concurrently,
// with data that starts at the start of a record.
type Format interface {
	Layout() Layout
	// Next returns the size of the first record, or 0 if data ends before it does.
	Next(data []byte) int
	// Cut returns the size of all complete records in data.
	Cut(data []byte) int
	// Encode adds the records of a split to dst, each with its key. It is
	// not called if the layout is InPlace.
	Encode(dst *Batch, split Split) error
}

// A Layout tells the engine what it may assume about a format.
type Layout struct {
	// Size is the size of every record, or 0 if sizes vary.
	Size int
	// Terminator ends every record, if set, and is added to an input whose
	// last record lacks it.
	Terminator string
	// Seekable says that Cut also works on data that starts inside a
	// record, so that a file can be divided without reading all of it.
	Seekable bool
	// Resynchronizes says that Cut is safe to call on data that starts at any line, and that its result is then
	// usually a record boundary. The engine verifies each such boundary.
	Resynchronizes bool
	// Multiline says that a record consists of lines that each end in Terminator, and that its end may
	// depend on the next line. Cut then omits a last record that could continue, while Next includes it.
	Multiline bool

	// InPlace says that the key is a slice of the record: KeyLength bytes
	// from KeyOffset if Size is set, and else all but a one-byte Terminator.
	InPlace              bool
	KeyOffset, KeyLength int
	// TieBreak orders records with equal keys by their bytes, up to the
	// terminator. No key may then be a prefix of another.
	TieBreak bool
	// Sparse says that Encode adds far fewer records than it is given.
	Sparse bool

	// Header is written at the start of the output, and of every partition's file.
	Header []byte
	// Encoding is the output's character set, if it is not that of the records.
	Encoding string
}

// A Split is a sequence of complete records from one input.
type Split struct {
	Data []byte
	// Input is the input's index, Name its name, and Offset the offset of Data in it.
	Input  int
	Name   string
	Offset int64
	// IsSample says that the records are encoded for a sample, and again for the sort.
	IsSample bool
	// Reject, if set, is called with each record that cannot be parsed, instead of returning an error.
	Reject func(record []byte)
}

// Part returns the split that holds s.Data[offset:offset+size].
func (s Split) Part(offset, size int) Split {
	s.Data = s.Data[offset : offset+size]
	s.Offset += int64(offset)
	return s
}

// An Error is the error of the record at Offset in a Split's data.
// The engine adds the file and the line or record number.
type Error struct {
	Offset int
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// A Batch receives records and their keys from a Format. It flushes itself
// when it is full.
type Batch kernel.Buffer

// Key returns an empty slice to append the key of the next record to, without
// allocating. size is the size of that record, or 0 if it is unknown.
func (b *Batch) Key(size int) []byte { return (*kernel.Buffer)(b).KeySpace(size) }

// Add copies a record and its key into the batch.
func (b *Batch) Add(key, record []byte) { (*kernel.Buffer)(b).AddRecord(key, record) }

// Err returns the error that has ended the job, if any. Add drops records
// from then on, so only slow formats need to check it.
func (b *Batch) Err() error { return (*kernel.Buffer)(b).Err() }

// A KeyNamer is a Format whose keys have a text form for split points. For
// other formats, that form is the key itself.
type KeyNamer interface {
	Format
	// KeyText appends the text form of a record's key to dst. It may truncate
	// a field of more than 64 KiB, far more than a split point holds.
	KeyText(dst, record []byte) []byte
	// ParseKey returns the key that a text form represents.
	ParseKey(text []byte) ([]byte, error)
}

package record

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/fixed"
)

// The record of the TeraSort benchmark.
const (
	TeraSize    = 100
	TeraKeySize = 10
)

// ErrText reports a text file that was given as fixed-width records.
var ErrText = errors.New("looks like text, not 100-byte records")

// Fixed is the format of records that all have the same size. Its zero value
// is the TeraSort benchmark's.
type Fixed struct {
	// Size is the size of a record. If it is 0, records have 100 bytes, and
	// text with lines of another length is rejected with ErrText.
	Size int `json:"Size"`
	// Keys are compared in order. The default is a record's first 10 bytes.
	Keys    []Field `json:"Keys"`
	Reverse bool    `json:"Reverse"`
	// GroupBy are compared before Keys, which then have no default, and identify a group.
	GroupBy []Field `json:"GroupBy,omitempty"`
	Groups
}

func (f Fixed) size() int { return cmp.Or(f.Size, TeraSize) }

// Fields returns the keys, or the default one.
func (f Fixed) Fields() []Field {
	if len(f.Keys) == 0 {
		return []Field{{Length: min(TeraKeySize, f.size())}}
	}
	return f.Keys
}

// listSplitFields returns the keys that a split point consists of. It must not divide a group.
func (f Fixed) listSplitFields() []Field {
	return f.Fields()[:cmp.Or(f.GroupKeyCount, len(f.Fields()))]
}

// Layout implements Format.
func (f Fixed) Layout() Layout {
	keys := f.Fields()
	l := Layout{Size: f.size(), Seekable: true, InPlace: true, KeyOffset: keys[0].Offset}
	for _, k := range keys {
		isByteOrdered := (k.Type == Bytes || k.Type == Uint) && k.Descending == f.Reverse
		l.InPlace = l.InPlace && isByteOrdered && k.Offset == l.KeyOffset+l.KeyLength
		l.KeyLength += k.Length
	}
	if f.GroupKeyCount > 0 && f.GroupKeyCount < len(keys) { // its split points would have all keys
		l.InPlace = false
	}
	return l
}

// Next implements Format.
func (f Fixed) Next(data []byte) int { return min(f.Cut(data), f.size()) }

// Cut implements Format.
func (f Fixed) Cut(data []byte) int { return len(data) - len(data)%f.size() }

// Encode implements Format.
func (f Fixed) Encode(dst *Batch, split Split) error {
	size := f.size()
	f.Keys = f.Fields()
	for offset := 0; offset < len(split.Data); offset += size {
		record := split.Data[offset : offset+size]
		key, err := f.AppendKey(dst.Key(size), record)
		if err == nil {
			dst.Add(key, record)
		} else if err := split.handleInvalid(offset, record, err); err != nil {
			return err
		}
	}
	return nil
}

// AppendKey appends the key of one record to dst.
func (f Fixed) AppendKey(dst, record []byte) ([]byte, error) {
	keys := f.Fields()
	for i := range keys {
		k := &keys[i]
		value := record[k.Offset:][:k.Length]
		var isValid bool
		if dst, isValid = fixed.AppendKey(dst, value, fixed.Type(k.Type), k.Descending != f.Reverse); !isValid {
			return dst, k.newDecimalError(value)
		}
	}
	return dst, nil
}

// KeyText implements KeyNamer: the bytes of the key fields, concatenated.
func (f Fixed) KeyText(dst, record []byte) []byte {
	for _, k := range f.listSplitFields() {
		dst = append(dst, record[k.Offset:][:k.Length]...)
	}
	return dst
}

// ParseKey implements KeyNamer. The text may end early, inside a field of type Bytes.
func (f Fixed) ParseKey(text []byte) (key []byte, err error) {
	if f.Layout().InPlace {
		return text, nil
	}
	for _, k := range f.listSplitFields() {
		n := min(k.Length, len(text))
		if n == 0 {
			break
		}
		if n < k.Length && k.Type != Bytes {
			return nil, fmt.Errorf("it ends inside key %d:%d", k.Offset, k.Length)
		}
		var isValid bool
		if key, isValid = fixed.AppendKey(key, text[:n], fixed.Type(k.Type), k.Descending != f.Reverse); !isValid {
			return nil, k.newDecimalError(text[:n])
		}
		text = text[n:]
	}
	if len(text) > 0 {
		return nil, errors.New("it is longer than the key")
	}
	return key, nil
}

// Prepare implements Preparer.
func (f Fixed) Prepare(job *Job) (Format, error) {
	if err := f.mergeKeys(&f.GroupBy, &f.Keys, false); err != nil {
		return nil, err
	}
	if f.Size < 0 {
		return nil, fault.New(fault.ErrOptions, "invalid record size %d: must be 1 or more", f.Size)
	}
	for _, k := range f.Fields() {
		if err := k.validate(f.size()); err != nil {
			return nil, fault.New(fault.ErrOptions, "%w", err)
		}
	}
	if f.Size > 0 {
		return f, nil
	}
	// A few inputs suffice to detect the mistake, and opening thousands would be slow.
	for _, in := range job.Inputs[:min(len(job.Inputs), 8)] {
		prefix, err := format.ReadPrefix((*format.Input)(&in), 64<<10)
		if err != nil {
			return nil, err
		}
		if fixed.IsMisalignedText(prefix, TeraSize) {
			return nil, fault.New(fault.ErrBadInput, "%s %w", in.Name, ErrText)
		}
	}
	return f, nil
}

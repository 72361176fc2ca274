package record

import (
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

// NewSampleFormat returns a format with the keys of f, for one goroutine that
// encodes one sampled record at a time. [CSV] and [JSONL] then set up their
// parsers only once, and a result of their ParseKey is valid until its next call.
// Any other format is returned as it is.
func NewSampleFormat(f Format) Format {
	switch f := f.(type) {
	case CSV:
		return &sampleFormat{f, new(f.toInternal())}
	case JSONL:
		return &sampleFormat{f, new(f.toInternal())}
	}
	return f
}

// A tableEncoder is the internal form of CSV or JSONL.
type tableEncoder interface {
	Encode(dst *kernel.Buffer, split format.Split) error
	KeyText(dst, record []byte) []byte
	ParseKey(text []byte) ([]byte, error)
}

type sampleFormat struct {
	Format
	tableEncoder
}

func (f *sampleFormat) Encode(dst *Batch, split Split) error {
	return convertError(f.tableEncoder.Encode((*kernel.Buffer)(dst), format.Split(split)))
}

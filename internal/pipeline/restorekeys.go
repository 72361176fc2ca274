package pipeline

import (
	"sync"

	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/sortengine/record"
)

// A keyRestorer is a built-in format whose sorted records are not those of its input.
type keyRestorer interface {
	RestoreKeys(dst *record.Batch, records []byte) error
}

// hasPureKeys reports whether a record gets the same key whenever it is encoded. The
// key function of another format may, for example, number the records.
func (s *Spec) hasPureKeys() bool {
	switch s.Format.(type) {
	case record.Lines, record.CSV, record.JSONL, record.Fixed:
		return s.Program == nil && !s.KeepOrder && !s.ShufflesInput()
	}
	return false
}

// newKeyRestorer returns nil unless the sort stores keys and can compute them again.
func (s *Spec) newKeyRestorer() run.KeyRestorer {
	format := s.Format
	if restorer, ok := format.(keyRestorer); ok && IsBuiltIn(format) && s.Program == nil {
		return func(dst *kernel.Buffer, records []byte) error {
			return restorer.RestoreKeys((*record.Batch)(dst), records)
		}
	}
	if !s.hasPureKeys() || format.Layout().InPlace {
		return nil
	}
	// A sample format keeps its parser between blocks, and serves one goroutine at a time.
	formats := sync.Pool{New: func() any { return record.NewSampleFormat(format) }}
	return func(dst *kernel.Buffer, records []byte) error {
		format := formats.Get().(record.Format)
		defer formats.Put(format)
		return format.Encode((*record.Batch)(dst), record.Split{Data: records, IsSample: true})
	}
}

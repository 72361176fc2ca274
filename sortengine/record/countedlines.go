package record

import (
	"bufio"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/lines"
	"github.com/terasort/terasort/internal/kernel"
)

// countedLines is Lines for a sort that outputs one line per key. It is a
// Collapser whose records are a count, as a varint, and a line.
type countedLines struct {
	Lines
	// Repetitive says that the input starts with many duplicate lines.
	Repetitive bool `json:"Repetitive"`
}

func (c countedLines) Layout() Layout {
	l := c.Lines.Layout()
	l.InPlace = false
	l.Sparse = c.Repetitive && c.tieRule().IgnoresInputOrder()
	return l
}

func (c countedLines) Encode(dst *Batch, split Split) error {
	encoder := lines.NewEncoder(c.toInternal())
	return convertError(encoder.EncodeCounted((*kernel.Buffer)(dst), format.Split(split)))
}

// RestoreKeys adds records that Encode or Combine has made to dst again.
func (c countedLines) RestoreKeys(dst *Batch, records []byte) error {
	encoder := lines.NewEncoder(c.toInternal())
	return encoder.RestoreCounted((*kernel.Buffer)(dst), records)
}

func (c countedLines) Combine(dst *Batch, items Items) error {
	lines.CombineCounted((*kernel.Buffer)(dst), kernel.Records(items), c.tieRule())
	return nil
}

func (c countedLines) Finish(w *bufio.Writer, items Items) (recordCount int64, _ error) {
	return lines.WriteCounted(w, kernel.Records(items), c.tieRule(), c.Count), nil
}

func (c countedLines) KeyText(dst, record []byte) []byte {
	_, line := c.tieRule().SplitCounted(record)
	return c.Lines.KeyText(dst, line)
}

package record

import (
	"bufio"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format/table"
	"github.com/terasort/terasort/internal/kernel"
)

// A table with Count becomes one of these, each a Collapser. Package table describes their records.
type (
	countedCSV   struct{ CSV }
	countedJSONL struct{ JSONL }
)

// requestCount tells the preparation of a table that equal keys will be combined, if isCount is set.
func (j *Job) requestCount(isCount bool) error {
	if isCount && j.Unique {
		return fault.New(fault.ErrOptions, "--count cannot be combined with -u: it already writes one record per key")
	}
	j.Groups = j.Groups || isCount
	return nil
}

func (c countedCSV) Combine(dst *Batch, items Items) error {
	return table.CombineCounts((*kernel.Buffer)(dst), kernel.Records(items), new(c.toInternal()).NewRowTruncator())
}

func (countedJSONL) Combine(dst *Batch, items Items) error {
	appendRow := func(dst, row []byte) []byte { return append(dst, row...) }
	return table.CombineCounts((*kernel.Buffer)(dst), kernel.Records(items), appendRow)
}

func (c countedCSV) Finish(w *bufio.Writer, items Items) (recordCount int64, _ error) {
	return table.WriteCounts(w, kernel.Records(items), new(c.toInternal()).NewCountWriter().AppendCount), nil
}

func (j countedJSONL) Finish(w *bufio.Writer, items Items) (recordCount int64, _ error) {
	return table.WriteCounts(w, kernel.Records(items), new(j.toInternal()).NewCountWriter().AppendCount), nil
}

// RestoreKeys adds records that Combine has made to dst again.
func (c countedCSV) RestoreKeys(dst *Batch, records []byte) error {
	return table.RestoreCounts((*kernel.Buffer)(dst), records, c.Next, new(c.toInternal()).Encode)
}

// RestoreKeys adds records that Combine has made to dst again.
func (j countedJSONL) RestoreKeys(dst *Batch, records []byte) error {
	return table.RestoreCounts((*kernel.Buffer)(dst), records, j.Next, new(j.toInternal()).Encode)
}

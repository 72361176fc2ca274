package lines

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"strconv"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

// A counted record is a count, as a varint, followed by a line. Sorts that output
// one line per key use them to combine duplicates before they are spilled. Between
// the two, a record of several lines has its size, since no pattern would find its end.

// duplicateSampleSize is the size of the prefix that isRepetitive examines.
const duplicateSampleSize = 64 << 10

// canHashLines reports whether duplicates can be counted line by line before their keys are
// computed. That loses their offsets, which the error of a typed key needs.
func (c *Config) canHashLines() bool { return !c.tieRule().IsMultiline && !c.hasTypedKey() }

// EncodeCounted adds the records of split to dst as counted records.
func (e *Encoder) EncodeCounted(dst *kernel.Buffer, split format.Split) error {
	data := split.Data
	terminator := e.framing.terminator
	if e.canHashLines && e.tieRule.IgnoresInputOrder() && isRepetitive(data, terminator) {
		kernel.CountLines(data, terminator, dst.Scratch, func(line []byte, count int) {
			dst.CombinedCount += int64(count - 1)
			_ = e.addCountedRecord(dst, line, uint64(count))
		})
		return nil
	}
	return e.encodeRecords(&split, func(record, _ []byte) error { return e.addCountedRecord(dst, record, 1) })
}

// RestoreCounted adds counted records to dst, each with its key.
func (e *Encoder) RestoreCounted(dst *kernel.Buffer, records []byte) error {
	defer e.releaseScratch(e.acquireScratch())
	for len(records) > 0 {
		count, size, rest := e.tieRule.cutCountedHeader(records)
		if size == 0 {
			size = uint64(e.framing.findLineSize(rest))
		}
		if count == 0 || size == 0 || size > uint64(len(rest)) {
			return io.ErrUnexpectedEOF
		}
		if err := e.addCountedRecord(dst, rest[:size], count); err != nil {
			return err
		}
		records = rest[size:]
	}
	return nil
}

func (e *Encoder) addCountedRecord(dst *kernel.Buffer, record []byte, count uint64) (err error) {
	key := e.framing.getFirstLine(record)
	if !e.tieRule.IsLineItsKey() {
		if key, err = e.appendKey(dst.KeySpace(len(record)), key); err != nil {
			return err
		}
	}
	if e.tieRule.hasPartialKey() {
		key = e.appendRecordKey(key, record[:len(record)-1])
	}
	e.tieRule.addCounted(dst, key, record, count)
	return nil
}

// isRepetitive reports whether more than a fifth of the first lines of data are duplicates.
func isRepetitive(data []byte, terminator byte) bool {
	sample := data[:min(len(data), duplicateSampleSize)]
	var lineCount, distinctCount int
	kernel.CountLines(sample, terminator, make([]byte, 2*len(sample)&^63), func(_ []byte, count int) {
		lineCount += count
		distinctCount++
	})
	return distinctCount*5 < lineCount*4
}

func (r TieRule) addCounted(dst *kernel.Buffer, key, record []byte, count uint64) {
	var buffer [2 * binary.MaxVarintLen64]byte
	header := binary.AppendUvarint(buffer[:0], count)
	if r.IsMultiline {
		header = binary.AppendUvarint(header, uint64(len(record)))
	}
	dst.Add(key, header, record)
}

// cutCountedHeader returns size 0 unless records have several lines, and count 0 for an invalid header.
func (r TieRule) cutCountedHeader(data []byte) (count, size uint64, rest []byte) {
	count, n := binary.Uvarint(data)
	rest = data[max(0, n):]
	if r.IsMultiline {
		size, n = binary.Uvarint(rest)
		rest = rest[max(0, n):]
	}
	return count, size, rest
}

// SplitCounted returns the count and the record of a counted record.
func (r TieRule) SplitCounted(counted []byte) (count uint64, record []byte) {
	count, _, record = r.cutCountedHeader(counted)
	return count, record
}

// visitGroups calls visit with each key of the sorted records, the line that a
// full sort would put first for it, and the sum of its counts.
func visitGroups(records kernel.Records, rule TieRule, visit func(key, line []byte, count uint64)) {
	precedes := -1
	if rule.isDescending() {
		precedes = 1
	}
	comparesLines := rule.comparesLines()
	for i := 0; i < len(records.Entries); {
		key, record := kernel.SplitFrame(records.At(i))
		total, first := rule.SplitCounted(record)
		for i++; i < len(records.Entries) && records.Entries[i].IsDuplicate(); i++ {
			_, record := kernel.SplitFrame(records.At(i))
			count, line := rule.SplitCounted(record)
			total += count
			if comparesLines && bytes.Compare(line[:len(line)-1], first[:len(first)-1]) == precedes {
				first = line
			}
		}
		visit(key, first, total)
	}
}

// CombineCounted adds one counted record per key of the sorted records to dst.
func CombineCounted(dst *kernel.Buffer, records kernel.Records, rule TieRule) {
	visitGroups(records, rule, func(key, line []byte, count uint64) { rule.addCounted(dst, key, line, count) })
}

// WriteCounted writes one line per key of the sorted records, after its count as in
// uniq -c if writesCounts is set, and returns the sum of the counts. w retains any error.
func WriteCounted(w *bufio.Writer, records kernel.Records, rule TieRule, writesCounts bool) (lineCount int64) {
	const padding = "       "
	visitGroups(records, rule, func(_, line []byte, count uint64) {
		lineCount += int64(count)
		if writesCounts {
			var buffer [20]byte
			digits := strconv.AppendUint(buffer[:0], count, 10)
			prefix := append(w.AvailableBuffer(), padding[min(len(padding), len(digits)):]...)
			_, _ = w.Write(append(append(prefix, digits...), ' '))
		}
		_, _ = w.Write(line)
	})
	return lineCount
}

package table

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

// A count sorts rows as they are, and replaces those with one key by a counted row:
//
//	| count: varint | the first row | countedMarker |
//
// The last byte tells the two apart, since a row ends with its terminator.
const countedMarker = 0

// visitCounts calls visit with each key of the sorted records, its first row, and its number of rows.
func visitCounts(records kernel.Records, visit func(key, row []byte, count uint64)) {
	split := func(i int) (key, row []byte, count uint64) {
		if key, row = kernel.SplitFrame(records.At(i)); row[len(row)-1] != countedMarker {
			return key, row, 1
		}
		count, size := binary.Uvarint(row)
		return key, row[size : len(row)-1], count
	}
	for i := 0; i < len(records.Entries); {
		key, row, total := split(i)
		for i++; i < len(records.Entries) && records.Entries[i].IsDuplicate(); i++ {
			_, _, count := split(i)
			total += count
		}
		visit(key, row, total)
	}
}

// CombineCounts adds one counted row per key of the sorted records to dst. appendRow
// appends a row with the same key fields as row, which may omit the other fields.
func CombineCounts(dst *kernel.Buffer, records kernel.Records, appendRow func(dst, row []byte) []byte) (err error) {
	visitCounts(records, func(key, row []byte, count uint64) {
		// This flushes dst if the frame might not fit, which would build it on the heap.
		dst.KeySpace((len(key)+len(row))/4 + 8)
		frame := append(dst.Begin(), key...)
		keyEnd := len(frame)
		err = dst.End(append(appendRow(binary.AppendUvarint(frame, count), row), countedMarker), keyEnd)
	})
	return err
}

// WriteCounts writes what appendCount makes of each key of the sorted records, and
// returns the number of their rows. w retains any error.
func WriteCounts(
	w *bufio.Writer, records kernel.Records, appendCount func(dst, row []byte, count uint64) []byte,
) (rowCount int64) {
	var output []byte
	visitCounts(records, func(_, row []byte, count uint64) {
		rowCount += int64(count)
		output = appendCount(output[:0], row, count)
		_, _ = w.Write(output)
	})
	return rowCount
}

// RestoreCounts adds counted rows to dst, each with the key that encode gives its row.
func RestoreCounts(
	dst *kernel.Buffer, records []byte, findRowSize func([]byte) int, encode func(*kernel.Buffer, format.Split) error,
) error {
	// The rows are encoded together, which lets the format use batches.
	rows := make([]byte, 0, len(records))
	var countedSizes []int
	for rest := records; len(rest) > 0; {
		_, start := binary.Uvarint(rest)
		end := start + findRowSize(rest[max(0, start):])
		if start <= 0 || end == start || end == len(rest) {
			return io.ErrUnexpectedEOF
		}
		rows = append(rows, rest[start:end]...)
		countedSizes = append(countedSizes, end+1)
		rest = rest[end+1:]
	}
	encoded := kernel.NewBuffer(make([]byte, 4<<10), func(data []byte, entries, _ []kernel.Entry) error {
		if len(entries) > len(countedSizes) {
			return io.ErrUnexpectedEOF
		}
		for i, entry := range entries {
			key, _ := kernel.SplitFrame(entry.Bytes(data))
			dst.AddRecord(key, records[:countedSizes[i]])
			records = records[countedSizes[i]:]
		}
		countedSizes = countedSizes[len(entries):]
		return nil
	})
	if err := encode(encoded, format.Split{Data: rows, IsSample: true}); err != nil {
		return err
	}
	return encoded.Flush()
}

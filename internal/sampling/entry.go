package sampling

import (
	"encoding/binary"

	"github.com/terasort/terasort/internal/kernel"
)

// An entry is a decoded frame of the sample.
type entry struct {
	key []byte
	// position and size locate the sampled record in the concatenation of all inputs.
	position, size int64
	// text is the text form of key.
	text []byte
}

// appendLocation appends what precedes the text in an entry's record.
func appendLocation(dst []byte, position int64, size int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(position)), uint64(size))
}

func decodeEntry(frame []byte) entry {
	key, record := kernel.SplitFrame(frame)
	position, n := binary.Uvarint(record)
	record = record[max(n, 0):]
	size, n := binary.Uvarint(record)
	return entry{key: key, position: int64(position), size: int64(size), text: record[max(n, 0):]}
}

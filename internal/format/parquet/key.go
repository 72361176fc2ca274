package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/terasort/terasort/sortengine/key"
)

// The key of a column is valueMarker and the value's key, which is inverted for a descending order, or else
// nullMarker and keyEncoder.size zeros. So nulls come last in either direction.
const (
	valueMarker = 0
	nullMarker  = 1
)

// A sortKey is a resolved key.
type sortKey struct {
	Column     int  `json:"Column"`
	Descending bool `json:"Descending,omitzero"`
}

// loadUnsigned returns a little-endian value of 1, 2, 4 or 8 bytes.
func loadUnsigned(value []byte) uint64 {
	switch len(value) {
	case 8:
		return binary.LittleEndian.Uint64(value)
	case 4:
		return uint64(binary.LittleEndian.Uint32(value))
	case 2:
		return uint64(binary.LittleEndian.Uint16(value))
	}
	return uint64(value[0])
}

// loadSigned returns a little-endian value of 4 or 8 bytes.
func loadSigned(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}

// infinityBits has the bits of positive infinity, by the size of the number.
var infinityBits = [...]uint64{2: 0x7C00, 4: 0x7F80_0000, 8: 0x7FF0_0000_0000_0000}

// rankFloat returns an integer with the order of a number, in the top bits of the result. All
// NaNs have the highest, and -0 equals 0.
func rankFloat(value []byte) uint64 {
	shift := 64 - 8*len(value)
	bits := loadUnsigned(value) << shift
	switch magnitude := bits &^ (1 << 63); {
	case magnitude > infinityBits[len(value)]<<shift:
		return nanRank
	case magnitude == bits || magnitude == 0:
		return bits | 1<<63
	}
	return ^bits
}

const (
	zeroRank = 1 << 63
	nanRank  = 1<<64 - 1
)

// A keyEncoder computes the keys of a column.
type keyEncoder struct {
	*column
	isDescending bool
	// size is that of a value's key, or 0 if that varies.
	size int
	// isEmptyNull makes the empty string equal to null, as it is in a partition's path.
	isEmptyNull bool
}

// appendKey appends the key of a value that is not null.
func (e *keyEncoder) appendKey(dst, value []byte) []byte {
	if e.isEmptyNull && len(value) == 0 {
		return append(dst, nullMarker)
	}
	dst = append(dst, valueMarker)
	start := len(dst)
	switch shift := 64 - 8*e.size; e.order {
	case signedOrder:
		dst = key.Int(dst, loadSigned(value)<<shift)[:start+e.size]
	case unsignedOrder:
		dst = key.Uint(dst, loadUnsigned(value)<<shift)[:start+e.size]
	case floatOrder:
		dst = key.Uint(dst, rankFloat(value))[:start+e.size]
	case bytesOrder:
		dst = key.String(dst, value)
	case decimalOrder:
		dst = appendDecimalKey(dst, value)
	case int96Order: // nanoseconds, and then a Julian day
		dst = key.Int(dst, loadSigned(value[8:])<<32)[:start+4]
		dst = key.Int(dst, loadSigned(value[:8]))
	}
	if e.isDescending {
		key.Descending(dst, start)
	}
	return dst
}

// decimalHeaderSize is the size of the signed length that starts the key of a binary decimal.
const decimalHeaderSize = 4

// appendDecimalKey appends the number of significant bytes, negated for a negative number, and those bytes.
func appendDecimalKey(dst, value []byte) []byte {
	padding := "\x00"
	if len(value) > 0 && value[0] >= 0x80 {
		padding = "\xFF"
	}
	for len(value) > 0 && value[0] == padding[0] {
		value = value[1:]
	}
	length := int32(len(value))
	if padding[0] != 0 {
		length = ^length
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(length)^1<<31), value...)
}

// findKeyLength returns the length of the key that data starts with, or len(data) if that ends first.
func (e *keyEncoder) findKeyLength(data []byte) int {
	if len(data) == 0 || data[0] == nullMarker {
		return min(1+e.size, len(data))
	}
	size := e.size
	switch value := data[1:]; e.order {
	case bytesOrder:
		var terminator byte
		if e.isDescending {
			terminator = 0xFF
		}
		if size = bytes.IndexByte(value, terminator) + 1; size == 0 {
			return len(data)
		}
	case decimalOrder:
		if len(value) < decimalHeaderSize {
			return len(data)
		}
		length := int32(binary.BigEndian.Uint32(value) ^ 1<<31) // inversion changes only its sign
		size = decimalHeaderSize + int(max(length, ^length))
	default:
	}
	return min(1+size, len(data))
}

// A keyVector is a keyPart that holds its bytes.
type keyVector struct {
	data []byte
	ends []int
}

func (k *keyVector) reset() {
	k.data = k.data[:0]
	k.ends = k.ends[:0]
}

func (k *keyVector) getKey(row int) []byte {
	if row == 0 {
		return k.data[:k.ends[0]]
	}
	return k.data[k.ends[row-1]:k.ends[row]]
}

// encode sets the keys of v, whose column is not repeated.
func (k *keyVector) encode(e *keyEncoder, v *vector) {
	data := k.data[:0]
	ends := k.ends[:0]
	valueIndex := 0
	for row := range v.entryCount {
		if v.isNull(row) {
			data = append(append(data, nullMarker), make([]byte, e.size)...)
		} else {
			data = e.appendKey(data, v.getValue(valueIndex))
			valueIndex++
		}
		ends = append(ends, len(data))
	}
	k.data = data
	k.ends = ends
}

func (k *keyVector) addSizes(sizes []int) (commonSize int) {
	start := 0
	for row, end := range k.ends {
		sizes[row] += end - start
		start = end
	}
	return 0
}

func (k *keyVector) scatter(dst []byte, offsets []int) {
	start := 0
	for row, offset := range offsets {
		end := k.ends[row]
		offsets[row] += copy(dst[offset:], k.data[start:end])
		start = end
	}
}

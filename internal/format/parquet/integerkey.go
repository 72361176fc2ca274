package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack/unsafecast"
)

// The key of an integer holds all of its value. So a record that keeps its key needs no cell for it.

// isInteger reports whether the key is a marker and the big-endian form of a value of 4 or 8 bytes.
func (e *keyEncoder) isInteger() bool {
	return (e.order == signedOrder || e.order == unsignedOrder) && e.width >= 4 && e.size == e.width
}

// computeMask returns the bits in which an integer differs from its key.
func (e *keyEncoder) computeMask() (mask uint64) {
	if e.order == signedOrder {
		mask = 1 << (8*e.size - 1)
	}
	if e.isDescending {
		return ^mask
	}
	return mask
}

// integerKeys is the keyPart that writes the keys of a vector directly into zeroed frames.
type integerKeys struct {
	encoder *keyEncoder
	vector  *vector
}

func (k integerKeys) addSizes([]int) (commonSize int) { return 1 + k.encoder.size }

func (k integerKeys) scatter(dst []byte, offsets []int) {
	v := k.vector
	mask := k.encoder.computeMask()
	size := 1 + v.width
	hasNulls := v.valueCount < v.entryCount
	values := v.fixed
	for row, offset := range offsets {
		offsets[row] = offset + size
		switch {
		case hasNulls && v.isNull(row):
			dst[offset] = nullMarker
		case size == 5:
			binary.BigEndian.PutUint32(dst[offset+1:offset+5], binary.LittleEndian.Uint32(values)^uint32(mask))
			values = values[4:]
		default:
			binary.BigEndian.PutUint64(dst[offset+1:offset+9], binary.LittleEndian.Uint64(values)^mask)
			values = values[8:]
		}
	}
}

// gatherKeys appends the integers whose keys are at keyOffset after each of offsets in records.
func gatherKeys[T uint32 | uint64](p *pageBuffer, e *keyEncoder, records []byte, offsets []int, keyOffset int) {
	width := sizeOf[T]()
	mask := T(e.computeMask())
	values := unsafecast.Slice[T](extend(&p.values, width*len(offsets)))
	count := 0
	for _, offset := range offsets {
		key := records[offset+keyOffset:][:1+width]
		if width == 4 {
			values[count] = T(binary.BigEndian.Uint32(key[1:])) ^ mask
		} else {
			values[count] = T(binary.BigEndian.Uint64(key[1:])) ^ mask
		}
		count += int(nullMarker - key[0])
	}
	if p.maxDefinition > 0 {
		levels := extend(&p.definitions, len(offsets))
		levels[0] = 1
		repeatPrefix(levels, 1)
		for row := 0; count < len(offsets) && row < len(offsets); row++ {
			levels[row] = nullMarker - records[offsets[row]+keyOffset]
		}
	}
	p.values = p.values[:len(p.values)-width*(len(offsets)-count)]
	p.valueCount += count
	p.rowCount += len(offsets)
}

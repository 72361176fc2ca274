package parquet

import (
	"encoding/binary"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
)

// A pageBuffer collects the cells of one column for the next page. It is the inverse of a vector.
type pageBuffer struct {
	*column
	rowCount, valueCount     int
	repetitions, definitions []uint8
	// values are PLAIN, except that a boolean takes a byte.
	values []byte
}

func (p *pageBuffer) size() int { return len(p.repetitions) + len(p.definitions) + len(p.values) }

func (p *pageBuffer) countEntries() int { return max(p.valueCount, len(p.definitions)) }

// reset empties p. It drops the memory of a page that has exceeded maxSize.
func (p *pageBuffer) reset(maxSize int) {
	if p.size() > maxSize {
		*p = pageBuffer{column: p.column}
	}
	*p = pageBuffer{
		column: p.column, repetitions: p.repetitions[:0], definitions: p.definitions[:0], values: p.values[:0],
	}
}

// gather appends the cell at each of offsets in records, and advances those.
func (p *pageBuffer) gather(records []byte, offsets []int) {
	p.rowCount += len(offsets)
	switch {
	case p.isRepeated():
		p.gatherRepeated(records, offsets)
	case p.width == 4:
		gatherNumbers[uint32](p, records, offsets)
	case p.width == 8:
		gatherNumbers[uint64](p, records, offsets)
	default:
		p.gatherOthers(records, offsets)
	}
}

func sizeOf[T uint32 | uint64]() int { return int(unsafe.Sizeof(T(0))) }

// gatherNumbers is gather for a column with values of the size of T.
func gatherNumbers[T uint32 | uint64](p *pageBuffer, records []byte, offsets []int) {
	width := sizeOf[T]()
	values := unsafecast.Slice[T](extend(&p.values, width*len(offsets)))
	load := func(offset int) T {
		if width == 4 {
			return T(binary.LittleEndian.Uint32(records[offset : offset+4]))
		}
		return T(binary.LittleEndian.Uint64(records[offset : offset+8]))
	}
	count := 0
	if maxLevel := p.maxDefinition; maxLevel == 0 {
		for row, offset := range offsets {
			values[row] = load(offset)
			offsets[row] = offset + width
		}
		count = len(offsets)
	} else {
		levels := extend(&p.definitions, len(offsets))
		for row, offset := range offsets {
			level := records[offset]
			levels[row] = level
			if offset++; level == maxLevel {
				values[count] = load(offset)
				count++
				offset += width
			}
			offsets[row] = offset
		}
	}
	p.values = p.values[:len(p.values)-width*(len(offsets)-count)]
	p.valueCount += count
}

// shortCopySize is what copyShort copies. That is faster than a call of copy for fewer bytes.
const shortCopySize = 32

func copyShort(dst, src []byte) {
	*(*[16]byte)(dst) = [16]byte(src)
	*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
}

func (p *pageBuffer) gatherOthers(records []byte, offsets []int) {
	maxLevel := p.maxDefinition
	levels := extend(&p.definitions, len(offsets)*int(min(maxLevel, 1)))
	values := p.values
	for row, offset := range offsets {
		if maxLevel > 0 {
			levels[row] = records[offset]
			if offset++; levels[row] != maxLevel {
				offsets[row] = offset
				continue
			}
		}
		p.valueCount++
		if size := len(values); p.width == 0 && offset+1+shortCopySize <= len(records) &&
			records[offset] <= shortCopySize && size+4+shortCopySize <= cap(values) {
			length := int(records[offset])
			space := values[size : size+4+shortCopySize]
			binary.LittleEndian.PutUint32(space, uint32(length))
			copyShort(space[4:], records[offset+1:])
			values = values[:size+4+length]
			offsets[row] = offset + 1 + length
			continue
		}
		values, offsets[row] = appendPlain(values, records, offset, p.width)
	}
	p.values = values
}

func (p *pageBuffer) gatherRepeated(records []byte, offsets []int) {
	repetitions := p.repetitions
	definitions := p.definitions
	values := p.values
	for row, offset := range offsets {
		for repetition := uint8(0); ; {
			level := records[offset]
			repetitions = append(repetitions, repetition)
			definitions = append(definitions, level)
			if offset++; level == p.maxDefinition {
				values, offset = appendPlain(values, records, offset, p.width)
				p.valueCount++
			}
			repetition = records[offset]
			if offset++; repetition == 0 {
				break
			}
		}
		offsets[row] = offset
	}
	p.repetitions = repetitions
	p.definitions = definitions
	p.values = values
}

// appendPlain appends the value at an offset in records, and returns the offset that follows it.
func appendPlain(dst, records []byte, offset, width int) (_ []byte, end int) {
	switch width {
	case 0:
		value, end := splitByteArray(records, offset)
		return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...), end
	case 1:
		return append(dst, records[offset]), offset + 1
	case 4:
		return binary.LittleEndian.AppendUint32(dst, binary.LittleEndian.Uint32(records[offset:])), offset + 4
	case 8:
		return binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(records[offset:])), offset + 8
	}
	return append(dst, records[offset:offset+width]...), offset + width
}

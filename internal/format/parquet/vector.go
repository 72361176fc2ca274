package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A vector holds one column of a block of rows.
type vector struct {
	*column
	// entryCount counts values and nulls. Each kind of level is empty if its maximum is 0.
	entryCount, valueCount   int
	repetitions, definitions []uint8
	// The values are in fixed, or for a BYTE_ARRAY in variable, which may refer to a page or a dictionary.
	fixed    []byte
	variable [][]byte
	// copies holds the first copiedCount of variable.
	copies      []byte
	copiedCount int
	// maxHeapSize is the limit of measureHeap, for a decoder whose values can be larger than its page.
	maxHeapSize int
}

func (v *vector) reset() {
	v.entryCount = 0
	v.valueCount = 0
	v.repetitions = v.repetitions[:0]
	v.definitions = v.definitions[:0]
	v.fixed = v.fixed[:0]
	v.variable = v.variable[:0]
	v.copies = v.copies[:0]
	v.copiedCount = 0
}

// measureHeap returns the heap that the content of v takes.
func (v *vector) measureHeap() int {
	const sliceHeaderSize = 24
	return len(v.repetitions) + len(v.definitions) + len(v.fixed) + sliceHeaderSize*len(v.variable) + len(v.copies)
}

// extend lengthens *s by count elements, and returns those.
func extend[T any](s *[]T, count int) []T {
	start := len(*s)
	*s = slices.Grow(*s, count)[:start+count]
	return (*s)[start:]
}

// copyValues makes the values independent of the buffer that they were decoded from.
func (v *vector) copyValues() {
	for ; v.copiedCount < len(v.variable); v.copiedCount++ {
		start := len(v.copies)
		if size := start + len(v.variable[v.copiedCount]); size > cap(v.copies) {
			// Earlier values keep the old array alive, so growing by a quarter would take five times their size.
			v.copies = append(make([]byte, 0, 2*size), v.copies...)
		}
		v.copies = append(v.copies, v.variable[v.copiedCount]...)
		v.variable[v.copiedCount] = v.copies[start:]
	}
}

func (v *vector) isNull(entry int) bool {
	return v.maxDefinition > 0 && v.definitions[entry] != v.maxDefinition
}

func (v *vector) getValue(index int) []byte {
	if v.width == 0 {
		return v.variable[index]
	}
	return v.fixed[index*v.width:][:v.width]
}

func measureUvarint(value int) int {
	if value < 0x80 {
		return 1
	}
	return (bits.Len(uint(value)) + 6) / 7
}

// countIf compiles to code without a branch, which random nulls would mispredict.
func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// addSizes implements keyPart, for the cells.
func (v *vector) addSizes(sizes []int) (commonSize int) {
	levelsSize := int(min(v.maxDefinition, 1) + min(v.maxRepetition, 1))
	if !v.isRepeated() && v.valueCount == v.entryCount {
		for row, value := range v.variable {
			sizes[row] += measureUvarint(len(value)) + len(value)
		}
		return levelsSize + v.width
	}
	if !v.isRepeated() && v.width > 0 {
		for row, level := range v.definitions {
			sizes[row] += v.width * countIf(level == v.maxDefinition)
		}
		return levelsSize
	}
	row := -1
	valueIndex := 0
	for entry, level := range v.definitions {
		row += countIf(!v.isRepeated() || v.repetitions[entry] == 0)
		size := levelsSize + v.width*countIf(level == v.maxDefinition)
		if v.width == 0 && level == v.maxDefinition {
			length := len(v.variable[valueIndex])
			size += measureUvarint(length) + length
			valueIndex++
		}
		sizes[row] += size
	}
	return 0
}

// scatter implements keyPart, for the cells.
func (v *vector) scatter(dst []byte, offsets []int) {
	if !v.isRepeated() && v.valueCount == v.entryCount {
		v.scatterDense(dst, offsets)
		return
	}
	entry := 0
	valueIndex := 0
	for row, offset := range offsets {
		for {
			level := v.definitions[entry]
			dst[offset] = level
			offset++
			entry++
			if level == v.maxDefinition {
				switch v.width {
				case 0:
					offset += putByteArray(dst[offset:], v.variable[valueIndex])
				case 4:
					*(*[4]byte)(dst[offset:]) = [4]byte(v.fixed[4*valueIndex:])
				case 8:
					*(*[8]byte)(dst[offset:]) = [8]byte(v.fixed[8*valueIndex:])
				default:
					copy(dst[offset:], v.getValue(valueIndex))
				}
				offset += v.width
				valueIndex++
			}
			if !v.isRepeated() {
				break
			}
			var repetition uint8
			if entry < len(v.repetitions) {
				repetition = v.repetitions[entry]
			}
			dst[offset] = repetition
			offset++
			if repetition == 0 {
				break
			}
		}
		offsets[row] = offset
	}
}

// scatterDense is scatter for one value in each row. It always writes a definition
// level, which the value overwrites if the column has none.
func (v *vector) scatterDense(dst []byte, offsets []int) {
	level := v.maxDefinition
	levelSize := int(min(level, 1))
	values := v.fixed
	switch v.width {
	case 0:
		for row, offset := range offsets {
			dst[offset] = level
			offset += levelSize
			offsets[row] = offset + putByteArray(dst[offset:], v.variable[row])
		}
	case 4:
		for row, offset := range offsets {
			dst[offset] = level
			offset += levelSize
			*(*[4]byte)(dst[offset:]) = [4]byte(values[4*row:])
			offsets[row] = offset + 4
		}
	case 8:
		for row, offset := range offsets {
			dst[offset] = level
			offset += levelSize
			*(*[8]byte)(dst[offset:]) = [8]byte(values[8*row:])
			offsets[row] = offset + 8
		}
	default:
		for row, offset := range offsets {
			dst[offset] = level
			offset += levelSize
			offsets[row] = offset + copy(dst[offset:], v.getValue(row))
		}
	}
}

func putByteArray(dst, value []byte) (size int) {
	size = binary.PutUvarint(dst, uint64(len(value)))
	return size + copy(dst[size:], value)
}

// splitByteArray returns the value that putByteArray wrote at an offset in data, and the offset that follows it.
func splitByteArray(data []byte, offset int) (value []byte, end int) {
	if length := int(data[offset]); length < 0x80 {
		end = offset + 1 + length
		return data[offset+1 : end], end
	}
	length, size := binary.Uvarint(data[offset:])
	end = offset + size + int(length)
	return data[offset+size : end], end
}

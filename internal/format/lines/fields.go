package lines

import (
	"math/bits"

	"github.com/terasort/terasort/internal/kernel"
)

// maxIndexedFields bounds the memory of a fieldIndex. Later fields are searched for by each key.
const maxIndexedFields = 1024

// A fieldIndex holds the ends of the leading fields of one line, for all keys.
type fieldIndex struct {
	separators kernel.ByteSet
	// separatorSize is 0 if each field starts with the blanks before it, and otherwise 1.
	separatorSize int
	// ends has room for the fields that the keys refer to. The first count are set.
	ends  []int32
	count int
}

func newFieldIndex(keys []Key, separator []byte) fieldIndex {
	fieldCount := 0
	for i := range keys {
		fieldCount = max(fieldCount, keys[i].SkipFields, keys[i].EndField)
	}
	f := fieldIndex{separators: kernel.NewByteSet(' ', '\t', '\n')}
	if len(separator) > 0 {
		f.separators = kernel.NewByteSet(separator[0], separator[0], separator[0])
		f.separatorSize = 1
	}
	f.ends = make([]int32, min(fieldCount, maxIndexedFields))
	return f
}

// setLine indexes the fields of line.
func (f *fieldIndex) setLine(line []byte) {
	if len(f.ends) > 0 {
		f.count = f.findEnds(f.ends, line, 0)
	}
}

// findEnds fills ends for the fields from the one at line[start] on, and returns how
// many it found. The last field ends at len(line).
func (f *fieldIndex) findEnds(ends []int32, line []byte, start int) (count int) {
	// Without a separator, a field ends only at a blank that follows another character.
	blankMask := uint64(f.separatorSize - 1)
	carry := uint64(1)
	for ; start < len(line); start += 64 {
		separators := f.separators.Match(line[start:])
		for found := separators &^ ((separators<<1 | carry) & blankMask); found != 0; found &= found - 1 {
			ends[count] = int32(start + bits.TrailingZeros64(found))
			if count++; count == len(ends) {
				return count
			}
		}
		carry = separators >> 63
	}
	ends[count] = int32(len(line))
	return count + 1
}

// getEnd returns the end of the field of line with this index, or len(line) if there is none.
func (f *fieldIndex) getEnd(line []byte, index int) int {
	if index < f.count {
		return int(f.ends[index])
	}
	return f.findUnindexedEnd(line, index)
}

func (f *fieldIndex) findUnindexedEnd(line []byte, index int) int {
	end := int(f.ends[f.count-1])
	for remaining := index + 1 - f.count; remaining > 0 && end < len(line); {
		var ends [64]int32
		count := f.findEnds(ends[:min(remaining, len(ends))], line, end+f.separatorSize)
		end = int(ends[count-1])
		remaining -= count
	}
	return end
}

// getStart is getEnd for the start of a field.
func (f *fieldIndex) getStart(line []byte, index int) int {
	if index <= 0 {
		return 0
	}
	return min(len(line), f.getEnd(line, index-1)+f.separatorSize)
}

// lookUpRange is the inlined fast path of findRange, for a key that is one indexed field.
func (f *fieldIndex) lookUpRange(k *Key) (start, end int, isFound bool) {
	index := k.SkipFields
	if k.EndField != index+1 || k.SkipChars|k.EndChar|int(k.Ordering&SkipBlanks) != 0 || index >= f.count {
		return 0, 0, false
	}
	if index > 0 {
		start = int(f.ends[index-1]) + f.separatorSize
	}
	return start, int(f.ends[index]), true
}

// findRange returns the offsets of k in line, which must be that of the last setLine.
func (f *fieldIndex) findRange(k *Key, line []byte) (start, end int) {
	start = f.getStart(line, k.SkipFields)
	if k.Ordering&SkipBlanks != 0 {
		start = skipBlanks(line, start)
	}
	start = min(len(line), start+k.SkipChars)
	if k.EndField == 0 {
		return start, len(line)
	}
	if k.EndChar == 0 {
		return start, max(start, f.getEnd(line, k.EndField-1))
	}
	end = f.getStart(line, k.EndField-1)
	if k.Ordering&SkipEndBlanks != 0 {
		end = skipBlanks(line, end)
	}
	return start, max(start, min(len(line), end+k.EndChar))
}

package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/zeebo/xxh3"
)

const (
	// dictionaryEntryCost is the heap for an entry's slots and offset, beside its value.
	dictionaryEntryCost = 20
	minSlotBits         = 8
	// trialValueCount is how many values of a chunk decide whether a dictionary is worth building.
	trialValueCount = 4096
)

// A dictionaryBuilder finds the distinct values of a column chunk with a hash table.
type dictionaryBuilder struct {
	dictionary
	width, maxSize int
	// slots holds indexes plus 1, with linear probing. A hash selects one with its top slotBits.
	slots    []int32
	slotBits int
}

func (b *dictionaryBuilder) reset() {
	b.dictionary = dictionary{values: b.values[:0], offsets: append(b.offsets[:0], 0)}
	b.resizeTable(minSlotBits)
}

func (b *dictionaryBuilder) getValue(index int32) []byte {
	if b.width == 0 {
		return b.getByteArray(index)
	}
	return b.values[int(index)*b.width:][:b.width]
}

// isNumeric reports whether values are hashed and compared as integers.
func (b *dictionaryBuilder) isNumeric() bool { return b.width == 4 || b.width == 8 }

func hashInteger(value uint64) uint64 { return (value ^ value>>32) * 0x9E3779B97F4A7C15 }

func hashBytes(value []byte) uint64 {
	if len(value) < 8 || len(value) > 16 {
		return xxh3.Hash(value)
	}
	last := binary.LittleEndian.Uint64(value[len(value)-8:])
	return hashInteger(hashInteger(binary.LittleEndian.Uint64(value)) + last)
}

func (b *dictionaryBuilder) resizeTable(slotBits int) {
	b.slotBits = slotBits
	b.slots = append(b.slots[:0], make([]int32, 1<<slotBits)...)
	for index := range int32(b.count) {
		var hash uint64
		if value := b.getValue(index); b.isNumeric() {
			hash = hashInteger(loadUnsigned(value))
		} else {
			hash = hashBytes(value)
		}
		slot := int(hash >> (64 - slotBits))
		for b.slots[slot] != 0 {
			slot = (slot + 1) & (len(b.slots) - 1)
		}
		b.slots[slot] = index + 1
	}
}

// insert adds value at an empty slot, unless the dictionary is full.
func (b *dictionaryBuilder) insert(value []byte, slot int) (isAdded bool) {
	if len(b.values)+len(value)+dictionaryEntryCost*b.count > b.maxSize {
		return false
	}
	if b.width == 0 {
		b.values = binary.LittleEndian.AppendUint32(b.values, uint32(len(value)))
		b.offsets = append(b.offsets, uint32(len(b.values)+len(value)))
	}
	b.values = append(b.values, value...)
	b.count++
	b.slots[slot] = int32(b.count)
	// A small table is kept sparse, since a collision costs a mispredicted branch.
	if 2*b.count > len(b.slots) || 8*b.count > len(b.slots) && b.slotBits < 12 {
		b.resizeTable(b.slotBits + 1)
	}
	return true
}

// encodePage sets the index of each of the PLAIN values. If it fails, because the dictionary
// is full or would save nothing, it restores the entries, and no further page may be encoded.
func (b *dictionaryBuilder) encodePage(indexes []int32, values []byte) (isEncoded bool) {
	before := b.dictionary
	trialCount := 0
	if b.count == 0 {
		trialCount = min(len(indexes), trialValueCount)
	}
	values, isEncoded = b.encodeValues(indexes[:trialCount], values)
	if isEncoded && (trialCount == 0 || 100*b.count <= 93*trialCount) {
		if _, isEncoded = b.encodeValues(indexes[trialCount:], values); isEncoded {
			return true
		}
	}
	b.values = b.values[:len(before.values)]
	b.offsets = b.offsets[:len(before.offsets)]
	b.count = before.count
	return false
}

// encodeValues fills indexes, and returns the remaining values.
func (b *dictionaryBuilder) encodeValues(indexes []int32, values []byte) (rest []byte, isEncoded bool) {
	switch b.width {
	case 4:
		return values[4*len(indexes):], encodeNumbers[uint32](b, indexes, values)
	case 8:
		return values[8*len(indexes):], encodeNumbers[uint64](b, indexes, values)
	}
	for i := range indexes {
		var value []byte
		value, values = splitPlain(values, b.width)
		slot := int(hashBytes(value) >> (64 - b.slotBits))
		for b.slots[slot] != 0 && !bytes.Equal(b.getValue(b.slots[slot]-1), value) {
			slot = (slot + 1) & (len(b.slots) - 1)
		}
		if indexes[i] = b.slots[slot] - 1; indexes[i] < 0 {
			if indexes[i] = int32(b.count); !b.insert(value, slot) {
				return nil, false
			}
		}
	}
	return values, true
}

func encodeNumbers[T uint32 | uint64](b *dictionaryBuilder, indexes []int32, values []byte) (isEncoded bool) {
	entries := unsafecast.Slice[T](b.values)
	slots := b.slots
	shift := 64 - b.slotBits
	for i, number := range unsafecast.Slice[T](values)[:len(indexes)] {
		slot := int(hashInteger(uint64(number)) >> (shift & 63))
		for slots[slot] != 0 && entries[slots[slot]-1] != number {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if indexes[i] = slots[slot] - 1; indexes[i] >= 0 {
			continue
		}
		if indexes[i] = int32(b.count); !b.insert(values[i*b.width:][:b.width], slot) {
			return false
		}
		entries = unsafecast.Slice[T](b.values)
		slots = b.slots
		shift = 64 - b.slotBits
	}
	return true
}

// appendDistinct appends the values of a BYTE_ARRAY that indexes refer to, each once. isUsed is scratch memory.
func (b *dictionaryBuilder) appendDistinct(dst []byte, indexes []int32, isUsed *[]bool) []byte {
	used := append((*isUsed)[:0], make([]bool, b.count)...)
	*isUsed = used
	for _, index := range indexes {
		used[index] = true
	}
	for index := range used {
		if used[index] {
			dst = append(dst, b.values[b.offsets[index]:b.offsets[index+1]]...)
		}
	}
	return dst
}

package table

import (
	"bytes"
	"encoding/binary"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/kernel"
)

// HasNullKey reports whether the value of any of keys is null in key.
func (s KeySyntax) HasNullKey(keys []Key, key []byte) bool {
	for i := range keys {
		if key[0] == column.NullKey {
			return true
		}
		if i < len(keys)-1 {
			key = key[s.FindKeyLength(&keys[i].Spec, key):]
		}
	}
	return false
}

// countPadding returns the number of zeros that a number has before its shortest form.
func countPadding(value []byte) (count int) {
	value = value[max(0, bytes.IndexAny(value, "0123456789.,")):] // after any sign or currency
	for len(value) > count+1 && value[count] == '0' && value[count+1]-'0' <= 9 {
		count++
	}
	return count
}

// AppendPadding follows the keys of all values. It appends nothing unless value has leading zeros.
func AppendPadding(dst []byte, keyIndex int, value []byte) []byte {
	if count := countPadding(value); count > 0 {
		return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(keyIndex)), uint64(count))
	}
	return dst
}

// rejectPaddedValues leaves the records that need AppendPadding to the general path.
func rejectPaddedValues(batch *kernel.KeyBatch, data []byte, fields *kernel.FieldColumn) {
	for i := range batch.Accepted().Indexes() {
		if value := fields[i].Bytes(data); len(value) > 1 && value[0] <= '0' && countPadding(value) > 0 {
			batch.Rejected |= 1 << i
		}
	}
}

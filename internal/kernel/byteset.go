package kernel

import "encoding/binary"

// A ByteSet is three bytes to search for at once, each broadcast to the
// width of a vector register.
type ByteSet [3][16]byte

// NewByteSet returns the set of a, b and c.
func NewByteSet(a, b, c byte) (s ByteSet) {
	for i, member := range [...]byte{a, b, c} {
		binary.LittleEndian.PutUint64(s[i][:], uint64(member)*EachByte)
		binary.LittleEndian.PutUint64(s[i][8:], uint64(member)*EachByte)
	}
	return s
}

// Match returns a bitmap of the set's bytes among the first 64 of data. It may
// load bytes beyond len(data), within its capacity.
func (s *ByteSet) Match(data []byte) uint64 {
	if cap(data) < 64 {
		return matchAnyGo(s, data)
	}
	return matchAny(s, (*[64]byte)(data[:64])) & (1<<uint(len(data)) - 1)
}

func matchAnyGo(s *ByteSet, block []byte) (mask uint64) {
	offset := 0
	for ; offset+8 <= len(block); offset += 8 {
		word := binary.LittleEndian.Uint64(block[offset:])
		mask |= (matchWord(word, s[0][0]) | matchWord(word, s[1][0]) | matchWord(word, s[2][0])) << offset
	}
	for i, c := range block[offset:] {
		if c == s[0][0] || c == s[1][0] || c == s[2][0] {
			mask |= 1 << (offset + i)
		}
	}
	return mask
}

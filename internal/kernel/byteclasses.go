package kernel

import "encoding/binary"

// ByteClasses are four classes of bytes to search for at once. Each of the first
// three elements is a class, and the last two together are the fourth.
type ByteClasses [5]byte

// Match returns a bitmap of the bytes of each class in block.
func (c *ByteClasses) Match(block *[64]byte) (first, second, third, fourth uint64) {
	return matchClasses(c, block)
}

func matchClassesGo(c *ByteClasses, block *[64]byte) (first, second, third, fourth uint64) {
	for offset := 0; offset < len(block); offset += 8 {
		word := binary.LittleEndian.Uint64(block[offset:])
		first |= matchWord(word, c[0]) << offset
		second |= matchWord(word, c[1]) << offset
		third |= matchWord(word, c[2]) << offset
		fourth |= (matchWord(word, c[3]) | matchWord(word, c[4])) << offset
	}
	return first, second, third, fourth
}

// matchWord returns a bitmap of the bytes of word that are c.
func matchWord(word uint64, c byte) uint64 {
	const topBitsToLastByte = 0x0002040810204081
	word ^= uint64(c) * EachByte
	return ^(word&^TopBits + 0x7F*EachByte | word) & TopBits * topBitsToLastByte >> 56
}

package kernel

import (
	"encoding/binary"
	"slices"
)

// AppendPlainText appends text and a NUL, with ASCII letters in upper case if foldsCase
// is set. If text has a byte 0 or 1, which a key must escape, it appends nothing and
// reports false. It may load 16 bytes beyond len(text), within its capacity, and
// overwrite len(text)+16 bytes of the capacity of dst.
func AppendPlainText(dst, text []byte, foldsCase bool) ([]byte, bool) {
	return appendPlainText(dst, text, foldsCase)
}

func appendPlainTextGo(dst, text []byte, foldsCase bool) (result []byte, ok bool) {
	dst = slices.Grow(dst, len(text)+1)
	target := dst[len(dst):cap(dst)]
	caseBits := uint64(boolToInt(foldsCase)) * ('a' - 'A') * EachByte
	pos := 0
	for ; pos < len(text) && pos+8 <= min(cap(text), len(target)); pos += 8 {
		word := binary.LittleEndian.Uint64(text[pos : pos+8])
		if MarkBelow(word, 2)&(1<<(8*uint(len(text)-pos))-1) != 0 {
			return dst, false
		}
		binary.LittleEndian.PutUint64(target[pos:], word^markLowerCase(word)>>2&caseBits)
	}
	for ; pos < len(text); pos++ {
		if text[pos] < 2 {
			return dst, false
		}
		target[pos] = text[pos] ^ byte(markLowerCase(uint64(text[pos]))>>2&caseBits)
	}
	target[len(text)] = 0
	return dst[:len(dst)+len(text)+1], true
}

// markLowerCase sets the top bit of each byte of word that is from 'a' to 'z'.
func markLowerCase(word uint64) uint64 {
	ascii := word &^ TopBits
	return (ascii + (0x80-'a')*EachByte) &^ (ascii + (0x7F-'z')*EachByte) &^ word & TopBits
}

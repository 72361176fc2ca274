package jsonl

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/terasort/terasort/internal/kernel"
)

// Fields are short and differ in length, so a loop over their bytes ends in a
// mispredicted branch. These functions process 8 bytes at a time. They may load
// bytes beyond a slice's length, within its capacity, which never affect the result.

// skipStringContent returns the offset of the first quote, backslash or control
// character from s[pos] on. If it finds none, that is len(s) or more.
func skipStringContent(s []byte, pos int) int {
	for ; pos < len(s) && pos+8 <= cap(s); pos += 8 {
		word := binary.LittleEndian.Uint64(s[pos : pos+8])
		found := kernel.MarkEqual(word, '"') | kernel.MarkEqual(word, '\\') | kernel.MarkBelow(word, ' ')
		if found != 0 {
			return pos + bits.TrailingZeros64(found)/8
		}
	}
	return len(s)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// skipDigits is skipStringContent for the first byte that is no digit.
func skipDigits(s []byte, pos int) int {
	for ; pos < len(s) && pos+8 <= cap(s); pos += 8 {
		word := binary.LittleEndian.Uint64(s[pos:pos+8]) ^ '0'*kernel.EachByte
		if found := (word + (0x80-10)*kernel.EachByte | word) & kernel.TopBits; found != 0 {
			return pos + bits.TrailingZeros64(found)/8
		}
	}
	return len(s)
}

// A literal is a text to compare with, and its first 16 bytes as words.
type literal struct {
	text         []byte
	words, masks [2]uint64
}

func newLiteral(text []byte) literal {
	var padded [16]byte
	size := uint(copy(padded[:], text))
	return literal{
		text:  text,
		words: [2]uint64{binary.LittleEndian.Uint64(padded[:8]), binary.LittleEndian.Uint64(padded[8:])},
		masks: [2]uint64{1<<(8*size) - 1, 1<<(8*(max(size, 8)-8)) - 1},
	}
}

func (l *literal) isPrefixOf(s []byte) bool {
	if len(l.text) > min(len(s), 16) || cap(s) < 16 {
		return bytes.HasPrefix(s, l.text)
	}
	return binary.LittleEndian.Uint64(s[:8])&l.masks[0] == l.words[0] &&
		binary.LittleEndian.Uint64(s[8:16])&l.masks[1] == l.words[1]
}

// iterateOutsideStrings yields the offsets of the bytes of text that belong to no string.
func iterateOutsideStrings(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		isInString := false
		for pos := 0; pos < len(text); pos++ {
			switch {
			case text[pos] == '"':
				isInString = !isInString
			case isInString && text[pos] == '\\':
				pos++
			case !isInString && !yield(pos):
				return
			}
		}
	}
}

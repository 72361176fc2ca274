package column

import (
	"bytes"
	"strings"

	"github.com/terasort/terasort/internal/decimal"
)

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// equalFold reports whether s is the ASCII word lower, in any case.
func equalFold(s []byte, lower string) bool {
	if len(s) != len(lower) {
		return false
	}
	for i, c := range s {
		if c|0x20 != lower[i] {
			return false
		}
	}
	return true
}

var (
	weekdayNames = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
	monthNames   = strings.Fields("january february march april may june " +
		"july august september october november december")
	ordinalNames = strings.Fields("st nd rd th")
	halfDayNames = strings.Fields("am pm")
)

// A dateText is the unparsed remainder of a date.
type dateText []byte

// cutNumber reads digits. Of more than nine, the value has the first nine.
func (s *dateText) cutNumber() (value, width int) {
	digits, rest := decimal.CutDigits(*s)
	*s = rest
	for _, digit := range digits[:min(len(digits), 9)] {
		value = 10*value + int(digit-'0')
	}
	return value, len(digits)
}

// cutNanoseconds reads the digits of a fraction of a second.
func (s *dateText) cutNanoseconds() int {
	value, width := s.cutNumber()
	return value * nanosecondsPerUnit[min(width, 9)]
}

// nanosecondsPerUnit is indexed by the number of digits in a fraction.
var nanosecondsPerUnit = [...]int{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1}

// skipAny skips any bytes of a set, and returns how many there were.
func (s *dateText) skipAny(set string) (count int) {
	for len(*s) > 0 && strings.IndexByte(set, (*s)[0]) >= 0 {
		*s = (*s)[1:]
		count++
	}
	return count
}

func (s *dateText) skipPrefix(prefix string) (found bool) {
	*s, found = bytes.CutPrefix(*s, []byte(prefix))
	return found
}

// peekWord returns the ASCII letters that s starts with.
func (s *dateText) peekWord() []byte {
	size := 0
	for size < len(*s) && isLetter((*s)[size]) {
		size++
	}
	return (*s)[:size]
}

// cutName reads the next word if it is one of names, or at least three letters
// of the start of one. It returns the name's number from 1, or 0.
func (s *dateText) cutName(names []string) int {
	word := s.peekWord()
	for i := 0; len(word) > 0 && i < len(names); i++ {
		name := names[i]
		if word[0]|0x20 == name[0] && len(word) <= len(name) && len(word) >= min(3, len(name)) &&
			equalFold(word, name[:len(word)]) {
			*s = (*s)[len(word):]
			return i + 1
		}
	}
	return 0
}

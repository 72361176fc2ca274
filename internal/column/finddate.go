package column

import (
	"bytes"
	"strings"
)

// maxDateWords is the number of words in "Fri, 3 Apr 2026 10:00:00 PM +0200 CEST".
const maxDateWords = 8

// FindDate returns the range of the first date in text, which is the rest of a line of a log.
// After the first word, only a date with a time of day counts. If there is none, the
// result is the first word, which may be a null or a rarer form.
func (s *Spec) FindDate(text []byte) (start, end int) {
	found := s.findDate(text)
	return found.start, found.end
}

// AppendFirstDateKey is AppendKey for the result of FindDate, but parses a common timestamp only once.
func (e *Encoder) AppendFirstDateKey(dst, text []byte) ([]byte, error) {
	found := e.spec.findDate(text)
	value := text[found.start:found.end]
	if found.isParsed && e.fastPath == datePath {
		return e.appendInstant(dst, value, found.instant, e.spec.Descending)
	}
	return e.AppendKey(dst, value)
}

// A foundDate is the range of a date, and its instant if the fast path has parsed it.
type foundDate struct {
	start, end int
	instant    instant
	isParsed   bool
}

func (s *Spec) findDate(text []byte) foundDate {
	if s.DateFormat != "" {
		return findFormattedDate(text, s.DateFormat)
	}
	for start, c := range text {
		if start > 0 && !mayPrecedeDate[text[start-1]] {
			continue
		}
		if !isDigit(c) && !isLetter(c) || start > 0 && !startsWord(text, start) {
			continue
		}
		rest := text[start:min(len(text), start+maxDateSize)]
		t, size := cutTimestamp(rest)
		if size > 0 && !continuesTimestamp(rest, size) {
			return foundDate{start: start, end: start + size, instant: t, isParsed: true}
		}
		if size > 0 && isLetter(c) {
			if end := findSyslogTagEnd(text, start+size); end > 0 {
				return foundDate{start: start, end: end}
			}
		}
		isFirstWord := start <= len("[")
		if size := measureDate(rest, isFirstWord); size > 0 {
			return foundDate{start: start, end: start + size}
		}
	}
	return foundDate{end: findFieldEnd(text, 0)}
}

var (
	mayPrecedeDate = newByteSet(" \t[(<>\"'=|;*:,m")
	followsWord    = newByteSet("[])>\"'|;,")
)

func newByteSet(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

// startsWord reports whether a date may start at the letter or digit text[offset],
// which follows a byte of mayPrecedeDate.
func startsWord(text []byte, offset int) bool {
	switch previous := text[offset-1]; previous {
	case ':', ',', 'm': // m ends an ANSI color sequence. Most numbers after these bytes are not dates.
		rest := text[offset:]
		startsWithYear := len(rest) > len("2006") && parseYear(rest) >= 0 && (rest[4] == '-' || rest[4] == '/')
		return startsWithYear || previous != 'm' && isLetter(rest[0])
	default:
		return true
	}
}

// skipBytes returns the first offset, from the given one, whose byte is not in set.
func skipBytes(text []byte, offset int, set string) int {
	rest := dateText(text[offset:])
	return offset + rest.skipAny(set)
}

// findFieldEnd skips the blanks at offset, and returns the offset of the next blank.
func findFieldEnd(text []byte, offset int) int {
	offset = skipBytes(text, offset, " \t")
	if size := bytes.IndexAny(text[offset:], " \t"); size >= 0 {
		return offset + size
	}
	return len(text)
}

// findWordEnd returns the end of the word at start, without a trailing colon.
func findWordEnd(text []byte, start int) int {
	end := start
	for end < len(text) && text[end] > ' ' && !followsWord[text[end]] {
		end++
	}
	if end > start && text[end-1] == ':' {
		end--
	}
	return end
}

// measureDate returns the size of the longest date that text starts with, or 0. The size includes
// an invalid time or an unsupported zone, so that the key is an error instead of another instant.
func measureDate(text []byte, isFirstWord bool) (size int) {
	end := 0
	for wordIndex := range maxDateWords {
		followsDate := size > 0 && size == end
		start := skipBytes(text, end, fieldSeparators)
		end = findWordEnd(text, start)
		word := text[start:end]
		if !mayBeInDate(word) {
			break
		}
		colon := bytes.IndexByte(word, ':')
		if colon < 0 {
			if followsDate && isUnsupportedClock(word) {
				return end
			}
			if isFirstWord && isDateWithoutClock(text[:end], wordIndex+1) {
				size = end
			}
			continue
		}
		clockEnd := findClockEnd(text, start+colon)
		// A time without a date may be a part of an IPv6 address, or follow a date in an unknown form.
		isClockAlone := wordIndex == 0 && skipBytes(word, 0, digitBytes) == colon
		if isClockAlone && (!isFirstWord || clockEnd < end && text[clockEnd] == ':') {
			break
		}
		if timestampSize := measureTimestamp(text, clockEnd); timestampSize > 0 {
			if isClockAlone {
				return max(timestampSize, findTrailingDateEnd(text, timestampSize))
			}
			return timestampSize
		}
		if followsDate && colon <= len("15") && clockEnd > start+colon {
			return clockEnd
		}
		break
	}
	return size
}

func mayBeInDate(word []byte) bool {
	if len(word) == 0 || !isDigit(word[0]) {
		s := dateText(word)
		return s.cutName(monthNames) > 0 || s.cutName(weekdayNames) > 0
	}
	dotCount := 0
	for i := 0; i < len(word) && word[i] != ':'; i++ {
		if word[i] == '.' {
			dotCount++
		}
	}
	return dotCount < 3 // an IPv4 address starts each line of an access log
}

// parseExisting is parse for a date that exists in at least one order.
func (d *date) parseExisting(text []byte) bool {
	if !d.parse(text) {
		return false
	}
	orders, _, _ := d.findOrders()
	return orders != 0
}

// isDateWithoutClock excludes a month's name alone, which may be a host or a user, and a number
// after a date, which is not its hour.
func isDateWithoutClock(text []byte, wordCount int) bool {
	var d date
	return bytes.ContainsAny(text, digitBytes) && d.parseExisting(text) && !d.isWeak && (d.clock == 0 || wordCount == 1)
}

// findFormattedDate returns the shortest prefix of text that matches format and does not end
// inside a number. Without one, it returns the leading date in another form, or else the first word.
func findFormattedDate(text []byte, format string) foundDate {
	start := 0
	if len(text) > 0 && text[0] == '[' && !strings.HasPrefix(format, "[") {
		start = 1
	}
	fieldEnd := start
	for range maxDateWords {
		fieldStart := fieldEnd
		fieldEnd = findFieldEnd(text, fieldStart)
		for end := min(fieldEnd, maxFormattedDateSize); end > fieldStart; end-- {
			if end < fieldEnd && !isDelimiter(text[end:]) {
				continue
			}
			if _, matches := parseWithFormat(text[start:end], format); matches {
				return foundDate{start: start, end: end}
			}
		}
	}
	if size := measureDate(text[start:min(len(text), start+maxDateSize)], true); size > 0 {
		return foundDate{start: start, end: start + size}
	}
	return foundDate{start: start, end: findFieldEnd(text, start)}
}

// maxFormattedDateSize bounds the time that findFormattedDate takes for a long line.
const maxFormattedDateSize = 256

// isDelimiter reports whether text starts with punctuation that does not continue a date.
func isDelimiter(text []byte) bool {
	if strings.IndexByte(".,:+-", text[0]) >= 0 {
		return len(text) == 1 || !isDigit(text[1])
	}
	return followsWord[text[0]]
}

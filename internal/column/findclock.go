package column

import (
	"bytes"
	"slices"
	"strings"
)

// This file finds where a time of day ends in a line of a log.

const digitBytes = "0123456789"

// findClockEnd returns the end of the minutes, seconds and fraction that start at the colon text[offset].
func findClockEnd(text []byte, offset int) int {
	for offset+1 < len(text) && strings.IndexByte(":.,", text[offset]) >= 0 && isDigit(text[offset+1]) {
		isFraction := text[offset] != ':'
		offset = skipBytes(text, offset+1, digitBytes)
		if isFraction {
			break
		}
	}
	return offset
}

// measureTimestamp returns the size of text[:clockEnd] with the suffixes that belong to it, or 0 if it is no date.
func measureTimestamp(text []byte, clockEnd int) (size int) {
	for end := clockEnd; end > 0; {
		var d date
		if d.parseExisting(text[:end]) {
			size = end
		}
		next, isUnsupportedZone := findSuffixEnd(text, end)
		if isUnsupportedZone && size == end {
			size = next
		}
		end = next
	}
	return size
}

// continuesTimestamp reports whether what follows text[:size] may be part of the same date.
func continuesTimestamp(text []byte, size int) bool {
	end, _ := findSuffixEnd(text, size)
	return end > 0 || size+1 < len(text) && text[size] == ':' && isDigit(text[size+1])
}

// The next three functions find text that makes a timestamp invalid, so that it is not read only in part.

// isUnsupportedClock reports whether word starts like 10.00.00 or 10-00-00.
func isUnsupportedClock(word []byte) bool {
	if len(word) < len("15.04.05") || word[2] != word[5] || word[2] != '.' && word[2] != '-' {
		return false
	}
	isNumeric := parseTwoDigits(word[0], word[1])|parseTwoDigits(word[3], word[4])|parseTwoDigits(word[6], word[7]) >= 0
	endsWithYear := len(word) > len("15.04.05") && isDigit(word[8])
	return isNumeric && !endsWithYear
}

// findTrailingDateEnd returns the end of a date that follows the time of day in text[:offset], or 0.
func findTrailingDateEnd(text []byte, offset int) int {
	const maxWordCount = 4 // Fri 3 Apr 2026
	start := skipBytes(text, offset, fieldSeparators)
	end := start
	for wordCount := 1; wordCount <= maxWordCount; wordCount++ {
		if end = findWordEnd(text, skipBytes(text, end, ", ")); isDateWithoutClock(text[start:end], wordCount) {
			return end
		}
	}
	return 0
}

// findSyslogTagEnd returns the end of a tag such as kernel: or CRON[12]: in the second field after
// offset, or 0. The first field may then be a host, even if it looks like a zone, a year or pm.
func findSyslogTagEnd(text []byte, offset int) int {
	start := skipBytes(text, findFieldEnd(text, offset), " ")
	end := findFieldEnd(text, start)
	tag := text[start:end]
	if bytes.HasSuffix(tag, []byte("]:")) || bytes.HasSuffix(tag, []byte(":")) && tag[0]-'a' < 26 {
		return end
	}
	return 0
}

// lacksZoneOffset reports whether word is a common abbreviation of a zone that zoneHours lacks.
func lacksZoneOffset(word []byte) bool {
	switch string(word) {
	case "ACDT", "ACST", "ADT", "AST", "HDT", "IDT", "IST", "MEST", "MET", "NDT", "NST", "PKT", "SST", "WIB", "WIT",
		"WITA":
		return true
	}
	return false
}

// findSuffixEnd returns the end of the year, offset, AM, PM or zone that follows text[:offset], or 0.
func findSuffixEnd(text []byte, offset int) (end int, isUnsupportedZone bool) {
	start := offset
	for start < len(text) && text[start] == ' ' {
		start++
	}
	if start+1 < len(text) && (text[start] == '+' || text[start] == '-') && isDigit(text[start+1]) {
		end = skipBytes(text, start+1, digitBytes)
		if end-start <= len("+07") && end+1 < len(text) && text[end] == ':' && isDigit(text[end+1]) {
			end = skipBytes(text, end+1, digitBytes)
		}
		if start > offset && !isOffset(text[start:end]) {
			return 0, false
		}
		return end, false
	}
	end = findWordEnd(text, start)
	word := text[start:end]
	switch {
	case len(word) == 0:
	case isDigit(word[0]):
		if start == offset || len(word) == len("2006") && parseYear(word) >= 1970 {
			return end, false
		}
	case bytes.HasPrefix(word, []byte("GMT")), bytes.HasPrefix(word, []byte("UTC")), // an offset may follow
		equalFold(word, "am"), equalFold(word, "pm"):
		return end, false
	case len(word) > len("CEST") || slices.ContainsFunc(word, func(c byte) bool { return c-'A' >= 26 }):
		// In lower case, it may be a host or start a message, as "west" or "cat" can.
	default:
		isUnsupportedZone = text[offset-1] != 'Z' && lacksZoneOffset(word)
		if _, isZone := findZoneOffset(word); isZone || isUnsupportedZone {
			return end, isUnsupportedZone
		}
	}
	return 0, false
}

// isOffset reports whether a signed number after a blank is an offset, rather than a value such as -12.
// The time zone database writes a zone without an abbreviation as +03.
func isOffset(word []byte) bool {
	if len(word) == len("+03") {
		return word[1] == '0' || word[0] == '+' && string(word) <= "+14"
	}
	return len(word) >= len("+0700")
}

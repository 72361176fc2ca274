package column

import "bytes"

// cutTimestamp is the fast path for the timestamps of logs. It returns the one that s
// starts with and its size, or else size 0. date.parse gives each the same instant.
//
//	2006-01-02 15:04:05    also with T, or with slashes as in nginx
//	02/Jan/2006:15:04:05   Common Log Format
//	Jan  2 15:04:05        syslog
//
// A fraction and an offset may follow.
func cutTimestamp(s []byte) (t instant, size int) {
	var year, month, day int
	switch {
	case len(s) < len("Jan  2 15:04:05"):
		return t, 0
	case s[4] == s[7] && (s[4] == '-' || s[4] == '/') && (s[10] == 'T' || s[10] == ' '):
		year = parseYear(s)
		month = parseTwoDigits(s[5], s[6])
		day = parseTwoDigits(s[8], s[9])
		size = len("2006-01-02 ")
	case s[2] == '/' && s[6] == '/' && s[11] == ':':
		year = parseYear(s[7:])
		month = ParseMonthPrefix(s[3:])
		day = parseTwoDigits(s[0], s[1])
		size = len("02/Jan/2006:")
	case s[3] == ' ' && s[6] == ' ':
		month = ParseMonthPrefix(s)
		if day = parseTwoDigits(s[4], s[5]); s[4] == ' ' {
			day = parseTwoDigits('0', s[5])
		}
		size = len("Jan  2 ")
	}
	isLeapDay := month == 2 && day == 29 && computeMidnight(year, 2, 29) < computeMidnight(year, 3, 1)
	if year < 0 || !existsEveryYear(month, day) && !isLeapDay {
		return t, 0
	}
	t, clockSize := cutLogClock(s[size:])
	if clockSize == 0 {
		return t, 0
	}
	t.seconds += computeMidnight(year, month, day)
	return t, size + clockSize
}

// parseYear reads four digits, or returns -1.
func parseYear(s []byte) int {
	century := parseTwoDigits(s[0], s[1])
	year := parseTwoDigits(s[2], s[3])
	if century|year < 0 {
		return -1
	}
	return 100*century + year
}

// ParseMonthPrefix returns the number of the month whose first three letters s starts with, in any case, or 0.
func ParseMonthPrefix(s []byte) int {
	if len(s) < 3 {
		return 0
	}
	name := packMonthName(s[0], s[1], s[2])
	if entry := monthTable[name%uint32(len(monthTable))]; entry.name == name {
		return entry.month
	}
	return 0
}

func packMonthName(a, b, c byte) uint32 { return (uint32(a)<<16 | uint32(b)<<8 | uint32(c)) | 0x202020 }

// monthTable is a perfect hash table, since a search would mispredict a branch on unsorted input.
var monthTable = func() (table [31]struct {
	name  uint32
	month int
}) {
	for i, text := range monthNames {
		name := packMonthName(text[0], text[1], text[2])
		entry := &table[name%uint32(len(table))]
		entry.name = name
		entry.month = i + 1
	}
	return table
}()

// cutLogClock returns the time since midnight in UTC, and its size or 0.
func cutLogClock(s []byte) (t instant, size int) {
	if len(s) < len("15:04:05") || s[2] != ':' || s[5] != ':' {
		return t, 0
	}
	minutes := parseMinutes(s)
	seconds := parseTwoDigits(s[6], s[7])
	if minutes|seconds < 0 || seconds > 59 {
		return t, 0
	}
	rest := dateText(s[len("15:04:05"):])
	if len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
		rest = rest[1:]
		t.nanoseconds = rest.cutNanoseconds()
	}
	offset, offsetSize := cutLogOffset(rest)
	t.seconds = int64(60*(minutes-offset) + seconds)
	return t, len(s) - len(rest) + offsetSize
}

// cutLogOffset reads Z, or perhaps a space and then +07:00 or +0700. It returns size 0 for anything else.
func cutLogOffset(text []byte) (minutes, size int) {
	if len(text) > 0 && text[0] == 'Z' {
		return 0, 1
	}
	s := bytes.TrimPrefix(text, []byte(" "))
	if len(s) < len("+0700") || s[0] != '+' && s[0] != '-' {
		return 0, 0
	}
	size = len("+0700")
	if s[3] == ':' && len(s) > size {
		size++
	}
	hours := parseTwoDigits(s[1], s[2])
	minutes = parseTwoDigits(s[size-2], s[size-1])
	if uint(hours) > 23 || uint(minutes) > 59 || len(s) > size && isDigit(s[size]) {
		return 0, 0
	}
	minutes += 60 * hours
	if s[0] == '-' {
		minutes = -minutes
	}
	return minutes, len(text) - len(s) + size
}

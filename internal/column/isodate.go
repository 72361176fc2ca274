package column

import (
	"encoding/binary"
	"time"
)

// An instant is a time.Time in the form that its key is made from.
type instant struct {
	seconds     int64 // since 1970
	nanoseconds int
}

func newInstant(t time.Time) instant { return instant{t.Unix(), t.Nanosecond()} }

// appendKey is a key.Time for the years 0 to 9999, mostly of five bytes: the
// seconds, and a bit that says whether nanoseconds follow.
func (t instant) appendKey(dst []byte, isDescending bool) []byte {
	const epoch = 1 << 37 // keeps the first byte clear of 00 and FF
	word := uint64(t.seconds+epoch)<<1 | uint64(min(t.nanoseconds, 1))
	nanoseconds := uint32(t.nanoseconds)
	if isDescending {
		word = ^word
		nanoseconds = ^nanoseconds
	}
	dst = binary.BigEndian.AppendUint32(append(dst, byte(word>>32)), uint32(word))
	if t.nanoseconds > 0 {
		dst = binary.BigEndian.AppendUint32(dst, nanoseconds)
	}
	return dst
}

// daysBeforeMonth counts the days before each month, in a common year.
var daysBeforeMonth = [...]int{1: 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// parseISO is the fast path for ISO 8601: 2006-01-02, perhaps with
// 15:04:05, a fraction, and Z or an offset. date.parse handles all other forms.
func parseISO(s []byte) (_ instant, ok bool) {
	if len(s) < len(time.DateOnly) || s[4] != '-' || s[7] != '-' {
		return instant{}, false
	}
	century := parseTwoDigits(s[0], s[1])
	year := parseTwoDigits(s[2], s[3])
	month := parseTwoDigits(s[5], s[6])
	day := parseTwoDigits(s[8], s[9])
	if century|year < 0 || !existsEveryYear(month, day) {
		return instant{}, false
	}
	seconds := computeMidnight(100*century+year, month, day)
	if len(s) == len(time.DateOnly) {
		return instant{seconds, 0}, true
	}
	clock, ok := parseISOClock(s[len(time.DateOnly):])
	return instant{seconds + clock.seconds, clock.nanoseconds}, ok
}

func existsEveryYear(month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && day <= daysBeforeMonth[month+1]-daysBeforeMonth[month]
}

// computeMidnight returns the seconds from 1970 to the start of a day.
func computeMidnight(year, month, day int) int64 {
	const epoch = 365*1970 + (1969+400)/4 - (1969+400)/100 + (1969+400)/400
	// The last year whose February is over, plus 400 so that it is not negative.
	lastYear := uint(year + 399 + min(month/3, 1))
	leapDayCount := int(lastYear/4 - lastYear/100 + lastYear/400)
	return 86400 * int64(365*year+leapDayCount+daysBeforeMonth[month]+day-1-epoch)
}

// parseISOClock returns the time since midnight in UTC.
func parseISOClock(s []byte) (t instant, ok bool) {
	if len(s) < len("T15:04:05") || s[0] != 'T' && s[0] != ' ' || s[3] != ':' || s[6] != ':' {
		return t, false
	}
	minutes := parseMinutes(s[1:6])
	seconds := parseTwoDigits(s[7], s[8])
	if minutes|seconds < 0 || seconds > 59 {
		return t, false
	}
	if s = s[9:]; len(s) > 0 && s[0] == '.' {
		rest := dateText(s[1:])
		t.nanoseconds = rest.cutNanoseconds()
		s = rest
	}
	if len(s) == len("+07:00") && (s[0] == '+' || s[0] == '-') && s[3] == ':' {
		offset := parseMinutes(s[1:])
		if offset < 0 {
			return t, false
		}
		if s[0] == '+' {
			offset = -offset
		}
		minutes += offset
		s = nil
	}
	t.seconds = int64(60*minutes + seconds)
	return t, len(s) == 0 || string(s) == "Z"
}

// parseMinutes reads 15:04, or returns -1.
func parseMinutes(s []byte) int {
	hours := parseTwoDigits(s[0], s[1])
	minutes := parseTwoDigits(s[3], s[4])
	if uint(hours) > 23 || uint(minutes) > 59 {
		return -1
	}
	return 60*hours + minutes
}

// parseTwoDigits returns their value, or -1 if they are not digits.
func parseTwoDigits(tens, ones byte) int {
	if !isDigit(tens) || !isDigit(ones) {
		return -1
	}
	return 10*int(tens-'0') + int(ones-'0')
}

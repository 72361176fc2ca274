package column

import (
	"bytes"
	"strings"
	"time"
)

// A monthForm is a way to write a month's name with one number of two digits,
// which can be the day or the year. Several forms make a set.
type monthForm uint8

const (
	monthSpaceNumber monthForm = 1 << iota // Oct 17: the day, by convention
	monthDashNumber                        // Nov-98: the year, as spreadsheets write it
	numberMonth                            // 17-Oct: the day
)

// A date is an instant as it was written, perhaps with the order of its three
// numbers still open. A date without a year is in the leap year 0.
type date struct {
	numbers, widths [3]int
	order           DateOrder // if the spelling fixes it
	clock           time.Duration
	// form is set if numbers has only a month and a number whose meaning is open.
	form monthForm
	// isWeak marks a spelling that is more often something else: 20240102, 1.2.10.
	isWeak bool
	// isYearMonth marks the spelling 2024-01.
	isYearMonth bool
}

// parse reads a date, a time of day, or both.
func (d *date) parse(text []byte) bool {
	if len(text) > 2 && text[0] == '[' && text[len(text)-1] == ']' {
		text = text[1 : len(text)-1]
	}
	s := dateText(text)
	if s.cutName(weekdayNames) > 0 {
		s.skipAny("., ")
	}
	return d.parseWithYear(s) || d.parseDayAndMonth(s) || d.parseTimeOfDay(text) || d.parseQuarter(text) ||
		d.parseMonthName(text)
}

// fieldSeparators may be between a date and its time in a log, as in [2026-04-03][10:00:00].
const fieldSeparators = " \t,;|[]"

// parseWithYear reads a year and a month, perhaps a day, and then perhaps a time.
func (d *date) parseWithYear(text dateText) bool {
	*d = date{}
	s := text
	count := 0
	nameIndex := -1
	isDotted := false
	for ; count < 3 && len(s) > 0; count++ {
		if count > 0 {
			isDotted = s[0] == '.'
			if s.skipAny("-/., ") > 2 {
				return false
			}
		}
		if month := s.cutName(monthNames); month > 0 && nameIndex < 0 {
			d.numbers[count] = month
			d.widths[count] = 2
			nameIndex = count
		} else if d.numbers[count], d.widths[count] = s.cutNumber(); d.widths[count] == 0 {
			return false
		}
		s.cutName(ordinalNames)
		if count == 0 && d.widths[0] == 8 {
			n := d.numbers[0]
			d.numbers = [3]int{n / 10000, n / 100 % 100, n % 100}
			d.widths = [3]int{4, 2, 2}
			d.isWeak = true
			count = 2
		}
	}
	if !d.arrangeNumbers(count, nameIndex, isDotted) {
		return false
	}
	if len(s) == 0 {
		return true
	}
	isISO := len(text)-len(s) == len(time.DateOnly) && text[4] == '-' && text[7] == '-'
	if s[0] == ':' && d.widths[2] != 4 && !isISO { // the third number is an hour
		return false
	}
	mayBeIdentifier := strings.IndexByte("_;|[]", s[0]) >= 0
	if !s.skipPrefix(" at ") && s.skipAny("Tt_:"+fieldSeparators) == 0 {
		return false
	}
	c, ok := s.cutClock()
	d.clock = c.sinceMidnight
	d.isWeak = d.isWeak && !c.isDistinct && d.order != YMD ||
		mayBeIdentifier && c.partCount == 1 // 2020-01-05_1 is an identifier
	return ok && len(s) == 0
}

// arrangeNumbers sets the order where the spelling of count numbers fixes it.
func (d *date) arrangeNumbers(count, nameIndex int, isDotted bool) bool {
	switch {
	case count == 1 && d.widths[0] == 4 && nameIndex < 0:
		d.setYearMonthDay(d.numbers[0], 1, 1)
		d.isWeak = true
	case count == 2 && d.widths[0] == 4 && !isDotted:
		d.numbers[2] = 1
		d.order = YMD
		d.isYearMonth = nameIndex < 0
	case count == 2 && d.widths[1] == 4 && (nameIndex == 0 || !isDotted):
		d.numbers = [3]int{d.numbers[1], d.numbers[0], 1}
		d.widths = [3]int{4, d.widths[0]}
		d.order = YMD
	case count < 3 || nameIndex == 2:
		return false
	case d.widths[0] == 4:
		d.order = YMD
	case nameIndex >= 0:
		d.order = [...]DateOrder{MDY, DMY}[nameIndex]
	default:
		d.isWeak = isDotted && d.widths[2] == 2 && min(d.widths[0], d.widths[1]) == 1
	}
	return true
}

// parseDayAndMonth reads a month's name and a short number, and perhaps a time
// as syslog writes it, or a time and a year as ctime does.
func (d *date) parseDayAndMonth(s dateText) bool {
	form := monthSpaceNumber
	month := s.cutName(monthNames)
	if month > 0 && s.skipAny(". ") == 0 {
		form = monthDashNumber
		if s.skipAny("-/") == 0 && !bytes.HasPrefix(s, []byte("'")) { // OCT4 is a gene
			return false
		}
	}
	hasApostrophe := s.skipPrefix("'")
	number, width := s.cutNumber()
	isOrdinal := s.cutName(ordinalNames) > 0
	if month == 0 {
		form = numberMonth
		s.skipAny("-/. ")
		month = s.cutName(monthNames)
	}
	if month == 0 || width == 0 || width > 2 {
		return false
	}
	d.setYearMonthDay(0, month, number)
	switch {
	case hasApostrophe:
		d.setYearMonthDay(expandYear(number), month, 1)
		return len(s) == 0 && width == 2
	case len(s) == 0 && !isOrdinal:
		d.form = form
		d.widths[2] = width
		return true
	case len(s) == 0:
		return true
	}
	s.skipAny(", ")
	c, ok := s.cutClock()
	d.clock = c.sinceMidnight
	s.skipAny(" ")
	d.numbers[0], width = s.cutNumber()
	return ok && c.isDistinct && len(s) == 0 && (width == 0 || width == 4)
}

// parseTimeOfDay reads a time without a date, or a duration such as 125:04:30.
func (d *date) parseTimeOfDay(text dateText) bool {
	d.setYearMonthDay(0, 1, 1)
	s := text
	c, ok := s.cutClock()
	d.clock = c.sinceMidnight
	isRange := c.partCount < 3 && bytes.ContainsRune(text, '-') // 08:00-17:00 has no offset
	if ok && c.isDistinct && len(s) == 0 && !isRange {
		return true
	}
	s = text
	hours, width := s.cutNumber()
	if width == 0 || width > 4 || len(s) < len(":00:00") || s[0] != ':' || s[3] != ':' {
		return false
	}
	var buffer [24]byte
	s = append(append(buffer[:0], '0'), s...)
	c, ok = s.cutClock()
	d.clock = c.sinceMidnight + time.Duration(hours)*time.Hour
	return ok && c.isDistinct && len(s) == 0
}

// parseQuarter reads Q1 2024. The spelling 2024-Q1 is in order as text.
func (d *date) parseQuarter(s dateText) bool {
	if !s.skipPrefix("Q") {
		return false
	}
	quarter, _ := s.cutNumber()
	s.skipAny("-/ ")
	year, width := s.cutNumber()
	d.setYearMonthDay(year, 3*quarter-2, 1)
	return len(s) == 0 && width == 4 && 1 <= quarter && quarter <= 4
}

// parseMonthName reads Jan or January.
func (d *date) parseMonthName(text dateText) bool {
	s := text
	month := s.cutName(monthNames)
	d.setYearMonthDay(0, month, 1)
	return month > 0 && len(s) == 0 &&
		(len(text) == 3 || len(text) == len(monthNames[month-1]) || equalFold(text, "sept"))
}

func (d *date) setYearMonthDay(year, month, day int) {
	*d = date{numbers: [3]int{year, month, day}, widths: [3]int{4, 2, 2}, order: YMD}
}

// expandYear reads two digits as POSIX does: 1969 to 2068.
func expandYear(year int) int { return 1969 + (year+31)%100 }

// contradictsConvention reports whether the number beside the month cannot be
// what its form usually has.
func (d *date) contradictsConvention() bool {
	if d.form == monthDashNumber {
		return d.widths[2] == 1
	}
	return d.form != 0 && d.widths[2] == 2 && (d.numbers[2] == 0 || d.numbers[2] > 31)
}

// resolveMonthForm reads the number beside the month as the day or as the year.
func (d *date) resolveMonthForm(swapped monthForm) {
	isYear := (d.form == monthDashNumber) != (d.form&swapped != 0)
	if d.form != 0 && isYear && d.widths[2] == 2 {
		d.setYearMonthDay(expandYear(d.numbers[2]), d.numbers[1], 1)
	}
}

// toTime returns the instant in an order, and whether the date exists then.
func (d *date) toTime(order DateOrder) (time.Time, bool) {
	if d.order != "" {
		order = d.order
	}
	yearIndex, monthIndex, dayIndex := 2, 1, 0 // as in DMY
	switch order {
	case MDY:
		monthIndex, dayIndex = 0, 1
	case YMD:
		yearIndex, dayIndex = 0, 2
	case DMY:
	}
	year, month, day := d.numbers[yearIndex], d.numbers[monthIndex], d.numbers[dayIndex]
	switch {
	case d.widths[yearIndex] == 2:
		year = expandYear(year)
	case d.widths[yearIndex] != 4:
		return time.Time{}, false
	}
	if max(d.widths[monthIndex], d.widths[dayIndex]) > 2 || month < 1 || month > 12 {
		return time.Time{}, false
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t.Add(d.clock), 1 <= day && day <= 28 || t.Day() == day
}

// An orderSet has a bit for each of dateOrders.
type orderSet uint8

const allOrders orderSet = 1<<len(dateOrders) - 1

// findOrders returns the orders in which the date exists, its instant in the
// first of them, and whether they give different instants.
func (d *date) findOrders() (orders orderSet, t time.Time, isAmbiguous bool) {
	if d.order != "" {
		if t, exists := d.toTime(d.order); exists {
			return allOrders, t, false
		}
		return 0, t, false
	}
	for i, order := range dateOrders {
		reading, exists := d.toTime(order)
		if !exists {
			continue
		}
		if orders == 0 {
			t = reading
		}
		orders |= 1 << i
		isAmbiguous = isAmbiguous || !reading.Equal(t)
	}
	return orders, t, isAmbiguous
}

// isProbableTypo reports whether a date exists only with the year first, but
// could as well be a mistake in another order, as 29.02.25 can.
func (d *date) isProbableTypo(orders orderSet) bool {
	const onlyYMD = 1 << 2
	return orders == onlyYMD && d.numbers[0] <= 31
}

// applyOrder prepares d for toTime(order), where the user has named that order.
func (d *date) applyOrder(order DateOrder) {
	if order == YMD && d.order == DMY && d.widths[0] == 2 && d.widths[2] == 2 { // 26-Apr-03
		d.order = YMD
	}
}

// isVersion reports whether a value that is no date has the shape 1.0.10.
func (d *date) isVersion(value []byte) bool {
	return d.order == "" && max(d.widths[0], d.widths[1], d.widths[2]) < 4 && bytes.Count(value, []byte(".")) == 2
}

// isSeason reports whether a year and month are two consecutive years, as in 2019-20.
func (d *date) isSeason() bool { return d.isYearMonth && d.numbers[1] == (d.numbers[0]+1)%100 }

package column

import (
	"fmt"
	"time"

	"github.com/terasort/terasort/internal/fault"
)

// A YearPresence says whether dates are written with a year. Those of syslog are not.
type YearPresence string

// The values of a known YearPresence.
const (
	WithYear    YearPresence = "present"
	WithoutYear YearPresence = "absent"
)

// A YearRule treats the dates without a year. With its zero value, they precede all others.
type YearRule struct {
	// FirstMonth, if set, starts the twelve months that they are in.
	FirstMonth time.Time
	// Required, if set, makes it an error that only some dates have a year.
	Required YearPresence
}

// ParseFirstMonth parses YYYY or YYYY-MM. It returns the zero time for "".
func ParseFirstMonth(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	const layout = "2006-01"
	month, err := time.Parse(layout[:min(len(layout), max(len(text), len("2006")))], text)
	if err != nil || month.Year() < 1000 || len(text) != len("2006") && len(text) != len(layout) {
		return month, fmt.Errorf("invalid --year %q: expected a year, or a year and a month such as 2025-12", text)
	}
	return month, nil
}

// yearPresence relies on a date without a year being in the year 0, or by its offset just outside it.
func (t instant) yearPresence() YearPresence {
	if t.seconds < computeMidnight(2, 1, 1) {
		return WithoutYear
	}
	return WithYear
}

// DetectYear returns whether a date has a year, or "" if value is no date.
func DetectYear(value []byte) YearPresence {
	var d date
	if value = trimValue(value); len(value) > maxDateSize || !d.parse(value) {
		return ""
	}
	d.resolveMonthForm(0)
	orders, t, _ := d.findOrders()
	if orders == 0 {
		return ""
	}
	return newInstant(t).yearPresence()
}

// SetYearRule applies rule to the dates of AppendKey, unless they have a DateFormat.
func (e *Encoder) SetYearRule(rule YearRule) { e.yearRule = rule }

// appendInstant appends the key of t, which is written as value, under the column's YearRule.
func (e *Encoder) appendInstant(dst, value []byte, t instant, isDescending bool) ([]byte, error) {
	rule := &e.yearRule
	switch presence := t.yearPresence(); {
	case presence == WithoutYear && !rule.FirstMonth.IsZero():
		t = rule.addYear(t)
	case rule.Required != "" && rule.Required != presence:
		return dst, fault.New(fault.ErrBadInput, "only one of %.60q and the first date of the input has a year; "+
			"give the missing one with --year", value)
	}
	return t.appendKey(dst, isDescending), nil
}

func (r *YearRule) addYear(t instant) instant {
	inYearZero := time.Unix(t.seconds, int64(t.nanoseconds)).UTC()
	month := min(max(inYearZero.Month()+time.Month(12*inYearZero.Year()), time.January), time.December)
	year := r.FirstMonth.Year()
	if month < r.FirstMonth.Month() {
		year++
	}
	return newInstant(inYearZero.AddDate(year, 0, 0))
}

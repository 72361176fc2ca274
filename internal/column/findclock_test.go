package column

import (
	"testing"
	"time"
)

func TestTimestampsAreNotReadInPart(t *testing.T) {
	for line, isValid := range map[string]bool{
		"2026-04-03 10.00.00 started":             false,
		"2026-04-03 10-00-00,123 started":         false,
		"2026-04-03 10:00:00:123 started":         false,
		"2026-04-03T10:00:00:123 started":         false,
		"10:00:00 2026-04-03 started":             false,
		"[10:00:00] Apr 3, 2026 started":          false,
		"Apr  3 10:00:00 pm sshd[12]: started":    false,
		"Apr  3 10:00:00 CAT kernel: started":     false,
		"Apr  3 10:00:00 2020 CRON[12]: started":  false,
		"2026-04-03 12.50 paid":                   true,
		"2026-04-03 10:00:00: started":            true,
		"10:00:00 3 users":                        true,
		"10:00:00 may fail":                       true,
		"Apr  3 10:00:00 host sshd[12]: started":  true,
		"Apr  3 10:00:00 2026 ERROR: failed":      true,
		"Apr  3 10:00:00 CEST host ntpd: started": true,
	} {
		encoder := NewEncoder(&Spec{Type: Date}, nil)
		if _, err := encoder.AppendFirstDateKey(nil, []byte(line)); (err == nil) != isValid {
			t.Errorf("%q: got error %v, expected validity %v", line, err, isValid)
		}
	}
}

func TestParseMonthPrefix(t *testing.T) {
	for month := time.January; month <= time.December; month++ {
		if actual := ParseMonthPrefix([]byte(month.String())); actual != int(month) {
			t.Errorf("%v: got %d", month, actual)
		}
	}
	if actual := ParseMonthPrefix([]byte("jam")); actual != 0 {
		t.Errorf("jam: got %d, expected 0", actual)
	}
}

package column

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"testing"
	"time"
)

func TestTimestampFastPathAgreesWithGeneralPath(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	layouts := []string{
		"2006-01-02T15:04:05.999999Z07:00", "2006-01-02 15:04:05,000", "2006-01-02T15:04:05-0700",
		"2006/01/02 15:04:05", "02/Jan/2006:15:04:05 -0700", time.Stamp, "Jan 02 15:04:05.000",
	}
	acceptedCount := 0
	const valueCount = 20_000
	for range valueCount {
		zone := time.FixedZone("", 900*(r.IntN(97)-48))
		value := time.Unix(r.Int64N(4e9), r.Int64N(1e9)).In(zone).AppendFormat(nil, layouts[r.IntN(len(layouts))])
		if r.IntN(2) == 0 {
			value[r.IntN(len(value))] = "0369 -+/:.,TZa"[r.IntN(14)]
		}
		actual, size := cutTimestamp(value)
		if size < len(value) {
			continue
		}
		acceptedCount++
		var d date
		isDate := d.parse(value)
		if orders, expected, _ := d.findOrders(); !isDate || orders == 0 || newInstant(expected) != actual {
			t.Fatalf("%q: got %v, expected %v", value, time.Unix(actual.seconds, 0).UTC(), expected)
		}
	}
	if acceptedCount < valueCount/2 {
		t.Errorf("the fast path accepted only %d values", acceptedCount)
	}
}

func TestFindDate(t *testing.T) {
	// Each date is between the bars.
	for marked, dateFormat := range map[string]string{
		`1.2.3.4 - - [|03/Apr/2026:10:00:00 +0200|] "GET /"`:      "",
		`2001:db8::10:20:30 - bob [|03/Apr/2026:10:00:00 -0700|]`: "",
		`[|Fri Apr 03 10:00:00.123456 2026|] [core:error]`:        "",
		`|2026/04/03 10:00:00| [error] 7#7`:                       "",
		`|Apr  3 10:00:00| west cron[1]: x`:                       "",
		`<34>|Apr  3 10:00:00| host`:                              "",
		`<34>1 |2026-04-03T10:00:00.003Z| host`:                   "",
		`|2026-04-03 10:00:00,123| cat ran`:                       "",
		`|2026-04-03 10:00:00 CEST| LOG: 2020-01-01T00:00:00Z`:    "",
		`|2026-04-03 10:00:00 +0000 UTC| x`:                       "",
		`|2026-04-03 10:00:00| 2048 bytes`:                        "",
		`|Fri Apr  3 10:00:00 2026| x`:                            "",
		`|Apr 3, 2026 1:15:00 PM| org.apache`:                     "",
		`|29.02.2024 10:00:00|: started`:                          "",
		`|2024-02-29 10:00:00| x`:                                 "",
		`|2026-04-03| 5 apples`:                                   "",
		`1234 level=info time="|2026-04-03T10:00:00Z|" msg=x`:     "",
		`[INFO] 1/2/03 |2026-04-03 10:00:00| x`:                   "",
		`|at| Main.main(Main.java:10)`:                            "",
		`|1775210400.5| 12`:                                       "epoch",
		`[|03.04.2026 10h00|] x`:                                  "%d.%m.%Y %Hh%M",
	} {
		parts := bytes.Split([]byte(marked), []byte("|"))
		line := bytes.Join(parts, nil)
		start, end := (&Spec{DateFormat: dateFormat}).FindDate(line)
		if start != len(parts[0]) || end != start+len(parts[1]) {
			t.Errorf("%s: got %q", marked, line[start:end])
		}
	}
}

func TestFirstDateOfALineHasItsInstant(t *testing.T) {
	const invalid = ""
	for _, test := range []struct{ line, dateFormat, expected string }{
		{"2026-04-03 10:00:00.5 +03 [12] LOG", "", "2026-04-03T07:00:00.5Z"},
		{"2026-04-03 10:00:00 -03 [12] LOG", "", "2026-04-03T13:00:00Z"},
		{"2026-04-03 10:00:00 -12 degrees", "", "2026-04-03T10:00:00Z"},
		{"2026-04-03 10:00:00+02:00-INFO", "", "2026-04-03T08:00:00Z"},
		{"2026-04-03 10:00:00 CEST|x", "", "2026-04-03T08:00:00Z"},
		{"2026-04-03 10:00:00 +0530 IST x", "", "2026-04-03T04:30:00Z"},
		{"2026-04-03T10:00:00Z AST built", "", "2026-04-03T10:00:00Z"},
		{"2026-04-03 01:00:00 PM,x", "", "2026-04-03T13:00:00Z"},
		{"Apr 3, 2026 1:15:00 pm org.apache", "", "2026-04-03T13:15:00Z"},
		{"2024-02-29 10:00:00,5:INFO:x", "", "2024-02-29T10:00:00.5Z"},
		{"2024-02-29T10:00:00Z,5,x", "", "2024-02-29T10:00:00Z"},
		{"2026-04-03 10:00:00,5-INFO-x", "", "2026-04-03T10:00:00.5Z"},
		{"2026-04-03 10:00|INFO", "", "2026-04-03T10:00:00Z"},
		{"03-Apr-2026 10:00:00.5|INFO", "", "2026-04-03T10:00:00.5Z"},
		{"2026-04-03\t10:00:00\tLAX1", "", "2026-04-03T10:00:00Z"},
		{"[2026-04-03][10:00:00][INFO]", "", "2026-04-03T10:00:00Z"},
		{"2026-04-03|10:00:00|INFO", "", "2026-04-03T10:00:00Z"},
		{"2026-04-03,5,x", "", "2026-04-03T00:00:00Z"},
		{"app.log:12:2026-04-03 10:00:00 x", "", "2026-04-03T10:00:00Z"},
		{"(2026-04-03 10:00:00) x", "", "2026-04-03T10:00:00Z"},
		{"\x1b[32m2026-04-03 10:00:00\x1b[0m x", "", "2026-04-03T10:00:00Z"},
		{"jan - - [03/Apr/2026:10:00:00 +0200]", "", "2026-04-03T08:00:00Z"},
		{"2620:10:20::1 - - [03/Apr/2026:10:00:00 +0200]", "", "2026-04-03T08:00:00Z"},
		{"2026-04-03 10:00:00: x", "%F %T", "2026-04-03T10:00:00Z"},
		{"03.04.2026 10h00\tx", "%d.%m.%Y %Hh%M", "2026-04-03T10:00:00Z"},
		{"2026-04-03 10:00:00 x", "epoch", "2026-04-03T10:00:00Z"},
		{"1775210400.5|12", "epoch", "2026-04-03T10:00:00.5Z"},
		{"2026-04-03 10:00:00,5 x", "%F %T", invalid},
		{"2026-04-03 25:00:00 x", "", invalid},
		{"2026-02-29 10:00:00 x", "", invalid},
		{"2026-04-03 10:00:00 IST [12] LOG", "", invalid},
		{"I0403 10:00:00.123456 1 main.go:1] x", "", invalid},
		{`"quoted" text`, "", invalid},
	} {
		encoder := NewEncoder(&Spec{Type: Date, DateFormat: test.dateFormat}, nil)
		actual, err := encoder.AppendFirstDateKey(nil, []byte(test.line))
		expected, _ := encoder.AppendKey(nil, []byte(test.expected))
		if (err != nil) != (test.expected == invalid) || err == nil && !bytes.Equal(actual, expected) {
			t.Errorf("%q: got %x, %v; expected %q", test.line, actual, err, test.expected)
		}
	}
}

func TestKeysOfTypesHaveTheirOrder(t *testing.T) {
	// The values of an inner list are equal. The last are null.
	for _, test := range []struct {
		spec   Spec
		groups [][]string
	}{
		{Spec{Type: IP}, [][]string{
			{"0.0.0.0/0"}, {"9.0.0.1"}, {"10.0.0.0/8"}, {"10.0.0.0/24"}, {"10.0.0.0", " 10.0.0.0/32"}, {"10.0.0.2"},
			{"10.0.0.10"}, {"255.255.255.255"}, {"::"}, {"::1", "0:0:0:0:0:0:0:1"}, {"::ffff:1.2.3.4"},
			{"2001:db8::/32"}, {"2001:DB8::a", "2001:db8::A"}, {"fe80::1"}, {"fe80::1%eth0"}, {"", "-"},
		}},
		{Spec{Type: NoCase}, [][]string{
			{"\x00"}, {"_"}, {"a", "A"}, {"kilo", "\u212AILO"}, {"straße", "STRASSE"}, {"É\xff", "é\xff"},
			{"ΟΔΟΣ", "οδος"}, {""},
		}},
		{Spec{Type: Text, Locale: "sv"}, [][]string{
			{"e"}, {"E"}, {"e\u0301"}, {"é"}, {"f"}, {"Z"}, {"å"}, {"Ä"}, {"ö"}, {""},
		}},
		{Spec{Type: NoCase, Locale: "de"}, [][]string{{"a", "A"}, {"ä", "Ä"}, {"b"}, {""}}},
	} {
		for _, test.spec.Descending = range []bool{false, true} {
			encoder := NewEncoder(&test.spec, nil)
			var previous []byte
			for i, group := range test.groups {
				for j, value := range group {
					key, err := encoder.AppendKey(nil, []byte(value))
					expected := cmp.Compare(0, 1-min(j, 1))
					if test.spec.Descending && i > 0 && i < len(test.groups)-1 {
						expected = -expected
					}
					length := test.spec.FindKeyLength(append(bytes.Clone(key), "next"...))
					if err != nil || bytes.Compare(previous, key) != expected || length != len(key) {
						t.Errorf("%+v, %q: got %x of length %d after %x, %v",
							test.spec, value, key, length, previous, err)
					}
					previous = key
				}
			}
		}
	}
}

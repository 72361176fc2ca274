package lines

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/formattest"
	"github.com/terasort/terasort/internal/kernel"
)

func encodeLines(t *testing.T, config Config, text string) []formattest.Record {
	t.Helper()
	encoder := NewEncoder(config)
	records, err := formattest.CollectSorted(func(dst *kernel.Buffer) error {
		return encoder.Encode(dst, format.Split{Data: []byte(text)})
	})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestKeysOrderAsInGNUSort(t *testing.T) {
	// Each value has the lines in strictly ascending order, separated by semicolons.
	for spec, ascending := range map[string]string{
		"1n":      "-10;-2;x;.5; 2;10;12345678901234567890",
		"1g":      "x;nan;-inf;-1e3;0;1e-4940;0x.8;1;1.0000000000000000002;1e30;inf",
		"1h":      "-1M;-2K;0;999;1k;2K;1G",
		"1M":      "x;jan; FEB;December",
		"1V":      ";.;..;.a;a~;a;a1.9.tar;a1.10.tar",
		"1f":      "a;B;c",
		"1d":      "-a;+b;*c",
		"1i":      "\x02a;\x01b",
		"1r":      "b;ab;a",
		"1fV":     "a9;A10",
		"2,2n":    "c 1 9;b 2 8;a 10 7",
		"2.2b,2b": "c   za;b yb;a  xc",
	} {
		k, err := ParseKeySpec(spec)
		if err != nil {
			t.Fatal(err)
		}
		config := Config{Keys: []Key{k}, Terminator: ';', Stable: true}
		descending := strings.Split(ascending, ";")
		slices.Reverse(descending)
		records := encodeLines(t, config, strings.Join(descending, ";")+";")
		if actual := formattest.JoinData(records); actual != ascending+";" {
			t.Errorf("-k %s: got %q, expected %q", spec, actual, ascending)
		}
		encoder := NewEncoder(config)
		for _, record := range records {
			text := encoder.KeyText(nil, []byte(record.Data))
			if parsed, err := encoder.ParseKey(text); err != nil || string(parsed) != record.Key {
				t.Errorf("-k %s: the text %q does not give the key of %q", spec, text, record.Data)
			}
		}
	}
}

func TestReverseOrderingReversesTiesUnlessStable(t *testing.T) {
	for isStable, expected := range map[bool]string{false: "2;1 b;1 a;", true: "2;1 a;1 b;"} {
		config := Config{Ordering: Numeric | Reverse, Terminator: ';', Stable: isStable}
		if actual := formattest.JoinData(encodeLines(t, config, "1 a;1 b;2;")); actual != expected {
			t.Errorf("stable %v: got %q, expected %q", isStable, actual, expected)
		}
	}
}

func TestUnrankedValuesFollowRankedOnes(t *testing.T) {
	config := Config{Keys: []Key{{Ranks: map[string]uint32{"z": 0, "y": 1}}}, Terminator: ';'}
	if actual, expected := formattest.JoinData(encodeLines(t, config, "b;y;a; z;")), " z;y;a;b;"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestParseKeySpecRejectsInvalidSyntax(t *testing.T) {
	for spec, expected := range map[string]string{
		"0":   "fields count from 1",
		"1.0": "characters count from 1",
		"1,":  "a number is missing",
		"1x":  "unknown ordering 'x'",
	} {
		if _, err := ParseKeySpec(spec); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", spec, err, expected)
		}
	}
}

func TestRoundSmallDecimalAgreesWithArbitraryPrecision(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		n := r.Uint64() >> r.IntN(64)
		scale := r.IntN(55) - 27
		expected := roundArbitraryPrecision(strconv.AppendUint(nil, n, 10), nil, 10, int64(scale))
		if actual := roundSmallDecimal(n, scale); actual != expected {
			t.Fatalf("%de%d: got %v, expected %v", n, scale, actual, expected)
		}
	}
}

func TestApproximateDecimalAgreesWithArbitraryPrecision(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	approximatedCount := 0
	const caseCount = 3000
	for i := range caseCount {
		exponent := r.Int64N(10_000) - 5000
		digits := strings.Repeat("0", r.IntN(3))
		for range 1 + r.IntN(3) {
			digits += strconv.FormatUint(r.Uint64()>>r.IntN(64), 10)
		}
		if i%2 == 0 { // the leading digits of a halfway point
			halfway := new(big.Float).SetPrec(65).SetUint64(r.Uint64() | 1<<63)
			halfway.Add(halfway, big.NewFloat(0.5)).SetMantExp(halfway, r.IntN(1<<r.IntN(14))*(1-2*r.IntN(2)))
			mantissa, exponentText, _ := strings.Cut(halfway.Text('e', 18+r.IntN(24)), "e")
			digits = strings.Replace(mantissa, ".", "", 1)
			exponent, _ = strconv.ParseInt(exponentText, 10, 64)
		}
		integer := []byte(digits[:1])
		fraction := []byte(digits[1:])
		actual, ok := approximateDecimal(integer, fraction, exponent)
		if !ok {
			continue
		}
		approximatedCount++
		if expected := roundArbitraryPrecision(integer, fraction, 10, exponent); actual != expected {
			t.Fatalf("%s.%se%d: got %v, expected %v", integer, fraction, exponent, actual, expected)
		}
	}
	if approximatedCount < caseCount*2/3 {
		t.Errorf("only %d of %d numbers were approximated", approximatedCount, caseCount)
	}
}

func TestFieldRangesAgreeWithRegularExpressions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for separator, field := range map[string]*regexp.Regexp{
		"":  regexp.MustCompile(`[ \t\n]*[^ \t\n]*`),
		",": regexp.MustCompile(`[^,]*`),
	} {
		for range 400 {
			all := make([]byte, r.IntN(1<<r.IntN(15)))
			for i := range all {
				all[i] = "aaa,, \t\n"[r.IntN(8)]
			}
			line := all[:r.IntN(len(all)+1)]
			ranges := field.FindAllIndex(line, -1)
			index := r.IntN(len(ranges) + 3)
			expected := [2]int{len(line), len(line)}
			if index < len(ranges) {
				expected = [2]int(ranges[index])
			}
			keys := []Key{{SkipFields: index, EndField: index + 1}}
			encoder := NewEncoder(Config{Keys: keys, Separator: []byte(separator)})
			if actual := encoder.FindKeyRanges(line)[0]; actual != expected {
				t.Fatalf("separator %q, field %d of %q: got %v, expected %v", separator, index, line, actual, expected)
			}
		}
	}
}

func TestEncodersShareTheirScratchMemory(t *testing.T) {
	line := append(bytes.Repeat([]byte("a"), 15_000), '\n')
	dst := kernel.NewBuffer(make([]byte, 1<<20), func([]byte, []kernel.Entry, []kernel.Entry) error { return nil })
	minSize := uint64(math.MaxUint64) // a pool may drop items, and does so often under the race detector
	for range 20 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		encoder := NewEncoder(Config{Ordering: FoldCase | Version, Terminator: '\n'})
		_ = encoder.Encode(dst, format.Split{Data: line})
		runtime.ReadMemStats(&after)
		minSize = min(minSize, after.TotalAlloc-before.TotalAlloc)
	}
	if minSize > uint64(len(line)/2) {
		t.Errorf("allocated at least %d bytes for each line of %d", minSize, len(line))
	}
}

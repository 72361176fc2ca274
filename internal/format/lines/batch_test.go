package lines

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/formattest"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/key"
)

func TestFastPathsAgreeWithGeneralPath(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	common := []string{"0", "-1.50", "007", "12ab", "3" + strings.Repeat("aZ", 20)}
	rare := []string{"", " ", "x", "\x01", "1234567890123456789", strings.Repeat("y", 300)}
	specs := strings.Fields("1 1n 1fr 1,1 2,2n 2,2 2b,2f 3,3nr 1.2,2.3 4,4r 2 4n 1,3 3,2")
	for range 150 {
		config := Config{Terminator: '\n', Separator: []byte(" ")[:r.IntN(2)], Ordering: Reverse * Ordering(r.IntN(2))}
		for range 1 + r.IntN(3) {
			k, _ := ParseKeySpec(specs[r.IntN(len(specs))])
			config.Keys = append(config.Keys, k)
		}
		encoder := NewEncoder(config)
		var data []byte
		expected := make([]formattest.Record, r.IntN(200))
		for i := range expected {
			fields := make([]string, 2+r.IntN(3))
			for j := range fields {
				fields[j] = formattest.ChooseValue(r, common, rare)
			}
			line := []byte(strings.Join(fields, " "))
			var k []byte
			for j, bounds := range encoder.FindKeyRanges(line) {
				k = encoder.keys[j].appendKey(k, line[bounds[0]:bounds[1]], new([]byte), 0)
			}
			if config.Ordering == Reverse {
				k = key.Descending(key.String(k, line), len(k))
			}
			expected[i] = formattest.Record{Key: string(k), Data: string(line) + "\n"}
			data = append(data, expected[i].Data...)
		}
		var actual []formattest.Record
		dst := kernel.NewBuffer(make([]byte, 64<<r.IntN(10)), func(data []byte, entries, scratch []kernel.Entry) error {
			clear(scratch)
			for _, entry := range entries {
				k, record := kernel.SplitFrame(entry.Bytes(data))
				actual = append(actual, formattest.Record{Key: string(k), Data: string(record)})
			}
			return nil
		})
		err := cmp.Or(encoder.Encode(dst, format.Split{Data: data}), dst.Flush())
		if err != nil || !slices.Equal(actual, expected) {
			t.Fatalf("%+v: got %q, %v; expected %q", config, actual, err, expected)
		}
	}
}

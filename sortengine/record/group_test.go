package record_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/record"
)

var (
	groupNumbers = []string{
		"0", "7", "007", "-7", "1.50", "1e70", "-1e70", "1e-70", "inf", "-inf", "12345678901234567890",
	}
	groupDates = []string{"2024-02-28", "2024-02-28T00:00:00Z", "1999-12-31T23:59:59.5Z", "0001-01-01T00:00:01Z"}
	groupTexts = []string{"a", "a0", "a10b", "a\x01", "\u00ff", "..", ".", ".a~1", "v1.02.tar.gz", "2K", "Mar", "nan"}
)

// encodeKeys prepares format for input, and returns it with the key of each record.
func encodeKeys(t *testing.T, format record.Preparer, input string) (record.Grouper, [][]byte) {
	t.Helper()
	open := func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(input)), nil }
	job := record.Job{Inputs: []record.Input{{Open: open, Size: int64(len(input))}}, Longest: 1 << 20, Workers: 1}
	prepared, err := format.Prepare(&job)
	if err != nil {
		t.Fatal(err)
	}
	var keys [][]byte
	buffer := kernel.NewBuffer(make([]byte, 1<<20), func(data []byte, entries, _ []kernel.Entry) error {
		for _, entry := range entries {
			key, _ := kernel.SplitFrame(entry.Bytes(data))
			keys = append(keys, bytes.Clone(key))
		}
		return nil
	})
	err = prepared.Encode((*record.Batch)(buffer), record.Split{Data: []byte(input[job.Inputs[0].Skip:])})
	if err != nil || buffer.Flush() != nil {
		t.Fatal(err)
	}
	return prepared.(record.Grouper), keys
}

// checkGroupKeyLengths compares with the keys of a format that has only the group keys.
func checkGroupKeyLengths(t *testing.T, groupsOnly, withKeys record.Preparer, input string) {
	t.Helper()
	_, groupKeys := encodeKeys(t, groupsOnly, input)
	format, keys := encodeKeys(t, withKeys, input)
	findLength := format.NewGroupKeyLength()
	if len(keys) == 0 {
		t.Fatal("there are no keys")
	}
	for i, key := range keys {
		for size := range len(key) + 1 {
			if actual, expected := findLength(key[:size]), min(size, len(groupKeys[i])); actual != expected {
				t.Fatalf("%+v: got %d for %q, expected %d", withKeys, actual, key[:size], expected)
			}
		}
	}
}

func TestGroupKeyLengthOfLines(t *testing.T) {
	var input strings.Builder
	for _, value := range slices.Concat(groupNumbers, groupTexts, []string{"", "a\x00b"}) {
		fmt.Fprintf(&input, "%s,%[1]s,x\n", value)
	}
	for _, letters := range strings.Fields("b d f g h i M n R V fV dR ranks") {
		for _, direction := range []record.Ordering{0, record.Reverse} {
			key := record.LineKey{EndField: 1, Ordering: direction}
			if letters == "ranks" {
				key.Ranks = map[string]uint32{"a": 0, "7": 300}
			} else {
				for _, letter := range []byte(letters) {
					key.Ordering |= record.OrderingOf(letter)
				}
			}
			groupsOnly := record.Lines{GroupBy: []record.LineKey{key, key}, Separator: []byte(","), Seed: 1}
			withKeys := groupsOnly
			withKeys.Keys = []record.LineKey{{SkipFields: 1}}
			checkGroupKeyLengths(t, groupsOnly, withKeys, input.String())
		}
	}
}

func TestGroupKeyLengthOfTables(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	table := "n,d,t\n"
	var objects string
	for range 200 {
		values := make([]string, 3)
		for i, common := range [][]string{groupNumbers, groupDates, groupTexts} {
			if values[i] = common[r.IntN(len(common))]; r.IntN(8) == 0 {
				values[i] = []string{"", "NA"}[r.IntN(2)]
			}
		}
		table += strings.Join(values, ",") + "\n"
		number := []string{"7", "-1e70", "0", strconv.Quote(values[0])}[r.IntN(4)]
		text := []string{"true", "null", "1.5", `"a"`, `"b\u0000"`, `"c"`, `"d"`}[r.IntN(7)]
		objects += fmt.Sprintf(`{"n":%s,"d":%q,"t":%s}`+"\n", number, values[1], text)
	}
	// Only keys without a type accept other values.
	otherRow := "TBD,soon,x\n"
	otherObject := `{"n":true,"d":"soon"}` + "\n"
	for _, specs := range []string{"n d t", "t d n", "n:num d:date t:text", "t:natural n:text"} {
		for _, direction := range []string{"", ":desc"} {
			var groupBy []record.Column
			for spec := range strings.FieldsSeq(specs) {
				groupBy = append(groupBy, record.ParseColumn(spec+direction))
			}
			keys := []record.Column{{Name: "t", Type: record.Text}}
			repeatCount := 1 - min(1, strings.Count(specs, ":"))
			checkGroupKeyLengths(t, record.CSV{GroupBy: groupBy}, record.CSV{GroupBy: groupBy, Keys: keys},
				table+strings.Repeat(otherRow, repeatCount))
			checkGroupKeyLengths(t, record.JSONL{GroupBy: groupBy}, record.JSONL{GroupBy: groupBy, Keys: keys},
				objects+strings.Repeat(otherObject, repeatCount))
		}
	}
}

func TestGroupKeyLengthOfFixedRecords(t *testing.T) {
	groupBy := []record.Field{{Length: 4, Type: record.Float}, {Offset: 4, Length: 2, Type: record.Packed}}
	withKeys := record.Fixed{Size: 8, GroupBy: groupBy, Keys: []record.Field{{Offset: 6, Length: 2}}}
	checkGroupKeyLengths(t, record.Fixed{Size: 8, GroupBy: groupBy}, withKeys, "abcd\x12\x3Dxy")
}

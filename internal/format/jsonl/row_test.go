package jsonl

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format/table"
)

var keySets = [][]table.Key{
	{newKey("a"), newKey("b.a"), newKey("b.1")},
	{newKey("a.a"), newKey("a.b.0"), newKey("0")},
	{newKey("a"), newKey("a"), newKey("a.b")},
}

// A foundValue is a value, and the names of the members that lead to it.
type foundValue struct {
	text  string
	names []string
}

// collectValues stores each value nested in a valid one under its path, using encoding/json.
func collectValues(found map[string]foundValue, value []byte, outer []string) {
	d := json.NewDecoder(bytes.NewReader(value))
	open, _ := d.Token()
	for i := 0; (open == json.Delim('{') || open == json.Delim('[')) && d.More(); i++ {
		name := strconv.Itoa(i)
		if open == json.Delim('{') {
			token, _ := d.Token()
			name = token.(string)
		}
		var member json.RawMessage
		_ = d.Decode(&member)
		names := append(slices.Clip(outer), name)
		maps.DeleteFunc(found, func(_ string, f foundValue) bool {
			return slices.Equal(f.names[:min(len(f.names), len(names))], names)
		})
		found[strings.Join(names, ".")] = foundValue{string(member), names}
		collectValues(found, member, names)
	}
}

// removeInvalidUTF8 removes what encoding/json replaces: bad UTF-8 and halves of surrogate pairs.
func removeInvalidUTF8(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, ""), "\uFFFD", "")
}

func checkRow(t *testing.T, row *rowParser, record []byte) {
	t.Helper()
	isValid := json.Valid(record)
	if _, isValidAlone := parseValue(record); row.parse(record) != isValid || isValidAlone != isValid {
		t.Fatalf("%.200q: valid is %v", record, isValid)
	}
	if !isValid {
		return
	}
	expected := map[string]foundValue{}
	collectValues(expected, record, nil)
	for i, value := range row.values {
		name := row.keys[i].Name
		if string(value) != expected[name].text {
			t.Fatalf("%q: %s is %q, expected %q", record, name, value, expected[name].text)
		}
		var text string
		if value.isString() && json.Unmarshal(value, &text) == nil &&
			removeInvalidUTF8(text) != removeInvalidUTF8(string(value.decodeText(new([]byte)))) {
			t.Fatalf("%q does not give %q", value, text)
		}
	}
}

// generateJSON draws the members from structure and their values from content.
func generateJSON(structure, content *rand.Rand, depth int) string {
	pick := func(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }
	if depth == 0 || structure.IntN(4) == 0 {
		if content.IntN(8) == 0 {
			return pick(content, "", " ") + generateJSON(content, content, 1)
		}
		return pick(content, "null", "true", "false", "0", "-0.5", "12e+3", "10.25", "1234567890123",
			`"a longer text"`, `""`, `"x"`, `"\"é\\"`, `"\ud83d\ude00\ud800\n"`, `"},"`)
	}
	members := make([]string, structure.IntN(4))
	isArray := structure.IntN(4) == 0
	for i := range members {
		if !isArray {
			members[i] = pick(structure, `"a":`, `"b":`, `"a" : `, `"\u0062":`, `"a.b":`, `"":`)
		}
		members[i] += generateJSON(structure, content, depth-1)
	}
	if isArray {
		return "[" + strings.Join(members, ",") + "]"
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func TestParseAgreesWithEncodingJSON(t *testing.T) {
	const corruptBytes = "\"\\{}[],:.-+e01 \t\x00nu"
	for seed := range uint64(3000) {
		row := newRowParser(keySets[seed%3])
		content := rand.New(rand.NewPCG(seed, 1))
		for range 12 {
			record := []byte(generateJSON(rand.New(rand.NewPCG(seed, 0)), content, 3) + "\n")
			if pos := content.IntN(4 * len(record)); pos < len(record) {
				record[pos] = corruptBytes[content.IntN(len(corruptBytes))]
			}
			checkRow(t, row, append(record, `12345678"`...)[:len(record)])
			clear(record) // the template must not depend on it
		}
	}
}

func TestNestingLimitDoesNotDependOnPreviousRecord(t *testing.T) {
	row := newRowParser([]table.Key{newKey("a")})
	for depth, expected := range map[int]bool{10_000: true, 10_001: false} {
		row.parse([]byte(`{"b":1}`))
		if row.parse([]byte(`{"b":`+strings.Repeat("[", depth-1)+strings.Repeat("]", depth-1)+"}")) != expected {
			t.Errorf("at depth %d, valid is not %v", depth, expected)
		}
	}
}

func FuzzJSONRow(f *testing.F) {
	f.Add([]byte(`{"a":1,"b":{"a":"x"}}`), []byte(`{"a":-1.5e3,"b":{"a":[null,"\u00e9"]}}`))
	f.Add([]byte(`[0,true] `), []byte(`[0,true] [`))
	f.Add([]byte(`0 {"":`), []byte(`{"a":1} -`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, keys := range keySets {
			row := newRowParser(keys)
			checkRow(t, row, first)
			checkRow(t, row, second)
		}
	})
}

func newKey(name string) table.Key { return table.Key{Spec: column.Spec{Name: name}} }

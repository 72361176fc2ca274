package sortengine_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// nullKey sorts after all other keys of a joinRow.
const nullKey = 1 << 30

type joinRow struct{ key, value int }

// A joinedFormat writes the rows of both sides, and the output that is expected of them.
type joinedFormat struct {
	format                   record.Join
	null                     string
	leftHeader, rightHeader  string
	leftLayout, rightLayout  string
	joinHeader, changeHeader string
	formatPair               func(key, left, right string) string
	formatChange             func(change, row string) string
}

var joinedFormats = map[string]joinedFormat{
	"csv": {
		format:       record.Join{Left: record.CSV{Keys: []record.Column{{Name: "k"}}}},
		leftHeader:   "k,v\n",
		leftLayout:   "%s,\"a\n%d\"\n",
		rightHeader:  "v;k\r\n",
		rightLayout:  "\"a\n%[2]d\";%[1]s\r\n",
		joinHeader:   "k,v,v_right\n",
		changeHeader: "change,k,v\n",
		formatPair: func(key, left, right string) string {
			_, left, _ = strings.Cut(left, ",")
			right, _, _ = strings.Cut(right, ";")
			return key + "," + left + "," + right + "\n"
		},
		formatChange: func(change, row string) string { return change + "," + row },
	},
	"jsonl": {
		format: record.Join{Left: record.JSONL{Keys: []record.Column{{Name: "k"}}}}, null: "null",
		leftLayout: `{"k":%s,"v":%d}` + "\n", rightLayout: `{"k":%s,"v":%d}` + "\n",
		formatPair: func(_, left, right string) string {
			return `{"left":` + cmp.Or(left, "null") + `,"right":` + cmp.Or(right, "null") + "}\n"
		},
		formatChange: func(change, row string) string {
			return `{"change":"` + change + `","record":` + strings.TrimSpace(row) + "}\n"
		},
	},
	"lines": {
		format:     record.Join{Left: record.Lines{Keys: []record.LineKey{{Ordering: record.Numeric}}}},
		leftLayout: "%s %d\n", rightLayout: "%s %d\n",
		formatPair: func(key, left, right string) string {
			return key + strings.TrimPrefix(left, key) + strings.TrimPrefix(right, key) + "\n"
		},
		formatChange: func(change, row string) string {
			return map[string]string{"removed": "-", "before": "-", "added": "+", "after": "+"}[change] + "\t" + row
		},
	},
}

func (f *joinedFormat) formatKey(key int) string {
	if key == nullKey {
		return f.null
	}
	return strconv.Itoa(key)
}

func (f *joinedFormat) formatRows(layout string, rows ...joinRow) string {
	var text []byte
	for _, row := range rows {
		text = fmt.Appendf(text, layout, f.formatKey(row.key), row.value)
	}
	return string(text)
}

// joinKey is the oracle for the rows of one key.
func (f *joinedFormat) joinKey(
	joinType record.JoinType, key int, left, right []joinRow, outcomes map[sortengine.Outcome]int64,
) (output []string) {
	isMatched := key != nullKey && len(left) > 0 && len(right) > 0
	if isMatched {
		outcomes[sortengine.MatchedLeft] += int64(len(left))
		outcomes[sortengine.MatchedRight] += int64(len(right))
	} else {
		outcomes[sortengine.UnmatchedLeft] += int64(len(left))
		outcomes[sortengine.UnmatchedRight] += int64(len(right))
	}
	addPair := func(left, right []joinRow) {
		output = append(output, f.formatPair(
			f.formatKey(key),
			strings.TrimSpace(f.formatRows(f.leftLayout, left...)),
			strings.TrimSpace(f.formatRows(f.rightLayout, right...)),
		))
	}
	for i := range left {
		switch {
		case joinType == record.SemiJoin || joinType == record.AntiJoin:
			if isMatched == (joinType == record.SemiJoin) {
				output = append(output, f.formatRows(f.leftLayout, left[i]))
			}
		case isMatched:
			for j := range right {
				addPair(left[i:i+1], right[j:j+1])
			}
		case joinType == record.LeftJoin || joinType == record.FullJoin:
			addPair(left[i:i+1], nil)
		}
	}
	for j := 0; j < len(right) && !isMatched && (joinType == record.RightJoin || joinType == record.FullJoin); j++ {
		addPair(nil, right[j:j+1])
	}
	return output
}

// diffKey is the oracle for the rows of one key.
func (f *joinedFormat) diffKey(left, right []joinRow, outcomes map[sortengine.Outcome]int64) (output []string) {
	left = slices.DeleteFunc(left, func(row joinRow) bool {
		i := slices.Index(right, row)
		if i >= 0 {
			right = slices.Delete(right, i, i+1)
			outcomes[sortengine.Unchanged]++
		}
		return i >= 0
	})
	addChange := func(change string, row joinRow) {
		output = append(output, f.formatChange(change, f.formatRows(f.leftLayout, row)))
	}
	for i := range max(len(left), len(right)) {
		switch {
		case i >= len(right):
			addChange("removed", left[i])
			outcomes[sortengine.Removed]++
		case i >= len(left):
			addChange("added", right[i])
			outcomes[sortengine.Added]++
		default:
			addChange("before", left[i])
			addChange("after", right[i])
			outcomes[sortengine.Changed]++
		}
	}
	return output
}

func makeJoinRows(r *rand.Rand, count, keyCount int, hasNulls bool) (all []joinRow, byKey map[int][]joinRow) {
	byKey = map[int][]joinRow{}
	valueCount := pickRandom(r, 2, 1000)
	for range count {
		row := joinRow{r.IntN(keyCount), r.IntN(valueCount)}
		if hasNulls && r.IntN(20) == 0 {
			row.key = nullKey
		}
		all = append(all, row)
		byKey[row.key] = append(byKey[row.key], row)
	}
	return all, byKey
}

func TestJoinAndDiffEqualThoseOfAMap(t *testing.T) {
	t.Parallel()
	for seed := range scaleCaseCount(300) {
		r := newRandom(seed)
		name := pickRandom(r, "csv", "jsonl", "lines")
		f := joinedFormats[name]
		joinType := pickRandom(r, record.InnerJoin, record.LeftJoin, record.RightJoin, record.FullJoin,
			record.SemiJoin, record.AntiJoin, record.Diff, record.Diff, record.Diff)
		f.format.Type = joinType
		leftCount := pickRandom(r, 0, 1, 30, 2500)
		rightCount := pickRandom(r, 0, 1, 30, 2500)
		keyCount := pickRandom(r, 1, 5, 500, 5000)
		if joinType != record.Diff {
			keyCount = max(keyCount, leftCount*rightCount/20_000) // which bounds the output
		}
		left, leftByKey := makeJoinRows(r, leftCount, keyCount, name != "lines")
		right, rightByKey := makeJoinRows(r, rightCount, keyCount, name != "lines")
		disk := storagetest.New(testAlignment)
		disk.Put("/d/left", []byte(f.leftHeader+f.formatRows(f.leftLayout, left...)))
		disk.Put("/d/right/1", []byte(f.rightHeader+f.formatRows(f.rightLayout, right[:len(right)/2]...)))
		disk.Put("/d/right/2", []byte(f.rightHeader+f.formatRows(f.rightLayout, right[len(right)/2:]...)))
		options := sortengine.Options{
			Format: f.format, Storage: disk, MaxRecord: 2 << 10,
			Memory: pickRandom[int64](r, 64<<10, 300<<10, 4<<20), Parallel: pickRandom(r, 1, 2, 8),
			Reducers: pickRandom(r, 0, 0, 2, 9), WorkDir: pickRandom(r, "", "", "/work"),
		}
		if options.Reducers == 0 {
			options.Limit = pickRandom[int64](r, 0, 0, 51)
		}
		t.Run(fmt.Sprint(seed, name, joinType), func(t *testing.T) {
			t.Parallel()
			var expected []string
			outcomes := map[sortengine.Outcome]int64{}
			keys := slices.AppendSeq(slices.Collect(maps.Keys(leftByKey)), maps.Keys(rightByKey))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				if joinType == record.Diff {
					expected = append(expected, f.diffKey(leftByKey[key], rightByKey[key], outcomes)...)
				} else {
					expected = append(expected, f.joinKey(joinType, key, leftByKey[key], rightByKey[key], outcomes)...)
				}
			}
			if options.Limit > 0 {
				expected = expected[:min(len(expected), int(options.Limit))]
			}
			stats := must(sortengine.Sort(t.Context(),
				sortengine.Output{Path: "/d/out"}, sortengine.Files("/d/left", "/d/right"), options))(t)
			header := map[record.JoinType]string{
				record.SemiJoin: f.leftHeader, record.AntiJoin: f.leftHeader, record.Diff: f.changeHeader,
			}[joinType]
			requireEqual(t, concatenatePartitions(t, disk, cmp.Or(header, f.joinHeader)), strings.Join(expected, ""))
			for outcome, count := range outcomes {
				if stats.Outcomes[outcome] != count || stats.RecordsOut != int64(len(expected)) {
					t.Errorf("counted %v and %d records, expected %v and %d",
						stats.Outcomes, stats.RecordsOut, outcomes, len(expected))
				}
			}
			requireAllClosed(t, disk)
		})
	}
}

// concatenatePartitions returns the records of /d/out, each of whose partitions must start with header.
func concatenatePartitions(t *testing.T, disk *storagetest.FS, header string) (records string) {
	t.Helper()
	for _, partition := range readPartitions(disk, "/d/out") {
		requireEqual(t, partition[:min(len(header), len(partition))], header)
		records += partition[len(header):]
	}
	return records
}

func joinTexts(t *testing.T, format record.Join, left, right string) (string, error) {
	t.Helper()
	disk := storagetest.New(testAlignment)
	disk.Put("/d/left", []byte(left))
	disk.Put("/d/right", []byte(right))
	disk.Put("/d/out", []byte("old"))
	_, err := sortengine.Sort(t.Context(), sortengine.Output{Path: "/d/out"}, sortengine.Files("/d/left", "/d/right"),
		sortengine.Options{Format: format, Storage: disk, Memory: 1 << 20, Force: true})
	return readPartitions(disk, "/d/out")[0], err
}

func newCSVJoin(joinType record.JoinType, keys ...string) record.Join {
	var format record.CSV
	for _, key := range keys {
		format.Keys = append(format.Keys, record.ParseColumn(key))
	}
	return record.Join{Left: format, Type: joinType}
}

func TestJoinOfDifferentlySavedInputs(t *testing.T) {
	t.Parallel()
	full := newCSVJoin(record.FullJoin, "k")
	diff := newCSVJoin(record.Diff)
	manyRows := strings.Repeat("5,y\n", 300) // enough for key batches
	for name, c := range map[string]struct {
		format                record.Join
		left, right, expected string
	}{
		"numbers match by value": {full, "k,a\n1.0,x\n", "k,b\n1,y\n", "k,a,b\n1.0,x,y\n"},
		"leading zeros differ": {
			newCSVJoin(record.SemiJoin, "k"), "k,a\n007,x\n7,y\n07,z\n" + manyRows, "k,b\n007,y\n6,y\n", "k,a\n007,x\n",
		},
		"a declared number has none": {newCSVJoin(record.InnerJoin, "k:num"), "k,a\n007,x\n", "k\n7\n", "k,a\n007,x\n"},
		"notations of dates":         {full, "k,a\n2026-04-30,x\n", "k,b\n30.04.2026,y\n", "k,a,b\n2026-04-30,x,y\n"},
		"separators":                 {full, "k,a\nx,p\n", "k;b\nx;1,5\n", "k,a,b\nx,p,\"1,5\"\n"},
		"one column":                 {full, "k\nx, y\n", "k,b\n\"x, y\",z\n", "k,b\n\"x, y\",z\n"},
		"short rows":                 {full, "k,a,b\nx,p,q\ny\n", "k,c\ny,z\n", "k,a,b,c\nx,p,q,\ny,,,z\n"},
		"a clash with a clash":       {full, "k,a,a_right\n", "k,\"a\"\n", "k,a,a_right,\"a_right_\"\n"},
		"one null of two keys": {
			newCSVJoin(record.InnerJoin, "k", "l"), "k,l\nx,\nx,y\n", "k,l\nx,\nx,y\n", "k,l\nx,y\n",
		},
		"an empty left file":  {full, "", "k,b\r\n2,y\r\n10,z", "k,b\r\n2,y\r\n10,z\r\n"},
		"an empty right file": {full, "k,a\n2,y\n", "", "k,a\n2,y\n"},
		"UTF-16 and a BOM":    {full, "\xEF\xBB\xBFk,a\nx,p\n", "\xFF\xFEk\x00\n\x00x\x00", "\xEF\xBB\xBFk,a\nx,p\n"},
		"diff of UTF-16":      {diff, "a\nx\n", "\xFF\xFEa\x00\n\x00x\x00", "change,a\n"},
		"zeros after a currency": {
			newCSVJoin(record.SemiJoin, "k"), "k,a\n$007,x\n.05,y\n", "k,b\n7,x\n0.05,y\n", "k,a\n.05,y\n",
		},
		"diff by values":     {diff, "a,b\nx,y\nz,\n", "\"b\";\"a\"\r\n\"\";\"z\"\r\n\"y\";\"x\"", "change,a,b\n"},
		"diff without a key": {diff, "a,b\nx,1\n", "b,a\n1.0,x\n", "change,a,b\nremoved,x,1\nadded,x,1.0\n"},
		"diff by a number": {
			newCSVJoin(record.Diff, "1"), "a,change\nx,p\n", "change,a\nq,x\n",
			"change_,a,change\nbefore,x,p\nafter,x,q\n",
		},
		"diff of JSON": {
			record.Join{Left: record.JSONL{}, Type: record.Diff}, "[1]\n[2]\n", "[2]\r\n",
			`{"change":"removed","record":[1]}` + "\n",
		},
		"set subtraction": {
			record.Join{Left: record.Lines{}, Type: record.AntiJoin}, "b c\n\na\nb d", "b d\n", "\na\nb c\n",
		},
	} {
		if actual, err := joinTexts(t, c.format, c.left, c.right); err != nil || actual != c.expected {
			t.Errorf("%s: got %q and %v, expected %q", name, actual, err, c.expected)
		}
	}
}

func TestInvalidJoinKeepsTheOldOutput(t *testing.T) {
	t.Parallel()
	inner := newCSVJoin(record.InnerJoin, "k")
	twoKeys := inner
	twoKeys.Right = newCSVJoin(record.InnerJoin, "k", "b").Left
	for expected, c := range map[string]struct {
		format      record.Join
		left, right string
	}{
		"num on the left side":    {inner, "k,a\n1,x\n", "k,b\nx,y\n"},
		"--date-order":            {inner, "k,a\n03/04/2026,x\n03/13/2026,y\n", "k,b\n03/04/2026,z\n"},
		"--decimal":               {inner, "k;a\n1,500;x\n2,5;y\n", "k;b\n1,500;z\n"},
		"--date-format":           {inner, "k,a\nApr 26,x\nApr 98,y\n", "k,b\nApr 26,z\n"},
		`there is no column "k"`:  {inner, "k,a\n1,x\n", "id,b\n1,y\n"},
		"this row has 3 fields":   {inner, "k,a\n2,y\n3,y\n1,x,z\n", "k,b\n1,y\n"},
		"the right side has 2":    {twoKeys, "k,a\n1,x\n", "k,b\n1,y\n"},
		"requires a key":          {newCSVJoin(record.InnerJoin), "k,a\n1,x\n", "k,b\n1,y\n"},
		`the new one has ["b"]`:   {newCSVJoin(record.Diff, "k"), "k,a\n1,x\n", "k,b\n1,y\n"},
		"CSV, JSONL or Lines":     {record.Join{Left: record.Fixed{}}, "", ""},
		"must be one whole field": {record.Join{Left: record.Lines{Keys: []record.LineKey{{EndField: 2}}}}, "", ""},
	} {
		output, err := joinTexts(t, c.format, c.left, c.right)
		isClassified := errors.Is(err, sortengine.ErrOptions) || errors.Is(err, sortengine.ErrBadInput)
		if !isClassified || !strings.Contains(err.Error(), expected) || output != "old" {
			t.Errorf("got the output %q and the error %v, expected %q", output, err, expected)
		}
	}
}

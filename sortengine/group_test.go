package sortengine_test

import (
	"bytes"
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

// A groupedRow has a group, a value to order by, and its position in the input.
type groupedRow struct{ group, value, position int }

// A groupedFormat writes rows, and makes the format that groups them by group and orders them by value, descending.
type groupedFormat struct {
	header, layout           string
	countHeader, countLayout string
	newFormat                func(hasValueKey, isCount bool) record.Format
}

func selectKeys[Key any](isSelected bool, key Key) []Key {
	if isSelected {
		return []Key{key}
	}
	return nil
}

var groupedFormats = map[string]groupedFormat{
	"fixed": {layout: "%06d %06d %06d\n", newFormat: func(hasValueKey, _ bool) record.Format {
		value := record.Field{Offset: 7, Length: 6, Descending: true}
		return record.Fixed{Size: 21, GroupBy: []record.Field{{Length: 6}}, Keys: selectKeys(hasValueKey, value)}
	}},
	"lines": {layout: "%d %d %06d\n", newFormat: func(hasValueKey, _ bool) record.Format {
		value := record.LineKey{SkipFields: 1, EndField: 2, Ordering: record.Numeric | record.Reverse}
		return record.Lines{
			GroupBy: []record.LineKey{{EndField: 1, Ordering: record.Numeric}}, Keys: selectKeys(hasValueKey, value),
			Stable: !hasValueKey, // otherwise, the position in the line breaks ties in the same way
		}
	}},
	"csv": {
		header: "g,v,p\n", layout: "\"%d\",%d,%d\n", countHeader: "g,count\n", countLayout: "\"%d\",%d\n",
		newFormat: func(hasValueKey, isCount bool) record.Format {
			value := record.ParseColumn("v:desc")
			return record.CSV{
				GroupBy: []record.Column{{Name: "g"}},
				Keys:    selectKeys(hasValueKey, value),
				Count:   isCount,
			}
		},
	},
	"jsonl": {
		layout: `{"u":{"g":%d},"v":%d,"p":%d}` + "\n", countLayout: `{"u.g":%d,"count":%d}` + "\n",
		newFormat: func(hasValueKey, isCount bool) record.Format {
			keys := selectKeys(hasValueKey, record.ParseColumn("v:desc"))
			return record.JSONL{GroupBy: []record.Column{{Name: "u.g"}}, Keys: keys, Count: isCount}
		},
	},
}

// makeGroupedRows returns rows whose groups are single, small, large, or mostly one.
func makeGroupedRows(r *rand.Rand) []groupedRow {
	rows := make([]groupedRow, pickRandom(r, 0, 1, 30, 3000, 6000))
	groupCount := pickRandom(r, 1, 3, 40, 1000, 100_000)
	skewPercent := pickRandom(r, 0, 0, 70)
	for i := range rows {
		rows[i] = groupedRow{r.IntN(groupCount), r.IntN(pickRandom(r, 3, 1000)), i}
		if r.IntN(100) < skewPercent {
			rows[i].group = groupCount / 2
		}
	}
	return rows
}

// filterGroups is the oracle. It returns the output of each group that has any.
func (f groupedFormat) filterGroups(rows []groupedRow, o *sortengine.Options, hasValueKey, isCount bool) []string {
	rowsByGroup := map[int][]groupedRow{}
	for _, row := range rows {
		rowsByGroup[row.group] = append(rowsByGroup[row.group], row)
	}
	var outputs []string
	for _, group := range slices.Sorted(maps.Keys(rowsByGroup)) {
		members := rowsByGroup[group]
		if isCount {
			outputs = append(outputs, fmt.Sprintf(f.countLayout, group, len(members)))
			continue
		}
		if o.Duplicates && len(members) == 1 {
			continue
		}
		if hasValueKey {
			slices.SortStableFunc(members, func(a, b groupedRow) int { return cmp.Compare(b.value, a.value) })
		}
		if o.Unique {
			members = slices.CompactFunc(
				members,
				func(a, b groupedRow) bool { return !hasValueKey || a.value == b.value },
			)
		}
		if o.Top > 0 {
			members = members[:min(len(members), int(o.Top))]
		}
		outputs = append(outputs, f.formatRows(members))
	}
	return outputs
}

func (f groupedFormat) formatRows(rows []groupedRow) string {
	var text []byte
	for _, row := range rows {
		text = fmt.Appendf(text, f.layout, row.group, row.value, row.position)
	}
	return string(text)
}

func TestGroupsEqualThoseOfAMap(t *testing.T) {
	t.Parallel()
	for seed := range scaleCaseCount(300) {
		r := newRandom(seed)
		name := pickRandom(r, "fixed", "lines", "csv", "jsonl")
		f := groupedFormats[name]
		rows := makeGroupedRows(r)
		isCount := f.countLayout != "" && r.IntN(3) == 0
		hasValueKey := !isCount && r.IntN(4) > 0
		disk := storagetest.New(testAlignment)
		disk.Put("/d/in", []byte(f.header+f.formatRows(rows)))
		options := sortengine.Options{
			Format: f.newFormat(hasValueKey, isCount), Storage: disk, MaxRecord: 1 << 10,
			Memory: pickRandom[int64](r, 32<<10, 200<<10, 4<<20), Parallel: pickRandom(r, 1, 2, 8),
			Reducers: pickRandom(r, 0, 0, 2, 9), WorkDir: pickRandom(r, "", "", "/work"),
		}
		header := f.header
		if isCount {
			header = f.countHeader
		} else {
			options.Top = pickRandom[int64](r, 0, 1, 1, 3, 2000)
			options.Duplicates = r.IntN(3) == 0
			options.Unique = !options.Duplicates && r.IntN(4) == 0
			options.Verify = r.IntN(2) == 0
		}
		if options.Reducers == 0 && !options.Verify {
			options.Limit = pickRandom[int64](r, 0, 0, 50)
		}
		t.Run(fmt.Sprint(seed, name), func(t *testing.T) {
			t.Parallel()
			stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
			groups := f.filterGroups(rows, &options, hasValueKey, isCount)
			expected := slices.Collect(strings.Lines(strings.Join(groups, "")))
			if options.Limit > 0 {
				expected = expected[:min(len(expected), int(options.Limit))]
			}
			var actual string
			for _, partition := range readPartitions(disk, "/d/out") {
				requireEqual(t, partition[:min(len(header), len(partition))], header)
				actual += partition[len(header):]
				if options.Limit == 0 && !endsGroup(groups, len(actual)) {
					t.Errorf("a partition ends inside a group, after %d bytes", len(actual))
				}
			}
			requireEqual(t, actual, strings.Join(expected, ""))
			if stats.Records != int64(len(rows)) || stats.RecordsOut != int64(len(expected)) {
				t.Errorf("counted %d and %d records, expected %d and %d",
					stats.Records, stats.RecordsOut, len(rows), len(expected))
			}
		})
	}
}

func endsGroup(groups []string, offset int) bool {
	for i := 0; i < len(groups) && offset > 0; i++ {
		offset -= len(groups[i])
	}
	return offset == 0
}

func TestDuplicateLinesEqualThoseOfAMap(t *testing.T) {
	t.Parallel()
	for seed := range scaleCaseCount(40) {
		r := newRandom(seed)
		d := dataset{format: record.Lines{}, compare: bytes.Compare}
		counts := map[string]int{}
		for alphabet := pickRandom(r, 2, 9); len(d.records) < 8000; { // many lines are prefixes of others
			line := strconv.FormatInt(r.Int64N(1<<r.IntN(15)), alphabet) + "\n"
			d.records = append(d.records, []byte(line))
			counts[line]++
		}
		disk, options := newDisk(d)
		options.Memory = pickRandom[int64](r, 32<<10, 256<<10)
		options.Parallel = 3
		options.Duplicates = true
		options.Unique = r.IntN(2) == 0
		options.WorkDir = pickRandom(r, "", "/work")
		must(sortFile(t, "/d/out", "/d/in", options))(t)
		d.records = slices.DeleteFunc(d.records, func(line []byte) bool { return counts[string(line)] == 1 })
		requireEqual(t, readPartitions(disk, "/d/out")[0], d.sortStably(options.Unique))
	}
}

func TestTopAndCountCombineBeforeSpilling(t *testing.T) {
	t.Parallel()
	f := groupedFormats["csv"]
	rows := make([]groupedRow, 20_000)
	for i := range rows {
		rows[i] = groupedRow{i % 3, i, i}
	}
	for _, isCount := range []bool{false, true} {
		disk := storagetest.New(testAlignment)
		disk.Put("/d/in", []byte(f.header+f.formatRows(rows)))
		options := sortengine.Options{
			Format:  f.newFormat(!isCount, isCount),
			Storage: disk,
			Memory:  256 << 10,
			WorkDir: "/w",
		}
		if !isCount {
			options.Top = 2
		}
		if stats := must(sortFile(t, "/d/out", "/d/in", options))(t); stats.BytesSpilled > stats.Bytes/10 {
			t.Errorf("count %t: spilled %d of %d bytes", isCount, stats.BytesSpilled, stats.Bytes)
		}
	}
}

func TestContradictoryGroupOptionsAreRejected(t *testing.T) {
	t.Parallel()
	g := []record.Column{{Name: "g"}}
	for expected, options := range map[string]sortengine.Options{
		"--top requires --group-by":  {Format: record.CSV{Keys: g}, Top: 1},
		"invalid Options.Top -1":     {Format: record.CSV{GroupBy: g}, Top: -1},
		"combined with --count":      {Format: record.CSV{GroupBy: g, Count: true}, Top: 1},
		"cannot be combined with -k": {Format: record.CSV{GroupBy: g, Keys: g, Count: true}},
		"already writes one record":  {Format: record.CSV{Count: true}, Unique: true},
		"use --top 1":                {Format: record.CSV{GroupBy: g}, Duplicates: true, Unique: true},
		`there is no column "x"`:     {Format: record.CSV{GroupBy: []record.Column{{Name: "x"}}}},
	} {
		disk := storagetest.New(testAlignment)
		disk.Put("/d/in", []byte("g,v\na,1\n"))
		disk.Put("/d/out", []byte("old"))
		options.Storage = disk
		options.Force = true
		_, err := sortFile(t, "/d/out", "/d/in", options)
		if !errors.Is(err, sortengine.ErrOptions) || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected ErrOptions with %q", err, expected)
		}
		requireEqual(t, disk.Contents()["/d/out"], "old")
	}
}

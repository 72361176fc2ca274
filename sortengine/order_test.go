package sortengine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/shuffle"
	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// shuffleLines is the oracle: a sort of all lines in memory by the keys of their ordinals.
func shuffleLines(text string, seed uint64) []string {
	permutation := shuffle.NewPermutation(seed)
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, string(permutation.AppendKey(nil, uint64(len(lines))))+line)
	}
	slices.Sort(lines)
	for i := range lines {
		lines[i] = lines[i][shuffle.KeySize:]
	}
	return lines
}

func TestShuffleDependsOnlyOnSeedAndCount(t *testing.T) {
	t.Parallel()
	for seed := range scaleCaseCount(150) {
		r := newRandom(seed)
		name := pickRandom(r, "fixed", "lines", "csv", "jsonl")
		f := groupedFormats[name]
		rows := makeGroupedRows(r)
		formats := map[string]record.Format{
			"fixed": record.Fixed{Size: 21}, "lines": record.Lines{}, "csv": record.CSV{}, "jsonl": record.JSONL{},
		}
		options := sortengine.Options{
			Format: formats[name], MaxRecord: 2 << 10, Shuffle: true, Seed: pickRandom(r, nil, new(r.Uint64())),
			Memory: pickRandom[int64](r, 32<<10, 200<<10, 4<<20), Parallel: pickRandom(r, 1, 2, 8),
			Reducers: pickRandom(r, 0, 0, 2, 9), WorkDir: pickRandom(r, "", "", "/work"), Verify: r.IntN(2) == 0,
		}
		if options.Reducers == 0 && !options.Verify {
			options.Limit = pickRandom[int64](r, 0, 50)
		}
		var ignored string // lines that get no ordinal
		if name == "csv" || name == "jsonl" {
			ignored = "\n"
		}
		if name == "jsonl" && r.IntN(2) == 0 {
			ignored = "{\n"
			options.Rejects.Path = "/d/rejects"
		}
		disk := storagetest.New(testAlignment)
		disk.Put("/d/in/1", []byte(f.header+f.formatRows(rows[:len(rows)/3])+ignored))
		disk.Put("/d/in/2", []byte(f.header+f.formatRows(rows[len(rows)/3:])))
		options.Storage = disk
		t.Run(fmt.Sprint(seed, name), func(t *testing.T) {
			t.Parallel()
			stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
			if options.Seed != nil && *stats.Seed != *options.Seed {
				t.Errorf("Stats.Seed is %d, expected %d", *stats.Seed, *options.Seed)
			}
			expected := shuffleLines(f.formatRows(rows), *stats.Seed)
			if options.Limit > 0 {
				expected = expected[:min(len(expected), int(options.Limit))]
			}
			requireEqual(t, concatenatePartitions(t, disk, f.header), strings.Join(expected, ""))
			var counts []int
			for _, partition := range readPartitions(disk, "/d/out") {
				counts = append(counts, strings.Count(partition, "\n"))
			}
			if slices.Max(counts)-slices.Min(counts) > 1 {
				t.Errorf("the partitions have %v lines, expected equal counts", counts)
			}
		})
	}
}

// restoreInputOrder returns the lines of input that are in kept. All are distinct.
func restoreInputOrder(input, kept string) (lines []string) {
	isKept := map[string]bool{}
	for line := range strings.Lines(kept) {
		isKept[line] = true
	}
	return slices.DeleteFunc(slices.Collect(strings.Lines(input)), func(line string) bool { return !isKept[line] })
}

func TestFilteredRecordsAreReordered(t *testing.T) {
	t.Parallel()
	for seed := range scaleCaseCount(200) {
		r := newRandom(seed)
		name := pickRandom(r, "fixed", "lines", "csv", "jsonl")
		f := groupedFormats[name]
		rows := makeGroupedRows(r)
		hasValueKey := r.IntN(4) > 0
		disk := storagetest.New(testAlignment)
		disk.Put("/d/in/1", []byte(f.header+f.formatRows(rows[:len(rows)/3])))
		disk.Put("/d/in/2", []byte(f.header+f.formatRows(rows[len(rows)/3:])))
		options := sortengine.Options{
			Format: f.newFormat(hasValueKey, false), Storage: disk, MaxRecord: 2 << 10,
			Memory: pickRandom[int64](r, 64<<10, 300<<10, 4<<20), Parallel: pickRandom(r, 1, 2, 8),
			WorkDir: pickRandom(r, "", "", "/work"), Top: pickRandom[int64](r, 0, 1, 2000), Duplicates: r.IntN(3) == 0,
			Shuffle: r.IntN(3) == 0, Limit: pickRandom[int64](r, 0, 0, 50),
		}
		options.Unique = options.Top == 0 && !options.Duplicates
		options.KeepOrder = !options.Shuffle
		if options.KeepOrder && options.Limit == 0 {
			options.Reducers = pickRandom(r, 0, 5)
		}
		t.Run(fmt.Sprint(seed, name), func(t *testing.T) {
			t.Parallel()
			stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
			kept := strings.Join(f.filterGroups(rows, &options, hasValueKey, false), "")
			var expected []string
			remaining := kept
			for _, partition := range readPartitions(disk, "/d/out")[:max(0, options.Reducers-1)] {
				size := len(partition) - len(f.header)
				expected = append(expected, restoreInputOrder(f.formatRows(rows), remaining[:size])...)
				remaining = remaining[size:]
			}
			expected = append(expected, restoreInputOrder(f.formatRows(rows), remaining)...)
			if options.Shuffle {
				expected = shuffleLines(kept, *stats.Seed)
			}
			if options.Limit > 0 {
				expected = expected[:min(len(expected), int(options.Limit))]
			}
			requireEqual(t, concatenatePartitions(t, disk, f.header), strings.Join(expected, ""))
			requireAllClosed(t, disk)
		})
	}
}

func TestKeepOrderOfRecordsThatContainTheirKeys(t *testing.T) {
	t.Parallel()
	for seed := range scaleCaseCount(30) {
		r := newRandom(seed)
		format := pickRandom[record.Format](r, record.Lines{}, record.Fixed{Size: 6, Keys: []record.Field{{Length: 5}}})
		var input, expected strings.Builder
		isSeen := map[string]bool{}
		for valueCount := pickRandom(r, 10, 3000, 90_000); input.Len() < 60_000; {
			line := fmt.Sprintf("%05d\n", r.IntN(valueCount))
			if input.WriteString(line); !isSeen[line] {
				expected.WriteString(line)
			}
			isSeen[line] = true
		}
		disk := storagetest.New(testAlignment)
		disk.Put("/d/in", []byte(input.String()))
		must(sortFile(t, "/d/out", "/d/in", sortengine.Options{
			Format: format, Storage: disk, Memory: 64 << 10, MaxRecord: 2 << 10, Parallel: 3,
			Unique: true, KeepOrder: true, WorkDir: pickRandom(r, "", "/work"),
		}))(t)
		requireEqual(t, readPartitions(disk, "/d/out")[0], expected.String())
	}
}

package sortengine_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// A logRecord is a record with the values that were written into its first line.
type logRecord struct {
	text, name string
	address    netip.Addr
	time       time.Time
}

// A logCase is a format, its records, and an order of their keys that is independent of the engine.
type logCase struct {
	format      record.Lines
	records     []logRecord
	compareKeys func(a, b logRecord) int
}

func generateLogRecord(r *rand.Rand, format *record.Lines, instant time.Time) logRecord {
	l := logRecord{
		name:    pickRandom(r, "adam", "Adam", "Åke", "zoe", "émile", "e\u0301mile", "Émile", "中"),
		address: netip.MustParseAddr(pickRandom(r, "9.0.0.1", "10.0.0.2", "10.0.0.10", "::1", "2001:db8::1")),
		time:    instant.In(time.FixedZone("", 3600*(r.IntN(5)-2))),
	}
	timestamp := l.time.Format(pickRandom(r, time.RFC3339, "[02/Jan/2006:15:04:05 -0700]", time.RFC1123Z))
	l.text = fmt.Sprintf("@ %s %s %s message\n", l.name, l.address, timestamp)
	lineCount := format.RecordLines
	if format.RecordStart != "" {
		lineCount = pickRandom(r, 1, 1, 2, 5)
	}
	for range lineCount - 1 {
		l.text += pickRandom(r, "\tat Main.main\n", "\n", "x@ y\n", "@\n")
	}
	return l
}

func generateLogCase(r *rand.Rand) logCase {
	c := logCase{format: pickRandom(r,
		record.Lines{RecordStart: `^@ \S`}, record.Lines{RecordStart: `message$`}, record.Lines{RecordLines: 3},
		record.Lines{},
	)}
	collator := collate.New(language.Swedish)
	collateText := func(a, b string) int { return cmp.Or(collator.CompareString(a, b), strings.Compare(a, b)) }
	var keySpec string
	switch r.IntN(6) {
	case 0:
		c.compareKeys = compareLogTexts
	case 1:
		c.format.Locale = "sv"
		c.compareKeys = func(a, b logRecord) int {
			lineA, _, _ := strings.Cut(a.text, "\n")
			lineB, _, _ := strings.Cut(b.text, "\n")
			return cmp.Or(collator.CompareString(lineA, lineB), compareLogTexts(a, b))
		}
	case 2:
		c.format.Locale = "sv_SE.UTF-8"
		keySpec = pickRandom(r, "2,2", "2,2:text")
		c.compareKeys = func(a, b logRecord) int { return collateText(a.name, b.name) }
	case 3:
		keySpec = "3:ip"
		c.compareKeys = func(a, b logRecord) int { return a.address.Compare(b.address) }
	default:
		keySpec = pickRandom(r, "1:date", "4:date")
		c.compareKeys = func(a, b logRecord) int { return a.time.Compare(b.time) }
	}
	if keySpec != "" {
		k, _ := record.ParseLineKey(keySpec)
		c.format.Keys = []record.LineKey{k}
	}
	c.format.Stable = r.IntN(2) == 0
	c.format.Ordering = pickRandom(r, 0, 0, record.Reverse)
	isNearlySorted := r.IntN(2) == 0
	timeRange := pickRandom(r, 2, 100_000)
	for i := range pickRandom(r, 1, 30, 1500) {
		seconds := r.IntN(timeRange)
		if isNearlySorted {
			seconds = i + r.IntN(3)
		}
		c.records = append(c.records, generateLogRecord(r, &c.format, time.Unix(1.7e9+int64(seconds), 0)))
	}
	return c
}

func compareLogTexts(a, b logRecord) int {
	return strings.Compare(a.text[:len(a.text)-1], b.text[:len(b.text)-1])
}

// sortRecords is the oracle.
func (c *logCase) sortRecords(records []logRecord, isStable bool) []logRecord {
	return slices.SortedStableFunc(slices.Values(records), func(a, b logRecord) int {
		if c.format.Ordering == record.Reverse {
			a, b = b, a
		}
		if isStable {
			return c.compareKeys(a, b)
		}
		return cmp.Or(c.compareKeys(a, b), compareLogTexts(a, b))
	})
}

// formatGroups concatenates the results of formatGroup for the sorted records of each key.
func (c *logCase) formatGroups(isStable bool, formatGroup func([]logRecord) string) string {
	var text strings.Builder
	for records := c.sortRecords(c.records, isStable); len(records) > 0; {
		size := 1
		for size < len(records) && c.compareKeys(records[0], records[size]) == 0 {
			size++
		}
		text.WriteString(formatGroup(records[:size]))
		records = records[size:]
	}
	return text.String()
}

func joinLogRecords(records []logRecord) string {
	var text strings.Builder
	for _, r := range records {
		text.WriteString(r.text)
	}
	return text.String()
}

// selectLogOperation sets an operation in options and c.format, and returns its expected output.
func selectLogOperation(r *rand.Rand, c *logCase, options *sortengine.Options) string {
	switch operation := r.IntN(7); {
	case operation == 0:
		options.Unique = true
		return c.formatGroups(true, func(group []logRecord) string { return group[0].text })
	case operation == 1:
		options.Duplicates = true
		return c.formatGroups(c.format.Stable, func(group []logRecord) string {
			return strings.Repeat(joinLogRecords(group), min(1, len(group)-1))
		})
	case operation == 2:
		c.format.Count = true
		return c.formatGroups(c.format.Stable, func(group []logRecord) string {
			return fmt.Sprintf("%7d %s", len(group), group[0].text)
		})
	case operation == 3 && c.format.Keys != nil:
		c.format.GroupBy, c.format.Keys = c.format.Keys, nil
		options.Top = 2
		return c.formatGroups(c.format.Stable, func(group []logRecord) string {
			return joinLogRecords(group[:min(2, len(group))])
		})
	}
	options.Verify = true
	return joinLogRecords(c.sortRecords(c.records, c.format.Stable))
}

func TestLogRecordsEqualStableSort(t *testing.T) {
	t.Parallel()
	for seed := range scaleCaseCount(750) {
		r := newRandom(seed)
		c := generateLogCase(r)
		disk := storagetest.New(testAlignment)
		options := sortengine.Options{
			Storage: disk, Memory: pickRandom[int64](r, 64<<10, 256<<10), Parallel: 1 + r.IntN(3),
			TempDirs: []string{"/in"}, Reducers: pickRandom(r, 0, 3), WorkDir: pickRandom(r, "", "", "/work"),
		}
		expected := selectLogOperation(r, &c, &options)
		options.Format = c.format
		sortFunc := sortengine.Sort
		isMerge := r.IntN(3) == 0
		if isMerge {
			sortFunc = sortengine.Merge
		}
		middle := r.IntN(len(c.records))
		halves := [][]logRecord{c.records[:middle], c.records[middle:]}
		inputs := sortengine.Files("/in/0", "/in/1")
		pipeIndex := r.IntN(4) // a second pipe would reserve memory for a decompressor
		for i, records := range halves {
			if isMerge {
				records = c.sortRecords(records, c.format.Stable || options.Unique)
			}
			text := joinLogRecords(records)
			if !strings.HasSuffix(text, "\n\n") && r.IntN(2) == 0 {
				text = strings.TrimSuffix(text, "\n")
			}
			disk.Put(inputs[i].Path, []byte(text))
			if options.WorkDir == "" && i == pipeIndex {
				inputs[i] = newTextInput(text)
			}
		}
		if _, err := sortFunc(t.Context(), sortengine.Output{Path: "/out"}, inputs, options); err != nil {
			t.Fatalf("seed %d, %+v: %v", seed, options, err)
		}
		if actual := strings.Join(readPartitions(disk, "/out"), ""); actual != expected {
			t.Errorf("seed %d, %+v", seed, options)
			requireEqual(t, actual, expected)
		}
	}
}

func TestPartitionsAndShufflesOfLogRecordsDoNotDependOnMemory(t *testing.T) {
	t.Parallel()
	for seed := range scaleCaseCount(100) {
		r := newRandom(seed)
		c := generateLogCase(r)
		text := joinLogRecords(c.records)
		options := sortengine.Options{Format: c.format, Reducers: 4}
		if options.Shuffle = r.IntN(2) == 0; options.Shuffle {
			options.Seed = new(uint64(seed))
		}
		var first []string
		for _, options.WorkDir = range []string{"", "", "/work"} {
			disk := storagetest.New(testAlignment)
			disk.Put("/d/in", []byte(text))
			options.Storage = disk
			options.Memory = max(2*options.Memory, 256<<10)
			must(sortFile(t, "/d/out", "/d/in", options))(t)
			partitions := readPartitions(disk, "/d/out")
			if first == nil {
				first = partitions
			}
			requireEqual(t, strings.Join(partitions, "|"), strings.Join(first, "|"))
		}
		if isVaried := len(c.records) > 1000 && c.format.Keys == nil; isVaried && slices.Contains(first, "") {
			t.Errorf("seed %d: a partition is empty", seed)
		}
		// Each record is intact if the output has the same sorted form as the input.
		var output bytes.Buffer
		c.format.Stable = false
		inputs := []sortengine.Input{newTextInput(strings.Join(first, ""))}
		options = sortengine.Options{Format: c.format}
		must(sortengine.Sort(t.Context(), sortengine.Output{Writer: &output}, inputs, options))(t)
		requireEqual(t, output.String(), joinLogRecords(c.sortRecords(c.records, false)))
	}
}

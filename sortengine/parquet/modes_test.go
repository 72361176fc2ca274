package parquet_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	oracle "github.com/parquet-go/parquet-go"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/parquet"
	"github.com/terasort/terasort/sortengine/record"
)

var (
	output          = sortengine.Output{Path: "/d/out"}
	byUser          = parquet.Format{Keys: []parquet.Key{{Name: "user"}}}
	byAmountPerUser = parquet.Format{GroupBy: byUser.Keys, Keys: []parquet.Key{parquet.ParseKey("amount:desc")}}
)

func compareUsersAndAmounts(a, b event) int {
	return cmp.Or(compareUsers(a, b), cmp.Compare(b.Amount, a.Amount))
}

func newEventDisk(tb testing.TB, events []event) *storagetest.FS {
	third := len(events) / 3
	return newDisk(map[string][]byte{
		"/d/in/a": writeStructs(tb, events[:third], oracle.MaxRowsPerRowGroup(100)),
		"/d/in/b": writeStructs(tb, events[third:], oracle.PageBufferSize(1000)),
	})
}

func TestModesEqualTheirOracles(t *testing.T) {
	events := makeEvents(6000)
	sorted := sortStably(events, compareUsers)
	keepFirst := func(rows []event) []event {
		return slices.CompactFunc(slices.Clone(rows), func(a, b event) bool { return a.User == b.User })
	}
	grouped := sortStably(events, compareUsersAndAmounts)
	countByUser := map[int32]int{}
	for _, e := range events {
		countByUser[e.User]++
	}
	var lines bytes.Buffer // a shuffle depends only on the seed and the number of records
	for i := range events {
		fmt.Fprintln(&lines, i)
	}
	shuffle := sortengine.Options{Shuffle: true, Seed: new(uint64(5))}
	var order bytes.Buffer
	numbers := []sortengine.Input{{Reader: &lines}}
	must(sortengine.Sort(t.Context(), sortengine.Output{Writer: &order}, numbers, shuffle))(t)
	var shuffled []event
	for line := range strings.FieldsSeq(order.String()) {
		shuffled = append(shuffled, events[must(strconv.Atoi(line))(t)])
	}
	shuffledShards := shuffle
	shuffledShards.Reducers = 3

	for name, c := range map[string]struct {
		format   parquet.Format
		options  sortengine.Options
		expected []event
	}{
		"verified":     {byUser, sortengine.Options{Verify: true}, sorted},
		"all columns":  {parquet.Format{}, sortengine.Options{Unique: true}, events},
		"unique":       {byUser, sortengine.Options{Unique: true}, keepFirst(sorted)},
		"head":         {byUser, sortengine.Options{Limit: 70}, sorted[:70]},
		"no rows":      {byUser, sortengine.Options{Limit: sortengine.NoRecords}, nil},
		"reducers":     {byUser, sortengine.Options{Reducers: 5}, sorted},
		"top":          {byAmountPerUser, sortengine.Options{Top: 1, Reducers: 2}, keepFirst(grouped)},
		"shuffle":      {parquet.Format{}, shuffle, shuffled},
		"shards":       {parquet.Format{}, shuffledShards, shuffled},
		"maximum size": {byUser, sortengine.Options{MaxFileSize: 20_000}, sorted},
		"duplicates": {byUser, sortengine.Options{Duplicates: true}, slices.DeleteFunc(
			slices.Clone(sorted), func(e event) bool { return countByUser[e.User] == 1 })},
		"keep order": {byUser, sortengine.Options{Unique: true, KeepOrder: true}, sortStably(
			keepFirst(sorted), func(a, b event) int { return cmp.Compare(a.ID, b.ID) })},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var first map[string]string
			for _, sort := range []sortFunc{sortengine.Sort, sortengine.Merge, sortResumably, sortAsTasks} {
				disk := newEventDisk(t, events)
				options := c.options
				options.Format = c.format
				options.Storage = disk
				options.Memory = 128 << 10
				stats := must(sort(t.Context(), output, sortengine.Files("/d/in"), options))(t)
				if openCount, _, _ := disk.Usage(); openCount != 0 || stats.Records != int64(len(events)) {
					t.Fatalf("%d files are open, and %d rows were read", openCount, stats.Records)
				}
				contents := disk.Contents()
				delete(contents, "/work/")
				if first != nil && !maps.Equal(contents, first) {
					t.Fatal("the output depends on how the job is run")
				}
				first = contents
				paths := listOutputFiles(disk)
				if len(paths) == 0 {
					paths = []string{"/d/out"}
				}
				requireSameRows(t, readStructs[event](t, disk, paths...), c.expected)
				for _, path := range paths {
					if size := int64(len(contents[path])); options.MaxFileSize > 0 && size > options.MaxFileSize {
						t.Errorf("%s has %d bytes", path, size)
					}
				}
			}
		})
	}
}

type sortFunc func(context.Context, sortengine.Output, []sortengine.Input, sortengine.Options) (sortengine.Stats, error)

func sortResumably(
	ctx context.Context, out sortengine.Output, inputs []sortengine.Input, options sortengine.Options,
) (sortengine.Stats, error) {
	options.WorkDir = "/work"
	return sortengine.Sort(ctx, out, inputs, options)
}

// sortAsTasks runs each task as another machine would, with only the plan.
func sortAsTasks(
	ctx context.Context, out sortengine.Output, inputs []sortengine.Input, options sortengine.Options,
) (stats sortengine.Stats, _ error) {
	options.WorkDir = "/work"
	tasks, err := sortengine.Plan(ctx, out, inputs, options)
	resources := sortengine.Options{WorkDir: "/work", Storage: options.Storage, Memory: 256 << 10}
	for _, stage := range []sortengine.Stage{sortengine.StageMap, sortengine.StageReduce, sortengine.StageCommit} {
		for index := 0; index < tasks.Count(stage) && err == nil; index++ {
			stats, err = sortengine.RunTask(ctx, sortengine.Task{Stage: stage, Index: index}, resources)
		}
	}
	return stats, errors.Join(err, sortengine.Clean(resources))
}

// Rows of fixed-width columns are sorted as records of one size.
func TestFixedWidthRows(t *testing.T) {
	type row struct {
		ID     int64   `parquet:"id"`
		User   int32   `parquet:"user,optional"`
		Amount float64 `parquet:"amount,optional"`
	}
	events := makeEvents(4000)
	var rows, expected []row
	for _, e := range events {
		rows = append(rows, row{e.ID, e.User, e.Amount})
	}
	for _, e := range sortStably(events, compareUsersAndAmounts) {
		if len(expected) == 0 || expected[len(expected)-1].User != e.User {
			expected = append(expected, rows[e.ID])
		}
	}
	for _, sort := range []sortFunc{sortengine.Sort, sortAsTasks} {
		disk := newDisk(map[string][]byte{"/d/in": writeStructs(t, rows, oracle.MaxRowsPerRowGroup(700))})
		options := newOptions(disk, byAmountPerUser)
		options.Top = 1
		options.Reducers = 4
		must(sort(t.Context(), output, sortengine.Files("/d/in"), options))(t)
		requireSameRows(t, readStructs[row](t, disk, listOutputFiles(disk)...), expected)
	}
}

func TestUniqueWithoutKeysKeepsEveryDistinctRow(t *testing.T) {
	type inner struct{ Value *int32 }
	type row struct {
		Inner *inner
		List  []int32
	}
	rows := []row{{}, {Inner: new(inner)}, {Inner: &inner{new(int32)}}, {List: []int32{0}}, {List: []int32{0, 0}}}
	disk := newDisk(map[string][]byte{"/d/in": writeStructs(t, slices.Repeat(rows, 3))})
	options := newOptions(disk, parquet.Format{})
	options.Unique = true
	if stats := must(sortFiles(t, options, "/d/out", "/d/in"))(t); stats.RecordsOut != int64(len(rows)) {
		t.Errorf("got %d rows, expected %d", stats.RecordsOut, len(rows))
	}
}

func TestCheckFindsTheFirstDisorder(t *testing.T) {
	sorted := sortStably(makeEvents(3000), compareUsers)
	options := newOptions(newEventDisk(t, sorted), byUser)
	must(0, sortengine.Check(t.Context(), sortengine.Input{Path: "/d/in"}, options))(t)
	sorted[2500].User = 1
	options.Storage = newEventDisk(t, sorted)
	err := sortengine.Check(t.Context(), sortengine.Input{Path: "/d/in"}, options)
	disorder, ok := errors.AsType[*sortengine.Disorder](err)
	if !ok || disorder.Input != "/d/in/b" || disorder.Number != 1501 {
		t.Errorf("got %v", err)
	}
}

func TestSemiAndAntiJoins(t *testing.T) {
	type member struct {
		Name string `parquet:"name"`
		ID   int64  `parquet:"id,optional"` // wider than the left key, and null for 0
	}
	events := makeEvents(3000)
	var members []member
	for id := range int64(300) {
		members = append(members, member{"name", 3 * (id % 200)})
	}
	isMatched := func(e event) bool { return e.User != 0 && e.User%3 == 0 && e.User < 600 }
	for _, joinType := range []record.JoinType{record.SemiJoin, record.AntiJoin} {
		for _, sort := range []sortFunc{sortengine.Sort, sortAsTasks} {
			disk := newEventDisk(t, events)
			disk.Put("/d/members", writeStructs(t, members))
			join := record.Join{Left: byUser, Right: parquet.Format{Keys: []parquet.Key{{Name: "id"}}}, Type: joinType}
			options := newOptions(disk, join)
			options.Memory = 256 << 10
			must(sort(t.Context(), output, sortengine.Files("/d/in", "/d/members"), options))(t)
			expected := slices.DeleteFunc(sortStably(events, compareUsers), func(e event) bool {
				return isMatched(e) != (joinType == record.SemiJoin)
			})
			requireSameRows(t, readStructs[event](t, disk, "/d/out"), expected)
		}
	}
}

func TestStreamsAreReadAndWritten(t *testing.T) {
	events := makeEvents(500)
	var sorted bytes.Buffer
	inputs := []sortengine.Input{{Reader: bytes.NewReader(writeStructs(t, events))}}
	options := sortengine.Options{Format: byUser, TempDirs: []string{t.TempDir()}}
	must(sortengine.Sort(t.Context(), sortengine.Output{Writer: &sorted}, inputs, options))(t)
	actual := must(oracle.Read[event](bytes.NewReader(sorted.Bytes()), int64(sorted.Len())))(t)
	requireSameRows(t, actual, sortStably(events, compareUsers))
}

func TestPartitionValuesReturnFromTheirPaths(t *testing.T) {
	events := makeEvents(900)
	countries := []string{"../x", "a/b", "100%", "__HIVE_DEFAULT_PARTITION__", "é=\n", ""}
	for i := range events {
		events[i].Country = countries[i%len(countries)]
		events[i].User %= 3
	}
	disk := newEventDisk(t, events)
	options := newOptions(disk, parquet.Format{Keys: []parquet.Key{{Name: "id"}}})
	options.PartitionBy = []string{"country", "user"}
	must(sortFiles(t, options, "/d/out", "/d/in"))(t)
	var directories []string
	for _, path := range listOutputFiles(disk) {
		directories = append(directories, strings.Split(path, "/")[3])
		if columns := openFile(t, disk.Contents()[path]).Schema().Columns(); len(columns) != 2 {
			t.Fatalf("%s has the columns %v", path, columns)
		}
	}
	requireSameRows(t, slices.Compact(directories), []string{
		"country=%5F_HIVE_DEFAULT_PARTITION__", "country=..%2Fx", "country=100%25",
		"country=__HIVE_DEFAULT_PARTITION__", "country=a%2Fb", "country=é%3D%0A",
	})

	// One column returns to the path, in place of the old directory, and then both become columns.
	options.Recursive = true
	options.PartitionBy = []string{"user"}
	must(sortFiles(t, options, "/d/out", "/d/out"))(t)
	requireSameRows(t, listOutputFiles(disk), []string{
		"/d/out/user=1/part-00000.parquet", "/d/out/user=2/part-00000.parquet",
		"/d/out/user=__HIVE_DEFAULT_PARTITION__/part-00000.parquet",
	})
	options.PartitionBy = nil
	must(sortFiles(t, options, "/d/all", "/d/out"))(t)
	requireSameRows(t, readStructs[event](t, disk, "/d/all"), events)
}

func TestHilbertCurveClustersEveryKey(t *testing.T) {
	r := newRandom(3)
	events := makeEvents(25_600)
	for i := range events {
		events[i].Amount = r.ExpFloat64() * r.ExpFloat64() // ranks make the distribution irrelevant
	}
	disk := newEventDisk(t, events)
	format := parquet.Format{Keys: []parquet.Key{{Name: "id"}, {Name: "amount"}}, Hilbert: true, RowGroupSize: 100}
	options := newOptions(disk, format)
	options.Memory = 1 << 20
	must(sortFiles(t, options, "/d/out", "/d/in"))(t)
	clustered := readStructs[event](t, disk, "/d/out")
	requireSameRows(t, sortStably(clustered, func(a, b event) int { return cmp.Compare(a.ID, b.ID) }), events)
	for _, getKey := range []func(event) float64{
		func(e event) float64 { return float64(e.ID) }, func(e event) float64 { return e.Amount },
	} {
		compare := func(a, b event) int { return cmp.Compare(getKey(a), getKey(b)) }
		probe := sortStably(events, compare)[len(events)/3]
		readCount := 0
		for group := range slices.Chunk(clustered, 100) {
			if compare(slices.MinFunc(group, compare), probe) <= 0 &&
				compare(probe, slices.MaxFunc(group, compare)) <= 0 {
				readCount++
			}
		}
		if readCount > 32 { // a perfect grid has 16
			t.Errorf("a query for one value reads %d of 256 row groups", readCount)
		}
	}
	options.Storage = newEventDisk(t, events)
	must(sortAsTasks(t.Context(), output, sortengine.Files("/d/in"), options))(t)
	if options.Storage.(*storagetest.FS).Contents()["/d/out"] != disk.Contents()["/d/out"] {
		t.Error("tasks give another output")
	}
}

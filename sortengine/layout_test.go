package sortengine_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

const layoutHeader = "city,id\n"

// makeCityTable returns CSV, and the sorted rows of each directory.
func makeCityTable(rowCount int) (table []byte, expected map[string]string) {
	directories := map[string]string{
		"": "__HIVE_DEFAULT_PARTITION__", " ": " ", "../x": "..%2Fx", "1": "1", "1.0": "1.0",
		"\"a,\n\"\"b\"": "a,%0A%22b",
	}
	fields := slices.Sorted(maps.Keys(directories))
	r := newRandom(rowCount)
	rows := make([]string, rowCount)
	expected = map[string]string{}
	for id := range rows {
		field := pickRandom(r, fields...)
		rows[id] = fmt.Sprintf("%s,%d\n", field, id*7919)
		expected["/d/out/city="+directories[field]] += rows[id]
	}
	slices.Reverse(rows)
	return []byte(layoutHeader + strings.Join(rows, "")), expected
}

func newLayoutOptions(disk *storagetest.FS) sortengine.Options {
	return sortengine.Options{
		Format: record.CSV{Keys: []record.Column{{Name: "id"}}}, PartitionBy: []string{"city"},
		Storage: disk, Memory: 64 << 10, Force: true,
	}
}

func TestLayoutDividesByValueAndSize(t *testing.T) {
	t.Parallel()
	table, expected := makeCityTable(12_000)
	for _, compression := range []sortengine.Compression{sortengine.None, sortengine.Gzip, sortengine.Zstd} {
		var first map[string]string
		for _, memory := range []int64{12 << 20, 64 << 20} {
			disk := storagetest.New(testAlignment)
			disk.Put("/d/in", table)
			options := newLayoutOptions(disk)
			options.Memory = memory
			options.MaxFileSize = 4000
			options.OutputCompression = compression
			if first != nil {
				options.WorkDir = "/work"
			}
			must(sortFile(t, "/d/out", "/d/in", options))(t)
			files := filterByPrefix(disk.Contents(), "/d/out/city=")
			if first != nil && !maps.Equal(files, first) {
				t.Errorf("%s: the files depend on the memory or the work directory", compression)
			}
			first = files
		}
		actual := map[string]string{}
		paths := slices.Sorted(maps.Keys(first))
		for i, path := range paths {
			directory, name, _ := strings.CutLast(path, "/")
			isLast := i+1 == len(paths) || !strings.HasPrefix(paths[i+1], directory+"/")
			size := len(first[path])
			if size > 4000 || !isLast && size < 3000 || !strings.HasSuffix(name, ".csv"+compression.Extension()) {
				t.Errorf("%s has %d bytes", path, size)
			}
			r := must(codec.NewReader(strings.NewReader(first[path]), compression, codec.NewLimits(0, 0)))(t)
			rows, hasHeader := bytes.CutPrefix(must(io.ReadAll(r))(t), []byte(layoutHeader))
			if must(0, r.Close())(t); !hasHeader {
				t.Errorf("%s lacks the header", path)
			}
			actual[directory] += string(rows)
		}
		if !maps.Equal(actual, expected) {
			t.Errorf("%s: unexpected rows in %q", compression, paths)
		}
	}
}

func TestMaxFileSizeAllowsOneLongRecord(t *testing.T) {
	disk := storagetest.New(testAlignment)
	disk.Put("/d/in", []byte("d\nbbbbbbbb\na\nc\ne"))
	must(sortFile(t, "/d/out", "/d/in", sortengine.Options{Storage: disk, MaxFileSize: 4}))(t)
	if actual := readPartitions(disk, "/d/out"); !slices.Equal(actual, []string{"a\n", "bbbbbbbb\n", "c\nd\n", "e\n"}) {
		t.Errorf("got %q", actual)
	}
}

func TestLayoutSurvivesPowerLoss(t *testing.T) {
	t.Parallel()
	table, _ := makeCityTable(60)
	for _, c := range []struct {
		workDir     string
		unsupported []string
	}{{}, {unsupported: []string{"exchange"}}, {workDir: "/work"}} {
		run := func(disk *storagetest.FS) map[string]string {
			options := newLayoutOptions(disk)
			options.WorkDir = c.workDir
			options.Force = c.workDir == "" // a resumed commit must recognize its own output
			disk.Unsupported = c.unsupported
			must(sortFile(t, "/d/out", "/d/in", options))(t)
			return filterVisible(disk.Contents())
		}
		disk := storagetest.New(testAlignment)
		disk.Put("/d/in", table)
		disk.Put("/work/notes", nil)
		if c.workDir == "" {
			disk.Put("/d/out/city=1/day=old/part-00003.csv", []byte("old"))
			disk.Put("/d/out/_SUCCESS", nil)
		}
		before := disk.Contents()
		var mu sync.Mutex
		var crashes []*storagetest.FS
		r := newRandom(1)
		disk.Before = func(string, string) error {
			mu.Lock()
			defer mu.Unlock()
			if r.Int64N(operationStride()) == 0 {
				crashes = append(crashes, disk.Crash(r))
			}
			return nil
		}
		after := run(disk)
		for index, crash := range append(crashes, disk.Crash(r)) {
			contents := crash.Contents()
			current := filterVisible(contents)
			isNew := maps.Equal(current, after)
			isSwapping := strings.Contains(fmt.Sprint(slices.Collect(maps.Keys(current))), "/_terasort-")
			if !isNew && (index == len(crashes) || !isSwapping && !maps.Equal(current, before)) {
				t.Fatalf("%+v, crash %d: neither the old state nor the new: %q",
					c, index, slices.Sorted(maps.Keys(current)))
			}
			if _, isResumable := contents["/work/plan.json"]; isNew && !isResumable {
				continue
			}
			if !maps.Equal(run(crash), after) {
				t.Fatalf("%+v, crash %d: the rerun gives another output", c, index)
			}
		}
	}
}

func TestLayoutRejections(t *testing.T) {
	disk := storagetest.New(testAlignment)
	disk.Put("/d/in", []byte(layoutHeader+"a,1\n"))
	disk.Put("/d/long", []byte(layoutHeader+strings.Repeat("/", 90)+",1\n"))
	disk.Put("/d/hive/day=1/part-00000.csv", []byte(layoutHeader+"a,1\n"))
	disk.Put("/d/used/city=a/notes", nil)
	before := disk.Contents()
	for message, change := range map[string]func(o *sortengine.Options, in, out *string){
		"cannot be combined with --reducers": func(o *sortengine.Options, _, _ *string) { o.Reducers = 2 },
		"cannot be combined with --head":     func(o *sortengine.Options, _, _ *string) { o.Limit = 2 },
		"requires that column in --group-by": func(o *sortengine.Options, _, _ *string) { o.Unique = true },
		"requires the format csv":            func(o *sortengine.Options, _, _ *string) { o.Format = record.Lines{} },
		"the maximum is 255":                 func(_ *sortengine.Options, in, _ *string) { *in = "/d/long" },
		`would lose the values of ["day"]`:   func(_ *sortengine.Options, in, _ *string) { *in = "/d/hive" },
		`unrelated file "city=a/notes"`:      func(_ *sortengine.Options, _, out *string) { *out = "/d/used" },
	} {
		options := newLayoutOptions(disk)
		options.Recursive = true
		in := "/d/in"
		out := "/d/out"
		change(&options, &in, &out)
		_, err := sortFile(t, out, in, options)
		isClassified := errors.Is(err, sortengine.ErrOptions) || errors.Is(err, sortengine.ErrBadInput)
		if !isClassified || !strings.Contains(err.Error(), message) || !maps.Equal(disk.Contents(), before) {
			t.Errorf("got %v, expected %q and no change", err, message)
		}
	}
}

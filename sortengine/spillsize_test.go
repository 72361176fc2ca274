package sortengine_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// makeDatasetWithLongKeys returns lines whose keys are as long as they are.
func makeDatasetWithLongKeys() dataset {
	d := dataset{format: record.Lines{Ordering: record.FoldCase}, compare: bytes.Compare}
	for line := range bytes.Lines(makeHexLines(2, 300, 60)) {
		d.records = append(d.records, line)
	}
	return d
}

func TestSpillsStayNearTheInputSize(t *testing.T) {
	t.Parallel()
	r := newRandom(1)
	var text, table, objects []byte
	for range 30_000 {
		text = fmt.Appendf(text, "%d.%d v%d.%x\n", r.IntN(1e6), r.IntN(99), r.IntN(99), r.IntN(1e4))
		table = fmt.Appendf(table, "%d,x%x\n", r.IntN(1e9), r.Uint32())
		objects = fmt.Appendf(objects, `{"k":"%x"}`+"\n", r.Uint64())
	}
	type spillCase struct {
		format record.Format
		input  []byte
	}
	cases := map[string]spillCase{
		"-k1,1 -k2": {record.Lines{Keys: []record.LineKey{{EndField: 1}, {SkipFields: 1}}}, text},
		"-nr":       {record.Lines{Ordering: record.Numeric | record.Reverse}, text},
		"--count":   {record.Lines{Count: true}, text},
		"csv":       {record.CSV{NoHeader: true}, table},
		"jsonl":     {record.JSONL{Keys: []record.Column{{Name: "k"}}}, objects},
	}
	for _, letter := range []byte("bdfghiMnRrV") {
		cases["-"+string(letter)] = spillCase{record.Lines{Ordering: record.OrderingOf(letter), Seed: 1}, text}
	}
	for name, c := range cases {
		disk := storagetest.New(4096)
		disk.Put("/d/in", c.input)
		options := sortengine.Options{Format: c.format, Storage: disk, Memory: 32 << 20, Parallel: 1}
		must(sortFile(t, "/d/in-memory", "/d/in", options))(t)
		options.WorkDir = "/work" // which retains no runs
		stats := must(sortFile(t, "/d/out", "/d/in", options))(t)
		if ratio := float64(stats.BytesSpilled) / float64(len(c.input)); ratio < 1 || ratio > 1.25 {
			t.Errorf("%s: spilled %.2f times the input", name, ratio)
		}
		requireEqual(t, readPartitions(disk, "/d/out")[0], readPartitions(disk, "/d/in-memory")[0])
	}
}

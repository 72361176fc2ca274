package s3_test

import (
	"testing"

	"github.com/terasort/terasort/internal/s3test"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

func TestPartitionedDirectoryIsReplacedInPlace(t *testing.T) {
	const rows = `{"a":"x/y","b":1}` + "\n" + `{"a":null,"b":2}` + "\n"
	for _, workDir := range []string{"", "/work"} {
		f := newFixture(t, s3test.Traits{})
		f.PutObjects(map[string]string{"in": rows})
		out := sortengine.Output{Path: f.URL + "/out"}
		options := sortengine.Options{
			Format: record.JSONL{}, PartitionBy: []string{"a", "b"}, Recursive: true, Force: true,
		}
		if workDir != "" {
			options.WorkDir = f.URL + workDir
		}
		f.requireSuccess(f.sortTo(out, "in", options))
		f.requireObjects("out/", map[string]string{
			"a=x%2Fy/b=1/part-00000.jsonl": rows[:18], "a=__HIVE_DEFAULT_PARTITION__/b=2/part-00000.jsonl": rows[18:],
			"_SUCCESS": "",
		})
		options.PartitionBy = []string{"b"}
		f.requireSuccess(f.sortTo(out, "out", options))
		f.requireObjects("out/", map[string]string{
			"b=1/part-00000.jsonl": rows[:18], "b=2/part-00000.jsonl": rows[18:], "_SUCCESS": "",
		})
	}
}

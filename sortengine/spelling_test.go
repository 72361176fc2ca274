package sortengine_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// Most keys are encoded in batches, and those in rows with an escaped quote one at a time.
func TestCountKeepsSpellingsOfInferredNumbersApart(t *testing.T) {
	t.Parallel()
	r := newRandom(1)
	input := []byte("before,a,b,after\r\n")
	expected := map[string]int{}
	for range 20_000 {
		key := pickRandom(r, "7", "007", "7.0", "", "70") + "," + pickRandom(r, "", fmt.Sprint(r.IntN(900)))
		other := func() string { return pickRandom(r, "", "x", `"x,""y"`, strings.Repeat("z", 70)) }
		input = fmt.Appendf(input, "%s,%s,%s\r\n", other(), key, other())
		expected[key]++
	}
	for _, memory := range []int64{48 << 10, 4 << 20} {
		disk := storagetest.New(testAlignment)
		disk.Put("/d/in", input)
		format := record.CSV{GroupBy: []record.Column{{Name: "a"}, {Name: "b"}}, Count: true}
		must(sortFile(t, "/d/out", "/d/in", sortengine.Options{Format: format, Storage: disk, Memory: memory}))(t)
		actual := map[string]int{}
		rows := strings.Fields(readPartitions(disk, "/d/out")[0])[1:]
		for _, row := range rows {
			key, countText, _ := strings.CutLast(row, ",")
			actual[key] = must(strconv.Atoi(countText))(t)
		}
		if len(rows) != len(expected) || !maps.Equal(actual, expected) {
			t.Errorf("memory %d: the counts of %d rows differ from those of %d keys", memory, len(rows), len(expected))
		}
	}
}

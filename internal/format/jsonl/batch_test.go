package jsonl

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format/formattest"
	"github.com/terasort/terasort/internal/format/table"
)

func TestKeysDoNotDependOnTheSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	rare := []string{`""`, "null", "true", "NaN", "1e3", "5", `"5"`, `"\u0061"`, "[1]", `1,"d":2`, "x", ` "a"`}
	columns := [][]string{
		{"0", "-1.5", "120"},
		{`"a"`, `"é"`, `"` + strings.Repeat("long ", 14) + `"`},
		{`"2024-02-28"`, `"1999-12-31T23:59:59.5Z"`},
	}
	for range 40 {
		records := make([]string, 400)
		for i := range records {
			choose := func(index int) string { return formattest.ChooseValue(r, columns[index], rare) }
			record := fmt.Sprintf(`{"a":%s,"b":%s,"c":%s}`, choose(0), choose(1), choose(2))
			records[i] = formattest.ChooseValue(r, []string{record}, []string{"", "{}"}) + "\n"
		}
		f := new(Format)
		for range 1 + r.IntN(3) {
			index := r.IntN(len(columns))
			spec := column.Spec{Name: "abc"[index : index+1], Descending: r.IntN(2) == 0}
			if r.IntN(2) == 0 {
				spec.Type = []column.Type{column.Num, column.Text, column.Date}[index]
			}
			f.Keys = append(f.Keys, table.Key{Spec: spec})
		}
		formattest.CheckSplitIndependence(t, f, "", records)
	}
}

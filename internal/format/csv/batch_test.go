package csv

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format/formattest"
	"github.com/terasort/terasort/internal/format/table"
)

func TestKeysDoNotDependOnTheSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	long := strings.Repeat("long ", 11)
	rare := []string{"", `""`, "NA", " 1", "1e3", "x\x01", `"a""b"`, `"a` + "\r\n" + `b"`, `5" `, `"a" `, long + long}
	texts := []string{"a", `"b, c"`, `"a\b"`, "é", long}
	columns := [][]string{{"0", "-1.5", `"12"`, "007.10"}, texts, {"2024-02-28", `"1999-12-31T23:59:59.5Z"`}, texts}
	for range 40 {
		records := make([]string, 400)
		for i := range records {
			var fields []string
			for _, common := range columns {
				fields = append(fields, formattest.ChooseValue(r, common, rare))
			}
			if r.IntN(50) == 0 {
				fields = fields[:r.IntN(len(fields))]
			}
			records[i] = strings.Join(fields, ",") + formattest.ChooseValue(r, []string{"\n"}, []string{"\r\n"})
		}
		f := &Format{SyntaxOptions: SyntaxOptions{Separator: ',', Escape: '"'}}
		f.Header = true
		for range 1 + r.IntN(4) {
			index := r.IntN(len(columns))
			spec := column.Spec{Name: "abcd"[index : index+1], Descending: r.IntN(2) == 0}
			if r.IntN(2) == 0 {
				spec.Type = []column.Type{column.Num, column.Text, column.Date, column.Text}[index]
			}
			f.Keys = append(f.Keys, table.Key{Spec: spec})
		}
		formattest.CheckSplitIndependence(t, f, "a,b,c,d\n", records)
	}
}

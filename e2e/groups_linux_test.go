package e2e

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/testenv"
)

// requireSameOutput runs pairs of shell commands. Exit code 1 is that of a diff.
func requireSameOutput(t *testing.T, dir string, oracleByCommand map[string]string) {
	t.Helper()
	for command, oracle := range oracleByCommand {
		expected := runCommand(t, dir, nil, "bash", "-eo", "pipefail", "-c", oracle)
		actual := runCommand(t, dir, nil, "bash", "-c", command)
		if expected.exitCode != 0 || expected.stdout == "" {
			t.Errorf("%s: exit %d, with %d bytes: %s", oracle, expected.exitCode, len(expected.stdout), expected.stderr)
		} else if actual.stdout != expected.stdout || actual.stderr != "" {
			t.Errorf("%s: got %.100q and %q, expected %.100q", command, actual.stdout, actual.stderr, expected.stdout)
		}
	}
}

func TestGroupsAndJoinsOfLinesEqualThoseOfGNUTools(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := rand.New(rand.NewPCG(17, 0))
	for _, name := range []string{"a.txt", "b.txt"} {
		var text strings.Builder
		for range 4000 {
			for range r.IntN(4) {
				fmt.Fprintf(&text, "%s%x", []string{" ", " ", "  ", "\t", ":"}[r.IntN(5)], r.IntN(1<<r.IntN(13)))
			}
			text.WriteString([]string{"\n", "\n", " \n", ":\n"}[r.IntN(4)])
		}
		writeFile(t, filepath.Join(dir, name), []byte(text.String()))
	}
	// Older versions of GNU join take trailing blanks for an empty field.
	const byFirstField = "<(sed 's/ *$//' a.txt | sort -sk1b,1) <(sed 's/ *$//' b.txt | sort -sk1b,1)"
	const byLine = "<(sort a.txt) <(sort b.txt)"
	requireSameOutput(t, dir, map[string]string{
		"terasort join a.txt b.txt":                          "join " + byFirstField,
		"terasort join --type left a.txt b.txt":              "join -a1 " + byFirstField,
		"gzip <a.txt | terasort join --type right - b.txt":   "join -a2 " + byFirstField,
		"terasort join -t: --header a.txt b.txt | sed -n 1p": "join -t: --header <(head -n1 a.txt) <(head -n1 b.txt)",
		"terasort join --type full -t: -k2 --right-key 1 a.txt b.txt": "join -t: -a1 -a2 -12 -21 " +
			"<(sort -st: -k2,2 a.txt) <(sort -st: -k1,1 b.txt)",
		"terasort join --format lines <(gzip <a.txt) <(gzip <b.txt)":      "join " + byFirstField,
		"terasort join --type semi a.txt b.txt | uniq":                    "comm -12 <(sort -u a.txt) <(sort -u b.txt)",
		"terasort join --type anti a.txt b.txt | uniq":                    "comm -23 <(sort -u a.txt) <(sort -u b.txt)",
		`terasort diff a.txt b.txt | sed -n 's/^-\t//p'`:                  "comm -23 " + byLine,
		`terasort diff a.txt b.txt | sed -n 's/^+\t//p'`:                  "comm -13 " + byLine,
		"terasort diff a.txt b.txt -o out; echo $?":                       "echo 1",
		"sort a.txt | terasort diff - a.txt; echo $?":                     "echo 0",
		"terasort lines --duplicates a.txt":                               "sort a.txt | uniq -D",
		"terasort lines --duplicates -u a.txt":                            "sort a.txt | uniq -d",
		"gzip <b.txt | terasort lines -u --keep-order a.txt -":            "awk '!seen[$0]++' a.txt b.txt",
		"terasort lines -t: --group-by 1,1 -s --top 2 --keep-order a.txt": `awk -F: 'seen["k" $1]++ < 2' a.txt`,
		"terasort lines --shuffle --seed 5 a.txt": `seq 4000 | terasort lines --shuffle --seed 5 |
			awk 'NR == FNR { lines[NR] = $0; next } { print lines[$0] }' a.txt -`,
	})
}

func TestGroupsAndJoinsOfTablesEqualThoseOfDuckDB(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("duckdb"); err != nil {
		testenv.SkipUnavailable(t, "duckdb")
	}
	dir := t.TempDir()
	r := rand.New(rand.NewPCG(17, 1))
	for _, name := range []string{"a", "b"} {
		text := []byte("k,day," + name + ",note\n")
		for index := range 20_000 {
			key := fmt.Sprint(r.IntN(15_000))
			if r.IntN(100) == 0 {
				key = ""
			}
			note := []string{"x", `"y, z"`, "\"two\nlines\"", `"""q"""`}[r.IntN(4)]
			text = fmt.Appendf(text, "%s,2026-01-%02d,%d,%s\n", key, 1+r.IntN(28), index, note)
		}
		writeFile(t, filepath.Join(dir, name+".csv"), text)
	}
	formatQuery := func(query string) string {
		return `duckdb -c "CREATE VIEW a AS FROM 'a.csv'; CREATE VIEW b AS FROM 'b.csv';
			COPY (` + query + `) TO 'expected' (FORMAT csv)"; cat expected`
	}
	const ranked = "FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY day DESC, a) <= 2 ORDER BY "
	oracles := map[string]string{
		"terasort csv --group-by k -k day:desc --top 2 a.csv":              formatQuery(ranked + "k, day DESC, a"),
		"terasort csv --group-by k -k day:desc --top 2 --keep-order a.csv": formatQuery(ranked + "a"),
		"terasort csv --group-by note --group-by k --count a.csv": formatQuery(
			"SELECT note, k, count(*) AS count FROM a GROUP BY ALL ORDER BY ALL"),
		"terasort csv --group-by k --duplicates a.csv": formatQuery(
			"FROM a QUALIFY count(*) OVER (PARTITION BY k) > 1 ORDER BY k, a"),
	}
	for _, joinType := range []string{"inner", "left", "right", "full"} {
		oracles["terasort join -k k a.csv b.csv --type "+joinType] = formatQuery(
			"SELECT k, a.day, a.a, a.note, b.day AS day_right, b.b, b.note AS note_right FROM a " + joinType +
				" JOIN b USING (k) ORDER BY k, a.a, b.b")
	}
	for _, joinType := range []string{"semi", "anti"} {
		oracles["terasort join -k k a.csv b.csv --type "+joinType] = formatQuery(
			"FROM a " + joinType + " JOIN b USING (k) ORDER BY k, a.a")
	}
	requireSameOutput(t, dir, oracles)
}

func TestSkewedKeysStayUnderTheMemoryLimit(t *testing.T) {
	t.Parallel()
	testenv.RequireThorough(t)
	dir := t.TempDir()
	const rowCount = 2_000_000
	mustRunShell(t, dir, fmt.Sprintf(`(echo k,v; seq %d | sed 's/.*/key,&-abcdefghijklmnopqrstuvwxyz/') >a.csv
		printf 'k,w\nkey,x\n' >one.csv
		for i in $(seq 160); do printf key,$i; head -c 260000 /dev/zero | tr '\0' x; echo; done >long.txt`, rowCount))
	for _, c := range []struct {
		script    string
		lineCount int
	}{
		{"terasort csv --shuffle a.csv -o b.csv", rowCount + 1},
		{"terasort csv --group-by k --duplicates a.csv -o out", rowCount + 1},
		{"terasort csv --group-by k -k v --top 1999999 --keep-order b.csv -o out", rowCount},
		{"terasort csv --group-by k --count a.csv -o out", 2},
		{"terasort join -k k one.csv a.csv -o out", rowCount + 1},
		{"terasort join -k k --type semi a.csv b.csv -o out", rowCount + 1},
		{"terasort join -k k --head 3000000 a.csv b.csv -o out", 3_000_001},
		{"terasort diff -k k a.csv b.csv -o out", 1},
		{"terasort diff -t, -k1 long.txt long.txt -o out", 0},
		{"terasort join -t, --type semi long.txt long.txt -o out", 160},
		{"terasort lines -u --keep-order long.txt -o out", 160},
	} {
		checkPeakMemory(t, dir, c.script)
		_, output, _ := strings.Cut(c.script, " -o ")
		mustRunShell(t, dir, fmt.Sprintf("test $(wc -l <%s) = %d", output, c.lineCount))
	}
}

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/testenv"
)

func requireDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		testenv.SkipUnavailable(t, "duckdb")
	}
}

func runDuckDB(t *testing.T, dir, statements string) string {
	t.Helper()
	r := runCommand(t, dir, nil, "duckdb", "-noheader", "-list", "-c", statements)
	if r.exitCode != 0 {
		t.Fatalf("%s: %s", statements, r.stderr)
	}
	return strings.TrimSpace(r.stdout)
}

func TestOtherProgramsReadParquet(t *testing.T) {
	testenv.RequireThorough(t)
	requireDuckDB(t)
	python := os.Getenv("PYSPARK_PYTHON")
	if python == "" {
		testenv.SkipUnavailable(t, "PYSPARK_PYTHON, with pyspark and pyarrow")
	}
	script := must(filepath.Abs("testdata/parquet_readers.py"))(t)
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
	for _, reader := range []string{"pyarrow", "duckdb", "spark"} {
		t.Run(reader, func(t *testing.T) {
			if r := runCommand(t, t.TempDir(), nil, "env", "LC_ALL=C.UTF-8", python, script, reader); r.exitCode != 0 {
				t.Error(r.stderr)
			}
		})
	}
}

func TestLibraryDoesNotImportParquet(t *testing.T) {
	t.Parallel()
	imports := mustRunCommand(t, "..", "go list -deps ./sortengine ./mapreduce ./cmd/teragen ./cmd/teravalidate").stdout
	if !strings.Contains(imports, "internal/columnar") || strings.Contains(imports, "parquet") {
		t.Errorf("the imports are:\n%s", imports)
	}
}

// Each table is sorted under the lowest limit, or else under the one that the rejection names.
func TestParquetStaysUnderTheMemoryLimit(t *testing.T) {
	testenv.RequireThorough(t)
	requireDuckDB(t)
	t.Parallel()
	var wideColumns []string
	for i := range 1000 {
		wideColumns = append(wideColumns, fmt.Sprintf("hash(i, %d) %% %d AS c%[1]d", i, 10<<(i%20)))
	}
	const columns = "hash(i) % 1000 AS c0, md5(i::VARCHAR) AS text, [i, i] AS list"
	for name, c := range map[string]struct {
		columns, options string
		rowCount         int
		// isRejected says that 64 MiB are too few.
		isRejected bool
	}{
		"many row groups":    {columns, "", 1_500_000, false},
		"one huge row group": {columns, ", ROW_GROUP_SIZE 9000000", 1_500_000, true},
		"1,000 columns":      {strings.Join(wideColumns, ", "), "", 12_000, true},
		"10,000 files":       {"i AS c0, i AS file", "", 10_000, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			query := fmt.Sprintf("SELECT %s FROM range(%d) t(i)", c.columns, c.rowCount)
			runDuckDB(t, dir, fmt.Sprintf("COPY (%s) TO 'in' (FORMAT parquet%s)", query, c.options))
			input := "in"
			if name == "10,000 files" {
				mustRunShell(t, dir, "ulimit -n 64; terasort parquet --partition-by file --no-sync -o files in")
				input = "--recursive files"
			}
			limit := int64(64 << 20)
			run := func() (commandResult, int64) {
				return runWithPeakMemory(t, dir, fmt.Sprintf("terasort parquet -k c0 -S %db -o out %s", limit, input))
			}
			r, peak := run()
			if need := regexp.MustCompile(`-S (\w+)`).FindStringSubmatch(r.stderr); c.isRejected && need != nil {
				limit = must(cli.ParseMemory(need[1]))(t)
				r, peak = run()
			}
			if r.exitCode != 0 || peak > limit || limit > 256<<20 {
				t.Fatalf("the peak is %d bytes of %d: %s", peak, limit, r.stderr)
			}
			t.Logf("the peak is %d MiB of %d", peak>>20, limit>>20)
			const digest = "SELECT count(*), sum(hash(*COLUMNS(*))) FROM read_parquet('%s')"
			if runDuckDB(t, dir, fmt.Sprintf(digest, "out")) != runDuckDB(t, dir, fmt.Sprintf(digest, "in")) {
				t.Error("the rows differ")
			}
			mustRunCommand(t, dir, "terasort parquet -c -k c0 out")
		})
	}
}

func (c *cluster) testSparkSortsParquet(t *testing.T) {
	requireDuckDB(t)
	dir := t.TempDir()
	c.useS3(t, nil)
	runDuckDB(t, dir, "COPY (SELECT hash(i) AS id, i % 3 AS part FROM range(500000) t(i)) TO 'in.parquet'")
	mustRunShell(t, dir, `terasort parquet -k part -o s3://bucket/p/in.parquet in.parquet
		terasort parquet -k id --partition-by part -o expected in.parquet`)
	c.submitJob(t, dir, "terasort", "parquet", "-kid", "--partition-by=part", "--work-dir=work", "-os3://bucket/p/out",
		"s3://bucket/p/in.parquet").mustSucceed(t)
	expected := map[string]string{"_SUCCESS": ""}
	for part := range 3 {
		name := fmt.Sprintf("part=%d/part-00000.parquet", part)
		expected[name] = string(readFile(t, dir, "expected", name))
	}
	requireEqualFiles(t, c.readObjects(t, "p/out/"), expected)
}

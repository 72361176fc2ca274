//go:build linux

package main

import (
	"cmp"
	"fmt"
)

// The keys of the csv, jsonl and bed generators' records.
const (
	csvKeys   = "-k day:date -k amount:num:desc -k id:num"
	jsonlKeys = "-k user.name:text -k amount:num -k id:num"
	bedKeys   = "-k1,1 -k2,2n"
)

// A textWorkload is one sort of 1 GB of text, expressed for each implementation.
type textWorkload struct {
	name, generator   string
	terasortArguments string
	gnuArguments      string // empty if GNU sort cannot do the sort
	duckDBQuery       string
	duckDBOptions     string // duckDBTextOptions if empty
	duckDBCheck       string // checkEqualsFirst if empty
	minDuckDBRatio    float64

	// clickHouseQuery is set for the main workloads, which also have higher targets and an I/O baseline.
	clickHouseQuery  string
	clickHouseFormat string
	clickHouseCheck  string // checkEqualsFirst if empty
}

// scaleTextMemory returns the limit of the text cases in MiB.
func (c config) scaleTextMemory() int { return max(minSQLMemory, c.scaleMemory(512)) }

// newTextCase runs terasort from a file and from a pipe, and the peers.
func newTextCase(c config, w textWorkload) benchmarkCase {
	const pipedName = "terasort, piped"
	data := c.newSyntheticDataset(w.generator, 1)
	memory := c.scaleTextMemory()
	command := fmt.Sprintf("terasort %s -S %dM -o out", w.terasortArguments, memory)
	duckDBOptions := cmp.Or(w.duckDBOptions, duckDBTextOptions)
	textCase := newCase(w.name,
		implementation{name: terasortName, data: data, command: command + " $IN", check: checkEqualsFirst},
		implementation{name: pipedName, data: data, command: pipeFromDisk + " | " + command, check: checkEqualsFirst},
		newDuckDB(data, memory, w.duckDBQuery, duckDBOptions, cmp.Or(w.duckDBCheck, checkEqualsFirst)))
	if w.gnuArguments != "" {
		gnuCommand := fmt.Sprintf("sort -S %dM --parallel $(nproc) %s >out", memory, w.gnuArguments)
		textCase.implementations = append(textCase.implementations, newGNUSort(data, gnuCommand, checkEqualsFirst))
	}
	for _, name := range []string{terasortName, pipedName} {
		textCase = textCase.withTargets(
			requireMin(w.minDuckDBRatio, duckDBName, name), requireMin(6, gnuSortName, name))
	}
	if w.clickHouseQuery == "" {
		return textCase
	}
	textCase.implementations = append(textCase.implementations,
		newClickHouse(data, memory, w.clickHouseQuery, w.clickHouseFormat, cmp.Or(w.clickHouseCheck, checkEqualsFirst)),
		newIOBaseline(data, 2))
	// A slow disk can make the speedups unattainable.
	diskLimit := requireMax(1, terasortName, ioBaselineName)
	return textCase.withTargets(
		requireSQLSpeedup(6).withAlternative(diskLimit),
		requireMin(10, gnuSortName, terasortName).withAlternative(diskLimit))
}

func listTextCases(c config) (cases []benchmarkCase) {
	lines := formatDuckDBSource("'line':'VARCHAR'")
	bedColumns := formatDuckDBSource("'c':'VARCHAR','s':'BIGINT','e':'VARCHAR','n':'VARCHAR'")
	newLineWorkload := func(generator, clickHouseQuery string) textWorkload {
		return textWorkload{
			name: "lines/" + generator, generator: generator, terasortArguments: "lines", gnuArguments: "$IN",
			duckDBQuery: duckDBLineQuery, minDuckDBRatio: 3,
			clickHouseQuery: clickHouseQuery, clickHouseFormat: "LineAsString",
		}
	}
	for _, w := range []textWorkload{
		newLineWorkload("urls", clickHouseLineQuery),
		newLineWorkload("logs", clickHouseLineQuery),
		newLineWorkload("words", ""),
		{
			name: "lines/words -u", generator: "words", terasortArguments: "lines -u", gnuArguments: "$IN -u",
			duckDBQuery: "SELECT DISTINCT line FROM " + lines + " ORDER BY line", minDuckDBRatio: 3,
		},
		{
			name: "lines/words --count", generator: "words", minDuckDBRatio: 3,
			terasortArguments: "lines --count", gnuArguments: "$IN | uniq -c",
			duckDBQuery: "SELECT printf('%7d %s', count(*), line) FROM " + lines + " GROUP BY line ORDER BY line",
		},
		{
			name: "lines/decimals -n", generator: "decimals", terasortArguments: "lines -n", gnuArguments: "$IN -n",
			duckDBQuery:    "SELECT n FROM " + formatDuckDBSource("'n':'DECIMAL(18,3)'") + " ORDER BY n",
			minDuckDBRatio: 3.5,
		},
		{
			name: "lines/bed", generator: "bed", minDuckDBRatio: 3,
			terasortArguments: "lines " + bedKeys, gnuArguments: "$IN " + bedKeys,
			duckDBQuery: "SELECT * FROM " + bedColumns + " ORDER BY c, s, e, n",
		},
		{
			name: "csv", generator: "csv", minDuckDBRatio: 3, terasortArguments: "csv " + csvKeys,
			duckDBQuery: formatDuckDBCSVQuery("none"), duckDBOptions: "FORMAT csv",
			clickHouseQuery: "SELECT * FROM file('$IN', CSVWithNames, " +
				"'id UInt32, name String, amount Decimal(9,2), day Date, note String') ORDER BY day, amount DESC, id",
			clickHouseFormat: "CSVWithNames",
			// ClickHouse quotes every string and date.
			clickHouseCheck: `cmp <(tr -d '"' <out) <(tr -d '"' <expected)`,
		},
		{
			name: "jsonl", generator: "jsonl", minDuckDBRatio: 3, terasortArguments: "jsonl " + jsonlKeys,
			duckDBQuery: "SELECT * FROM read_json('$IN', format='newline_delimited') " +
				`ORDER BY \"user\".name, amount, id`,
			duckDBOptions: "FORMAT json",
			// DuckDB reformats numbers, so only the order of the records can be compared.
			duckDBCheck: "cmp <(cut -d, -f1 out) <(cut -d, -f1 expected)",
			clickHouseQuery: "SELECT * FROM file('$IN', JSONEachRow, " +
				"'id UInt32, user Tuple(name String), amount Decimal(9,2), note String') " +
				"ORDER BY user.name, amount, id",
			clickHouseFormat: "JSONEachRow",
		},
	} {
		cases = append(cases, newTextCase(c, w))
	}
	return append(cases, newZstdCase(c))
}

func formatDuckDBCSVQuery(compression string) string {
	return "SELECT * FROM read_csv('$IN', types={'amount':'DECIMAL(18,2)'}, compression='" + compression + "') " +
		"ORDER BY day, amount DESC, id"
}

// newZstdCase reads one frame of the zstd tool's default level. Each program writes at its own default level.
func newZstdCase(c config) benchmarkCase {
	const check = "if test -e expected; then zstd -dc <out | cmp - expected; else zstd -dc <out >expected; fi"
	data := c.newSyntheticDataset("csv", 1).derive("csv-zstd", "zstd -T0 <$BASE >$IN")
	memory := c.scaleTextMemory()
	return newCase("csv/zstd",
		implementation{
			name: terasortName, data: data, check: check,
			command: fmt.Sprintf("terasort csv %s -S %dM --output-compression zstd -o out $IN", csvKeys, memory),
		},
		newDuckDB(data, memory, formatDuckDBCSVQuery("zstd"), "FORMAT csv, COMPRESSION zstd", check),
	).withTargets(
		requireMin(3.5, duckDBName, terasortName), requireMax(1.06, terasortName, duckDBName).withMetric(outputSize))
}

// newGNUCase requires terasort to be at most toleranceSeconds slower than GNU sort, on cached input.
func newGNUCase(name string, data dataset, flags string, toleranceSeconds float64) benchmarkCase {
	arguments := flags + " $IN >out"
	terasort := implementation{
		name: terasortName, data: data, command: "terasort lines " + arguments, check: checkEqualsFirst,
	}
	gnuSort := newGNUSort(data, "sort "+arguments, checkEqualsFirst)
	return newCase(name, terasort.withCachedInput(), gnuSort.withCachedInput()).withTargets(
		requireMax(1, terasortName, gnuSortName).withTolerance(toleranceSeconds))
}

// listGNUCases measures the other flags of GNU sort, and small inputs.
func listGNUCases(c config) (cases []benchmarkCase) {
	const tolerancePerProcess = 0.005
	mixed := c.newSyntheticDataset("mixed", 0.05)
	for _, flags := range []string{"-k2g", "-k3V", "-f", "-k4h", "-M"} {
		cases = append(cases, newGNUCase("flags/"+flags, mixed, flags, tolerancePerProcess))
	}
	presorted := mixed.derive("presorted", "terasort lines -o $IN $BASE")
	for _, flags := range []string{"-m $IN", "-c"} {
		cases = append(cases, newGNUCase("flags/"+flags, presorted, flags, tolerancePerProcess))
	}
	for _, lineCount := range []int64{10, 1000, 100_000} {
		data := dataset{
			name:    fmt.Sprint("lines", lineCount),
			command: fmt.Sprintf("bench helper generate mixed %d %d >$IN", 36*lineCount, c.seed),
		}
		smallCase := newGNUCase(fmt.Sprintf("small/%d lines x100", lineCount), data, "", 100*tolerancePerProcess)
		for i, impl := range smallCase.implementations {
			smallCase.implementations[i] = impl.repeat100Times()
		}
		cases = append(cases, smallCase)
	}
	return cases
}

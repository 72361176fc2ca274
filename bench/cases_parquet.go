//go:build linux

package main

import (
	"fmt"
	"regexp"
	"strings"
)

const polarsName = "Polars"

// A parquetTable is a dataset, as a DuckDB query over the row numbers i, and the keys to sort it by.
type parquetTable struct {
	name string
	// rowCount is for a scale of 1, at which the decoded rows exceed the memory limit.
	rowCount int
	// In columns, H(n) is the nth random number of a row.
	columns string
	keys    []string
}

func listParquetTables() []parquetTable {
	wideColumns := []string{"i AS id"}
	wideTypes := []string{
		"(H(%d) %% 1000000000)::BIGINT", "H(%d) %% 10000000 / 100", "(H(%d) %% 1000)::INT",
		"'category-' || H(%d) %% 200", "nullif(H(%d) %% 10, 0)::INT",
	}
	for i := range 99 {
		wideColumns = append(wideColumns, fmt.Sprintf(wideTypes[i%len(wideTypes)]+" AS c%[1]d", i))
	}
	return []parquetTable{
		{
			name: "narrow", rowCount: 24_000_000, keys: []string{"user_id", "time"},
			columns: "i AS id, (H(1) % 1000000)::INT AS user_id, " +
				"make_timestamp(1767225600000000 + (H(2) % 31536000000000)::BIGINT) AS time, " +
				"H(3) % 1000000 / 100 AS amount",
		},
		{name: "wide", rowCount: 1_000_000, keys: []string{"c0", "id"}, columns: strings.Join(wideColumns, ", ")},
		{
			name: "nested", rowCount: 5_000_000, keys: []string{"user_id", "id"},
			columns: "i AS id, (H(1) % 1000000)::INT AS user_id, " +
				"{city: 'city-' || H(2) % 5000, latitude: H(3) % 1800000 / 10000} AS location, " +
				"['tag-' || hash(H(4), j) % 300 FOR j IN range((H(5) % 5)::INT)] AS tags, " +
				"[{product: (hash(H(6), j) % 100000)::INT, price: hash(H(7), j) % 10000 / 100} " +
				"FOR j IN range((H(8) % 8)::INT)] AS items, " +
				"if(H(9) % 10 = 0, NULL, 'https://example.com/' || H(10) % 50 || '/' || hex(H(11))) AS url",
		},
	}
}

func (c config) newParquetDataset(table parquetTable) dataset {
	columns := strings.ReplaceAll(table.columns, "H(", fmt.Sprintf("draw(i, %d, ", c.seed))
	command := fmt.Sprintf(`duckdb "CREATE MACRO draw(i, seed, n) AS hash(i * 128 + n + seed * 1099511627776); `+
		`COPY (SELECT %s FROM range(%d) t(i)) TO '$IN' (FORMAT parquet)"`, columns, c.scaleCount(table.rowCount))
	return dataset{name: table.name + ".parquet", command: command, size: c.scaleSize(1)}
}

// formatParquetCheck requires that the rows of the output are ordered, and have the checksum of the input's.
func formatParquetCheck(keys string) string {
	const template = `duckdb "SELECT error('wrong rows') WHERE ` +
		`(SELECT sum(hash(%[1]s)) FROM read_parquet('out')) != (SELECT sum(hash(%[1]s)) FROM '$IN')"
		terasort parquet -c -k %[2]s out`
	return fmt.Sprintf(template, "*COLUMNS(*)", strings.ReplaceAll(keys, ", ", " -k "))
}

func newPolars(data dataset, keys []string, check string) implementation {
	const template = `POLARS_MAX_THREADS=$(nproc) "$PEERS/polars/bin/python" -c "import polars; ` +
		`polars.scan_parquet('$IN').sort('%s').sink_parquet('out', compression='snappy')"`
	return implementation{
		name: polarsName, peer: "polars", data: data, check: check, isReference: true,
		command: fmt.Sprintf(template, strings.Join(keys, "', '")),
	}
}

// listParquetCases sorts Parquet into Parquet, with Snappy. Polars has no memory limit.
func listParquetCases(c config) (cases []benchmarkCase) {
	for _, table := range listParquetTables() {
		data := c.newParquetDataset(table)
		keys := strings.Join(table.keys, ", ")
		check := formatParquetCheck(keys)
		query := "FROM '$IN' ORDER BY " + keys
		clickHouseQuery := "SELECT * FROM file('$IN', Parquet) ORDER BY " + keys
		newTerasort := func(memory int, flags string) implementation {
			command := fmt.Sprintf("terasort parquet -k %s -S %dM %s -o out $IN",
				strings.Join(table.keys, " -k "), memory, flags)
			// The peer generates the data.
			return implementation{name: terasortName, peer: "duckdb", data: data, command: command, check: check}
		}
		newSortCase := func(name string, memory int, speedup float64) benchmarkCase {
			clickHouse := newClickHouse(data, memory, clickHouseQuery, "Parquet", check)
			// Its Parquet reader fails under a hard limit of 512 MiB, so it only gets the threshold for spilling.
			clickHouse.command = regexp.MustCompile(`max_memory_usage='\w+'`).ReplaceAllString(clickHouse.command,
				"max_memory_usage=0, output_format_parquet_compression_method='snappy'")
			speed := requireSQLSpeedup(speedup)
			speed.numerators = append(speed.numerators, polarsName)
			return newCase("parquet/"+name,
				newTerasort(memory, ""), newDuckDB(data, memory, query, "FORMAT parquet", check), clickHouse,
				newPolars(data, table.keys, check),
			).withTargets(speed, requireMax(1.05, terasortName, duckDBName).withMetric(outputSize))
		}
		const ampleMemory = 8192
		sizeCase := newCase("parquet/"+table.name+", size with zstd",
			newTerasort(ampleMemory, "--output-compression zstd"),
			newDuckDB(data, ampleMemory, query, "FORMAT parquet, COMPRESSION zstd", check),
		).withTargets(requireMax(1.05, terasortName, duckDBName).withMetric(outputSize))
		sizeCase.runsOnce = true
		cases = append(cases,
			newSortCase(table.name, max(minSQLMemory, c.scaleMemory(512)), 2.5),
			newSortCase(table.name+", in memory", ampleMemory, 1.2), sizeCase)
	}
	return cases
}

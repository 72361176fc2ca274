//go:build linux

package main

import "fmt"

// checkSameLines compares the lines of each output with those of the first, in any order and quoting.
const checkSameLines = `tr -d '"' <out | bench helper sum-lines >out.lines; mv out.lines out; ` + checkEqualsFirst

func formatDuckDBTable(path string) string {
	return "read_csv('" + path + "', types={'amount':'DECIMAL(18,2)'})"
}

// listGroupCases measures what people sort for. The SQL engines need not order their results.
func listGroupCases(c config) []benchmarkCase {
	events := c.newSyntheticDataset("events", 1)
	memory := c.scaleTextMemory()
	newTerasort := func(data dataset, arguments, check string) implementation {
		command := fmt.Sprintf("terasort %s -S %dM -o out", arguments, memory)
		return implementation{name: terasortName, data: data, command: command, check: check}
	}
	newGroupCase := func(name, arguments, duckDBQuery, clickHouseQuery string) benchmarkCase {
		const clickHouseTable = "file('$IN', CSVWithNames, " +
			"'id UInt32, user UInt32, time UInt64, amount Decimal(9,2), note String')"
		return newCase(
			"groups/"+name,
			newTerasort(events, "csv --group-by user $IN "+arguments, checkSameLines),
			newDuckDB(events, memory, fmt.Sprintf(duckDBQuery, formatDuckDBTable("$IN")), "FORMAT csv", checkSameLines),
			newClickHouse(
				events,
				memory,
				fmt.Sprintf(clickHouseQuery, clickHouseTable),
				"CSVWithNames",
				checkSameLines,
			),
		).withTargets(requireSQLSpeedup(5))
	}
	newTopCase := func(name, column string, count int) benchmarkCase {
		return newGroupCase(
			name,
			fmt.Sprintf("-k %s:desc -k id --top %d", column, count),
			fmt.Sprintf(
				"FROM %%s QUALIFY row_number() OVER (PARTITION BY user ORDER BY %s DESC, id) <= %d",
				column,
				count,
			),
			fmt.Sprintf("SELECT * FROM %%s ORDER BY user, %s DESC, id LIMIT %d BY user", column, count),
		)
	}
	const countQuery = "SELECT user, count(*) AS count FROM %s GROUP BY user"

	// Each pair is a directory. The right side has every nth row of the left, some of them modified.
	newPair := func(name string, step int) dataset {
		const template = `mkdir $IN; terasort csv --shuffle --seed 1 -o $IN/left.csv $BASE
			awk 'NR %% %d == 0 || NR == 1 { if (NR %% 100 == 0) sub(/, /, ", new "); print }' $BASE |
			terasort csv --shuffle --seed 2 -o $IN/right.csv`
		return events.derive(name, fmt.Sprintf(template, step))
	}
	left := formatDuckDBTable("$IN/left.csv")
	right := formatDuckDBTable("$IN/right.csv")
	newPairCase := func(name string, data dataset, command, query string) benchmarkCase {
		terasort := newTerasort(data, command+" -k id $IN/left.csv $IN/right.csv", checkSameLines)
		if command == "diff" {
			terasort.command += " || test $? = 1"
		}
		return newCase("groups/"+name, terasort, newDuckDB(data, memory, query, "FORMAT csv", checkSameLines)).
			withTargets(requireMin(2.5, duckDBName, terasortName))
	}
	joinQuery := "SELECT l.*, r.user AS user_right, r.time AS time_right, r.amount AS amount_right, " +
		"r.note AS note_right FROM " + left + " l JOIN " + right + " r USING (id)"
	diffQuery := "SELECT unnest(list_filter([" +
		"struct_insert({change: if(r.id IS NULL, 'removed', 'before')}, id := l.id, user := l.user, time := l.time, " +
		"amount := l.amount, note := l.note), " +
		"struct_insert({change: if(l.id IS NULL, 'added', 'after')}, id := r.id, user := r.user, time := r.time, " +
		"amount := r.amount, note := r.note)], lambda x: x.id IS NOT NULL), recursive := true) " +
		"FROM " + left + " l FULL JOIN " + right + " r ON l.id = r.id WHERE l IS DISTINCT FROM r"
	largePair := newPair("pair", 1)

	urls := c.newSyntheticDataset("urls", 1)
	repeatedURLs := urls.derive("repeated-urls", `sed 's/[0-9]\{6\}$//' $BASE >$IN`)
	return []benchmarkCase{
		newTopCase("latest", "time", 1),
		newTopCase("top 3", "amount", 3),
		newGroupCase("count", "--count", countQuery, countQuery),
		newPairCase("join 100 MB", newPair("small-pair", 10), "join", joinQuery),
		newPairCase("join 1 GB", largePair, "join", joinQuery),
		newPairCase("diff", largePair, "diff", diffQuery),
		newCase("groups/keep-order", newTerasort(repeatedURLs, "lines -u --keep-order $IN", checkEqualsFirst),
			implementation{
				name: "awk", data: repeatedURLs, command: "awk '!seen[$0]++' $IN >out", check: checkEqualsFirst,
				isReference: true,
			},
		).withTargets(requireMin(5, "awk", terasortName)),
		newCase(
			"groups/shuffle",
			newTerasort(urls, "lines --shuffle $IN", checkSameLines),
			implementation{
				name:        "shuf",
				data:        urls,
				command:     "shuf $IN >out",
				check:       checkSameLines,
				isReference: true,
			},
		).withTargets(requireMin(4, "shuf", terasortName)),
	}
}

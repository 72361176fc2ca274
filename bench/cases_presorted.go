//go:build linux

package main

import (
	"fmt"

	"github.com/terasort/terasort/internal/budget"
)

// listPresortedCases returns inputs with existing order, which need to be written only once.
func listPresortedCases(c config) (cases []benchmarkCase) {
	memory := c.scaleMemory(512)
	logs := c.newSyntheticDataset("logs", 1)
	records := c.newTeragenDataset("binary", "", 1)
	const sequenceCount = 8
	sequenceSize := budget.RoundUp(records.size/sequenceCount, 100)
	for _, kind := range []struct {
		name           string
		unsorted, late dataset
		// sortFilter sorts standard input, and splitFlag divides it into sequenceCount parts.
		sortFilter, splitFlag string
		// printTail prints the unsorted last 1% of the input.
		printTail      string
		command, check string
	}{
		{
			name: "text", unsorted: logs, late: c.newSyntheticDataset("late-logs", 1),
			sortFilter: "terasort lines -S 1G", splitFlag: fmt.Sprint("-n l/", sequenceCount),
			printTail: fmt.Sprintf("bench helper generate logs %d %d", logs.size/100, c.seed+1),
			command:   fmt.Sprintf("terasort lines -S %dM -o out $IN", memory), check: formatLineCheck("sort -c"),
		},
		{
			name: "records", unsorted: records, late: c.newSyntheticDataset("late-records", 1),
			sortFilter: "terasort -S 1G - -", splitFlag: fmt.Sprint("-b ", sequenceSize),
			printTail: fmt.Sprintf("teragen -b%d000000000 %d -", c.seed+1, records.size/100/100),
			command:   fmt.Sprintf("terasort -S %dM $IN out", memory), check: formatRecordCheck(""),
		},
	} {
		sorted := kind.unsorted.derive("sorted-"+kind.name, kind.sortFilter+" <$BASE >$IN")
		tail := sorted.derive("tail-"+kind.name, "{ cat $BASE; "+kind.printTail+"; } >$IN")
		concatenated := kind.unsorted.derive("concatenated-"+kind.name,
			fmt.Sprintf("split %s --filter '%s | cat' $BASE >$IN", kind.splitFlag, kind.sortFilter))
		addCase := func(name string, data dataset) {
			terasort := implementation{name: terasortName, data: data, command: kind.command, check: kind.check}
			cases = append(cases,
				newCase("presorted/"+kind.name+"/"+name, newIOBaseline(data, 1), terasort).withTargets(
					requireMax(1.25, terasortName, ioBaselineName),
					requireMax(1.05, terasortName).withMetric(writtenSize)))
		}
		addCase("sorted", sorted)
		addCase("unsorted tail", tail)
		addCase("concatenated", concatenated)
		addCase("late", kind.late)
	}
	return cases
}

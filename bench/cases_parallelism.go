//go:build linux

package main

import "fmt"

// listParallelismCases returns sorts with a stage that is hard to parallelize:
// finding record boundaries, decompressing, writing partitions of unknown size,
// and encoding the keys of presorted input.
func listParallelismCases(c config) []benchmarkCase {
	newSingleCase := func(name string, data dataset, arguments, check string) benchmarkCase {
		command := fmt.Sprintf("terasort %s -S %dM", arguments, c.scaleMemory(512))
		return newCase("parallelism/"+name, implementation{
			name: terasortName, data: data, command: command, check: check,
		})
	}
	checkSize := "test $(cat $IN/* | wc -c) = $(stat -c%s out)"
	sortedBED := c.newSyntheticDataset("bed", 1).derive("sorted-bed", "terasort lines "+bedKeys+" -o $IN $BASE")
	return []benchmarkCase{
		newSingleCase("quoted csv", c.newSyntheticDataset("quoted-csv", 1),
			"csv "+csvKeys+" -o out $IN",
			"terasort csv -c "+csvKeys+" out; test $(stat -c%s $IN) = $(stat -c%s out)"),
		newSingleCase("gzip inputs", c.newMultiFileDataset("gzip-logs", "logs", 1, 64, "gzip -1 >$IN/$i.gz"),
			"lines -o out $IN",
			"terasort lines -c out; test $(zcat $IN/* | wc -c) = $(stat -c%s out)"),
		newSingleCase("-u into gzip partitions", c.newSyntheticDataset("urls", 1),
			"lines -u --reducers 16 --output-compression gzip -o out $IN",
			"zcat out/part-* | terasort lines -c -u"),
		newSingleCase("-m", c.newMultiFileDataset("bed-files", "bed", 1, 8, "terasort lines "+bedKeys+" -o $IN/$i"),
			"lines -m "+bedKeys+" -o out $IN/*",
			"terasort lines -c "+bedKeys+" out; "+checkSize),
		// The exit status is the result, and the output is empty.
		newSingleCase("-c", sortedBED, "lines -c "+bedKeys+" $IN >out", ""),
	}
}

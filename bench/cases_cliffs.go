//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
)

// A performance cliff is an unusual input or setting that costs far more CPU time than its size suggests.
// Each case compares one with GNU sort, or with the same sort on an ordinary input or setting.
func listCliffCases(c config) []benchmarkCase {
	return slices.Concat(listPartitionCliffs(c), listInputCliffs(c), listKeyCliffs(c))
}

// newVariantCliff allows unusual 3 times the CPU time of ordinary.
func newVariantCliff(name string, ordinary, unusual implementation) benchmarkCase {
	return newCase("cliffs/"+name, ordinary.withCachedInput(), unusual.withCachedInput()).
		withTargets(requireMax(3, unusual.name, ordinary.name).withMetric(cpuTime))
}

// newGNUCliff allows terasort 1.5 times the CPU time of gnuCommand.
func newGNUCliff(name string, data dataset, terasortArguments, gnuCommand string) benchmarkCase {
	terasort := implementation{
		name: terasortName, data: data, check: checkEqualsFirst,
		command: "terasort lines " + terasortArguments + " >out",
	}
	gnuSort := newGNUSort(data, gnuCommand+" >out", checkEqualsFirst)
	return newCase("cliffs/"+name, terasort.withCachedInput(), gnuSort.withCachedInput()).
		withTargets(requireMax(1.5, terasortName, gnuSortName).withMetric(cpuTime))
}

func listPartitionCliffs(c config) []benchmarkCase {
	newSort := func(name string, gigabytes float64, flags string) implementation {
		return implementation{
			name: name, data: c.newSyntheticDataset("urls", gigabytes),
			command: "terasort lines " + flags + " -o out $IN", check: formatLineCheck("sort -c"),
			cleanup: "rm -rf work",
		}
	}
	newZstdSort := func(name string, partitionCount int) implementation {
		impl := newSort(name, 0.02, fmt.Sprint("-S 64M --output-compression zstd --reducers ", partitionCount))
		impl.check = "cat out/part-* | zstd -dc | cmp - <(sort $IN)"
		return impl
	}
	manyReducers := fmt.Sprint("--reducers ", c.scaleCount(100_000))
	reducers := fmt.Sprint("--reducers ", c.scaleCount(1000))
	return []benchmarkCase{
		newVariantCliff("100,000 partitions",
			newSort("in memory", 0.1, manyReducers+" -S 1G"), newSort("-S 64M", 0.1, manyReducers+" -S 64M")),
		newVariantCliff("1,000 partitions with --work-dir",
			newSort("plain", 0.02, reducers), newSort("--work-dir", 0.02, reducers+" --work-dir work")),
		newVariantCliff("1,000 zstd partitions",
			newZstdSort("10 partitions", 10), newZstdSort("1,000 partitions", c.scaleCount(1000))),
	}
}

func listInputCliffs(c config) []benchmarkCase {
	const splitTemplate = "mkdir $IN; split -a 6 -n l/%d $BASE $IN/"
	gzipFiles := c.newSyntheticDataset("logs", 0.001).
		derive("small-gzip-files", fmt.Sprintf(splitTemplate, c.scaleCount(2000))+"; gzip -r $IN")
	plainFiles := c.newSyntheticDataset("logs", 0.004).
		derive("small-files", fmt.Sprintf(splitTemplate, c.scaleCount(20_000)))
	return []benchmarkCase{
		newGNUCliff("2,000 gzip files", gzipFiles, "-S 64M $IN/*", "zcat $IN/* | sort -S 64M"),
		newGNUCliff("20,000 files", plainFiles, "$IN/*", "sort $IN/*"),
	}
}

func listKeyCliffs(c config) []benchmarkCase {
	newCliff := func(name string, data dataset, arguments string) benchmarkCase {
		return newGNUCliff(name, data, arguments, "sort "+arguments)
	}
	var numericKeys strings.Builder
	for i := range numericColumnCount {
		fmt.Fprintf(&numericKeys, "-k%d,%[1]dn ", i+1)
	}
	folded := c.newSyntheticDataset("logs", 0.04).derive("folded", "terasort lines -f -o $IN $BASE")
	newFloatSort := func(generator string) implementation {
		return implementation{
			name: generator, data: c.newSyntheticDataset(generator, 0.004),
			command: "terasort lines -g $IN >out", check: formatLineCheck("sort -c -g"),
		}
	}
	return []benchmarkCase{
		newCliff("100 numeric keys", c.newSyntheticDataset("numeric-columns", 0.01), numericKeys.String()+"$IN"),
		newCliff("-c -f", folded, "-c -f $IN"), // the exit status is the result
		newCliff("-m -f", folded, "-m -f $IN $IN"),
		newCliff("-f on 3 MB lines", c.newSyntheticDataset("long-lines", 0.03), "-f $IN"),
		newCliff("shared 1 MB prefix", c.newSyntheticDataset("long-prefix", 0.04), "$IN"),
		newVariantCliff("-g near 1e-280", newFloatSort("small-exponents"), newFloatSort("large-exponents")),
	}
}

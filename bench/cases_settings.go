//go:build linux

package main

import "fmt"

// listSettingCases measures the cost of a slow disk, of more memory, of resumability and of partitions.
func listSettingCases(c config) []benchmarkCase {
	csv := implementation{
		data: c.newSyntheticDataset("csv", 1), command: "terasort csv " + csvKeys + " -o out $IN",
		check: checkEqualsFirst,
	}
	records := implementation{
		data: c.newTeragenDataset("binary", "", 4), command: "terasort $IN out", check: formatRecordCheck(""),
	}
	plainCSV := csv.withSuffix("plain", fmt.Sprintf(" -S %dM", c.scaleMemory(512)))
	partitionedCSV := plainCSV.withSuffix("--reducers 16", " --reducers 16")
	// Each partition starts with the header.
	partitionedCSV.check = "{ head -n1 $IN; tail -qn+2 out/part-*; } | cmp - expected"
	plainRecords := records.withSuffix("plain", fmt.Sprintf(" -S %dM", c.scaleMemory(1024)))
	partitionedRecords := plainRecords.withSuffix("--reducers 16", " --reducers 16")
	return []benchmarkCase{
		newThrottledCase(c),
		newMemoryCase(c, "settings/csv/memory", csv, 128, 256, 512, 2048),
		newOutputCase("settings/csv/output", plainCSV, partitionedCSV),
		newMemoryCase(c, "settings/records/memory", records, 256, 1024, 3072),
		newOutputCase("settings/records/output", plainRecords, partitionedRecords),
	}
}

func newThrottledCase(c config) benchmarkCase {
	const writeName = "writing the output"
	data := c.newSyntheticDataset("logs", 1)
	write := implementation{
		name: writeName, data: data, isReference: true,
		command: "bench helper write $(stat -c%s $IN) out", check: "test $(stat -c%s out) = $(stat -c%s $IN)",
	}
	terasort := implementation{
		name: terasortName, data: data, check: formatLineCheck("sort -c"),
		command: fmt.Sprintf("terasort lines -S %dM -o out $IN", c.scaleMemory(512)),
	}
	return newVariantCase("throttled", 1.35, write.withThrottledWrites(), terasort.withThrottledWrites())
}

// newMemoryCase compares each limit, in ascending MiB before scaling, and then the default with the best smaller one.
func newMemoryCase(c config, name string, base implementation, limits ...int) benchmarkCase {
	memoryCase := newCase(name)
	for _, limit := range limits {
		memoryCase.implementations = append(memoryCase.implementations,
			base.withSuffix(fmt.Sprintf("-S %dM", limit), fmt.Sprintf(" -S %dM", c.scaleMemory(limit))))
	}
	memoryCase.implementations = append(memoryCase.implementations, base.withSuffix("default", ""))
	var smallerNames []string
	for _, impl := range memoryCase.implementations {
		if len(smallerNames) > 0 {
			memoryCase = memoryCase.withTargets(requireMax(1.1, impl.name, smallerNames...))
		}
		smallerNames = append(smallerNames, impl.name)
	}
	return memoryCase
}

// newOutputCase compares a sort with a work directory, and one into partitions, with the plain sort.
func newOutputCase(name string, plain, partitioned implementation) benchmarkCase {
	resumable := plain.withSuffix("--work-dir", " --work-dir work")
	resumable.cleanup = "rm -rf work"
	return newCase(name, plain, resumable, partitioned).withTargets(
		requireMax(1.15, resumable.name, plain.name), requireMax(1.1, partitioned.name, plain.name))
}

// listSpillCases measures the size of uncompressed spills. The input is several times the memory
// limit, so that little of it can be retained in memory.
func listSpillCases(c config) []benchmarkCase {
	const gigabytes = 0.25
	spillCase := benchmarkCase{name: "spill size", runsOnce: true}
	addSort := func(arguments string, data dataset, check string) {
		spillCase.implementations = append(spillCase.implementations, implementation{
			name: arguments + " on " + data.name, data: data, check: check, isCached: true,
			command: "terasort " + arguments + " -S 64M --spill-compression none -o out $IN",
		})
		spillCase = spillCase.withTargets(requireMax(1.25, arguments+" on "+data.name).withMetric(spilledSize))
	}
	for _, group := range []struct {
		generator string
		flagSets  []string
	}{
		{"mixed", []string{"-r", "-f", "-b", "-d", "-i", "-M", "-V", "-k2,2g", "-k3,3V", "-k4,4h", "-s -k5"}},
		{"urls", []string{"-k1,1", "-t/ -k4", "-V"}},
		{"decimals", []string{"-n", "-g", "-h"}},
		{"bed", []string{bedKeys}},
	} {
		data := c.newSyntheticDataset(group.generator, gigabytes)
		for _, flags := range group.flagSets {
			addSort("lines "+flags, data, formatLineCheck("sort -c "+flags))
		}
	}
	// Another program cannot check the order of a shuffle. The lines are distinct, so -u removes none.
	bed := c.newSyntheticDataset("bed", gigabytes)
	const shuffle = "lines -R --random-source /dev/zero"
	addSort(shuffle, bed, formatLineCheck("terasort "+shuffle+" -c"))
	addSort("lines -u", bed, formatLineCheck("sort -c -u"))
	addSort("csv "+csvKeys, c.newSyntheticDataset("csv", gigabytes),
		formatLineCheck("tail -n+2 | sort -c -t, -k4,4 -k3,3nr -k1,1n"))
	// After tr, the id, the name and the amount are fields 2, 5 and 7.
	addSort("jsonl "+jsonlKeys, c.newSyntheticDataset("jsonl", gigabytes),
		formatLineCheck(`tr -d '"}' | tr , : | sort -c -t: -k5,5 -k7,7n -k2,2n`))
	return []benchmarkCase{spillCase}
}

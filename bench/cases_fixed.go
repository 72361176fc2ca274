//go:build linux

package main

import "fmt"

// newFixedSort returns terasort on fixed-width records. memory is in MiB, before scaling.
func (c config) newFixedSort(name string, data dataset, memory int, formatFlags string) implementation {
	return implementation{
		name: name, data: data,
		command: fmt.Sprintf("terasort -S %dM %s $IN out", c.scaleMemory(memory), formatFlags),
		check:   formatRecordCheck(formatFlags),
	}
}

// newIOBaseline returns the I/O of a sort: one copy of data, or two if it spills.
func newIOBaseline(data dataset, copyCount int) implementation {
	command := "bench helper copy $IN out"
	if copyCount == 2 {
		command = "bench helper copy $IN spill; bench helper copy spill out"
	}
	return implementation{
		name: ioBaselineName, data: data, command: command, isReference: true,
		check:   "test $(stat -c%s out) = $(stat -c%s $IN)",
		cleanup: "rm -f spill", // not timed, which favors the baseline
	}
}

func listHeadlineCases(c config) (cases []benchmarkCase) {
	memory := c.scaleMemory(1024)
	sqlMemory := max(minSQLMemory, memory)
	for _, gigabytes := range []float64{4, 10} {
		for _, variant := range []struct{ name, flags string }{{"ascii", "-a"}, {"binary", ""}} {
			data := c.newTeragenDataset(variant.name, variant.flags, gigabytes)
			terasort := c.newFixedSort(terasortName, data, 1024, "")
			implementations := []implementation{newIOBaseline(data, 2), terasort, newSTXXL(data, memory, 100)}
			if variant.name == "ascii" { // these peers cannot read binary records
				gnuCommand := fmt.Sprintf("sort -S %dM --parallel $(nproc) -o out $IN", memory)
				implementations = append(implementations,
					newGNUSort(data, gnuCommand, terasort.check),
					newDuckDB(data, sqlMemory, duckDBLineQuery, duckDBTextOptions+`, NEW_LINE e'\r\n'`, terasort.check),
					newClickHouse(data, sqlMemory, clickHouseLineQuery, "LineAsString", terasort.check))
			}
			name := fmt.Sprintf("headline/%gGB/%s", gigabytes, variant.name)
			cases = append(cases, newCase(name, implementations...).withTargets(
				requireMax(1.1, terasortName, ioBaselineName),
				requireMin(3, stxxlName, terasortName),
				requireMin(5, stxxlName, terasortName).withMetric(cpuTime),
				requireMin(8, gnuSortName, terasortName),
				requireSQLSpeedup(5),
			))
		}
	}
	return cases
}

// listInputCases varies the keys, the input source and the options of one sort.
func listInputCases(c config) []benchmarkCase {
	uniform := c.newTeragenDataset("binary", "", 4)
	newSort := func(name string, data dataset) implementation { return c.newFixedSort(name, data, 1024, "") }
	plain := newSort("plain", uniform)
	newPresorted := func(name, command string) implementation {
		return newSort(name, uniform.derive(name, command+" $BASE $IN"))
	}
	sortCommand := fmt.Sprintf("terasort -S %dM", c.scaleMemory(1024))
	pipes := newSort("pipes", uniform)
	pipes.command = fmt.Sprintf("%s | %s - - | %s", pipeFromDisk, sortCommand, pipeToDisk)
	pipedCopies := newIOBaseline(uniform, 2)
	pipedCopies.name = "two piped copies"
	pipedCopies.command = fmt.Sprintf("%s | %s; mv out spill; IN=spill; %[1]s | %[2]s", pipeFromDisk, pipeToDisk)
	redirected := newSort("cached, read", uniform).withCachedInput()
	redirected.command = sortCommand + " - out <$IN"

	return []benchmarkCase{
		newVariantCase("keys", 1.25, plain,
			newSort("teragen -s", c.newTeragenDataset("skewed", "-s", 4)),
			newSort("all equal", c.newSyntheticDataset("equal", 4)),
			newSort("shared prefix", c.newSyntheticDataset("prefix", 4)),
			newSort("hot keys", c.newSyntheticDataset("hot", 4)),
			newPresorted("sorted", "terasort"),
			newPresorted("reversed", "terasort -r")),
		newVariantCase("inputs", 1.5, plain,
			newSort("10,000 files", c.newTeragenDataset("parts", "--parts 10000", 4)),
			c.newFixedSort("typed keys", uniform, 1024, "--key 0:8:intle --key 8:8:float:desc")),
		newCase("pipes", plain, pipes, pipedCopies).withTargets(requireMax(1.5, "pipes", "plain")),
		newCase("safety", plain, plain.withSuffix("--verify", " --verify")),
		newCase("cached",
			newSort("uncached, read", uniform), newSort("cached, mapped", uniform).withCachedInput(), redirected),
	}
}

// listResourceCases varies the memory limit, the input size and the thread count.
func listResourceCases(c config) []benchmarkCase {
	newSizedSort := func(gigabytes float64) implementation {
		return c.newFixedSort(fmt.Sprint(gigabytes, " GB"), c.newTeragenDataset("binary", "", gigabytes), 1024, "")
	}
	large := c.newTeragenDataset("binary", "", 10)
	small := c.newTeragenDataset("binary", "", 2)

	// At a small scale, the process's fixed overhead would otherwise force a spill.
	ampleMemory := max(c.scaleMemory(3072), int(small.size>>20)*3/2+64)
	fits := c.newFixedSort("fits", small, 0, "")
	fits.command = fmt.Sprintf(`terasort -S %dM $IN out --stats - | grep '"bytes_spilled": 0,'`, ampleMemory)
	spills := c.newFixedSort("spills", small, 512, "")
	inMemoryTargets := []target{requireMax(1, "fits", "spills"), requireMax(1.1, "fits", ioBaselineName)}
	prefault := func(impl implementation) implementation {
		impl.setup = fmt.Sprintf("for i in 1 2; do bench helper touch %d; done", ampleMemory)
		return impl
	}
	cpuBound := c.newFixedSort("", c.newSyntheticDataset("random", 1), 4096, "--record-size 8").withCachedInput()

	return []benchmarkCase{
		newVariantCase("memory", 1.75,
			c.newFixedSort("1 GiB", large, 1024, ""), c.newFixedSort("128 MiB", large, 128, "")),
		newCase("growth", newSizedSort(1), newSizedSort(2), newSizedSort(20)).
			withTargets(requireMax(25, "20 GB", "1 GB"), requireMax(12.5, "20 GB", "2 GB")),
		newCase("in memory", newIOBaseline(small, 1), fits, spills).withTargets(inMemoryTargets...),
		newCase("in used memory", prefault(newIOBaseline(small, 1)), prefault(fits), prefault(spills)).
			withTargets(inMemoryTargets...),
		newCase("threads",
			cpuBound.withSuffix("1 thread", " --parallel 1"), cpuBound.withSuffix("2 threads", " --parallel 2"),
		).withTargets(requireMin(1.8, "1 thread", "2 threads")),
	}
}

func listRecordSizeCases(c config) (cases []benchmarkCase) {
	data := c.newSyntheticDataset("random", 2)
	for _, recordSize := range []int{8, 16, 1000} {
		cases = append(cases, newCase(fmt.Sprint("records/", recordSize),
			newIOBaseline(data, 2),
			c.newFixedSort(terasortName, data, 1024, fmt.Sprint("--record-size ", recordSize)),
			newSTXXL(data, c.scaleMemory(1024), recordSize),
		).withTargets(requireMin(3, stxxlName, terasortName), requireMax(1.1, terasortName, ioBaselineName)))
	}
	return cases
}

// listToolCases measures the startup time of terasort, and the other two commands.
func listToolCases(c config) []benchmarkCase {
	tiny := dataset{name: "tiny", command: fmt.Sprintf("teragen -a -b%d 1MB $IN", c.seed), size: 1e6}
	terasort := c.newFixedSort(terasortName, tiny, 1024, "")
	gnuSort := newGNUSort(tiny, "sort -o out $IN; sync out", terasort.check)
	size := c.scaleSize(10)
	sorted := dataset{name: "ordered", command: fmt.Sprintf("teragen %d - | terasort - $IN", size/100), size: size}
	checkSize := fmt.Sprintf("test $(stat -c%%s out) = %d", size)
	writeCommand := fmt.Sprintf("bench helper write %d out", size)
	return []benchmarkCase{
		newCase("small/1MB x100", terasort.repeat100Times(), gnuSort.repeat100Times()).
			withTargets(requireMax(1, terasortName, gnuSortName)),
		newVariantCase("teragen", 1.15,
			implementation{name: ioBaselineName, command: writeCommand, check: checkSize, isReference: true},
			implementation{name: "binary", command: fmt.Sprintf("teragen %d out", size/100), check: checkSize},
			implementation{name: "ascii", command: fmt.Sprintf("teragen -a %d out", size/100), check: checkSize}),
		newVariantCase("teravalidate", 1.15,
			implementation{
				name: ioBaselineName, data: sorted, command: "bench helper read $IN >out", isReference: true,
			},
			implementation{name: "teravalidate", data: sorted, command: "teravalidate $IN >out 2>&1"}),
	}
}

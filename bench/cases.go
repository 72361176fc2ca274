//go:build linux

package main

import "slices"

// Names of implementations that several cases share.
const (
	terasortName   = "terasort"
	ioBaselineName = "I/O baseline"
	gnuSortName    = "GNU sort"
	stxxlName      = "STXXL"
	duckDBName     = "DuckDB"
	clickHouseName = "ClickHouse"
)

// A benchmarkCase is a set of implementations whose runs are interleaved, and
// the target ratios of their measurements.
type benchmarkCase struct {
	name            string
	implementations []implementation
	targets         []target
	// runsOnce is set if the targets are sizes, which do not vary between runs.
	runsOnce bool
}

// An implementation is a shell command that reads $IN and writes the file or directory "out".
type implementation struct {
	name    string
	data    dataset
	command string
	// setup is a shell command that runs just before the timed one.
	setup string
	// check is a shell command that fails unless "out" is correct.
	check string
	// cleanup is a shell command that removes what command leaves besides "out".
	cleanup string
	// download is set if the output is remote. It is a shell command that copies it to "out".
	download string
	// peer names a program that must be installed.
	peer string
	// writeRate, unless 0, is the limit in bytes per second under which command runs.
	writeRate int64
	// isCached loads the input into the page cache. Otherwise it is evicted.
	isCached bool
	// isReference is set for a peer or an I/O baseline, which runs no program of a terasort build.
	isReference bool
}

func newCase(name string, implementations ...implementation) benchmarkCase {
	return benchmarkCase{name: name, implementations: implementations}
}

func (c benchmarkCase) withTargets(targets ...target) benchmarkCase {
	c.targets = slices.Concat(c.targets, targets)
	return c
}

// newVariantCase returns a case in which each variant may take maxRatio times as long as base.
func newVariantCase(name string, maxRatio float64, base implementation, variants ...implementation) benchmarkCase {
	c := newCase(name, append([]implementation{base}, variants...)...)
	for _, variant := range variants {
		c.targets = append(c.targets, requireMax(maxRatio, variant.name, base.name))
	}
	return c
}

// withSuffix returns a variant with another name, and with suffix appended to the command.
func (impl implementation) withSuffix(name, suffix string) implementation {
	impl.name = name
	impl.command += suffix
	return impl
}

func (impl implementation) withCachedInput() implementation {
	impl.isCached = true
	return impl
}

// repeat100Times returns a variant for a command that is too short to time in one run.
func (impl implementation) repeat100Times() implementation {
	impl.command = "for i in {1..100}; do rm -f out; " + impl.command + "; done"
	return impl.withCachedInput()
}

func (s *suite) listCases() []benchmarkCase {
	return slices.Concat(
		listHeadlineCases(s.config), listInputCases(s.config), listResourceCases(s.config),
		listRecordSizeCases(s.config), listToolCases(s.config),
		listTextCases(s.config), listGNUCases(s.config), listParallelismCases(s.config),
		listPresortedCases(s.config), listSettingCases(s.config), listSpillCases(s.config), listCliffCases(s.config),
		listGroupCases(s.config), listParquetCases(s.config),
		listLibraryCases(s.config), listClusterCases(s.config),
		listLogCases(s.config),
	)
}

// selectCases applies -only and -skip.
func (c config) selectCases(cases []benchmarkCase) (selected []benchmarkCase) {
	for _, candidate := range cases {
		candidate.implementations = slices.DeleteFunc(candidate.implementations, func(impl implementation) bool {
			return c.skipPattern != nil && c.skipPattern.MatchString(candidate.name+": "+impl.name)
		})
		if c.casePattern.MatchString(candidate.name) && len(candidate.implementations) > 0 {
			selected = append(selected, candidate)
		}
	}
	return selected
}

// scaleSize returns gigabytes times -scale in bytes, as a multiple of every record size.
func (c config) scaleSize(gigabytes float64) int64 { return int64(gigabytes*c.scale*1e5) * 1e4 }

// scaleCount returns count times -scale, and at least 2.
func (c config) scaleCount(count int) int { return max(2, int(float64(count)*c.scale)) }

// scaleMemory returns mebibytes times -scale, and at least terasort's minimum limit.
func (c config) scaleMemory(mebibytes int) int { return max(64, int(float64(mebibytes)*c.scale)) }

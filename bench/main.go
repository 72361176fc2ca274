//go:build linux

// Bench measures terasort against other sort programs (peers) and an I/O
// baseline, or against another build of terasort.
//
//	go run ./bench -quick
//	go run ./bench -only 'headline|lines' -dir /mnt/nvme
//	go run ./bench -baseline-source ../previous-release -scale 0.1
//
// Runs are interleaved, so that drift in disk speed affects all implementations
// equally. Every output is validated. See docs/performance.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

// A config holds the command-line flags.
type config struct {
	casePattern     *regexp.Regexp
	skipPattern     *regexp.Regexp // nil skips nothing
	parentDirectory string
	resultName      string
	scale           float64
	seed            uint64
	runCount        int
	slowThreshold   time.Duration
	skipPeers       bool
	appendsResults  bool

	// At most one of these is set. Either selects the comparison of two builds.
	baselineBinaries, baselineSource string
}

// A suite is one invocation of the benchmark.
type suite struct {
	config
	directory string // holds the data and the programs
	// peerDirectory holds the peers' drivers, which later invocations reuse.
	peerDirectory string
	// buildDirectory holds the build of terasort that shell commands run.
	buildDirectory string
	peers          map[string]peer
	// datasetSizes has an entry for each dataset that exists.
	datasetSizes map[string]int64
	// serverEnvironment holds the addresses and credentials of the running servers.
	serverEnvironment []string
	serverStopFuncs   []func()
}

func main() {
	var err error
	if len(os.Args) > 1 && os.Args[1] == "helper" {
		err = runHelper(os.Args[2:])
	} else {
		err = runSuite()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

func parseFlags() (c config, err error) {
	quick := flag.Bool("quick", false, "run only the main cases, on a tenth of the data: under two minutes")
	only := flag.String("only", "", "run the cases whose names match this `pattern`")
	skip := flag.String("skip", "", "skip an implementation if \"CASE: IMPLEMENTATION\" matches this `pattern`")
	flag.StringVar(&c.parentDirectory, "dir", os.TempDir(), "work in this `directory`, which needs 70 GB times -scale")
	flag.StringVar(&c.resultName, "out", "bench-results", "write `NAME`.json and, unless comparing builds, NAME.svg")
	flag.BoolVar(&c.appendsResults, "append", false, "keep the results of other cases in the files of -out")
	flag.Float64Var(&c.scale, "scale", 1, "multiply data sizes and memory limits by this `factor`")
	flag.Uint64Var(&c.seed, "seed", 1, "the seed of the generated data")
	flag.IntVar(&c.runCount, "runs", 5, "the number of runs of each implementation")
	flag.DurationVar(&c.slowThreshold, "slow", time.Hour, "run an implementation once if it takes longer than this")
	flag.BoolVar(&c.skipPeers, "alone", false, "skip the peers")
	flag.StringVar(&c.baselineBinaries, "baseline", "",
		"compare with the build in this `directory` instead of with the peers; it must hold "+describePrograms())
	flag.StringVar(
		&c.baselineSource, "baseline-source", "", "like -baseline, but build it from this source `directory`",
	)
	flag.Parse()
	if *quick {
		c.scale = 0.1
		c.runCount = 3
		*only = "headline/4GB|lines/urls|small"
		flag.Parse() // explicit flags override these defaults
	}
	switch {
	case c.runCount < 1:
		return c, fmt.Errorf("invalid -runs value %d: must be at least 1", c.runCount)
	case c.scale <= 0:
		return c, fmt.Errorf("invalid -scale value %g: must be greater than 0", c.scale)
	case c.baselineBinaries != "" && c.baselineSource != "":
		return c, errors.New("-baseline cannot be combined with -baseline-source")
	case c.appendsResults && c.baselineBinaries+c.baselineSource != "":
		return c, errors.New("-append cannot be combined with -baseline or -baseline-source")
	}
	if *skip != "" {
		if c.skipPattern, err = regexp.Compile(*skip); err != nil {
			return c, fmt.Errorf("invalid -skip value %q: %w", *skip, err)
		}
	}
	if c.casePattern, err = regexp.Compile(*only); err != nil {
		return c, fmt.Errorf("invalid -only value %q: %w", *only, err)
	}
	return c, nil
}

func runSuite() (err error) {
	s := &suite{datasetSizes: map[string]int64{}}
	if s.config, err = parseFlags(); err != nil {
		return err
	}
	cases := s.selectCases(s.listCases())
	if len(cases) == 0 {
		return fmt.Errorf("-only %q matches no benchmark case that -skip leaves", s.casePattern)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parent, err := filepath.Abs(s.parentDirectory)
	if err != nil {
		return err
	}
	if s.directory, err = os.MkdirTemp(parent, "terasort-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.directory)) }()
	baselineDirectory, err := s.prepareBaselineBuild(ctx)
	if err != nil {
		return err
	}
	if err := s.buildCurrentSource(ctx); err != nil {
		return err
	}
	if baselineDirectory != "" {
		return s.compareBuilds(ctx, cases, buildPair{baseline: baselineDirectory, current: s.buildDirectory})
	}
	return s.compareWithPeers(ctx, cases)
}

func writeJSON[T result | caseComparison](path string, results []T) error {
	text, err := json.MarshalIndent(results, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}

//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// slowdownThreshold is the ratio above which the report flags a time. Timings
// are noisy, so exceeding it is not an error.
const slowdownThreshold = 1.05

var errOutputsDiffer = errors.New("outputs differ")

// A caseComparison compares two builds on one terasort implementation of a case.
// Times are medians in seconds. Ratios are medians, over the rounds, of current / baseline.
type caseComparison struct {
	Name           string  `json:"name"`
	Implementation string  `json:"implementation"`
	BaselineWall   float64 `json:"baseline_wall"`
	CurrentWall    float64 `json:"current_wall"`
	WallRatio      float64 `json:"wall_ratio"`
	MinWallRatio   float64 `json:"min_wall_ratio"`
	MaxWallRatio   float64 `json:"max_wall_ratio"`
	CPURatio       float64 `json:"cpu_ratio"`
	Error          string  `json:"error,omitempty"`
}

// A buildPair holds the directories of the two builds.
type buildPair struct{ baseline, current string }

// compareBuilds runs the terasort implementations of cases with both builds. It
// continues after a failed command or an output mismatch, and returns all such errors.
func (s *suite) compareBuilds(ctx context.Context, cases []benchmarkCase, builds buildPair) error {
	fmt.Printf("%-48s %10s %10s %6s %11s %6s\n", "case", "baseline s", "current s", "wall", "range", "CPU")
	var comparisons []caseComparison
	var errs []error
	for i, c := range cases {
		caseComparisons, err := s.compareCase(ctx, c, cases[i+1:], builds)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", c.name, err))
		}
		comparisons = append(comparisons, caseComparisons...)
		if ctx.Err() != nil {
			errs = append(errs, context.Cause(ctx))
			break
		}
	}
	if len(errs) == 0 {
		fmt.Printf("the outputs of both builds are equal in all %d comparisons\n", len(comparisons))
	}
	return errors.Join(append(errs, writeJSON(s.resultName+".json", comparisons))...)
}

func (s *suite) compareCase(
	ctx context.Context, c benchmarkCase, laterCases []benchmarkCase, builds buildPair,
) ([]caseComparison, error) {
	defer s.stopServers()
	implementations := slices.DeleteFunc(c.implementations, func(impl implementation) bool {
		return impl.isReference || !s.preparePeer(ctx, impl.peer)
	})
	// The inputs must not depend on the build under test.
	s.buildDirectory = builds.baseline
	if err := s.prepareDatasets(ctx, implementations, laterCases); err != nil {
		return nil, err
	}
	var comparisons []caseComparison
	var errs []error
	for _, impl := range implementations {
		comparison, err := s.compareImplementation(ctx, impl, builds)
		if ctx.Err() != nil {
			break
		}
		comparison.Name = c.name
		comparison.Implementation = impl.name
		if err != nil {
			comparison.Error = err.Error()
			errs = append(errs, fmt.Errorf("%s: %w", impl.name, err))
		}
		comparison.print(os.Stdout)
		comparisons = append(comparisons, comparison)
	}
	return comparisons, errors.Join(errs...)
}

// compareImplementation runs both builds in each round, and compares every output with the baseline's first.
func (s *suite) compareImplementation(
	ctx context.Context, impl implementation, builds buildPair,
) (caseComparison, error) {
	type build struct {
		name, directory string
		measurements    []measurement
	}
	baseline := &build{name: "baseline", directory: builds.baseline}
	current := &build{name: "current", directory: builds.current}
	order := []*build{baseline, current}
	var expected outputDigest
	for round := range s.runCount {
		for _, b := range order {
			s.buildDirectory = b.directory
			m, actual, err := s.measureAndDigest(ctx, impl)
			if err != nil {
				return caseComparison{}, fmt.Errorf("%s build: %w", b.name, err)
			}
			if len(baseline.measurements) == 0 {
				expected = actual
			} else if actual != expected {
				return caseComparison{}, fmt.Errorf("%w: run %d of the %s build wrote %v, the baseline's first run %v",
					errOutputsDiffer, round+1, b.name, actual, expected)
			}
			b.measurements = append(b.measurements, m)
		}
		if baseline.measurements[0].wallSeconds > s.slowThreshold.Seconds() {
			break
		}
		slices.Reverse(order) // cancels any advantage of running first
	}
	return summarizeRounds(baseline.measurements, current.measurements), nil
}

func (s *suite) measureAndDigest(ctx context.Context, impl implementation) (measurement, outputDigest, error) {
	m, err := s.measureRun(ctx, impl)
	if err == nil {
		err = s.runScripts(ctx, impl.data, impl.download, impl.cleanup)
	}
	if err != nil {
		return measurement{}, outputDigest{}, err
	}
	digest, err := digestOutput(s.outputPath())
	return m, digest, err
}

// An outputDigest identifies the names, sizes and bytes of the files of an output.
type outputDigest struct {
	fileCount int
	size      int64
	hash      xxh3.Uint128
}

func (d outputDigest) String() string {
	return fmt.Sprintf("%d bytes in %d files with XXH3 %x", d.size, d.fileCount, d.hash.Bytes())
}

func digestOutput(root string) (outputDigest, error) {
	var digest outputDigest
	hash := xxh3.New()
	err := forEachFile(root, func(f *os.File) error {
		size, err := copyWithLargeBuffer(hash, f)
		fmt.Fprintf(hash, "%q %d\n", strings.TrimPrefix(f.Name(), root), size)
		digest.fileCount++
		digest.size += size
		return err
	})
	digest.hash = hash.Sum128()
	return digest, err
}

// summarizeRounds takes the ratio within each round first, which cancels drift between rounds.
func summarizeRounds(baseline, current []measurement) caseComparison {
	var baselineWall, currentWall, wallRatios, cpuRatios []float64
	for round := range baseline {
		baselineWall = append(baselineWall, baseline[round].wallSeconds)
		currentWall = append(currentWall, current[round].wallSeconds)
		wallRatios = append(wallRatios, current[round].wallSeconds/baseline[round].wallSeconds)
		cpuRatios = append(cpuRatios, current[round].cpuSeconds/baseline[round].cpuSeconds)
	}
	return caseComparison{
		BaselineWall: computeMedian(baselineWall),
		CurrentWall:  computeMedian(currentWall),
		WallRatio:    computeMedian(wallRatios),
		MinWallRatio: slices.Min(wallRatios),
		MaxWallRatio: slices.Max(wallRatios),
		CPURatio:     computeMedian(cpuRatios),
	}
}

func (c caseComparison) print(w io.Writer) {
	label := c.Name
	if c.Implementation != terasortName {
		label += ": " + c.Implementation
	}
	if c.Error != "" {
		fmt.Fprintf(w, "%-48s FAILED: %s\n", label, strings.TrimSpace(c.Error))
		return
	}
	flags := ""
	if c.WallRatio > slowdownThreshold {
		flags += "  SLOWER"
	}
	if c.CPURatio > slowdownThreshold {
		flags += "  MORE CPU"
	}
	fmt.Fprintf(w, "%-48s %10.3f %10.3f %6.3f %6.2f-%4.2f %6.3f%s\n",
		label, c.BaselineWall, c.CurrentWall, c.WallRatio, c.MinWallRatio, c.MaxWallRatio, c.CPURatio, flags)
}

//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// writeFakeBuild returns a directory whose terasort is a shell script.
func writeFakeBuild(t *testing.T, script string) string {
	t.Helper()
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "terasort"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return directory
}

func TestCompareBuildsDetectsDifferentOutputs(t *testing.T) {
	const baselineScript = "mkdir out; printf ab >out/0; printf c >out/1"
	for name, c := range map[string]struct {
		script   string
		expected error
	}{
		"equal":              {baselineScript, nil},
		"different byte":     {"mkdir out; printf ax >out/0; printf c >out/1", errOutputsDiffer},
		"different boundary": {"mkdir out; printf a >out/0; printf bc >out/1", errOutputsDiffer},
		"different name":     {"mkdir out; printf ab >out/0; printf c >out/2", errOutputsDiffer},
		"no output":          {"true", os.ErrNotExist},
	} {
		s := &suite{directory: t.TempDir()}
		s.runCount = 1
		s.resultName = filepath.Join(s.directory, "results")
		cases := []benchmarkCase{newCase(name,
			implementation{name: "peer", command: "false", isReference: true},
			implementation{name: terasortName, command: "terasort"})}
		builds := buildPair{baseline: writeFakeBuild(t, baselineScript), current: writeFakeBuild(t, c.script)}
		if err := s.compareBuilds(t.Context(), cases, builds); !errors.Is(err, c.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, c.expected)
		}
	}
}

func newMeasurement(wallSeconds, cpuSeconds float64) measurement {
	return measurement{wallSeconds: wallSeconds, cpuSeconds: cpuSeconds}
}

func TestSummarizeRoundsTakesMedianOfRatios(t *testing.T) {
	baseline := []measurement{newMeasurement(1, 2), newMeasurement(8, 2), newMeasurement(2, 4)}
	current := []measurement{newMeasurement(4, 1), newMeasurement(4, 3), newMeasurement(3, 1)}
	expected := caseComparison{
		BaselineWall: 2, CurrentWall: 4, WallRatio: 1.5, MinWallRatio: 0.5, MaxWallRatio: 4, CPURatio: 0.5,
	}
	if actual := summarizeRounds(baseline, current); actual != expected {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}

func TestValidateBuildRejectsMissingAndWrongPrograms(t *testing.T) {
	directory := t.TempDir()
	testBinary, err := os.Executable()
	if err = errors.Join(err, os.Symlink(testBinary, filepath.Join(directory, "terasort"))); err != nil {
		t.Fatal(err)
	}
	err = validateBuild(directory)
	if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "expected "+modulePath+"/cmd/terasort") {
		t.Errorf("got %v", err)
	}
}

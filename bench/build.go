//go:build linux

package main

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const modulePath = "github.com/terasort/terasort"

// programPackages maps each program of a build to its main package.
var programPackages = map[string]string{
	"terasort":           "cmd/terasort",
	"teragen":            "cmd/teragen",
	"teravalidate":       "cmd/teravalidate",
	"stream":             "bench/stream",
	"wordcount":          "examples/wordcount",
	"mapreduce-terasort": "examples/terasort",
}

func listPrograms() []string { return slices.Sorted(maps.Keys(programPackages)) }

func describePrograms() string { return strings.Join(listPrograms(), ", ") }

func buildPackage(ctx context.Context, sourceDirectory, packagePath, outputPath string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-C", sourceDirectory, "-o", outputPath, modulePath+"/"+packagePath)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as releases are built
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s in %q, which must be inside the repository: %w: %s",
			packagePath, sourceDirectory, err, output)
	}
	return nil
}

func buildPrograms(ctx context.Context, sourceDirectory, outputDirectory string) error {
	for _, name := range listPrograms() {
		outputPath := filepath.Join(outputDirectory, name)
		if err := buildPackage(ctx, sourceDirectory, programPackages[name], outputPath); err != nil {
			return err
		}
	}
	return nil
}

// buildCurrentSource builds the programs and the helper, and locates the peers' drivers.
func (s *suite) buildCurrentSource(ctx context.Context) error {
	s.buildDirectory = filepath.Join(s.directory, "current")
	if err := buildPrograms(ctx, ".", s.buildDirectory); err != nil {
		return err
	}
	if err := buildPackage(ctx, ".", "bench", filepath.Join(s.directory, "bin", "bench")); err != nil {
		return err
	}
	moduleRoot, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return err
	}
	cacheDirectory, err := os.UserCacheDir()
	if err != nil {
		cacheDirectory = s.directory
	}
	s.peerDirectory = filepath.Join(cacheDirectory, "terasort-bench")
	s.peers = listPeers(filepath.Join(strings.TrimSuffix(string(moduleRoot), "\n"), "bench", "peers"))
	return nil
}

// prepareBaselineBuild returns the absolute directory of the baseline build, or "" if no flag names one.
func (s *suite) prepareBaselineBuild(ctx context.Context) (string, error) {
	switch {
	case s.baselineSource != "":
		directory := filepath.Join(s.directory, "baseline")
		return directory, buildPrograms(ctx, s.baselineSource, directory)
	case s.baselineBinaries != "":
		if err := validateBuild(s.baselineBinaries); err != nil {
			return "", fmt.Errorf("invalid -baseline directory %q (-baseline-source builds a valid one):\n%w",
				s.baselineBinaries, err)
		}
		return filepath.Abs(s.baselineBinaries)
	}
	return "", nil
}

// validateBuild checks the main package of each program. The shell would find a missing
// program elsewhere on the PATH, and "go build" gives two of the packages the name terasort.
func validateBuild(directory string) error {
	var errs []error
	for _, name := range listPrograms() {
		expected := modulePath + "/" + programPackages[name]
		if info, err := buildinfo.ReadFile(filepath.Join(directory, name)); err != nil {
			errs = append(errs, err)
		} else if info.Path != expected {
			errs = append(errs, fmt.Errorf("%s was built from %s, expected %s", name, info.Path, expected))
		}
	}
	return errors.Join(errs...)
}

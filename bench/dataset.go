//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A dataset is a shell command that generates the file or directory $IN.
type dataset struct {
	name, command string
	size          int64
	// base, if set, is the dataset that command reads as $BASE.
	base *dataset
}

// derive returns a dataset that command generates from d.
func (d dataset) derive(name, command string) dataset {
	return dataset{name: name, command: command, size: d.size, base: &d}
}

// dependsOn reports whether d is the named dataset, or is derived from it.
func (d dataset) dependsOn(name string) bool {
	return d.name == name || d.base != nil && d.base.dependsOn(name)
}

// newTeragenDataset returns teragen's records, from a record number that depends on the seed.
func (c config) newTeragenDataset(name, flags string, gigabytes float64) dataset {
	size := c.scaleSize(gigabytes)
	command := fmt.Sprintf("teragen %s -b%d000000000 %d $IN", flags, c.seed, size/100)
	return dataset{name: fmt.Sprint(name, gigabytes), command: command, size: size}
}

// newSyntheticDataset returns the records of one of the generators.
func (c config) newSyntheticDataset(generator string, gigabytes float64) dataset {
	size := c.scaleSize(gigabytes)
	command := fmt.Sprintf("bench helper generate %s %d %d >$IN", generator, size, c.seed)
	return dataset{name: fmt.Sprint(generator, gigabytes), command: command, size: size}
}

// newMultiFileDataset returns a directory. The records of file number $i are piped into writeCommand.
func (c config) newMultiFileDataset(
	name, generator string, gigabytes float64, fileCount int64, writeCommand string,
) dataset {
	size := c.scaleSize(gigabytes)
	generateCommand := fmt.Sprintf("bench helper generate %s %d $((%d * %d + i))",
		generator, size/fileCount, c.seed, fileCount)
	command := fmt.Sprintf("mkdir $IN; for i in {1..%d}; do %s | %s; done", fileCount, generateCommand, writeCommand)
	return dataset{name: name, command: command, size: size}
}

// maxRetainedGigabytes bounds the datasets that are retained for later cases, before scaling.
const maxRetainedGigabytes = 8

// prepareDatasets generates the datasets of implementations. It deletes all other
// data, except for what laterCases use, up to maxRetainedGigabytes.
func (s *suite) prepareDatasets(
	ctx context.Context, implementations []implementation, laterCases []benchmarkCase,
) error {
	var retainedSize int64
	for _, name := range slices.Sorted(maps.Keys(s.datasetSizes)) {
		usesDataset := func(impl implementation) bool { return impl.data.dependsOn(name) }
		if slices.ContainsFunc(implementations, usesDataset) {
			continue
		}
		isUsedLater := slices.ContainsFunc(laterCases, func(c benchmarkCase) bool {
			return slices.ContainsFunc(c.implementations, usesDataset)
		})
		if isUsedLater && retainedSize+s.datasetSizes[name] <= s.scaleSize(maxRetainedGigabytes) {
			retainedSize += s.datasetSizes[name]
			continue
		}
		delete(s.datasetSizes, name)
		if err := os.RemoveAll(s.datasetPath(name)); err != nil {
			return err
		}
	}
	if err := s.runScripts(ctx, dataset{}, "rm -rf out expected work; mkdir -p data"); err != nil {
		return err
	}
	for _, impl := range implementations {
		if err := s.generateDataset(ctx, impl.data); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) datasetPath(name string) string { return filepath.Join(s.directory, "data", name) }

// generateDataset generates data and its base, unless they exist.
func (s *suite) generateDataset(ctx context.Context, data dataset) error {
	if _, exists := s.datasetSizes[data.name]; exists || data.name == "" {
		return nil
	}
	command := data.command
	if data.base != nil {
		if err := s.generateDataset(ctx, *data.base); err != nil {
			return err
		}
		command = "BASE=data/" + data.base.name + "; " + command
	}
	requiredSize := data.size * 7 / 2 // with the spill files and the output
	var disk unix.Statfs_t
	if unix.Statfs(s.directory, &disk) == nil && int64(disk.Bavail)*disk.Bsize < requiredSize {
		return fmt.Errorf("dataset %s needs %d free bytes in %s; change -dir or -scale",
			data.name, requiredSize, s.directory)
	}
	if err := s.runScripts(ctx, data, "rm -rf $IN", command); err != nil {
		return err
	}
	s.datasetSizes[data.name] = data.size
	return nil
}

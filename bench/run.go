//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A measurement is the resource usage of one run.
type measurement struct {
	wallSeconds, cpuSeconds float64
	peakMemory              int64
	// writtenSize is what the kernel has charged to the command for writing to storage.
	writtenSize           int64
	inputSize, outputSize int64
}

func (s *suite) newShellCommand(ctx context.Context, script string, data dataset) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-ec", script)
	cmd.Dir = s.directory
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	searchPath := strings.Join(
		[]string{s.buildDirectory, filepath.Join(s.directory, "bin"), s.peerDirectory, os.Getenv("PATH")}, ":")
	cmd.Env = append(slices.Concat(os.Environ(), s.serverEnvironment),
		"LC_ALL=C", "IN=data/"+data.name, "TMPDIR="+s.directory, "PEERS="+s.peerDirectory, "PATH="+searchPath)
	return cmd
}

func (s *suite) runShell(ctx context.Context, script string, data dataset) (*os.ProcessState, error) {
	cmd := s.newShellCommand(ctx, script, data)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w: %s", script, err, output)
	}
	return cmd.ProcessState, nil
}

// runScripts runs each script that is not empty, and stops at the first error.
func (s *suite) runScripts(ctx context.Context, data dataset, scripts ...string) error {
	for _, script := range scripts {
		if script == "" {
			continue
		}
		if _, err := s.runShell(ctx, script, data); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) outputPath() string { return filepath.Join(s.directory, "out") }

// compareWithPeers runs every implementation of cases, and writes the results after
// each case. It continues after a failed command or check, and returns all such errors.
func (s *suite) compareWithPeers(ctx context.Context, cases []benchmarkCase) (err error) {
	var results []result
	if s.appendsResults {
		if results, err = readResults(s.resultName + ".json"); err != nil {
			return err
		}
	}
	var errs []error
	for i, c := range cases {
		start := time.Now()
		r, err := s.runCase(ctx, c, cases[i+1:])
		if ctx.Err() != nil {
			return errors.Join(append(errs, context.Cause(ctx))...)
		}
		if err != nil {
			fmt.Printf("\n%s FAILED: %v\n", c.name, err)
			errs = append(errs, fmt.Errorf("%s: %w", c.name, err))
			r.Error = err.Error()
		}
		r.Name = c.name
		r.Seed = s.seed
		r.Scale = s.scale
		r.Seconds = time.Since(start).Seconds()
		r.print(os.Stdout)
		results = append(slices.DeleteFunc(results, func(other result) bool { return other.Name == r.Name }), r)
		if err := writeResults(s.resultName, results); err != nil {
			return errors.Join(append(errs, err)...)
		}
	}
	return errors.Join(errs...)
}

// runCase omits from its result the implementations that fail.
func (s *suite) runCase(ctx context.Context, c benchmarkCase, laterCases []benchmarkCase) (result, error) {
	defer s.stopServers()
	c.implementations = slices.DeleteFunc(c.implementations, func(impl implementation) bool {
		return !s.preparePeer(ctx, impl.peer)
	})
	if err := s.prepareDatasets(ctx, c.implementations, laterCases); err != nil {
		return result{}, err
	}
	measurements := make([][]measurement, len(c.implementations))
	errs := make([]error, len(c.implementations))
	for round := range s.runCount {
		for i, impl := range c.implementations {
			if errs[i] != nil {
				continue
			}
			if round > 0 && (c.runsOnce || measurements[i][0].wallSeconds > s.slowThreshold.Seconds()) {
				continue
			}
			m, err := s.measureRun(ctx, impl)
			if err == nil {
				err = s.runScripts(ctx, impl.data, impl.check)
			}
			measurements[i] = append(measurements[i], m)
			if err = errors.Join(err, s.runScripts(ctx, impl.data, impl.cleanup)); err != nil {
				errs[i] = fmt.Errorf("%s: %w", impl.name, err)
				measurements[i] = nil
			}
		}
	}
	return summarizeCase(c, measurements), errors.Join(errs...)
}

// measureRun runs an implementation once. The wall time includes syncing its output.
func (s *suite) measureRun(ctx context.Context, impl implementation) (m measurement, err error) {
	if err := os.RemoveAll(s.outputPath()); err != nil {
		return m, err
	}
	unix.Sync() // dirty pages cannot be evicted
	if impl.data.name != "" {
		inputPath := s.datasetPath(impl.data.name)
		if err := forEachFile(inputPath, func(f *os.File) error { return setCached(f, impl.isCached) }); err != nil {
			return m, err
		}
		if m.inputSize, err = computeTotalSize(inputPath); err != nil {
			return m, err
		}
	}
	if err := s.runScripts(ctx, impl.data, impl.setup); err != nil {
		return m, err
	}
	start := time.Now()
	state, err := s.runShell(ctx, impl.command, impl.data)
	if err == nil && impl.download == "" {
		err = syncOutput(s.outputPath())
	}
	if err != nil {
		return m, err
	}
	m.wallSeconds = time.Since(start).Seconds()
	m.cpuSeconds = (state.UserTime() + state.SystemTime()).Seconds()
	usage := state.SysUsage().(*syscall.Rusage)
	m.peakMemory = usage.Maxrss << 10
	m.writtenSize = usage.Oublock * 512
	if impl.writeRate > 0 { // cgroup v1 does not throttle the kernel's background writeback
		m.wallSeconds = max(m.wallSeconds, float64(m.writtenSize)/float64(impl.writeRate))
	}
	if impl.download == "" {
		m.outputSize, err = computeTotalSize(s.outputPath())
	}
	return m, err
}

// syncOutput syncs a file. For a directory it syncs the file system, instead of flushing the disk once per file.
func syncOutput(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return unix.Syncfs(int(f.Fd()))
	}
	return f.Sync()
}

func computeTotalSize(root string) (size int64, err error) {
	err = forEachFile(root, func(f *os.File) error {
		fileSize, err := f.Seek(0, io.SeekEnd)
		size += fileSize
		return err
	})
	return size, err
}

// setCached loads f into the page cache, or evicts it.
func setCached(f *os.File, isCached bool) error {
	if isCached {
		_, err := copyWithLargeBuffer(io.Discard, f)
		return err
	}
	return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}

// copyWithLargeBuffer hides ReadFrom and WriteTo, which would bypass the buffer.
func copyWithLargeBuffer(dst io.Writer, src io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, copyBuffer)
}

var copyBuffer = make([]byte, 1<<20)

// forEachFile opens root, or each file below it in lexical order.
func forEachFile(root string, visit func(*os.File) error) error {
	return filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(visit(f), f.Close())
	})
}

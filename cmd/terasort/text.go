package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/sortengine"
)

// textFlags are the flags of a command that takes its inputs as arguments, and its output with -o.
type textFlags struct {
	sortFlags
	output     string
	merge      bool
	check      bool
	checkQuiet bool
	// lineNumbers is set if each record is one line, so that -c can report a line number.
	lineNumbers bool
	// hasLiteralPaths is set if no input path may be expanded as a pattern.
	hasLiteralPaths bool
	// rejectsDirectories is set if an input must not be a directory.
	rejectsDirectories bool
}

func (t *textFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	t.addMergeFlag(cmd)
	flags.BoolFuncP("check", "c", "check that the input is sorted, and exit with 1 if not", t.setCheckMode)
	flags.BoolVarP(&t.checkQuiet, "check-quietly", "C", false, "like --check, but print no message")
	t.addOperationFlags(cmd)
	t.addOutputFlags(cmd)
}

func (t *textFlags) addMergeFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&t.merge, "merge", "m", false, "merge inputs that are already sorted")
}

// addOutputFlags adds the flags that join and diff have too.
func (t *textFlags) addOutputFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.FuncP("output", "o", "write to `FILE` instead of standard output; FILE is replaced and may be an input",
		parsePath(&t.output))
	flags.Func("head", "write only the first `N` records", cli.ParseAtLeast(0, func(n int) {
		t.opts.Limit = cmp.Or(int64(n), sortengine.NoRecords)
	}))
	t.sortFlags.addFlags(cmd)
}

// parsePath returns the parser of a flag that names one file.
func parsePath(destination *string) func(string) error {
	return func(path string) error {
		if path == "" {
			return errors.New("expected a path")
		}
		if *destination != "" && *destination != path {
			return fmt.Errorf("conflicts with the earlier value %q", *destination)
		}
		*destination = path
		return nil
	}
}

// setCheckMode parses the optional value of --check, which may be abbreviated as in GNU sort.
func (t *textFlags) setCheckMode(mode string) error {
	abbreviates := func(name string) bool { return mode != "" && strings.HasPrefix(name, mode) }
	switch {
	case abbreviates("quiet"), abbreviates("silent"):
		t.checkQuiet = true
	case mode == "true", abbreviates("diagnose-first"):
		t.check = true
	default:
		return errors.New("expected diagnose-first, quiet or silent")
	}
	return nil
}

func (t *textFlags) run(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	isCheck := t.check || t.checkQuiet
	outputPath := cmp.Or(t.output, "-")
	if isCheck {
		if err := rejectFlags(cmd, "-c", flagsUnusedByCheck); err != nil {
			return err
		}
		outputPath = ""
	}
	if err := t.open(cmd, paths, outputPath); err != nil {
		return err
	}
	if isCheck {
		return t.checkOrder(cmd, paths)
	}
	if t.hasLayout() && t.output == "" && !t.printSplits {
		return errors.New("--partition-by and --max-file-size require -o DIR")
	}
	if t.isPartitioned() && t.output == "" && !t.printSplits {
		return errors.New("--reducers and --splits require -o DIR")
	}
	if !t.isPartitioned() {
		t.opts.Force = true
	}
	return t.runSort(cmd.Context(), outputPath, paths)
}

// open is sortFlags.open, and also applies -m and the restrictions on paths.
func (t *textFlags) open(cmd *cobra.Command, paths []string, outputPath string) error {
	if err := t.sortFlags.open(cmd, paths, outputPath); err != nil {
		return err
	}
	isCounting, _ := cmd.Flags().GetBool("count")
	if t.opts.Verify && (isCounting || t.opts.Limit != 0) {
		return errors.New("--verify cannot be combined with --count or --head")
	}
	if t.merge {
		t.sortFunc = sortengine.Merge
	}
	for _, path := range paths {
		if t.rejectsDirectories && path != "-" && t.isDirectory(path) {
			return &fs.PathError{Op: "read", Path: path, Err: syscall.EISDIR}
		}
	}
	if t.hasLiteralPaths {
		return checkLiteralPaths(t.fs, paths)
	}
	return nil
}

func (t *textFlags) isPartitioned() bool {
	return t.opts.Reducers > 0 || t.opts.Splits != nil || t.hasLayout()
}

func (t *textFlags) isDirectory(path string) bool {
	info, err := t.fs.Stat(path)
	return err == nil && info.Mode.IsDir()
}

func (t *textFlags) checkOrder(cmd *cobra.Command, paths []string) error {
	switch {
	case t.check && t.checkQuiet:
		return errors.New("-c cannot be combined with -C")
	case len(paths) > 1:
		return fmt.Errorf("-c takes one input, but got %d: unexpected %q", len(paths), paths[1])
	}
	if err := cli.CheckStandardStreams(paths, t.reporter.StatsPath); err != nil {
		return err
	}
	var d *sortengine.Disorder
	job := cli.Job{Kind: cli.CheckJob, IsQuiet: t.checkQuiet}
	err := t.runWithStats(cmd.Context(), job, func() (sortengine.Stats, error) {
		stats, err := sortengine.CheckWithStats(cmd.Context(), buildInputs(paths)[0], t.opts)
		if errors.As(err, &d) {
			return stats, nil
		}
		return stats, err
	})
	if err != nil || d == nil {
		return err
	}
	program := cmd.Root().Name()
	if t.check && t.lineNumbers {
		terminator := d.Record[len(d.Record)-1:]
		lineNumber := d.Number + int64(bytes.Count(d.Header, terminator))
		fmt.Fprintf(os.Stderr, "%s: %s:%d: disorder: %s", program, d.Input, lineNumber, d.Record)
	} else if t.check && d.Record == nil {
		fmt.Fprintf(os.Stderr, "%s: %s: row %d: disorder\n", program, d.Input, d.Number)
	} else if t.check {
		fmt.Fprintf(os.Stderr, "%s: %s: record %d: disorder: %s", program, d.Input, d.Number, d.Record)
	}
	return cli.ErrValidationFailed
}

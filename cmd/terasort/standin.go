package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// This file has the stand-in for GNU sort: "terasort lines" without its extensions.

const standInName = "sort"

func isInvokedAsSort() bool {
	return len(os.Args) > 0 && strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == standInName
}

func newStandInCommand() *cobra.Command {
	l := &linesFlags{isStandIn: true, hasLiteralPaths: true, rejectsDirectories: true}
	cmd := &cobra.Command{
		Use:   standInName + " [flags] [FILE...]",
		Short: "Sort lines of text, as GNU sort does",
		Long: `This is terasort, with only the flags of GNU sort. A key may also be written as
+POS1 [-POS2]. If the locale could change the result, the next sort on the PATH
runs instead; set LC_ALL=C to prevent that.`,
		Annotations:       map[string]string{cli.StandInAnnotation: "terasort"},
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE:              l.runAsSort,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	linesFlags := l.newCommand().Flags()
	linesFlags.VisitAll(func(f *pflag.Flag) {
		if isGNUFlag(f) || f.Shorthand == "S" || f.Shorthand == "C" {
			flags.AddFlag(f)
		}
	})
	flags.Lookup("key").Usage = gnuKeyUsage
	flags.Lookup("compress-program").Usage = "`PROGRAM`: ignored"
	allowAbbreviations(flags)
	_ = linesFlags.Set("progress", "never") // a valid value
	l.opts.InputCompression = sortengine.None
	l.opts.OutputCompression = sortengine.None
	cmd.SetArgs(normalizeArguments(flags, os.Args[1:]))
	return cmd
}

func (l *linesFlags) runAsSort(cmd *cobra.Command, paths []string) error {
	if slices.ContainsFunc(l.format.Keys, func(k record.LineKey) bool { return k.Type != "" }) {
		return errors.New("a key with a type requires 'terasort lines'")
	}
	reason := l.findReasonToDelegate()
	if reason == "" {
		return l.run(cmd, paths)
	}
	if len(paths) == 0 && l.fileListPath == "" { // the next sort would find /dev/null in place of a closed stream
		paths = []string{"-"}
	}
	if err := cli.CheckStandardStreams(paths); err != nil {
		return err
	}
	return executeNextSort(reason)
}

// makePathsLiteral rewrites the paths that only terasort gives a meaning to, such as URLs, to name local files.
func (l *linesFlags) makePathsLiteral(inputPaths []string) {
	for _, paths := range [][]string{inputPaths, l.opts.TempDirs} {
		for i, path := range paths {
			if storage.IsURL(path) {
				paths[i] = "./" + path
			}
		}
	}
	if l.output == "-" || storage.IsURL(l.output) {
		l.output = "./" + l.output
	}
}

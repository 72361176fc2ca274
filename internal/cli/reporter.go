package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine"
)

// A Reporter implements --progress and --stats.
type Reporter struct {
	StatsPath string

	progressMode string
	command      *cobra.Command
}

// A JobKind says whether a job reads and writes records.
type JobKind int

// The kinds of jobs.
const (
	SortJob JobKind = iota
	CheckJob
	GenerateJob
)

// A Job describes the work that a Reporter reports on.
type Job struct {
	Kind JobKind
	// FS serves the path of --stats.
	FS storage.FS
	// WritesToStdout disables the bar if standard output is a terminal.
	WritesToStdout bool
	// DropsRecords adds the numbers of kept and dropped records to the summary.
	DropsRecords bool
	// IsQuiet omits the summary.
	IsQuiet bool
}

// AddFlags adds --progress and --stats to a command.
func (r *Reporter) AddFlags(cmd *cobra.Command) {
	r.command = cmd
	cmd.Flags().StringVar(&r.StatsPath, "stats", "",
		"write statistics, with the bottleneck of each stage, as JSON to `FILE`")
	modes := []string{"auto", "always", "never"}
	const usage = "`WHEN`: show progress: auto (default: only on a terminal), always or never"
	cmd.Flags().Func("progress", usage, func(mode string) error {
		r.progressMode = mode
		if !slices.Contains(modes, mode) {
			return errors.New("expected auto, always or never")
		}
		return nil
	})
	RegisterCompletions(cmd, "progress", modes...)
}

// CheckStatsPath fails if --stats would replace an input or an output, or become
// part of one. "-" stands for the file that the standard stream is redirected to.
func (r *Reporter) CheckStatsPath(inputPaths []string, outputPaths ...string) error {
	if r.StatsPath == "" || r.StatsPath == "-" {
		return nil
	}
	if source.IsAmong(r.StatsPath, slices.Concat(inputPaths, outputPaths)...) ||
		slices.Contains(inputPaths, "-") && isSameRegularFile(r.StatsPath, os.Stdin) ||
		slices.Contains(outputPaths, "-") && isSameRegularFile(r.StatsPath, os.Stdout) {
		return fmt.Errorf("invalid --stats value %q: it overlaps an input or output; use another path", r.StatsPath)
	}
	return nil
}

// CheckBinaryOutput fails if --stats would append its text to binary data on standard output.
func (r *Reporter) CheckBinaryOutput(outputPath string) error {
	if r.StatsPath == "-" && outputPath == "-" {
		return errors.New(`invalid --stats value "-": the output is standard output too; name a file`)
	}
	return nil
}

func isSameRegularFile(path string, file *os.File) bool {
	pathInfo, pathErr := os.Stat(path)
	fileInfo, fileErr := file.Stat()
	return pathErr == nil && fileErr == nil && fileInfo.Mode().IsRegular() && os.SameFile(pathInfo, fileInfo)
}

// Run calls work, which reports its progress to render unless that is nil. If work
// succeeds, Run prints the summary and writes the statistics.
func (r *Reporter) Run(
	ctx context.Context, job Job, work func(render func(sortengine.Progress)) (sortengine.Stats, error),
) (stats sortengine.Stats, err error) {
	var statsFile *commit.Output
	if r.StatsPath != "" { // opened first, so that an invalid path fails before the work
		target := commit.Target{Path: r.StatsPath, Writer: SelectStdout(r.StatsPath), Replace: true, NoSync: true}
		if statsFile, err = commit.Begin(ctx, job.FS, target); err != nil {
			return stats, err
		}
		defer statsFile.Discard()
	}
	if display := r.newDisplay(job); display == nil {
		stats, err = work(nil)
	} else {
		stats, err = work(display.render)
		r.finishDisplay(display, job, &stats, err)
	}
	if err != nil || statsFile == nil {
		return stats, err
	}
	text, err := json.MarshalIndent(stats, "", "  ")
	if err != nil {
		return stats, err
	}
	return stats, statsFile.CommitContent(append(text, '\n'))
}

// RunMeasured is Run for the work of [Measure].
func (r *Reporter) RunMeasured(
	ctx context.Context, job Job, work func(context.Context, *Measurement) (metrics.Stats, error),
) error {
	_, err := r.Run(ctx, job, func(render func(sortengine.Progress)) (sortengine.Stats, error) {
		return Measure(ctx, render, work)
	})
	return err
}

// newDisplay returns nil if no progress is to be shown.
func (r *Reporter) newDisplay(job Job) *progressDisplay {
	if r.progressMode == "never" {
		return nil
	}
	display := &progressDisplay{isCheck: job.Kind == CheckJob, startTime: time.Now()}
	if !job.WritesToStdout || !term.IsTerminal(int(os.Stdout.Fd())) {
		display.terminal = openStatusLine(os.Stderr)
	}
	switch {
	case display.terminal != nil:
	case r.progressMode == "always":
		display.log = os.Stderr
	default:
		return nil
	}
	return display
}

// finishDisplay removes the bar, and prints the summary unless the job failed with jobErr.
func (r *Reporter) finishDisplay(display *progressDisplay, job Job, stats *sortengine.Stats, jobErr error) {
	width := math.MaxInt
	if display.terminal != nil {
		display.terminal.clear()
		width = display.terminal.measureWidth()
	}
	if display.isVisible && jobErr == nil && !job.IsQuiet {
		fmt.Fprintln(os.Stderr, summary{
			program: r.command.Root().Name(), stats: stats, elapsed: time.Since(display.startTime),
			hasInput: job.Kind != GenerateJob, hasOutput: job.Kind != CheckJob, dropsRecords: job.DropsRecords,
		}.format(width))
	}
}

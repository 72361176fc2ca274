// Teravalidate checks that fixed-width records are in order.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/gensort"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/validate"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

func main() { cli.Main(newCommand, flagGroups) }

var flagGroups = []cli.FlagGroup{
	{Heading: "Record format and order", Flags: "record-size key reverse ignore-case"},
	{Heading: "Input", Flags: "recursive input-compression summaries"},
	{Heading: "Expected content", Flags: "input checksum"},
	{Heading: "Output", Flags: "quiet output force"},
	{Heading: "Resources, progress and statistics", Flags: "threads progress stats"},
	{Heading: "Clusters and S3", Flags: "spark spark-arg define no-sign-request"},
}

type commandFlags struct {
	order       validate.Order
	quiet       bool
	summaries   bool
	force       bool
	recursive   bool
	summaryPath string
	input       string
	checksum    *big.Int
	compression sortengine.Compression
	workers     int
	defines     cli.Defines
	reporter    cli.Reporter
	spark       cli.Spark
	fs          storage.FS
}

func newCommand() *cobra.Command {
	var s commandFlags
	cmd := &cobra.Command{
		Use:   "teravalidate [flags] PATH [REPORTDIR]",
		Short: "Check that fixed-width records are sorted",
		Long: `PATH is a file, a directory of part files, a quoted glob pattern, or - for
standard input. A report in the format of valsort goes to standard error. With
REPORTDIR, a report in the format of Hadoop's TeraValidate is written there too.

The exit code is 0 on success, 1 if the records are not sorted or do not match
--input or --checksum, and 2 on any other error.`,
		Example: `  teravalidate --input in out
  teravalidate -o part1.sum part1 && cat *.sum | teravalidate -s -
  teravalidate outdir reportdir`,
		Args: cli.RequireArgs(1, 2, "PATH and an optional REPORTDIR"),
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&s.quiet, "quiet", "q", false, "do not print the report")
	flags.BoolVarP(&s.order.IgnoreCase, "ignore-case", "i", false, "ignore the case of ASCII letters in keys")
	flags.StringVarP(&s.summaryPath, "output", "o", "", "write a valsort summary to `FILE`")
	flags.BoolVarP(&s.summaries, "summaries", "s", false, "read PATH as concatenated summaries from --output")
	flags.FuncP("threads", "t", "use at most `N` threads", cli.ParsePositive(&s.workers))
	flags.StringVar(&s.input, "input", "", "check that the record count and checksum equal those of `IN`")
	flags.Func("checksum", "check that the checksum equals `HEX`, as printed by teragen -c", s.setChecksum)
	flags.BoolVar(&s.force, "force", false, "replace an existing REPORTDIR")
	flags.BoolVar(&s.recursive, "recursive", false, "read subdirectories too")
	cli.AddCompressionFlag(cmd, &s.compression, "input-compression", "`CODEC`: compression of PATH and IN")
	cli.AddFixedFlags(cmd, &s.order.Fixed)
	s.spark.AddFlags(cmd, "read the records on the Spark cluster at `MASTER`")
	s.defines.AddFlag(cmd, "mapred.input.dir.recursive")
	s.reporter.AddFlags(cmd)
	cli.AddSparkTask(cmd, runSparkTask)
	return cmd
}

func (s *commandFlags) setChecksum(text string) error {
	checksum, ok := new(big.Int).SetString(strings.TrimPrefix(strings.TrimSpace(text), "0x"), 16)
	if !ok {
		return errors.New("expected a hexadecimal number, as printed by teragen -c")
	}
	s.checksum = checksum
	return nil
}

func runSparkTask(ctx context.Context, task validate.Task, resources cli.Resources) ([]validate.RangeSummary, error) {
	fsys, err := cli.OpenStorage(ctx, "", task.Inputs[0].Path)
	if err != nil {
		return nil, err
	}
	return task.Run(ctx, fsys, resources.Workers, resources.Memory)
}

func (s *commandFlags) run(cmd *cobra.Command, args []string) (err error) {
	ctx := cmd.Context()
	path := cli.TrimIOSuffixes(args[0])
	if s.fs, err = cli.OpenStorage(ctx, "", append(args, s.input, s.summaryPath, s.reporter.StatsPath)...); err != nil {
		return err
	}
	s.spark.Cores = s.workers
	if err := s.spark.Open(cmd, path, s.input); err != nil {
		return err
	}
	s.recursive = s.defines.ConsumeBool(cli.Recursive) || s.recursive
	s.defines.WarnIgnored(cmd)
	s.workers = cli.ConfigureWorkers(s.workers)
	if err := s.validatePaths(path, args[1:]); err != nil {
		return err
	}
	var report *validate.Report
	if len(args) == 2 {
		if report, err = validate.NewReport(ctx, s.fs, args[1], s.force); err != nil {
			return err
		}
		defer report.Close()
	}
	// A summary inside REPORTDIR has to wait for that directory's commit.
	var summaryOutput *commit.Output
	summaryTarget := commit.Target{Path: s.summaryPath, Writer: cli.SelectStdout(s.summaryPath), Replace: true}
	if s.summaryPath != "" && !source.IsAmong(s.summaryPath, args[1:]...) {
		if summaryOutput, err = commit.Begin(ctx, s.fs, summaryTarget); err != nil {
			return err
		}
		defer summaryOutput.Discard()
	}
	var summary validate.Summary
	var mismatch string
	err = s.reporter.RunMeasured(ctx, cli.Job{Kind: cli.CheckJob, FS: s.fs, IsQuiet: s.quiet},
		func(ctx context.Context, m *cli.Measurement) (_ metrics.Stats, err error) {
			summary, mismatch, err = s.validateRecords(ctx, m, path, report)
			recordCount := int64(summary.Records)
			size := recordCount * int64(s.order.Layout().Size)
			return metrics.Stats{Records: recordCount, Bytes: size, Workers: s.workers}, err
		})
	if errors.Is(err, sortengine.ErrMemory) { // not wrapped, since that would advise -S, which is not a flag here
		return errors.New(err.Error() + ", more than is available; pipe it through its decompressor")
	}
	if err == nil && report != nil {
		err = report.Commit(s.order, summary, mismatch)
	}
	if err != nil {
		return err
	}
	if summaryOutput != nil {
		err = summaryOutput.CommitContent(s.order.Marshal(summary))
	} else if s.summaryPath != "" {
		err = commit.WriteFile(ctx, s.fs, summaryTarget, s.order.Marshal(summary))
	}
	if err != nil {
		return err
	}
	if !s.quiet {
		summary.WriteReport(os.Stderr, mismatch)
	}
	if summary.Unordered > 0 || mismatch != "" {
		return cli.ErrValidationFailed
	}
	return nil
}

// validatePaths rejects invalid keys, and a report, summary or statistics path that would replace input data.
func (s *commandFlags) validatePaths(path string, reportDir []string) error {
	if s.summaries && len(reportDir) > 0 {
		return fmt.Errorf("--summaries cannot be combined with REPORTDIR %q, which needs the records", reportDir[0])
	}
	if _, err := s.order.Prepare(new(record.Job)); err != nil {
		return err
	}
	overlapsInput := func(outputPath string) bool {
		return source.IsAmong(outputPath, s.input) || source.IsAmong(outputPath, path) && !s.summaries
	}
	if overlapsInput(s.summaryPath) {
		return fmt.Errorf("invalid --output value %q: it overlaps the input; use another path", s.summaryPath)
	}
	err := cmp.Or(
		s.reporter.CheckStatsPath([]string{path, s.input}, append(slices.Clip(reportDir), s.summaryPath)...),
		s.reporter.CheckBinaryOutput(s.summaryPath))
	if err != nil {
		return err
	}
	for _, dir := range reportDir {
		if overlapsInput(dir) {
			return fmt.Errorf("invalid REPORTDIR %q: it overlaps the input; use another path", dir)
		}
		if validate.ContainsData(s.fs, dir) {
			return fmt.Errorf("invalid REPORTDIR %q: it contains data; "+
				"to compare two data sets, use --input UNSORTED SORTED", dir)
		}
	}
	return nil
}

// validateRecords summarizes the records at path, and describes how they differ from the expected ones.
func (s *commandFlags) validateRecords(
	ctx context.Context, m *cli.Measurement, path string, report *validate.Report,
) (summary validate.Summary, mismatch string, err error) {
	m.ExpectPasses(cli.StageValidate)
	var inputs, originalInputs []source.Input
	if !s.summaries {
		if inputs, err = s.findInputs(path); err != nil {
			return summary, "", err
		}
	}
	if s.input != "" {
		m.ExpectPasses(cli.StageValidate, cli.StageInput)
		if originalInputs, err = s.findOriginalInputs(); err != nil {
			return summary, "", err
		}
	}
	if s.summaries {
		summary, err = cli.ReadCancelable(ctx, func() (validate.Summary, error) {
			return s.mergeSummaries(path)
		})
	} else {
		summary, err = s.checkInputs(ctx, m, cli.StageValidate, inputs, report)
	}
	if err != nil {
		return summary, "", err
	}
	mismatch, err = s.describeMismatch(ctx, m, summary, originalInputs)
	return summary, mismatch, err
}

var standardInput = []source.Input{{Path: "-", Size: -1, Reader: os.Stdin}}

func (s *commandFlags) findInputs(path string) ([]source.Input, error) {
	if path == "-" {
		return slices.Clone(standardInput), nil
	}
	return validate.FindInputs(s.fs, path, s.recursive)
}

// findOriginalInputs lists --input as terasort did, which accepts an empty directory.
func (s *commandFlags) findOriginalInputs() ([]source.Input, error) {
	if s.input == "-" {
		return slices.Clone(standardInput), nil
	}
	return source.Find(s.fs, s.input, s.recursive)
}

func (s *commandFlags) checkInputs(
	ctx context.Context, m *cli.Measurement, stage metrics.Stage, inputs []source.Input, report *validate.Report,
) (validate.Summary, error) {
	for i := range inputs {
		inputs[i].Compression = s.compression
	}
	job := validate.Job{Order: s.order, Inputs: inputs, Workers: s.workers, Report: report, Progress: m.Done}
	total := source.Inputs(job.Inputs).StoredSize()
	if s.spark.IsEnabled() {
		runTasks := func(tasks []validate.Task) ([][]validate.RangeSummary, error) {
			return cli.RunSparkTasks[validate.Task, []validate.RangeSummary](
				ctx, &s.spark, m, stage, tasks, total)
		}
		return validate.CheckDistributed(ctx, s.fs, job, runTasks)
	}
	if _, hasPipe := source.Inputs(inputs).FindPipe(); hasPipe {
		total = 0
	}
	m.EnterStage(metrics.Progress{Stage: stage, Total: total})
	return validate.Check(ctx, s.fs, job)
}

func (s *commandFlags) mergeSummaries(path string) (summary validate.Summary, err error) {
	var r io.Reader = os.Stdin
	if path != "-" {
		f, err := storage.OpenReader(s.fs, path)
		if err != nil {
			return summary, err
		}
		defer f.Close()
		r = f
	}
	if summary, err = s.order.MergeSummaries(bufio.NewReader(r)); err != nil {
		return summary, fmt.Errorf("invalid --summaries input %q: %w", path, err)
	}
	return summary, nil
}

// describeMismatch returns how the records differ from --checksum or --input, or "".
func (s *commandFlags) describeMismatch(
	ctx context.Context, m *cli.Measurement, got validate.Summary, inputs []source.Input,
) (string, error) {
	if s.checksum != nil && s.checksum.Cmp(got.Checksum.Big()) != 0 {
		return fmt.Sprintf("the checksum differs from --checksum %x", s.checksum), nil
	}
	if s.input == "" {
		return "", nil
	}
	expected, err := s.checkInputs(ctx, m, cli.StageInput, inputs, nil)
	if err != nil || expected.Records == got.Records && expected.Checksum == got.Checksum {
		return "", err
	}
	return fmt.Sprintf("the records differ from --input %q, which has %d records with checksum %s",
		s.input, expected.Records, gensort.FormatChecksum(expected.Checksum)), nil
}

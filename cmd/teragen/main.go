// Teragen writes the records of the sort benchmark.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"os"

	"github.com/spf13/cobra"
	"lukechampine.com/uint128"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/gensort"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
)

func main() { cli.Main(newCommand, flagGroups) }

var flagGroups = []cli.FlagGroup{
	{Heading: "Records", Flags: "ascii skew begin hadoop"},
	{Heading: "Output", Flags: "parts force checksum"},
	{Heading: "Resources, progress and statistics", Flags: "threads progress stats"},
	{Heading: "Clusters and S3", Flags: "spark spark-arg define no-sign-request"},
}

// On Spark, a part has 1 GB by default, unless that exceeds source.MaxTasks parts.
const recordsPerTask = 10_000_000

type commandFlags struct {
	job      gensort.Job
	ascii    bool
	hadoop   bool
	force    bool
	defines  cli.Defines
	reporter cli.Reporter
	spark    cli.Spark
}

func newCommand() *cobra.Command {
	var s commandFlags
	cmd := &cobra.Command{
		Use:   "teragen [flags] COUNT OUT",
		Short: "Generate records for the sort benchmark",
		Long: `The records have 100 bytes each, and are identical to those of gensort or,
with --hadoop, of Hadoop's TeraGen.

COUNT is a record count (1000, 10m, 1b, 1t) or a total size (10GB, 1TB). OUT is
a file or an s3:// URL, which is replaced, or - for standard output.`,
		Example: `  teragen 10GB in
  teragen -a -c -b1000000 1m more.txt
  teragen --hadoop --parts 8 100m dir`,
		Args: cli.RequireArgs(2, 2, "COUNT and OUT"),
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&s.ascii, "ascii", "a", false, "generate printable ASCII records, one per line")
	flags.BoolVarP(&s.job.Skew, "skew", "s", false, "generate skewed keys, which often share a prefix")
	flags.BoolVarP(&s.job.Checksum, "checksum", "c", false, "print the records' checksum to standard error")
	flags.FuncP("begin", "b", "start at record number `N` (default 0)", func(text string) error {
		n, ok := new(big.Int).SetString(text, 10)
		if !ok || n.Sign() < 0 || n.BitLen() > 128 {
			return errors.New("expected a decimal integer from 0 to 2^128-1")
		}
		s.job.First = uint128.FromBig(n)
		return nil
	})
	flags.FuncP("threads", "t", "use at most `N` threads", cli.ParsePositive(&s.job.Workers))
	flags.Func("parts", "write OUT as a directory of `N` part files", cli.ParsePositive(&s.job.Parts))
	flags.BoolVar(&s.hadoop, "hadoop", false, "generate Hadoop TeraGen records; OUT is a directory")
	flags.BoolVar(&s.force, "force", false, "replace an existing job directory")
	s.spark.AddFlags(cmd, "generate the part files on the Spark cluster at `MASTER`")
	s.defines.AddFlag(cmd, cli.Maps)
	s.reporter.AddFlags(cmd)
	cli.AddSparkTask(cmd, runSparkTask)
	return cmd
}

func runSparkTask(ctx context.Context, task gensort.PartTask, resources cli.Resources) (gensort.PartResult, error) {
	fsys, err := cli.OpenStorage(ctx, "", task.FinalPath)
	if err != nil {
		return gensort.PartResult{}, err
	}
	return task.Run(ctx, fsys, min(resources.Workers, int(resources.Memory/gensort.WorkerMemory)))
}

func (s *commandFlags) run(cmd *cobra.Command, args []string) (err error) {
	job := &s.job
	if job.Count, err = cli.ParseCount(args[0], gensort.Size); err != nil {
		return err
	}
	if err := s.selectRecordVariant(); err != nil {
		return err
	}
	s.defines.WarnIgnored(cmd)
	path := cli.TrimIOSuffixes(args[1])
	if err := checkOutputName(path); err != nil && job.Parts == 0 {
		return err
	}
	if err := cmp.Or(s.reporter.CheckStatsPath(nil, path), s.reporter.CheckBinaryOutput(path)); err != nil {
		return err
	}
	if err := s.spark.Open(cmd, path); err != nil {
		return err
	}
	fsys, err := cli.OpenStorage(cmd.Context(), "", path, s.reporter.StatsPath)
	if err != nil {
		return err
	}
	job.Target = commit.Target{
		Path:      path,
		Writer:    cli.SelectStdout(path),
		Directory: job.Parts > 0,
		Replace:   s.force || job.Parts == 0,
	}
	var sum uint128.Uint128
	description := cli.Job{Kind: cli.GenerateJob, FS: fsys, WritesToStdout: job.Target.Writer != nil}
	err = s.reporter.RunMeasured(cmd.Context(), description,
		func(ctx context.Context, m *cli.Measurement) (_ metrics.Stats, err error) {
			sum, err = s.generateRecords(ctx, fsys, m)
			return s.collectStats(), err
		})
	if err == nil && job.Checksum {
		fmt.Fprintln(os.Stderr, gensort.FormatChecksum(sum))
	}
	return err
}

// checkOutputName rejects a file name whose extension implies a format other than uncompressed records.
func checkOutputName(path string) error {
	compression, err := codec.ByName(path)
	if unsupported, ok := errors.AsType[*codec.UnsupportedError](err); ok {
		return fmt.Errorf("invalid OUT %q: the extension implies %s, which teragen cannot write; use another name",
			path, unsupported.Describe())
	}
	if compression != codec.None {
		return fmt.Errorf("invalid OUT %q: the extension implies %s, but teragen does not compress; "+
			"use another name, or write to - and pipe that through a compressor", path, compression)
	}
	return nil
}

func (s *commandFlags) generateRecords(
	ctx context.Context, fsys storage.FS, m *cli.Measurement,
) (uint128.Uint128, error) {
	job := &s.job
	size := job.Count * gensort.Size
	m.ExpectPasses(cli.StageGenerate)
	s.spark.Cores = job.Workers
	if s.spark.IsEnabled() {
		runTasks := func(tasks []gensort.PartTask) ([]gensort.PartResult, error) {
			return cli.RunSparkTasks[gensort.PartTask, gensort.PartResult](
				ctx, &s.spark, m, cli.StageGenerate, tasks, size)
		}
		return gensort.GenerateDistributed(ctx, fsys, *job, runTasks)
	}
	job.Workers = cli.ConfigureWorkers(job.Workers)
	job.Progress = m.Done
	m.EnterStage(metrics.Progress{Stage: cli.StageGenerate, Total: size})
	return gensort.Generate(ctx, fsys, *job)
}

func (s *commandFlags) collectStats() metrics.Stats {
	job := &s.job
	stats := metrics.Stats{RecordsOut: job.Count, Bytes: job.Count * gensort.Size, Workers: job.Workers}
	partCount := max(1, job.Parts)
	for part := range partCount {
		start := gensort.ComputePartStart(job.Count, part, partCount)
		end := gensort.ComputePartStart(job.Count, part+1, partCount)
		stats.PartSizes = append(stats.PartSizes, (end-start)*gensort.Size)
	}
	return stats
}

func (s *commandFlags) selectRecordVariant() error {
	job := &s.job
	hadoop := s.hadoop || s.defines != nil
	if err := s.defines.ConsumeCount(cli.Maps, &job.Parts); err != nil {
		return err
	}
	if s.spark.IsEnabled() && job.Parts == 0 {
		job.Parts = int(min((job.Count-1)/recordsPerTask+1, source.MaxTasks))
	}
	switch {
	case job.Parts > commit.MaxPartitions:
		return fmt.Errorf("invalid --parts value %d: must be at most %d", job.Parts, commit.MaxPartitions)
	case hadoop && (s.ascii || job.Skew):
		return errors.New("--ascii and --skew cannot be combined with --hadoop or -D; " +
			"for a directory of gensort records, use --parts alone")
	case hadoop:
		job.Variant = gensort.Hadoop
		job.Parts = cmp.Or(job.Parts, 1)
	case s.ascii:
		job.Variant = gensort.ASCII
	}
	return nil
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine"
)

// resourceFlags are the flags for the resources and statistics of one process.
type resourceFlags struct {
	opts     sortengine.Options
	fs       storage.FS // the file system of opts.Storage
	memory   string
	reporter cli.Reporter
	// auxiliaryBytes is the memory that the --order-from lists occupy.
	auxiliaryBytes int64
	// stats are those of the finished job.
	stats sortengine.Stats
}

var spillCodecNames = []string{"auto", "none", "s2", "zstd"}

func (r *resourceFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&r.memory, "memory", "S", "",
		"`SIZE`: memory limit of the whole process, such as 2G, 512MiB or 25%")
	flags.StringVar(&r.memory, "buffer-size", "", "`SIZE`: alias of --memory")
	flags.StringArrayVarP(&r.opts.TempDirs, "temporary-directory", "T", nil,
		"write temporary files to `DIR`; repeatable")
	flags.Func("parallel", "use at most `N` workers (default: one per core)", cli.ParsePositive(&r.opts.Parallel))
	flags.Func("spill-compression",
		"`CODEC`: compression of temporary files: auto (default: if the disk is slow or nearly full), none, s2 or zstd",
		r.setSpillCompression)
	cli.RegisterCompletions(cmd, "spill-compression", spillCodecNames...)
	r.reporter.AddFlags(cmd)
}

func (r *resourceFlags) setSpillCompression(name string) error {
	switch {
	case name == "auto" || name == "":
		r.opts.SpillCompression = sortengine.Auto
	case slices.Contains(spillCodecNames, name):
		r.opts.SpillCompression = sortengine.Compression(name)
	default:
		return errors.New("expected auto, none, s2 or zstd")
	}
	return nil
}

// open converts the flags to options, and opens the storage for paths.
func (r *resourceFlags) open(ctx context.Context, paths []string) error {
	limit, err := cli.ParseMemory(r.memory)
	if err != nil {
		return err
	}
	r.opts.Memory = cli.ComputeBufferMemory(limit) - r.auxiliaryBytes
	r.opts.MaxRecord = int(limit / 16)
	// Each thread's garbage and stacks count against the limit: allow one thread per 8 MiB.
	threads := int(limit >> 23)
	if r.opts.Parallel > 0 {
		threads = min(threads, r.opts.Parallel)
	}
	r.opts.Parallel = cli.ConfigureWorkers(threads)
	r.opts.Memory -= int64(max(0, r.opts.Parallel-2)) * (256 << 10)
	if percent := 25 + limit>>24; percent < 100 {
		debug.SetGCPercent(int(percent))
	}
	if limit <= 256<<20 { // a larger limit leaves enough for all of the code
		cli.ReleaseCodePages()
	}
	var tempDir string
	if len(r.opts.TempDirs) > 0 {
		tempDir = r.opts.TempDirs[0]
	}
	paths = append(paths, r.opts.WorkDir, r.opts.Rejects.Path, r.reporter.StatsPath)
	if slices.ContainsFunc(paths, storage.IsURL) {
		r.opts.Memory -= cli.RequestOverhead
	}
	cli.TuneForDiskIO(paths)
	r.fs, err = cli.OpenStorage(ctx, tempDir, paths...)
	r.opts.Storage = storage.AsStorage(r.fs)
	return err
}

// runWithStats runs a sort, a check or a task, displays its progress and writes its statistics.
func (r *resourceFlags) runWithStats(ctx context.Context, job cli.Job, work func() (sortengine.Stats, error)) error {
	job.FS = r.fs
	stats, err := r.reporter.Run(ctx, job, func(render func(sortengine.Progress)) (sortengine.Stats, error) {
		r.opts.Progress = render
		return work()
	})
	if err == nil {
		r.stats = stats
		printNotes(&stats, r.opts.Rejects.Path)
	}
	return err
}

// sortFlags are the flags of every sort.
type sortFlags struct {
	resourceFlags
	splitsPath        string
	printSplits       bool
	plan              bool
	simplePartitioner bool
	// auxiliaryPaths are the files that flags of the subcommand read.
	auxiliaryPaths []string
	defines        cli.Defines
	spark          cli.Spark
	// sortFunc and stdout, if set, replace sortengine.Sort and os.Stdout.
	sortFunc sortFunc
	stdout   io.Writer
}

type sortFunc func(context.Context, sortengine.Output, []sortengine.Input, sortengine.Options) (sortengine.Stats, error)

// addOperationFlags adds the flags that select or reorder the records of one input.
func (s *sortFlags) addOperationFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	o := &s.opts
	flags.BoolVarP(&o.Unique, "unique", "u", false, "write only the first record of each key")
	flags.Func("top", "write only the first `N` records of each group; requires --group-by",
		cli.ParseAtLeast(1, func(n int) { o.Top = int64(n) }))
	flags.BoolVar(&o.Duplicates, "duplicates", false, "write only the groups, or else keys, with several records")
	flags.BoolVar(&o.KeepOrder, "keep-order", false, "write the result of -u, --top or --duplicates in input order")
	flags.BoolVar(&o.Shuffle, "shuffle", false, "write the records in a random order")
	flags.Func("seed", "`N`: seed for --shuffle (default: random)", func(text string) error {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return errors.New("expected an integer from 0 to 18446744073709551615")
		}
		o.Seed = &seed
		return nil
	})
	flags.BoolVar(&o.Verify, "verify", false, "check with a hash that the records written are the records read")
}

func (s *sortFlags) addPartitionByFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&s.opts.PartitionBy, "partition-by", nil,
		"write a directory with a subdirectory `NAME`=value for each value of that column; repeatable")
}

// hasLayout reports whether the records and their sizes decide the files of the output.
func (s *sortFlags) hasLayout() bool { return s.opts.PartitionBy != nil || s.opts.MaxFileSize > 0 }

func (s *sortFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	o := &s.opts
	flags.SortFlags = false
	flags.Func("reducers", "write a directory of `R` part files, each with one key range",
		cli.ParsePositive(&o.Reducers))
	flags.BoolVar(&s.printSplits, "print-splits", false, "print the split keys for --reducers instead of sorting")
	flags.StringVar(&s.splitsPath, "splits", "", "partition the output at the split keys in `FILE`")
	flags.Func("max-file-size", "write a directory of files with at most `SIZE` bytes each, such as 128MiB",
		func(text string) (err error) {
			o.MaxFileSize, err = cli.ParseFileSize(text)
			return err
		})
	flags.BoolVar(&o.Recursive, "recursive", false, "read subdirectories too")
	flags.BoolVar(&o.Force, "force", false, "replace an existing output file or job directory")
	addCompressionFlags(cmd, o)
	flags.BoolVar(&o.NoSync, "no-sync", false, "do not sync the output to disk")
	flags.StringVar(&o.WorkDir, "work-dir", "", "store finished tasks in `DIR`; rerun the command to resume")
	flags.BoolVar(&s.plan, "plan", false, "only write the plan to --work-dir, for 'terasort task'")
	s.spark.AddFlags(cmd, "run the tasks on the Spark cluster at `MASTER`; requires --work-dir")
	s.defines.AddFlag(cmd, cli.Reduces)
	s.resourceFlags.addFlags(cmd)
}

func (s *sortFlags) open(cmd *cobra.Command, inputPaths []string, outputPath string) (err error) {
	o := &s.opts
	paths := append(slices.Clip(inputPaths), outputPath)
	if s.defines != nil && s.splitsPath == "" && !cmd.HasParent() {
		o.Reducers = max(o.Reducers, 1)
	}
	if err := s.defines.ConsumeCount(cli.Reduces, &o.Reducers); err != nil {
		return err
	}
	o.Recursive = s.defines.ConsumeBool(cli.Recursive) || o.Recursive
	s.simplePartitioner = !cmd.HasParent() && s.defines.ConsumeBool(cli.SimplePartitioner)
	s.defines.WarnIgnored(cmd)
	if err := s.validateMode(cmd); err != nil {
		return err
	}
	inputPaths = slices.Concat(inputPaths, s.auxiliaryPaths, []string{s.splitsPath})
	if err := s.reporter.CheckStatsPath(inputPaths, outputPath, o.Rejects.Path); err != nil {
		return err
	}
	if err := s.openSpark(cmd, paths); err != nil {
		return err
	}
	if err := s.resourceFlags.open(cmd.Context(), append(paths, s.splitsPath)); err != nil || s.splitsPath == "" {
		return err
	}
	o.Splits, err = cli.ReadCancelable(cmd.Context(), s.readSplitPoints)
	return err
}

func buildInputs(paths []string) []sortengine.Input {
	all := sortengine.Files(paths...)
	if first := slices.Index(paths, "-"); first >= 0 {
		all[first].Reader = os.Stdin
	}
	// A repeated "-" would read nothing, since standard input is then at EOF.
	return slices.DeleteFunc(all, func(in sortengine.Input) bool { return in.Path == "-" && in.Reader == nil })
}

// runSort sorts paths into outPath, or only prints the split keys or writes the plan.
func (s *sortFlags) runSort(ctx context.Context, outPath string, paths []string) error {
	outputPaths := []string{outPath, s.reporter.StatsPath}
	if s.printSplits || s.plan {
		outputPaths = []string{"-"}
	}
	if err := cli.CheckStandardStreams(paths, outputPaths...); err != nil {
		return err
	}
	out := sortengine.Output{Path: outPath, Writer: cli.SelectStdout(outPath)}
	in := buildInputs(paths)
	switch {
	case s.printSplits:
		return printSplitKeys(ctx, in, s.opts)
	case s.plan && out.Writer != nil:
		return errors.New(`--plan cannot be combined with output "-" (standard output); name a file or a directory`)
	case s.plan:
		tasks, err := sortengine.Plan(ctx, out, in, s.opts)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(tasks)
	}
	if s.spark.IsEnabled() {
		s.sortFunc = s.sortOnSpark
	} else if s.sortFunc == nil {
		s.sortFunc = sortengine.Sort
	}
	if s.stdout != nil {
		out.Writer = s.stdout
	}
	job := cli.Job{WritesToStdout: out.Writer != nil, DropsRecords: s.selectsRecords()}
	return s.runWithStats(ctx, job, func() (sortengine.Stats, error) {
		return s.sortFunc(ctx, out, in, s.opts)
	})
}

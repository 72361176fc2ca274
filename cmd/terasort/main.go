// Terasort sorts files that are larger than memory.
package main

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/sortengine/record"
)

func main() {
	if isInvokedAsSort() {
		cli.Main(newStandInCommand, flagGroups)
	}
	cli.Main(newCommand, flagGroups)
}

func newCommand() *cobra.Command {
	var s textFlags
	var format record.Fixed
	cmd := &cobra.Command{
		Use:   "terasort [flags] IN... OUT",
		Short: "Sort files that are larger than memory",
		Long: `The commands lines, csv, jsonl and parquet sort those formats, and join and diff
compare two inputs. Without a command, terasort sorts fixed-width binary
records: by default 100 bytes each, with a 10-byte key. The flags below apply to
that form.

IN is a file, a directory, a quoted glob pattern, an s3:// URL, or - for standard
input. OUT is a file, an s3:// URL, or - for standard output. OUT is a directory
of part files if an IN is a directory, or with --reducers, --splits or -D. With
-o, all arguments are inputs, as for text.`,
		Example: `  terasort lines -o sorted.txt big.txt            # lines of text
  terasort csv -k population:desc cities.csv      # CSV rows, by a column
  terasort jsonl -k user.id events.jsonl.zst      # JSON Lines, by a field
  terasort parquet -k time -o out.parquet in/     # Parquet rows, by a column
  terasort -S 1GiB in out                         # 100-byte records
  terasort --record-size 16 -k 0:8:uintle in out  # other binary records
  terasort -m -o out sorted1 sorted2              # a merge of sorted files
  terasort --reducers 16 'logs/*.dat' outdir      # 16 ordered part files
  terasort --work-dir work in out                 # a resumable sort`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case s.output != "":
				return nil
			case s.printSplits:
				return cli.RequireArgs(1, math.MaxInt, "IN alone with --print-splits")(cmd, args)
			}
			return cli.RequireArgs(2, math.MaxInt, "IN and OUT (for text, use 'terasort lines')")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return s.runFixed(cmd, args, format) },
	}
	cli.AddFixedFlags(cmd, &format)
	cmd.Flags().Func("group-by", groupByUsage, cli.ParseInto(&format.GroupBy, record.ParseField))
	s.addRejectsFlag(cmd)
	s.addOperationFlags(cmd)
	s.addMergeFlag(cmd)
	s.addOutputFlags(cmd)
	cmd.Flags().Lookup("output").Usage = "write to `FILE` instead of OUT; FILE is replaced and may be an input"
	cmd.AddCommand(
		newLinesCommand(), newCSVCommand(), newJSONLCommand(), newParquetCommand(),
		newJoinCommand(), newDiffCommand(), newTaskCommand(),
	)
	return cmd
}

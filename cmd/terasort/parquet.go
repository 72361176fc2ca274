package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/sortengine/parquet"
)

func newParquetCommand() *cobra.Command {
	var t textFlags
	var f parquet.Format
	cmd := &cobra.Command{
		Use:   "parquet [flags] [FILE...]",
		Short: "Sort the rows of Parquet files by columns",
		Long: `A key is a column name, with dots for the fields of structs, and has the type in
the schema. Nulls come last, and NaN is above every number. Without a key, every
column is one. All values and the schema are kept, and the output has statistics
and a page index, with which readers can skip data.

` + fileArgumentHelp,
		Example: `  terasort parquet -k user_id -k time:desc -o sorted.parquet events.parquet
  terasort parquet -k time --partition-by country -o by-country events.parquet
  terasort parquet --hilbert -k user_id -k time -o clustered.parquet events.parquet`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			writesOutput := !t.check && !t.checkQuiet && !t.printSplits
			if writesOutput && t.output == "" && term.IsTerminal(int(os.Stdout.Fd())) {
				return errors.New("standard output is a terminal, and Parquet is binary; add -o FILE")
			}
			t.opts.Format = f
			return t.run(cmd, paths)
		},
	}
	addParquetFlags(cmd, &f)
	flags := cmd.Flags()
	flags.Func("group-by", groupByUsage, cli.ParseInto(&f.GroupBy, parseParquetKey))
	flags.BoolVar(&f.Hilbert, "hilbert", false,
		"order along a Hilbert curve over all keys, so that readers can skip data by each")
	t.addPartitionByFlag(cmd)
	t.addFlags(cmd)
	flags.Lookup("output-compression").Usage =
		"`CODEC`: compression of the pages: none, snappy, gzip, zstd or lz4 (default: that of the first input)"
	flags.Lookup("compression-level").Usage = "`N`: compression level of the pages: gzip 1-9, zstd 1-22, lz4 1-12"
	flags.Lookup("input-compression").Hidden = true
	return cmd
}

func parseParquetKey(spec string) (parquet.Key, error) { return parquet.ParseKey(spec), nil }

// addParquetFlags adds the flags that a join has too.
func addParquetFlags(cmd *cobra.Command, f *parquet.Format) {
	flags := cmd.Flags()
	flags.FuncP("key", "k", "`NAME[:desc]`: sort key; repeatable", cli.ParseInto(&f.Keys, parseParquetKey))
	flags.BoolVarP(&f.Reverse, "reverse", "r", false, "reverse the order; nulls stay last")
	flags.Func("row-group-size", "`ROWS` in each Parquet row group (default: 122880, fewer for wide rows)",
		cli.ParseAtLeast(1, func(n int) { f.RowGroupSize = int64(n) }))
	flags.Func("bloom-filter",
		"write a Parquet bloom filter for column `NAME`, or none for ''; repeatable (default: as in the input)",
		func(name string) error {
			if f.BloomFilters = append([]string{}, f.BloomFilters...); name != "" {
				f.BloomFilters = append(f.BloomFilters, name)
			}
			return nil
		})
}

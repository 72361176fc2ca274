package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/sortengine/record"
)

// columnSettings are the fields that record.CSV and record.JSONL have in common.
type columnSettings struct {
	keys, groupBy  *[]record.Column
	reverse, count *bool
	values         valueSettings
}

func (c columnSettings) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	const keyUsage = "`NAME[:TYPE][:desc]`: sort key; repeatable. TYPE is " + column.TypeNames
	parseColumn := func(spec string) (record.Column, error) { return record.ParseColumn(spec), nil }
	flags.FuncP("key", "k", keyUsage, cli.ParseInto(c.keys, parseColumn))
	flags.Func("group-by", groupByUsage, cli.ParseInto(c.groupBy, parseColumn))
	flags.BoolVar(c.count, "count", false, "write one record per group, or else key, with its values and its count")
	flags.BoolVarP(c.reverse, "reverse", "r", false, "reverse the order; missing values stay last")
	c.values.addFlags(cmd)
}

func parseByte(b *byte) func(string) error {
	return func(text string) error {
		if text == `\t` || text == "tab" {
			text = "\t"
		}
		if len(text) != 1 {
			return errors.New(`expected one byte, \t or tab`)
		}
		*b = text[0]
		return nil
	}
}

func newCSVCommand() *cobra.Command {
	var t textFlags
	var f record.CSV
	cmd := &cobra.Command{
		Use:        "csv [flags] [FILE...]",
		SuggestFor: []string{"cvs"},
		Short:      "Sort the rows of CSV files by columns",
		Long: `A key is a column name, or a column number counted from 1. Without a TYPE, a
column sorts as numbers or dates if most of its values have that type, and its
other values follow in byte order. The header is written first, and rows are
written unchanged.

` + fileArgumentHelp,
		Example: `  terasort csv -k country -k population:desc cities.csv
  terasort csv --group-by user_id -k updated_at:desc --top 1 users.csv
  terasort csv -k 3:date --date-order dmy -o sorted.csv.gz export.csv`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			t.opts.Format = f
			return t.run(cmd, paths)
		},
	}
	addCSVFlags(cmd, &f)
	t.addPartitionByFlag(cmd)
	t.addRejectsFlag(cmd)
	t.addFlags(cmd)
	return cmd
}

func addCSVFlags(cmd *cobra.Command, f *record.CSV) {
	values := valueSettings{&f.Nulls, &f.DateOrder, &f.DateFormat, &f.Locale}
	columnSettings{&f.Keys, &f.GroupBy, &f.Reverse, &f.Count, values}.addFlags(cmd)
	flags := cmd.Flags()
	flags.FuncP("field-separator", "t",
		"`SEP`: field separator (default: detected among comma, semicolon, tab and |)", parseByte(&f.Separator))
	flags.Func("quote", "`CHAR`: quote character, or none (default \")", func(text string) error {
		f.Quote = 0
		f.NoQuote = text == "none"
		if f.NoQuote {
			return nil
		}
		return parseByte(&f.Quote)(text)
	})
	flags.Func("escape", "`CHAR`: escape character (default: backslash, if detected)", parseByte(&f.Escape))
	flags.BoolVar(&f.NoHeader, "no-header", false, "treat the first row as data")
	flags.BoolVar(&f.Header, "header", false, "treat the first row as the header, even if it has numbers or dates")
	flags.StringArrayVar(&f.Comments, "comment", nil, commentUsage)
	flags.Func("skip", "copy the `N` lines above the header to the output unsorted",
		cli.ParseAtLeast(0, func(n int) { f.Skip = &n }))
	addDecimalFlag(cmd, &f.Decimal)
	flags.StringVar(&f.Encoding, "encoding", "",
		"`CHARSET`: encoding of files without a byte order mark, such as windows-1252")
}

func newJSONLCommand() *cobra.Command {
	var t textFlags
	var f record.JSONL
	cmd := &cobra.Command{
		Use:        "jsonl [flags] [FILE...]",
		SuggestFor: []string{"ndjson"},
		Short:      "Sort JSON Lines by fields",
		Long: `A key is the dotted path of a field. Without a TYPE, a field sorts as numbers
or dates if most of its values have that type, and otherwise in the order false,
true, numbers, strings. Lines are written unchanged.

` + fileArgumentHelp,
		Example: `  terasort jsonl -k user.id -k time:date events.jsonl.zst`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			t.opts.Format = f
			return t.run(cmd, paths)
		},
	}
	addJSONLFlags(cmd, &f)
	t.addPartitionByFlag(cmd)
	t.addRejectsFlag(cmd)
	t.addFlags(cmd)
	return cmd
}

func addJSONLFlags(cmd *cobra.Command, f *record.JSONL) {
	values := valueSettings{&f.Nulls, &f.DateOrder, &f.DateFormat, &f.Locale}
	columnSettings{&f.Keys, &f.GroupBy, &f.Reverse, &f.Count, values}.addFlags(cmd)
}

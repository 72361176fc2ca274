package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// joinFlags are the flags of join and diff.
type joinFlags struct {
	textFlags
	formats  joinFormats
	joinType record.JoinType
}

const joinArgumentHelp = `Each input is a file, a directory, a quoted glob pattern, an s3:// URL, or - for
standard input, and need not be sorted. The format comes from --format or the
file extensions, and has the flags of the command of that name.`

var joinTypeNames = []string{"inner", "left", "right", "full", "semi", "anti"}

func newJoinCommand() *cobra.Command {
	var j joinFlags
	cmd := &cobra.Command{
		Use:   "join [flags] LEFT RIGHT",
		Short: "Match the records of two inputs by key",
		Long: `The output is ordered by key, and then by left and right input order. Null keys
match nothing. semi and anti write left records unchanged. The other types write
the left columns and the right's other columns for csv, {"left":...,"right":...}
for jsonl, and the output of GNU join for lines; parquet has only semi and anti.

` + joinArgumentHelp,
		Example: `  terasort join -k user_id --right-key id orders.csv users.csv
  terasort join --type anti --format lines urls.txt seen.txt`,
		Args: cli.RequireArgs(2, 2, "LEFT and RIGHT"),
		RunE: j.run,
	}
	typeList := strings.Join(joinTypeNames, ", ")
	cmd.Flags().Func("type", "`TYPE`: one of "+typeList+" (default inner)", func(name string) error {
		if !slices.Contains(joinTypeNames, name) {
			return errors.New("expected one of " + typeList)
		}
		j.joinType = record.JoinType(name)
		return nil
	})
	cli.RegisterCompletions(cmd, "type", joinTypeNames...)
	j.addFlags(cmd)
	return cmd
}

func newDiffCommand() *cobra.Command {
	j := joinFlags{joinType: record.Diff}
	cmd := &cobra.Command{
		Use:   "diff [flags] OLD NEW",
		Short: "Write the records that differ between two inputs, in any order",
		Long: `Within a key, identical records cancel, and the rest pair up as before and after,
or are removed or added. Without -k, the whole record is the key. CSV rows compare
by their values, matched by column name. The exit code is 1 if anything differs.

` + joinArgumentHelp,
		Example: `  terasort diff -k id monday.csv tuesday.csv.gz`,
		Args:    cli.RequireArgs(2, 2, "OLD and NEW"),
		RunE:    j.run,
	}
	j.addFlags(cmd)
	return cmd
}

func (j *joinFlags) addFlags(cmd *cobra.Command) {
	j.formats.addFlags(cmd)
	j.addRejectsFlag(cmd)
	j.addOutputFlags(cmd)
}

func (j *joinFlags) run(cmd *cobra.Command, paths []string) error {
	if paths[0] == "-" && paths[1] == "-" {
		return errors.New(`only one input can be "-" (standard input)`)
	}
	left, right, err := j.formats.selectSides(paths)
	if err != nil {
		return err
	}
	j.opts.Format = record.Join{Left: left, Right: right, Type: j.joinType}
	if err := j.textFlags.run(cmd, paths); err != nil {
		return err
	}
	outcomes := j.stats.Outcomes
	if outcomes[sortengine.Added]+outcomes[sortengine.Removed]+outcomes[sortengine.Changed] > 0 {
		return cli.ErrValidationFailed
	}
	return nil
}

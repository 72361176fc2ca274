package main

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/sortengine/parquet"
	"github.com/terasort/terasort/sortengine/record"
)

// joinFormats takes the flags of all text formats, since a join knows its format only after parsing.
type joinFormats struct {
	name      string
	rightKeys []string
	lines     linesFlags
	csv       record.CSV
	jsonl     record.JSONL
	parquet   parquet.Format
	// flagErrors has, by format name, the first flag that the format does not accept.
	flagErrors map[string]error
}

var formatNames = []string{"csv", "jsonl", "lines", "parquet"}

const formatList = "csv, jsonl, lines or parquet"

// joinFormatFlags are the flags of the formats that apply to a join.
var joinFormatFlags = strings.Fields(`key reverse null date-order date-format decimal numeric-sort general-numeric-sort
	version-sort ignore-case field-separator zero-terminated quote escape header no-header skip comment encoding
	locale row-group-size bloom-filter`)

var formatsByExtension = map[string]string{
	".csv":     "csv",
	".tsv":     "csv",
	".jsonl":   "jsonl",
	".ndjson":  "jsonl",
	".json":    "jsonl",
	".txt":     "lines",
	".log":     "lines",
	".parquet": "parquet",
}

func (f *joinFormats) addFlags(cmd *cobra.Command) {
	commands := map[string]*cobra.Command{"csv": {}, "jsonl": {}, "lines": {}, "parquet": {}}
	addCSVFlags(commands["csv"], &f.csv)
	addJSONLFlags(commands["jsonl"], &f.jsonl)
	f.lines.addFormatFlags(commands["lines"])
	addParquetFlags(commands["parquet"], &f.parquet)
	f.flagErrors = map[string]error{}
	flags := cmd.Flags()
	for _, name := range joinFormatFlags {
		original := cmp.Or(commands["csv"].Flags().Lookup(name), commands["lines"].Flags().Lookup(name),
			commands["parquet"].Flags().Lookup(name))
		forward := func(value string) error {
			for format, command := range commands {
				f.flagErrors[format] = cmp.Or(f.flagErrors[format], setFormatFlag(command, format, name, value))
			}
			return nil
		}
		if original.NoOptDefVal != "" {
			flags.BoolFuncP(name, original.Shorthand, original.Usage, forward)
		} else {
			flags.FuncP(name, original.Shorthand, original.Usage, forward)
		}
	}
	flags.Lookup("key").Usage = "`KEY`: NAME[:TYPE][:desc] for tables, a field number for lines; repeatable"
	flags.Lookup("header").Usage = "treat the first row or line as the header; for N lines, write --header=N"
	flags.StringArrayVar(&f.rightKeys, "right-key", nil, "`KEY` of the second input, if it differs from -k; repeatable")
	flags.Func("format", "`FORMAT`: "+formatList+" (default: by the file extensions)", func(name string) error {
		if !slices.Contains(formatNames, name) {
			return errors.New("expected " + formatList)
		}
		f.name = name
		return nil
	})
	cli.RegisterCompletions(cmd, "format", formatNames...)
}

func setFormatFlag(cmd *cobra.Command, format, name, value string) error {
	if cmd.Flags().Lookup(name) == nil {
		return fmt.Errorf("--%s does not apply to the format %s", name, format)
	}
	if format == "lines" && name == "header" && value == "true" {
		value = "1"
	}
	return cmd.Flags().Set(name, value)
}

// detectFormat returns the name of the format that the extension of a path implies, or "".
func detectFormat(inputPath string) string {
	if compression, _ := codec.ByName(inputPath); compression.IsCodec() {
		inputPath = strings.TrimSuffix(inputPath, path.Ext(inputPath))
	}
	return formatsByExtension[strings.ToLower(path.Ext(inputPath))]
}

// selectSides returns the formats of the two inputs.
func (f *joinFormats) selectSides(paths []string) (left, right record.Format, _ error) {
	leftName := detectFormat(paths[0])
	rightName := detectFormat(paths[1])
	name := cmp.Or(f.name, leftName, rightName)
	if name == "" || f.name == "" && name != cmp.Or(rightName, name) {
		return nil, nil, fmt.Errorf(
			"the extensions of %q and %q do not name one format; add --format "+formatList,
			paths[0],
			paths[1],
		)
	}
	if err := f.flagErrors[name]; err != nil {
		return nil, nil, err
	}
	rightCSV := f.csv
	rightJSONL := f.jsonl
	rightLines := f.lines.format
	var rightParquet parquet.Format
	rightCSV.Keys = nil
	rightLines.Keys = nil
	for _, spec := range f.rightKeys {
		lineKey, err := record.ParseLineKey(spec)
		if err != nil && name == "lines" {
			return nil, nil, fmt.Errorf("invalid --right-key %q: %w", spec, err)
		}
		rightLines.Keys = append(rightLines.Keys, lineKey)
		rightParquet.Keys = append(rightParquet.Keys, parquet.ParseKey(spec))
		rightCSV.Keys = append(rightCSV.Keys, record.ParseColumn(spec))
	}
	rightJSONL.Keys = rightCSV.Keys
	switch name {
	case "csv":
		return f.csv, rightCSV, nil
	case "parquet":
		return f.parquet, rightParquet, nil
	case "jsonl":
		return f.jsonl, rightJSONL, nil
	}
	return f.lines.format, rightLines, nil
}

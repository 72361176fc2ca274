package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/sortengine/record"
)

type linesFlags struct {
	textFlags
	format           record.Lines
	orderSpecs       []string
	fileListPath     string
	randomSourcePath string
	debug            bool
	// isStandIn is set if the program runs as sort.
	isStandIn bool
}

// orderings are GNU sort's ordering flags. sortValue is the equivalent value of --sort, if any.
var orderings = []struct{ shorthand, name, sortValue, usage string }{
	{"b", "ignore-leading-blanks", "", "ignore leading blanks"},
	{"d", "dictionary-order", "", "compare only blanks, letters and digits"},
	{"f", "ignore-case", "", "compare lower case as upper case"},
	{"g", "general-numeric-sort", "general-numeric", "compare floating-point numbers"},
	{"h", "human-numeric-sort", "human-numeric", "compare sizes such as 2K and 1G"},
	{"i", "ignore-nonprinting", "", "compare only printable characters"},
	{"M", "month-sort", "month", "compare month names, JAN to DEC"},
	{"n", "numeric-sort", "numeric", "compare decimal numbers"},
	{"R", "random-sort", "random", "shuffle, with equal keys adjacent"},
	{"r", "reverse", "", "reverse the order"},
	{"V", "version-sort", "version", "compare version numbers"},
}

const sortValues = "general-numeric, human-numeric, month, numeric, random or version"

func newLinesCommand() *cobra.Command { return new(linesFlags).newCommand() }

const gnuKeyUsage = "`F[.C][OPTS][,F[.C][OPTS]]`: start and end of a sort key; repeatable. " +
	"F is a field and C a character, counted from 1; OPTS are ordering flags, as in -k2,2nr"

func (l *linesFlags) newCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "lines [flags] [FILE...]",
		SuggestFor: []string{"text", "sort"},
		Short:      "Sort lines of text, as LC_ALL=C sort does",
		Long:       `The flags and the order are those of GNU sort in the C locale. ` + fileArgumentHelp,
		Example: `  terasort lines -o sorted.txt big.txt
  terasort lines -k1,1 -k2,2n regions.bed
  terasort lines --locale sv names.txt
  terasort lines --record-start '^\d{4}-' -s -k1:date app.log app.log.1.gz
  terasort lines --count words.txt.gz | terasort lines -rn --head 10
  terasort lines --comment '#' --order-from 1:ref.fa.fai -k1,1 -k2,2n \
    -o out.vcf.gz in.vcf`,
		RunE: l.run,
	}
	l.addFormatFlags(cmd)
	l.addRejectsFlag(cmd)
	l.addFlags(cmd)
	cmd.Flags().Bool("help", false, "print this help and exit") // without a shorthand: -h is an ordering
	allowAbbreviations(cmd.Flags())
	return cmd
}

func (l *linesFlags) addFormatFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	f := &l.format
	for _, o := range orderings {
		flags.BoolFuncP(o.name, o.shorthand, o.usage, func(value string) error {
			if value != "true" {
				return errors.New("expected no value")
			}
			f.Ordering |= record.OrderingOf(o.shorthand[0])
			return nil
		})
	}
	flags.Func("sort", "`NAME`: select an ordering by name: "+sortValues, func(value string) error {
		for _, o := range orderings {
			if value != "" && strings.HasPrefix(o.sortValue, value) {
				return flags.Set(o.name, "true")
			}
		}
		return errors.New("expected " + sortValues)
	})
	const keyUsage = gnuKeyUsage + ". F1[,F2]:TYPE[:desc] reads the fields as a TYPE: " + column.TypeNames
	flags.FuncP("key", "k", keyUsage, cli.ParseInto(&f.Keys, record.ParseLineKey))
	flags.Func("group-by", groupByUsage, cli.ParseInto(&f.GroupBy, record.ParseLineKey))
	flags.FuncP("field-separator", "t", "separate fields by the byte `SEP` instead of blanks", l.setSeparator)
	flags.BoolVarP(&f.Stable, "stable", "s", false, "keep lines with equal keys in input order")
	flags.BoolVarP(&f.Zero, "zero-terminated", "z", false, "lines end in NUL instead of newline")
	flags.Func("files0-from", "read the NUL-terminated input paths from `FILE`", parsePath(&l.fileListPath))
	flags.Func("random-source", "read the seed for -R from `FILE`", parsePath(&l.randomSourcePath))
	flags.BoolVar(&l.debug, "debug", false, "underline the keys of each output line")
	flags.String("batch-size", "", "`N`: ignored")
	flags.String("compress-program", "", "`PROGRAM`: ignored; see --spill-compression")
	flags.BoolVar(&f.Count, "count", false, "write one line per key with its count, as uniq -c does")
	flags.Func("header", "copy the first `N` lines to the output unsorted, as a header",
		cli.ParseAtLeast(0, func(n int) { f.HeaderLines = n }))
	flags.Func("comment", commentUsage, l.addComment)
	flags.StringArrayVar(&l.orderSpecs, "order-from", nil,
		"`FIELD:FILE`: sort FIELD in the order of the first column of FILE; repeatable")
	flags.Func("record-start", "start a record at each line that matches `REGEX`; its first line has the keys",
		func(pattern string) error {
			if f.RecordStart = pattern; pattern == "" {
				return errors.New("expected a regular expression")
			}
			return nil
		})
	flags.Func("record-lines", "sort records of `N` lines, such as 4 for FASTQ", cli.ParsePositive(&f.RecordLines))
	valueSettings{&f.Nulls, &f.DateOrder, &f.DateFormat, &f.Locale}.addFlags(cmd)
	addDecimalFlag(cmd, &f.Decimal)
	flags.StringVar(&f.Year, "year", "",
		"`YYYY[-MM]`: start of the twelve months that dates without a year are in, as those of syslog")
}

// isGNUFlag reports whether GNU sort has the long flag of that name.
func isGNUFlag(f *pflag.Flag) bool {
	if f.Shorthand != "" {
		return !slices.Contains([]string{"memory", "define", "check-quietly"}, f.Name)
	}
	return slices.Contains([]string{
		"sort", "files0-from", "random-source", "debug", "batch-size", "compress-program", "buffer-size", "parallel",
		"help",
	}, f.Name)
}

// allowAbbreviations accepts any unique prefix of a long flag of GNU sort.
// Other flags have no abbreviations, so that they make none ambiguous.
func allowAbbreviations(flags *pflag.FlagSet) {
	var gnu, all []string
	flags.VisitAll(func(f *pflag.Flag) {
		all = append(all, f.Name)
		if isGNUFlag(f) {
			gnu = append(gnu, f.Name)
		}
	})
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if slices.Contains(all, name) || name == "version" {
			return pflag.NormalizedName(name)
		}
		matches := slices.DeleteFunc(slices.Clone(gnu), func(long string) bool {
			return !strings.HasPrefix(long, name)
		})
		if len(matches) == 1 {
			name = matches[0]
		}
		return pflag.NormalizedName(name)
	})
}

func (l *linesFlags) setSeparator(text string) error {
	separator := []byte(text)
	if text == `\0` {
		separator = []byte{0}
	}
	if len(separator) != 1 {
		return errors.New(`expected one byte; write a tab as $'\t'`)
	} else if l.format.Separator != nil && !bytes.Equal(separator, l.format.Separator) {
		return fmt.Errorf("conflicts with the earlier value %q", l.format.Separator)
	}
	l.format.Separator = separator
	return nil
}

func (l *linesFlags) addComment(prefix string) error {
	switch {
	case prefix == "":
	case l.format.Comment == nil:
		l.format.Comment = []byte(prefix)
	default:
		l.format.Comments = append(l.format.Comments, []byte(prefix))
	}
	return nil
}

func (l *linesFlags) run(cmd *cobra.Command, paths []string) (err error) {
	if l.orderSpecs != nil || l.fileListPath != "" || l.randomSourcePath != "" {
		paths, err = cli.ReadCancelable(cmd.Context(), func() ([]string, error) { return l.readAuxiliaryFiles(paths) })
		if err != nil {
			return err
		}
	}
	if l.isStandIn {
		l.makePathsLiteral(paths)
	}
	l.opts.Format = l.format
	l.lineNumbers = !l.format.Layout().Multiline
	if !l.debug {
		return l.textFlags.run(cmd, paths)
	}
	if l.output != "" || l.check || l.checkQuiet || l.format.Count || l.format.GroupBy != nil {
		return errors.New("--debug cannot be combined with --output, --check, --count or --group-by")
	}
	printer := &keyPrinter{
		format:           l.format,
		out:              bufio.NewWriter(os.Stdout),
		breaksTiesByLine: !l.format.Stable && !l.opts.Unique,
		imitatesGNU:      l.isStandIn,
	}
	l.stdout = printer
	return errors.Join(l.textFlags.run(cmd, paths), printer.Close())
}

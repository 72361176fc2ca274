package main

import (
	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/sortengine/record"
)

// valueSettings are the fields of every text format that say how the values of keys are read.
type valueSettings struct {
	nulls              *[]string
	dateOrder          *record.DateOrder
	dateFormat, locale *string
}

func (v valueSettings) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(v.nulls, "null", nil, "read `TEXT` as a missing value; repeatable")
	flags.StringVar((*string)(v.dateOrder), "date-order", "",
		"`ORDER`: field order of dates such as 03/04/2026: dmy, mdy or ymd")
	cli.RegisterCompletions(cmd, "date-order", "dmy", "mdy", "ymd")
	flags.StringVar(v.dateFormat, "date-format", "",
		"`FORMAT`: date format: a strptime pattern such as %d.%m.%Y, epoch or epoch-ms")
	flags.StringVar(v.locale, "locale", "",
		"order text by the Unicode collation of `TAG`, such as sv or de_DE.UTF-8 (default: by bytes)")
}

func addDecimalFlag(cmd *cobra.Command, separator *byte) {
	cmd.Flags().Func("decimal", "`CHAR`: decimal separator, '.' or ','", parseByte(separator))
}

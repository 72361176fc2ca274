package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

// The flags that a mode would ignore. -c accepts -m, -T and --parallel, as GNU sort does.
var (
	flagsUnusedByCheck = []string{
		"output", "head", "count", "reducers", "splits", "print-splits", "output-compression", "verify", "no-sync",
		"force", "work-dir", "plan", "spark", "spark-arg", "spill-compression", "define", "rejects",
		"compression-level", "top", "duplicates", "keep-order", "shuffle", "seed", "partition-by", "max-file-size",
		"row-group-size", "bloom-filter",
	}
	flagsUnusedByPrintSplits = []string{
		"output", "merge", "head", "splits", "output-compression", "verify", "no-sync", "force", "work-dir", "plan",
		"spark", "spark-arg", "stats", "debug", "compression-level", "partition-by", "max-file-size",
		"row-group-size", "bloom-filter",
	}
	flagsUnusedByShuffle = []string{
		"key", "group-by", "reverse", "stable", "sort", "order-from", "null", "date-order", "date-format", "decimal",
		"merge", "debug", "locale", "year",
	}
	flagsUnusedByPlan = []string{"stats", "spark", "spark-arg"}
)

// rejectFlags fails if any of names was given beside the flag that selects a mode.
func rejectFlags(cmd *cobra.Command, modeFlag string, names []string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("%s cannot be combined with --%s", modeFlag, name)
		}
	}
	return nil
}

// selectsRecords reports whether the keys decide which records are written.
func (s *sortFlags) selectsRecords() bool {
	return s.opts.Unique || s.opts.Top > 0 || s.opts.Duplicates
}

func (s *sortFlags) validateMode(cmd *cobra.Command) error {
	if s.opts.Shuffle && !s.selectsRecords() {
		names := slices.Clone(flagsUnusedByShuffle)
		for _, ordering := range orderings {
			names = append(names, ordering.name)
		}
		if err := rejectFlags(cmd, "--shuffle without -u, --top or --duplicates", names); err != nil {
			return err
		}
	}
	switch {
	case s.printSplits && s.opts.Reducers == 0:
		return errors.New("--print-splits requires --reducers")
	case s.printSplits:
		return rejectFlags(cmd, "--print-splits", flagsUnusedByPrintSplits)
	case s.plan && s.opts.WorkDir == "":
		return errors.New("--plan requires --work-dir")
	case s.plan:
		return rejectFlags(cmd, "--plan", flagsUnusedByPlan)
	case s.spark.IsEnabled() && s.opts.WorkDir == "":
		return fmt.Errorf("--spark %q requires a --work-dir that every machine can access", s.spark.Master)
	}
	return nil
}

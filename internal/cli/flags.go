package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/sortengine/record"
)

// AddFixedFlags adds the flags that describe fixed-width records.
func AddFixedFlags(cmd *cobra.Command, f *record.Fixed) {
	flags := cmd.Flags()
	flags.Func("record-size", "`N`: record size in bytes (default 100)", ParsePositive(&f.Size))
	const keyUsage = "`OFFSET:LENGTH[:TYPE][:desc]`: sort key, in bytes from offset 0 (default 0:10); " +
		"repeatable. TYPE is bytes, int, uint, float, intle, uintle, floatle, packed or zoned"
	flags.FuncP("key", "k", keyUsage, ParseInto(&f.Keys, record.ParseField))
	flags.BoolVarP(&f.Reverse, "reverse", "r", false, "reverse the order")
}

// ParseInto returns a parser for a repeatable flag, which appends the result of parse to values.
func ParseInto[T any](values *[]T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		*values = append(*values, value)
		return err
	}
}

// ParsePositive returns a flag parser that stores a positive integer in target.
func ParsePositive(target *int) func(string) error {
	return ParseAtLeast(1, func(value int) { *target = value })
}

// ParseAtLeast returns a flag parser that passes an integer of at least minValue to store.
func ParseAtLeast(minValue int, store func(int)) func(string) error {
	return func(text string) error {
		value, err := strconv.Atoi(text)
		if err != nil || value < minValue {
			return fmt.Errorf("expected an integer of at least %d", minValue)
		}
		store(value)
		return nil
	}
}

// RegisterCompletions sets the values that shells offer for the argument of flag.
func RegisterCompletions(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for an undefined or already registered flag.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/record"
)

// describeError returns an error's message, with a hint on how to fix it.
func describeError(cmd *cobra.Command, err error) string {
	if memoryErr, ok := errors.AsType[*sortengine.MemoryError](err); ok {
		limitMiB := computeLimit(memoryErr.Need)>>20 + 1
		return fmt.Sprintf("%s needs more memory; use -S %dMiB or more", memoryErr.What, limitMiB)
	}
	message := err.Error()
	if suggestion := suggestCommand(cmd); suggestion != "" {
		return fmt.Sprintf("%q is neither a file nor a command; did you mean '%s %s'?",
			os.Args[1], cmd.Name(), suggestion)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && message == pathErr.Error() {
		operation := strings.Replace(pathErr.Op, "stat", "open", 1)
		message = fmt.Sprintf("cannot %s %s: %v", operation, pathErr.Path, pathErr.Err)
	}
	if hint := selectHint(cmd, err); hint != "" {
		return message + "; " + hint
	}
	return message
}

// selectHint returns how the user of cmd can fix err, or "".
func selectHint(cmd *cobra.Command, err error) string {
	space, isSpace := errors.AsType[*sortengine.SpaceError](err)
	canSpill := cmd.Flags().Lookup("temporary-directory") != nil
	_, isIrreplaceable := errors.AsType[*storage.ReplaceError](err)
	isDiskFull := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	isOutputFull := isSpace && !space.Spills || isDiskFull && (!canSpill || errors.Is(err, commit.ErrOutput))
	lacksSpace := isDiskFull || errors.Is(err, sortengine.ErrNoSpace)
	switch {
	case errors.Is(err, sortengine.ErrExists) && cmd.Name() == "task":
		return "remove it, or plan the job again with --force"
	case errors.Is(err, sortengine.ErrExists):
		return "use --force to replace it"
	case errors.Is(err, sortengine.ErrSubdirectory):
		return "use --recursive to read it too"
	case errors.Is(err, record.ErrText) && !canSpill:
		return "text is checked by 'terasort lines -c', and other records need --record-size"
	case errors.Is(err, record.ErrText):
		return "text is sorted by 'terasort lines', 'csv' or 'jsonl', and other records need --record-size"
	case errors.Is(err, sortengine.ErrMemory):
		return "-S raises the limit"
	case isIrreplaceable:
		return "write to another path, or to standard output with a redirection"
	case errors.Is(err, syscall.EFBIG):
		return "raise the file size limit (ulimit -f), or use a file system for larger files"
	case isOutputFull:
		return "free some space, or write to another disk"
	case lacksSpace && usesWorkDir(cmd):
		return "free some space, or use a work directory on another disk"
	case lacksSpace:
		return "free some space, or put temporary files on another disk with -T DIR"
	case errors.Is(err, fs.ErrNotExist) && mayBeOutput(cmd, err):
		return "check the path, or write -o before it if it is the output"
	case errors.Is(err, fs.ErrNotExist):
		return "check the path"
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return "check its permissions, or use another path"
	}
	return ""
}

// usesWorkDir reports whether the temporary files are in a work directory, where -T has no effect.
func usesWorkDir(cmd *cobra.Command) bool {
	return cmd.Name() == "task" || cmd.Flags().Changed("work-dir")
}

// mayBeOutput reports whether err is about the last of several inputs, where -o could name an output.
func mayBeOutput(cmd *cobra.Command, err error) bool {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	output := cmd.Flags().Lookup("output")
	n := cmd.Flags().NArg()
	if !ok || !cmd.HasParent() || output == nil || output.Changed || cmd.Args != nil { // join and diff have two
		return false
	}
	return n > 1 && cmd.Flags().Arg(n-1) == pathErr.Path
}

// suggestCommand returns the subcommand that a failed command's first argument
// resembles, unless it names a file.
func suggestCommand(cmd *cobra.Command) string {
	if len(os.Args) < 2 || len(os.Args[1]) < 3 || strings.HasPrefix(os.Args[1], "-") {
		return ""
	}
	cmd.SuggestionsMinimumDistance = 1
	suggestions := cmd.SuggestionsFor(os.Args[1])
	if _, err := os.Lstat(os.Args[1]); err == nil || len(suggestions) == 0 {
		return ""
	}
	return suggestions[0]
}

// describeFlagError rewrites an error from parsing flags. It names the flag and
// its invalid value, or suggests a replacement for an unknown flag.
func describeFlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		quotedValue := strconv.Quote(invalid.GetValue())
		reason := invalid.Unwrap().Error()
		if _, rest, found := strings.Cut(reason, quotedValue+": "); found { // a library's parser names the value too
			reason = rest
		}
		return fmt.Errorf("invalid --%s value %s: %s", invalid.GetFlag().Name, quotedValue, reason)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			if hint := describeUnknownShorthand(cmd, letters[:1]); hint != "" {
				return fmt.Errorf("unknown flag -%s: %s", letters[:1], hint)
			}
		} else if suggestions := suggestFlags(cmd, unknown.GetSpecifiedName()); len(suggestions) > 0 {
			return fmt.Errorf("%w; did you mean --%s?", err, strings.Join(suggestions, " or --"))
		}
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// describeUnknownShorthand returns a hint if letter is a flag of 'terasort lines', or else "".
func describeUnknownShorthand(cmd *cobra.Command, letter string) string {
	if cmd.HasParent() && cmd.Flags().Lookup("key") != nil && strings.Contains("ngV", letter) {
		return "give each key a type instead, as in -k NAME:num or -k NAME:natural"
	}
	for _, sub := range cmd.Commands() {
		if sub.Name() == "lines" && sub.Flags().ShorthandLookup(letter) != nil {
			return fmt.Sprintf("use '%s -%s' for text; fixed-width records take IN and OUT", sub.CommandPath(), letter)
		}
	}
	return ""
}

// suggestFlags returns the flags of cmd that are spelled like name.
func suggestFlags(cmd *cobra.Command, name string) []string {
	// Cobra suggests only commands, so each flag is added as a command.
	flags := &cobra.Command{SuggestionsMinimumDistance: 2}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		flags.AddCommand(&cobra.Command{Use: f.Name, Hidden: f.Hidden, Run: func(*cobra.Command, []string) {}})
	})
	return flags.SuggestionsFor(name)
}

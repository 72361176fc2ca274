// Package cli is the command-line layer that the three commands share: flags,
// help, error messages, signals, exit codes and progress bars.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
)

// ErrValidationFailed ends a command with exit code 1, for unsorted input
// or a mismatch that the command has already reported.
var ErrValidationFailed = errors.New("validation failed")

// version is set by the release build.
var version string

// Version returns the release, or the module's version for "go install".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

type signalError struct{ signal syscall.Signal }

func (s signalError) Error() string { return s.signal.String() }

// cancelOnSignals makes the signals that would end the process call cancel instead.
func cancelOnSignals(cancel context.CancelCauseFunc) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	signal.Ignore(syscall.SIGPIPE) // so that a closed pipe is an error, and deferred cleanup runs
	go func() {
		s := <-signals
		signal.Stop(signals) // a second signal terminates the process
		cancel(signalError{s.(syscall.Signal)})
	}()
}

// StandInAnnotation marks a command that imitates another program, and so has no flags for
// S3. Its value is the name of the real program.
const StandInAnnotation = "stand-in"

// Main runs a command and exits. The help of the command and of its subcommands
// lists their flags under groups.
func Main(newCommand func() *cobra.Command, groups []FlagGroup) {
	ctx, cancel := context.WithCancelCause(context.Background())
	// These two block in the kernel for a fifth of a tiny sort's run time, so they run concurrently.
	var signalSetup sync.WaitGroup
	go measureMachine()
	signalSetup.Go(func() { cancelOnSignals(cancel) })

	cmd := newCommand()
	cmd.PersistentPreRun = func(*cobra.Command, []string) { signalSetup.Wait() }
	title := cmd.Name()
	if program, isStandIn := cmd.Annotations[StandInAnnotation]; isStandIn {
		title += " (" + program + ")"
	} else {
		ctx = addNoSignRequestFlag(ctx, cmd)
	}
	setHelp(cmd, groups)
	addManual(cmd, groups)
	// Cobra's own flag needs a template to name the root, and templates make the
	// linker keep every method of every library, which slows each start.
	cmd.PersistentFlags().BoolFunc("version", "print the version and exit", func(string) error {
		fmt.Println(title, Version())
		os.Exit(0)
		return nil
	})
	cmd.SilenceErrors = true
	cmd.SilenceUsage = true
	cmd.SetFlagErrorFunc(describeFlagError)
	executed, err := cmd.ExecuteContextC(ctx)
	signalErr, wasSignalled := errors.AsType[signalError](context.Cause(ctx))
	switch {
	case err == nil:
		os.Exit(0)
	case wasSignalled:
		exitWithSignal(signalErr.signal)
	case errors.Is(err, syscall.EPIPE):
		os.Exit(128 + int(syscall.SIGPIPE))
	case errors.Is(err, ErrValidationFailed):
		os.Exit(1)
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", cmd.Name(), sanitizeMessage(describeError(executed, err)))
	os.Exit(2)
}

// exitWithSignal ends the process by the signal that stopped it, which tells a shell to
// stop its script too.
func exitWithSignal(s syscall.Signal) {
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(s) == nil {
		time.Sleep(time.Second)
	}
	os.Exit(128 + int(s))
}

// sanitizeMessage replaces control characters, so that names and values from
// input files cannot add lines or terminal escape sequences to a message.
func sanitizeMessage(message string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, strings.ReplaceAll(message, "\n", "; "))
}

// ReadCancelable returns the result of read, or abandons read when ctx is cancelled.
// It is for small auxiliary files, which may be pipes without a writer.
func ReadCancelable[T any](ctx context.Context, read func() (T, error)) (zero T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}

// SelectStdout returns standard output if path is "-", and else nil.
func SelectStdout(path string) io.Writer {
	if path == "-" {
		return os.Stdout
	}
	return nil
}

// RequireArgs checks that a command has from minCount to maxCount arguments.
// expected describes them in the error.
func RequireArgs(minCount, maxCount int, expected string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < minCount || len(args) > maxCount {
			return fmt.Errorf("expected %s, but got %s; see %s --help",
				expected, english.Plural(len(args), "argument", ""), cmd.CommandPath())
		}
		return nil
	}
}

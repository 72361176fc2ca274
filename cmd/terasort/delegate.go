package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/sortengine/record"
)

// getLocaleName returns the locale that the environment selects for a category, such as LC_COLLATE.
func getLocaleName(category string) string {
	return cmp.Or(os.Getenv("LC_ALL"), os.Getenv(category), os.Getenv("LANG"), "C")
}

// findReasonToDelegate returns why GNU sort could give another result than terasort, or "".
// It cannot know the definition of a locale, so any but C counts as different.
func (l *linesFlags) findReasonToDelegate() string {
	const (
		numeric   = record.Numeric | record.GeneralNumeric | record.HumanNumeric
		filtering = record.Dictionary | record.Printable | record.FoldCase
	)
	keys := l.format.Keys
	if len(keys) == 0 {
		keys = []record.LineKey{{}}
	}
	var used record.Ordering
	comparesText := !l.format.Stable && !l.opts.Unique // to break ties
	for _, k := range keys {
		ordering := cmp.Or(k.Ordering, l.format.Ordering)
		used |= ordering
		comparesText = comparesText || ordering&(numeric|record.Month|record.Version) == 0
	}
	// Only outside UTF-8 can a byte beyond ASCII be a blank.
	findsBlanks := len(l.format.Keys) > 0 && l.format.Separator == nil || used&^record.Reverse != 0
	classifiesBytes := used&(filtering|record.Month) != 0 || findsBlanks && !collation.IsUTF8(getLocaleName("LC_CTYPE"))
	for _, category := range []struct {
		name, effect string
		isUsed       bool
	}{
		{"LC_COLLATE", "collation", comparesText},
		{"LC_NUMERIC", "numbers", used&numeric != 0},
		{"LC_TIME", "month names", used&record.Month != 0},
		{"LC_CTYPE", "character classes", classifiesBytes},
	} {
		if name := getLocaleName(category.name); category.isUsed && !collation.IsByteOrder(name) {
			return fmt.Sprintf("the %s of the locale %q (%s; LC_ALL=C avoids it)", category.effect, name, category.name)
		}
	}
	if used&record.Random != 0 && l.randomSourcePath != "" {
		return "the order that GNU sort derives from --random-source"
	}
	return ""
}

// triedVariable lists the programs that have been executed for this sort. A copy of
// terasort or a script that calls it would otherwise be executed forever.
const triedVariable = "TERASORT_TRIED_SORTS"

// executeNextSort replaces the process with another sort on the PATH. It returns only an error.
func executeNextSort(reason string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	tried := append(filepath.SplitList(os.Getenv(triedVariable)), self)
	for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(directory, standInName))
		isTried := slices.ContainsFunc(tried, func(other string) bool { return isSameFile(path, other) })
		if err != nil || !filepath.IsAbs(directory) || isTried {
			continue
		}
		tried = append(tried, path)
		if err := os.Setenv(triedVariable, strings.Join(tried, string(os.PathListSeparator))); err != nil {
			return err
		}
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // an ignored signal would stay ignored
		err = syscall.Exec(path, os.Args, os.Environ())
		return fmt.Errorf("cannot execute %s for %s: %w", path, reason, err)
	}
	return fmt.Errorf("terasort does not implement %s, and there is no other sort on the PATH", reason)
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

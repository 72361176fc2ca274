package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// linkAsSort returns the path of a new link to terasort that is named sort.
func linkAsSort(t *testing.T) string {
	t.Helper()
	link := filepath.Join(t.TempDir(), "sort")
	if err := os.Symlink(must(exec.LookPath("terasort"))(t), link); err != nil {
		t.Fatal(err)
	}
	return link
}

func generateObsoleteKey(r *rand.Rand) []string {
	generatePosition := func() string {
		return fmt.Sprint(r.IntN(3), pickRandom(r, "", "", ".0", ".1", ".3"), pickRandom(r, "", "", "b", "n", "fr"))
	}
	return []string{"+" + generatePosition(), "-" + generatePosition()}[:1+r.IntN(2)]
}

func TestStandInEqualsGNUSort(t *testing.T) {
	t.Parallel()
	isRecent := requireGNUSort(t)
	link := linkAsSort(t)
	dir := t.TempDir()
	for seed := range selectCount(100, 600) {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		args, format, _ := generateOrder(r, isRecent)
		if r.IntN(2) == 0 {
			args = append(generateObsoleteKey(r), args...)
		}
		if isRecent && r.IntN(2) == 0 {
			args = append(args, "--debug")
		}
		for _, name := range []string{"a", "b"} {
			writeFile(t, filepath.Join(dir, name), []byte(generateText(r, 20, isRecent, format.Layout().Terminator)))
		}
		args = slices.Concat([]string{"a"}, args, []string{"b"})
		expected := runCommand(t, dir, nil, "sort", args...)
		actual := runCommand(t, dir, nil, link, args...)
		if actual.stdout != expected.stdout || actual.exitCode != expected.exitCode {
			offset := max(0, measureCommonPrefix(actual.stdout, expected.stdout)-30)
			t.Fatalf("seed %d, %q:\ngot      %d %.80q %q\nexpected %d %.80q", seed, args,
				actual.exitCode, actual.stdout[offset:], actual.stderr, expected.exitCode, expected.stdout[offset:])
		}
	}
}

func TestStandInHasNoExtensions(t *testing.T) {
	t.Parallel()
	requireGNUSort(t)
	link := linkAsSort(t)
	const setup = `printf 'b=1\na=2\n' | tee a b +x completion __complete >-n; gzip <a >a.gz; mkdir d s3:; cp a s3:/a
		printf 'seed of sixteen bytes' >seed; printf 'd\0' >list; `
	for _, command := range []string{
		"$SORT a b", "$SORT a.gz", "$SORT -o out.gz a; cat out.gz", "$SORT d", "$SORT 'a*'", "$SORT s3://a",
		"$SORT --files0-from list", "$SORT --count a", "$SORT -k1:date a", "$SORT +x completion", "$SORT __complete",
		"$SORT -- -n", "$SORT -t= -k2 a", "$SORT -o=x a; cat =x", "$SORT -o - a; cat ./-", "$SORT a -o",
		"$SORT -c a 2>&1", "$SORT -y 0 --rev a", "POSIXLY_CORRECT=1 $SORT a -n", "_POSIX2_VERSION=200112 $SORT +0 a",
		"seq 30 | $SORT -R --random-source seed", "$SORT -S1M --parallel=1 -T . -mu a b", "$SORT +1 -2x a",
	} {
		expected := runShell(t, t.TempDir(), setup+"SORT=sort; "+command)
		actual := runShell(t, t.TempDir(), setup+"SORT="+link+"; "+command)
		if actual.stdout != expected.stdout || actual.exitCode != expected.exitCode {
			t.Errorf("%s: got %+v, expected %+v", command, actual, expected)
		}
	}
}

func TestStandInExecutesTheNextSortForALocale(t *testing.T) {
	t.Parallel()
	link := linkAsSort(t)
	// The second sort on the PATH calls the first again, and the third reports its arguments.
	path := filepath.Dir(link)
	for _, script := range []string{"exec " + link + ` "$@"`, `echo next "$@"`} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "sort"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		path += ":" + dir
	}
	for command, isDelegated := range map[string]bool{
		"LANG=en_US.UTF-8 sort":                     true,
		"LANG=en_US.UTF-8 sort +1 -2 -n":            true,
		"LANG=en_US.UTF-8 LC_ALL=C sort -fM":        false,
		"LANG=C.UTF-8 sort -f":                      false,
		"LANG=en_US.UTF-8 LC_COLLATE=C sort -k2":    false,
		"LC_COLLATE=sv_SE.UTF-8 sort -n":            true,
		"LC_COLLATE=sv_SE.UTF-8 sort -sn":           false,
		"LC_NUMERIC=de_DE.UTF-8 sort -k2,2g":        true,
		"LC_NUMERIC=de_DE.UTF-8 LC_TIME=fr_FR sort": false,
		"LC_TIME=fr_FR.UTF-8 sort -M":               true,
		"LC_CTYPE=tr_TR.UTF-8 sort -f":              true,
		"LC_CTYPE=en_US.ISO-8859-1 sort -k2":        true,
		"LC_CTYPE=en_US.ISO-8859-1 sort -t, -k2":    false,
	} {
		run := func(path string) commandResult {
			return runCommand(t, "", strings.NewReader("x\n"), "env", strings.Fields("-i PATH="+path+" "+command)...)
		}
		expected := commandResult{stdout: "x\n"}
		if _, arguments, _ := strings.Cut(command, " sort"); isDelegated {
			expected.stdout = "next" + arguments + "\n"
		}
		if actual := run(path); actual != expected {
			t.Errorf("%s: got %+v, expected %+v", command, actual, expected)
		}
		alone := run(filepath.Dir(link))
		isRejected := alone.exitCode == 2 && strings.Contains(alone.stderr, "no other sort")
		if isRejected != isDelegated {
			t.Errorf("%s without another sort: got %+v", command, alone)
		}
	}
}

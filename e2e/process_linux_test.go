package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/terasort/terasort/internal/testenv"
	"github.com/terasort/terasort/sortengine"
)

func runShell(t *testing.T, dir, script string) commandResult {
	t.Helper()
	return runCommand(t, dir, nil, "sh", "-ec", script)
}

// mustRunShell runs shell commands, which must all succeed.
func mustRunShell(t *testing.T, dir, commands string) {
	t.Helper()
	if r := runShell(t, dir, commands); r.exitCode != 0 {
		t.Fatalf("exit %d: %s%s", r.exitCode, r.stdout, r.stderr)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func startCommand(t *testing.T, dir, line string) *exec.Cmd {
	t.Helper()
	arguments := strings.Fields(line)
	cmd := exec.CommandContext(t.Context(), arguments[0], arguments[1:]...)
	cmd.Dir = dir
	cmd.Stderr = new(strings.Builder)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func listNames(dir string) (all []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		all = append(all, e.Name())
	}
	return all
}

func parseStats(t *testing.T, r commandResult) (stats sortengine.Stats) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &stats); err != nil || r.exitCode != 0 {
		t.Fatalf("%+v: %v", r, err)
	}
	return stats
}

func checkPeakMemory(t *testing.T, dir, script string) {
	t.Helper()
	const limit = 64 << 20
	stats := parseStats(t, runShell(t, dir, "ulimit -n 64; export GOMAXPROCS=128; "+script+" -S 64M --stats - --force"))
	t.Logf("%s: %d KiB", script, stats.PeakMemory>>10)
	if stats.PeakMemory == 0 || stats.PeakMemory >= limit {
		t.Errorf("%s: peak of %d KiB", script, stats.PeakMemory>>10)
	}
}

func TestMemoryStaysUnderTheLimit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mustRunShell(t, dir, fmt.Sprintf("teragen -a %dMB in; cat in >/dev/null", selectCount(100, 300)))
	for _, script := range []string{
		"terasort in out",
		"terasort lines -k2,2 -k1r in -o out",
		"(seq 115000; head -n 1 in | cut -d ' ' -f 1) >ranks; " +
			"terasort lines --order-from 1:ranks --work-dir work in -o out",
	} {
		checkPeakMemory(t, dir, script)
	}
	t.Run("thorough", func(t *testing.T) {
		testenv.RequireThorough(t)
		checkAllMemoryCases(t, dir)
	})
}

func checkAllMemoryCases(t *testing.T, dir string) {
	runShell(t, dir, "head -c 300000000 /dev/zero >zeros; head -c 40000000 zeros >short")
	runShell(t, dir, `for i in $(seq 20); do head -c 4194304 zeros; echo; done >nuls
		tr '\0' x <nuls >long; cat -n nuls | cut -c5- | cut -c-4194304 >varied`)
	for _, script := range []string{
		"terasort --parallel 64 --reducers 100 in parts",
		"terasort -u -r --spill-compression zstd in out",
		"terasort --verify --record-size 4 zeros out",
		"terasort --record-size 3000000 --key 0:3000000 zeros out",
		"terasort --work-dir work in out",
		"terasort --work-dir work --reducers 2000 in parts",
		"cat in | terasort - out.zst",
		"terasort out.zst out.gz",
		"terasort out.gz out",
		"terasort lines --order-from 1:ranks in -o out",
		"terasort lines --count in -o out",
		"terasort lines --head 100000 in -o out",
		"terasort lines -z --reducers 3 short -o parts",
		"terasort lines long in -o out",
		"GOMAXPROCS=2 terasort lines -f varied -o out",
		"GOMAXPROCS=2 terasort lines -r --comment c long -o out",
		"GOMAXPROCS=2 terasort lines long -o out.gz",
		"GOMAXPROCS=2 terasort lines --count varied in -o out",
		"tr -d '\"' <in | terasort csv --no-header -t ' ' -k 3:text -o out",
	} {
		checkPeakMemory(t, dir, script)
	}
	checkPeakMemory(t, dir, "teragen -s 6400MiB - | terasort --reducers 10 - parts")
	mustRunCommand(t, dir, "teravalidate parts")
}

func TestKillAtAnyMoment(t *testing.T) {
	dir := t.TempDir()
	kills := selectCount(10, 100)
	// Both spill: with a work directory, runs are always written to disk.
	for line, size := range map[string]string{
		"terasort -S 64M --force f f":            "45MB",
		"terasort -S 64M --work-dir work in out": "15MB",
	} {
		mustRunShell(t, dir, "teragen "+size+" in; terasort --force in expected")
		in := readFile(t, dir, "in")
		expected := readFile(t, dir, "expected")
		r := rand.New(rand.NewPCG(1, 1))
		killed := 0
		reused := 0
		reset := func() { runShell(t, dir, "cp in f; rm -f out") }
		reset()
		startTime := time.Now()
		mustRunCommand(t, dir, line)
		duration := time.Since(startTime)
		for attempt := 0; killed < kills && attempt < 10*kills; attempt++ {
			reset()
			cmd := startCommand(t, dir, line)
			time.Sleep(time.Duration(r.Int64N(int64(duration))))
			_ = cmd.Process.Kill()
			if cmd.Wait() == nil {
				continue
			}
			killed++
			out, err := os.ReadFile(filepath.Join(dir, "out"))
			f := readFile(t, dir, "f")
			isOldOrNew := bytes.Equal(f, in) || bytes.Equal(f, expected)
			if !isOldOrNew || err == nil && !bytes.Equal(out, expected) {
				t.Fatalf("%s: kill %d left a destination that is neither old nor new", line, killed)
			}
			rerun := line + " --stats -"
			if err == nil && !slices.Contains(listNames(filepath.Join(dir, "work")), "plan.json") {
				rerun += " --force" // the job had finished
			}
			reused += parseStats(t, mustRunCommand(t, dir, rerun)).TasksReused
			arguments := strings.Fields(line)
			leftovers := slices.DeleteFunc(listNames(dir), func(name string) bool { return name[0] != '.' })
			leftovers = append(leftovers, listNames(filepath.Join(dir, "work"))...)
			if !bytes.Equal(readFile(t, dir, arguments[len(arguments)-1]), expected) || len(leftovers) > 0 {
				t.Fatalf("%s: the run after kill %d wrote different output, or left %v", line, killed, leftovers)
			}
		}
		if killed < kills || strings.Contains(line, "work") && reused == 0 {
			t.Errorf("%s: %d kills, %d tasks reused", line, killed, reused)
		}
	}
}

func TestResumingWithMoreMemoryAcceptsLongerRecords(t *testing.T) {
	testenv.RequireThorough(t)
	t.Parallel()
	dir := t.TempDir()
	mustRunShell(t, dir, "teragen -a 600MB in; head -c 5000000 /dev/zero >>in")
	// Planning would reject the record before any task has run.
	mustRunCommand(t, dir, "terasort lines -S 200M --work-dir work --reducers 4 -o out in --plan")
	expectRejection(t, dir, "terasort lines -S 64M --work-dir work --reducers 4 -o out in", "-S raises the limit")
	r := mustRunCommand(t, dir, "terasort lines -S 200M --work-dir work --reducers 4 -o out in --stats -")
	if stats := parseStats(t, r); stats.TasksReused == 0 {
		t.Errorf("no task was reused: %+v", stats)
	}
}

func TestSignalsStopASortThatWaitsOnAPipe(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		dir := t.TempDir()
		// The test itself may run with signals ignored, as under nohup.
		cmd := exec.CommandContext(t.Context(), "env", "--default-signal", "terasort", "--reducers", "2", "-", "out")
		cmd.Dir = dir
		stdin, _ := cmd.StdinPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = stdin.Write(make([]byte, 10<<20)) // returns once the sort is reading
		_ = cmd.Process.Signal(signal)
		_ = cmd.Wait()
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != signal || len(listNames(dir)) > 0 {
			t.Errorf("%v: ended with %v and left %v", signal, cmd.ProcessState, listNames(dir))
		}
	}
}

func TestSignalsInterruptReadingAnAuxiliaryFile(t *testing.T) {
	for _, command := range []string{
		"terasort lines --files0-from p", "terasort --splits p in out", "teravalidate -s p",
	} {
		// Opening p for writing returns once the command has it open.
		r := runShell(t, t.TempDir(), "mkfifo p; "+command+" & exec 3>p; kill $!; wait $! || echo $?")
		if r.stdout != "143\n" {
			t.Errorf("%s: %+v", command, r)
		}
	}
}

func TestWriteProtectedFileIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	commandPrefix := ""
	if os.Geteuid() == 0 {
		commandPrefix = "setpriv --bounding-set -dac_override "
	}
	r := runShell(t, dir, "echo old >f; chmod a-w f; echo new | "+commandPrefix+"terasort lines -o f")
	if !strings.Contains(r.stderr, "cannot write f: permission denied") || string(readFile(t, dir, "f")) != "old\n" {
		t.Errorf("%+v", r)
	}
}

func TestReplacedFileKeepsItsACL(t *testing.T) {
	const access = "system.posix_acl_access"
	// The owner and user 7 may read and write, and the file's group nothing.
	acl := []byte("\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\x07\x00\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff")
	dir := t.TempDir()
	got := make([]byte, len(acl))
	writeFile(t, dir+"/shared", []byte("b\na\n"))
	writeFile(t, dir+"/plain", []byte("b\na\n"))
	if syscall.Setxattr(dir+"/shared", access, acl, 0) != nil {
		testenv.SkipUnavailable(t, "access control lists")
	}
	mustRunCommand(t, dir, "terasort lines -o shared shared")
	if _, err := syscall.Getxattr(dir+"/shared", access, got); err != nil || !bytes.Equal(got, acl) {
		t.Errorf("the ACL is %x, %v", got, err)
	}
	if err := syscall.Setxattr(dir, "system.posix_acl_default", acl, 0); err != nil {
		t.Fatal(err)
	}
	mustRunCommand(t, dir, "terasort lines -o plain plain")
	if _, err := syscall.Getxattr(dir+"/plain", access, got); !errors.Is(err, syscall.ENODATA) {
		t.Errorf("the file inherited the directory's default ACL: %v", err)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	dir := t.TempDir()
	r := runShell(t, dir, `teragen 20MB in; (terasort in - || echo $? >code) | head -c 1 >/dev/null
		teragen 1TB - | head -c 1 >/dev/null; cat code`)
	if r != (commandResult{stdout: "141\n"}) {
		t.Errorf("%+v", r)
	}
}

func TestConcurrentSortsInOneDirectory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mustRunCommand(t, dir, "teragen 60MB in")
	var sorts []*exec.Cmd
	for i := range 4 {
		sorts = append(sorts, startCommand(t, dir, fmt.Sprintf("terasort -S 64M -T . --reducers 3 in out%d", i)))
	}
	for i, cmd := range sorts {
		if err := cmd.Wait(); err != nil {
			t.Fatal(err, cmd.Stderr)
		}
		mustRunCommand(t, dir, fmt.Sprintf("teravalidate --input in out%d", i))
	}
}

func TestSmallTmpfs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if runShell(t, dir, "mkdir disk; unshare -Urm mount -t tmpfs none disk").exitCode != 0 {
		testenv.SkipUnavailable(t, "permission to mount a tmpfs")
	}
	mustRunCommand(t, dir, "teragen 200MB in")
	runOnTmpfs := func(size, script string) commandResult {
		return runCommand(t, dir, nil, "unshare", "-Urm", "sh", "-c",
			"mount -t tmpfs -o size="+size+" none disk; echo old >disk/out; "+
				script+"; ls -A disk; head -c 3 disk/out | grep -a old")
	}
	const sort = "terasort -S 128M -T disk --force "
	for script, message := range map[string]string{
		sort + "in disk/out":              "200,000,000 bytes",
		"cat in | " + sort + "- disk/out": "no space left",
	} {
		if r := runOnTmpfs("150m", script); r.stdout != "out\nold\n" || !strings.Contains(r.stderr, message) {
			t.Errorf("%s: %+v", script, r)
		}
	}
	r := runOnTmpfs("250000000", sort+"in disk/out && teravalidate --input in disk/out")
	if !strings.Contains(r.stderr, "SUCCESS") {
		t.Errorf("on a disk of 1.25 times the input: %+v", r)
	}
	// A mount point cannot be swapped, so its files are replaced one by one.
	script := "rm disk/out; terasort --reducers 3 in disk && terasort --force --reducers 2 in disk"
	if r := runOnTmpfs("500m", script); r.stdout != "_SUCCESS\n_partition.lst\npart-r-00000\npart-r-00001\n" {
		t.Errorf("into a mount point: %+v", r)
	}
}

func TestSpillFilesArePrivateAndUnlinked(t *testing.T) {
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "terasort", "-S", "64M", "-T", dir, "-", "-")
	stdin, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	_, _ = io.Copy(stdin, bytes.NewReader(make([]byte, 100<<20)))
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", cmd.Process.Pid))
	spills := 0
	for _, fd := range descriptors {
		if target, _ := os.Readlink(fd); strings.HasPrefix(target, dir) {
			if info, err := os.Stat(fd); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("%s: %v, %v", target, info, err)
			}
			spills++
		}
	}
	if spills == 0 || len(listNames(dir)) > 0 {
		t.Errorf("%d spills, with these directory entries: %v", spills, listNames(dir))
	}
}

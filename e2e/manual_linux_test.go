package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/testenv"
)

// prelude creates the files that the manual refers to. It also shortens the
// commands that take hours, and stubs out those that would run this test.
const prelude = `
printf 'chr2\t5\t9\nchr1\t20\t30\nchr1\t3\t4\n' >regions.bed
printf 'country,population\nb,1\na,2\na,30\n' | gzip >cities.csv.gz
printf '{"user":{"id":2},"time":"2026-01-02"}\n{"user":{"id":1},"time":"2026-01-03"}\n' >events.jsonl
printf '##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\n2\t5\t.\tA\tC\n1\t7\t.\tA\tC\n' >in.vcf
printf '1\t100\n2\t100\n' >genome.fai
printf 'to be or not to be\n' >IN
printf 'id,name,updated_at\n1,a,2026-01-02\n1,b,2026-01-03\n2,c,2026-01-01\n' | tee users.csv old.csv >new.csv
printf 'user_id,amount\n1,5\n3,7\n1,20\n' >orders.csv
printf 'b\na\nb\n' | tee urls.txt seen.txt corpus.en >corpus.de
printf '::1 - - [03/Apr/2026:10:00:00 +0200] "GET / HTTP/1.1" 200 5\n' | tee access.log | gzip >access.log.1.gz
printf '2026/04/03 07:00:00 [error] failed\n' >error.log
printf 'Apr  3 09:00:00 host cron[1]: started\n' >syslog
printf '2026-04-03 10:00:00,123 ERROR failed\n\tat Main.main\n' | tee app.log | gzip >app.log.1.gz
printf '@r2\nAC\n+\nII\n@r1\nGT\n+\n@I\n' | tee reads_1.fastq reads_2.fastq | gzip >reads.fastq.gz
printf '@HD\tVN:1.6\n@SQ\tSN:1\tLN:100\nr1\t0\t1\t5\t60\t2M\t*\t0\t0\tAC\tII\n' >in.sam
printf 'Zoe\nÅke\nadam\n' >names.txt
teragen 1000 small.dat
case $BLOCK in
*parquet*)
	mkdir landing
	duckdb -c "COPY (SELECT i % 7 AS user_id, i AS time, i % 3 AS country FROM range(99) t(i)) TO 'events.parquet'"
	tee banned.parquet <events.parquet >landing/1.parquet ;;
esac
case $BLOCK in
*examples/terasort*) head -c 99 /dev/zero | tr '\0' x >IN; echo >>IN ;;
esac
go() {
	case "$*" in
	'test ./...') ;;
	'run ./bench'*) command go "$@" -only headline/4GB/binary -scale 0.002 -runs 1 -alone ;;
	'run ./examples'*) rm -rf OUTDIR; command go "$@" ;;
	'run ./internal/release'*) command go "$@" -targets "$(go env GOOS)/$(go env GOARCH)" ;;
	'test -run'*) command go "$@" -benchtime 1x ;;
	install*@*) GOPROXY=file://$(go env GOMODCACHE)/cache/download GOMODCACHE=$PWD/modules \
		GOPRIVATE=$MODULE GOSUMDB=off \
		command go install -modcacherw "$2" ;;
	*) command go "$@" ;;
	esac
}
printf '#!/bin/sh\n' >.ci/run
`

// TestManual runs every shell block of the manual, each in a fresh clone.
// TestCluster and TestSlurm run those that need servers.
func TestManual(t *testing.T) {
	testenv.RequireThorough(t)
	runManual(t, false)
}

func runManual(t *testing.T, withServers bool) {
	origin := createSnapshot(t)
	setEnvironment(t, []string{
		"MODULE=" + module,
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + module,
		"GIT_ALLOW_PROTOCOL=file",
	})
	blocks := 0
	for _, page := range append(must(filepath.Glob("../docs/*.md"))(t), "../README.md") {
		for i, block := range readShellBlocks(t, page) {
			needsServers := strings.Contains(block, "s3://") || strings.Contains(block, "--spark")
			if needsServers != withServers || isSlurmScript(block) {
				continue
			}
			blocks++
			t.Run(fmt.Sprint(filepath.Base(page), "/", i+1), func(t *testing.T) {
				dir := t.TempDir()
				setEnvironment(t, []string{"BLOCK=" + block, "GOBIN=" + filepath.Join(dir, "installed")})
				mustRunShell(t, dir, "git clone -q https://$MODULE .")
				commands := prelude + strings.ReplaceAll(block, " && ", "\n")
				if r := runCommand(t, dir, nil, "bash", "-e", "-o", "pipefail", "-c", commands); r.exitCode != 0 {
					t.Errorf("%s\nexit %d: %s", block, r.exitCode, r.stderr)
				}
			})
		}
	}
	if blocks == 0 {
		t.Error("found no commands")
	}
}

func readShellBlocks(t *testing.T, page string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(readFile(t, page), -1) {
		blocks = append(blocks, string(match[1]))
	}
	return blocks
}

// createSnapshot returns a git repository with a copy of the working tree.
func createSnapshot(t *testing.T) string {
	dir := t.TempDir()
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, e fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".git" && !e.IsDir():
			return err
		case path == ".git" || path == "bin" || path == "dist":
			return fs.SkipDir
		case e.IsDir():
			return os.MkdirAll(filepath.Join(dir, path), 0o777)
		}
		return os.WriteFile(filepath.Join(dir, path), readFile(t, "..", path), 0o777)
	})
	if err != nil {
		t.Fatal(err)
	}
	mustRunShell(t, dir, `git init -q; git add -A
		git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm snapshot`)
	return dir
}

func TestReleaseArchive(t *testing.T) {
	testenv.RequireThorough(t)
	if _, err := exec.LookPath("man"); err != nil {
		testenv.SkipUnavailable(t, "man")
	}
	dir := t.TempDir()
	mustRunCommand(t, "..", "go run ./internal/release -version v1.2.3 -targets linux/"+runtime.GOARCH+" -out "+dir)
	r := runShell(t, dir, `sha256sum -c --quiet SHA256SUMS; tar xf *.tar.gz; cd terasort-v1.2.3-*/; PATH=$PWD/bin:$PATH
		terasort --version; teragen 10MB in; terasort in out; teravalidate --input in out
		ldd bin/terasort >/dev/null && exit 1
		libexec/terasort/sort --version | grep -q "^sort (terasort)" || exit 1
		man -M share/man terasort-lines | grep -c -e "--splits FILE"; man -M share/man teragen teravalidate >/dev/null
		bash -c '. share/bash-completion/completions/terasort; complete -p terasort' >/dev/null
		terasort __complete --red | head -1 | cut -f1
		ls share/zsh/*/_teragen share/fish/*/teravalidate.fish >/dev/null
		ls share/licenses/github.com/spf13/cobra/LICENSE.txt >/dev/null`)
	expectedStdout := regexp.MustCompile(`^terasort v1.2.3\n[1-9]\n--reducers\n$`)
	if r.exitCode != 0 || !expectedStdout.MatchString(r.stdout) || !strings.Contains(r.stderr, "SUCCESS") {
		t.Errorf("%+v", r)
	}
}

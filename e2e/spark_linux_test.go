package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/terasort/terasort/internal/testbed"
)

// A runningTask is a process that one of the cluster's workers has started.
type runningTask struct {
	pid    int
	worker string
	args   []string
}

func (c *cluster) listRunningTasks() (tasks []runningTask) {
	for _, name := range listNames("/proc") {
		program, _ := os.Readlink("/proc/" + name + "/exe")
		for worker := range c.spark.Workers {
			if pid, err := strconv.Atoi(name); err == nil && strings.HasPrefix(program, worker+"/") {
				line, _ := os.ReadFile("/proc/" + name + "/cmdline")
				tasks = append(tasks, runningTask{pid, worker, strings.Split(string(line), "\x00")})
			}
		}
	}
	return tasks
}

// A sparkJob is a command that runs on the cluster.
type sparkJob struct {
	*exec.Cmd
	ended chan error
}

func (c *cluster) submitJob(t *testing.T, dir string, args ...string) sparkJob {
	setEnvironment(t, c.spark.Env)
	job := sparkJob{
		Cmd:   exec.CommandContext(t.Context(), args[0], append(args[1:], "--spark", c.spark.Master)...),
		ended: make(chan error, 1),
	}
	job.Dir = dir
	job.Stderr = new(strings.Builder)
	if err := job.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { job.ended <- job.Wait() }()
	return job
}

func (job sparkJob) mustSucceed(t *testing.T) string {
	t.Helper()
	if err := <-job.ended; err != nil {
		t.Fatalf("%v: %v: %s", job.Args, err, job.Stderr)
	}
	return job.Stderr.(*strings.Builder).String()
}

// suspendTask sends SIGSTOP to a task of stage.
func (c *cluster) suspendTask(t *testing.T, job sparkJob, stage string) runningTask {
	t.Helper()
	for ; len(job.ended) == 0; time.Sleep(5 * time.Millisecond) {
		for _, task := range c.listRunningTasks() {
			if slices.Contains(task.args, stage) && syscall.Kill(task.pid, syscall.SIGSTOP) == nil {
				return task
			}
		}
	}
	t.Fatalf("no %s task was seen: %v: %s", stage, <-job.ended, job.Stderr)
	return runningTask{}
}

// sortWithKills sorts on Spark while a worker dies with its task in each stage.
func (c *cluster) sortWithKills(t *testing.T, dir, work, in, out string) {
	job := c.submitJob(t, dir, "terasort", "--reducers", "8", "--work-dir", work, "--progress", "always",
		"--spark-arg=--executor-memory=600m", "--spark-arg=--conf=spark.executor.pyspark.memory=512m", in, out)
	for _, stage := range []string{"map", "reduce"} {
		task := c.suspendTask(t, job, stage)
		if !slices.Contains(task.args, "--memory=240M") ||
			!slices.Contains(task.args, "--parallel=1") ||
			strings.Contains(strings.Join(task.args, " "), testbed.SecretKey) {
			t.Errorf("a task runs as %q", task.args)
		}
		if err := c.spark.AddWorkers(1); err != nil { // while the stage cannot end
			t.Error(err)
		}
		c.spark.Workers[task.worker].Kill()
		_ = syscall.Kill(task.pid, syscall.SIGKILL)
	}
	stderr := job.mustSucceed(t)
	if !strings.Contains(stderr, "sorting: ") || strings.Contains(stderr, testbed.SecretKey) {
		t.Errorf("unexpected standard error: %s", stderr)
	}
}

func (c *cluster) testSparkOverDirectory(t *testing.T) {
	dir := t.TempDir()
	mustRunShell(t, dir, "teragen --parts 3 200MB expected-in; terasort --reducers 8 expected-in expected")
	const in, work, out = `in $(touch x), "#1"`, "wörk; `touch x`", "out's\n%41"
	sum := c.submitJob(t, dir, "teragen", "-c", "--parts", "3", "200MB", in).mustSucceed(t)
	requireEqualFiles(t, readDirectory(t, dir, in), readDirectory(t, dir, "expected-in"))
	c.sortWithKills(t, dir, work, in, out)
	requireEqualFiles(t, readDirectory(t, dir, out), readDirectory(t, dir, "expected"))
	requireEqualFiles(t, readDirectory(t, dir, work), nil)

	// Two swapped records give the report that one machine gives.
	part := readFile(t, dir, out, "part-r-00005")
	writeFile(t, filepath.Join(dir, out, "part-r-00005"), slices.Concat(part[100:200], part[:100], part[200:]))
	expected := runCommand(t, dir, nil, "teravalidate", "--checksum", sum, out, "expected-report")
	job := c.submitJob(t, dir, "teravalidate", "--checksum", sum, out, "report")
	err := <-job.ended
	got := commandResult{stderr: job.Stderr.(*strings.Builder).String(), exitCode: job.ProcessState.ExitCode()}
	if err == nil || expected.exitCode != 1 || got.exitCode != 1 || got.stderr != expected.stderr {
		t.Errorf("got %v, %s; expected %+v", job.ProcessState, job.Stderr, expected)
	}
	requireEqualFiles(t, readDirectory(t, dir, "report"), readDirectory(t, dir, "expected-report"))
}

func (c *cluster) testSparkOverS3(t *testing.T) {
	dir := t.TempDir()
	c.useFaultyS3(t)
	mustRunShell(t, dir, "teragen --parts 3 60MB in; terasort --reducers 8 in expected")
	sum := c.submitJob(t, dir, "teragen", "-c", "--parts", "3", "60MB", "s3://bucket/s/in").mustSucceed(t)
	c.sortWithKills(t, dir, "s3://bucket/s/work", "s3://bucket/s/in", "s3://bucket/s/out")
	requireEqualFiles(t, c.readObjects(t, "s/out/"), readDirectory(t, dir, "expected"))
	requireEqualFiles(t, c.readObjects(t, "s/work/"), nil)
	c.expectNoUploads(t, "s/")
	stderr := c.submitJob(t, dir, "teravalidate", "--checksum", sum, "s3://bucket/s/out").mustSucceed(t)
	if !strings.Contains(stderr, "Records: 600000\n") {
		t.Errorf("unexpected standard error: %s", stderr)
	}
	_ = filepath.WalkDir(c.sparkDir, func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(testbed.SecretKey)) {
			t.Errorf("%s contains the secret key", path)
		}
		return nil
	})
}

func (c *cluster) testSparkShufflesAndJoins(t *testing.T) {
	dir := t.TempDir()
	c.useS3(t, nil)
	mustRunShell(t, dir, `(echo id,v; seq 300000 | sed 's/.*/&,x&/') >a.csv
		terasort csv --shuffle --seed 1 -o expected.csv a.csv
		terasort join -k id --reducers 4 -o expected a.csv expected.csv`)
	const shuffled = "s3://bucket/j/b.csv"
	c.submitJob(t, dir, "terasort", "csv", "--shuffle", "--seed=1", "--work-dir=work", "-o", shuffled, "a.csv").
		mustSucceed(t)
	requireEqualFiles(t, c.readObjects(t, "j/"), map[string]string{"b.csv": string(readFile(t, dir, "expected.csv"))})
	c.submitJob(t, dir, "terasort", "join", "-kid", "--reducers=4", "--work-dir=work", "-o", "out", "a.csv", shuffled).
		mustSucceed(t)
	requireEqualFiles(t, readDirectory(t, dir, "out"), readDirectory(t, dir, "expected"))
}

func (c *cluster) testSparkReportsFailure(t *testing.T) {
	dir := t.TempDir()
	setEnvironment(t, c.spark.Env)
	writeFile(t, filepath.Join(dir, "in.csv"), []byte("n\n"+strings.Repeat("1\n", 5000)+"many\n"))
	expectRejection(t, dir, "terasort csv -k n:num -o out --work-dir work --spark "+c.spark.Master+" in.csv",
		"map task 0: "+dir+"/in.csv:5002: ")
	expectRejection(t, dir, "terasort lines -o out --work-dir work2 --spark nonsense in.csv", "spark-submit failed: ")
	expectRejection(t, dir, "teragen 10 out --spark local --spark-arg=--conf=spark.eventLog.enabled=true "+
		"--spark-arg=--conf=spark.eventLog.dir=missing", "FileNotFoundException")
}

func (c *cluster) testSparkStopsOnInterrupt(t *testing.T) {
	dir := t.TempDir()
	job := c.submitJob(t, dir, "teragen", "--parts", "1000", "5GB", "out")
	_ = syscall.Kill(c.suspendTask(t, job, "spark-task").pid, syscall.SIGCONT)
	_ = job.Process.Signal(os.Interrupt)
	if err := <-job.ended; err == nil || job.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGINT {
		t.Errorf("the job ended with %v: %s", job.ProcessState, job.Stderr)
	}
	// Every application that the master has registered ends, and with it its tasks.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		log := readFile(t, c.sparkDir, "master.log")
		allRemoved := bytes.Count(log, []byte("Removing app")) == bytes.Count(log, []byte("Registered app"))
		if allRemoved && len(c.listRunningTasks()) == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("tasks %v are running, or an application is:\n%s", c.listRunningTasks(), log)
		}
	}
	if slices.Contains(listNames(dir), "out") {
		t.Error("the interrupted job published an output")
	}
}

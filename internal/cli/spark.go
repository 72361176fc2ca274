package cli

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/spark"
	"github.com/terasort/terasort/sortengine/s3"
)

// Spark is the cluster that a command's flags select, if any.
type Spark struct {
	spark.Cluster
	program string
}

// AddFlags adds --spark and --spark-arg to a command.
func (s *Spark) AddFlags(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&s.Master, "spark", "", usage)
	cmd.Flags().StringArrayVar(&s.Args, "spark-arg", nil,
		"pass `ARG` to spark-submit, as in --spark-arg=--executor-memory=8g; repeatable")
	cmd.Flags().BoolFunc(spark.ProbeFlag, "", func(string) error {
		err := spark.CheckRefreshingCredentials(cmd.Context())
		if err == nil {
			os.Exit(0)
		}
		return err
	})
	_ = cmd.Flags().MarkHidden(spark.ProbeFlag)
}

// IsEnabled reports whether the command is to run on Spark.
func (s *Spark) IsEnabled() bool { return s.Master != "" }

// Open validates the flags. If any of paths is on S3, it forwards the AWS settings to the tasks.
func (s *Spark) Open(cmd *cobra.Command, paths ...string) error {
	switch {
	case !s.IsEnabled() && cmd.Flags().Changed("spark"):
		return errors.New(`invalid --spark value "": expected a master URL such as spark://host:7077`)
	case !s.IsEnabled() && len(s.Args) > 0:
		return fmt.Errorf("--spark-arg %q requires --spark", s.Args[0])
	case !s.IsEnabled():
		return nil
	}
	s.program = cmd.Root().Name()
	s.LocalMemory = cmp.Or(s.Memory, budget.MeasureMachine().DefaultLimit())
	if err := s.ValidateArgs(); err != nil {
		return err
	}
	if _, err := spark.FindSubmit(); err != nil || !slices.ContainsFunc(paths, s3.IsURL) {
		return err
	}
	store, err := s3.Load(cmd.Context(), "")
	if err != nil {
		return err
	}
	region, endpoint := store.RegionAndEndpoint()
	return s.ForwardAWSSettings(cmd.Context(), region, endpoint)
}

// Run runs stages that each process size bytes, and reports their progress to m.
func (s *Spark) Run(ctx context.Context, m *Measurement, stages []spark.Stage, size int64) ([]string, error) {
	w := &sparkWatcher{program: s.program, stages: stages, size: size, tracker: m.Tracker}
	m.EnterStage(metrics.Progress{Stage: stageSubmit})
	if HasNoSignRequest(ctx) {
		stages = slices.Clone(stages)
		for i := range stages {
			stages[i].Args = slices.Concat(stages[i].Args, []string{"--" + NoSignRequestFlag})
		}
	}
	return s.Cluster.Run(ctx, s.program, stages, w)
}

type sparkWatcher struct {
	program string
	stages  []spark.Stage
	size    int64
	tracker *metrics.Tracker

	mu           sync.Mutex
	currentStage string
}

func (w *sparkWatcher) Progress(name string, done int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if name != w.currentStage {
		w.currentStage = name
		w.tracker.EnterStage(metrics.Progress{Stage: metrics.Stage(name), Total: w.size})
	}
	stage := w.stages[slices.IndexFunc(w.stages, func(s spark.Stage) bool { return s.Name == name })]
	w.tracker.Done.Store(int64(float64(w.size) * float64(done) / float64(stage.Tasks)))
}

func (w *sparkWatcher) Note(text string) {
	if line := openStatusLine(os.Stderr); line != nil {
		line.erase()
	}
	fmt.Fprintf(os.Stderr, "%s: note: %s\n", w.program, text)
}

const sparkTaskCommand = "spark-task"

// taskJSONOptions encodes strings in base64, because paths need not be UTF-8.
func taskJSONOptions() json.Options {
	return json.JoinOptions(
		json.FormatNilSliceAsNull(true),
		json.WithMarshalers(json.MarshalFunc(func(text string) ([]byte, error) { return json.Marshal([]byte(text)) })),
		json.WithUnmarshalers(json.UnmarshalFunc(func(encoded []byte, text *string) error {
			var decoded []byte
			err := json.Unmarshal(encoded, &decoded)
			*text = string(decoded)
			return err
		})),
	)
}

// A taskOutput is what a task of RunSparkTasks prints.
type taskOutput[Result any] struct {
	Result Result
	Stats  metrics.StageStats
}

// RunSparkTasks makes Spark call the function from AddSparkTask for each of tasks,
// and returns the results in order. size is the total number of bytes to process.
func RunSparkTasks[Task, Result any](
	ctx context.Context, s *Spark, m *Measurement, stage metrics.Stage, tasks []Task, size int64,
) ([]Result, error) {
	inputs := make([]string, len(tasks))
	results := make([]Result, len(tasks))
	options := taskJSONOptions()
	for i, task := range tasks {
		data, err := json.Marshal(task, options)
		inputs[i] = string(data)
		if err != nil {
			return nil, err
		}
	}
	stages := []spark.Stage{{Name: string(stage), Args: []string{sparkTaskCommand}, Tasks: len(tasks), Inputs: inputs}}
	outputs, err := s.Run(ctx, m, stages, size)
	if err == nil && len(outputs) != len(tasks) {
		err = fmt.Errorf("stage %q returned %d results from Spark, expected %d", stage, len(outputs), len(tasks))
	}
	var sum metrics.StageStats
	for i := 0; i < len(outputs) && err == nil; i++ {
		var output taskOutput[Result]
		err = json.Unmarshal([]byte(outputs[i]), &output, options)
		results[i] = output.Result
		sum = metrics.SumStageStats(sum, output.Stats)
	}
	m.taskStages[stage] = metrics.SumStageStats(sum, metrics.StageStats{Bytes: size})
	return results, err
}

// Resources are the limits of one task: bytes of buffer memory, and workers.
type Resources struct {
	Memory  int64
	Workers int
}

// AddSparkTask adds the hidden command that runs one task of RunSparkTasks.
func AddSparkTask[Task, Result any](
	parent *cobra.Command, run func(context.Context, Task, Resources) (Result, error),
) {
	var memory string
	var workers int
	cmd := &cobra.Command{Use: sparkTaskCommand, Hidden: true, Args: cobra.ExactArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var task Task
		limit, err := ParseMemory(memory)
		if err := errors.Join(err, json.UnmarshalRead(os.Stdin, &task, taskJSONOptions())); err != nil {
			return err
		}
		resources := Resources{Memory: ComputeBufferMemory(limit) - RequestOverhead, Workers: ConfigureWorkers(workers)}
		var output taskOutput[Result]
		runTask := func(ctx context.Context, m *Measurement) (_ metrics.Stats, err error) {
			m.EnterStage(metrics.Progress{Stage: sparkTaskCommand})
			output.Result, err = run(ctx, task, resources)
			return metrics.Stats{}, err
		}
		stats, err := Measure(cmd.Context(), nil, runTask)
		if err != nil {
			return err
		}
		output.Stats = stats.Stages[sparkTaskCommand]
		return json.MarshalWrite(os.Stdout, output, taskJSONOptions())
	}
	cmd.Flags().StringVar(&memory, "memory", "", "")
	cmd.Flags().IntVar(&workers, "parallel", 0, "")
	parent.AddCommand(cmd)
}

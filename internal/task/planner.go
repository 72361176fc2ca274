package task

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/internal/shuffle"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/workdir"
	"github.com/terasort/terasort/sortengine/record"
)

// docs/cluster.md derives these sizes.
const (
	// minUndividedPartitions is the number of partitions from which each is one
	// reduce task, so that the commit has nothing to copy.
	minUndividedPartitions = 4
	// strataPerTask is a large enough sample for boundaries that only balance the work.
	strataPerTask = 256
	// maxTaskPairs is how many pairs of a map task and a reduce task may exchange data, however little.
	maxTaskPairs = 1 << 16
	// minPairReadUnits is the read that is worth a request: 256 KiB from a disk, and 4 MiB from an object store.
	minPairReadUnits = 64
	minTaskUnits     = 256
)

// A planner computes the plan of a Runner.
type planner struct {
	*Runner
	request   workdir.Request
	endpoints *pipeline.Endpoints
	// prepare sets these. The workspace owns the Runner's arena.
	workspace *pipeline.Workspace
	plan      *workdir.Plan
}

// writePlan sets r.Plan. draft is that of an interrupted run, or nil.
func (r *Runner) writePlan(
	ctx context.Context, request pipeline.Request, stored workdir.Request, draft *workdir.Draft,
) error {
	config := r.config
	if config.Shuffle && config.Seed == nil {
		config.Seed = new(shuffle.DrawSeed())
	}
	e, err := pipeline.Open(ctx, config, request)
	if err != nil {
		return err
	}
	defer e.Close()
	if pipe, found := e.Source.Inputs.FindPipe(); found {
		return newPipeError(pipe)
	}
	if err := checkPathEncoding(stored, e.Source.Inputs); err != nil {
		return err
	}
	p := &planner{Runner: r, request: stored, endpoints: e}
	if err := p.computePlan(ctx, draft); err != nil {
		return err
	}
	if p.plan.EstimateHeap() > 0 { // see reserveArena
		r.closeArena()
	}
	if err := r.Dir.SavePlan(ctx, p.plan); err != nil {
		return err
	}
	p.plan = nil
	if r.Plan, err = r.Dir.LoadPlan(); err == nil && r.Plan == nil { // fails if another job's plan was saved first
		err = fmt.Errorf("%s %w any more: another command has emptied it", r.Dir.Path, errNoPlan)
	}
	return err
}

func (p *planner) computePlan(ctx context.Context, draft *workdir.Draft) (err error) {
	if draft == nil && p.canDraft() {
		err = p.runDraft(ctx)
		if !errors.Is(err, record.ErrMisprediction) && !errors.Is(err, errNeedsFullPlanning) {
			return err
		}
		p.closeArena()
		p.draftedCount = 0
		p.config.Tracker.EnterStage(metrics.Progress{Stage: metrics.StagePlan})
		if draft, err = p.Dir.LoadDraft(); err != nil {
			return err
		}
	}
	defer p.closeArena() // the tasks' arena leaves memory for the plan
	if err := p.restoreSeed(draft); err != nil {
		return err
	}
	if err := p.prepare(ctx, new(record.Job)); err != nil {
		return err
	}
	remaining, isAdopted, err := p.adoptDraft(draft)
	if err == nil && !isAdopted { // the runs of a draft already take some of the space that it has checked
		err = p.checkSpace(1)
	}
	if err == nil {
		err = p.planTasks(ctx, remaining)
	}
	if err != nil || p.endpoints.Rejects == nil {
		return err
	}
	err = p.endpoints.WriteRejects(ctx, p.workspace)
	p.plan.RejectedCount = p.endpoints.Rejects.CountRecords()
	return err
}

// prepare resolves the format, and starts a plan without tasks.
func (p *planner) prepare(ctx context.Context, job *record.Job) error {
	w, err := p.endpoints.Prepare(ctx, job)
	if err != nil {
		return err
	}
	p.workspace = w
	p.arena.owner = w
	p.plan = &workdir.Plan{
		Request: p.request, Inputs: p.endpoints.Source.Inputs, InputSize: w.Budget.Estimate.InputSize,
		OutputCompression: w.Config.OutputCompression, Seed: w.Config.Seed,
	}
	p.plan.Format, err = marshalFormat(w.Config.Format)
	return err
}

// checkSpace also chooses the spill codec.
func (p *planner) checkSpace(spillCopies int) error {
	err := p.workspace.CheckSpace(p.endpoints.Output, spillCopies)
	p.plan.SpillCodec = uint32(p.workspace.Store.Codec())
	return err
}

// checkPathEncoding rejects a path that JSON would change.
func checkPathEncoding(request workdir.Request, inputs source.Inputs) error {
	paths := append([]string{request.Output}, request.Inputs...)
	for _, input := range inputs {
		paths = append(paths, input.Path)
	}
	if i := slices.IndexFunc(paths, func(path string) bool { return !utf8.ValidString(path) }); i >= 0 {
		return fault.New(fault.ErrOptions,
			"%q is not UTF-8, which a plan needs; rename it, or omit the work directory", paths[i])
	}
	return nil
}

func computeTaskSize(inputSize, memory int64, alignment int) int64 {
	return max(source.TaskSize(inputSize, memory), int64(minTaskUnits*alignment))
}

func (p *planner) computeTaskSize() int64 {
	return computeTaskSize(p.plan.InputSize, p.config.Memory, p.workspace.Budget.Alignment)
}

func (p *planner) countTasksPerPartition() int {
	config := &p.workspace.Config
	needsWholePartition := config.Limit != 0 || config.HasReducer() || p.workspace.Operations.Reorder != nil
	if needsWholePartition || config.PartitionCount() >= minUndividedPartitions {
		return 1
	}
	taskSize := p.computeTaskSize()
	return int(max(1, (p.plan.InputSize/int64(config.PartitionCount())+taskSize/2)/taskSize))
}

// planTasks samples the input, and divides the remaining ranges and all keys into tasks.
func (p *planner) planTasks(ctx context.Context, remaining []source.ByteRange) error {
	e := p.endpoints
	w := p.workspace
	plan := p.plan
	config := &w.Config
	partitionCount := config.PartitionCount()
	tasksPerPartition := p.countTasksPerPartition()
	stratumCount := sampling.CountStrata(partitionCount)
	if config.Splits != nil || config.Reducers <= 1 { // the sample does not affect the result
		taskCount := max(tasksPerPartition*min(partitionCount, minUndividedPartitions), 4)
		stratumCount = min(strataPerTask*taskCount, sampling.MaxStratumCount)
	}
	sample := e.NewSample(w, stratumCount)
	defer sample.Close()
	findBoundary, err := e.SampleAhead(ctx, w, sample)
	if err != nil {
		return err
	}
	if err := planMapTasks(plan, remaining, p.computeTaskSize(), findBoundary); err != nil {
		return err
	}
	tasksPerPartition = min(tasksPerPartition, max(1, stratumCount/partitionCount/16))
	var quantiles [][]byte
	if config.ShufflesInput() {
		quantiles, err = p.planShuffle(ctx, partitionCount*tasksPerPartition)
	} else {
		quantiles, err = w.ComputeQuantiles(ctx, sample, partitionCount*tasksPerPartition, nil)
	}
	if err != nil {
		return err
	}
	if err := planReduceTasks(plan, &config.Spec, quantiles, tasksPerPartition); err != nil {
		return err
	}
	return p.planRounds()
}

// planShuffle counts the records of each map task, and returns the keys that divide all into taskCount parts.
func (p *planner) planShuffle(ctx context.Context, taskCount int) ([][]byte, error) {
	var recordCount int64
	for _, ranges := range p.plan.MapRanges {
		p.plan.FirstOrdinals = append(p.plan.FirstOrdinals, recordCount)
		count, err := pipeline.CountRecords(ctx, p.endpoints, p.workspace, ranges)
		if err != nil {
			return nil, err
		}
		recordCount += count
	}
	return p.workspace.Config.ComputeShufflePoints(recordCount, taskCount), nil
}

// planMapTasks adds tasks for the remaining ranges, which end where the inputs do.
func planMapTasks(
	plan *workdir.Plan, remaining []source.ByteRange, taskSize int64, findBoundary source.BoundaryFunc,
) error {
	if len(remaining) == 0 && len(plan.MapRanges) > 0 {
		return nil
	}
	first := len(plan.Inputs) - len(remaining)
	inputs := plan.Inputs
	if len(plan.MapRanges) > 0 {
		inputs = slices.Clone(inputs[first:])
		inputs[0].Skip = remaining[0].Start
	}
	groups, err := source.Divide(inputs, taskSize, func(inputIndex int, offset int64) (int64, error) {
		return findBoundary(first+inputIndex, offset)
	})
	for _, ranges := range groups {
		for i := range ranges {
			ranges[i].Input += first
		}
	}
	plan.MapRanges = append(plan.MapRanges, groups...)
	return err
}

// needsMergeRound reports whether a job with these numbers of tasks gets one.
func (p *planner) needsMergeRound(mapCount, reduceCount int) bool {
	alignment := p.workspace.Budget.Alignment
	runsBatches := p.runsAllTasks && hasLocalFiles(p.Dir, &p.request)
	if runsBatches && fitsOneMerge(p.plan.InputSize, p.config.Memory, alignment) {
		return false // batches make large reads
	}
	return hasSmallReads(mapCount, reduceCount, p.computeTaskSize(), pipeline.ComputeReadUnit(p.Dir.Path, alignment))
}

// planRounds decides how the reduce tasks get their input: in batches, or through a merge round.
func (p *planner) planRounds() error {
	plan := p.plan
	alignment := p.workspace.Budget.Alignment
	if p.needsMergeRound(len(plan.MapRanges), len(plan.ReducePartitions)) {
		planMergeTasks(plan, p.computeTaskSize(), pipeline.ComputeReadUnit(p.Dir.Path, alignment))
	}
	switch {
	case !hasLocalFiles(p.Dir, &p.request):
	case plan.ReduceGroupCount > 0:
		plan.BatchSize = 1
	default:
		checkpointSize := computeCheckpointSize(plan.InputSize, p.config.Memory, alignment)
		size := float64(checkpointSize) / float64(plan.InputSize+1) * float64(len(plan.ReducePartitions))
		plan.BatchSize = int(max(1, min(math.Ceil(size-0.1), workdir.MaxBatchSize)))
	}
	if plan.ReduceGroupCount > 0 && plan.DraftCount == 0 { // the runs of both rounds stay until the commit
		return p.checkSpace(2)
	}
	return nil
}

// planReduceTasks divides each partition into up to tasksPerPartition tasks.
// quantiles, in text form, divide the sample evenly among all tasks.
func planReduceTasks(plan *workdir.Plan, spec *pipeline.Spec, quantiles [][]byte, tasksPerPartition int) error {
	plan.SplitPoints = spec.Splits
	for i := 1; i < spec.PartitionCount() && spec.Splits == nil; i++ {
		plan.SplitPoints = append(plan.SplitPoints, quantiles[i*tasksPerPartition-1])
	}
	keys, err := spec.ParseSplitPoints(quantiles)
	if err != nil {
		return fmt.Errorf("the sample: %w", err)
	}
	if tasksPerPartition == 1 {
		keys = nil
	}
	return divideKeys(plan, spec, keys)
}

// divideKeys starts a reduce task at each partition of plan.SplitPoints, and at each of the sorted keys.
func divideKeys(plan *workdir.Plan, spec *pipeline.Spec, keys [][]byte) error {
	partitions, err := spec.NewPartitions(plan.SplitPoints)
	if err != nil {
		return err
	}
	keys = slices.CompactFunc(keys, bytes.Equal)
	points := partitions.Trie.Points()
	plan.ReducePartitions = []int{0}
	addTask := func(startKey []byte, partition int) {
		plan.ReduceBoundaries = append(plan.ReduceBoundaries, startKey)
		plan.ReducePartitions = append(plan.ReducePartitions, partition)
	}
	for partition := range partitions.Count() {
		for ; len(keys) > 0 && partitions.Trie.Find(keys[0]) == partition; keys = keys[1:] {
			if partition == 0 || !bytes.Equal(keys[0], points[partition-1]) {
				addTask(keys[0], partition)
			}
		}
		if partition < len(points) {
			addTask(points[partition], partition+1)
		}
	}
	return nil
}

// planMergeTasks adds a merge round if reduce tasks would otherwise make very many
// small reads. It has as many tasks as there are map tasks. With g reduce groups, a
// merge task reads runSize/g from each of its runs, and a reduce task
// taskSize×g/reduceCount from each of its own; g makes the two equal.
func planMergeTasks(plan *workdir.Plan, taskSize int64, readUnit int) {
	mapCount := len(plan.MapRanges)
	reduceCount := len(plan.ReducePartitions)
	if !hasSmallReads(mapCount, reduceCount, taskSize, readUnit) {
		return
	}
	groupCount := math.Sqrt(float64(estimateRunSize(taskSize)) / float64(taskSize) * float64(reduceCount))
	plan.ReduceGroupCount = min(int(math.Ceil(groupCount)), mapCount)
	plan.MapGroupCount = mapCount / plan.ReduceGroupCount
}

func estimateRunSize(taskSize int64) int64 { return min(taskSize/2, resource.MaxInputBufferSize) }

// hasSmallReads reports whether reduce tasks would make very many small reads from the runs of map tasks.
func hasSmallReads(mapCount, reduceCount int, taskSize int64, readUnit int) bool {
	isReadSmall := estimateRunSize(taskSize)/int64(reduceCount) < int64(minPairReadUnits*readUnit)
	return mapCount*reduceCount > maxTaskPairs && mapCount > 1 && isReadSmall
}

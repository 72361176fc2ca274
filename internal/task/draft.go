package task

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/sampling"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/workdir"
	"github.com/terasort/terasort/sortengine/record"
)

// A plan has final types, record boundaries and split points, each of which can
// take a pass over the input. A job on one machine avoids those passes by running
// its map tasks first, under a draft. As in a sort without a work directory, they
// confirm the predicted types, find the boundaries and draw the sample as they read.
//
// Only if the job is interrupted before its plan exists does the next run make the
// passes. It then keeps the finished map tasks, if the prediction proves right.

// errNeedsFullPlanning reports a draft that this process cannot turn into a plan.
var errNeedsFullPlanning = errors.New("the job must be planned before its map tasks")

// A drafter runs the map tasks of a job under a draft, and completes the plan.
type drafter struct {
	*planner
	// tasks is the workspace of all map tasks, and attempt the current one.
	tasks   *pipeline.Workspace
	attempt attempt
	// sample is nil unless split points must be chosen.
	sample *sampling.Collector
	keys   keyReservoir
}

// estimateDraftHeap returns the heap of the plan, which is built while the arena is resident.
func (p *planner) estimateDraftHeap() int64 {
	entryCount := 2*len(p.endpoints.Source.Inputs) + p.config.PartitionCount()
	return workdir.EstimatePlanHeap(entryCount, len(p.request.Format))
}

// canDraft excludes rejected records, which planning writes, and formats or keys that only a plan determines.
func (p *planner) canDraft() bool {
	return p.runsAllTasks && hasLocalFiles(p.Dir, &p.request) && p.endpoints.Rejects == nil &&
		!p.config.IsJoin() && !p.config.Shuffle && !p.config.IsColumnar() &&
		p.estimateDraftHeap() <= p.config.Memory/8
}

// runDraft sets p.plan, all of whose map tasks are then finished.
func (p *planner) runDraft(ctx context.Context) (err error) {
	job := record.Job{Inference: record.InferWithRetry}
	if err := p.prepare(ctx, &job); err != nil {
		return err
	}
	w := p.workspace
	d := &drafter{planner: p, keys: keyReservoir{random: rand.New(rand.NewPCG(0, 0))}}
	if w.Config.Splits == nil && w.Config.Reducers > 1 {
		// A task needs the positions of its inputs, and only a pass gives the size of a compressed one.
		if len(p.plan.Inputs) > 1 && !p.plan.Inputs.HaveRandomAccess() {
			return errNeedsFullPlanning
		}
		d.sample = p.endpoints.NewSample(w, sampling.CountStrata(w.Config.Reducers))
		defer d.sample.Close()
	}
	spillCopies := 1
	reduceCount := p.countTasksPerPartition() * w.Config.PartitionCount()
	if p.needsMergeRound(int(p.plan.InputSize/p.computeTaskSize())+1, reduceCount) {
		spillCopies = 2
	}
	if err := p.checkSpace(spillCopies); err != nil {
		return err
	}
	if heapSize := int(p.estimateDraftHeap()); heapSize > 0 {
		w.Memory = w.Memory[:budget.RoundDown(max(len(w.Memory)/2, len(w.Memory)-heapSize), w.Budget.Alignment)]
	}
	if p.plan.Format, err = removeOtherCounts(p.plan.Format); err != nil { // they may be those of a sample
		return err
	}
	draft := workdir.Draft{
		Request: p.request, Inputs: p.plan.Inputs, Format: p.plan.Format, SpillCodec: p.plan.SpillCodec,
	}
	switch stored, err := p.Dir.SaveDraft(ctx, &draft); {
	case err != nil:
		return err
	case stored != nil && !stored.Request.Matches(p.request):
		return p.Dir.NewOtherJobError(workdir.DraftName)
	case stored == nil || stored.Nonce != draft.Nonce: // a concurrent run of the same command saved its draft first
		return errNeedsFullPlanning
	}
	err = d.runMapTasks(ctx)
	if err == nil && job.Confirm != nil {
		err = job.Confirm()
	}
	if errors.Is(err, fault.ErrBadInput) { // also a misprediction; no rerun could use the runs
		if clearErr := p.Dir.Clear(); clearErr != nil {
			return clearErr
		}
	}
	if err != nil {
		return err
	}
	return d.completePlan(ctx)
}

func (d *drafter) runMapTasks(ctx context.Context) error {
	e := d.endpoints
	w := d.workspace
	remaining := d.plan.Inputs.ListRanges()
	d.attempt = attempt{dir: d.Dir, plan: d.plan, endpoints: e, arena: &d.arena}
	d.attempt.task.Stage = metrics.StageMap
	request, err := d.attempt.newWorkspaceRequest(ctx, remaining)
	if err != nil {
		return err
	}
	if d.tasks, err = pipeline.NewWorkspace(request); err != nil {
		return err
	}
	defer d.tasks.Close()
	w.ExpectUsage(d.plan.InputSize)
	tracker := e.Config.Tracker
	defer func() { e.Config.Tracker = tracker }()
	storedSize := d.plan.Inputs.StoredSize()
	tracker.EnterStage(metrics.Progress{Stage: metrics.StageMap, Total: storedSize})
	checkpointSize := computeCheckpointSize(d.plan.InputSize, w.Config.Memory, w.Budget.Alignment)
	checkpointSize = int64(float64(checkpointSize) * min(1, float64(storedSize+1)/float64(d.plan.InputSize+1)))
	for len(remaining) > 0 || len(d.plan.MapRanges) == 0 {
		e.Config.Tracker = tracker.ForSubtask()
		ranges, err := d.runMapTask(ctx, remaining, checkpointSize)
		if err != nil {
			return err
		}
		remaining, _ = trimRanges(remaining, ranges)
		d.plan.MapRanges = append(d.plan.MapRanges, ranges)
		d.attempt.task.Index++
		d.draftedCount++
	}
	return nil
}

// runMapTask sorts about size bytes from the start of remaining, and returns their ranges.
func (d *drafter) runMapTask(
	ctx context.Context, remaining []source.ByteRange, size int64,
) ([]source.ByteRange, error) {
	w := d.tasks
	w.Config.Tracker = d.endpoints.Config.Tracker
	w.Operations.Counters = new(metrics.Counters)
	spilledSize := w.Store.SpilledSize()
	reader := newPrefixReader(d.plan.Inputs, remaining, size)
	d.endpoints.WrapReader = func(records dataflow.BatchReader) dataflow.BatchReader {
		reader.BatchReader = records
		return reader
	}
	w.Store.PreallocatedSize = d.attempt.computePreallocation(w, size+size/4) // the last splits exceed size
	mapped, err := d.endpoints.GenerateRuns(ctx, w, reader.ranges, d.sample)
	if err != nil {
		return nil, err
	}
	d.keys.addSeekPoints(mapped.Runs)
	result := d.attempt.newMapResult(w, mapped)
	result.Stats.BytesSpilled -= spilledSize
	result.Stats.OtherValues = nil
	result.Ranges = reader.listRangesRead()
	task := workdir.Task{Stage: workdir.StageDraft, Index: d.attempt.task.Index}
	if err := d.Dir.Save(ctx, task.ResultName(), &result); err != nil {
		return nil, err
	}
	// A concurrent run of the same job may have saved this result first, and stopped elsewhere.
	first, err := d.Dir.LoadResult[workdir.RunsResult](task)
	if err == nil && (first == nil || !slices.Equal(first.Ranges, result.Ranges)) {
		err = errNeedsFullPlanning
	}
	return result.Ranges, err
}

func (d *drafter) completePlan(ctx context.Context) (err error) {
	w := d.workspace
	plan := d.plan
	plan.DraftCount = len(plan.MapRanges)
	plan.OtherValues = w.CollectStats().OtherValues
	plan.SplitPoints = w.Config.Splits
	if d.sample != nil {
		if plan.SplitPoints, err = w.ComputeQuantiles(ctx, d.sample, w.Config.Reducers, nil); err != nil {
			return err
		}
	}
	var keys [][]byte
	if count := d.countTasksPerPartition(); count > 1 {
		keys = d.keys.selectQuantiles(count * w.Config.PartitionCount())
	}
	for i, key := range keys { // no task may divide a group
		keys[i] = key[:w.Operations.FindGroupKeyLength(key)]
	}
	if err := divideKeys(plan, &w.Config.Spec, keys); err != nil {
		return err
	}
	return d.planRounds()
}

// maxReservoirKeys divides a job into up to 256 tasks of about equal size, or more of unequal size.
const maxReservoirKeys = 4096

// A keyReservoir is a uniform sample of the seek points of runs, which are evenly spaced within each.
type keyReservoir struct {
	random    *rand.Rand
	keys      [][]byte
	seenCount int
}

func (r *keyReservoir) addSeekPoints(runs []*run.Run) {
	for _, sorted := range runs {
		for _, point := range sorted.SeekPoints[min(1, len(sorted.SeekPoints)):] { // the first is the minimum
			r.seenCount++
			if len(r.keys) < maxReservoirKeys {
				r.keys = append(r.keys, point.Key)
			} else if i := r.random.IntN(r.seenCount); i < len(r.keys) {
				r.keys[i] = point.Key
			}
		}
	}
}

// selectQuantiles returns, in order, the keys that divide the sample into up to count equal parts.
func (r *keyReservoir) selectQuantiles(count int) (quantiles [][]byte) {
	slices.SortFunc(r.keys, bytes.Compare)
	for i := 1; i < count && len(r.keys) > 0; i++ {
		quantiles = append(quantiles, r.keys[i*len(r.keys)/count])
	}
	return quantiles
}

// adoptDraft adds to p.plan the finished map tasks of draft, and returns the
// ranges that are left. It clears a draft whose keys differ from the plan's.
func (p *planner) adoptDraft(draft *workdir.Draft) (remaining []source.ByteRange, isAdopted bool, _ error) {
	remaining = p.plan.Inputs.ListRanges()
	if draft == nil {
		return remaining, false, nil
	}
	if !slices.EqualFunc(draft.Inputs, p.plan.Inputs, isSameInput) {
		return nil, false, newChangedInputError(p.Dir)
	}
	format, err := removeOtherCounts(p.plan.Format)
	if err != nil {
		return nil, false, err
	}
	isReadAlike := func(a, b source.Input) bool { return a.Skip == b.Skip && a.Encoding == b.Encoding }
	if !slices.EqualFunc(draft.Inputs, p.plan.Inputs, isReadAlike) || !bytes.Equal(draft.Format, format) {
		return remaining, false, p.Dir.Clear()
	}
	p.plan.SpillCodec = draft.SpillCodec
	for ; ; p.plan.DraftCount++ {
		task := workdir.Task{Stage: workdir.StageDraft, Index: p.plan.DraftCount}
		result, err := p.Dir.LoadResult[workdir.RunsResult](task)
		if result == nil {
			return remaining, true, err
		}
		var isPrefix bool
		if remaining, isPrefix = trimRanges(remaining, result.Ranges); !isPrefix {
			return nil, false, run.NewCorruptionError(task.ResultName() + " does not continue the preceding result")
		}
		p.plan.MapRanges = append(p.plan.MapRanges, result.Ranges)
	}
}

// removeOtherCounts returns a marshaled format without the counts of values of another
// type, which inference leaves in a table's keys and which do not affect the order.
func removeOtherCounts(data []byte) ([]byte, error) {
	if !bytes.Contains(data, []byte(`"OtherCount"`)) { // a copy of a format's ranks would be large
		return data, nil
	}
	format, err := record.Unmarshal(data)
	if err != nil {
		return nil, err
	}
	var keys []record.Column
	switch table := format.(type) {
	case record.CSV:
		keys = table.Keys
	case record.JSONL:
		keys = table.Keys
	default:
		return data, nil
	}
	for i := range keys {
		keys[i].Reading.OtherCount = 0
	}
	return record.Marshal(format)
}

// restoreSeed gives a random ordering of lines the seed that it has in draft, which may be nil.
func (p *planner) restoreSeed(draft *workdir.Draft) error {
	config := &p.endpoints.Config
	format := config.Format
	if pointer, isPointer := format.(*record.Lines); isPointer {
		format = *pointer
	}
	lines, isLines := format.(record.Lines)
	if draft == nil || !isLines {
		return nil
	}
	var stored struct { // of record.Lines, or of the format that counts them
		Settings struct {
			Seed uint64 `json:"Seed"`
		} `json:"Settings"`
	}
	if err := json.Unmarshal(draft.Format, &stored); err != nil {
		return run.NewCorruptionError(workdir.DraftName + " has an invalid Format: " + err.Error())
	}
	lines.Seed = stored.Settings.Seed
	config.Format = lines
	return nil
}

package table

import (
	"slices"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
)

// A ValueVisitor is called with each value that a record has for a key. A null is empty text.
type ValueVisitor func(keyIndex int, value []byte, kind column.Kind)

// An Inference resolves the types and notations of a table's keys.
type Inference struct {
	Scanner *Scanner
	// Keys are resolved in place.
	Keys []Key
	// NewChunkVisitor returns a function that passes the values of records to
	// visit, and skips invalid records.
	NewChunkVisitor func(visit ValueVisitor) ChunkVisitor
	// RequiresKeys is set if the caller needs FindMissingKey to be exact.
	RequiresKeys bool
	// BreakTie, if set, may choose among readings that give different orders.
	BreakTie func(readings []column.Spec) ([]column.Spec, error)

	// The results of the last scan, by key.
	settings []column.Spec
	profiles []column.Profile
	isFound  []bool
}

// The limits on the value groups that inference holds in memory, and on the readings that a check tries.
const (
	maxGroupCount   = 20_000
	maxReadingCount = 16
)

// Run resolves the keys, from a sample if the job's mode and the values allow that.
func (inf *Inference) Run() (Predictions, error) {
	job := inf.Scanner.Job
	inf.settings = make([]column.Spec, len(inf.Keys))
	for i := range inf.Keys {
		inf.settings[i] = inf.Keys[i].Spec
	}
	needsInference := slices.ContainsFunc(inf.settings, func(s column.Spec) bool { return s.NeedsInference() })
	if !needsInference && !inf.RequiresKeys {
		return nil, nil
	}
	isComplete, err := inf.profileValues(ChooseExtent(job, needsInference, HasUntypedKey(inf.Keys)))
	if err != nil {
		return nil, err
	}
	if !isComplete {
		if readings, ok := inf.predictReadings(); ok {
			job.HasOtherReadings = HasUntypedKey(inf.Keys)
			return inf.applyPrediction(readings), nil
		}
		if _, err := inf.profileValues(ScanEverything); err != nil {
			return nil, err
		}
	}
	if job.IsCheck {
		return nil, inf.applyCheckReading()
	}
	return nil, inf.resolveReadings()
}

// ChooseExtent scans more where a misprediction could not be corrected later.
func ChooseExtent(job *format.Job, needsInference, hasUntypedKey bool) ScanExtent {
	switch {
	case job.Inference == format.InferWithRetry || job.Inference != format.InferExhaustively && !needsInference:
		return ScanSample
	// Sorting moves the rare values of a column together, so the start of a sorted pipe is a biased sample.
	case job.Inference == format.InferOnce && (!job.IsCheck || !hasUntypedKey):
		return ScanFiles
	}
	return ScanEverything
}

// FindMissingKey returns the index of the first key for which Run saw no value, or -1.
func (inf *Inference) FindMissingKey() int { return slices.Index(inf.isFound, false) }

// HasUntypedKey reports whether a type must be inferred, as it must if keys is empty and so means every column.
func HasUntypedKey(keys []Key) bool {
	return len(keys) == 0 || slices.ContainsFunc(keys, func(k Key) bool { return k.Type == "" })
}

func (inf *Inference) profileValues(extent ScanExtent) (isComplete bool, _ error) {
	type worker struct {
		profilers []column.Profiler
		isFound   []bool
	}
	var workers []*worker
	isComplete, err := inf.Scanner.Scan(extent, inf.Scanner.Job.Workers, func() ChunkVisitor {
		w := &worker{isFound: make([]bool, len(inf.Keys))}
		for i := range inf.settings {
			w.profilers = append(w.profilers, column.NewProfiler(&inf.settings[i]))
		}
		workers = append(workers, w)
		return inf.NewChunkVisitor(func(i int, value []byte, kind column.Kind) {
			w.isFound[i] = true
			if inf.settings[i].NeedsInference() {
				w.profilers[i].Observe(value, kind)
			}
		})
	})
	inf.profiles = make([]column.Profile, len(inf.Keys))
	inf.isFound = make([]bool, len(inf.Keys))
	for _, w := range workers {
		for i := range inf.Keys {
			inf.profiles[i].Merge(&w.profilers[i].Profile)
			inf.isFound[i] = inf.isFound[i] || w.isFound[i]
		}
	}
	return isComplete, err
}

// predictReadings returns the reading of each key, unless the sample is inconclusive.
func (inf *Inference) predictReadings() (readings []column.Spec, ok bool) {
	for i := range inf.profiles {
		p := &inf.profiles[i]
		candidates, err := p.Resolve(inf.settings[i])
		isInconclusive := inf.settings[i].Type == "" && (p.IsEmpty() || p.IsNearThreshold())
		if err != nil || len(candidates) > 1 || isInconclusive || inf.RequiresKeys && !inf.isFound[i] {
			return nil, false
		}
		readings = append(readings, candidates[0])
	}
	return readings, true
}

func (inf *Inference) applyPrediction(readings []column.Spec) Predictions {
	predictions := make(Predictions, len(inf.Keys))
	for i := range inf.Keys {
		inf.applyReading(i, &readings[i])
		if inf.settings[i].NeedsInference() {
			predictions[i] = &column.Prediction{Settings: inf.settings[i]}
		}
	}
	inf.Scanner.Job.Confirm = func() error { return predictions.confirm(inf.Keys) }
	return predictions
}

func (inf *Inference) applyReading(keyIndex int, reading *column.Spec) {
	inf.Keys[keyIndex].applyInference(reading)
	inf.Keys[keyIndex].HasNoValues = inf.settings[keyIndex].Type == "" && inf.profiles[keyIndex].IsEmpty()
	job := inf.Scanner.Job
	job.HasMixedColumn = job.HasMixedColumn || inf.settings[keyIndex].Type == "" && inf.profiles[keyIndex].IsMixed()
}

// resolveReadings sets the final readings, from the profiles of all values.
func (inf *Inference) resolveReadings() error {
	candidates := make([][]column.Spec, len(inf.Keys))
	for i := range inf.profiles {
		var err error
		if candidates[i], err = inf.profiles[i].Resolve(inf.settings[i]); err != nil {
			return fault.New(fault.ErrBadInput, "%s: %w", inf.Scanner.Job.Inputs[0].Name, err)
		}
	}
	if err := inf.dropEquivalentReadings(candidates); err != nil {
		return err
	}
	for i, readings := range candidates {
		if len(readings) > 1 && inf.BreakTie != nil {
			var err error
			if readings, err = inf.BreakTie(readings); err != nil {
				return err
			}
		}
		reading := readings[0]
		if len(readings) > 1 { // the sort reports the first ambiguous value, with its line
			reading.Decimal = inf.settings[i].Decimal
			reading.DateOrder = inf.settings[i].DateOrder
		}
		inf.applyReading(i, &reading)
	}
	return nil
}

// dropEquivalentReadings leaves one reading of each key whose readings all give the same order.
func (inf *Inference) dropEquivalentReadings(candidates [][]column.Spec) error {
	if inf.Scanner.Job.ComparesValues { // the other side of a join may have another reading
		return nil
	}
	var ambiguousKeys []int
	for i := range candidates {
		if candidates[i][0].Type == column.Num && inf.profiles[i].HasUniformScale() {
			candidates[i] = candidates[i][:1]
		}
		if len(candidates[i]) > 1 {
			ambiguousKeys = append(ambiguousKeys, i)
		}
	}
	if len(ambiguousKeys) == 0 {
		return nil
	}
	comparers := make([]*column.OrderComparer, len(candidates))
	for _, i := range ambiguousKeys {
		comparers[i] = column.NewOrderComparer(candidates[i], maxGroupCount/len(ambiguousKeys))
	}
	_, err := inf.Scanner.Scan(ScanEverything, 1, func() ChunkVisitor {
		return inf.NewChunkVisitor(func(i int, value []byte, _ column.Kind) {
			if comparers[i] != nil {
				comparers[i].Observe(value)
			}
		})
	})
	for _, i := range ambiguousKeys {
		if comparers[i].HasSameOrder() {
			candidates[i] = candidates[i][:1]
		}
	}
	return err
}

// applyCheckReading sets one of the combinations of readings by which a sort
// may have written the input.
func (inf *Inference) applyCheckReading() error {
	job := inf.Scanner.Job
	index := job.ReadingIndex
	combinationCount := 1
	for i := range inf.profiles {
		readings := inf.profiles[i].ListCheckReadings(inf.settings[i], job.Unique)
		if len(readings) == 0 {
			return inf.resolveReadings() // returns the error
		}
		inf.applyReading(i, &readings[index%len(readings)])
		index /= len(readings)
		combinationCount = min(combinationCount*len(readings), maxReadingCount)
	}
	job.HasOtherReadings = job.ReadingIndex+1 < combinationCount
	return nil
}

// CheckDateFormatIsUsed fails if dateFormat is set and no key has dates.
func (inf *Inference) CheckDateFormatIsUsed(dateFormat string) error {
	for i, k := range inf.Keys {
		if dateFormat == "" || k.Type == column.Date || inf.settings[i].Type == "" && inf.profiles[i].IsEmpty() {
			return nil
		}
	}
	if len(inf.Keys) == 0 {
		return nil
	}
	return fault.New(fault.ErrOptions, "--date-format %q applies to no key; "+
		"add :date to a key to see the first value that does not match", dateFormat)
}

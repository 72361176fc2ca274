package workdir

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/source"
)

// A checksum does not prove that a document is consistent. These checks cover
// the values that tasks use as allocation sizes, indexes and file names.

// LoadPlan returns the validated plan, or nil if there is none.
func (d *Directory) LoadPlan() (*Plan, error) {
	plan := new(Plan)
	if found, err := d.Load(PlanName, plan); !found {
		return nil, err
	}
	if err := d.wrapInvalidField(PlanName, plan.findInvalidField()); err != nil {
		return nil, err
	}
	return plan, nil
}

// LoadDraft returns the validated draft, or nil if there is none.
func (d *Directory) LoadDraft() (*Draft, error) {
	draft := new(Draft)
	if found, err := d.Load(DraftName, draft); !found {
		return nil, err
	}
	if draft.SpillCodec > uint32(run.Zstd) {
		return nil, d.wrapInvalidField(DraftName, "Codec")
	}
	return draft, nil
}

// wrapInvalidField returns nil if field is empty.
func (d *Directory) wrapInvalidField(name, field string) error {
	if field == "" {
		return nil
	}
	return fmt.Errorf("%s: %w", d.Join(name), run.NewCorruptionError("invalid "+field))
}

// MaxBatchSize bounds the size of a BatchResult.
const MaxBatchSize = 1000

// findInvalidField returns the JSON name of an invalid field, if there is one.
func (p *Plan) findInvalidField() string {
	partitionCount := max(p.Request.Reducers, len(p.Request.Splits)+1)
	compression := p.ResolveOutputCompression()
	switch {
	case partitionCount > commit.MaxPartitions:
		return "Reducers"
	case p.SpillCodec > uint32(run.Zstd):
		return "Codec"
	case compression.Validate() != nil, compression.ValidateLevel(p.Request.CompressionLevel) != nil:
		return "OutputCompression"
	case p.InputSize < 0:
		return "Size"
	case slices.ContainsFunc(p.Inputs, func(in source.Input) bool { return in.Size < 0 || in.Skip < 0 }):
		return "Inputs"
	case len(p.MapRanges) == 0, slices.ContainsFunc(p.MapRanges, p.hasInvalidRange):
		return "Maps"
	case p.ReduceGroupCount < 0, p.ReduceGroupCount > min(len(p.MapRanges), len(p.ReducePartitions)):
		return "Bands"
	case p.MapGroupCount < 0, p.MapGroupCount > len(p.MapRanges)/max(1, p.ReduceGroupCount),
		(p.MapGroupCount == 0) != (p.ReduceGroupCount == 0):
		return "Groups"
	case len(p.ReducePartitions) != len(p.ReduceBoundaries)+1:
		return "Borders"
	case !slices.Equal(slices.Compact(slices.Clone(p.ReducePartitions)), ListIndexes(0, partitionCount)):
		return "PartOf"
	case p.Request.Shuffle != (p.Seed != nil):
		return "Seed"
	case p.FirstOrdinals != nil && len(p.FirstOrdinals) != len(p.MapRanges):
		return "FirstOrdinals"
	case p.DraftCount < 0, p.DraftCount > len(p.MapRanges):
		return "Drafted"
	case p.BatchSize < 0, p.BatchSize > MaxBatchSize, p.BatchSize > 1 && p.ReduceGroupCount > 0:
		return "Batch"
	}
	return ""
}

// ListIndexes returns the integers from start up to end.
func ListIndexes(start, end int) []int {
	indexes := make([]int, end-start)
	for i := range indexes {
		indexes[i] = start + i
	}
	return indexes
}

func (p *Plan) hasInvalidRange(ranges []source.ByteRange) bool {
	return slices.ContainsFunc(ranges, func(r source.ByteRange) bool {
		if r.Input < 0 || r.Input >= len(p.Inputs) || r.Start < 0 {
			return true
		}
		// The offsets of other inputs count decoded bytes.
		input := &p.Inputs[r.Input]
		return input.IsRandomAccess() && (r.Start > r.End || r.End > input.Size)
	})
}

// attemptFile matches the names that Task.NewAttemptName returns, and those of their output files.
var attemptFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(map|merge|reduce)-\d{5,}\.[A-Z2-7]{26}(\.part|\.parts/\d+(\.\w+)?)?$`)
})

func (r RunsResult) findInvalidField() string {
	for _, stored := range r.Runs {
		if stored.Run == nil || !stored.IsValid() || !attemptFile().MatchString(stored.File) {
			return "Runs"
		}
	}
	return r.TaskResult.findInvalidField()
}

func (r ReduceResult) findInvalidField() string {
	return cmp.Or(r.TaskOutput.findInvalidField(), r.TaskResult.findInvalidField())
}

func (r BatchResult) findInvalidField() string {
	isInvalid := func(o TaskOutput) bool { return !o.HasCRC || o.findInvalidField() != "" }
	if len(r.Outputs) == 0 || slices.ContainsFunc(r.Outputs, isInvalid) {
		return "Outputs"
	}
	return r.TaskResult.findInvalidField()
}

// MaxFileSize bounds the end of a TaskOutput.
const MaxFileSize = 1 << 62

func (o TaskOutput) findInvalidField() string {
	switch {
	case !attemptFile().MatchString(o.File):
		return "File"
	case o.Size < 0, o.Size > MaxFileSize:
		return "Size"
	case o.Offset < 0, o.Offset > MaxFileSize-o.Size:
		return "Offset"
	}
	return ""
}

func (r TaskResult) findInvalidField() string {
	if r.Stats.Bytes < 0 {
		return "Stats"
	}
	return ""
}

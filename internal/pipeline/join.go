package pipeline

import (
	"errors"
	"slices"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/join"
	"github.com/terasort/terasort/internal/rungen"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// A joinFormat is a prepared record.Join.
type joinFormat interface {
	JoinType() format.JoinType
	NewJoinWriter() format.JoinWriter
}

// IsJoin reports whether the format is a record.Join, prepared or not.
func (s *Spec) IsJoin() bool {
	switch s.Format.(type) {
	case record.Join, *record.Join, joinFormat:
		return true
	}
	return false
}

func (s *Spec) validateJoin() error {
	if s.IsJoin() && (s.dropsRecords() || s.reorders() || s.Verify || s.Program != nil) {
		return errors.New("a join cannot be combined with -u, --top, --duplicates, --keep-order, --shuffle, " +
			"--verify or a mapper")
	}
	return nil
}

// findJoinInputs returns the files of the right side, and then those of the left.
func (c *Config) findJoinInputs(inputs []Input) (source.Inputs, error) {
	if len(inputs) != 2 {
		return nil, fault.New(fault.ErrOptions, "a join requires two inputs, left and right, but got %d", len(inputs))
	}
	var sides [2]source.Inputs
	for side, input := range inputs {
		var err error
		if sides[side], err = c.expandInputs([]Input{input}); err != nil {
			return nil, err
		}
		if len(sides[side]) == 0 {
			return nil, fault.New(fault.ErrBadInput, "%s has no files to compare", input.Path)
		}
	}
	for i := range sides[format.Right] {
		sides[format.Right][i].IsRightSide = true
	}
	return slices.Concat(sides[format.Right], sides[format.Left]), nil
}

// findSmallerSide returns the smaller of the sides of a join whose sizes are known, or no inputs.
func findSmallerSide(inputs source.Inputs) (smaller rungen.InputRange) {
	rightCount := slices.IndexFunc(inputs, func(input source.Input) bool { return !input.IsRightSide })
	if rightCount <= 0 {
		return smaller
	}
	for _, side := range []rungen.InputRange{{End: rightCount}, {Start: rightCount, End: len(inputs)}} {
		side.Size = inputs[side.Start:side.End].StoredSize()
		if inputs[side.Start:side.End].HaveRandomAccess() && (smaller.End == 0 || side.Size < smaller.Size) {
			smaller = side
		}
	}
	return smaller
}

// spoolMemoryDivisor gives each spool of a join a part of the memory limit, among all workers.
// A reducer has up to four, and they must fit the heap that NewWorkspace leaves.
const spoolMemoryDivisor = 512

func (w *Workspace) newJoinOperator(joined joinFormat) dataflow.Operator {
	return join.NewOperator(join.Config{
		Type:       joined.JoinType(),
		NewWriter:  joined.NewJoinWriter,
		Counters:   w.Operations.Counters,
		Limit:      w.Config.Limit,
		BufferSize: max(1, int(w.Budget.MemoryLimit/spoolMemoryDivisor)/w.Budget.Workers),
		CreateFile: w.tempDirs.CreateScratchFile,
		NewSorter:  w.newSorterFactory(),
	})
}

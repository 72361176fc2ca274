package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/hive"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// HasLayout reports whether the records and their sizes decide the files of the output.
func (s *Spec) HasLayout() bool { return len(s.PartitionBy) > 0 || s.MaxFileSize > 0 }

// WritesDirectory reports whether the output is a directory.
func (s *Spec) WritesDirectory() bool { return s.IsPartitioned() || s.HasLayout() }

func (s *Spec) validateLayout() error {
	_, namesDirectories := s.Format.(record.DirectoryNamer)
	switch {
	case s.MaxFileSize < 0:
		return fmt.Errorf("invalid Options.MaxFileSize %d: must be at least 0", s.MaxFileSize)
	case s.HasLayout() && (s.IsPartitioned() || s.HasReducer()):
		return errors.New("--partition-by and --max-file-size cannot be combined with " +
			"--reducers, --splits or a reducer")
	case len(s.PartitionBy) == 0:
		return nil
	case s.Limit != 0 || s.reorders() || s.IsJoin():
		return errors.New("--partition-by cannot be combined with --head, --shuffle, --keep-order or a join")
	case !namesDirectories && !s.IsColumnar():
		return errors.New("--partition-by requires the format csv, jsonl or parquet")
	case slices.Contains(s.PartitionBy, ""):
		return errors.New(`invalid --partition-by "": expected the name of a column`)
	case len(slices.Compact(slices.Sorted(slices.Values(s.PartitionBy)))) < len(s.PartitionBy):
		return fmt.Errorf("--partition-by names a column twice: %q", s.PartitionBy)
	}
	return nil
}

// addPartitionKeys returns the format that orders the records by their directories.
func (s *Spec) addPartitionKeys() (record.Format, error) {
	namer, namesDirectories := s.Format.(record.DirectoryNamer)
	if !namesDirectories || len(s.PartitionBy) == 0 {
		return s.Format, nil
	}
	format, err := namer.WithPartitionKeys(s.PartitionBy, s.dropsRecords())
	if err != nil {
		return nil, fault.New(fault.ErrOptions, "%w", err)
	}
	return format, nil
}

// newLayout requires the prepared format.
func (s *Spec) newLayout() *output.Layout {
	layout := &output.Layout{MaxFileSize: s.MaxFileSize, HasSubdirectories: len(s.PartitionBy) > 0, Format: s.Format}
	if namer, hasExtension := s.Format.(record.FileNamer); hasExtension {
		layout.Extension = namer.FileExtension()
	}
	if namer, namesDirectories := s.Format.(record.DirectoryNamer); namesDirectories && layout.HasSubdirectories {
		layout.FindDirectory = namer.NewDirectoryFunc(len(s.PartitionBy))
	}
	return layout
}

// includePathValues makes the inputs keep the partition values in their own paths that
// distinguish Parquet files, or that out would replace. out may be nil.
func (e *Endpoints) includePathValues(out *Output) {
	if e.Config.IsColumnar() && !e.Config.IsJoin() {
		e.Source.Inputs.IncludeDistinctPathValues()
	}
	if out != nil && out.Path != "" && e.Config.WritesDirectory() {
		e.replacesPathValues = e.Source.Inputs.IncludePathValuesBelow(out.Path)
	}
}

// checkPathValues rejects a Hive directory of text whose partition values are only in its paths.
// Records are written unchanged, so the output would lose them.
func (e *Endpoints) checkPathValues(ctx context.Context) error {
	if !e.Config.Recursive && !e.replacesPathValues || e.Output == nil || e.Config.Program != nil {
		return nil
	}
	if join, isJoin := e.Config.findJoin(); isJoin && join.Type != record.SemiJoin && join.Type != record.AntiJoin {
		if join.Right == nil {
			join.Right = join.Left
		}
		if err := e.checkSidePathValues(ctx, join.Right, true); err != nil {
			return err
		}
	}
	return e.checkSidePathValues(ctx, e.Config.selectLeftFormat(), false)
}

// checkSidePathValues prepares format with the names in the paths as keys, which fails if it lacks one.
func (e *Endpoints) checkSidePathValues(ctx context.Context, format record.Format, isRightSide bool) error {
	var inputs source.Inputs
	var names []string
	for _, input := range e.Source.Inputs {
		if input.Directory == "" || input.IsPipe() || input.IsRightSide != isRightSide {
			continue
		}
		for _, value := range hive.ParsePath(input.Directory) {
			if !slices.Contains(names, value.Name) {
				names = append(names, value.Name)
			}
		}
		input.IsRightSide = false
		input.Skip = 0
		inputs = append(inputs, input)
	}
	namer, namesDirectories := format.(record.DirectoryNamer)
	advice := "to drop them, name the files with a pattern instead of --recursive"
	if e.replacesPathValues {
		advice = "it would also delete those paths, so choose another output directory"
	}
	lossErr := fault.New(fault.ErrBadInput,
		"the output would lose the values of %q, which are only in the paths of the input; %s", names, advice)
	switch {
	case len(names) == 0, !namesDirectories && !e.replacesPathValues:
		return nil
	case !namesDirectories:
		return lossErr
	}
	if _, isJSON := format.(record.JSONL); !isJSON {
		return e.checkPathColumns(ctx, namer, inputs, names, lossErr)
	}
	for _, input := range inputs { // files need not have the same fields
		var presentNames []string
		for _, value := range hive.ParsePath(input.Directory) {
			if value.Text != "" {
				presentNames = append(presentNames, value.Name)
			}
		}
		if err := e.checkPathColumns(ctx, namer, source.Inputs{input}, presentNames, lossErr); err != nil {
			return err
		}
	}
	return nil
}

// checkPathColumns returns lossErr unless inputs have a column for each of names.
func (e *Endpoints) checkPathColumns(
	ctx context.Context, namer record.DirectoryNamer, inputs source.Inputs, names []string, lossErr error,
) (err error) {
	trial := NewEndpoints(e.Config, nil).Source
	trial.Inputs = inputs
	if trial.Format, err = namer.WithPartitionKeys(names, false); err != nil || len(names) == 0 {
		return nil //nolint:nilerr // a count keeps only its keys anyway
	}
	job := record.Job{Inference: record.InferWithRetry, Workers: e.Config.Parallel, RejectsRecords: true}
	if err = trial.Prepare(ctx, &job); errors.Is(err, fault.ErrOptions) || errors.Is(err, fault.ErrBadInput) {
		return fmt.Errorf("%w (%w)", lossErr, err)
	}
	return err
}

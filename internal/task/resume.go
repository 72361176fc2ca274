package task

import (
	"context"
	"errors"
	"slices"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
	"github.com/terasort/terasort/sortengine/record"
)

// FindOrWritePlan returns the Runner of a sort. It resumes the plan in
// config.WorkDir if that is for the same sort, and writes one if there is none.
func FindOrWritePlan(ctx context.Context, config pipeline.Config, request pipeline.Request) (*Runner, error) {
	r := &Runner{config: config}
	if err := r.findOrWritePlan(ctx, request); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Runner) findOrWritePlan(ctx context.Context, request pipeline.Request) (err error) {
	if r.Dir, err = newDirectory(r.config); err != nil {
		return err
	}
	stored, err := newRequest(r.config, request)
	if err != nil {
		return err
	}
	if r.Plan, err = r.Dir.LoadPlan(); err != nil {
		return err
	}
	var draft *workdir.Draft
	if r.Plan == nil && !storage.IsURL(r.Dir.Path) {
		if draft, err = r.Dir.LoadDraft(); err != nil {
			return err
		}
	}
	if draft != nil {
		r.Plan = &workdir.Plan{Request: draft.Request, Inputs: draft.Inputs, Format: draft.Format}
	}
	canResume := false
	if r.Plan == nil {
		err = r.Dir.CheckOwnership()
	} else {
		canResume, err = r.canResume(ctx, stored)
	}
	if err != nil || canResume && draft == nil {
		return err
	}
	if !canResume {
		draft = nil
		if err := r.Dir.Create(); err != nil {
			return err
		}
		if err := r.Dir.Clear(); err != nil {
			return err
		}
	}
	request.Inputs = pipeline.NewInputs(stored.Inputs)
	return r.writePlan(ctx, request, stored, draft)
}

func newChangedInputError(dir *workdir.Directory) error {
	return fault.New(fault.ErrChanged,
		"the input has changed since the job in %s was planned; empty that directory to start again", dir.Path)
}

// canResume reports whether the existing plan is the one to continue. It is not
// if its job reached the commit, and the result is now requested anew.
func (r *Runner) canResume(ctx context.Context, request workdir.Request) (bool, error) {
	var result workdir.CommitResult
	isDone, err := r.Dir.Load(workdir.DoneName, &result)
	if err != nil {
		return false, err
	}
	if !r.Plan.Request.Matches(request) {
		if isDone {
			return false, nil
		}
		return false, fault.New(fault.ErrOptions, "%s holds a job with other files or options; "+
			"run that command again, or empty the directory to start this one", r.Dir.Path)
	}
	isCommitting, err := r.Dir.Contains(workdir.CommittingName)
	if err != nil {
		return false, err
	}
	// Once the commit has begun, an existing output may be this job's; the commit task decides.
	err = r.checkOutput(ctx, request.Output)
	mayBeOwn := isCommitting && (errors.Is(err, fault.ErrExists) || mayRejectPartitionNames(&r.config.Spec, err))
	if err != nil && !mayBeOwn {
		return false, err
	}
	inputs, err := r.config.FindInputs(pipeline.NewInputs(request.Inputs))
	if err != nil {
		return false, err
	}
	isUnchanged := slices.EqualFunc(inputs, r.Plan.Inputs, isSameInput)
	if isUnchanged && !isDone {
		return true, nil
	}
	isInOutput := newOutputMatcher(r.config.FS, request.Output, inputs)
	omitOutput := func(inputs source.Inputs) source.Inputs {
		return slices.DeleteFunc(slices.Clone(inputs), isInOutput)
	}
	if isDone && slices.EqualFunc(omitOutput(inputs), omitOutput(r.Plan.Inputs), isSameInput) {
		if commit.HasVersion(r.config.FS, request.Output, result.OutputVersion) {
			return true, nil
		}
		matches, err := matchesDigest(ctx, r.config.FS, []string{request.Output}, result.Digest)
		if matches || err != nil {
			return matches, err
		}
	}
	switch {
	case isUnchanged:
		return false, nil // a result that no longer exists is computed again
	case !isCommitting:
		return false, newChangedInputError(r.Dir)
	case slices.ContainsFunc(slices.Concat(r.Plan.Inputs, inputs), isInOutput) && !isIdempotent(r.Plan):
		return false, fault.New(fault.ErrChanged, "%s may be the result of the job in %s already, which running it "+
			"again would take as input; check that, and empty the directory", request.Output, r.Dir.Path)
	}
	return false, nil
}

// checkOutput rejects an output that may not be replaced. It also completes an interrupted swap.
func (r *Runner) checkOutput(ctx context.Context, path string) error {
	if path == "" {
		return nil
	}
	endpoints := pipeline.NewEndpoints(r.config, nil)
	defer endpoints.Close()
	return endpoints.BeginOutput(ctx, pipeline.Output{Path: path})
}

func isSameInput(a, b source.Input) bool {
	return a.Path == b.Path && a.Size == b.Size && storage.IsSameVersion(a.Path, a.Version, b.Version)
}

// newOutputMatcher returns a test for whether an input is output or one of its
// files, also under another of the names in inputs.
func newOutputMatcher(fsys storage.FS, output string, inputs source.Inputs) func(source.Input) bool {
	isOutputVersion := map[string]bool{}
	files, _ := source.Find(fsys, output, false) // it may not exist
	for _, file := range files {
		isOutputVersion[file.Version] = true
	}
	isAlias := map[string]bool{}
	for _, input := range inputs {
		if isOutputVersion[input.Version] && !storage.IsURL(input.Path) {
			isAlias[input.Path] = true
		}
	}
	return func(input source.Input) bool { return isAlias[input.Path] || isWithin(input.Path, output) }
}

// isIdempotent reports whether the job gives the same result for its own output.
// Counting or reducing that, or adding other inputs to it, would not.
func isIdempotent(plan *workdir.Plan) bool {
	format, _ := record.Unmarshal(plan.Format)
	_, isCollapser := format.(record.Collapser)
	_, isReducer := format.(record.Reducer)
	if isReducer || isCollapser && !plan.Request.Unique {
		return false
	}
	return slices.Equal(plan.Request.Inputs, []string{plan.Request.Output})
}

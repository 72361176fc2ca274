package pipeline

import (
	"cmp"
	"context"
	"iter"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// ReadSplits divides the inputs into up to about a thousand splits, and passes
// them to use with the prepared format. use may read any of them, one at a time
// and as far as it needs. A split yields its records in batches, each valid until
// the next. If reading fails, it ends early and ReadSplits returns the error.
func ReadSplits(
	ctx context.Context, config Config, inputs []Input,
	use func(record.Format, []iter.Seq[dataflow.Segment]) error,
) error {
	if config.IsColumnar() {
		return errMapReduceOfTable
	}
	e, err := Open(ctx, config, Request{Inputs: inputs})
	if err != nil {
		return err
	}
	defer e.Close()
	if pipe, found := e.Source.Inputs.FindPipe(); found {
		return fault.New(fault.ErrOptions, "%s can be read only once, so it cannot be sampled ahead", pipe)
	}
	w, err := e.Prepare(ctx, new(record.Job))
	if err != nil {
		return err
	}
	defer w.Close()
	splitSize := max(w.Budget.Estimate.InputSize/1000, int64(resource.MinBufferUnits*w.Budget.Alignment))
	groups, err := source.Divide(e.Source.Inputs, splitSize, e.Source.NewBoundaryFinder(ctx))
	if err != nil {
		return err
	}
	var readErr error
	splits := make([]iter.Seq[dataflow.Segment], len(groups))
	for i, ranges := range groups {
		splits[i] = func(yield func(dataflow.Segment) bool) {
			if readErr == nil {
				readErr = e.yieldRecords(ctx, w, ranges, yield)
			}
		}
	}
	err = use(w.Config.Format, splits)
	return cmp.Or(readErr, err)
}

func (e *Endpoints) yieldRecords(
	ctx context.Context, w *Workspace, ranges []source.ByteRange, yield func(dataflow.Segment) bool,
) error {
	reader := e.NewReader(ctx, ranges, source.ReaderOptions{})
	defer reader.Close()
	sizes := dataflow.SizeRange{Min: 16 << 10, Max: 1 << 20}
	split := dataflow.InputSplit{Buffer: w.Memory[:min(len(w.Memory), max(sizes.Max, w.Budget.MaxBufferSize()))]}
	for {
		split.Reset()
		if err := reader.NextSplit(ctx, &split, sizes); dataflow.IsEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
		for _, segment := range split.Segments {
			if !yield(segment) {
				return nil
			}
		}
	}
}

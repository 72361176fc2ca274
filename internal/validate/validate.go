// Package validate checks that fixed-width records are in order, and summarizes
// them as valsort and Hadoop's TeraValidate do.
package validate

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/record"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/scan"
)

// A Job specifies the inputs to check and their expected order.
type Job struct {
	Order
	Inputs  []source.Input
	Workers int
	// Progress counts the bytes read.
	Progress *atomic.Int64
	// Report, if set, receives the misorders for Hadoop's report.
	Report *Report

	memory int64 // the limit for buffers, or 0 for the default
}

const maxBufferSize = 32 << 20

// A RangeSummary is the summary of consecutive records of one input.
type RangeSummary struct {
	Summary
	Input int
	// records is the data in its input buffer, from which a report lists the misorders.
	records []byte
}

// Check returns the summary of the job's concatenated inputs.
func Check(ctx context.Context, fsys storage.FS, job Job) (total Summary, err error) {
	src := job.newSource(fsys)
	defer src.Close()
	endWait := metrics.BeginReadWait(ctx)
	err = src.Prepare(ctx, &record.Job{})
	endWait()
	if err != nil {
		return total, err
	}
	err = job.scan(ctx, src, src.Inputs.ListRanges(), func(next RangeSummary) error {
		return job.appendRange(&total, next)
	})
	return total, err
}

func (job *Job) countBuffers() int { return job.Workers + 2 }

func (job *Job) newSource(fsys storage.FS) *source.Source {
	memory := job.memory
	if memory == 0 {
		memory = budget.MeasureMachine().DefaultLimit()
	}
	size := int(min(maxBufferSize, memory/2/int64(job.countBuffers())))
	return &source.Source{
		FS:            fsys,
		Inputs:        job.Inputs,
		Format:        job.Fixed,
		MaxRecordSize: budget.RoundUp(max(size, 2*job.Layout().Size), budget.HugePage),
		Codec:         codec.NewLimits(job.Workers, memory),
		Progress:      job.Progress,
	}
}

// scan summarizes ranges in parallel, and calls visit with the results in input order.
func (job *Job) scan(
	ctx context.Context, src *source.Source, ranges []source.ByteRange, visit func(RangeSummary) error,
) error {
	bufferSize := src.MaxRecordSize
	bufferCount := job.countBuffers()
	arena, err := budget.Reserve(bufferCount * bufferSize)
	if err != nil {
		return err
	}
	defer arena.Close()
	if src.Inputs.StoredSize() > 4<<20 || !src.Inputs.HaveRandomAccess() {
		arena.UseHugePages()
	}
	reader := src.NewReader(ctx, ranges, source.ReaderOptions{Concurrency: bufferCount})
	defer reader.Close()
	memory := arena.Region()
	worker := func(ctx context.Context, split *dataflow.InputSplit) error {
		return job.summarizeSplit(ctx, src, split, visit)
	}
	_, err = scan.New(reader).Run(ctx, scan.Round{
		Buffers:       scan.TakeBuffers(&memory, bufferCount, bufferSize, 1),
		Workers:       slices.Repeat([]scan.Worker{worker}, bufferCount-1),
		SplitSize:     dataflow.SizeRange{Min: bufferSize, Max: bufferSize},
		AllowsMapping: true,
	})
	if err != nil {
		return err
	}
	return src.CheckUnchanged(ranges)
}

func (job *Job) summarizeSplit(
	ctx context.Context, src *source.Source, split *dataflow.InputSplit, visit func(RangeSummary) error,
) (err error) {
	summaries := make([]RangeSummary, len(split.Segments))
	for i := range split.Segments {
		segment := &split.Segments[i]
		summaries[i] = RangeSummary{Input: segment.Input, records: segment.Data}
		if summaries[i].Summary, err = job.summarize(segment.Data, nil); err != nil {
			return src.AddLocation(ctx, segment, err)
		}
	}
	err = split.WaitForPredecessors(ctx)
	for i := 0; i < len(summaries) && err == nil; i++ {
		err = visit(summaries[i])
	}
	return err
}

// appendRange adds the next range of records to total and to the report.
func (job *Job) appendRange(total *Summary, next RangeSummary) error {
	isUnordered := job.appendSummary(total, next.Summary)
	if job.Report == nil {
		return nil
	}
	return job.Report.addRange(job.Order, job.Inputs[next.Input].Path, next, isUnordered)
}

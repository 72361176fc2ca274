package pipeline

import (
	"cmp"
	"context"
	"errors"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/scan"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// A Disorder is the first record that is out of order. It converts to
// sortengine.Disorder, which documents the fields.
type Disorder struct {
	Input  string
	Number int64
	Record []byte
	Header []byte
}

// Check returns nil if input is sorted. Where the values of a table allow several
// readings, one in which it is sorted suffices; otherwise it reports the first.
// It sets stats to the counts of its last pass.
func Check(ctx context.Context, config Config, input Input, stats *metrics.Stats) (*Disorder, error) {
	config.Tracker.ExpectPasses(metrics.StageMap)
	if config.Top > 0 || config.Duplicates || config.reorders() || config.IsJoin() {
		return nil, fault.New(fault.ErrOptions,
			"a check cannot be combined with a record.Join, or with Options.Top, Duplicates, KeepOrder or Shuffle")
	}
	e, err := Open(ctx, config, Request{Inputs: []Input{input}})
	if err != nil {
		return nil, err
	}
	defer e.Close()
	e.Source.RetainsPipes = true
	job := record.Job{Inference: record.InferWithRetry, IsCheck: true, Verbatim: true}
	disorder, err := e.checkOrder(ctx, &job, stats)
	mayPassOtherwise := disorder != nil && job.HasOtherReadings || errors.Is(err, record.ErrMisprediction)
	if !mayPassOtherwise || !e.Source.CanRewind() {
		return disorder, err
	}
	var firstDisorder *Disorder
	for index := 0; index == 0 || job.HasOtherReadings; index++ {
		config.Tracker.EnterStage(metrics.Progress{Stage: metrics.StagePlan})
		job = record.Job{Inference: record.InferExhaustively, IsCheck: true, Verbatim: true, ReadingIndex: index}
		if disorder, err = e.checkOrder(ctx, &job, stats); disorder == nil {
			return nil, err
		}
		firstDisorder = cmp.Or(firstDisorder, disorder)
	}
	return firstDisorder, nil
}

func (e *Endpoints) checkOrder(ctx context.Context, job *record.Job, stats *metrics.Stats) (*Disorder, error) {
	w, err := e.Prepare(ctx, job)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	e.enterReadStage(metrics.StageMap)
	if w.Budget.Estimate.IsExact {
		w.ExpectUsage(w.Budget.Estimate.InputSize / 32)
	}
	ranges := e.Source.Inputs.ListRanges()
	reader := e.NewReader(ctx, ranges, source.ReaderOptions{Concurrency: w.Budget.Workers + 1, SeparatesInputs: true})
	defer reader.Close()
	stream := &locatingStream{InputOrderStream: scan.StreamInInputOrder(ctx, e.newScanConfig(w, reader))}
	defer func() {
		*stats = metrics.Stats{Records: stream.recordCount, Bytes: stream.Close(), Workers: w.Budget.Workers}
	}()
	err = operator.Check{Layout: w.Operations.Layout, IsStrict: w.Config.Unique}.ProcessRange(ctx, 0, stream, nil)
	if disorder, ok := errors.AsType[*operator.DisorderError](err); ok {
		return &Disorder{
			Input: e.Source.Inputs[stream.inputIndex].Path, Number: disorder.Index - stream.inputStart + 1,
			Record: disorder.Record, Header: w.Config.Format.Layout().Header,
		}, nil
	}
	if err != nil {
		return nil, err
	}
	return nil, cmp.Or(confirmInference(job), e.Source.CheckUnchanged(ranges))
}

// A locatingStream tracks the input of the last batch. No split may span two inputs.
type locatingStream struct {
	*scan.InputOrderStream
	recordCount int64
	inputIndex  int
	// inputStart is the number of records in earlier inputs.
	inputStart int64
}

func (s *locatingStream) ReadBatch(ctx context.Context) (kernel.Records, error) {
	records, err := s.InputOrderStream.ReadBatch(ctx)
	if err != nil {
		return records, err
	}
	if index := s.Split().Segments[0].Input; index != s.inputIndex {
		s.inputIndex = index
		s.inputStart = s.recordCount
	}
	s.recordCount += int64(len(records.Entries))
	return records, nil
}

package presorted

import (
	"bytes"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/source"
)

const (
	// maxDistance is how many chunks late a record is predicted to be at most.
	maxDistance = 16
	// concurrentReads keep a disk busy with small requests.
	concurrentReads = 16
)

// Predict samples the input and returns its plan, or nil unless it seems nearly sorted.
func Predict(ctx context.Context, config Config) (*Plan, error) {
	chunkSize := config.Budget.SelectChunkSize(config.MemorySize)
	if chunkSize == 0 {
		return nil, nil
	}
	p := &Plan{config: config, chunks: divideInputs(&config, chunkSize)}
	if p.chunks == nil {
		return nil, nil
	}
	if seemsOrdered, err := p.compareSomeSamples(int(chunkSize)); !seemsOrdered {
		return nil, err
	}
	if err := p.sampleChunks(ctx, int(chunkSize)); err != nil {
		return nil, err
	}
	maxSize := p.joinChunks()
	if maxSize > 2*chunkSize {
		return nil, nil
	}
	p.memory = config.Budget.PlanChunks(config.MemorySize, int(maxSize))
	samples := make([]keyRange, len(p.chunks))
	for i := range p.chunks {
		samples[i] = p.chunks[i].keyRange
	}
	// A chunk covers at least its own sample and, usually, that of its successor.
	for i := range len(samples) - 1 {
		p.chunks[i].min = slices.MinFunc([][]byte{samples[i].min, samples[i+1].min}, bytes.Compare)
		p.chunks[i].max = slices.MaxFunc([][]byte{samples[i].max, samples[i+1].max}, bytes.Compare)
	}
	if !p.orderChunks() {
		return nil, nil
	}
	for i := range p.chunks {
		c := &p.chunks[i]
		c.min = predictLowerBound(samples, c.index, c.min)
	}
	p.canPredict = p.orderChunks()
	return p, nil
}

// divideInputs returns chunks whose starts are not at record boundaries yet, or nil if the files are too small.
func divideInputs(config *Config, chunkSize int64) (chunks []chunk) {
	maxCount := min(config.Budget.MaxChunkCount(), int(8*config.Budget.Estimate.InputSize/chunkSize))
	for _, file := range config.Source.Inputs.ListRanges() {
		size := file.End - file.Start
		count := (size + chunkSize - 1) / chunkSize
		if len(chunks)+int(count) > maxCount {
			return nil
		}
		for i := range count {
			start := file.Start + i*(size/count)
			chunks = append(chunks, chunk{ByteRange: source.ByteRange{Input: file.Input, Start: start, End: file.End}})
		}
	}
	return chunks
}

// compareSomeSamples rejects unordered input with a few reads: distant samples of it overlap.
func (p *Plan) compareSomeSamples(chunkSize int) (seemsOrdered bool, _ error) {
	const pairCount, maxOverlapCount = 8, 3
	s := newSampler(&p.config, chunkSize)
	overlapCount := 0
	for i := 0; i < pairCount && overlapCount <= maxOverlapCount; i++ {
		a := p.chunks[len(p.chunks)*(2*i)/(2*pairCount)]
		b := p.chunks[len(p.chunks)*(2*i+1)/(2*pairCount)]
		for _, c := range []*chunk{&a, &b} {
			if err := s.sampleStart(c); err != nil {
				return false, err
			}
		}
		if a.max == nil || b.max == nil || !a.precedes(b.min) && !b.precedes(a.min) {
			overlapCount++
		}
	}
	return overlapCount <= maxOverlapCount, nil
}

func (p *Plan) sampleChunks(ctx context.Context, chunkSize int) error {
	group, ctx := errgroup.WithContext(ctx)
	readerCount := min(concurrentReads, 4*p.config.Budget.Workers)
	for chunks := range slices.Chunk(p.chunks, len(p.chunks)/readerCount+1) {
		fault.Go(group, func() error {
			s := newSampler(&p.config, chunkSize)
			for i := 0; i < len(chunks) && ctx.Err() == nil; i++ {
				if err := s.sampleStart(&chunks[i]); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

// joinChunks ends each chunk where the next starts, and returns the largest size.
// A chunk without a sample has no known start, and becomes part of its predecessor.
func (p *Plan) joinChunks() (maxSize int64) {
	p.chunks = slices.DeleteFunc(p.chunks, func(c chunk) bool {
		return c.max == nil && c.Start > p.config.Source.Inputs[c.Input].Skip
	})
	for i := range p.chunks {
		c := &p.chunks[i]
		c.index = i
		if i+1 < len(p.chunks) && p.chunks[i+1].Input == c.Input {
			c.End = p.chunks[i+1].Start
		}
		maxSize = max(maxSize, c.End-c.Start)
	}
	return maxSize
}

// predictLowerBound returns the least key of a nearby sample that is entirely below
// sampledMin, the least sampled key of a chunk. Without one, the chunk is loaded first.
func predictLowerBound(samples []keyRange, index int, sampledMin []byte) []byte {
	if index == len(samples)-1 { // nothing shows how the input ends
		return nil
	}
	for distance := 1; distance <= maxDistance; distance *= 2 {
		for _, i := range []int{index - distance, index + 1 + distance} { // ascending or descending input
			if 0 <= i && i < len(samples) && samples[i].precedes(sampledMin) {
				return samples[i].min
			}
		}
	}
	return nil
}

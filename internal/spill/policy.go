package spill

import (
	"sync"

	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
)

// A policy decides, run by run, whether to retain it and with which codec to store it.
// Until Store.Adapt is called, it retains runs while they fit, and does not compress those.
type policy struct {
	config *Config
	costs  costEstimator

	// overwritesSpills is that of resource.Costs.
	overwritesSpills bool

	mu         sync.Mutex
	isAdaptive bool
	// startsRetaining applies until enough has been measured.
	startsRetaining bool
	// Splits of inputSize bytes have become runs of encodedSize bytes.
	inputSize, encodedSize int64
	// retentionCredit is by how many bytes retention lags behind its planned share.
	retentionCredit float64
}

// A storageChoice is the decision for one run.
type storageChoice struct {
	isRetained bool
	codec      run.Codec
}

// Adapt lets measurements decide how further runs are stored. startsRetaining says
// whether they are retained before there are any, and whether the disk space depends on that.
func (s *Store) Adapt(startsRetaining bool) {
	s.policy.isAdaptive = true
	s.policy.startsRetaining = startsRetaining
}

func (p *policy) addSplit(inputSize, encodedSize int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inputSize += inputSize
	p.encodedSize += encodedSize
}

// chooseStorage decides for a run of size bytes. minCodec is the fastest that spills may have.
func (p *policy) chooseStorage(size, freeMemory int, minCodec run.Codec) storageChoice {
	p.mu.Lock()
	defer p.mu.Unlock()
	remainingSize := max(float64(size), p.estimateRemainingSize(), 1)
	if !p.isAdaptive || p.encodedSize < minMeasuredSize {
		if !p.isAdaptive || p.startsRetaining && remainingSize <= float64(freeMemory) {
			return storageChoice{isRetained: true}
		}
		return storageChoice{isRetained: p.startsRetaining, codec: minCodec}
	}
	request := resource.SpillRequest{
		Costs: p.costs.computeCosts(), RemainingSize: remainingSize, FreeMemory: float64(freeMemory),
		Codecs: []run.Codec{minCodec},
	}
	request.Costs.OverwritesSpills = p.overwritesSpills
	for codec := minCodec + 1; codec <= p.config.MaxAdaptiveCodec; codec++ {
		request.Codecs = append(request.Codecs, codec)
	}
	plan := p.config.Budget.PlanSpill(request)
	if p.startsRetaining && plan.RetainedFraction < 1 && !p.config.hasAmpleSpace(int64(remainingSize)) {
		request.MustFillMemory = true
		return storageChoice{isRetained: true, codec: p.config.Budget.PlanSpill(request).Codec}
	}
	// Alternating keeps both the disk and the workers busy.
	p.retentionCredit += plan.RetainedFraction * float64(size)
	if plan.RetainedFraction == 1 || plan.RetainedFraction > 0 && p.retentionCredit >= float64(size)/2 {
		p.retentionCredit -= float64(size)
		return storageChoice{isRetained: true, codec: plan.Codec}
	}
	return storageChoice{codec: plan.Codec}
}

// estimateRemainingSize returns the size of the runs that are yet to be made. It
// takes an input of unknown size to be half read.
func (p *policy) estimateRemainingSize() float64 {
	estimate := &p.config.Budget.Estimate
	switch {
	case !estimate.IsExact:
		return float64(p.encodedSize)
	case p.inputSize == 0:
		return estimate.EncodedSize()
	}
	return float64(estimate.InputSize-p.inputSize) * float64(p.encodedSize) / float64(p.inputSize)
}

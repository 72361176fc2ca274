package resource

import "github.com/terasort/terasort/internal/run"

// Costs are what a sort has measured of its machine and its data, in seconds per byte.
type Costs struct {
	// Sort is the time of one worker for making a run, without the other costs.
	Sort float64
	// Write is the time of the disk, and PageFault that of one worker for touching new memory.
	Write, PageFault float64
	Codecs           [run.Zstd + 1]CodecCost
	// OverwritesSpills says that the output takes the blocks of the spills, so they need not be freed.
	OverwritesSpills bool
}

// A CodecCost describes a codec, per byte of encoded records.
type CodecCost struct {
	Seconds float64
	// Ratio is the stored size. It includes the saving of omitted keys.
	Ratio float64
}

// A SpillRequest describes the runs that are yet to be made.
type SpillRequest struct {
	Costs Costs
	// Codecs are those allowed for spills, from the fastest to the most compact.
	Codecs []run.Codec
	// RemainingSize is the size of the runs, and FreeMemory what can hold some of them.
	RemainingSize, FreeMemory float64
	// MustFillMemory says that the disk may lack the space for more spills than necessary.
	MustFillMemory bool
}

// A SpillPlan says how to store the remaining runs.
type SpillPlan struct {
	Codec run.Codec
	// RetainedFraction is the share of the runs that stays in memory.
	RetainedFraction float64
}

const (
	// minGain is by how much a plan must be faster than a simpler one, since the costs are noisy.
	minGain = 0.05
	// Retaining less than minRetainedFraction is not worth the memory that it takes from the merge.
	minRetainedFraction = 0.1
)

// PlanSpill returns the plan with the shortest estimated time. Of similar ones, it
// prefers the faster codec, and then the one that spills less.
func (b Budget) PlanSpill(r SpillRequest) SpillPlan {
	var plans []SpillPlan
	if r.RemainingSize <= r.FreeMemory {
		plans = append(plans, SpillPlan{Codec: run.None, RetainedFraction: 1})
	}
	for _, codec := range r.Codecs {
		maxFraction := min(1, r.FreeMemory/(r.RemainingSize*r.Costs.computeRetainedRatio(codec)))
		if r.MustFillMemory || maxFraction >= minRetainedFraction {
			plans = append(plans, SpillPlan{codec, maxFraction})
		}
		if !r.MustFillMemory && maxFraction/2 >= minRetainedFraction {
			plans = append(plans, SpillPlan{codec, maxFraction / 2})
		}
		if !r.MustFillMemory {
			plans = append(plans, SpillPlan{codec, 0})
		}
	}
	best := plans[0]
	for _, plan := range plans[1:] {
		if r.Costs.estimateTime(plan, b.Workers) < (1-minGain)*r.Costs.estimateTime(best, b.Workers) {
			best = plan
		}
	}
	return best
}

// computeRetainedRatio returns the memory that retaining one byte takes. Uncompressed, a run keeps its keys.
func (c *Costs) computeRetainedRatio(codec run.Codec) float64 {
	if codec == run.None {
		return 1
	}
	return c.Codecs[codec].Ratio
}

// estimateTime returns the seconds per byte of the map and reduce stages, each of
// which takes as long as the busier of the workers and the disk.
func (c *Costs) estimateTime(plan SpillPlan, workerCount int) float64 {
	// Reducing costs about half the CPU time of mapping, and decompressing a third of compressing.
	const reduceShare, decompressionShare = 1. / 2, 1. / 3
	codec := c.Codecs[plan.Codec]
	retainedSize := plan.RetainedFraction * c.computeRetainedRatio(plan.Codec)
	spilledSize := (1 - plan.RetainedFraction) * codec.Ratio
	mapCPU := c.Sort + codec.Seconds + retainedSize*c.PageFault
	reduceCPU := reduceShare*c.Sort + decompressionShare*codec.Seconds
	mapTime := max(mapCPU/float64(workerCount), spilledSize*c.Write)
	// Reading a spill and freeing it each take about half as long as writing it did.
	reduceIO := 1 + spilledSize
	if c.OverwritesSpills {
		reduceIO -= spilledSize / 2
	}
	return mapTime + max(reduceCPU/float64(workerCount), reduceIO*c.Write)
}

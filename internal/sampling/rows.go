package sampling

import (
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/resource"
)

// The rows of a table have no byte offsets, so the grid is applied to their numbers.

// sampleRows samples the frames of a decoded split. Their keys are their own text form.
func (c *Collector) sampleRows(split *dataflow.InputSplit) error {
	s := c.newRecordSampler(nil)
	findGroupKeyLength := c.config.Source.Table().NewGroupKeyLength()
	for _, segment := range split.Segments {
		next := c.initialGrid.Next(segment.Position)
		for position, frames := segment.Position, segment.Data; len(frames) > 0; position++ {
			frame := frames[:kernel.NextFrame(frames)]
			if frames = frames[len(frame):]; position < next {
				continue
			}
			next = c.initialGrid.Next(position + 1)
			key, _ := kernel.SplitFrame(frame)
			if findGroupKeyLength != nil { // a split point must not divide a group
				key = key[:findGroupKeyLength(key)]
			}
			s.location = appendLocation(s.location[:0], position, 1)
			if s.addKey(key, nil); len(s.frames) < flushThreshold {
				continue
			}
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return s.flush()
}

// maxPresumedUnits is in multiples of the alignment: 64 MiB on a disk.
const maxPresumedUnits = 16 << 10

// estimateTable is EstimateInput for decoded rows, whose frames have their keys already.
func (r *EstimateRequest) estimateTable() resource.Estimate {
	frameSize := r.Source.Table().EstimateFrameSize()
	// The buffers of a table cannot grow, so even a small one gets such that hold a long row.
	minSize := min(r.MemoryLimit/4, int64(maxPresumedUnits*r.Source.FS.Alignment()))
	size := max(minSize, int64(min(frameSize*float64(r.Source.CountRows(r.Ranges)), 1<<60)))
	estimate := resource.NewEstimate(r.Layout, size, false, nil, 0)
	estimate.RecordSize = frameSize
	estimate.EncodedRatio = 1
	if r.Layout.InPlace {
		estimate.BatchRatio = 1.25 * float64(kernel.EntryCost) / frameSize
		return estimate
	}
	return estimate.WithEncodedRatio(1)
}

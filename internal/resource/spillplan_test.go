package resource

import (
	"testing"

	"github.com/terasort/terasort/internal/run"
)

func TestPlanSpillFollowsTheCosts(t *testing.T) {
	const nanosecond = 1e-9
	for name, c := range map[string]struct {
		write, pageFault, ratio float64
		freeMemory              float64 // per byte of runs
		mustFillMemory          bool
		expected                SpillPlan
	}{
		"fits in cheap memory":    {0.5, 0.1, 0.5, 2, false, SpillPlan{run.None, 1}},
		"costly page faults":      {0.5, 3, 0.5, 2, false, SpillPlan{run.None, 0}},
		"costly faults, no space": {0.5, 3, 0.5, 2, true, SpillPlan{run.None, 1}},
		"slow disk, fits":         {10, 3, 0.5, 2, false, SpillPlan{run.None, 1}},
		"slow disk":               {10, 1, 0.5, 0.4, false, SpillPlan{run.S2, 0.8}},
		"very slow disk":          {100, 1, 0.5, 0.01, false, SpillPlan{run.Zstd, 0}},
		"incompressible":          {10, 1, 1, 0.4, false, SpillPlan{run.None, 0.4}},
		"fast disk":               {0.3, 0.1, 0.5, 0.01, false, SpillPlan{run.None, 0}},
	} {
		actual := Budget{Workers: 2}.PlanSpill(SpillRequest{
			Costs: Costs{
				Sort: 2 * nanosecond, Write: c.write * nanosecond, PageFault: c.pageFault * nanosecond,
				Codecs: [...]CodecCost{{0, 1}, {2 * nanosecond, c.ratio}, {8 * nanosecond, c.ratio * c.ratio}},
			},
			Codecs:        []run.Codec{run.None, run.S2, run.Zstd},
			RemainingSize: 1, FreeMemory: c.freeMemory, MustFillMemory: c.mustFillMemory,
		})
		if actual != c.expected {
			t.Errorf("%s: got %+v, expected %+v", name, actual, c.expected)
		}
	}
}

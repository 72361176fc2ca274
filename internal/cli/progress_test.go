package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/terasort/terasort/sortengine"
)

func TestProgressLineEstimatesTheWholeJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		display := &progressDisplay{startTime: time.Now()}
		// A report follows its predecessor by ten seconds, and a stage starts with a report.
		for _, c := range []struct {
			progress sortengine.Progress
			expected string
		}{
			{sortengine.Progress{Stage: "plan"}, "preparing  10s elapsed"},
			{sortengine.Progress{Stage: "map", Done: 5e6}, "sorting    5.0 MB read, 20s elapsed"},
			{sortengine.Progress{Stage: "plan"}, "restarting 30s elapsed"},
			{
				sortengine.Progress{Stage: "map", JobDone: 5e8, JobTotal: 1e9},
				"sorting    ━━━━━━━━━━··········  50%, 10s left",
			},
			{
				sortengine.Progress{Stage: "reduce", JobDone: 6e8, JobTotal: 1e9},
				"writing    ━━━━━━━━━━━━········  60%, 40s left",
			},
			{sortengine.Progress{Stage: "commit", JobDone: 1e9, JobTotal: 1e9}, "finishing  ━━━━━━━━━━━━━━━━━━━━ 100%"},
		} {
			display.update(sortengine.Progress{Stage: c.progress.Stage, JobDone: display.current.JobDone})
			time.Sleep(10 * time.Second)
			display.update(c.progress)
			if line := display.formatLine(50); line != c.expected {
				t.Errorf("got %q, expected %q", line, c.expected)
			}
			for width := 40; width < 130; width++ {
				if line := display.formatLine(width); utf8.RuneCountInString(line) >= width {
					t.Errorf("%q does not fit %d columns", line, width)
				}
			}
		}
	})
}

func TestSummaryFitsOneLine(t *testing.T) {
	s := summary{program: "terasort", elapsed: 4 * time.Second, hasInput: true, hasOutput: true}
	s.stats = &sortengine.Stats{
		Records: 12_345_678, RecordsOut: 999_999, Bytes: 1e9, Bottleneck: sortengine.BottleneckWrite,
		Stages: map[sortengine.Stage]sortengine.StageStats{"map": {Seconds: 4, WriteBlockedSeconds: 3}},
	}
	for width, expected := range map[int]string{
		45: "12.3M in, 1M out; 4s; bottleneck: writes",
		60: "12,345,678 in, 999,999 out; 4s; bottleneck: writes",
		80: "12,345,678 records in, 999,999 out; 1.0 GB in 4s; bottleneck: writes",
		120: "terasort: 12,345,678 records in, 999,999 out; 1.0 GB in 4s (250 MB/s); " +
			"bottleneck: writes (blocked 75%)",
	} {
		if text := s.format(width); text != expected {
			t.Errorf("%d columns: got %q, expected %q", width, text, expected)
		}
	}
}

func TestProgressLogHasOneLinePerInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		display := &progressDisplay{log: &log, isCheck: true, startTime: time.Now()}
		for second := range int64(3) {
			display.render(sortengine.Progress{Stage: "map", JobDone: second * 1e6, JobTotal: 1e10})
			time.Sleep(time.Second)
		}
		const expected = "checking: 0%, 0 B of 10 GB\nchecking: 0%, 2.0 MB of 10 GB, 1.0 MB/s, 2h47m left\n"
		if log.String() != expected {
			t.Errorf("got %q, expected %q", log.String(), expected)
		}
	})
}

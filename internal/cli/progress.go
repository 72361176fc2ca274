package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/terasort/terasort/sortengine"
)

// The stages of teragen and teravalidate, and the wait for Spark to start a job.
const (
	StageGenerate sortengine.Stage = "generate"
	StageValidate sortengine.Stage = "validate"
	StageInput    sortengine.Stage = "input"
	stageSubmit   sortengine.Stage = "submit"
)

const (
	// progressDelay is how long a job runs before a bar appears.
	progressDelay = 500 * time.Millisecond
	logInterval   = 2 * time.Second
	// minRateDuration is how long a stage runs before its rate replaces that of the previous stage.
	minRateDuration = time.Second
)

// The dimensions of the progress line, in columns.
const (
	labelWidth        = 11
	maxBarWidth       = 40
	narrowStatusWidth = len(" 100%, 10m10s left")
	wideStatusWidth   = len(" 100%, 100 MB of 100 MB, 100 MB/s, 10m10s left")
	// minWideColumns is the number of columns from which the line has sizes and the rate.
	minWideColumns = 72
)

// A progressDisplay shows the progress of a whole job: as a bar on a terminal, or as log lines.
type progressDisplay struct {
	// Either terminal or log is set.
	terminal *statusLine
	log      io.Writer
	isCheck  bool

	startTime, lastLogTime time.Time
	// isVisible says that the job has run long enough for a bar and a summary.
	isVisible    bool
	hasRestarted bool
	current      sortengine.Progress

	// rate is that of Progress.JobDone since the start of the stage, in bytes per second.
	rate           float64
	stageStartTime time.Time
	stageStartDone int64
}

func (d *progressDisplay) render(next sortengine.Progress) {
	d.update(next)
	if d.terminal == nil {
		if time.Since(d.lastLogTime) >= logInterval && next.Stage != sortengine.StagePlan {
			d.lastLogTime = time.Now()
			d.isVisible = true
			fmt.Fprintf(d.log, "%s: %s\n", d.nameStage(), strings.TrimSpace(d.formatStatus(true)))
		}
		return
	}
	// A small input of unknown size may be typed on the same terminal.
	mayBeTyped := next.Total == 0 && next.Done < 1<<20 && next.Stage != stageSubmit
	d.isVisible = d.isVisible || time.Since(d.startTime) >= progressDelay && !mayBeTyped
	if d.isVisible {
		d.terminal.draw(d.formatLine(d.terminal.measureWidth()))
	}
}

func (d *progressDisplay) update(next sortengine.Progress) {
	if next.Stage != d.current.Stage {
		d.stageStartTime = time.Now()
		d.stageStartDone = d.current.JobDone
		d.hasRestarted = next.Stage == sortengine.StagePlan && d.current.Stage != "" && next.JobTotal == 0
		if d.hasRestarted {
			d.rate = 0
		}
	}
	d.current = next
	elapsed := time.Since(d.stageStartTime)
	if advance := next.JobDone - d.stageStartDone; advance > 0 && (d.rate == 0 || elapsed >= minRateDuration) {
		d.rate = float64(advance) / max(elapsed.Seconds(), 0.1)
	}
}

// nameStage describes the current stage without the terms of MapReduce.
func (d *progressDisplay) nameStage() string {
	switch d.current.Stage {
	case sortengine.StagePlan:
		if d.hasRestarted {
			return "restarting"
		}
		return "preparing"
	case sortengine.StageMap:
		if d.isCheck {
			return "checking"
		}
		return "sorting"
	case sortengine.StageMerge:
		return "merging"
	case sortengine.StageReduce:
		return "writing"
	case StageGenerate:
		return "generating"
	case StageValidate:
		return "validating"
	case StageInput:
		return "comparing"
	case stageSubmit:
		return "submitting"
	default:
		return "finishing"
	}
}

// formatLine returns the stage, the bar and the status for a terminal of width columns.
func (d *progressDisplay) formatLine(width int) string {
	isWide := width >= minWideColumns
	label := fmt.Sprintf("%-*s", labelWidth, d.nameStage())
	if d.current.JobTotal == 0 {
		return label + d.formatStatus(isWide)
	}
	statusWidth := narrowStatusWidth
	if isWide {
		statusWidth = wideStatusWidth
	}
	barWidth := min(max(0, width-1-labelWidth-statusWidth), maxBarWidth)
	filledWidth := int(float64(barWidth) * d.computeFraction())
	bar := strings.Repeat("━", filledWidth) + strings.Repeat("·", barWidth-filledWidth)
	return label + bar + " " + d.formatStatus(isWide)
}

func (d *progressDisplay) computeFraction() float64 {
	return min(1, float64(d.current.JobDone)/float64(d.current.JobTotal))
}

// formatStatus returns the job's completed percentage and remaining time or, while
// its size is unknown, the bytes of the stage.
func (d *progressDisplay) formatStatus(isWide bool) string {
	current := d.current
	if current.JobTotal == 0 {
		text := time.Since(d.startTime).Round(time.Second).String() + " elapsed"
		if current.Done == 0 {
			return text
		}
		if isWide {
			rate := float64(current.Done) / max(time.Since(d.stageStartTime).Seconds(), 0.1)
			text = formatRate(rate) + ", " + text
		}
		return formatSize(current.Done) + " read, " + text
	}
	text := fmt.Sprintf("%3d%%", int(100*d.computeFraction()))
	if isWide {
		text += ", " + formatSize(current.JobDone) + " of " + formatSize(current.JobTotal)
	}
	if d.rate == 0 || current.JobDone >= current.JobTotal {
		return text
	}
	if isWide {
		text += ", " + formatRate(d.rate)
	}
	return text + ", " + formatRemainingTime(float64(current.JobTotal-current.JobDone)/d.rate) + " left"
}

// formatRemainingTime rounds to seconds, and from one hour up to minutes.
func formatRemainingTime(seconds float64) string {
	const maxSeconds = 1e9 // within the range of time.Duration
	remaining := time.Duration(min(max(1, seconds+0.5), maxSeconds)) * time.Second
	if remaining < time.Hour {
		return remaining.String()
	}
	return strings.TrimSuffix(remaining.Round(time.Minute).String(), "0s")
}

func formatSize(size int64) string { return humanize.Bytes(uint64(size)) }

func formatRate(bytesPerSecond float64) string { return formatSize(int64(bytesPerSecond)) + "/s" }

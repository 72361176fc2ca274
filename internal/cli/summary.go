package cli

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/terasort/terasort/sortengine"
)

// A summary describes a finished job.
type summary struct {
	program string
	stats   *sortengine.Stats
	elapsed time.Duration
	// A job that only reads has no records out, and one that only writes has none in.
	hasInput, hasOutput bool
	dropsRecords        bool
}

// format returns the results of a join, a diff, a filter or a shuffle, if there are any, and a line with the totals.
func (s summary) format(width int) string { return s.formatResults() + s.formatTotals(width) }

func (s summary) formatResults() string {
	getCount := func(outcome sortengine.Outcome) string { return humanize.Comma(s.stats.Outcomes[outcome]) }
	_, isDiff := s.stats.Outcomes[sortengine.Changed]
	switch {
	case isDiff:
		return fmt.Sprintf("%s added, %s removed, %s changed, %s unchanged\n", getCount(sortengine.Added),
			getCount(sortengine.Removed), getCount(sortengine.Changed), getCount(sortengine.Unchanged))
	case s.stats.Outcomes != nil:
		return fmt.Sprintf("left: %s matched, %s unmatched; right: %s matched, %s unmatched\n",
			getCount(sortengine.MatchedLeft), getCount(sortengine.UnmatchedLeft),
			getCount(sortengine.MatchedRight), getCount(sortengine.UnmatchedRight))
	}
	var results string
	if s.dropsRecords {
		results = fmt.Sprintf("%s kept, %s dropped\n",
			humanize.Comma(s.stats.RecordsOut), humanize.Comma(s.stats.Records-s.stats.RecordsOut))
	}
	if s.stats.Seed != nil {
		results += fmt.Sprintf("shuffled with --seed %d\n", *s.stats.Seed)
	}
	return results
}

// formatTotals returns the most detailed text that is narrower than width columns, or else the shortest.
func (s summary) formatTotals(width int) string {
	duration := s.elapsed.Round(100 * time.Millisecond).String()
	size := formatSize(s.stats.Bytes) + " in " + duration
	rate := formatRate(float64(s.stats.Bytes) / max(s.elapsed.Seconds(), 0.001))
	counts := s.formatCounts(humanize.Comma, " records")
	bottleneck, blockedFraction := s.describeBottleneck()
	details := ""
	if blockedFraction > 0 {
		details = fmt.Sprintf(" (blocked %.0f%%)", 100*blockedFraction)
	}
	for _, text := range []string{
		fmt.Sprintf("%s: %s; %s (%s); bottleneck: %s%s", s.program, counts, size, rate, bottleneck, details),
		fmt.Sprintf("%s; %s; bottleneck: %s", counts, size, bottleneck),
		fmt.Sprintf("%s; %s; bottleneck: %s", s.formatCounts(humanize.Comma, ""), duration, bottleneck),
	} {
		if len(text) < width {
			return text
		}
	}
	return fmt.Sprintf("%s; %s; bottleneck: %s", s.formatCounts(abbreviateCount, ""), duration, bottleneck)
}

func (s summary) formatCounts(formatCount func(int64) string, unit string) string {
	switch {
	case !s.hasInput:
		return formatCount(s.stats.RecordsOut) + unit + " out"
	case !s.hasOutput:
		return formatCount(s.stats.Records) + unit + " in"
	}
	return formatCount(s.stats.Records) + unit + " in, " + formatCount(s.stats.RecordsOut) + " out"
}

// describeBottleneck also returns the part of the stages' time in which the job was blocked on the bottleneck.
func (s summary) describeBottleneck() (name string, blockedFraction float64) {
	var seconds, readSeconds, writeSeconds float64
	for _, stage := range s.stats.Stages {
		seconds += stage.Seconds
		readSeconds += stage.ReadBlockedSeconds
		writeSeconds += stage.WriteBlockedSeconds
	}
	switch s.stats.Bottleneck {
	case sortengine.BottleneckRead:
		return "reads", readSeconds / seconds
	case sortengine.BottleneckWrite:
		return "writes", writeSeconds / seconds
	default:
		return "CPU", 0
	}
}

// abbreviateCount returns a count with three significant digits, such as 12.3M.
func abbreviateCount(count int64) string {
	value := float64(count)
	suffixes := []string{"", "k", "M", "G", "T", "P", "E"}
	for value >= 999.5 {
		value /= 1000
		suffixes = suffixes[1:]
	}
	return fmt.Sprintf("%.3g%s", value, suffixes[0])
}

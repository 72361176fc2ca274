package metrics

import (
	"runtime"
	"time"
)

// A Bottleneck is what limits the speed of a stage or a job.
type Bottleneck string

// The bottlenecks.
const (
	BottleneckCPU   Bottleneck = "cpu"
	BottleneckRead  Bottleneck = "read"
	BottleneckWrite Bottleneck = "write"
)

// minBlockedFraction is the part of a stage for which its workers must be blocked on a
// device for that to be the bottleneck. It is below one half because I/O overlaps
// computing: workers wait only once the device is busy all the time.
const minBlockedFraction = 0.25

// StageStats is sortengine.StageStats, which documents the fields.
type StageStats struct {
	Seconds             float64    `json:"seconds"`
	Bytes               int64      `json:"bytes"`
	MBPerSecond         float64    `json:"mb_per_second"`
	BytesWritten        int64      `json:"bytes_written"`
	CPUSeconds          float64    `json:"cpu_seconds"`
	ReadBlockedSeconds  float64    `json:"read_blocked_seconds"`
	WriteBlockedSeconds float64    `json:"write_blocked_seconds"`
	Bottleneck          Bottleneck `json:"bottleneck"`
}

// SumStageStats returns the statistics of two parts of a stage, as if one had followed the other.
func SumStageStats(a, b StageStats) StageStats {
	a.Seconds += b.Seconds
	a.Bytes += b.Bytes
	a.BytesWritten += b.BytesWritten
	a.CPUSeconds += b.CPUSeconds
	a.ReadBlockedSeconds += b.ReadBlockedSeconds
	a.WriteBlockedSeconds += b.WriteBlockedSeconds
	a.deriveFields()
	return a
}

func (s *StageStats) deriveFields() {
	s.MBPerSecond = 0
	if s.Seconds > 0 {
		s.MBPerSecond = float64(s.Bytes) / 1e6 / s.Seconds
	}
	switch {
	case max(s.ReadBlockedSeconds, s.WriteBlockedSeconds) <= minBlockedFraction*s.Seconds:
		s.Bottleneck = BottleneckCPU
	case s.ReadBlockedSeconds > s.WriteBlockedSeconds:
		s.Bottleneck = BottleneckRead
	default:
		s.Bottleneck = BottleneckWrite
	}
}

// FindBottleneck returns the bottleneck whose stages took the longest in total.
func FindBottleneck(stages map[Stage]StageStats) Bottleneck {
	seconds := map[Bottleneck]float64{}
	for _, stats := range stages {
		seconds[stats.Bottleneck] += stats.Seconds
	}
	longest := BottleneckCPU
	for _, other := range []Bottleneck{BottleneckRead, BottleneckWrite} {
		if seconds[other] > seconds[longest] {
			longest = other
		}
	}
	return longest
}

// A snapshot has the cumulative measurements of a job at one time.
type snapshot struct {
	time                time.Time
	cpuTime             time.Duration
	bytes, bytesWritten int64
	// blockedSeconds is indexed by ReadWait and WriteWait.
	blockedSeconds [2]float64
}

// subtract returns the statistics of the period from start to s.
func (s snapshot) subtract(start snapshot) StageStats {
	stats := StageStats{
		Seconds:             s.time.Sub(start.time).Seconds(),
		Bytes:               max(0, s.bytes-start.bytes),
		BytesWritten:        s.bytesWritten - start.bytesWritten,
		CPUSeconds:          (s.cpuTime - start.cpuTime).Seconds(),
		ReadBlockedSeconds:  s.blockedSeconds[ReadWait] - start.blockedSeconds[ReadWait],
		WriteBlockedSeconds: s.blockedSeconds[WriteWait] - start.blockedSeconds[WriteWait],
	}
	// If no core is idle, a worker waits for the goroutine that copies its data, not for a device.
	idleSeconds := max(0, stats.Seconds-stats.CPUSeconds/float64(runtime.NumCPU()))
	if blockedSeconds := stats.ReadBlockedSeconds + stats.WriteBlockedSeconds; blockedSeconds > idleSeconds {
		stats.ReadBlockedSeconds *= idleSeconds / blockedSeconds
		stats.WriteBlockedSeconds *= idleSeconds / blockedSeconds
	}
	stats.deriveFields()
	return stats
}

package metrics

import (
	"io"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

// A slowStream takes one second for each call.
type slowStream struct{}

func (slowStream) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	return len(p), nil
}

func (s slowStream) Write(p []byte) (int, error) { return s.Read(p) }

func TestMonitorAttributesWaits(t *testing.T) {
	buffer := make([]byte, 10)
	// Each case takes one second, with four workers.
	for _, c := range []struct {
		name                      string
		run                       func(m *Monitor, workers *WorkerPool, cpuTime *time.Duration)
		readSeconds, writeSeconds float64
		bottleneck                Bottleneck
	}{
		{"one worker waits", func(m *Monitor, _ *WorkerPool, _ *time.Duration) {
			m.Add(ReadWait, 1)
			time.Sleep(time.Second)
		}, 0.25, 0, BottleneckCPU},
		{"all remaining workers wait", func(m *Monitor, workers *WorkerPool, _ *time.Duration) {
			workers.Remove(3)
			m.Add(ReadWait, 1)
			time.Sleep(time.Second)
		}, 1, 0, BottleneckRead},
		{"no core is idle", func(m *Monitor, _ *WorkerPool, cpuTime *time.Duration) {
			m.Add(ReadWait, 4)
			time.Sleep(time.Second)
			*cpuTime += time.Duration(runtime.NumCPU()) * time.Second
		}, 0, 0, BottleneckCPU},
		{"slow decompressor", func(m *Monitor, _ *WorkerPool, _ *time.Duration) {
			m.Add(ReadWait, 4)
			_, _ = m.TrackDecoder(slowStream{}).Read(buffer)
		}, 0, 0, BottleneckCPU},
		{"slow input of a decompressor", func(m *Monitor, _ *WorkerPool, _ *time.Duration) {
			m.Add(ReadWait, 4)
			_, _ = m.TrackDecoder(m.TrackDecoderInput(slowStream{})).Read(buffer)
		}, 1, 0, BottleneckRead},
		{"slow compressor", func(m *Monitor, _ *WorkerPool, _ *time.Duration) {
			m.Add(WriteWait, 4)
			_, _ = m.TrackWrites(io.Discard).Write(buffer)
			time.Sleep(time.Second)
		}, 0, 0, BottleneckCPU},
		{"slow output", func(m *Monitor, _ *WorkerPool, _ *time.Duration) {
			m.Add(WriteWait, 2)
			_, _ = m.TrackWrites(slowStream{}).Write(buffer)
		}, 0, 0.5, BottleneckWrite},
		{"slow output of a smaller pool", func(m *Monitor, _ *WorkerPool, _ *time.Duration) {
			m.StartWorkers(1)
			m.Add(WriteWait, 1)
			_, _ = m.TrackWrites(slowStream{}).Write(buffer)
		}, 0, 1, BottleneckWrite},
		{"sync after the workers", func(_ *Monitor, workers *WorkerPool, cpuTime *time.Duration) {
			workers.Remove(4)
			time.Sleep(time.Second)
			*cpuTime += time.Second / 4
		}, 0, 0.75, BottleneckWrite},
	} {
		synctest.Test(t, func(t *testing.T) {
			var cpuTime time.Duration
			monitor := newMonitor(func() time.Duration { return cpuTime })
			tracker := startTracker(nil, monitor)
			tracker.EnterStage(Progress{Stage: StageMap})
			tracker.Done.Add(3e6)
			c.run(monitor, monitor.StartWorkers(4), &cpuTime)
			var stats Stats
			tracker.Finish(&stats)
			got := stats.Stages[StageMap]
			deviation := math.Abs(got.ReadBlockedSeconds - c.readSeconds)
			deviation += math.Abs(got.WriteBlockedSeconds - c.writeSeconds)
			if deviation > 1e-9 || got.Bottleneck != c.bottleneck || stats.Bottleneck != c.bottleneck {
				t.Errorf("%s: got %+v, expected %v s and %v s blocked, and bottleneck %s",
					c.name, got, c.readSeconds, c.writeSeconds, c.bottleneck)
			}
			if got.MBPerSecond != 3 || got.CPUSeconds != cpuTime.Seconds() {
				t.Errorf("%s: got %+v, expected 3 MB/s and %v of CPU time", c.name, got, cpuTime)
			}
		})
	}
}

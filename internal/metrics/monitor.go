package metrics

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A Gauge counts the goroutines that are in one state.
type Gauge int

// The gauges of a Monitor.
const (
	// ReadWait counts the workers that wait for data.
	ReadWait Gauge = iota
	// WriteWait counts the workers that wait for a free output buffer.
	WriteWait
	// decoding counts the decompressors that run, and do not wait for their input.
	// While it is positive, ReadWait is a wait for the CPU.
	decoding
	// writing counts the writes in progress. While it is 0, WriteWait is a wait for
	// the CPU: for a compressor, or for the worker whose output comes first.
	writing
	gaugeCount
)

// A Monitor integrates over time the fraction of a job's workers that is blocked on
// reads and on writes. While there are no workers, the job counts as blocked whenever
// it uses no CPU time: on reads in StagePlan, and otherwise on writes, such as a sync.
//
// It is safe for concurrent use. A nil Monitor measures nothing.
type Monitor struct {
	readCPUTime func() time.Duration

	mu     sync.Mutex
	totals snapshot
	gauges [gaugeCount]int
	pools  []*WorkerPool
	// serialGauge is ReadWait or WriteWait: what the job waits for while it has no workers.
	serialGauge Gauge
}

func newMonitor(readCPUTime func() time.Duration) *Monitor {
	return &Monitor{readCPUTime: readCPUTime, totals: snapshot{time: time.Now(), cpuTime: readCPUTime()}}
}

type monitorKey struct{}

// NewContext returns a context that carries the Monitor of t.
func NewContext(ctx context.Context, t *Tracker) context.Context {
	return context.WithValue(ctx, monitorKey{}, t.job.monitor)
}

// FromContext returns the Monitor that ctx carries, or nil.
func FromContext(ctx context.Context) *Monitor {
	m, _ := ctx.Value(monitorKey{}).(*Monitor)
	return m
}

// BeginReadWait counts the calling worker as blocked on a read until it calls end.
func BeginReadWait(ctx context.Context) (end func()) {
	m := FromContext(ctx)
	m.Add(ReadWait, 1)
	return func() { m.Add(ReadWait, -1) }
}

// Add changes a gauge by delta.
func (m *Monitor) Add(gauge Gauge, delta int) {
	if delta != 0 {
		m.update(func() { m.gauges[gauge] += delta })
	}
}

// BeginWrite marks the start of a write to a file or a stream.
func (m *Monitor) BeginWrite() { m.Add(writing, 1) }

// EndWrite marks the end of a write of size bytes.
func (m *Monitor) EndWrite(size int) {
	m.update(func() {
		m.gauges[writing]--
		m.totals.bytesWritten += int64(size)
	})
}

func (m *Monitor) setStage(stage Stage) {
	m.update(func() {
		m.serialGauge = WriteWait
		if stage == StagePlan {
			m.serialGauge = ReadWait
		}
	})
}

// A WorkerPool is the workers of one loop, such as the reducers.
type WorkerPool struct {
	monitor *Monitor
	size    int
}

// StartWorkers registers count workers. Each must be removed when it ends.
func (m *Monitor) StartWorkers(count int) *WorkerPool {
	pool := &WorkerPool{monitor: m, size: count}
	if count > 0 {
		m.update(func() { m.pools = append(m.pools, pool) })
	}
	return pool
}

// Remove unregisters count workers.
func (p *WorkerPool) Remove(count int) {
	m := p.monitor
	m.update(func() {
		p.size -= count
		m.pools = slices.DeleteFunc(m.pools, func(pool *WorkerPool) bool { return pool.size == 0 })
	})
}

// update accounts for the time since the last change of state, and then applies change.
func (m *Monitor) update(change func()) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.accumulate()
	wasSerial := m.isSerial()
	change()
	if !wasSerial && m.isSerial() {
		m.totals.cpuTime = m.readCPUTime()
	}
}

func (m *Monitor) isSerial() bool { return len(m.pools) == 0 && m.gauges[ReadWait] == 0 }

func (m *Monitor) accumulate() {
	now := time.Now()
	elapsed := now.Sub(m.totals.time)
	m.totals.time = now
	if m.isSerial() {
		cpuTime := m.readCPUTime()
		m.totals.blockedSeconds[m.serialGauge] += max(0, elapsed-(cpuTime-m.totals.cpuTime)).Seconds()
		m.totals.cpuTime = cpuTime
		return
	}
	var readerCount, writerCount int
	if m.gauges[decoding] <= 0 {
		readerCount = m.gauges[ReadWait]
	}
	if m.gauges[writing] > 0 {
		writerCount = m.gauges[WriteWait]
	}
	secondsPerWorker := elapsed.Seconds() / float64(max(m.countWorkers(), readerCount+writerCount))
	m.totals.blockedSeconds[ReadWait] += secondsPerWorker * float64(readerCount)
	m.totals.blockedSeconds[WriteWait] += secondsPerWorker * float64(writerCount)
}

// countWorkers returns the size of the smallest pool: concurrent pools feed each
// other, so all stop if that one is blocked.
func (m *Monitor) countWorkers() int {
	if len(m.pools) == 0 {
		return 1
	}
	return slices.MinFunc(m.pools, func(a, b *WorkerPool) int { return a.size - b.size }).size
}

func (m *Monitor) takeSnapshot() snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.accumulate()
	if !m.isSerial() {
		m.totals.cpuTime = m.readCPUTime()
	}
	return m.totals
}

package spill

import (
	"sync"
	"time"

	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/storage"
)

const (
	// averagingSize is the number of bytes over which the weight of a measurement decays to a third.
	averagingSize = 256 << 20
	// priorSize is the weight of a prior, in bytes.
	priorSize = 64 << 10
	// minMeasuredSize is how much must be written before the time says more about the disk than about its queue.
	minMeasuredSize = 32 << 20
)

// priorCosts apply to what has not been measured lately. They are optimistic, so
// that an alternative that might be faster is tried, and thereby measured.
var priorCosts = resource.Costs{
	Write: 1e-9,
	Codecs: [...]resource.CodecCost{
		run.None: {Ratio: 1}, run.S2: {Seconds: 1.2e-9, Ratio: 0.4}, run.Zstd: {Seconds: 5e-9, Ratio: 0.3},
	},
}

// An average is an exponentially weighted mean per byte.
type average struct{ sum, size float64 }

func (a *average) add(sum float64, size int64) {
	a.sum += sum
	a.size += float64(size)
}

func (a *average) decay(size int64) {
	factor := averagingSize / (averagingSize + float64(size))
	a.sum *= factor
	a.size *= factor
}

func (a *average) computeMean(prior float64) float64 {
	return (a.sum + prior*priorSize) / (a.size + priorSize)
}

// A costEstimator measures resource.Costs. It is safe for concurrent use.
type costEstimator struct {
	mu                     sync.Mutex
	sort, write, pageFault average
	codecs                 [run.Zstd + 1]struct{ seconds, ratio average }

	writtenSize int64
	// The disk has been busy, and not accounted for, since busySince.
	activeWriteCount int
	busySince        time.Time
}

func (m *costEstimator) computeCosts() resource.Costs {
	m.mu.Lock()
	defer m.mu.Unlock()
	costs := priorCosts
	costs.Sort = m.sort.computeMean(0)
	costs.PageFault = m.pageFault.computeMean(0)
	if m.writtenSize >= minMeasuredSize {
		costs.Write = m.write.computeMean(costs.Write)
	}
	for i := range m.codecs {
		cost := &costs.Codecs[i]
		cost.Seconds = m.codecs[i].seconds.computeMean(cost.Seconds)
		cost.Ratio = m.codecs[i].ratio.computeMean(cost.Ratio)
	}
	return costs
}

// addSort records the time for making runs of size bytes, and ages what depends on the policy's choices.
func (m *costEstimator) addSort(elapsed time.Duration, size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sort.decay(size)
	m.sort.add(elapsed.Seconds(), size)
	m.pageFault.decay(size)
	for i := range m.codecs {
		m.codecs[i].seconds.decay(size)
		m.codecs[i].ratio.decay(size)
	}
}

func (m *costEstimator) addCompression(elapsed time.Duration, r *run.Run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.codecs[r.Codec].seconds.add(elapsed.Seconds(), r.EncodedBytes)
	m.codecs[r.Codec].ratio.add(float64(r.Size), r.EncodedBytes)
}

// touchPages makes memory resident, and returns how long that took.
func (m *costEstimator) touchPages(memory []byte) time.Duration {
	const pageSize = 4 << 10
	startTime := time.Now()
	for i := 0; i < len(memory); i += pageSize {
		memory[i] = 0
	}
	elapsed := time.Since(startTime)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pageFault.add(elapsed.Seconds(), int64(len(memory)))
	return elapsed
}

// measureWrites returns file, with the side effect that m times its writes. The
// writes of an upload only fill buffers, and are not timed.
func (m *costEstimator) measureWrites(file storage.File) storage.File {
	if _, isUpload := file.(storage.Upload); isUpload {
		return file
	}
	return timedFile{file, m}
}

type timedFile struct {
	storage.File
	costs *costEstimator
}

func (f timedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.costs.beginWrite()
	defer f.costs.endWrite(int64(len(p)))
	return f.File.WriteAt(p, offset)
}

func (m *costEstimator) beginWrite() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.activeWriteCount == 0 {
		m.busySince = time.Now()
	}
	m.activeWriteCount++
}

func (m *costEstimator) endWrite(size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.write.decay(size)
	m.write.add(now.Sub(m.busySince).Seconds(), size)
	m.busySince = now
	m.writtenSize += size
	m.activeWriteCount--
}

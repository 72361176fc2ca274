package presorted

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
)

// A Merge divides the records of the loaded chunks into key ranges for reducers.
type Merge struct {
	// Streams has the input of each reducer.
	Streams []dataflow.RangeStream

	plan       *Plan
	prefetcher *prefetcher
	cancel     context.CancelFunc
	loaders    sync.WaitGroup

	mu sync.Mutex
	// splitPoints are the keys at which the partitions after the current one start.
	splitPoints [][]byte
	// The first admittedCount chunks have their records in pending, or in final
	// if no later chunk can precede them, until a range takes them.
	admittedCount  int
	pending, final sectionList
	// endsPartition says that final has the last records of the partition.
	endsPartition bool
	nextRange     dataflow.KeyRange
	err           error
}

// StartMerge starts loading chunks, for the partitions between splitPoints. The
// caller must call Close. Unless the bounds are measured, the streams may fail
// with ErrBounds or ErrUnsuitable.
func (p *Plan) StartMerge(ctx context.Context, memory budget.Region, splitPoints [][]byte) *Merge {
	m := &Merge{plan: p, prefetcher: newPrefetcher(p, p.takeSlots(&memory)), splitPoints: splitPoints}
	m.pending.merge = m
	ctx, m.cancel = context.WithCancel(ctx)
	for range p.memory.LoaderCount {
		l := p.newLoader(&memory)
		m.loaders.Go(func() { m.prefetcher.runLoader(ctx, l) })
	}
	for range p.config.Budget.Workers {
		entries := kernel.Entries(memory.Take(p.memory.EntrySize, p.config.Budget.Alignment))
		m.Streams = append(m.Streams, &reducer{
			merge: m, sorter: kernel.NewSorter(p.config.Operations.Layout),
			entries: entries[:len(entries)/2], scratch: entries[len(entries)/2:],
		})
	}
	return m
}

// Close stops loading. The streams must no longer be in use.
func (m *Merge) Close() {
	m.cancel()
	m.loaders.Wait()
}

// takeRange returns the next range, or io.EOF.
func (m *Merge) takeRange(ctx context.Context) (dataflow.KeyRange, sectionList, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.err == nil && len(m.final.sections) == 0 && !m.endsPartition {
		m.err = m.advance(ctx)
	}
	if m.err != nil {
		return dataflow.KeyRange{}, sectionList{}, m.err
	}
	// A range is about as large as a chunk, even where many chunks end together.
	records := m.final.takeUpTo(2 * int(float64(m.plan.memory.BufferSize)/m.plan.config.Budget.Estimate.RecordSize))
	keyRange := m.nextRange
	keyRange.IsLast = m.endsPartition && len(m.final.sections) == 0
	for _, s := range records.sections {
		m.nextRange.Offset += s.computeRecordSize()
	}
	m.nextRange.Index++
	if keyRange.IsLast {
		m.startNextPartition()
	}
	return keyRange, records, nil
}

func (m *Merge) startNextPartition() {
	m.endsPartition = false
	m.nextRange.Partition++
	m.nextRange.Index = 0
	if len(m.splitPoints) == 0 {
		m.err = io.EOF
		return
	}
	m.splitPoints = m.splitPoints[1:]
}

// advance moves the records before the next chunk or partition to m.final. If
// there are none, it admits that chunk.
func (m *Merge) advance(ctx context.Context) error {
	countAll := func(s section) int { return s.end - s.start }
	unadmitted := m.plan.chunks[m.admittedCount:]
	switch {
	case len(m.splitPoints) > 0 && (len(unadmitted) == 0 || bytes.Compare(m.splitPoints[0], unadmitted[0].min) <= 0):
		m.final = m.pending.takeBefore(position{m.splitPoints[0], beforeAllChunks}, countAll)
		m.endsPartition = true
		return nil
	case len(unadmitted) == 0:
		m.final = m.pending.takeAll()
		m.endsPartition = true
		return nil
	}
	if m.final = m.pending.takeBefore(m.plan.findStart(&unadmitted[0]), countAll); len(m.final.sections) > 0 {
		return nil
	}
	if len(m.pending.sections) == m.plan.memory.SlotCount { // no slot will become free
		return m.plan.newBoundsError(&unadmitted[0])
	}
	loaded, err := m.prefetcher.waitForChunk(ctx)
	if err != nil {
		return err
	}
	m.admittedCount++
	if len(loaded.entries) == 0 {
		m.prefetcher.releaseSlot(loaded.slot)
		return nil
	}
	m.pending.insert(section{loaded, 0, len(loaded.entries)})
	return nil
}

// A reducer is the dataflow.RangeStream that merges one range at a time.
type reducer struct {
	merge            *Merge
	sorter           *kernel.Sorter
	entries, scratch []kernel.Entry

	// current is the whole range, and unread what is left of it.
	current []section
	unread  sectionList
}

// NextRange releases the current range, which must have been read to its end, and waits for another.
func (r *reducer) NextRange(ctx context.Context) (keyRange dataflow.KeyRange, err error) {
	for _, s := range r.current {
		r.merge.prefetcher.finishRecords(s.chunk, s.end-s.start)
	}
	keyRange, r.unread, err = r.merge.takeRange(ctx)
	r.current = slices.Clone(r.unread.sections)
	return keyRange, err
}

// ReadBatch implements dataflow.SortedStream.
func (r *reducer) ReadBatch(ctx context.Context) (kernel.Records, error) {
	if ctx.Err() != nil {
		return kernel.Records{}, context.Cause(ctx)
	}
	sections := r.unread.takeUpTo(r.merge.plan.memory.BatchRecordCount).sections
	data := r.merge.prefetcher.slots
	switch len(sections) {
	case 0:
		return kernel.Records{}, io.EOF
	case 1:
		return kernel.Records{Data: data, Entries: sections[0].entries()}, nil
	}
	entries := r.entries[:0]
	for _, s := range sections {
		entries = append(entries, s.entries()...)
	}
	r.sorter.Sort(data, entries, r.scratch, 0)
	return kernel.Records{Data: data, Entries: entries}, nil
}

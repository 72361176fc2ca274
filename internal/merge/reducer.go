package merge

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sort"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/run"
)

// A reducer is the dataflow.RangeStream that merges one interval at a time.
type reducer struct {
	merge            *runMerge
	sorter           *kernel.Sorter
	coder            run.Coder
	entries, scratch []kernel.Entry

	interval *interval
	keyRange dataflow.KeyRange
	// The unread batches of keyRange are between the split points with these indexes.
	batchIndex, endIndex int
	// offset is the KeyRange.Offset of the interval's next range, once keyRange is read.
	offset  int64
	cursors []blockCursor // by run
	// owesLastRange says that keyRange, which was not known to, has reached the end of its partition.
	owesLastRange bool
}

// A blockCursor is the unread part of a run's current block, and the index of its next block.
type blockCursor struct{ offset, end, nextBlock int }

func newReducer(m *runMerge, entries, scratch []kernel.Entry) *reducer {
	return &reducer{
		merge: m, sorter: kernel.NewSorter(m.spec.layout), entries: entries, scratch: scratch,
		cursors: make([]blockCursor, len(m.spec.runs)), coder: run.Coder{RestoreKeys: m.spec.restoreKeys},
	}
}

// NextRange implements dataflow.RangeStream. The current range must have been read to its end.
func (r *reducer) NextRange(ctx context.Context) (dataflow.KeyRange, error) {
	switch {
	case r.owesLastRange: // it is empty
		r.owesLastRange = false
		r.keyRange.Index++
		r.keyRange.IsLast = true
		return r.keyRange, nil
	case r.hasLaterRange():
		r.keyRange = dataflow.KeyRange{Partition: r.keyRange.Partition + 1}
	default:
		if err := r.startInterval(ctx); err != nil {
			return dataflow.KeyRange{}, err
		}
	}
	r.keyRange.IsLast = r.findRangeEnd()
	r.keyRange.Offset = r.offset
	return r.keyRange, nil
}

// findRangeEnd sets r.endIndex, and reports whether a partition ends there.
func (r *reducer) findRangeEnd() (endsPartition bool) {
	points := r.interval.splitPoints
	r.endIndex = r.batchIndex + 1
	for r.endIndex+1 < len(points) && !points[r.endIndex].endsPartition {
		r.endIndex++
	}
	return points[r.endIndex].endsPartition
}

func (r *reducer) hasLaterRange() bool {
	return r.interval != nil && r.endIndex+1 < len(r.interval.splitPoints)
}

// startInterval releases the current interval, waits for another, and skips the records before its start.
func (r *reducer) startInterval(ctx context.Context) error {
	hasClaim := r.interval != nil && r.interval.endsInsideGroup
	if r.interval != nil {
		r.merge.free <- r.interval
		r.interval = nil
	}
	iv, err := r.waitForInterval(ctx, hasClaim)
	if err != nil {
		return err
	}
	r.interval = iv
	r.keyRange = iv.keyRange
	r.batchIndex = 0
	r.offset = 0
	for i, list := range iv.blockLists {
		r.cursors[i] = blockCursor{nextBlock: list.first}
		if list.first != noBlock {
			r.offset += iv.blocks[list.first].RecordBytesBefore
		}
	}
	skipped, _, err := r.collectEntries(&iv.splitPoints[0])
	r.advanceOffset(skipped)
	return err
}

func (r *reducer) advanceOffset(entries []kernel.Entry) {
	for _, e := range entries {
		r.offset += int64(len(r.merge.spec.layout.Record(e.Bytes(r.interval.memory))))
	}
}

func (r *reducer) waitForInterval(ctx context.Context, hasClaim bool) (*interval, error) {
	defer metrics.BeginReadWait(ctx)()
	if !hasClaim {
		select {
		case r.merge.claim <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	var iv *interval
	select {
	case iv = <-r.merge.planned:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if iv == nil || !iv.endsInsideGroup {
		<-r.merge.claim
	}
	if iv == nil {
		return nil, cmp.Or(r.merge.splitErr, io.EOF)
	}
	select {
	case err := <-iv.loaded:
		return iv, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// ReadBatch implements dataflow.SortedStream.
func (r *reducer) ReadBatch(ctx context.Context) (kernel.Records, error) {
	for {
		records, err := r.readIntervalBatch(ctx)
		if !dataflow.IsEnd(err) || r.hasLaterRange() || !r.interval.endsInsideGroup {
			return records, err
		}
		if err := r.startInterval(ctx); err != nil {
			return kernel.Records{}, err
		}
		r.owesLastRange = r.findRangeEnd()
	}
}

// readIntervalBatch is ReadBatch for the part of the range that is in the current interval.
func (r *reducer) readIntervalBatch(ctx context.Context) (kernel.Records, error) {
	iv := r.interval
	for r.batchIndex < r.endIndex {
		if ctx.Err() != nil {
			return kernel.Records{}, context.Cause(ctx)
		}
		start := &iv.splitPoints[r.batchIndex]
		end := &iv.splitPoints[r.batchIndex+1]
		r.batchIndex++
		entries, runCount, err := r.collectEntries(end)
		if err != nil {
			return kernel.Records{}, err
		}
		if runCount == 0 {
			continue
		}
		if r.hasLaterRange() {
			r.advanceOffset(entries)
		}
		if runCount > 1 {
			r.sorter.Sort(iv.memory, entries, r.scratch, kernel.CommonPrefix(start.key, end.key))
		}
		records := kernel.Records{Data: iv.memory, Entries: entries}
		r.merge.spec.recordCount.Add(int64(len(entries)))
		r.merge.spec.progress.Add(records.Size())
		return records, nil
	}
	return kernel.Records{}, io.EOF
}

// collectEntries returns the entries of the records up to end, run by run, and
// the number of runs that had any.
func (r *reducer) collectEntries(end *splitPoint) (entries []kernel.Entry, runCount int, err error) {
	iv := r.interval
	spec := &r.merge.spec
	count := 0
	for runIndex := range r.cursors {
		cursor := &r.cursors[runIndex]
		previousCount := count
		for cursor.nextBlock != noBlock && cursor.nextBlock < end.blockCount {
			// The next block starts before end, so all of the current one is before it.
			n, _ := spec.layout.Scan(r.entries[count:], iv.memory, cursor.offset, cursor.end)
			count += n
			block := &iv.blocks[cursor.nextBlock]
			if err := iv.decodeBlock(&r.coder, runIndex, block); err != nil {
				return nil, 0, err
			}
			*cursor = blockCursor{block.dataOffset, block.dataOffset + block.Size, block.nextInRun}
		}
		count += r.scanBlock(r.entries[count:], cursor, end, runIndex)
		if count > previousCount {
			runCount++
		}
	}
	return r.entries[:count], runCount, nil
}

// scanBlock fills dst with the entries up to end in a run's current block. It is
// an exponential search, which compares only the last record of each stride.
func (r *reducer) scanBlock(dst []kernel.Entry, cursor *blockCursor, end *splitPoint, runIndex int) (count int) {
	layout := &r.merge.spec.layout
	data := r.interval.memory
	isAfterEnd := func(e kernel.Entry) bool {
		order := bytes.Compare(layout.Key(e.Bytes(data)), end.key)
		return !end.isUnbounded && (order > 0 || order == 0 && runIndex > end.lastRun)
	}
	for stride := 4; cursor.offset < cursor.end && count < len(dst); stride *= 2 {
		n, nextOffset := layout.Scan(dst[count:min(count+stride, len(dst))], data, cursor.offset, cursor.end)
		if found := dst[count : count+n]; isAfterEnd(found[n-1]) {
			n = sort.Search(n-1, func(i int) bool { return isAfterEnd(found[i]) })
			cursor.offset = int(found[n].Off)
			return count + n
		}
		count += n
		cursor.offset = nextOffset
	}
	return count
}

package join

import (
	"context"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/metrics"
)

// A diffMatcher spools both sides of a key. Identical records cancel, and the rest pair up in input order.
type diffMatcher struct {
	*rangeState
	// By format.Side: all records of the current key, and those that did not cancel.
	records, remaining [2]*spool

	addedCount, removedCount, changedCount, unchangedCount int64
	scratch                                                []byte
}

func newDiffMatcher(state *rangeState) *diffMatcher {
	return &diffMatcher{
		rangeState: state,
		records:    [2]*spool{state.newSpool(), state.newSpool()},
		remaining:  [2]*spool{state.newSpool(), state.newSpool()},
	}
}

func (m *diffMatcher) addRecord(_, record []byte) error {
	m.scratch = format.AppendUnmarked(m.scratch[:0], record)
	return m.records[format.GetSide(record)].add(m.scratch)
}

func (m *diffMatcher) matchPair(_, left, right []byte) (isDone bool, _ error) {
	m.scratch = format.AppendUnmarked(m.scratch[:0], right)
	if !m.writer.IsIdentical(left, m.scratch) {
		return false, nil
	}
	m.unchangedCount++
	return true, nil
}

func (m *diffMatcher) finishKey(ctx context.Context) error {
	differing, err := m.cancelIdentical(ctx)
	if err == nil {
		m.unchangedCount += m.records[format.Left].count - differing[format.Left].count
		err = m.writeChanges(differing[format.Left].newCursor(), differing[format.Right].newCursor())
	}
	for _, spool := range m.spools {
		spool.reset()
	}
	return err
}

func (m *diffMatcher) writeChanges(left, right cursor) error {
	pairCount := min(left.remainingCount, right.remainingCount)
	m.changedCount += pairCount
	m.removedCount += left.remainingCount - pairCount
	m.addedCount += right.remainingCount - pairCount
	var err error
	for ; pairCount > 0 && err == nil; pairCount-- {
		if err = m.writeChange(format.Before, &left); err == nil {
			err = m.writeChange(format.After, &right)
		}
	}
	for left.remainingCount > 0 && err == nil {
		err = m.writeChange(format.Removed, &left)
	}
	for right.remainingCount > 0 && err == nil {
		err = m.writeChange(format.Added, &right)
	}
	return err
}

func (m *diffMatcher) writeChange(change format.Change, records *cursor) error {
	record, err := records.readRecord()
	if err != nil {
		return err
	}
	return m.endRecord(m.writer.AppendChange(m.output, change, record))
}

func (m *diffMatcher) listOutcomes() map[metrics.Outcome]int64 {
	return map[metrics.Outcome]int64{
		metrics.Added:     m.addedCount,
		metrics.Removed:   m.removedCount,
		metrics.Changed:   m.changedCount,
		metrics.Unchanged: m.unchangedCount,
	}
}

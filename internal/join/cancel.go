package join

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

// mapEntrySize is the heap that cancelInMemory takes for a record, besides its identity.
const mapEntrySize = 64

// cancelIdentical returns the records of the current key that do not cancel. Of n left
// and m right records with one identity, the first min(n, m) of each side cancel.
func (m *diffMatcher) cancelIdentical(ctx context.Context) ([2]*spool, error) {
	left := m.records[format.Left]
	right := m.records[format.Right]
	switch {
	case left.count == 0 || right.count == 0:
		return m.records, nil
	case left.count == 1 && right.count == 1:
		leftCursor := left.newCursor()
		rightCursor := right.newCursor()
		leftRecord, leftErr := leftCursor.readRecord()
		rightRecord, rightErr := rightCursor.readRecord()
		if err := cmp.Or(leftErr, rightErr); err != nil || !m.writer.IsIdentical(leftRecord, rightRecord) {
			return m.records, err
		}
		return m.remaining, nil
	case right.fileSize == 0 && right.count*mapEntrySize <= int64(m.config.BufferSize):
		return m.remaining, m.cancelInMemory()
	}
	return m.remaining, m.cancelBySorting(ctx)
}

// forEachIdentity calls visit with the records of a side.
func (m *diffMatcher) forEachIdentity(side format.Side, visit func(identity, record []byte) error) error {
	return m.records[side].forEach(func(record []byte) error {
		m.scratch = m.writer.AppendIdentity(m.scratch[:0], record, side)
		return visit(m.scratch, record)
	})
}

// cancelInMemory indexes the right records. The left side may have any size.
func (m *diffMatcher) cancelInMemory() error {
	type counts struct{ right, cancelled int }
	countsByIdentity := map[string]*counts{}
	indexRight := func(identity, _ []byte) error {
		c := countsByIdentity[string(identity)]
		if c == nil {
			c = new(counts)
			countsByIdentity[string(identity)] = c
		}
		c.right++
		return nil
	}
	filterLeft := func(identity, record []byte) error {
		if c := countsByIdentity[string(identity)]; c != nil && c.cancelled < c.right {
			c.cancelled++
			return nil
		}
		return m.remaining[format.Left].add(record)
	}
	filterRight := func(identity, record []byte) error {
		if c := countsByIdentity[string(identity)]; c.cancelled > 0 {
			c.cancelled--
			return nil
		}
		return m.remaining[format.Right].add(record)
	}
	err := m.forEachIdentity(format.Right, indexRight)
	if err == nil {
		err = m.forEachIdentity(format.Left, filterLeft)
	}
	if err == nil {
		err = m.forEachIdentity(format.Right, filterRight)
	}
	return err
}

// A position is a side and the index of a record in it, which order as bytes.
const positionSize = 1 + 8

// cancelBySorting sorts the records by identity, and those that remain by position.
// It writes no output, so it cannot wait for a reducer that waits for its Sorter.
func (m *diffMatcher) cancelBySorting(ctx context.Context) error {
	unordered := &spool{config: m.config}
	defer unordered.close()
	if err := m.findRemaining(m.config.NewSorter(ctx), unordered); err != nil || unordered.count == 0 {
		return err
	}
	sorter := m.config.NewSorter(ctx)
	defer sorter.Close()
	err := unordered.forEach(
		func(entry []byte) error { return sorter.Add(entry[:positionSize], nil, entry[positionSize:]) },
	)
	if err != nil {
		return err
	}
	return forEachSorted(sorter, func(position, record []byte) error { return m.remaining[position[0]].add(record) })
}

// findRemaining adds the position and the record of each that does not cancel to dst, and closes sorter.
func (m *diffMatcher) findRemaining(sorter dataflow.Sorter, dst *spool) error {
	defer sorter.Close()
	// An empty record for each right one comes first, so that the left ones know their number.
	err := m.forEachIdentity(format.Right, func(identity, _ []byte) error { return sorter.Add(identity, nil, nil) })
	for side := format.Left; side <= format.Right && err == nil; side++ {
		var index uint64
		position := []byte{byte(side)}
		err = m.forEachIdentity(side, func(identity, record []byte) error {
			index++
			position = binary.BigEndian.AppendUint64(position[:1], index)
			return sorter.Add(identity, position, record)
		})
	}
	if err != nil {
		return err
	}
	var lastIdentity []byte
	var rightCount, cancelledCount int64
	return forEachSorted(sorter, func(identity, entry []byte) error {
		if !bytes.Equal(identity, lastIdentity) {
			lastIdentity = append(lastIdentity[:0], identity...)
			rightCount = 0
			cancelledCount = 0
		}
		switch {
		case len(entry) == 0:
			rightCount++
		case format.Side(entry[0]) == format.Left && cancelledCount < rightCount:
			cancelledCount++
		case format.Side(entry[0]) == format.Right && cancelledCount > 0:
			cancelledCount--
		default:
			return dst.add(entry)
		}
		return nil
	})
}

func forEachSorted(sorter dataflow.Sorter, visit func(key, record []byte) error) error {
	return sorter.ReadSorted(func(frames []byte) (err error) {
		for size := 0; len(frames) > 0 && err == nil; frames = frames[size:] {
			size = kernel.NextFrame(frames)
			err = visit(kernel.SplitFrame(frames[:size]))
		}
		return err
	})
}

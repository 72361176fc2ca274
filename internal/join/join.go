package join

import (
	"context"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/metrics"
)

// A joinMatcher spools the right records of a key, and combines each left record with them as it arrives.
type joinMatcher struct {
	*rangeState
	combinesRecords bool
	// keepsUnmatched is by format.Side.
	keepsUnmatched [2]bool

	// The right records of the current key, and their parts of the output once a left record has matched.
	rightCount         int64
	rights, rightParts *spool
	isMatched          bool

	matchedCounts, unmatchedCounts [2]int64
	scratch                        []byte
}

func keepsUnmatchedLeft(joinType format.JoinType) bool {
	return joinType == format.LeftJoin || joinType == format.FullJoin || joinType == format.AntiJoin
}

func newJoinMatcher(state *rangeState) *joinMatcher {
	joinType := state.config.Type
	return &joinMatcher{
		rangeState: state, rights: state.newSpool(), rightParts: state.newSpool(),
		combinesRecords: format.CombinesRecords(joinType),
		keepsUnmatched: [2]bool{
			format.Left:  keepsUnmatchedLeft(joinType),
			format.Right: joinType == format.RightJoin || joinType == format.FullJoin,
		},
	}
}

func (m *joinMatcher) addRecord(key, record []byte) error {
	if format.GetSide(record) == format.Right {
		m.rightCount++
		if !m.combinesRecords {
			return nil
		}
		m.scratch = format.AppendUnmarked(m.scratch[:0], record)
		return m.rights.add(m.scratch)
	}
	if m.rightCount > 0 && !m.isMatched && !m.writer.HasNullKey(key) {
		m.isMatched = true
		if err := m.rights.forEach(m.addRightPart); err != nil {
			return err
		}
	}
	if m.isMatched {
		m.matchedCounts[format.Left]++
		return m.writeMatchedLeft(record)
	}
	m.unmatchedCounts[format.Left]++
	return m.writeUnmatchedLeft(record)
}

func (m *joinMatcher) matchPair(key, left, right []byte) (isDone bool, _ error) {
	if !m.combinesRecords || m.isFull() || m.writer.HasNullKey(key) {
		return false, nil
	}
	m.matchedCounts[format.Left]++
	m.matchedCounts[format.Right]++
	output, err := m.writer.AppendLeftPart(m.output, left)
	if err != nil {
		return true, err
	}
	m.scratch = format.AppendUnmarked(m.scratch[:0], right)
	return true, m.endRecord(m.writer.AppendRightPart(output, m.scratch))
}

func (m *joinMatcher) addRightPart(right []byte) (err error) {
	if m.scratch, err = m.writer.AppendRightPart(m.scratch[:0], right); err != nil {
		return err
	}
	return m.rightParts.add(m.scratch)
}

func (m *joinMatcher) writeMatchedLeft(left []byte) (err error) {
	switch {
	case m.config.Type == format.AntiJoin || m.isFull():
		return nil
	case m.config.Type == format.SemiJoin:
		return m.endRecord(append(m.output, left...), nil)
	}
	if m.scratch, err = m.writer.AppendLeftPart(m.scratch[:0], left); err != nil {
		return err
	}
	return m.rightParts.forEach(func(rightPart []byte) error {
		return m.endRecord(append(append(m.output, m.scratch...), rightPart...), nil)
	})
}

func (m *joinMatcher) writeUnmatchedLeft(left []byte) error {
	switch {
	case !m.keepsUnmatched[format.Left]:
		return nil
	case !m.combinesRecords:
		return m.endRecord(append(m.output, left...), nil)
	}
	output, err := m.writer.AppendLeftPart(m.output, left)
	if err != nil {
		return err
	}
	return m.endRecord(m.writer.AppendRightPart(output, nil))
}

func (m *joinMatcher) writeUnmatchedRight(right []byte) error {
	output, err := m.writer.AppendMissingLeftPart(m.output, right)
	if err != nil {
		return err
	}
	return m.endRecord(m.writer.AppendRightPart(output, right))
}

func (m *joinMatcher) finishKey(context.Context) (err error) {
	if m.isMatched {
		m.matchedCounts[format.Right] += m.rightCount
	} else {
		m.unmatchedCounts[format.Right] += m.rightCount
	}
	if !m.isMatched && m.keepsUnmatched[format.Right] {
		err = m.rights.forEach(m.writeUnmatchedRight)
	}
	m.rightCount = 0
	m.isMatched = false
	m.rights.reset()
	m.rightParts.reset()
	return err
}

func (m *joinMatcher) listOutcomes() map[metrics.Outcome]int64 {
	return map[metrics.Outcome]int64{
		metrics.MatchedLeft:    m.matchedCounts[format.Left],
		metrics.UnmatchedLeft:  m.unmatchedCounts[format.Left],
		metrics.MatchedRight:   m.matchedCounts[format.Right],
		metrics.UnmatchedRight: m.unmatchedCounts[format.Right],
	}
}

package presorted

import (
	"bytes"
	"slices"
	"sort"

	"github.com/terasort/terasort/internal/kernel"
)

// A section is the entries of a chunk from index start up to end. It is never empty.
type section struct {
	chunk      *loadedChunk
	start, end int
}

func (s section) entries() []kernel.Entry { return s.chunk.entries[s.start:s.end] }

// computeRecordSize returns the size of the records without their keys.
func (s section) computeRecordSize() int64 {
	size := s.chunk.recordEnds[s.end-1].Off
	if s.start > 0 {
		size -= s.chunk.recordEnds[s.start-1].Off
	}
	return int64(size)
}

// A sectionList is sections of different chunks, in input order. Its methods
// remove the first records of their merged order, and return those as a new list.
type sectionList struct {
	sections []section
	merge    *Merge
}

func (l *sectionList) getKey(s section, i int) []byte {
	return l.merge.plan.config.Operations.Layout.Key(s.chunk.entries[s.start+i].Bytes(l.merge.prefetcher.slots))
}

func (l *sectionList) insert(s section) {
	i := sort.Search(len(l.sections), func(i int) bool { return l.sections[i].chunk.index > s.chunk.index })
	l.sections = slices.Insert(l.sections, i, s)
}

func (l *sectionList) countRecords() (count int) {
	for _, s := range l.sections {
		count += s.end - s.start
	}
	return count
}

func (l *sectionList) takeAll() sectionList {
	taken := *l
	l.sections = nil
	return taken
}

// takeBefore takes the records before end, but of a section at most getMaxCount.
func (l *sectionList) takeBefore(end position, getMaxCount func(section) int) sectionList {
	taken := sectionList{merge: l.merge}
	remaining := l.sections[:0]
	for _, s := range l.sections {
		count := sort.Search(getMaxCount(s), func(i int) bool { return !end.follows(l.getKey(s, i), s.chunk.index) })
		if count > 0 {
			taken.sections = append(taken.sections, section{s.chunk, s.start, s.start + count})
		}
		if s.start += count; s.start < s.end {
			remaining = append(remaining, s)
		}
	}
	l.sections = remaining
	return taken
}

// takeUpTo takes at least one record, and at most targetCount and one more of each section.
func (l *sectionList) takeUpTo(targetCount int) sectionList {
	totalCount := l.countRecords()
	if totalCount <= targetCount {
		return l.takeAll()
	}
	// Each section has a quota in proportion to its size, and the first to reach that sets the end.
	getQuota := func(s section) int { return int(int64(s.end-s.start)*int64(targetCount)/int64(totalCount)) + 1 }
	var end position
	for i, s := range l.sections {
		if key := l.getKey(s, getQuota(s)-1); i == 0 || bytes.Compare(key, end.key) < 0 {
			end = position{key, s.chunk.index}
		}
	}
	if l.merge.plan.config.Operations.IsUnique { // no chunk repeats a key
		end.lastChunk = afterAllChunks
	}
	return l.takeBefore(end, getQuota)
}

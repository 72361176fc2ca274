package merge

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/sampler"
)

// A splitPoint is a position in the merged order. Before it are those records,
// of an interval's first blockCount blocks, whose key is less than key, or equal
// to it in a run up to lastRun. So it can divide one frequent key, and keep the sort stable.
type splitPoint struct {
	key        []byte
	lastRun    int
	blockCount int
	// isUnbounded marks the position before or after all records.
	isUnbounded bool
	// endsPartition marks the end of a partition, and so of a key range.
	endsPartition bool
}

const (
	// targetBatchSize is about what a core's cache holds.
	targetBatchSize = 1 << 20
	// An interval continues into the next partition until it has minLoadRatio times the
	// blocks that it shares with its predecessor, or maxIntervalPartitions partitions.
	minLoadRatio          = 5
	maxIntervalPartitions = 1024
)

// A splitter takes quantiles of the runs' index keys, weighted by the memory of
// their blocks, and so divides the merge into intervals and those into batches.
type splitter struct {
	spec       *runMergeSpec
	plan       memoryPlan
	maxKeySize int

	cursors []*run.Cursor
	// sample has the keys of the blocks that no interval has taken yet.
	sample *sampler.Regular
	// lastBlocks has the last block taken from each run. Its records may be on
	// both sides of the next split point, so the next interval loads it again.
	lastBlocks []run.Block

	// lastKey is that of the last block taken, if there are groups.
	lastKey []byte

	partition, rangeIndex int
	// isInsideRange says that the next interval does not start a partition.
	isInsideRange bool
}

func newSplitter(
	ctx context.Context, spec *runMergeSpec, plan memoryPlan, memory budget.Region,
) (*splitter, error) {
	s := &splitter{
		spec: spec, plan: plan, partition: spec.partitions.Start,
		cursors: make([]*run.Cursor, len(spec.runs)), lastBlocks: make([]run.Block, len(spec.runs)),
	}
	startKey := s.findPartitionStart().key
	keys := make([][]byte, len(spec.runs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * readsPerInterval)
	for i, r := range spec.runs {
		s.maxKeySize = max(s.maxKeySize, r.MaxKeySize)
		s.cursors[i] = run.NewCursor(r, memory.Take(computeIndexBufferSize(r, spec.alignment), 8), startKey)
		seek := func() (err error) {
			keys[i], err = s.seekCursor(ctx, i, startKey)
			return err
		}
		if r.IsRemote {
			group.Go(seek)
		} else if err := seek(); err != nil {
			return nil, cmp.Or(group.Wait(), err)
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.sample = sampler.NewRegular(keys, s.advanceCursor)
	return s, nil
}

// seekCursor moves the cursor of a run to its first block from startKey on, and returns that block's key.
func (s *splitter) seekCursor(ctx context.Context, runIndex int, startKey []byte) ([]byte, error) {
	for ctx.Err() == nil {
		if key, err := s.advanceCursor(runIndex); key == nil || bytes.Compare(key, startKey) >= 0 {
			return key, err
		}
	}
	return nil, context.Cause(ctx)
}

// advanceCursor returns the key of a run's next block, or nil after the last.
func (s *splitter) advanceCursor(runIndex int) ([]byte, error) {
	cursor := s.cursors[runIndex]
	s.lastBlocks[runIndex] = cursor.Block
	if hasNext, err := cursor.Next(); !hasNext {
		return nil, err
	}
	return cursor.Key, nil
}

func (s *splitter) findPartitionStart() splitPoint {
	if points := s.spec.partitions.Trie.Points(); s.partition > 0 && s.partition <= len(points) {
		return splitPoint{key: points[s.partition-1], lastRun: -1}
	}
	return splitPoint{isUnbounded: true}
}

// splitBeforeNextBlock adds the split point before the next block to iv.
func (s *splitter) splitBeforeNextBlock(iv *interval) {
	next, _ := s.sample.Peek()
	point := splitPoint{key: iv.copyKey(next.Key), lastRun: next.Run}
	if s.spec.hasDistinctRuns {
		point.lastRun = -1
	}
	iv.addSplitPoint(point)
}

// findGroupStart returns the key at which the group of the next block starts, if
// no block that has been taken starts in that group. Otherwise, the group's
// earlier records may be in blocks that the next interval does not load.
func (s *splitter) findGroupStart() (key []byte, isFound bool) {
	if s.spec.groupKeyLength == nil {
		return nil, false
	}
	next, _ := s.sample.Peek()
	key = next.Key[:s.spec.groupKeyLength(next.Key)]
	return key, s.lastKey != nil && bytes.Compare(s.lastKey, key) < 0
}

// splitBetweenIntervals adds the split point before the next block to iv, and reports whether that divides a group.
func (s *splitter) splitBetweenIntervals(iv *interval) (dividesGroup bool) {
	if key, isFound := s.findGroupStart(); isFound {
		iv.addSplitPoint(splitPoint{key: iv.copyKey(key), lastRun: -1})
		return false
	}
	s.splitBeforeNextBlock(iv)
	return s.spec.groupKeyLength != nil
}

func (s *splitter) isFinished() bool { return s.partition == s.spec.partitions.End }

// planInterval makes iv the next interval.
func (s *splitter) planInterval(iv *interval) error {
	iv.reset(dataflow.KeyRange{Partition: s.partition - s.spec.partitions.Start, Index: s.rangeIndex})
	for i := range s.lastBlocks {
		if s.lastBlocks[i].RecordCount > 0 {
			iv.addBlock(i, &s.lastBlocks[i])
		}
	}
	if s.isInsideRange {
		s.splitBetweenIntervals(iv)
	} else {
		iv.addSplitPoint(s.findPartitionStart())
	}
	// Half the free space remains, so that a small partition rarely continues in the next
	// interval: its reducer could not write before this one has reached that partition.
	minSize := min(max(minLoadRatio*iv.blocksSize, s.plan.efficientSize), iv.blocksSize+iv.freeSize()/2)
	for range maxIntervalPartitions {
		isFull, err := s.addBlocks(iv)
		if err != nil {
			return err
		}
		if s.isInsideRange = isFull; isFull {
			if iv.endsInsideGroup = s.splitBetweenIntervals(iv); !iv.endsInsideGroup {
				s.rangeIndex++
			}
			break
		}
		s.partition++
		s.rangeIndex = 0
		end := s.findPartitionStart()
		end.endsPartition = true
		iv.addSplitPoint(end)
		if s.isFinished() || iv.blocksSize >= minSize {
			break
		}
	}
	for i := range s.lastBlocks {
		iv.finishedSizes[i] = s.lastBlocks[i].Offset
	}
	return nil
}

// addBlocks adds blocks to iv, and a split point after each batch, until iv is
// full or the partition ends.
func (s *splitter) addBlocks(iv *interval) (isFull bool, err error) {
	maxBatchSize := max(targetBatchSize, len(s.cursors)<<12)
	var batchRecords, batchSize int
	err = s.sample.Advance(func(next sampler.Quantile) bool {
		if s.spec.partitions.Trie.Find(next.Key) > s.partition {
			return false
		}
		block := &s.cursors[next.Run].Block
		requiredSize := iv.computeBlockCost(next.Run, block) + s.maxKeySize
		isBatchFull := batchRecords+block.RecordCount > s.plan.batchRecordCount || batchSize > maxBatchSize
		endsBatch := batchRecords > 0 && isBatchFull
		if endsBatch {
			requiredSize += len(next.Key)
		}
		isFull = requiredSize > iv.freeSize()
		if !isFull && batchRecords > 0 && iv.freeSize() < len(iv.memory)/4 { // the group may not fit
			_, isFull = s.findGroupStart()
		}
		if isFull {
			return false
		}
		if s.spec.groupKeyLength != nil {
			s.lastKey = append(slices.Grow(s.lastKey[:0], 1), next.Key...)
		}
		if endsBatch {
			s.splitBeforeNextBlock(iv)
			batchRecords = 0
			batchSize = 0
		}
		iv.addBlock(next.Run, block)
		batchRecords += block.RecordCount
		batchSize += block.Size
		return true
	})
	return isFull, err
}

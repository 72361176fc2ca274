package merge

import (
	"cmp"
	"context"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/run"
)

const (
	// readsPerInterval is how many reads of one interval run concurrently.
	readsPerInterval = 8
	maxReadSize      = 4 << 20
	noBlock          = -1
)

// An interval is consecutive keys, and the blocks that hold their records. It has one
// key range for each partition that it overlaps.
type interval struct {
	spec *runMergeSpec
	// keyRange has the Partition and the Index of the first key range.
	keyRange dataflow.KeyRange
	// endsInsideGroup says that the last key range continues in the next interval.
	endsInsideGroup bool

	// Blocks fill memory from the start, and the keys of split points from the end.
	memory               []byte
	blocksSize, keysSize int

	blocks      []intervalBlock // in key order
	blockLists  []blockList     // by run
	splitPoints []splitPoint    // the start, and the end of each batch
	// finishedSizes has, for each run, how many leading bytes no later interval reads.
	finishedSizes []int64

	// loaded gets the result of load. reclaimed is closed after finishedSizes is used.
	loaded    chan error
	reclaimed chan struct{}
}

type intervalBlock struct {
	run.Block
	nextInRun int
	// These are offsets in memory. They are equal unless the block must be decoded.
	// A block of a retained run has no storedOffset.
	storedOffset, dataOffset int
}

// A blockList is the indexes of the first and the last block of a run in an interval.
type blockList struct{ first, last int }

func newInterval(spec *runMergeSpec, memory []byte) *interval {
	return &interval{
		spec: spec, memory: memory,
		blockLists: make([]blockList, len(spec.runs)), finishedSizes: make([]int64, len(spec.runs)),
	}
}

func (iv *interval) reset(keyRange dataflow.KeyRange) {
	iv.keyRange = keyRange
	iv.endsInsideGroup = false
	iv.blocksSize = 0
	iv.keysSize = 0
	iv.blocks = iv.blocks[:0]
	iv.splitPoints = iv.splitPoints[:0]
	for i := range iv.blockLists {
		iv.blockLists[i] = blockList{noBlock, noBlock}
	}
}

func (iv *interval) freeSize() int { return len(iv.memory) - iv.blocksSize - iv.keysSize }

func (iv *interval) copyKey(key []byte) []byte {
	iv.keysSize += len(key)
	copied := iv.memory[len(iv.memory)-iv.keysSize:][:len(key)]
	copy(copied, key)
	return copied
}

func (iv *interval) addSplitPoint(point splitPoint) {
	point.blockCount = len(iv.blocks)
	iv.splitPoints = append(iv.splitPoints, point)
}

// computeBlockCost includes, for a run's first block, the padding that aligns its read.
func (iv *interval) computeBlockCost(runIndex int, block *run.Block) int {
	if isRetained(iv.spec.runs[runIndex]) {
		return block.Size
	}
	if iv.blockLists[runIndex].first == noBlock {
		return block.MemorySize() + 2*iv.spec.alignment
	}
	return block.MemorySize()
}

func (iv *interval) addBlock(runIndex int, block *run.Block) {
	iv.blocksSize += iv.computeBlockCost(runIndex, block)
	list := &iv.blockLists[runIndex]
	if list.first == noBlock {
		list.first = len(iv.blocks)
	} else {
		iv.blocks[list.last].nextInRun = len(iv.blocks)
	}
	list.last = len(iv.blocks)
	iv.blocks = append(iv.blocks, intervalBlock{Block: *block, nextInRun: noBlock})
}

type readRequest struct {
	run    *run.Run
	dst    []byte
	offset int64
	// minSize is less than len(dst) if that is rounded up to the alignment.
	minSize int
}

func isRetained(r *run.Run) bool {
	_, isInMemory := r.Data.(run.Memory)
	return isInMemory
}

// load reads the blocks of the spilled runs, as one aligned range of each.
func (iv *interval) load(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(readsPerInterval)
	for request := range iv.planReads() {
		if groupCtx.Err() != nil {
			break
		}
		read := func() error { return run.ReadAtLeast(request.run.Data, request.dst, request.offset, request.minSize) }
		if iv.blocksSize >= minReadUnits*iv.spec.alignment { // less does not pay for another thread
			group.Go(read)
		} else if err := read(); err != nil {
			return err
		}
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

// planReads assigns each block its offsets in memory, and yields the reads that load it there.
func (iv *interval) planReads() iter.Seq[readRequest] {
	alignment := iv.spec.alignment
	return func(yield func(readRequest) bool) {
		storedEnd := 0                // stored blocks go up from the start
		decodedStart := iv.blocksSize // decoded blocks go down from the end
		for runIndex, list := range iv.blockLists {
			if list.first == noBlock {
				continue
			}
			r := iv.spec.runs[runIndex]
			last := &iv.blocks[list.last]
			start := budget.RoundDown(r.Offset+iv.blocks[list.first].Offset, alignment)
			end := r.Offset + last.Offset + int64(last.StoredSize)
			for i := list.first; i != noBlock; i = iv.blocks[i].nextInRun {
				block := &iv.blocks[i]
				block.storedOffset = storedEnd + int(r.Offset+block.Offset-start)
				block.dataOffset = block.storedOffset
				if block.StoredSize < block.Size || isRetained(r) {
					decodedStart -= block.Size
					block.dataOffset = decodedStart
				}
			}
			if isRetained(r) {
				continue
			}
			stepSize := int64(scaleIfRemote(r, maxReadSize, 4))
			for offset := start; offset < end; offset += stepSize {
				minSize := int(min(stepSize, end-offset))
				dst := iv.memory[storedEnd:][:budget.RoundUp(minSize, alignment)]
				if !yield(readRequest{r, dst, offset, minSize}) {
					return
				}
				storedEnd += len(dst)
			}
		}
	}
}

// decodeBlock verifies a block, and puts its encoded records at its dataOffset. Doing
// that only when a batch needs the block leaves it in the cache for the sort.
func (iv *interval) decodeBlock(coder *run.Coder, runIndex int, block *intervalBlock) error {
	r := iv.spec.runs[runIndex]
	data := iv.memory[block.dataOffset:][:block.Size]
	memory, isInMemory := r.Data.(run.Memory)
	if !isInMemory {
		return coder.DecodeBlock(r.Codec, &block.Block, iv.memory[block.storedOffset:][:block.StoredSize], data)
	}
	stored := memory[r.Offset+block.Offset:][:block.StoredSize]
	if block.StoredSize == block.Size { // the entries of a batch have 32-bit offsets into one buffer
		copy(data, stored)
	}
	return coder.DecodeBlock(r.Codec, &block.Block, stored, data)
}

// Package presorted sorts files that are nearly in order without spilling them.
//
// The input is divided into chunks of a few megabytes, each with a lower bound on
// its keys. The chunks are loaded and sorted in the order of those bounds, and the
// records below the bound of the next chunk are final. A chunk stays in memory
// until its last record is written. That works if few chunks overlap at any key, as
// in a log with late lines, a sorted file with an unsorted tail, or concatenated sorted files.
//
// The bounds are predicted from a sample, so that the input is read once, or else
// measured in a pass of their own. Each is verified when its chunk is loaded.
package presorted

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/source"
)

var (
	// ErrBounds reports keys outside the predicted bounds. Measured bounds may still do.
	ErrBounds = errors.New("the input is not in the order that its sample predicts")
	// ErrUnsuitable reports an input that needs an ordinary sort, which also reports any invalid record.
	ErrUnsuitable = errors.New("the input cannot be sorted in chunks")
)

// Config describes a sort of local files with random access.
type Config struct {
	// Source must have a format that gives a record the same key each time.
	Source     *source.Source
	Budget     resource.Budget
	Operations operator.Config
	// MemorySize is that of the Region which the methods of a Plan get.
	MemorySize int
}

// A Plan is the chunks of an input.
type Plan struct {
	config Config
	memory resource.ChunkPlan
	// chunks are in the order of loading.
	chunks []chunk
	// canPredict says that the predicted bounds leave few enough chunks in memory.
	canPredict bool
	isMeasured bool
}

// A chunk is a range of complete records in one file.
type chunk struct {
	source.ByteRange
	// index is its position in the input.
	index int
	keyRange
}

// A keyRange holds up to resource.MaxBoundSize bytes of the least key of some
// records, and one byte more of the greatest. Each thus compares with a lower bound as the whole key does.
type keyRange struct{ min, max []byte }

func newKeyRange(minKey, maxKey []byte) keyRange {
	return keyRange{
		min: bytes.Clone(minKey[:min(len(minKey), resource.MaxBoundSize)]),
		max: bytes.Clone(maxKey[:min(len(maxKey), resource.MaxBoundSize+1)]),
	}
}

func (r keyRange) precedes(key []byte) bool { return bytes.Compare(r.max, key) <= 0 }

// A position is a point in the sorted order. Before it are the records whose key
// is less than key, or equal to it in a chunk up to lastChunk.
type position struct {
	key       []byte
	lastChunk int
}

// The values of position.lastChunk that keep equal keys together.
const beforeAllChunks, afterAllChunks = -1, math.MaxInt

func (p position) follows(key []byte, chunkIndex int) bool {
	order := bytes.Compare(key, p.key)
	return order < 0 || order == 0 && chunkIndex <= p.lastChunk
}

// findStart returns the position that no record of c, or of a chunk that is loaded later, precedes.
func (p *Plan) findStart(c *chunk) position {
	if p.config.Operations.IsUnique {
		return position{c.min, beforeAllChunks}
	}
	return position{c.min, c.index - 1}
}

// orderChunks puts the chunks into the order of loading, and reports whether they then fit in memory.
func (p *Plan) orderChunks() bool {
	slices.SortFunc(p.chunks, func(a, b chunk) int {
		if order := bytes.Compare(a.min, b.min); order != 0 {
			return order
		}
		return a.index - b.index
	})
	// More overlap would also make the merging of chunks cost what that of runs does.
	maxCount := min(p.memory.SlotCount-1, len(p.chunks)/3)
	finishedCounts := make([]int, len(p.chunks)+1)
	count := 0
	for i, c := range p.chunks {
		if count += 1 - finishedCounts[i]; count > maxCount {
			return false
		}
		later := p.chunks[i+1:]
		lifetime := sort.Search(len(later), func(j int) bool { return p.findStart(&later[j]).follows(c.max, c.index) })
		finishedCounts[i+1+lifetime]++
	}
	return true
}

// CanPredict reports whether a merge may succeed without a call of MeasureBounds.
func (p *Plan) CanPredict() bool { return p.canPredict }

// takeSlots returns the memory for loaded chunks.
func (p *Plan) takeSlots(memory *budget.Region) []byte {
	return memory.Take(p.memory.SlotCount*p.memory.SlotSize, p.config.Budget.Alignment)
}

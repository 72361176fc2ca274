package sampling

import (
	"context"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sampler"
)

// A MapperReader is a dataflow.BatchReader whose keys are not those of the input
// records: a mapper emits any number of keys for each.
type MapperReader interface {
	dataflow.BatchReader
	// ReadSplitWithSampler is ReadSplit, and also passes the records and the keys to keys.
	ReadSplitWithSampler(ctx context.Context, split *dataflow.InputSplit, dst *dataflow.Batch, keys *KeySampler) error
}

type keySamplingReader struct {
	MapperReader
	collector *Collector
}

func (r keySamplingReader) ReadSplit(ctx context.Context, split *dataflow.InputSplit, dst *dataflow.Batch) error {
	keys := &KeySampler{collector: r.collector, grid: r.collector.computeGrid(0)}
	if err := r.ReadSplitWithSampler(ctx, split, dst, keys); err != nil {
		return err
	}
	return keys.flush()
}

// positionBits is the size of a key's position. It leaves sampler.Grid the bits that it needs.
const positionBits = 56

// keyCounts counts keys by the coarsest grid that samples them.
type keyCounts [positionBits + 1]int64

// A KeySampler samples the keys that a mapper emits. It belongs to one goroutine.
//
// Keys have no byte offset, so the grid is applied to their positions: the keys
// of a record are numbered consecutively, from a hash of the record's position.
// Every key is thus sampled with the same probability, however many its record
// has, and the sample does not depend on how the input is divided into splits.
type KeySampler struct {
	collector *Collector
	grid      sampler.Grid
	// recordPosition is that of the current record, which has had keyCount keys, from firstPosition on.
	recordPosition, firstPosition, keyCount int64

	// frames and their counts are not yet in the collector.
	frames, payload []byte
	counts          keyCounts
}

// BeginRecord says that further keys belong to the record at a position in the concatenation of all inputs.
func (s *KeySampler) BeginRecord(position int64) {
	s.recordPosition = position
	s.keyCount = 0
}

// AddKey samples the next key.
func (s *KeySampler) AddKey(key []byte) error {
	if s.keyCount == 0 {
		s.firstPosition = hashPosition(s.recordPosition)
	}
	position := s.firstPosition + s.keyCount
	s.keyCount++
	grid := min(sampler.FindCoarsestGrid(position), positionBits)
	if grid < s.grid {
		return nil
	}
	s.counts[grid]++
	key = key[:min(len(key), s.collector.config.MaxKeySize)]
	s.payload = append(appendLocation(s.payload[:0], position, 1), key...)
	s.frames = kernel.AppendFrame(s.frames, key, nil, s.payload)
	if len(s.frames) < flushThreshold {
		return nil
	}
	return s.flush()
}

func hashPosition(position int64) int64 {
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], uint64(position))
	return int64(xxhash.Sum64(encoded[:]) >> (64 - positionBits))
}

func (s *KeySampler) flush() error {
	s.grid = s.collector.addKeyCounts(&s.counts)
	s.counts = keyCounts{}
	err := s.collector.addFrames(s.frames)
	s.frames = s.frames[:0]
	return err
}

// addKeyCounts returns the finest grid that samples at most StratumCount of the keys so far.
// The counts of finer grids are incomplete, but those are known to exceed that already.
func (c *Collector) addKeyCounts(counts *keyCounts) sampler.Grid {
	c.mu.Lock()
	defer c.mu.Unlock()
	var sampleSize int64
	for grid := c.grid; grid <= positionBits; grid++ {
		c.keyCounts[grid] += counts[grid]
		sampleSize += c.keyCounts[grid]
	}
	for ; sampleSize > int64(c.config.StratumCount) && c.grid < positionBits; c.grid++ {
		sampleSize -= c.keyCounts[c.grid]
	}
	return c.grid
}

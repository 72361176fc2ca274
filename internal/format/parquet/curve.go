package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/hilbert"
)

const (
	maxCurveDimensions = 16
	// maxRankBits makes more cells than a table has row groups or pages, already for two columns.
	maxRankBits = 10
	// The sample has about curveSampleSize keys in all dimensions together.
	curveSampleSize      = 1 << 16
	maxSampledGroupCount = 256
	maxQuantileSize      = 64
)

// A curve orders rows along a Hilbert curve over the quantile ranks of their keys. Ranks give
// every column the same weight, whatever its type and its distribution.
type curve struct {
	// Quantiles has the key at each rank, for each dimension.
	Quantiles [][][]byte `json:"Quantiles"`

	rankBits   int
	dimensions []rankTable
}

// A rankTable gives the keys from each of its distinct quantiles on a rank.
type rankTable struct {
	quantiles [][]byte
	// prefixes has the loadKeyPrefix of each quantile.
	prefixes []uint64
	ranks    []uint32
}

func computeRankBits(dimensionCount int) int { return min(maxRankBits, 64/dimensionCount) }

// loadKeyPrefix returns an integer that has the order of a key's start.
func loadKeyPrefix(key []byte) uint64 {
	if len(key) > 8 {
		return binary.BigEndian.Uint64(key[1:])>>1 | uint64(key[0])<<63
	}
	var padded [9]byte
	copy(padded[:], key)
	return loadKeyPrefix(padded[:])
}

func (c *curve) initialize() {
	c.rankBits = computeRankBits(max(1, len(c.Quantiles)))
	c.dimensions = make([]rankTable, len(c.Quantiles))
	for i, quantiles := range c.Quantiles {
		table := &c.dimensions[i]
		for start, end := 0, 0; start < len(quantiles); start = end {
			for end < len(quantiles) && bytes.Equal(quantiles[end], quantiles[start]) {
				end++
			}
			table.quantiles = append(table.quantiles, quantiles[start])
			table.prefixes = append(table.prefixes, loadKeyPrefix(quantiles[start]))
			table.ranks = append(table.ranks, uint32(start+end-1)/2) // a frequent key is in the middle of its share
		}
	}
}

func (t *rankTable) findRank(key []byte) uint32 {
	prefix := loadKeyPrefix(key)
	start, found := slices.BinarySearch(t.prefixes, prefix)
	if found {
		offset, isEqual := slices.BinarySearchFunc(t.quantiles[start:], key, bytes.Compare)
		if start += offset; isEqual {
			start++
		}
	}
	if start == 0 {
		return 0
	}
	return t.ranks[start-1]
}

// encode sets dst to the position on the curve of each row of keys, which has a vector for each dimension.
func (c *curve) encode(dst *keyVector, keys []*keyVector) {
	dst.reset()
	var ranks [maxCurveDimensions]uint32
	bitCount := c.rankBits * len(keys)
	for row := range keys[0].ends {
		for i := range keys {
			ranks[i] = c.dimensions[i].findRank(keys[i].getKey(row))
		}
		index := hilbert.ComputeIndex(ranks[:len(keys)], c.rankBits)
		end := len(dst.data) + (bitCount+7)/8
		dst.data = binary.BigEndian.AppendUint64(dst.data, index<<(64-bitCount))[:end]
		dst.ends = append(dst.ends, end)
	}
}

// sampleCurve reads the key columns of evenly spaced row groups, and sets the curve over their quantiles.
func (t *Table) sampleCurve(ctx context.Context, job *columnar.Job) error {
	c := t.Curve
	d := t.newDecoder(job.Resources, func(index int) columnar.Input { return job.Inputs[index] }, true)
	defer d.Close()
	d.blockRowCount = maxBlockRowCount
	samples := make([][][]byte, len(t.Left.Keys)-t.countPrefixKeys())
	ranges, rowCount := t.selectSampledRanges()
	stride := uint64(rowCount*int64(len(samples))/curveSampleSize + 1)
	var ordinal uint64
	for _, r := range ranges {
		for start := r.start; start < r.end; {
			count, err := d.readBlock(ctx, r.inputIndex, start, r.end)
			if err != nil {
				return err
			}
			start += int64(count)
			for row := range count {
				if ordinal++; hashInteger(ordinal)>>32%stride != 0 { // a fixed stride could match a period of the data
					continue
				}
				for i := range samples {
					key := d.keys[t.countPrefixKeys()+i].getKey(row)
					samples[i] = append(samples[i], bytes.Clone(key[:min(len(key), maxQuantileSize)]))
				}
			}
		}
	}
	c.Quantiles = make([][][]byte, len(samples))
	rankCount := 1 << computeRankBits(len(samples))
	for i, sample := range samples {
		slices.SortFunc(sample, bytes.Compare)
		for rank := 0; rank < rankCount && len(sample) > 0; rank++ {
			c.Quantiles[i] = append(c.Quantiles[i], sample[rank*len(sample)/rankCount])
		}
	}
	c.initialize()
	return nil
}

type rowRange struct {
	inputIndex int
	start, end int64
}

// selectSampledRanges returns up to maxSampledGroupCount row groups, and their number of rows.
func (t *Table) selectSampledRanges() (ranges []rowRange, rowCount int64) {
	for inputIndex, rowCounts := range t.RowGroups {
		var start int64
		for _, count := range rowCounts {
			if count > 0 {
				ranges = append(ranges, rowRange{inputIndex, start, start + count})
			}
			start += count
		}
	}
	count := min(len(ranges), maxSampledGroupCount)
	for i := range count {
		ranges[i] = ranges[i*len(ranges)/count]
		rowCount += ranges[i].end - ranges[i].start
	}
	return ranges[:count], rowCount
}

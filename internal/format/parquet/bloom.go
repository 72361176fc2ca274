package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// bloomBitsPerValue gives about 1% of false positives, as does a filter with maxBloomDensity of its bits set.
	bloomBitsPerValue = 11
	maxBloomDensity   = 0.54
	// maxBloomBlockCount makes 2 MiB. Some readers require a power of two.
	maxBloomBlockCount = 1 << 16
)

// spoolHashes keeps the hashes of PLAIN values for the chunk's bloom filter, whose size is not known yet.
func (w *chunkWriter) spoolHashes(values []byte) {
	hashes := w.group.hashes[:0]
	for value := range w.iteratePlain(values) {
		hashes = append(hashes, xxhash.Sum64(value))
		if w.order == floatOrder {
			hashes = appendEqualFloatHashes(hashes, value)
		}
	}
	w.group.hashes = hashes
	w.hashRanges = append(w.hashRanges, w.group.spool.add(unsafecast.Slice[byte](hashes)))
}

// appendEqualFloatHashes appends the hashes of the other bit patterns with which a query looks up value:
// the other zero, or the canonical NaNs. Without them, a reader would skip rows that are equal in SQL.
func appendEqualFloatHashes(hashes []uint64, value []byte) []uint64 {
	var magnitude uint64
	switch infinity := infinityBits[len(value)]; rankFloat(value) {
	case zeroRank:
	case nanRank:
		magnitude = infinity | infinity>>1 // the top bit of the fraction makes it quiet
	default:
		return hashes
	}
	var buffer [8]byte
	for _, sign := range [...]uint64{0, 1 << (8*len(value) - 1)} {
		binary.LittleEndian.PutUint64(buffer[:], sign|magnitude)
		hashes = append(hashes, xxhash.Sum64(buffer[:len(value)]))
	}
	return hashes
}

// spoolBloomFilter builds the filter, and returns its range.
func (w *chunkWriter) spoolBloomFilter() (_ byteRange, err error) {
	g := w.group
	var hashCount int64
	for _, r := range w.hashRanges {
		hashCount += r.size() / 8
	}
	blockCount := max(1, bloom.NumSplitBlocksOf(hashCount, bloomBitsPerValue))
	blockCount = min(1<<bits.Len(uint(blockCount-1)), maxBloomBlockCount)
	g.filter = append(g.filter[:0], make(bloom.SplitBlockFilter, blockCount)...)
	for _, r := range w.hashRanges {
		if g.encoded, err = g.spool.appendRange(g.encoded[:0], r); err != nil {
			return byteRange{}, err
		}
		g.filter.InsertBulk(unsafecast.Slice[uint64](g.encoded))
	}
	content := shrinkFilter(g.filter).Bytes()
	header := marshal(&format.BloomFilterHeader{
		NumBytes:    int32(len(content)),
		Algorithm:   format.BloomFilterAlgorithm{Value: new(format.SplitBlockAlgorithm)},
		Hash:        format.BloomFilterHash{Value: new(format.XxHash)},
		Compression: format.BloomFilterCompression{Value: new(format.BloomFilterUncompressed)},
	})
	return g.spool.add(header, content), nil
}

// shrinkFilter halves a filter for as long as it stays sparse, as it does if there were duplicates. A
// hash selects its block by its top bits, so two adjacent blocks together are one of the smaller filter.
func shrinkFilter(filter bloom.SplitBlockFilter) bloom.SplitBlockFilter {
	for ; len(filter) > 1; filter = filter[:len(filter)/2] {
		bitCount := 0
		for i := range len(filter) / 2 {
			for j, word := range filter[2*i] {
				bitCount += bits.OnesCount32(uint32(word | filter[2*i+1][j]))
			}
		}
		if float64(bitCount) > maxBloomDensity*8*bloom.BlockSize*float64(len(filter)/2) {
			break
		}
		for i := range len(filter) / 2 {
			for j, word := range filter[2*i] {
				filter[i][j] = word | filter[2*i+1][j]
			}
		}
	}
	return filter
}

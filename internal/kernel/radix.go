package kernel

import (
	"math/bits"
	"slices"
)

const (
	// maxInsertionSortSize is the size up to which a bucket is sorted by insertion.
	maxInsertionSortSize = 24
	// maxCachedEntries is about how many entries, with their scratch entries, fit in
	// the L2 cache. Up to this size, a pass uses about one bucket per entry.
	maxCachedEntries = 1 << 14
	// scatterBits is the digit width of larger passes, chosen so that the write
	// position of every bucket stays in cache.
	scatterBits = 11
)

// A minMax is the inclusive range of the key prefixes of some entries.
type minMax struct{ lo, hi uint64 }

var emptyMinMax = minMax{lo: ^uint64(0)}

func (s minMax) extend(prefix uint64) minMax { return minMax{min(s.lo, prefix), max(s.hi, prefix)} }

// commonPrefixLength returns how many leading bytes, up to six, all prefixes share. It
// stops at a zero, which may be the padding of a key that has ended.
func (s minMax) commonPrefixLength() (n int) {
	for n < min(6, bits.LeadingZeros64(s.lo^s.hi)/8) && byte(s.lo>>(56-8*n)) != 0 {
		n++
	}
	return n
}

func findMinMax(entries []Entry) minMax {
	bounds := emptyMinMax
	for i := range entries {
		bounds = bounds.extend(entries[i].Prefix)
	}
	return bounds
}

// sortByPrefix orders src by prefix, stably, into out, which is src or scratch.
//
// It is an MSD radix sort with buckets scaled to the range of the prefixes, so bits
// that all prefixes share cost nothing. Large buckets are sorted recursively, and each
// sequence of small ones takes one insertion sort. A pass is O(n) and consumes at
// least 5 of the 64 bits; uniform prefixes that fit in cache need one pass.
func (s *Sorter) sortByPrefix(src, scratch, out []Entry, bounds minMax) {
	if bounds.lo == bounds.hi {
		copy(out, src)
		return
	}
	if len(src) <= maxInsertionSortSize {
		insertionSort(out, src)
		return
	}
	bucketEnds, maxBucketSize, isExact := s.partitionIntoBuckets(scratch, src, bounds)
	sortedCount := uint32(0)
	if maxBucketSize > maxInsertionSortSize && !isExact {
		start := uint32(0)
		for _, end := range bucketEnds {
			if end-start > maxInsertionSortSize {
				insertionSort(out[sortedCount:start], scratch[sortedCount:start])
				bucket := scratch[start:end]
				s.sortByPrefix(bucket, src[start:end], out[start:end], findMinMax(bucket))
				sortedCount = end
			}
			start = end
		}
	}
	insertionSort(out[sortedCount:], scratch[sortedCount:])
	s.popHistogram(bucketEnds)
}

// popHistogram frees the histogram that partitionIntoBuckets returned last.
func (s *Sorter) popHistogram(bucketEnds []uint32) {
	s.counts = s.counts[:len(s.counts)-len(bucketEnds)]
}

// partitionIntoBuckets is a stable counting sort of src into dst, in O(n + buckets) time.
// It returns the end index of each bucket, the size of the largest, and whether
// each bucket corresponds to a single prefix value.
func (s *Sorter) partitionIntoBuckets(
	dst, src []Entry, bounds minMax,
) (bucketEnds []uint32, maxBucketSize uint32, isExact bool) {
	digitBits := scatterBits
	if len(src) <= maxCachedEntries {
		digitBits = bits.Len(uint(len(src)))
	}
	// The mask eliminates the compiler's check for oversized shifts.
	shift := uint(max(0, bits.Len64(bounds.hi-bounds.lo)-digitBits)) & 63
	lo := bounds.lo
	base := len(s.counts)
	bucketCount := int((bounds.hi-lo)>>shift) + 1
	s.counts = slices.Grow(s.counts, bucketCount)[:base+bucketCount]
	bucketEnds = s.counts[base:]
	clear(bucketEnds)
	for i := range src {
		bucketEnds[(src[i].Prefix-lo)>>shift]++
	}
	start := uint32(0)
	for b, n := range bucketEnds {
		bucketEnds[b] = start
		start += n
		maxBucketSize = max(maxBucketSize, n)
	}
	scatter(dst[:len(src)], src, bucketEnds, lo, shift)
	return bucketEnds, maxBucketSize, shift == 0
}

// scatterGo moves each entry to the next free index of its bucket.
func scatterGo(dst, src []Entry, next []uint32, lo uint64, shift uint) {
	for _, e := range src {
		cursor := &next[(e.Prefix-lo)>>(shift&63)]
		index := *cursor
		*cursor = index + 1
		dst[index] = e
	}
}

// insertionSortGo orders src into dst, which may be the same slice.
func insertionSortGo(dst, src []Entry) {
	if len(src) == 0 {
		return
	}
	// After a counting sort, most inversions are adjacent pairs, each of which would
	// cost a mispredicted branch. This pass swaps them by conditional moves.
	dst = dst[:len(src)]
	carried := src[0]
	for i, next := range src[1:] {
		smaller := carried
		if next.Prefix < carried.Prefix {
			smaller = next
			next = carried
		}
		dst[i] = smaller
		carried = next
	}
	dst[len(dst)-1] = carried

	maxPrefix := uint64(0)
	for i := range dst {
		if dst[i].Prefix >= maxPrefix {
			maxPrefix = dst[i].Prefix
			continue
		}
		e := dst[i]
		j := i
		for ; j > 0 && dst[j-1].Prefix > e.Prefix; j-- {
			dst[j] = dst[j-1]
		}
		dst[j] = e
	}
}

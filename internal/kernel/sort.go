package kernel

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// The values of Entry.Prefix once an entry is at its final index.
const (
	distinctKey = iota
	duplicateKey
)

const (
	// maxComparisonSortSize is the largest group that is ordered by comparing complete keys.
	maxComparisonSortSize = 4
	// prefetchBatchSize is the number of records prefetched at a time.
	prefetchBatchSize = 32
)

// A Sorter orders entries by key, stably. It is not safe for concurrent use.
//
// It is an MSD radix sort on an 8-byte key prefix cached in each entry:
//
//  1. load the prefix at the current depth of each key into its entry;
//  2. sort the entries by prefix, without accessing the records;
//  3. recurse at the next depth into each group of equal prefixes.
//
// A prefix is consecutive key bytes or, where the processor extracts bits quickly,
// only the bits in which the keys differ: see [prefixPacker].
//
// Each key byte is read a bounded number of times, so the worst case is O(n + D)
// time for n entries whose distinguishing prefixes total D bytes, with n scratch entries.
type Sorter struct {
	layout Layout
	data   []byte
	counts []uint32 // a stack of histograms, one per level of recursion

	packsPrefixes bool
	packer        prefixPacker
}

// NewSorter returns a sorter for encoded records of the given layout.
func NewSorter(l Layout) *Sorter { return &Sorter{layout: l, packsPrefixes: hasFastBitExtraction} }

// Sort orders entries, whose records are in data and whose keys have a common prefix
// of depth bytes. It overwrites scratch, which must be as long as entries.
// Entries that are in order already take one comparison each.
func (s *Sorter) Sort(data []byte, entries, scratch []Entry, depth int) {
	if s.layout.isSampleOrdered(data, entries) && s.layout.CountOrdered(data, entries, false) == len(entries) {
		return
	}
	s.data = data
	s.sortFrom(entries, scratch[:len(entries)], depth)
	s.data = nil
}

// A prefixFormat describes the prefixes that were loaded for a group of entries.
type prefixFormat struct {
	// nextDepth is the depth of the first key byte that the prefixes do not cover.
	nextDepth int
	// A key has bytes at nextDepth if its prefix&tagMask is continuationTag.
	tagMask, continuationTag uint64
}

func (f prefixFormat) hasMoreBytes(prefix uint64) bool { return prefix&f.tagMask == f.continuationTag }

// sortFrom orders entries whose keys have a common prefix of depth bytes.
func (s *Sorter) sortFrom(entries, scratch []Entry, depth int) {
	if len(entries) <= maxComparisonSortSize {
		s.sortByComparison(entries, depth)
		return
	}
	bounds, format := s.loadBestPrefixes(entries, scratch, depth)
	if bounds.lo == bounds.hi && format.hasMoreBytes(bounds.lo) {
		depth = format.nextDepth + s.measureCommonPrefix(entries, format.nextDepth)
		bounds, format = s.loadBestPrefixes(entries, scratch, depth)
	}
	if len(entries) <= maxCachedEntries || bounds.lo == bounds.hi {
		s.sortByPrefix(entries, scratch, entries, bounds)
		s.sortTies(entries, scratch, format)
		return
	}
	// Finishing one bucket at a time saves a pass over memory.
	bucketEnds, _, _ := s.partitionIntoBuckets(scratch, entries, bounds)
	start := uint32(0)
	for _, end := range bucketEnds {
		if bucket := scratch[start:end]; len(bucket) > 0 {
			s.sortByPrefix(bucket, entries[start:end], entries[start:end], findMinMax(bucket))
			s.sortTies(entries[start:end], bucket, format)
		}
		start = end
	}
	s.popHistogram(bucketEnds)
}

// sortTies completes the sort of entries that are ordered by their prefixes.
func (s *Sorter) sortTies(entries, scratch []Entry, format prefixFormat) {
	prefetched := 0
	for i := markDistinct(entries, 0); i < len(entries); {
		prefix := entries[i].Prefix
		end := i + 2
		for end < len(entries) && entries[end].Prefix == prefix {
			end++
		}
		if format.hasMoreBytes(prefix) {
			if end > prefetched && len(entries) > prefetchBatchSize {
				prefetched = min(i+prefetchBatchSize, len(entries))
				prefetch(s.data, entries[i:prefetched], s.layout.KeyOffset+format.nextDepth)
			}
			s.sortFrom(entries[i:end], scratch[i:end], format.nextDepth)
		} else {
			entries[i].Prefix = distinctKey
			for j := i + 1; j < end; j++ {
				entries[j].Prefix = duplicateKey
			}
		}
		i = markDistinct(entries, end)
	}
}

// markDistinct marks the entries from index start on as distinct, up to the first
// whose successor has the same prefix. It returns that entry's index, or len(entries).
func markDistinct(entries []Entry, start int) int {
	for i := start; i < len(entries); i++ {
		if i+1 < len(entries) && entries[i].Prefix == entries[i+1].Prefix {
			return i
		}
		entries[i].Prefix = distinctKey
	}
	return len(entries)
}

// loadBestPrefixes sets each entry's Prefix from the key bytes at depth, in the
// format that suits the entries, and returns the range of the prefixes.
func (s *Sorter) loadBestPrefixes(entries, scratch []Entry, depth int) (minMax, prefixFormat) {
	mayPack := s.packsPrefixes && len(entries) >= minPackedEntries
	if mayPack && s.packer.inspectSample(&s.layout, s.data, entries, scratch, depth) {
		return s.packer.loadPrefixes(&s.layout, s.data, entries, depth)
	}
	bounds := s.loadPrefixes(entries, depth)
	// Prefixes that differ only in their last bytes would leave many ties. Reloading
	// them now, sequentially, is cheaper than reloading each group later.
	common := bounds.commonPrefixLength()
	mayLeaveTies := common >= 3 && len(entries) > maxInsertionSortSize && bounds.lo != bounds.hi
	if mayLeaveTies && s.describePrefixes(depth).hasMoreBytes(bounds.hi) {
		depth += common
		bounds = s.loadPrefixes(entries, depth)
	}
	return bounds, s.describePrefixes(depth)
}

// describePrefixes returns the format of the prefixes that loadPrefixes loads at depth.
func (s *Sorter) describePrefixes(depth int) prefixFormat {
	if s.layout.Kind == Fixed { // there is no tag, so the test has a constant result
		return prefixFormat{nextDepth: depth + 8, continuationTag: uint64(boolToInt(depth+8 >= s.layout.KeyLength))}
	}
	return prefixFormat{nextDepth: depth + 7, tagMask: 0xFF, continuationTag: 8}
}

// loadPrefixes sets each entry's Prefix to the key bytes at depth, and returns their range.
// Fixed-length keys supply eight bytes. Other keys supply seven, followed by the number
// of remaining bytes, capped at 8, which orders "a" before "a\x00" and marks the end of a key.
func (s *Sorter) loadPrefixes(entries []Entry, depth int) minMax {
	bounds := emptyMinMax
	l := &s.layout
	data := s.data
	for len(entries) > 0 {
		batch := entries[:min(prefetchBatchSize, len(entries))]
		entries = entries[len(batch):]
		prefetch(data, entries[:min(prefetchBatchSize, len(entries))], l.KeyOffset+depth)
		switch l.Kind {
		case Fixed:
			skip := l.KeyOffset + depth
			mask := ^(^uint64(0) >> (8 * min(8, l.KeyLength-depth)))
			for i := range batch {
				prefix := loadBigEndian(data, int(batch[i].Off)+skip) & mask
				batch[i].Prefix = prefix
				bounds = bounds.extend(prefix)
			}
		case Delimited:
			for i := range batch {
				e := &batch[i]
				prefix := tagWithLength(loadBigEndian(data, int(e.Off)+depth), int(e.Len)-1-depth)
				e.Prefix = prefix
				bounds = bounds.extend(prefix)
			}
		default:
			for i := range batch {
				e := &batch[i]
				headerSize, keySize, recordSize := parseFrameHeader(data[e.Off:])
				if l.TieBreak {
					keySize += recordSize - l.Trailer
				}
				prefix := tagWithLength(loadBigEndian(data, int(e.Off)+headerSize+depth), keySize-depth)
				e.Prefix = prefix
				bounds = bounds.extend(prefix)
			}
		}
	}
	return bounds
}

// loadBigEndian returns the eight bytes at data[offset:], padded with zeros.
func loadBigEndian(data []byte, offset int) uint64 {
	if offset+8 <= len(data) {
		return binary.BigEndian.Uint64(data[offset : offset+8])
	}
	var prefix [8]byte
	copy(prefix[:], data[offset:])
	return binary.BigEndian.Uint64(prefix[:])
}

// tagWithLength clears the bytes of prefix after the end of the key, and stores
// min(remaining, 8) in its last byte.
func tagWithLength(prefix uint64, remaining int) uint64 {
	remaining = min(remaining, 8)
	return prefix&prefixMasks[remaining&15] | uint64(remaining)
}

// prefixMasks[n] masks the first n bytes of a prefix, but never its last.
var prefixMasks = func() (masks [16]uint64) {
	for n := range masks {
		masks[n] = ^(^uint64(0) >> (8 * min(n, 7)))
	}
	return masks
}()

func (s *Sorter) keySuffix(e Entry, depth int) []byte { return s.layout.Key(e.Bytes(s.data))[depth:] }

// measureCommonPrefix returns how many bytes from depth on all keys have in common.
// It is an exponential search, so the work per key is proportional to the result.
func (s *Sorter) measureCommonPrefix(entries []Entry, depth int) (n int) {
	for stride := 32; ; stride *= 2 {
		common := s.keySuffix(entries[0], depth+n)
		common = common[:min(len(common), stride)]
		for i := 1; i < len(entries) && len(common) > 0; i++ {
			key := s.layout.Key(Records{s.data, entries}.At(i))[depth+n:]
			if !bytes.HasPrefix(key, common) {
				common = common[:CommonPrefix(common, key)]
			}
		}
		n += len(common)
		if len(common) < stride {
			return n
		}
	}
}

// sortByComparison is an insertion sort for up to maxComparisonSortSize entries.
func (s *Sorter) sortByComparison(entries []Entry, depth int) {
	var keys [maxComparisonSortSize][]byte
	for i, e := range entries {
		key := s.keySuffix(e, depth)
		j := i
		e.Prefix = distinctKey
		for ; j > 0; j-- {
			order := bytes.Compare(keys[j-1], key)
			if order == 0 {
				e.Prefix = duplicateKey
			}
			if order <= 0 {
				break
			}
			entries[j] = entries[j-1]
			keys[j] = keys[j-1]
		}
		entries[j] = e
		keys[j] = key
	}
}

// CommonPrefix returns the number of leading bytes that a and b share.
func CommonPrefix(a, b []byte) int {
	n := min(len(a), len(b))
	i := 0
	for ; i+8 <= n; i += 8 {
		if diff := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); diff != 0 {
			return i + bits.TrailingZeros64(diff)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

package kernel

import (
	"encoding/binary"
	"math/bits"
)

const (
	// minPackedEntries is the smallest group for which selecting the bits to pack pays off.
	minPackedEntries = 16
	// minPackedBytes is the fewest key bytes that a packed prefix is used for.
	minPackedBytes = 11
	// packWindowSize is the number of key bytes that a packed prefix can cover.
	packWindowSize = 32
	// packTagBits is the width of the tag, which is at most packWindowSize+1.
	packTagBits = 6
	// A group has a sample of minPackSampleSize keys, and one more per packSampleRatio keys.
	minPackSampleSize = 48
	packSampleRatio   = 256
)

// A packWindow is packWindowSize bytes of a key, padded with zeros, as big-endian words.
type packWindow [packWindowSize / 8]uint64

// A prefixPacker builds prefixes from only those bits in which the keys of a group differ:
//
//	| up to 58 selected bits of the next 32 key bytes | tag: 6 |
//
// Bits that are equal in all keys cannot affect their order. Without them, one prefix
// covers a whole timestamp, or the text on both sides of a common substring, and digits
// fill the buckets densely. The tag is the number of remaining key bytes, capped at one
// more than the prefix covers.
//
// The bits are selected from a sample. Packing also accumulates the differences of all
// keys, and is repeated once if they give another selection.
type prefixPacker struct {
	reference   packWindow // of the first key
	differences packWindow // the bits in which any packed key differs from reference
	selection   bitSelection
	bounds      minMax
}

// A bitSelection says which bits of a packWindow form the prefix.
type bitSelection struct {
	masks packWindow
	// factors are the powers of two that move the bits of each word to their position.
	factors packWindow
	// maxTag is one more than the number of key bytes covered.
	maxTag int
}

// inspectSample starts a group of entries. It reports false if packed prefixes
// would gain too little over plain ones to be worth their cost.
func (p *prefixPacker) inspectSample(l *Layout, data []byte, entries, scratch []Entry, depth int) bool {
	p.reference = loadWindow(l.Key(entries[0].Bytes(data))[depth:])
	p.differences = packWindow{}
	sample := entries
	if sampleSize := minPackSampleSize + len(entries)/packSampleRatio; len(entries) >= 2*sampleSize {
		sample = scratch[:sampleSize]
		stride := len(entries) / sampleSize
		for i := range sample {
			sample[i] = entries[len(entries)-1-i*stride]
		}
	}
	// Plain prefixes with this many differing bits leave few ties.
	sufficientBitCount := bits.Len(uint(len(entries))) + 12
	// A few keys mostly suffice to reject a group.
	for _, part := range [...][]Entry{sample[:minPackedEntries/2], sample[minPackedEntries/2:]} {
		packPrefixes(p, l, data, part, depth)
		if bits.OnesCount64(p.differences[0]>>8) >= sufficientBitCount {
			return false
		}
		if p.selection = selectBits(&p.differences); p.selection.maxTag <= minPackedBytes {
			return false
		}
	}
	return true
}

// loadPrefixes sets each entry's Prefix from the key bytes at depth, and returns their
// range. inspectSample must have accepted the entries.
func (p *prefixPacker) loadPrefixes(l *Layout, data []byte, entries []Entry, depth int) (minMax, prefixFormat) {
	for {
		p.bounds = emptyMinMax
		previousDifferences := p.differences
		previousSelection := p.selection
		packPrefixes(p, l, data, entries, depth)
		if p.differences == previousDifferences {
			break
		}
		if p.selection = selectBits(&p.differences); p.selection == previousSelection {
			break
		}
	}
	maxTag := p.selection.maxTag
	return p.bounds, prefixFormat{
		nextDepth: depth + maxTag - 1, tagMask: 1<<packTagBits - 1, continuationTag: uint64(maxTag),
	}
}

// selectBits selects the differences in as many leading bytes as fit in a prefix.
func selectBits(differences *packWindow) (s bitSelection) {
	freeBitCount := 64 - packTagBits
	for i, mask := range differences {
		size := 8
		for bits.OnesCount64(mask) > freeBitCount {
			size--
			mask &^= ^uint64(0) >> (8 * size)
		}
		freeBitCount -= bits.OnesCount64(mask)
		s.masks[i] = mask
		s.factors[i] = 1 << (freeBitCount + packTagBits)
		s.maxTag = 8*i + size + 1
		if size < 8 {
			break
		}
	}
	return s
}

func loadWindow(key []byte) (window packWindow) {
	var padded [packWindowSize]byte
	copy(padded[:], key)
	for i := range window {
		window[i] = binary.BigEndian.Uint64(padded[8*i:])
	}
	return window
}

// packGo sets each entry's Prefix according to p.selection, and extends p.differences and p.bounds.
func (p *prefixPacker) packGo(l *Layout, data []byte, entries []Entry, depth int) {
	for i := range entries {
		key := l.Key(entries[i].Bytes(data))[depth:]
		prefix := uint64(min(len(key), p.selection.maxTag))
		for w, word := range loadWindow(key) {
			p.differences[w] |= word ^ p.reference[w]
			prefix |= extractBits(word, p.selection.masks[w]) * p.selection.factors[w]
		}
		entries[i].Prefix = prefix
		p.bounds = p.bounds.extend(prefix)
	}
}

// extractBits returns the bits of word that mask selects, contiguously in the lowest bits.
func extractBits(word, mask uint64) (result uint64) {
	for n := 0; mask != 0; n++ {
		result |= word >> bits.TrailingZeros64(mask) & 1 << n
		mask &= mask - 1
	}
	return result
}

package sampler

// A Grid is a stratified sample of an input by byte offset. It divides the input into
// strata of 2^Grid bytes and selects one pseudo-random sample offset in each. The
// sample is the records that contain a sample offset.
//
// Grids are nested: every sample offset of a coarser grid is also one of each finer
// grid. A stream can therefore start on a fine grid, coarsen it as it grows and filter
// its sample at the end, and it gets the same sample as a file of its size.
type Grid uint8

// GridFor returns the finest grid with at most n strata in size bytes.
func GridFor(size int64, n int) Grid {
	var g Grid
	for size>>g > int64(n) {
		g++
	}
	return g
}

// Cell returns the size of a stratum in bytes.
func (g Grid) Cell() int64 { return 1 << g }

// Next returns the first sample offset at or after position.
func (g Grid) Next(position int64) int64 {
	if offset := g.sampleOffset(position >> g); offset >= position {
		return offset
	}
	return g.sampleOffset(position>>g + 1)
}

// FindCoarsestGrid returns the coarsest grid of which position is a sample offset.
func FindCoarsestGrid(position int64) Grid {
	var g Grid
	for g < 63 && hashToBit(uint64(position>>(g+1))<<6|uint64(g+1)) == position>>g&1 {
		g++
	}
	return g
}

// sampleOffset returns the sample offset in stratum. It bisects the stratum g times,
// selecting each half by a hash bit.
func (g Grid) sampleOffset(stratum int64) int64 {
	for ; g > 0; g-- {
		stratum = 2*stratum + hashToBit(uint64(stratum)<<6|uint64(g))
	}
	return stratum
}

// hashToBit hashes x to one bit.
func hashToBit(x uint64) int64 {
	const multiplier = 0x9E3779B97F4A7C15 // 2^64 divided by the golden ratio
	x *= multiplier
	x = (x ^ x>>32) * multiplier
	x = (x ^ x>>29) * multiplier
	return int64(x >> 63)
}

// Package hilbert computes positions on a Hilbert curve, which visits every cell of a grid and
// moves only between adjacent cells. Any stretch of it therefore has a small bounding box.
//
// The method is John Skilling's, from "Programming the Hilbert curve" (2004).
package hilbert

// ComputeIndex returns the position of a cell whose coordinates have bitCount bits each, and at most 64
// together. It overwrites coordinates.
func ComputeIndex(coordinates []uint32, bitCount int) uint64 {
	// From the coarsest level on, orient the finer bits as the curve enters the sub-cube that holds the cell.
	first := coordinates[0]
	for level := bitCount - 1; level > 0; level-- {
		finerBits := uint32(1)<<level - 1
		first ^= finerBits & -(first >> level & 1)
		for i := 1; i < len(coordinates); i++ {
			isSet := -(coordinates[i] >> level & 1)
			exchanged := (first ^ coordinates[i]) & finerBits &^ isSet
			first ^= finerBits&isSet | exchanged
			coordinates[i] ^= exchanged
		}
	}
	coordinates[0] = first
	// The interleaved bits are now the Gray code of the position.
	var index uint64
	for level := bitCount - 1; level >= 0; level-- {
		for _, coordinate := range coordinates {
			index = index<<1 | uint64(coordinate>>level&1)
		}
	}
	for shift := 1; shift < 64; shift *= 2 {
		index ^= index >> shift
	}
	return index
}

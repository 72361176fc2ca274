// Package shuffle gives records the keys of a random order.
//
// The key of a record depends only on the seed and on its ordinal, which counts the
// records of all inputs from 0. Inputs with as many records thus get the same permutation.
package shuffle

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// KeySize is the size of every key.
const KeySize = 8

// DrawSeed returns a random seed that any reader of JSON represents exactly.
func DrawSeed() uint64 { return rand.Uint64N(1 << 53) }

// A Permutation is a pseudo-random bijection of ordinals, so no two keys are equal.
// Users store seeds: the result for a seed must never change.
type Permutation struct{ roundKeys [3]uint64 }

// NewPermutation returns the permutation for a seed.
func NewPermutation(seed uint64) (p Permutation) {
	const goldenRatio = 0x9E3779B97F4A7C15
	for i := range p.roundKeys {
		seed += goldenRatio
		p.roundKeys[i] = mixBits(seed)
	}
	return p
}

// mixBits is a bijection, with the constants of SplitMix64.
func mixBits(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

func (p *Permutation) computeKey(ordinal uint64) uint64 {
	for _, roundKey := range &p.roundKeys {
		ordinal = mixBits(ordinal ^ roundKey)
	}
	return ordinal
}

// AppendKey appends the key of a record.
func (p *Permutation) AppendKey(dst []byte, ordinal uint64) []byte {
	return binary.BigEndian.AppendUint64(dst, p.computeKey(ordinal))
}

// maxExactCount is the number of records whose keys fit in 2 MiB.
const maxExactCount = 1 << 18

// ComputeSplitPoints returns the keys that divide recordCount records into partitionCount parts.
// Those differ by at most one record up to maxExactCount, and beyond that by chance.
func (p *Permutation) ComputeSplitPoints(recordCount int64, partitionCount int) [][]byte {
	var keys []uint64
	if recordCount <= maxExactCount && partitionCount > 1 {
		keys = make([]uint64, recordCount)
		for i := range keys {
			keys[i] = p.computeKey(uint64(i))
		}
		slices.Sort(keys)
	}
	points := make([][]byte, partitionCount-1)
	for i := range points {
		point, _ := bits.Div64(uint64(i+1), 0, uint64(partitionCount))
		if len(keys) > 0 {
			point = keys[int64(i+1)*recordCount/int64(partitionCount)]
		}
		points[i] = binary.BigEndian.AppendUint64(nil, point)
	}
	return points
}

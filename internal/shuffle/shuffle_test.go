package shuffle

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"testing"
)

func permuteOrdinals(seed uint64, count int) []int {
	p := NewPermutation(seed)
	ordinals := make([]int, count)
	for i := range ordinals {
		ordinals[i] = i
	}
	slices.SortFunc(ordinals, func(a, b int) int {
		return cmp.Compare(p.computeKey(uint64(a)), p.computeKey(uint64(b)))
	})
	return ordinals
}

// requireUniform applies a two-sided chi-squared test, at four standard deviations.
func requireUniform(t *testing.T, counts map[int]int, cellCount, degreesOfFreedom int) {
	t.Helper()
	var total, chiSquared float64
	for _, count := range counts {
		total += float64(count)
	}
	expected := total / float64(cellCount)
	for _, count := range counts {
		chiSquared += math.Pow(float64(count)-expected, 2) / expected
	}
	mean := float64(degreesOfFreedom)
	if len(counts) != cellCount || math.Abs(chiSquared-mean) > 4*math.Sqrt(2*mean) {
		t.Errorf("chi-squared is %.0f in %d cells, expected about %.0f in %d", chiSquared, len(counts), mean, cellCount)
	}
}

func TestConsecutiveSeedsGiveEachPermutationEquallyOften(t *testing.T) {
	counts := map[int]int{}
	for seed := range uint64(72_000) {
		digits := 0
		for _, ordinal := range permuteOrdinals(seed, 6) {
			digits = 10*digits + ordinal
		}
		counts[digits]++
	}
	requireUniform(t, counts, 720, 719)
}

func TestPositionIsIndependentOfOrdinalAndNeighbor(t *testing.T) {
	const count, binCount = 1 << 17, 32
	const binSize = count / binCount
	for seed := range uint64(3) {
		ordinals := permuteOrdinals(seed, count)
		byPosition := map[int]int{}
		byNeighbor := map[int]int{}
		for position, ordinal := range ordinals {
			byPosition[position/binSize*binCount+ordinal/binSize]++
			byNeighbor[ordinals[(position+1)%count]%binCount*binCount+ordinal%binCount]++
		}
		requireUniform(t, byPosition, binCount*binCount, (binCount-1)*(binCount-1))
		requireUniform(t, byNeighbor, binCount*binCount, (binCount-1)*(binCount-1))
	}
}

func TestPermutationOfASeedNeverChanges(t *testing.T) {
	expected := []int{7, 4, 0, 9, 2, 3, 8, 1, 6, 5}
	if actual := permuteOrdinals(42, 10); !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestOrdinalsFollowTheSequenceOfSplits(t *testing.T) {
	allocator := NewOrdinalAllocator(7)
	var group sync.WaitGroup
	for sequence := 50; sequence >= 0; sequence-- {
		group.Go(func() {
			first, err := allocator.Allocate(t.Context(), sequence, int64(sequence))
			if expected := uint64(7 + sequence*(sequence-1)/2); first != expected || err != nil {
				t.Errorf("split %d got %d and %v, expected %d", sequence, first, err, expected)
			}
		})
	}
	group.Wait()
}

package hilbert

import (
	"slices"
	"testing"
)

func TestCurveVisitsEveryCellThroughNeighbors(t *testing.T) {
	for dimensionCount := 1; dimensionCount <= 5; dimensionCount++ {
		bitCount := 12 / dimensionCount
		cells := make([][]uint32, 1<<(bitCount*dimensionCount))
		for number := range uint32(len(cells)) {
			var cell []uint32
			for i := range dimensionCount {
				cell = append(cell, number>>(i*bitCount)&(1<<bitCount-1))
			}
			cells[ComputeIndex(slices.Clone(cell), bitCount)] = cell
		}
		for index := 1; index < len(cells); index++ {
			var distance uint32
			for i, coordinate := range cells[index] {
				distance += max(coordinate, cells[index-1][i]) - min(coordinate, cells[index-1][i])
			}
			if distance != 1 {
				t.Fatalf("position %d is %v, after %v", index, cells[index], cells[index-1])
			}
		}
	}
}

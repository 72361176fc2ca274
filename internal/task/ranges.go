package task

import (
	"sort"

	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/workdir"
)

// An indexRange is the task indexes from start up to end.
type indexRange struct{ start, end int }

func (r indexRange) count() int { return r.end - r.start }

// findGroup returns one group, if taskCount tasks are divided evenly into groupCount groups.
func findGroup(taskCount, groupCount, group int) indexRange {
	return indexRange{taskCount * group / groupCount, taskCount * (group + 1) / groupCount}
}

// A keyRange is the keys from start up to end, each of which is nil if unbounded.
type keyRange struct {
	start, end []byte
	// partitions covers exactly that range.
	partitions merge.PartitionRange
}

// newKeyRange returns the keys of some reduce tasks, divided at splitPoints.
func newKeyRange(plan *workdir.Plan, tasks indexRange, splitPoints [][]byte) (r keyRange, err error) {
	var points [][]byte
	if tasks.start > 0 {
		r.start = plan.ReduceBoundaries[tasks.start-1]
		points = append(points, r.start)
	}
	points = append(points, splitPoints...)
	if tasks.end <= len(plan.ReduceBoundaries) {
		r.end = plan.ReduceBoundaries[tasks.end-1]
		points = append(points, r.end)
	}
	r.partitions, err = merge.NewPartitionRange(points)
	r.partitions.Start = min(tasks.start, 1)
	r.partitions.End = r.partitions.Start + len(splitPoints) + 1
	return r, err
}

// listRunSources returns the tasks whose runs a reduce task reads, in input order.
func listRunSources(plan *workdir.Plan, reduceIndex int) (metrics.Stage, []int) {
	if plan.ReduceGroupCount == 0 {
		return metrics.StageMap, workdir.ListIndexes(0, len(plan.MapRanges))
	}
	reduceGroup := sort.Search(plan.ReduceGroupCount, func(group int) bool {
		return findGroup(len(plan.ReducePartitions), plan.ReduceGroupCount, group).end > reduceIndex
	})
	indexes := make([]int, plan.MapGroupCount)
	for mapGroup := range indexes {
		indexes[mapGroup] = mapGroup*plan.ReduceGroupCount + reduceGroup
	}
	return metrics.StageMerge, indexes
}

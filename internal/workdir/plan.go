package workdir

import (
	"bytes"
	"encoding/json/jsontext"
	"path"
	"reflect"
	"slices"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// A Request holds the settings that decide the output, as the user gave them.
type Request struct {
	Inputs            []string          `json:"Inputs"`
	Output            string            `json:"Output"`
	Format            jsontext.Value    `json:"Format"`
	Unique            bool              `json:"Unique"`
	Recursive         bool              `json:"Recursive"`
	Verify            bool              `json:"Verify"`
	Limit             int64             `json:"Limit"`
	Top               int64             `json:"Top,omitzero"`
	Duplicates        bool              `json:"Duplicates,omitzero"`
	KeepOrder         bool              `json:"KeepOrder,omitzero"`
	Shuffle           bool              `json:"Shuffle,omitzero"`
	Seed              *uint64           `json:"Seed,omitempty"`
	Reducers          int               `json:"Reducers"`
	Splits            [][]byte          `json:"Splits"`
	PartitionBy       []string          `json:"PartitionBy,omitempty"`
	MaxFileSize       int64             `json:"MaxFileSize,omitzero"`
	InputCompression  codec.Compression `json:"InputCompression"`
	OutputCompression codec.Compression `json:"OutputCompression"`
	CompressionLevel  int               `json:"CompressionLevel,omitzero"`
	// Rejects is the path that planning wrote invalid records to, or "-" for a stream. Tasks skip them.
	Rejects string `json:"Rejects,omitempty"`

	// These two may differ when a job is resumed.
	Force  bool `json:"Force"`
	NoSync bool `json:"NoSync"`
}

// Matches compares by value, because another release may have written r with other JSON.
func (r Request) Matches(other Request) bool {
	if !isSameFormat(r.Format, other.Format) {
		return false
	}
	r.Format = other.Format
	r.Force = other.Force
	r.NoSync = other.NoSync
	return reflect.DeepEqual(r, other)
}

func isSameFormat(a, b jsontext.Value) bool {
	if bytes.Equal(a, b) {
		return true
	}
	formatA, errA := record.Unmarshal(a)
	formatB, errB := record.Unmarshal(b)
	if errA != nil || errB != nil {
		return false
	}
	// Marshaling again discards state that is not a setting, such as a cache.
	a, errA = record.Marshal(formatA)
	b, errB = record.Marshal(formatB)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// A Draft describes a job whose map tasks run before it is planned. Its Format
// may be a prediction that the input will contradict.
type Draft struct {
	Request    Request        `json:"Request"`
	Inputs     source.Inputs  `json:"Inputs"`
	Format     jsontext.Value `json:"Format"`
	SpillCodec uint32         `json:"Codec"`
	// Nonce distinguishes the drafts of one command, whose map tasks may read different ranges.
	Nonce string `json:"Nonce"`
}

// A Plan is all that the tasks of a job need, wherever they run.
type Plan struct {
	Request Request `json:"Request"`
	// Inputs and Format are resolved: nothing is left to detect.
	Inputs     source.Inputs  `json:"Inputs"`
	Format     jsontext.Value `json:"Format"`
	SpillCodec uint32         `json:"Codec"`
	// OutputCompression may be missing. Read it with ResolveOutputCompression.
	OutputCompression codec.Compression `json:"OutputCompression,omitzero"`
	// InputSize is an estimate of the size of all records.
	InputSize int64 `json:"Size"`
	// RejectedCount counts the records that planning wrote to Request.Rejects.
	RejectedCount int64 `json:"Rejected,omitzero"`
	// OtherValues is what the map tasks of a draft counted, in place of the counts in Format.
	OtherValues []record.OtherValues `json:"OtherValues,omitempty"`

	// MapRanges has the byte ranges of each map task. The first DraftCount ran under the draft.
	MapRanges  [][]source.ByteRange `json:"Maps"`
	DraftCount int                  `json:"Drafted,omitzero"`
	// DraftID is the ID in the envelopes of the draft and its results, if there is a draft.
	DraftID string `json:"Draft,omitempty"`
	// Seed is that of a shuffle, and FirstOrdinals has the number of records before each of its map tasks.
	Seed          *uint64 `json:"Seed,omitempty"`
	FirstOrdinals []int64 `json:"FirstOrdinals,omitempty"`
	// A merge round, if there is one, divides the map tasks evenly into
	// MapGroupCount groups, and the reduce tasks into ReduceGroupCount. Its task
	// m×ReduceGroupCount+r merges the keys of reduce group r from the runs of map group m.
	MapGroupCount    int `json:"Groups"`
	ReduceGroupCount int `json:"Bands"`
	// Reduce task i takes the keys from ReduceBoundaries[i-1] up to
	// ReduceBoundaries[i], which belong to partition ReducePartitions[i].
	ReduceBoundaries [][]byte `json:"Borders"`
	ReducePartitions []int    `json:"PartOf"`
	// BatchSize is how many reduce tasks one machine may run as one merge, or 0; see FindBatch.
	BatchSize int `json:"Batch,omitzero"`
	// SplitPoints are the boundaries of the partitions, in text form.
	SplitPoints [][]byte `json:"Splits"`
}

// CountTasks returns how many tasks a stage has.
func (p *Plan) CountTasks(stage metrics.Stage) int {
	switch stage {
	case metrics.StageMap:
		return len(p.MapRanges)
	case metrics.StageMerge:
		return p.MapGroupCount * p.ReduceGroupCount
	case metrics.StageReduce:
		return len(p.ReducePartitions)
	case metrics.StageCommit:
		return 1
	default:
		return 0
	}
}

// DividesPartitions reports whether some partition has several reduce tasks.
func (p *Plan) DividesPartitions() bool {
	return p.ReducePartitions[len(p.ReducePartitions)-1] < len(p.ReducePartitions)-1
}

// FindPartition returns the reduce tasks of a partition, from start up to end.
func (p *Plan) FindPartition(partition int) (start, end int) {
	start, _ = slices.BinarySearch(p.ReducePartitions, partition)
	end, _ = slices.BinarySearch(p.ReducePartitions, partition+1)
	return start, end
}

// FindBatch returns the tasks, from start up to end, of the batch that contains a reduce
// task. A batch is either within one partition, or has one task for each of its partitions.
func (p *Plan) FindBatch(reduceIndex int) (start, end int) {
	end = len(p.ReducePartitions)
	if p.DividesPartitions() {
		start, end = p.FindPartition(p.ReducePartitions[reduceIndex])
	}
	size := max(1, p.BatchSize)
	start += (reduceIndex - start) / size * size
	return start, min(start+size, end)
}

// ListResultNames returns the documents, any of which marks a task as finished. The first is that of the task alone.
func (p *Plan) ListResultNames(task Task) []string {
	switch {
	case task.Stage == metrics.StageMap && task.Index < p.DraftCount:
		task.Stage = StageDraft
	case task.Stage == metrics.StageReduce && p.BatchSize > 0:
		start, _ := p.FindBatch(task.Index)
		return []string{task.ResultName(), Task{StageBatch, start}.ResultName()}
	}
	return []string{task.ResultName()}
}

// EstimateHeap returns the memory that loading a large plan has taken.
func (p *Plan) EstimateHeap() int64 {
	return EstimatePlanHeap(len(p.Inputs)+len(p.MapRanges)+len(p.ReducePartitions), len(p.Format))
}

// EstimatePlanHeap is EstimateHeap for entryCount inputs and tasks, and a format of formatSize bytes.
func EstimatePlanHeap(entryCount, formatSize int) int64 {
	const heapPerEntry = 600
	const heapPerFormatByte = 10 // only a format with lists of ranks is large
	return heapPerEntry*int64(max(0, entryCount-3000)) + heapPerFormatByte*int64(max(0, formatSize-64<<10))
}

// ResolveOutputCompression returns the compression that was resolved at planning.
// A version 1 plan does not record it, and has only three extensions.
func (p *Plan) ResolveOutputCompression() codec.Compression {
	switch extension := path.Ext(p.Request.Output); {
	case p.OutputCompression != codec.Auto:
		return p.OutputCompression
	case p.Request.OutputCompression != codec.Auto:
		return p.Request.OutputCompression
	case p.Request.Reducers > 0 || p.Request.Splits != nil:
		return codec.None
	case extension == ".gz" || extension == ".bgz":
		return codec.Gzip
	case extension == ".zst":
		return codec.Zstd
	}
	return codec.None
}

package sortengine

import (
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/sortengine/record"
)

// Stats describe a finished sort.
type Stats struct {
	// Records and Bytes count the input, RecordsOut what was kept of it. In
	// MapReduce, Records counts what the mappers emit, and RecordsOut is 0.
	Records    int64 `json:"records"`
	Bytes      int64 `json:"bytes"`
	RecordsOut int64 `json:"records_out"`
	// Rejected counts the records that went to Options.Rejects, which Records does not include.
	Rejected int64 `json:"rejected"`
	// OtherValues has the columns with values that follow those of the inferred type.
	OtherValues []record.OtherValues `json:"other_values,omitempty"`
	// Outcomes counts the records of a join or a diff.
	Outcomes map[Outcome]int64 `json:"outcomes,omitempty"`
	// Seed is that of a shuffle.
	Seed *uint64 `json:"seed,omitempty"`
	// PartSizes has the bytes of each output file, before any compression.
	PartSizes []int64 `json:"part_sizes"`

	// Runs is how many sorted runs the map stage made.
	Runs int `json:"runs"`
	// MergePasses counts the rounds of merging, the final one included.
	MergePasses      int         `json:"merge_passes"`
	BytesSpilled     int64       `json:"bytes_spilled"`
	SpillCompression Compression `json:"spill_compression"`
	Workers          int         `json:"workers"`
	// TasksReused counts the tasks that a resumed sort found finished.
	TasksReused int `json:"tasks_reused"`

	// Seconds is the time spent in each stage.
	Seconds map[Stage]float64 `json:"seconds"`
	// PeakMemory is the whole process's peak resident memory, or 0 if unknown.
	PeakMemory int64 `json:"peak_memory"`

	// Stages has the measurements of each stage. For a stage of a work directory
	// that only other calls ran, it has the sums over the tasks.
	Stages map[Stage]StageStats `json:"stages,omitempty"`
	// Bottleneck is the bottleneck whose stages took the longest in total.
	Bottleneck Bottleneck `json:"bottleneck,omitempty"`
}

// An Outcome is what a join or a diff has found for a record, as a string.
type Outcome = metrics.Outcome

// A join has the first four outcomes, and a diff the others. Changed and Unchanged count pairs of records.
const (
	MatchedLeft    = metrics.MatchedLeft
	UnmatchedLeft  = metrics.UnmatchedLeft
	MatchedRight   = metrics.MatchedRight
	UnmatchedRight = metrics.UnmatchedRight
	Added          = metrics.Added
	Removed        = metrics.Removed
	Changed        = metrics.Changed
	Unchanged      = metrics.Unchanged
)

// StageStats is a struct with the measurements of one stage:
//
//	Seconds             float64    // wall-clock time
//	Bytes               int64      // bytes processed: the stored input, or the runs with their keys
//	MBPerSecond         float64    // Bytes / Seconds / 1e6
//	BytesWritten        int64      // bytes written to spill files and to the output, after compression
//	CPUSeconds          float64    // user and system time of the whole process
//	ReadBlockedSeconds  float64    // the part of Seconds in which the average worker waited for a read
//	WriteBlockedSeconds float64    // the same for a write
//	Bottleneck          Bottleneck // the longer wait if it exceeds Seconds/4, and otherwise BottleneckCPU
//
// Waiting for a compressor or a decompressor does not count as blocked.
type StageStats = metrics.StageStats

// A Bottleneck is what limits the speed of a stage or a sort, as a string.
type Bottleneck = metrics.Bottleneck

// The bottlenecks. Reads and writes include those of spill files. For a [Sorter],
// they also stand for the caller of Add, and for the loop over All.
const (
	BottleneckCPU   = metrics.BottleneckCPU
	BottleneckRead  = metrics.BottleneckRead
	BottleneckWrite = metrics.BottleneckWrite
)

// A Stage is the name of a step of a sort, as a string.
type Stage = metrics.Stage

// The stages, in order. StageMerge covers passes before the final one, which
// only a job that is very large for its memory needs.
const (
	StagePlan   = metrics.StagePlan
	StageMap    = metrics.StageMap
	StageMerge  = metrics.StageMerge
	StageReduce = metrics.StageReduce
	StageCommit = metrics.StageCommit
)

// Progress says how far a sort has come.
type Progress struct {
	Stage Stage
	// Done and Total are bytes of the current stage. Total is 0 if unknown.
	Done, Total int64
	// JobTotal is the size of the input as it is stored. It is 0 until planning is
	// finished and all pipes have ended. JobDone is the part of it that
	// corresponds to the finished work of all stages. JobDone decreases only if the
	// sort starts over, which it does by returning to StagePlan.
	JobDone, JobTotal int64
}

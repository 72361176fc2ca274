package metrics

import (
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/sortengine/record"
)

// Stats describe a finished sort or task. They convert to sortengine.Stats,
// which documents the fields. Work directories store them under these JSON names.
type Stats struct {
	Records     int64                `json:"records"`
	Bytes       int64                `json:"bytes"`
	RecordsOut  int64                `json:"records_out"`
	Rejected    int64                `json:"rejected"`
	OtherValues []record.OtherValues `json:"other_values,omitempty"`
	Outcomes    map[Outcome]int64    `json:"outcomes,omitempty"`
	Seed        *uint64              `json:"seed,omitempty"`
	PartSizes   []int64              `json:"part_sizes"`

	Runs             int               `json:"runs"`
	MergePasses      int               `json:"merge_passes"`
	BytesSpilled     int64             `json:"bytes_spilled"`
	SpillCompression codec.Compression `json:"spill_compression"`
	Workers          int               `json:"workers"`
	TasksReused      int               `json:"tasks_reused"`

	Seconds    map[Stage]float64 `json:"seconds"`
	PeakMemory int64             `json:"peak_memory"`

	Stages     map[Stage]StageStats `json:"stages,omitempty"`
	Bottleneck Bottleneck           `json:"bottleneck,omitempty"`
}

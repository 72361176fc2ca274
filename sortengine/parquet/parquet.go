// Package parquet is the format of Apache Parquet files, for package sortengine.
//
// Every value, the schema and the key-value metadata are kept. The output has sorting
// columns, statistics, a page index and page checksums, so that readers can skip data.
// Options.OutputCompression selects the codec of its pages, and may be [Snappy].
//
// Only programs that import this package contain the code for Parquet.
package parquet

import (
	"context"
	"errors"
	"strings"

	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format/parquet"
	"github.com/terasort/terasort/sortengine/record"
)

func init() {
	record.Register[Format]("parquet")
	record.Register[configuredFormat]("configured parquet")
	record.Register[*parquet.Table]("prepared parquet")
	record.Register[*parquet.JoinTable]("prepared parquet join")
}

// Snappy is a value of Options.OutputCompression that only this format has.
const Snappy = columnar.Snappy

// A Key is a column to sort by, whose type comes from the schema. Its Name has dots between the names of
// the structs that contain it. Nulls come last in either direction, and NaN is above every number.
type Key = parquet.Key

// ParseKey reads a key written as NAME[:desc].
func ParseKey(spec string) Key {
	if name, isDescending := strings.CutSuffix(spec, ":desc"); isDescending {
		return Key{Name: name, Descending: true}
	}
	return Key{Name: strings.TrimSuffix(spec, ":asc")}
}

// Format sorts the rows of Parquet files, which must have one schema. It can
// also be both sides of a [record.Join] of the type SemiJoin or AntiJoin.
type Format struct {
	// Keys are compared in order. Without any, or GroupBy or Options.PartitionBy, every column is a key.
	Keys    []Key `json:"Keys"`
	Reverse bool  `json:"Reverse,omitzero"`
	// GroupBy are compared before Keys, and identify a group.
	GroupBy []Key `json:"GroupBy,omitempty"`
	// Hilbert orders the rows along a Hilbert curve over the quantile ranks of
	// Keys, so that statistics let readers skip row groups by any of them.
	Hilbert bool `json:"Hilbert,omitzero"`

	// RowGroupSize is the number of rows in a row group. The default is 122,880, and fewer where rows are wide.
	RowGroupSize int64 `json:"RowGroupSize,omitzero"`
	// BloomFilters names the columns that get one. If it is nil, those that have one in an input do.
	BloomFilters []string `json:"BloomFilters"`
}

// Layout implements record.Format.
func (Format) Layout() record.Layout { return record.Layout{} }

// Next implements record.Format.
func (Format) Next([]byte) int { return 0 }

// Cut implements record.Format.
func (Format) Cut([]byte) int { return 0 }

// Encode implements record.Format. It fails, since a Parquet file is not a sequence of records.
func (Format) Encode(*record.Batch, record.Split) error {
	return errors.New("parquet.Format must be the Format of a sort, or a side of its record.Join")
}

// HasGroupKeys implements record.Grouper.
func (f Format) HasGroupKeys() bool { return len(f.GroupBy) > 0 }

// NewGroupKeyLength implements record.Grouper. The engine calls that of the prepared format instead.
func (Format) NewGroupKeyLength() func(key []byte) int { return nil }

// WithOutputOptions is for the engine.
func (f Format) WithOutputOptions(options columnar.OutputOptions) (columnar.Preparer, error) {
	configured := configuredFormat{Format: f, Output: options}
	return configured, new(configured.toSettings()).Validate()
}

// A configuredFormat is a Format with the options of a sort that it implements itself.
type configuredFormat struct {
	Format
	Output columnar.OutputOptions `json:"Output"`
}

func (f configuredFormat) toSettings() parquet.Settings {
	return parquet.Settings{
		OutputOptions: f.Output, Keys: f.Keys, RightKeys: f.Keys, GroupBy: f.GroupBy, Reverse: f.Reverse,
		Hilbert: f.Hilbert, RowGroupSize: f.RowGroupSize, BloomFilters: f.BloomFilters,
	}
}

func (f configuredFormat) PrepareTable(ctx context.Context, job *columnar.Job) (columnar.Table, error) {
	settings := f.toSettings()
	right, isParquet := job.Right.(Format)
	if job.Right != nil && !isParquet {
		return nil, fault.New(fault.ErrOptions, "Join.Left is a parquet.Format, but Join.Right is a %T", job.Right)
	}
	if len(right.Keys) > 0 {
		settings.RightKeys = right.Keys
	}
	return parquet.Prepare(ctx, settings, job)
}

// Package columnar defines how the engine reads and writes a format whose files are
// not sequences of records, without importing its implementation.
//
// A [Decoder] turns rows into frames, each a key and a record that holds the row's values.
// The sort treats those like any others, and an [Encoder] turns the sorted records into files.
package columnar

import (
	"context"
	"io"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/record"
)

// Snappy is a codec of pages only.
const Snappy codec.Compression = "snappy"

// A Format is the settings of a columnar format.
type Format interface {
	record.Format
	// WithOutputOptions returns the format with the options of a sort that it implements itself.
	WithOutputOptions(options OutputOptions) (Preparer, error)
}

// A Preparer is a Format with its OutputOptions.
type Preparer interface {
	Format
	// PrepareTable reads the metadata of the inputs.
	PrepareTable(ctx context.Context, job *Job) (Table, error)
}

// OutputOptions are those fields of sortengine.Options.
type OutputOptions struct {
	Compression      codec.Compression `json:"Compression,omitempty"`
	CompressionLevel int               `json:"CompressionLevel,omitzero"`
	PartitionBy      []string          `json:"PartitionBy,omitempty"`
}

// Resources are what a process may use for a table.
type Resources struct {
	// Memory is the limit of the whole job.
	Memory        int64
	Workers       int
	MaxRecordSize int
	CreateScratch func() (storage.File, error)
}

// An Input is one file.
type Input struct {
	Name string
	Size int64
	// Directory is the part of its path that may hold partition values.
	Directory string
	Open      func() (File, error)
}

// A File is an open Input. ReadAt fills its argument or fails.
type File interface {
	io.ReaderAt
	io.Closer
}

// A Job describes a sort to a Format.
type Job struct {
	Resources
	Inputs []Input
	// Concurrency is how many inputs should be read at once.
	Concurrency int

	// In a join, the first RightInputCount inputs have the format Right.
	JoinType        format.JoinType
	Right           record.Format
	RightInputCount int

	// IgnoresKeys says that the keys have no effect, and Reorders that the output is not in their order.
	IgnoresKeys, Reorders bool
	// DropsRecords says that the keys decide which records are written.
	DropsRecords bool
	IsCheck      bool
}

// A Table is a prepared Format. Its Next, Cut and Encode apply to the frames of a Decoder.
type Table interface {
	record.Grouper
	record.FileNamer
	// ListRowGroups returns the row count of each row group of an input.
	ListRowGroups(inputIndex int) []int64
	// EstimateFrameSize returns the mean size of a decoded row.
	EstimateFrameSize() float64

	// PlanDecoders returns how many decoders may exist at once, and the memory of all.
	PlanDecoders(resources Resources) (count, memorySize int, _ error)
	// NewDecoder returns a decoder of the inputs that describeInput returns. With readsKeysOnly, its records are empty.
	NewDecoder(resources Resources, describeInput func(index int) Input, readsKeysOnly bool) Decoder
	// PlanEncoder returns the memory of the only encoder.
	PlanEncoder(resources Resources) (memorySize int, _ error)
	// NewEncoder returns an encoder whose files have at most maxFileSize bytes, unless that is 0.
	NewEncoder(resources Resources, maxFileSize int64) Encoder
}

// A Decoder belongs to one goroutine at a time. It is fastest if the rows of successive calls ascend.
type Decoder interface {
	// Decode appends the frames of the rows of an input from start up to end, as many as fit the
	// capacity of dst, and returns their count. If dst is empty, it appends at least one.
	Decode(ctx context.Context, dst []byte, inputIndex int, start, end int64) (_ []byte, rowCount int64, _ error)
	Close()
}

// An Encoder turns records into files.
type Encoder interface {
	// WriteFiles encodes what fill writes, which may be divided anywhere. Each call of
	// nextFile completes the previous file, and starts one in a directory of the output.
	WriteFiles(nextFile NextFileFunc, fill func(io.Writer) error) error
}

// A NextFileFunc starts a file in a relative directory, which may be empty.
type NextFileFunc func(directory string) (io.Writer, error)

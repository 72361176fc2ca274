package dataflow

import (
	"context"
	"io"
)

// An Operator turns sorted records into output.
type Operator interface {
	Properties() Properties
	// ProcessRange reads one key range of a partition from input, and writes the
	// result to dst. It is called concurrently for different ranges.
	ProcessRange(ctx context.Context, partition int, input SortedStream, dst PartitionWriter) error
}

// Properties tell the engine how it may schedule an Operator.
type Properties struct {
	// PreservesSize says that the output is as large as the records, so that the
	// output offset of every range is known in advance.
	PreservesSize bool
	// NeedsWholePartition says that every partition must be a single range.
	NeedsWholePartition bool
	// GroupKeyLength, if set, says that no group may span two ranges. It returns the length of the
	// prefix that the keys of a group share, or len(key) if key ends before that does.
	GroupKeyLength func(key []byte) int
}

// A PartitionWriter takes the output of one key range. It adds the header, the
// character encoding and the compression of the partition's file.
type PartitionWriter interface {
	io.Writer
	// Reserve returns a buffer of at least size bytes for the next output.
	Reserve(size int) ([]byte, error)
	// Advance marks the first size bytes of the last Reserve as written.
	Advance(size int)
}

package dataflow

import "context"

// A Sorter sorts frames for an Operator that needs a second order. It is stable, and spills as needed.
type Sorter interface {
	// Add copies a record, which is the concatenation of head and body, and its key.
	Add(key, head, body []byte) error
	// ReadSorted calls consume with complete frames, in order. They are valid until it returns.
	ReadSorted(consume func(frames []byte) error) error
	Close()
}

// A SorterFactory returns an empty Sorter. All share one memory region, so it waits until the last one is closed.
type SorterFactory func(context.Context) Sorter

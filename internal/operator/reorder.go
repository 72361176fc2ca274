package operator

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/shuffle"
)

// PositionSize is the size of the position that follows each record if the input order is kept.
const PositionSize = 12

// A Reorder describes the second sort, of the records that the other operations keep.
type Reorder struct {
	// Seed shuffles them. If it is nil, they are sorted by their positions.
	Seed *uint64
	// Terminator, if set, says that a frame has only the position, and that the record is the key and this.
	Terminator []byte
	NewSorter  dataflow.SorterFactory
}

// reorderOperator sorts a partition again for the next operator.
type reorderOperator struct {
	config *Config
	next   dataflow.Operator
}

func (reorderOperator) Properties() dataflow.Properties {
	return dataflow.Properties{NeedsWholePartition: true}
}

func (o reorderOperator) ProcessRange(
	ctx context.Context, partition int, input dataflow.SortedStream, dst dataflow.PartitionWriter,
) error {
	sorter := o.config.Reorder.NewSorter(ctx)
	defer sorter.Close()
	addRecord := o.newAdder(sorter)
	err := dataflow.ForEachBatch(ctx, input, func(records kernel.Records) (err error) {
		for i := 0; i < len(records.Entries) && err == nil; i++ {
			err = addRecord(records.At(i))
		}
		return err
	})
	if err != nil {
		return err
	}
	sorted := newFrameStream(sorter)
	defer sorted.stop()
	return o.next.ProcessRange(ctx, partition, sorted, dst)
}

// newAdder returns a function that adds an encoded record to sorter, under its new key.
func (o reorderOperator) newAdder(sorter dataflow.Sorter) func(encoded []byte) error {
	reorder := o.config.Reorder
	if reorder.Seed != nil {
		permutation := shuffle.NewPermutation(*reorder.Seed)
		var key []byte
		var ordinal uint64
		return func(encoded []byte) error {
			key = permutation.AppendKey(key[:0], ordinal)
			ordinal++
			return sorter.Add(key, nil, o.config.Layout.Record(encoded))
		}
	}
	return func(encoded []byte) error {
		key, record := kernel.SplitFrame(encoded)
		if reorder.Terminator != nil {
			return sorter.Add(record, key, reorder.Terminator)
		}
		end := len(record) - PositionSize
		return sorter.Add(record[end:], nil, record[:end])
	}
}

// frameStreamBatchSize is the maximum number of records in a batch of a frameStream.
const frameStreamBatchSize = 2048

// A frameStream is the SortedStream of a Sorter's result.
type frameStream struct {
	readFrames func() ([]byte, error, bool)
	stop       func()
	unread     []byte
	entries    []kernel.Entry
}

func newFrameStream(sorter dataflow.Sorter) *frameStream {
	s := &frameStream{entries: make([]kernel.Entry, frameStreamBatchSize)}
	s.readFrames, s.stop = iter.Pull2(func(yield func([]byte, error) bool) {
		errStopped := errors.New("the reader has stopped")
		err := sorter.ReadSorted(func(frames []byte) error {
			if !yield(frames, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	})
	return s
}

func (s *frameStream) ReadBatch(context.Context) (kernel.Records, error) {
	for len(s.unread) == 0 {
		frames, err, ok := s.readFrames()
		if !ok {
			err = io.EOF
		}
		if err != nil {
			return kernel.Records{}, err
		}
		s.unread = frames
	}
	layout := kernel.Layout{Kind: kernel.Framed}
	data := s.unread
	count, end := layout.Scan(s.entries, data, 0, len(data))
	s.unread = data[end:]
	return kernel.Records{Data: data, Entries: s.entries[:count]}, nil
}

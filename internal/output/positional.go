package output

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/sink"
)

// A positionalOutput writes every range directly to its offset in its partition's file.
type positionalOutput struct {
	config Config
	group  *errgroup.Group
	sizes  []int64

	mu   sync.Mutex
	open map[int]*openPartition
}

type openPartition struct {
	// created is closed once the first range has set file and baseOffset.
	created chan struct{}
	file    *sink.File
	// baseOffset is the KeyRange.Offset that corresponds to the start of the file.
	baseOffset int64
	// rangeCount is 0 until the last range has ended.
	rangeCount, endedCount int
}

func (o *positionalOutput) findPartition(partition int) *openPartition {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.open[partition] == nil {
		o.open[partition] = &openPartition{created: make(chan struct{})}
	}
	return o.open[partition]
}

func (o *positionalOutput) BeginRange(ctx context.Context, keyRange dataflow.KeyRange, w *sink.Writer) (err error) {
	p := o.findPartition(keyRange.Partition)
	if keyRange.Index == 0 {
		if p.file, err = o.config.createFile(o.group, o.config.FileName(keyRange.Partition)); err != nil {
			return err
		}
		p.baseOffset = keyRange.Offset - int64(len(o.config.Header))
		close(p.created)
		w.Begin(p.file, 0)
		_, err = w.Write(o.config.Header)
		return err
	}
	select {
	case <-p.created:
		w.Begin(p.file, keyRange.Offset-p.baseOffset)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (o *positionalOutput) EndRange(keyRange dataflow.KeyRange, w *sink.Writer) error {
	w.Flush()
	o.mu.Lock()
	p := o.open[keyRange.Partition]
	if keyRange.IsLast {
		p.rangeCount = keyRange.Index + 1
		o.sizes[keyRange.Partition] = w.Offset()
	}
	p.endedCount++
	isComplete := p.endedCount == p.rangeCount
	if isComplete {
		delete(o.open, keyRange.Partition)
	}
	o.mu.Unlock()
	if isComplete {
		return p.file.Close()
	}
	return nil
}

func (*positionalOutput) WritePending(context.Context) error { return nil }

func (o *positionalOutput) PartitionSizes() []int64 { return o.sizes }

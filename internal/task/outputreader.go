package task

import (
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// An outputQueue is task outputs, each with its position in the output of the job.
type outputQueue struct {
	files        []*workdir.TaskOutput
	ranges       []dataflow.KeyRange
	claimedCount atomic.Int64
}

// newOutputQueue returns the queue for partitions, each of which lists its task outputs in order.
func newOutputQueue(partitions [][]workdir.TaskOutput) *outputQueue {
	q := new(outputQueue)
	var offset int64
	for partition, files := range partitions {
		for i := range files {
			q.files = append(q.files, &files[i])
			q.ranges = append(q.ranges, dataflow.KeyRange{
				Partition: partition, Index: i, IsLast: i == len(files)-1, Offset: offset,
			})
			offset += files[i].Size
		}
	}
	return q
}

// An outputReader is a dataflow.RangeStream of task outputs, whose checksums it
// verifies. It does not parse them: a batch is one "record" of raw bytes.
type outputReader struct {
	dir      *workdir.Directory
	queue    *outputQueue
	buffer   []byte
	progress *atomic.Int64

	file   *workdir.TaskOutput
	offset int64
	hash   sequentialHash
}

func (r *outputReader) NextRange(context.Context) (dataflow.KeyRange, error) {
	index := int(r.queue.claimedCount.Add(1)) - 1
	if index >= len(r.queue.files) {
		return dataflow.KeyRange{}, io.EOF
	}
	r.file = r.queue.files[index]
	r.offset = 0
	r.hash = newOutputHash(r.file)
	return r.queue.ranges[index], nil
}

func (r *outputReader) ReadBatch(ctx context.Context) (kernel.Records, error) {
	if ctx.Err() != nil {
		return kernel.Records{}, context.Cause(ctx)
	}
	if r.offset == r.file.Size {
		return kernel.Records{}, r.verifyFile()
	}
	reader := r.dir.NewReader(r.file.File, true)
	alignment := r.dir.FS.Alignment()
	readSize := resource.MaxChunkUnits * alignment
	readOffset := budget.RoundDown(r.file.Offset+r.offset, alignment)
	paddingSize := int(r.file.Offset + r.offset - readOffset)
	size := int(min(int64(len(r.buffer)), r.file.Offset+r.file.Size-readOffset))
	reads := slices.Collect(slices.Chunk(r.buffer[:budget.RoundUp(size, alignment)], readSize))
	endWait := metrics.BeginReadWait(ctx)
	err := storage.RunRequests(r.dir.FS, reader.Path, len(reads), func(i int) error {
		start := i * readSize
		return run.ReadAtLeast(reader, reads[i], readOffset+int64(start), min(len(reads[i]), size-start))
	})
	endWait()
	if err != nil {
		return kernel.Records{}, err
	}
	data := r.buffer[paddingSize:size]
	_, _ = r.hash.Write(data)
	r.offset += int64(len(data))
	r.progress.Add(int64(len(data)))
	return kernel.Records{Data: data, Entries: []kernel.Entry{{Len: uint32(len(data))}}}, nil
}

// verifyFile returns io.EOF if the file, which has been read, is as its task wrote it.
func (r *outputReader) verifyFile() error {
	info, err := r.dir.FS.Stat(r.dir.Join(r.file.File))
	switch {
	case err != nil:
		return err
	case r.hash.Sum64() != r.file.Hash || info.Size != r.file.Size && !r.file.IsShared():
		return run.NewCorruptionError(r.file.File + " fails its checksum")
	}
	return io.EOF
}

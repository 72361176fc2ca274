package gensort

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"lukechampine.com/uint128"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/sink"
	"github.com/terasort/terasort/internal/storage"
)

// A Job specifies the records to generate and their destination.
type Job struct {
	Kind
	First uint128.Uint128
	Count int64
	// Parts is the number of files, if the target is a directory.
	Parts    int
	Target   commit.Target
	Workers  int
	Checksum bool
	// Progress counts the bytes generated.
	Progress *atomic.Int64
}

const (
	// A batch of records is a whole number of disk blocks: about 4 MB.
	batchRecords    = 40 << 10
	batchSize       = batchRecords * Size
	chunksPerWorker = 4
	// WorkerMemory is the size of one worker's buffers.
	WorkerMemory = chunksPerWorker * batchSize
)

// ComputePartStart returns the index of the first record of a part, if count records
// are divided into parts files as Hadoop divides them.
func ComputePartStart(count int64, part, parts int) int64 {
	product := uint128.From64(uint64(count)).Mul64(uint64(part))
	return int64(product.Add64(uint64(parts - 1)).Div64(uint64(parts)).Lo)
}

// A batch is a range of records and their offset in the output.
type batch struct {
	first, count int64
	dst          sink.Destination
	offset       int64
	done         func() error
}

// Generate writes the job's records and returns their checksum, if Job.Checksum is set.
func Generate(ctx context.Context, fsys storage.FS, job Job) (sum uint128.Uint128, err error) {
	out, err := job.beginOutput(ctx, fsys)
	if err != nil {
		return sum, err
	}
	defer out.Discard()
	if sum, err = job.writeRecords(ctx, out, fsys.Alignment()); err != nil {
		return sum, err
	}
	return sum, out.Commit()
}

func (job *Job) beginOutput(ctx context.Context, fsys storage.FS) (*commit.Output, error) {
	out, err := commit.Begin(ctx, fsys, job.Target)
	if err != nil {
		return nil, err
	}
	if err := out.CheckFileSize(ComputePartStart(job.Count, 1, max(1, job.Parts)) * Size); err != nil {
		out.Discard()
		return nil, err
	}
	if volume, err := fsys.Volume(out.Dir()); err == nil && out.Dir() != "" && volume.Free < job.Count*Size {
		defer out.Discard()
		return nil, &fault.SpaceError{Dir: out.Dir(), What: "the output", Need: job.Count * Size, Free: volume.Free}
	}
	return out, nil
}

func (job *Job) writeRecords(ctx context.Context, out *commit.Output, alignment int) (sum uint128.Uint128, _ error) {
	workers := int(min(int64(job.Workers), job.Count/batchRecords+1, max(1, budget.MaxArenaSize()/WorkerMemory)))
	arena, err := budget.Reserve(workers * WorkerMemory)
	if err != nil {
		return sum, err
	}
	defer arena.Close()
	if job.Count > batchRecords {
		arena.UseHugePages()
	}

	var mu sync.Mutex
	mem := arena.Region()
	batches := make(chan batch)
	group, groupCtx := errgroup.WithContext(ctx)
	pool := metrics.FromContext(ctx).StartWorkers(workers)
	for range workers {
		w := sink.NewWriter(groupCtx, mem.Take(WorkerMemory, 1), batchSize)
		group.Go(func() error {
			defer pool.Remove(1)
			workerSum, err := job.generateBatches(batches, w)
			mu.Lock()
			defer mu.Unlock()
			sum = sum.AddWrap(workerSum)
			return err
		})
	}
	group.Go(func() error {
		defer close(batches)
		return job.dispatchBatches(groupCtx, group, out, alignment, batches)
	})
	if err := group.Wait(); err != nil {
		return sum, err
	}
	return sum, context.Cause(ctx)
}

func (job *Job) generateBatches(batches <-chan batch, w *sink.Writer) (sum uint128.Uint128, err error) {
	for b := range batches {
		w.Begin(b.dst, b.offset)
		buffer, err := w.Reserve(batchSize)
		if err != nil {
			return sum, err
		}
		// In chunks, so that the records are still in the CPU cache for the checksum.
		for index := int64(0); index < b.count; index += 2048 {
			records := buffer[index*Size : min(index+2048, b.count)*Size]
			job.Fill(records, job.First.AddWrap64(uint64(b.first+index)))
			if job.Checksum {
				sum = sum.AddWrap(Checksum(records, Size))
			}
		}
		w.Advance(int(b.count) * Size)
		w.Flush()
		job.Progress.Add(b.count * Size)
		if err := b.done(); err != nil {
			return sum, err
		}
	}
	return sum, nil
}

// dispatchBatches divides the output into batches, at least one for each part.
func (job *Job) dispatchBatches(
	ctx context.Context, group *errgroup.Group, out *commit.Output, alignment int, batches chan<- batch,
) error {
	reorderBuffer := sink.NewReorderBuffer(chunksPerWorker)
	if out.Stream() != nil {
		stream := metrics.FromContext(ctx).TrackWrites(out.Stream())
		group.Go(func() error { return reorderBuffer.WriteStream(ctx, 0, stream) })
	}
	parts := max(1, job.Parts)
	for part := range parts {
		start := ComputePartStart(job.Count, part, parts)
		end := ComputePartStart(job.Count, part+1, parts)
		var file *sink.File
		if out.Stream() == nil {
			f, done, err := out.Create(commit.PartName('m', part))
			if err != nil {
				return err
			}
			file = sink.NewFile(group, f, alignment, (end-start)*Size, done)
			file.Preallocate((end - start) * Size)
		}
		for index := start; index == start || index < end; index += batchRecords {
			isLast := index+batchRecords >= end
			b := batch{first: index, count: min(batchRecords, end-index), offset: (index - start) * Size}
			if file == nil {
				section := reorderBuffer.Section(0, int(index/batchRecords))
				b.dst = section
				b.done = func() error {
					section.Close(isLast)
					return nil
				}
			} else {
				b.dst = file
				b.done = file.Close
				if !isLast {
					file.Retain()
				}
			}
			select {
			case batches <- b:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

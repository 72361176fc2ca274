package task

import (
	"context"
	"io"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/reduce"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// writePartitions adopts the files that are complete partitions, and concatenates
// the other task outputs. It returns the size of each partition.
func (c *commitAttempt) writePartitions(ctx context.Context, expectedSize int64) ([]int64, error) {
	w := c.workspace
	w.ExpectUsage(expectedSize)
	config := w.NewOutputConfig(c.endpoints.Output, expectedSize)
	if config.Layout != nil {
		return c.divideTaskOutputs(ctx, config)
	}
	config.Header = nil // the first task output of each partition has it
	var toConcatenate, toCopy []int
	for partition, files := range c.taskOutputs {
		switch isAdopted, err := c.adoptFile(ctx, config.FileName(partition), files); {
		case err != nil:
			return nil, err
		case isAdopted:
		case files[0].IsPartitionFile:
			toCopy = append(toCopy, partition)
		default:
			toConcatenate = append(toConcatenate, partition)
		}
	}
	// The runs stay if the user can modify a task output through a link.
	if len(toConcatenate)+len(toCopy) == len(c.taskOutputs) && !c.isRetry {
		if err := c.dir.Remove(workdir.RunFiles); err != nil { // frees space for the copies
			return nil, err
		}
	}
	sizes := c.listPartitionSizes()
	writtenSizes, err := c.copyPartitions(ctx, config, toConcatenate)
	if err != nil {
		return nil, err
	}
	for i, partition := range toConcatenate {
		sizes[partition] = writtenSizes[i]
	}
	copyConfig := config // the files are converted and compressed already
	copyConfig.PartitionName = config.FileName
	copyConfig.Compression = codec.None
	copyConfig.Encoding = ""
	copyConfig.NewEncoder = nil
	_, err = c.copyPartitions(ctx, copyConfig, toCopy)
	return sizes, err
}

// divideTaskOutputs writes the files of a layout. Only their digest can identify those later.
func (c *commitAttempt) divideTaskOutputs(ctx context.Context, config output.Config) ([]int64, error) {
	files := newChecksumTarget(config.Target)
	if !storage.IsURL(c.plan.Request.Output) {
		config.Target = files
	}
	sizes, err := c.copyPartitions(ctx, config, []int{0})
	c.digest = computeDigest(files.listChecksums(&config))
	return sizes, err
}

// listPartitionSizes returns the sizes before any conversion.
func (c *commitAttempt) listPartitionSizes() []int64 {
	sizes := make([]int64, len(c.taskOutputs))
	for partition, files := range c.taskOutputs {
		for i := range files {
			if files[i].IsPartitionFile {
				sizes[partition] = files[i].UncompressedSize
			} else {
				sizes[partition] += files[i].Size
			}
		}
	}
	return sizes
}

// adoptFile makes the task outputs of a partition part of the output without copying them, if that is possible.
func (c *commitAttempt) adoptFile(ctx context.Context, name string, files []workdir.TaskOutput) (bool, error) {
	file, isComplete := c.findCompleteFile(files)
	if !isComplete {
		return false, nil
	}
	file.Path = c.dir.Join(file.File)
	isUnchanged := file.PendingUpload != nil
	if !isUnchanged { // this saves one machine from reading what the whole cluster wrote
		info, err := c.dir.FS.Stat(file.Path) // before a link changes its version
		if file.IsShared() && (err != nil || info.Size != file.Size) {
			return false, nil //nolint:nilerr // the copy reports it
		}
		if c.isLinkedElsewhere(name, info) {
			return false, nil
		}
		isUnchanged = err == nil && info.Size == file.Size && c.isVerified(&file, info)
	}
	if !c.endpoints.Output.Adopt(name, file.Part) {
		return false, nil
	}
	if !c.workspace.Config.IsPartitioned() {
		c.linkDigest = computeDigest([]fileChecksum{{size: file.Size, crc: uint32(file.Hash)}})
	}
	if isUnchanged {
		c.workspace.Config.Tracker.Done.Add(file.Size)
		return true, nil
	}
	return true, c.readTaskOutputs(ctx, files, io.Discard) // verifies their checksums
}

// findCompleteFile describes the file that is exactly the partition of files, if there is one.
func (c *commitAttempt) findCompleteFile(files []workdir.TaskOutput) (complete workdir.TaskOutput, found bool) {
	if files[0].IsPartitionFile {
		return files[0], true
	}
	complete = workdir.TaskOutput{File: files[0].File, HasCRC: true}
	for i := range files {
		if !files[i].IsShared() || files[i].File != complete.File || files[i].Offset != complete.Size {
			return complete, false
		}
		complete.Size += files[i].Size
		complete.Hash ^= files[i].Hash
	}
	return complete, !convertsOutput(&c.workspace.Config)
}

// copyPartitions copies the task outputs of some partitions in parallel, and returns their sizes.
func (c *commitAttempt) copyPartitions(ctx context.Context, config output.Config, partitions []int) ([]int64, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	var selected [][]workdir.TaskOutput
	for _, partition := range partitions {
		selected = append(selected, c.taskOutputs[partition])
	}
	queue := newOutputQueue(selected)
	namePartition := config.PartitionName
	config.PartitionName = func(i int) string { return namePartition(partitions[i]) }
	config.ExpectedSize = config.ExpectedSize / int64(config.PartitionCount) * int64(len(partitions))
	config.PartitionCount = len(partitions)

	w := c.workspace
	identity := operator.New(operator.Config{
		Layout: kernel.Layout{Kind: kernel.Fixed}, Counters: new(metrics.Counters),
	})
	readerCount := min(w.Budget.Workers, len(queue.files))
	plan := output.NewPlan(config, identity.Properties(), readerCount)
	chunkSize := w.Budget.ChunkSize(len(w.Memory), readerCount, resource.BlockSizes{})
	memory := w.Memory
	reduceConfig := reduce.Config{
		Operator: identity, Output: plan, ChunkSize: chunkSize, Abort: w.Config.Abort,
		Memory: memory.Take(reduce.ComputeMemorySize(plan, readerCount, chunkSize), w.Budget.Alignment),
	}
	// A remote buffer is filled by concurrent requests. With ordered writes, only one reader is active.
	chunkCount := storage.RequestLimit(c.dir.FS, c.dir.Path)
	if !plan.IsOrdered() {
		chunkCount /= readerCount
	}
	bufferSize := min(max(1, chunkCount)*chunkSize, budget.RoundDown(len(memory)/readerCount, w.Budget.Alignment))
	for range readerCount {
		reduceConfig.Streams = append(reduceConfig.Streams, c.newOutputReader(queue, memory.Take(bufferSize, 1)))
	}
	return reduce.Run(ctx, reduceConfig)
}

func (c *commitAttempt) newOutputReader(queue *outputQueue, buffer []byte) *outputReader {
	return &outputReader{dir: c.dir, queue: queue, buffer: buffer, progress: c.workspace.Config.Tracker.Done}
}

// readTaskOutputs writes files to w, one after another.
func (c *commitAttempt) readTaskOutputs(ctx context.Context, files []workdir.TaskOutput, w io.Writer) error {
	memory := c.workspace.Memory
	buffer := memory[:c.workspace.Budget.ChunkSize(len(memory), 1, resource.BlockSizes{})]
	reader := c.newOutputReader(newOutputQueue([][]workdir.TaskOutput{files}), buffer)
	return dataflow.ForEachBatch(ctx, dataflow.Concatenate(reader), func(batch kernel.Records) error {
		_, err := w.Write(batch.Entries[0].Bytes(batch.Data))
		return err
	})
}

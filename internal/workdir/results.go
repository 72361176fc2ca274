package workdir

import (
	"slices"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
)

// TaskResult is what every task reports.
type TaskResult struct {
	Stats metrics.Stats `json:"Stats"`
	// RunRecordBalance counts the records that the task wrote to runs, less those that it read from runs.
	RunRecordBalance int64 `json:"Items"`
	// DroppedCount counts the duplicates that it removed.
	DroppedCount int64  `json:"Dropped"`
	ReadHash     uint64 `json:"ReadHash"`
	DroppedHash  uint64 `json:"DroppedHash"`
	WrittenHash  uint64 `json:"WrittenHash"`
}

// RunsResult is the result of a map or merge task.
type RunsResult struct {
	TaskResult
	Runs []StoredRun `json:"Runs"`
	// Ranges are what a map task of a draft has read. For other tasks, the job ID implies them.
	Ranges []source.ByteRange `json:"Ranges,omitempty"`
}

// A StoredRun is a run in a work directory.
type StoredRun struct {
	*run.Run
	// File is the name of the data and index files, without their extensions.
	File string `json:"File"`
}

// The extensions of the files of a StoredRun, and of a TaskOutput.
const (
	DataExtension   = ".runs"
	IndexExtension  = ".index"
	OutputExtension = ".part"
	// BatchExtension is for a directory with the partition files of a batch.
	BatchExtension = ".parts"
	// LockExtension follows the name of a shared file, for the lock of the process that appends to it.
	LockExtension = ".lock"
)

// AttachFiles points r to its files in d.
func (d *Directory) AttachFiles(r StoredRun) {
	r.Data = d.NewReader(r.File+DataExtension, true)
	r.Index = d.NewReader(r.File+IndexExtension, false)
	r.IsRemote = storage.IsURL(d.Path)
}

// ReduceResult is the result of a reduce task.
type ReduceResult struct {
	TaskResult
	TaskOutput
}

// BatchResult is the result of a batch of reduce tasks. It takes precedence over their own.
type BatchResult struct {
	TaskResult
	// Outputs has a partition file for each task, or else one byte range of a shared file.
	Outputs []TaskOutput `json:"Outputs"`
	// LockDomain is set if the writer of the shared file holds its lock, which is visible in that domain.
	LockDomain string `json:"LockDomain,omitempty"`
}

// A TaskOutput is the file that a reduce task adds to the output, or the byte
// range that a batch has appended to a shared file.
type TaskOutput struct {
	// File is its name in the work directory, unless it is a pending upload.
	File string `json:"File"`
	commit.Part
	// Offset is where the bytes start in a shared file.
	Offset int64 `json:"Offset,omitzero"`
	// HasCRC says that Hash is a positional CRC-32C instead of an XXH64, as in the output of a batch.
	HasCRC bool `json:"CRC,omitzero"`
	// Size, Hash and Version are those of the bytes as stored.
	Size    int64  `json:"Size"`
	Hash    uint64 `json:"Hash"`
	Version string `json:"Version"`
	// IsPartitionFile marks a complete file of an output directory, of UncompressedSize bytes.
	IsPartitionFile  bool  `json:"Whole"`
	UncompressedSize int64 `json:"PlainSize"`
}

// IsShared reports whether other batches may have bytes in the same file.
func (o *TaskOutput) IsShared() bool { return o.HasCRC && !o.IsPartitionFile }

// CommitStart marks a job whose output may have been published.
type CommitStart struct {
	ID string `json:"ID"`
	// Digest identifies the output if the commit has merged the runs itself, so that there are no task outputs.
	Digest string `json:"Digest,omitempty"`
}

// CommitResult marks a finished job.
type CommitResult struct {
	Stats metrics.Stats `json:"Stats"`
	// OutputVersion is the version of what it published.
	OutputVersion string `json:"Output"`
	// Digest identifies an output that is a hard link to a shared file, whose removal changes the version.
	Digest string `json:"Digest,omitempty"`
}

// A StageResult is the document that marks a map, merge or reduce task as finished.
type StageResult interface {
	RunsResult | ReduceResult | BatchResult
	findInvalidField() string
}

// LoadResults calls use with the results of some tasks of a stage, in the order
// of indexes. The tasks must be finished.
func (d *Directory) LoadResults[R StageResult](
	stage metrics.Stage, indexes []int, use func(index int, result *R) error,
) error {
	for batch := range slices.Chunk(indexes, 2*storage.RequestLimit(d.FS, d.Path)) {
		results := make([]*R, len(batch))
		err := storage.RunRequests(d.FS, d.Path, len(batch), func(i int) (err error) {
			if results[i], err = d.LoadResult[R](Task{stage, batch[i]}); err == nil && results[i] == nil {
				return fault.New(fault.ErrOptions,
					"%s task %d has not finished; run every %[1]s task first", stage, batch[i])
			}
			return err
		})
		for i := 0; i < len(batch) && err == nil; i++ {
			err = use(batch[i], results[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// LoadResult returns the validated result of a task, or nil if there is none.
func (d *Directory) LoadResult[R StageResult](task Task) (*R, error) {
	result := new(R)
	if found, err := d.Load(task.ResultName(), result); !found {
		return nil, err
	}
	if err := d.wrapInvalidField(task.ResultName(), (*result).findInvalidField()); err != nil {
		return nil, err
	}
	return result, nil
}

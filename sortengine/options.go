package sortengine

import (
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/sortengine/record"
	"github.com/terasort/terasort/sortengine/storage"

	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/spill"
)

// Options are the settings of a sort. The zero value works.
type Options struct {
	// Format says what a record is and how records are ordered. The default
	// is record.Lines{}.
	Format record.Format
	// Unique keeps only the first record of each key.
	Unique bool
	// Limit, unless 0, keeps only that many records from the start of the
	// result, without spilling if they fit in memory. See also NoRecords.
	Limit int64
	// Top, unless 0, keeps only that many records from the start of each group.
	// The format must have GroupBy keys.
	Top int64
	// Duplicates keeps only the groups of several records. Without GroupBy keys, a
	// group is the records with one key, and Unique then keeps the first of them.
	Duplicates bool
	// KeepOrder writes what Unique, Top and Duplicates keep in input order, within each partition.
	KeepOrder bool
	// Shuffle writes the records in a random order, which depends only on their number and
	// on Seed. If Seed is nil, the sort draws one, and returns it in Stats. With Unique, Top
	// or Duplicates, it shuffles their result, and allows no partitions.
	Shuffle bool
	Seed    *uint64
	// Rejects, if set, takes the records that cannot be parsed, which are then no error.
	Rejects Output

	// Reducers, if positive, makes the output a directory of that many
	// ordered partitions of about equal size.
	Reducers int
	// Splits, if not nil, makes the output a directory of partitions with these
	// split points, in text form. A key equal to one goes to the higher partition.
	Splits [][]byte

	// PartitionBy makes the output a directory with a subdirectory NAME=value for each value of
	// these columns, as in Apache Hive. The format must be CSV, JSONL or Parquet.
	PartitionBy []string
	// MaxFileSize, unless 0, makes the output a directory of files with at
	// most that many bytes each, as stored, unless one record is larger.
	MaxFileSize int64

	// Memory bounds all the sort's buffers, mapped input included, in bytes.
	// The default is half the cgroup's limit or a quarter of the available
	// memory, whichever is less.
	Memory int64
	// MaxRecord is the maximum size of a record. The default is a
	// sixteenth of Memory; more than a tenth may not fit. At most 128 MiB.
	MaxRecord int
	// Parallel is the maximum number of workers. The default is GOMAXPROCS. Large
	// sorts go faster if GOMAXPROCS is a few higher, to let I/O start promptly.
	Parallel int
	// TempDirs are the directories over which spill files are striped. The default
	// is the first of $TMPDIR, the output's directory, /var/tmp, /tmp and . that is on a disk.
	TempDirs []string
	// SpillCompression is None, S2 or Zstd. By default, spills are compressed
	// where that saves time, or space is short.
	SpillCompression Compression
	// InputCompression and OutputCompression are None, Gzip, Zstd, XZ, Bzip2 or
	// LZ4. By default, text inputs are recognized by their content and all else by
	// name, and other formats that are recognized, such as zip, are rejected.
	InputCompression, OutputCompression Compression
	// CompressionLevel is the level of a compressed output, on the scale of the
	// codec's own tool. 0 selects the default; see also LevelZero.
	CompressionLevel int

	// Recursive descends into subdirectories of an input.
	Recursive bool
	// Force allows the output to replace a file or an earlier job's directory.
	Force bool
	// NoSync skips syncing the output.
	NoSync bool
	// Verify proves by an order-independent hash that the records written
	// are the records read.
	Verify bool
	// WorkDir keeps the plan and the finished tasks, so that the same call
	// can resume after a crash. It needs inputs that are files.
	WorkDir string

	// Progress, if set, is called about ten times a second, never concurrently.
	Progress func(Progress)
	// Storage serves the paths that are URLs. Other paths are local files.
	Storage Storage
}

// A Storage is a backend for URLs, such as the one that package s3 provides.
type Storage = storage.Storage

// A Compression is a way of compressing spills, inputs or outputs.
type Compression = codec.Compression

// The compressions. Gzip is written as BGZF, which gunzip and tabix both read.
const (
	Auto  = codec.Auto
	None  = codec.None
	Gzip  = codec.Gzip
	Zstd  = codec.Zstd
	XZ    = codec.XZ
	Bzip2 = codec.Bzip2
	LZ4   = codec.LZ4
	S2    = spill.S2
)

// LevelZero is the CompressionLevel for level 0, which only xz has.
const LevelZero = codec.LevelZero

// NoRecords is the Limit that leaves only the header.
const NoRecords = pipeline.NoRecords

func (o Options) toConfig() pipeline.Config {
	config := pipeline.Config{
		Spec: pipeline.Spec{
			Format: o.Format, Unique: o.Unique, Limit: o.Limit, Reducers: o.Reducers, Splits: o.Splits,
			Top: o.Top, Duplicates: o.Duplicates, KeepOrder: o.KeepOrder, Shuffle: o.Shuffle, Seed: o.Seed,
			PartitionBy: o.PartitionBy, MaxFileSize: o.MaxFileSize,
			Recursive: o.Recursive, Verify: o.Verify, InputCompression: o.InputCompression,
			OutputCompression: o.OutputCompression, CompressionLevel: o.CompressionLevel,
		},
		Runtime: pipeline.Runtime{
			Memory: o.Memory, MaxRecord: o.MaxRecord, Parallel: o.Parallel, TempDirs: o.TempDirs,
			SpillCompression: o.SpillCompression, WorkDir: o.WorkDir, Force: o.Force, NoSync: o.NoSync,
			Storage: o.Storage,
		},
	}
	if o.Progress != nil {
		config.Progress = func(progress metrics.Progress) { o.Progress(Progress(progress)) }
	}
	return config
}

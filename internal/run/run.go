// Package run writes and reads runs: sequences of encoded records in key order.
//
// A run consists of contiguous blocks of complete records, and an index with one
// entry per block. Many runs share a data file and an index file. A block is stored
// compressed exactly when that makes it smaller. An index entry, little-endian:
//
//	0        8        16       20     24        28         32     40
//	| offset | before | stored | size | records | key size | hash | key … | checksum: 4 |
//
// offset is the block's offset in the run, before is the total size of the records
// in earlier blocks, and hash is the XXH3 of the block as stored. checksum is the
// low 32 bits of the XXH64 of the preceding bytes of the entry.
//
// The top two bits of records mark a block that is stored without its keys, and one
// that is also compressed. size is then that of the frames which a KeyRestorer makes of
// it, and the upper half of hash is that of the XXH3 of those frames.
//
// The key is a separator, as in a B-tree with suffix truncation. It is at most the
// block's first key, and greater than all keys in earlier blocks unless the first key
// is a duplicate of one. Most separators are a few bytes long, but long keys with long
// common prefixes can make the index as large as the data.
package run

import (
	"bytes"
	"io"
	"math"
	"slices"

	"github.com/terasort/terasort/internal/fault"
)

// A Run holds the location of a run and the sizes needed to plan reading it.
// Work directories store it as JSON, without the two files.
type Run struct {
	Data, Index io.ReaderAt `json:"-"`

	Offset       int64 `json:"Offset"`      // in Data
	Size         int64 `json:"Size"`        // in Data
	IndexOffset  int64 `json:"IndexOffset"` // in Index
	IndexSize    int64 `json:"IndexSize"`   // in Index
	RecordCount  int64 `json:"Items"`
	EncodedBytes int64 `json:"ItemBytes"`
	RecordBytes  int64 `json:"RecordBytes"`
	Codec        Codec `json:"Codec"`

	// The maximums over all blocks of Block.MemorySize, Block.RecordCount and the separator size.
	MaxBlockMemory  int `json:"MaxLoad"`
	MaxBlockRecords int `json:"MaxItems"`
	MaxKeySize      int `json:"MaxKey"`
	// MaxRecordSize is an upper bound on the size of an encoded record.
	MaxRecordSize int `json:"Longest"`

	// InputIndex is the input of the first records, by which new runs are ordered.
	InputIndex int `json:"-"`

	// SeekPoints are a sparse second-level index: entries at which a Cursor can start.
	SeekPoints []SeekPoint `json:"Fences,omitempty"`

	// IsRemote is set if each read is a request to an object store.
	IsRemote bool `json:"-"`
	// IsOverlaid says that most of the run is stored in the blocks of the output.
	IsOverlaid bool `json:"-"`
	// excludedIndexSize is the number of index bytes outside the range of RestrictToRange.
	excludedIndexSize int64
}

// maxBlockSize is the range of an index entry's size fields.
const maxBlockSize = math.MaxInt32

// IsValid reports whether the sizes of a run that was decoded from a file are
// consistent, and so safe to plan memory with.
func (r *Run) IsValid() bool {
	if min(r.Offset, r.Size, r.IndexOffset, r.IndexSize, r.RecordCount, r.EncodedBytes, r.RecordBytes) < 0 {
		return false
	}
	for _, size := range []int{r.MaxBlockMemory, r.MaxBlockRecords, r.MaxKeySize, r.MaxRecordSize} {
		if size < 0 || size > maxBlockSize {
			return false
		}
	}
	isOutsideIndex := func(f SeekPoint) bool { return f.Offset < 0 || f.Offset >= r.IndexSize }
	return r.Codec <= Zstd && r.RecordCount <= r.EncodedBytes && !slices.ContainsFunc(r.SeekPoints, isOutsideIndex)
}

// CountRecords returns the total number of records in runs.
func CountRecords(runs []*Run) (recordCount int64) {
	for _, r := range runs {
		recordCount += r.RecordCount
	}
	return recordCount
}

// A SeekPoint is an index entry's key and its offset in the run's index.
type SeekPoint struct {
	Key    []byte `json:"Key"`
	Offset int64  `json:"Offset"`
}

// RestrictToRange prepares a run for a reader of the keys from start up to end.
// A nil end is unbounded. It drops the seek points that such a reader does not need.
func (r *Run) RestrictToRange(start, end []byte) {
	if endIndex := r.countSeekPointsBelow(end); end != nil && endIndex < len(r.SeekPoints) {
		r.excludedIndexSize = r.IndexSize - r.SeekPoints[endIndex].Offset
	}
	lowerCount := r.countSeekPointsBelow(start)
	r.SeekPoints = slices.Clone(r.SeekPoints[max(lowerCount-1, 0):lowerCount])
	if lowerCount > 0 {
		r.excludedIndexSize += r.SeekPoints[0].Offset
	}
}

func (r *Run) countSeekPointsBelow(key []byte) int {
	n, _ := slices.BinarySearchFunc(r.SeekPoints, key, func(f SeekPoint, key []byte) int {
		return bytes.Compare(f.Key, key)
	})
	return n
}

// EstimateReadSize returns the approximate bytes of blocks and of index that a merge will read.
func (r *Run) EstimateReadSize() (size, indexSize int64) {
	if r.excludedIndexSize == 0 {
		return r.Size, r.IndexSize
	}
	indexSize = min(r.IndexSize, max(0, r.IndexSize-r.excludedIndexSize)+int64(EntryOverhead+r.MaxKeySize))
	return int64(float64(r.Size) * float64(indexSize) / float64(r.IndexSize)), indexSize
}

// A Block is an index entry without its key.
type Block struct {
	Offset, RecordBytesBefore     int64
	StoredSize, Size, RecordCount int
	Hash                          uint64
	// OmitsKeys marks a block of frames of which only the records are stored, and
	// CompressesRecords one whose records are also compressed.
	OmitsKeys, CompressesRecords bool
}

// MemorySize returns the memory that the block takes: as stored and as decoded.
func (b *Block) MemorySize() int {
	if b.StoredSize < b.Size {
		return b.StoredSize + b.Size
	}
	return b.Size
}

// NewCorruptionError returns a fault.ErrCorrupt for temporary data that differs from what was written.
func NewCorruptionError(detail string) error {
	return fault.New(fault.ErrCorrupt, "temporary data is corrupt (%s); check the disk and run again", detail)
}

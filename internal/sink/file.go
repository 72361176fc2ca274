package sink

import (
	"cmp"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/storage"
)

// minDirectUnits is the size from which a file bypasses the page cache, in
// multiples of the alignment: 8 MiB on a disk.
const minDirectUnits = 2048

// UsesDirectIO reports whether a local File of expectedSize bytes bypasses the page cache.
func UsesDirectIO(expectedSize int64, alignment int) bool {
	return expectedSize >= int64(alignment)*minDirectUnits
}

// A File is the Destination that writes chunks at their offsets, several at a
// time. An aligned block that two chunks share is assembled here and written once.
type File struct {
	file             storage.File
	group            *errgroup.Group
	alignment        int
	expectedSize     int64
	preallocatedSize int64

	referenceCount atomic.Int64
	onComplete     func() error

	mu            sync.Mutex
	partialBlocks map[int64]*partialBlock
	size          int64 // the end of the last chunk

	// Only writes beyond allocatedSize wait for allocationMu.
	allocationMu        sync.Mutex
	allocatedSize       atomic.Int64
	hasFailedAllocation bool
}

type partialBlock struct {
	data       []byte
	filledSize int
}

// NewFile returns a File that writes file on goroutines of group, and calls
// onComplete once it is closed and all chunks are written. expectedSize is an estimate.
func NewFile(
	group *errgroup.Group, file storage.File, alignment int, expectedSize int64, onComplete func() error,
) *File {
	upload, isUpload := file.(storage.Upload)
	if isUpload {
		upload.SetExpectedSize(expectedSize)
	}
	if !isUpload && UsesDirectIO(expectedSize, alignment) {
		file.Direct()
	} else {
		alignment = 1
	}
	f := &File{
		file: file, group: group, alignment: alignment, expectedSize: expectedSize, onComplete: onComplete,
		partialBlocks: map[int64]*partialBlock{},
	}
	f.Retain()
	return f
}

// Resume tells a new File that its first size bytes exist already.
func (f *File) Resume(size int64) {
	f.size = size
	f.allocatedSize.Store(size)
}

// Preallocate tells a new File that it may allocate size bytes in advance.
func (f *File) Preallocate(size int64) { f.preallocatedSize = size }

// Alignment implements Destination.
func (f *File) Alignment() int { return f.alignment }

// Retain keeps the File open until a matching Close.
func (f *File) Retain() { f.referenceCount.Add(1) }

// Put implements Destination.
func (f *File) Put(chunk Chunk) {
	f.Retain()
	chunk.monitor.BeginWrite()
	f.group.Go(func() error {
		defer chunk.monitor.EndWrite(len(chunk.Data))
		err := f.write(chunk.Data, chunk.Offset)
		// Finishing an upload waits for the network. Holding the chunk meanwhile
		// keeps its worker from starting an unbounded number of uploads.
		if _, isUpload := f.file.(storage.Upload); isUpload {
			defer chunk.Release()
		} else {
			chunk.Release()
		}
		if err != nil {
			return err
		}
		return f.Close()
	})
}

func (f *File) write(p []byte, offset int64) error {
	end := offset + int64(len(p))
	f.mu.Lock()
	f.size = max(f.size, end)
	f.mu.Unlock()
	if err := f.allocate(end); err != nil {
		return err
	}
	alignedStart := min(len(p), int(budget.RoundUp(offset, f.alignment)-offset))
	alignedEnd := alignedStart + budget.RoundDown(len(p)-alignedStart, f.alignment)
	if err := storage.WriteAll(f.file, p[alignedStart:alignedEnd], offset+int64(alignedStart)); err != nil {
		return err
	}
	if err := f.writeFragment(p[:alignedStart], offset); err != nil {
		return err
	}
	return f.writeFragment(p[alignedEnd:], offset+int64(alignedEnd))
}

// writeFragment adds p to its block, and writes the block if that completes it.
func (f *File) writeFragment(p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	blockOffset := budget.RoundDown(offset, f.alignment)
	f.mu.Lock()
	block := f.partialBlocks[blockOffset]
	if block == nil {
		// Go aligns an allocation of a power of two, up to 8 KiB, to its size.
		block = &partialBlock{data: make([]byte, f.alignment)}
		f.partialBlocks[blockOffset] = block
	}
	block.filledSize += copy(block.data[offset-blockOffset:], p)
	isComplete := block.filledSize == f.alignment
	if isComplete {
		delete(f.partialBlocks, blockOffset)
	}
	f.mu.Unlock()
	if !isComplete {
		return nil
	}
	return storage.WriteAll(f.file, block.data, blockOffset)
}

// allocate extends the file beyond end, because direct writes run in parallel
// only inside the file. Each allocation waits for the writes in progress. Still,
// it adds little unless Preallocate allows more: the spills free their space only
// at the rate at which the output needs it.
func (f *File) allocate(end int64) error {
	if f.alignment == 1 || end <= f.allocatedSize.Load() {
		return nil
	}
	f.allocationMu.Lock()
	defer f.allocationMu.Unlock()
	oldSize := f.allocatedSize.Load()
	if end <= oldSize {
		return nil
	}
	extra := min(f.expectedSize/64, int64(f.alignment)<<16)
	if end <= f.expectedSize {
		extra = min(extra, f.expectedSize-end)
	}
	extra = max(extra, min(f.preallocatedSize-end, int64(f.alignment)<<20))
	newSize := budget.RoundUp(end+extra, f.alignment)
	defer f.allocatedSize.Store(newSize)
	if !f.hasFailedAllocation && f.file.Allocate(oldSize, newSize-oldSize) == nil {
		return nil
	}
	// If the disk is really full, the write reports that. The first truncation
	// frees what the failed call allocated.
	f.hasFailedAllocation = true
	return cmp.Or(f.file.Truncate(oldSize), f.file.Truncate(newSize))
}

// Close releases one reference. The last writes the partial blocks and calls onComplete.
func (f *File) Close() error {
	if f.referenceCount.Add(-1) > 0 {
		return nil
	}
	for offset, block := range f.partialBlocks {
		if err := storage.WriteAll(f.file, block.data, offset); err != nil {
			return err
		}
	}
	if f.alignment > 1 { // the file may have been allocated beyond its size
		if err := f.file.Truncate(f.size); err != nil {
			return err
		}
	}
	return f.onComplete()
}

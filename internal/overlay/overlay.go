// Package overlay stores spills in the disk blocks that the output will occupy.
// The output then overwrites them, so they are neither allocated nor freed twice;
// on a disk that discards freed blocks, freeing takes longer than writing.
//
// The output files are divided into slots, and the spill files into extents of the
// same size. The merge reads all runs at about the same relative rate, so an extent
// that ends at some fraction of its run gets a slot just after that fraction of the output:
//
//	run A   | A1 | A2 | A3 | A4 |
//	run B   | B1 | B2 | B3 | B4 |
//	output  |    |    | A1 | B1 | A2 | B2 | A3 | B3 |
//
// An extent without a slot, such as A4, is stored in its spill file. So is one that is
// still needed when the output reaches its slot, which makes any placement correct.
package overlay

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/storage"
)

const (
	// minExtentUnits is the smallest efficient write, in multiples of the alignment: 256 KiB on a disk.
	minExtentUnits = 64
	// A run has targetExtentCount extents if possible. The first and the last get no slots,
	// so fewer than minExtentCount are not worth placing.
	targetExtentCount, minExtentCount = 32, 8
	// leadFraction is the share of the output by which an extent is read before its slot is
	// written. It allows for runs that differ, and for reducers that overtake each other.
	leadFraction = 1. / 32
)

// A CreateFunc creates an output file. onComplete syncs and closes it.
type CreateFunc func(name string) (file storage.File, onComplete func() error, err error)

// Config describes the output.
type Config struct {
	Create CreateFunc
	// FileNames are the files in key order, each of which gets about FileSize bytes.
	FileNames []string
	FileSize  int64
	Alignment int
	// MaxSlotCount bounds the heap, at about 64 bytes per slot.
	MaxSlotCount int
}

// An Overlay assigns the slots of an output to extents. It is safe for concurrent use.
type Overlay struct {
	config       Config
	extentSize   int64
	slotsPerFile int
	distribution distribution

	mu sync.Mutex
	// files and slots are nil until the first extent is placed.
	files []*outputFile
	slots []slot
	// isAssigned marks the slots that have ever had an extent, or that could not be allocated.
	isAssigned []bool

	copyMu     sync.Mutex
	copyBuffer []byte
}

// A slot is a range of an output file. Its lock is shared for I/O, and exclusive for a change of owner.
type slot struct {
	mu     sync.RWMutex
	owner  *SpillFile // nil if the slot is free for the output
	extent int64
}

// New returns an Overlay for runs of about runSize bytes, or nil if those are too small.
func New(config Config, runSize int) *Overlay {
	totalSize := config.FileSize * int64(len(config.FileNames))
	extentSize := budget.RoundUp(max(
		int64(runSize/targetExtentCount),
		int64(minExtentUnits*config.Alignment),
		totalSize/int64(max(1, config.MaxSlotCount)),
	), config.Alignment)
	if extentSize*minExtentCount > min(int64(runSize), config.FileSize) {
		return nil
	}
	return &Overlay{config: config, extentSize: extentSize, slotsPerFile: int(config.FileSize / extentSize)}
}

// allocateFiles creates the output files. o.mu must be held.
func (o *Overlay) allocateFiles() error {
	o.slots = make([]slot, o.slotsPerFile*len(o.config.FileNames))
	for i, name := range o.config.FileNames {
		file, onComplete, err := o.config.Create(name)
		if err != nil {
			return err
		}
		file.Direct()
		output := &outputFile{File: file, overlay: o, firstSlot: i * o.slotsPerFile, onComplete: onComplete}
		o.files = append(o.files, output)
		size := int64(o.slotsPerFile) * o.extentSize
		isAllocated := file.Allocate(0, size) == nil // a sparse file would be fragmented
		if isAllocated {
			output.allocatedSize = size
		} else if err := file.Truncate(0); err != nil {
			return err
		}
		o.isAssigned = append(o.isAssigned, slices.Repeat([]bool{!isAllocated}, o.slotsPerFile)...)
	}
	return nil
}

// assignSlot returns the index of the first free slot that is written after
// fraction of the output has been read, or -1.
func (o *Overlay) assignSlot(fraction float64, owner *SpillFile, extent int64) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.slots == nil {
		if err := o.allocateFiles(); err != nil {
			return -1, err
		}
	}
	first := min(int((fraction+leadFraction)*float64(len(o.slots)))+1, len(o.isAssigned))
	distance := slices.Index(o.isAssigned[first:], false)
	if distance < 0 {
		return -1, nil
	}
	index := first + distance
	o.isAssigned[index] = true
	o.slots[index].owner = owner
	o.slots[index].extent = extent
	return index, nil
}

// locateSlot returns the file of a slot, and its offset there.
func (o *Overlay) locateSlot(index int) (storage.File, int64) {
	return o.files[index/o.slotsPerFile].File, int64(index%o.slotsPerFile) * o.extentSize
}

// evictSlot moves the extent of a slot, if it has one, to its spill file.
func (o *Overlay) evictSlot(index int) error {
	s := &o.slots[index]
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owner == nil {
		return nil
	}
	o.copyMu.Lock()
	defer o.copyMu.Unlock()
	if o.copyBuffer == nil { // Go aligns an allocation of a power of two, up to 8 KiB, to its size
		o.copyBuffer = make([]byte, minExtentUnits*o.config.Alignment)
	}
	file, slotOffset := o.locateSlot(index)
	for copied := int64(0); copied < o.extentSize; copied += int64(len(o.copyBuffer)) {
		buffer := o.copyBuffer[:min(int64(len(o.copyBuffer)), o.extentSize-copied)]
		if err := storage.ReadAtLeast(file, buffer, slotOffset+copied, len(buffer)); err != nil {
			return err
		}
		if err := storage.WriteAll(s.owner.File, buffer, s.extent*o.extentSize+copied); err != nil {
			return err
		}
	}
	s.owner = nil
	return nil
}

// IsInUse reports whether the output files exist already, and so must be opened with Create.
// It may be called on a nil Overlay, and not while extents are placed.
func (o *Overlay) IsInUse() bool { return o != nil && o.files != nil }

// GetPlannedSize returns the size of all output files together, as Config states it.
func (o *Overlay) GetPlannedSize() int64 { return o.config.FileSize * int64(len(o.config.FileNames)) }

// CheckTruncated fails if a finished output file was not truncated, and so may end with spills.
// It may be called on a nil Overlay.
func (o *Overlay) CheckTruncated() error {
	for i := 0; o.IsInUse() && i < len(o.files); i++ {
		if !o.files[i].isTruncated.Load() {
			return fmt.Errorf("internal error: the output file %q was not truncated", o.config.FileNames[i])
		}
	}
	return nil
}

// Create replaces Config.Create. Each file must be written with direct I/O, and then truncated to its size.
func (o *Overlay) Create(name string) (file storage.File, onComplete func() error, err error) {
	index := slices.Index(o.config.FileNames, name)
	if index < 0 {
		return nil, nil, fmt.Errorf("creating the unplanned output file %q: %w", name, errors.ErrUnsupported)
	}
	return o.files[index], o.files[index].onComplete, nil
}

// An outputFile evicts the extents that a write or a truncation would destroy.
type outputFile struct {
	storage.File
	overlay       *Overlay
	firstSlot     int
	allocatedSize int64
	onComplete    func() error
	isTruncated   atomic.Bool
}

// evictRange evicts the slots that overlap the bytes from start up to end.
func (f *outputFile) evictRange(start, end int64) error {
	o := f.overlay
	for i := start / o.extentSize; i*o.extentSize < min(end, f.allocatedSize); i++ {
		if err := o.evictSlot(f.firstSlot + int(i)); err != nil {
			return err
		}
	}
	return nil
}

func (f *outputFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.evictRange(offset, offset+int64(len(p))); err != nil {
		return 0, err
	}
	return f.File.WriteAt(p, offset)
}

func (f *outputFile) Truncate(size int64) error {
	if err := f.evictRange(size, f.allocatedSize); err != nil {
		return err
	}
	f.isTruncated.Store(true)
	return f.File.Truncate(size)
}

// Allocate skips a range that is allocated, since the call waits for all writes in progress.
func (f *outputFile) Allocate(offset, length int64) error {
	if offset+length <= f.allocatedSize {
		return nil
	}
	return f.File.Allocate(offset, length)
}

package overlay

import (
	"sync"

	"github.com/terasort/terasort/internal/storage"
)

// A SpillFile is a file whose placed extents are in the slots of an Overlay. The
// underlying file has holes there.
type SpillFile struct {
	storage.File
	overlay  *Overlay
	isDirect bool

	mu sync.Mutex
	// slotIndexes has the slot that each placed extent got, whether or not it is still there.
	slotIndexes map[int64]int
}

// WrapSpillFile returns a SpillFile on an empty file. Call ReleaseAll before closing that.
func (o *Overlay) WrapSpillFile(file storage.File) *SpillFile {
	return &SpillFile{File: file, overlay: o, slotIndexes: map[int64]int{}}
}

// Direct implements storage.File. Only then are extents placed, since the output needs aligned I/O.
func (f *SpillFile) Direct() {
	f.isDirect = true
	f.File.Direct()
}

// AssignSlots gives slots to the extents that start at an offset from start up to end, before anything is
// written to them. They belong to a run at runOffset that will have about runSize bytes.
func (f *SpillFile) AssignSlots(start, end, runOffset int64, runSize float64) error {
	extentSize := f.overlay.extentSize
	for extent := f.findNextExtent(start); f.isDirect && extent*extentSize < end; extent++ {
		fraction := float64((extent+1)*extentSize-runOffset) / runSize
		index, err := f.overlay.assignSlot(fraction, f, extent)
		if index < 0 {
			return err
		}
		f.mu.Lock()
		f.slotIndexes[extent] = index
		f.mu.Unlock()
	}
	return nil
}

// findNextExtent returns the first extent that starts at offset or later.
func (f *SpillFile) findNextExtent(offset int64) int64 {
	return (offset + f.overlay.extentSize - 1) / f.overlay.extentSize
}

func (f *SpillFile) findSlot(extent int64) (index int, isPlaced bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	index, isPlaced = f.slotIndexes[extent]
	return index, isPlaced
}

// Release says that the extents within the bytes from start up to end will not be read
// again. It returns the start for a later call with a greater end.
func (f *SpillFile) Release(start, end int64) int64 {
	extent := f.findNextExtent(start)
	for ; (extent+1)*f.overlay.extentSize <= end; extent++ {
		if index, isPlaced := f.findSlot(extent); isPlaced {
			f.overlay.slots[index].release()
		}
	}
	return extent * f.overlay.extentSize
}

// ReleaseAll says that nothing will be read again. No other call may be in progress.
func (f *SpillFile) ReleaseAll() {
	for _, index := range f.slotIndexes {
		f.overlay.slots[index].release()
	}
}

func (s *slot) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owner = nil
}

// Allocate only grows the file, since most of the range may be stored in slots.
func (f *SpillFile) Allocate(offset, length int64) error { return f.Truncate(offset + length) }

// ReadAt implements storage.File.
func (f *SpillFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.transfer(storage.File.ReadAt, p, offset)
}

// WriteAt implements storage.File.
func (f *SpillFile) WriteAt(p []byte, offset int64) (int, error) {
	return f.transfer(storage.File.WriteAt, p, offset)
}

// A transferFunc is ReadAt or WriteAt.
type transferFunc func(file storage.File, p []byte, offset int64) (int, error)

// transfer divides an operation at the boundaries of placed extents.
func (f *SpillFile) transfer(operation transferFunc, p []byte, offset int64) (total int, _ error) {
	for total < len(p) {
		size := f.measureContiguous(offset+int64(total), len(p)-total)
		n, err := f.transferContiguous(operation, p[total:total+size], offset+int64(total))
		if total += n; err != nil || n < size {
			return total, err
		}
	}
	return total, nil
}

// measureContiguous returns how many of size bytes at offset are in one slot, or in none.
func (f *SpillFile) measureContiguous(offset int64, size int) int {
	extentSize := f.overlay.extentSize
	extent := offset / extentSize
	_, isPlaced := f.findSlot(extent)
	for !isPlaced && (extent+1)*extentSize < offset+int64(size) {
		if _, isPlaced = f.findSlot(extent + 1); !isPlaced {
			extent++
		}
	}
	return int(min(int64(size), (extent+1)*extentSize-offset))
}

func (f *SpillFile) transferContiguous(operation transferFunc, p []byte, offset int64) (int, error) {
	o := f.overlay
	if index, isPlaced := f.findSlot(offset / o.extentSize); isPlaced {
		s := &o.slots[index]
		s.mu.RLock()
		defer s.mu.RUnlock()
		if s.owner != nil {
			file, slotOffset := o.locateSlot(index)
			return operation(file, p, slotOffset+offset%o.extentSize)
		}
	}
	return operation(f.File, p, offset)
}

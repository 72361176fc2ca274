package source

import (
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/storage"
)

// Opening a tiny file costs more than sorting it. So if there are many, each is read
// completely when its compression is detected, and is not opened again.
// CheckUnchanged still detects a later change.

const (
	// minCachedInputCount is the number of inputs below which the cache saves nothing measurable.
	minCachedInputCount = 100
	// cacheMemoryDivisor divides the memory limit to give the capacity of the cache.
	cacheMemoryDivisor = 32
)

// allocateCache returns a buffer for each input that is to be cached, and an empty one for the others.
func (s *Source) allocateCache() [][]byte {
	buffers := make([][]byte, len(s.Inputs))
	// The cache must not reduce the number of inputs that the memory limit allows.
	isMemoryShort := int64(len(s.Inputs))*EstimateInputHeap("") > s.MemoryLimit/4
	if len(s.Inputs) < minCachedInputCount || isMemoryShort {
		return buffers
	}
	for i := range s.Inputs {
		in := &s.Inputs[i]
		isTiny := in.Size > 0 && in.Size <= int64(s.FS.Alignment())
		if isTiny && in.Compression == codec.Auto && s.cacheSize+in.Size <= s.MemoryLimit/cacheMemoryDivisor {
			buffers[i] = make([]byte, in.Size)
			s.cacheSize += in.Size
		}
	}
	return buffers
}

// EstimateCacheHeap returns the heap for the files that Prepare has cached. The
// garbage collector lets the heap grow to twice its live size.
func (s *Source) EstimateCacheHeap() int64 { return 2 * s.cacheSize }

// cacheContent reads the whole file into buffer, unless that is empty.
func (in *Input) cacheContent(fsys storage.FS, buffer []byte) error {
	if len(buffer) == 0 {
		return nil
	}
	if err := in.readAt(fsys, buffer, 0); err != nil {
		return err
	}
	in.content = buffer
	return nil
}

package task

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// Reducers write a file in any order, so its checksum is a positional CRC: the
// CRC-32C, with neither initial value nor final inversion, of MaxFileSize bytes
// that are zero except for the data at its offset. That is linear, so the checksum
// of disjoint writes is the XOR of theirs, and zeros that pad a block add nothing.

// multiplyPolynomials returns a×b modulo the CRC-32C polynomial. The highest bit is the coefficient of x⁰.
func multiplyPolynomials(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}

// zeroFactors has, at index k, what appending 2ᵏ zero bytes multiplies a CRC by.
var zeroFactors = sync.OnceValue(func() []uint32 {
	factors := []uint32{1 << (31 - 8)}
	for k := range 62 {
		factors = append(factors, multiplyPolynomials(factors[k], factors[k]))
	}
	return factors
})

func computePositionalCRC(data []byte, offset int64) uint32 {
	crc := ^crc32.Update(^uint32(0), crc32.MakeTable(crc32.Castagnoli), data)
	zeroCount := workdir.MaxFileSize - offset - int64(len(data))
	for k, factor := range zeroFactors() {
		if zeroCount>>k&1 != 0 {
			crc = multiplyPolynomials(crc, factor)
		}
	}
	return crc
}

// A sequentialHash is the checksum of a task output that is read from start to end.
type sequentialHash interface {
	Write(p []byte) (int, error)
	Sum64() uint64
}

// newOutputHash returns the hash whose sum of the bytes of file is file.Hash.
func newOutputHash(file *workdir.TaskOutput) sequentialHash {
	if file.HasCRC {
		return &fileChecksum{size: file.Offset}
	}
	return xxhash.New()
}

// A fileChecksum is the size and the positional CRC of a file. Write appends to it.
type fileChecksum struct {
	size int64
	crc  uint32
}

func (c *fileChecksum) Write(p []byte) (int, error) {
	c.crc ^= computePositionalCRC(p, c.size)
	c.size += int64(len(p))
	return len(p), nil
}

func (c *fileChecksum) Sum64() uint64 { return uint64(c.crc) }

// computeDigest identifies an output by the checksums of its files, in order.
func computeDigest(checksums []fileChecksum) string {
	hash := xxhash.New()
	for _, checksum := range checksums {
		fmt.Fprintln(hash, checksum.size, checksum.crc)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// A checksumFile computes the checksum of a file in which no byte is written twice.
type checksumFile struct {
	storage.File
	// origin is added to every offset for the CRC.
	origin int64

	mu       sync.Mutex
	checksum fileChecksum
}

func (f *checksumFile) WriteAt(p []byte, offset int64) (int, error) {
	crc := computePositionalCRC(p, f.origin+offset)
	f.mu.Lock()
	f.checksum.crc ^= crc
	f.checksum.size = max(f.checksum.size, offset+int64(len(p)))
	f.mu.Unlock()
	return f.File.WriteAt(p, offset)
}

func (f *checksumFile) Truncate(size int64) error {
	f.mu.Lock()
	f.checksum.size = size
	f.mu.Unlock()
	return f.File.Truncate(size)
}

// A checksumTarget collects the checksums of the local files of an output.
type checksumTarget struct {
	output.Target

	mu              sync.Mutex
	checksumsByName map[string]fileChecksum
}

func newChecksumTarget(target output.Target) *checksumTarget {
	return &checksumTarget{Target: target, checksumsByName: map[string]fileChecksum{}}
}

func (t *checksumTarget) Create(name string) (storage.File, func() error, error) {
	file, onComplete, err := t.Target.Create(name)
	if err != nil {
		return nil, nil, err
	}
	wrapped := &checksumFile{File: file}
	return wrapped, func() error {
		t.mu.Lock()
		t.checksumsByName[name] = wrapped.checksum
		t.mu.Unlock()
		return onComplete()
	}, nil
}

// listChecksums returns the checksum of each partition of config, or of the files of its
// layout in the order of their paths, once all are complete.
func (t *checksumTarget) listChecksums(config *output.Config) (checksums []fileChecksum) {
	if config.Layout != nil {
		for _, name := range slices.Sorted(maps.Keys(t.checksumsByName)) {
			checksums = append(checksums, t.checksumsByName[name])
		}
		return checksums
	}
	checksums = make([]fileChecksum, config.PartitionCount)
	for partition := range checksums {
		checksums[partition] = t.checksumsByName[config.FileName(partition)]
	}
	return checksums
}

package run

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/terasort/terasort/internal/kernel"
)

// MaxSizeRatio is the size of a run that may omit keys, with its index, per byte of
// its records. Computing a key again takes longer than a fast disk does to store it,
// so only as many blocks omit their keys as this bound requires.
const MaxSizeRatio = 1.24

// A KeyRestorer adds to dst the frames that records had when they were sorted.
type KeyRestorer func(dst *kernel.Buffer, records []byte) error

// stripKeys moves the records of frames to its start, and returns them.
func stripKeys(frames []byte) []byte {
	dst := frames[:0]
	for len(frames) > 0 {
		size := kernel.NextFrame(frames)
		_, record := kernel.SplitFrame(frames[:size])
		dst = append(dst, record...)
		frames = frames[size:]
	}
	return dst
}

// combineHashes returns the hash of a block that omits its keys. Covering the
// frames too makes a key that is computed differently an error, not a wrong order.
func combineHashes(storedHash, framesHash uint64) uint64 {
	const lowerHalf = 1<<32 - 1
	return storedHash&lowerHalf | framesHash&^lowerHalf
}

var errRestoredKeys = NewCorruptionError("the keys of a block differ from those that it was sorted by")

// restoreFrames is DecodeBlock for a block that omits its keys.
func (c *Coder) restoreFrames(codec Codec, b *Block, stored, dst []byte) error {
	if combineHashes(xxh3.Hash(stored), b.Hash) != b.Hash {
		return errBlockChecksum
	}
	records := stored
	if b.CompressesRecords {
		c.records = slices.Grow(c.records[:0], b.Size)
		size, ok := c.decompress(codec, stored, c.records[:b.Size])
		if !ok {
			return errDecompression
		}
		records = c.records[:size]
	}
	if c.RestoreKeys == nil {
		return errRestoredKeys
	}
	// A format needs several times the size of a record to build its key in place.
	if size := 16<<10 + 4*b.Size/max(1, b.RecordCount); len(c.frames) < size {
		c.frames = make([]byte, size+size/8)
	}
	restored := dst[:0]
	buffer := kernel.NewBuffer(c.frames, func(frames []byte, _, _ []kernel.Entry) error {
		if len(restored)+len(frames) > len(dst) {
			return errRestoredKeys
		}
		restored = append(restored, frames...)
		return nil
	})
	if c.RestoreKeys(buffer, records) != nil || buffer.Flush() != nil || len(restored) != len(dst) {
		return errRestoredKeys
	}
	if combineHashes(b.Hash, xxh3.Hash(restored)) != b.Hash {
		return errRestoredKeys
	}
	return nil
}

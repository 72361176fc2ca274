package run

import (
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
)

// A Codec is a compression algorithm for blocks.
type Codec uint8

// The codecs. Their numbers are stored in work directories.
const (
	None Codec = iota
	S2
	Zstd
)

// ZstdMemory bounds the heap that one worker's zstd state takes.
const ZstdMemory = 1 << 20

// A Coder compresses and decompresses blocks for one worker. Its zero value is ready.
type Coder struct {
	// RestoreKeys is needed to decode blocks that omit their keys.
	RestoreKeys KeyRestorer

	// The scratch buffers of restoreFrames.
	records, frames []byte

	compressed []byte
	encoder    *zstd.Encoder
	decoder    *zstd.Decoder
}

// Compress returns block as it is to be stored, valid until the next call.
func (c *Coder) Compress(codec Codec, block []byte) []byte {
	switch codec {
	case None:
		return block
	case S2:
		//nolint:staticcheck // s2 is the codec that the flag names
		c.compressed = s2.Encode(c.compressed[:cap(c.compressed)], block)
	case Zstd:
		if c.encoder == nil {
			// The options are constants, so this cannot fail.
			c.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
				zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(64<<10), zstd.WithLowerEncoderMem(true))
		}
		c.compressed = c.encoder.EncodeAll(block, c.compressed[:0])
	}
	if len(c.compressed) < len(block) {
		return c.compressed
	}
	return block
}

// DecodeBlock verifies the checksum of a stored block. If the block is stored in
// fewer bytes than b.Size, it also decodes it into dst, which must have that length.
func (c *Coder) DecodeBlock(codec Codec, b *Block, stored, dst []byte) error {
	if b.OmitsKeys {
		return c.restoreFrames(codec, b, stored, dst)
	}
	if xxh3.Hash(stored) != b.Hash {
		return errBlockChecksum
	}
	if b.StoredSize == b.Size {
		return nil
	}
	if size, ok := c.decompress(codec, stored, dst); !ok || size != len(dst) {
		return errDecompression
	}
	return nil
}

var (
	errBlockChecksum = NewCorruptionError("block checksum mismatch")
	errDecompression = NewCorruptionError("block decompression failed")
)

// decompress writes to the start of dst, and reports false if stored is invalid or dst too short.
func (c *Coder) decompress(codec Codec, stored, dst []byte) (size int, ok bool) {
	var decompressed []byte
	var err error
	if codec == S2 {
		if size, _ := s2.DecodedLen(stored); size > len(dst) {
			return 0, false
		}
		decompressed, err = s2.Decode(dst, stored)
	} else {
		if c.decoder == nil {
			c.decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		}
		decompressed, err = c.decoder.DecodeAll(stored, dst[:0:len(dst)])
	}
	// The copy is a no-op if the decoder wrote to dst, as it usually does.
	return copy(dst, decompressed), err == nil && len(decompressed) <= len(dst)
}

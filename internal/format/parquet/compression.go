package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
)

func checkCodec(c format.CompressionCodec) error {
	switch {
	case c == format.LZO:
		return unsupportedError("the codec LZO is not supported")
	case c < format.Uncompressed || c > format.Lz4Raw:
		return unsupportedError(fmt.Sprintf("the codec %d is not supported", c))
	}
	return nil
}

var errPageSize = errors.New("its size differs from that in its header")

// A decompressor keeps the state of codecs between pages.
type decompressor struct {
	zstd   *zstd.Decoder
	gzip   *gzip.Reader
	brotli *brotli.Reader
}

// decompress fills dst exactly. It may overwrite the rest of its capacity.
func (d *decompressor) decompress(c format.CompressionCodec, dst, src []byte) (err error) {
	size := len(dst)
	switch {
	case len(dst) == 0:
	case c == format.Snappy:
		if size, err = s2.DecodedLen(src); err == nil && size == len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case c == format.Zstd:
		size, err = d.decompressZstd(dst, src)
	case c == format.Gzip:
		d.gzip = cmp.Or(d.gzip, new(gzip.Reader))
		if err = d.gzip.Reset(bytes.NewReader(src)); err == nil {
			err = readExactly(d.gzip, dst)
		}
	case c == format.Brotli:
		d.brotli = cmp.Or(d.brotli, new(brotli.Reader))
		if err = d.brotli.Reset(bytes.NewReader(src)); err == nil {
			err = readExactly(d.brotli, dst)
		}
	case c == format.Lz4 && decompressHadoopLZ4(dst, src):
	case c == format.Lz4 || c == format.Lz4Raw:
		size, err = lz4.UncompressBlock(src, dst)
	default:
		size = len(src)
		copy(dst, src)
	}
	if err == nil && size != len(dst) {
		return errPageSize
	}
	return err
}

func (d *decompressor) decompressZstd(dst, src []byte) (size int, err error) {
	if d.zstd == nil {
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return 0, err
		}
	}
	dst, err = d.zstd.DecodeAll(src, dst[:0])
	return len(dst), err
}

// readExactly reads r to its end, which verifies any checksum.
func readExactly(r io.Reader, dst []byte) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, r, 1); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errPageSize)
	}
	return nil
}

// decompressHadoopLZ4 reports whether src is LZ4 blocks that each follow their two sizes. Other
// writers have used the same codec number for one bare block.
func decompressHadoopLZ4(dst, src []byte) bool {
	const headerSize = 8
	for len(src) >= headerSize {
		size := int(binary.BigEndian.Uint32(src))
		storedSize := int(binary.BigEndian.Uint32(src[4:]))
		if src = src[headerSize:]; size > len(dst) || storedSize > len(src) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[:storedSize], dst[:size]); err != nil || n != size {
			return false
		}
		dst = dst[size:]
		src = src[storedSize:]
	}
	return len(src) == 0 && len(dst) == 0
}

func (d *decompressor) close() {
	if d.zstd != nil {
		d.zstd.Close()
	}
}

// outputCodecs has the codec of each name that can be written.
var outputCodecs = map[codec.Compression]format.CompressionCodec{
	codec.None:      format.Uncompressed,
	columnar.Snappy: format.Snappy,
	codec.Gzip:      format.Gzip,
	codec.Zstd:      format.Zstd,
	codec.LZ4:       format.Lz4Raw,
}

// selectOutputCodec returns the default codec for an input whose pages have c.
func selectOutputCodec(c format.CompressionCodec) codec.Compression {
	if c == format.Lz4 {
		return codec.LZ4
	}
	for name, written := range outputCodecs {
		if written == c {
			return name
		}
	}
	return codec.Zstd
}

// A compressFunc returns src compressed, in the memory of buffer if that is large enough.
type compressFunc func(buffer, src []byte) ([]byte, error)

// Levels are on the scale of each codec's own tool.
const (
	defaultGzipLevel = 6
	defaultZstdLevel = 3
)

// newCompressFunc returns the function for one goroutine. level is 0 for the default.
func newCompressFunc(name codec.Compression, level int) (compressFunc, error) {
	switch name {
	case columnar.Snappy:
		return func(buffer, src []byte) ([]byte, error) { return s2.EncodeSnappy(buffer[:cap(buffer)], src), nil }, nil
	case codec.Zstd:
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(cmp.Or(level, defaultZstdLevel))),
			zstd.WithWindowSize(maxPageSize), zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true))
		return func(buffer, src []byte) ([]byte, error) { return encoder.EncodeAll(src, buffer[:0]), nil }, err
	case codec.Gzip:
		writer, err := gzip.NewWriterLevel(nil, cmp.Or(level, defaultGzipLevel))
		return func(buffer, src []byte) ([]byte, error) {
			compressed := bytes.NewBuffer(buffer[:0])
			writer.Reset(compressed)
			_, err := writer.Write(src)
			err = cmp.Or(err, writer.Close())
			return compressed.Bytes(), err
		}, err
	case codec.LZ4:
		return newLZ4CompressFunc(level), nil
	default:
		return func(buffer, src []byte) ([]byte, error) { return append(buffer[:0], src...), nil }, nil
	}
}

func newLZ4CompressFunc(level int) compressFunc {
	compressBlock := new(lz4.Compressor).CompressBlock
	if level > 2 { // as in the tool
		compressBlock = (&lz4.CompressorHC{Level: min(lz4.Level1<<(level-3), lz4.Level9)}).CompressBlock
	}
	return func(buffer, src []byte) ([]byte, error) {
		buffer = buffer[:0]
		size, err := compressBlock(src, extend(&buffer, lz4.CompressBlockBound(len(src))))
		return buffer[:size], err
	}
}

// estimateCompressorHeap returns the heap of a compressFunc.
func estimateCompressorHeap(name codec.Compression, level int) int {
	switch {
	case name == codec.Zstd && zstd.EncoderLevelFromZstd(level) == zstd.SpeedBestCompression:
		return 40 << 20
	case name == codec.Zstd && zstd.EncoderLevelFromZstd(level) == zstd.SpeedBetterCompression:
		return 8 << 20
	case name == codec.Zstd:
		return 4 << 20
	case name == codec.Gzip || name == codec.LZ4:
		return 1 << 20
	}
	return 0
}

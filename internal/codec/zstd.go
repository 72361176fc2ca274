package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdMagic = "\x28\xB5\x2F\xFD"
	// zstdMaxWindow is the largest window that the format can declare.
	zstdMaxWindow = 15 << 38
)

type zstdReader struct {
	decoder *zstd.Decoder
	source  tailRecorder
}

func newZstdReader(r *bufio.Reader, limits Limits) (_ io.ReadCloser, err error) {
	z := &zstdReader{source: tailRecorder{reader: r, maxWindow: limits.maxWindow()}}
	// A frame of one segment has no window but its content, which only the memory option bounds.
	maxWindow := uint64(min(limits.maxWindow(), zstdMaxWindow))
	z.decoder, err = zstd.NewReader(&z.source,
		zstd.WithDecoderConcurrency(max(1, min(2, limits.Workers, limits.Memory/MinMemory))),
		zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(maxWindow))
	return z, err
}

func (z *zstdReader) Read(p []byte) (int, error) {
	n, err := z.decoder.Read(p)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		z.decoder.Close() // which stops the goroutine that reads source
		return n, z.source.classifyWindowError(err, parseZstdWindow)
	}
	return n, err
}

func (z *zstdReader) Close() error {
	z.decoder.Close()
	return nil
}

func parseZstdWindow(data []byte) int64 {
	var header zstd.Header
	if !bytes.HasPrefix(data, []byte(zstdMagic)) || header.Decode(data) != nil {
		return 0
	}
	if header.SingleSegment {
		return int64(min(header.FrameContentSize, zstdMaxWindow))
	}
	return int64(header.WindowSize)
}

// newZstdEncoding writes a frame for each block.
func newZstdEncoding(level int) encoding {
	e := encoding{blockSize: 512 << 10, memory: 5 << 20}
	speed := zstd.EncoderLevelFromZstd(level)
	switch {
	case level == 2: // the encoder of level 1; as in the tool, the window is larger
		e.blockSize = 2 << 20
	case speed == zstd.SpeedBetterCompression:
		e = encoding{blockSize: 1 << 20, memory: 10 << 20}
	case speed > zstd.SpeedBetterCompression:
		e = encoding{blockSize: 4 << 20, memory: 64 << 20}
	}
	e.newConverter = func() convertFunc {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(e.blockSize),
			zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true), zstd.WithEncoderLevel(speed))
		return func(dst, src []byte) ([]byte, error) {
			if err != nil {
				return nil, err
			}
			if size := len(dst) + encoder.MaxEncodedSize(len(src)); size > cap(dst) { // append would overallocate
				dst = append(make([]byte, 0, size), dst...)
			}
			return encoder.EncodeAll(src, dst), nil
		}
	}
	return e
}

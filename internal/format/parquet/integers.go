package parquet

import (
	"bytes"
	"math"

	"github.com/parquet-go/bitpack"
)

// This file has the decoders of integer sequences: RLE, which also has bit-packed runs, and DELTA_BINARY_PACKED.

// maxUnpackCount is how many values are unpacked at once.
const maxUnpackCount = 256

// unpack consumes len(dst) values of bitWidth bits, a multiple of 8 values. It returns fewer if w ends early.
func unpack[T int32 | int64](w *window, dst []T, bitWidth int) ([]T, error) {
	if bitWidth == 0 {
		clear(dst)
		return dst, nil
	}
	size := len(dst) / 8 * bitWidth
	packed, err := w.take(min(size, w.size()))
	if err != nil {
		return nil, err
	}
	count := len(packed) * 8 / bitWidth
	if count == 0 {
		return nil, errShortPage
	}
	if cap(packed) < size+bitpack.PaddingInt64 {
		packed = append(make([]byte, 0, size+bitpack.PaddingInt64), packed...)
	}
	bitpack.Unpack(dst, packed[:size+bitpack.PaddingInt64], uint(bitWidth))
	return dst[:count], nil
}

// An rleDecoder decodes levels, dictionary indexes or booleans.
type rleDecoder struct {
	input    window
	bitWidth int
	// The rest of the current run is repeatCount times repeated, or unpacked and then packedCount more values.
	repeatCount, packedCount int
	repeated                 int32
	unpacked, buffer         []int32
}

func (d *rleDecoder) reset(input window, bitWidth int) {
	*d = rleDecoder{input: input, bitWidth: bitWidth, buffer: d.buffer}
}

// readRun consumes from 1 to maxCount values. Unless it returns them, all are d.repeated.
func (d *rleDecoder) readRun(maxCount int) (count int, values []int32, err error) {
	for d.repeatCount == 0 && len(d.unpacked) == 0 {
		if err := d.advance(); err != nil {
			return 0, nil, err
		}
	}
	if d.repeatCount > 0 {
		count = min(maxCount, d.repeatCount)
		d.repeatCount -= count
		return count, nil, nil
	}
	values = d.unpacked[:min(maxCount, len(d.unpacked))]
	d.unpacked = d.unpacked[len(values):]
	return len(values), values, nil
}

// advance unpacks more values, or reads the header of the next run.
func (d *rleDecoder) advance() (err error) {
	if d.packedCount > 0 {
		if d.buffer == nil {
			d.buffer = make([]int32, maxUnpackCount)
		}
		count := min(d.packedCount, maxUnpackCount)
		d.packedCount -= count
		d.unpacked, err = unpack(&d.input, d.buffer[:count], d.bitWidth)
		return err
	}
	header, err := d.input.readUvarint()
	if err != nil {
		return err
	}
	count := int(min(header>>1, math.MaxInt32))
	if isPacked := header&1 != 0; isPacked {
		d.packedCount = 8 * count
		return nil
	}
	value, err := d.input.take((d.bitWidth + 7) / 8)
	d.repeatCount = count
	d.repeated = 0
	for i, b := range value {
		d.repeated |= int32(b) << (8 * i)
	}
	return err
}

// readBytes fills dst, and returns how many of the values are maxValue.
func (d *rleDecoder) readBytes(dst []uint8, maxValue uint8) (maxValueCount int, _ error) {
	for len(dst) > 0 {
		count, values, err := d.readRun(len(dst))
		if err != nil {
			return 0, err
		}
		run := dst[:count]
		dst = dst[count:]
		var highest int32
		if values == nil {
			highest = d.repeated
			run[0] = uint8(highest)
			repeatPrefix(run, 1)
		}
		for i, value := range values {
			run[i] = uint8(value)
			highest = max(highest, value)
		}
		if highest > int32(maxValue) {
			return 0, newCorruptError("the level %d exceeds the maximum of %d", highest, maxValue)
		}
		maxValueCount += countBytes(run, maxValue)
	}
	return maxValueCount, nil
}

// repeatPrefix fills data with copies of its first size bytes.
func repeatPrefix(data []byte, size int) {
	for size < len(data) {
		size += copy(data[size:], data[:size])
	}
}

func countBytes(data []byte, value byte) int { return bytes.Count(data, []byte{value}) }

// A deltaDecoder decodes DELTA_BINARY_PACKED. Integers of 32 bits are the low bits of its values.
type deltaDecoder struct {
	input                         window
	miniblockCount, miniblockSize int
	// remainingCount values follow those in decoded, and last precedes them.
	remainingCount int
	last           int64
	decoded        []int64
	buffer         [deltaGroupSize]int64

	// These describe the current block, of whose current miniblock packedCount values remain.
	minDelta    int64
	bitWidths   []byte
	nextIndex   int
	packedCount int
}

// deltaGroupSize divides the size of every miniblock.
const deltaGroupSize = 32

func (d *deltaDecoder) reset(input window) error {
	*d = deltaDecoder{input: input, bitWidths: d.bitWidths[:0]}
	var header [4]uint64
	for i := range header {
		var err error
		if header[i], err = d.input.readUvarint(); err != nil {
			return err
		}
	}
	blockSize := header[0]
	miniblockCount := header[1]
	if blockSize > 1<<20 || miniblockCount == 0 || miniblockCount > blockSize ||
		blockSize%(miniblockCount*deltaGroupSize) != 0 || header[2] > math.MaxInt32 {
		return newCorruptError("invalid DELTA_BINARY_PACKED header")
	}
	d.miniblockCount = int(miniblockCount)
	d.miniblockSize = int(blockSize / miniblockCount)
	if header[2] > 0 {
		d.remainingCount = int(header[2]) - 1
		d.last = decodeZigzag(header[3])
		d.decoded = append(d.buffer[:0], d.last)
	}
	return nil
}

func decodeZigzag(value uint64) int64 { return int64(value>>1) ^ -int64(value&1) }

// readValues consumes from 1 to maxCount values, which are valid until the next call.
func (d *deltaDecoder) readValues(maxCount int) ([]int64, error) {
	if len(d.decoded) == 0 {
		if err := d.decodeGroup(); err != nil {
			return nil, err
		}
	}
	values := d.decoded[:min(maxCount, len(d.decoded))]
	d.decoded = d.decoded[len(values):]
	return values, nil
}

func (d *deltaDecoder) readLength() (int, error) {
	values, err := d.readValues(1)
	if err != nil {
		return 0, err
	}
	return int(int32(values[0])), nil
}

func (d *deltaDecoder) decodeGroup() error {
	if d.remainingCount == 0 {
		return errShortPage
	}
	if d.packedCount == 0 {
		if err := d.beginMiniblock(); err != nil {
			return err
		}
	}
	deltas, err := unpack(&d.input, d.buffer[:], int(d.bitWidths[d.nextIndex-1]))
	if err != nil {
		return err
	}
	d.decoded = deltas[:min(len(deltas), d.remainingCount)]
	d.packedCount -= deltaGroupSize
	d.remainingCount -= len(d.decoded)
	last := d.last
	for i, delta := range d.decoded {
		last += d.minDelta + delta
		d.decoded[i] = last
	}
	d.last = last
	return nil
}

func (d *deltaDecoder) beginMiniblock() error {
	if d.nextIndex == len(d.bitWidths) {
		minDelta, err := d.input.readUvarint()
		if err != nil {
			return err
		}
		bitWidths, err := d.input.take(d.miniblockCount)
		if err != nil {
			return err
		}
		d.minDelta = decodeZigzag(minDelta)
		d.bitWidths = append(d.bitWidths[:0], bitWidths...)
		d.nextIndex = 0
	}
	if d.bitWidths[d.nextIndex] > 64 {
		return newCorruptError("invalid DELTA_BINARY_PACKED bit width %d", d.bitWidths[d.nextIndex])
	}
	d.nextIndex++
	d.packedCount = d.miniblockSize
	return nil
}

// resetAndSkip starts to decode the sequence at the start of input, and returns what follows it.
func (d *deltaDecoder) resetAndSkip(input window) (rest window, err error) {
	start := input.clone()
	for err = d.reset(input); err == nil && d.remainingCount > 0; {
		err = d.decodeGroup()
	}
	if err == nil && d.packedCount > 0 { // the last miniblock is padded
		paddingSize := d.packedCount / 8 * int(d.bitWidths[d.nextIndex-1])
		_, err = d.input.split(min(paddingSize, d.input.size()))
	}
	if err != nil {
		return rest, err
	}
	rest = d.input
	return rest, d.reset(start)
}

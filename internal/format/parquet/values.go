package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/format"
)

// A valueDecoder decodes the values of one page.
type valueDecoder interface {
	// decode appends count values to v.
	decode(v *vector, count int) error
}

// newValueDecoder returns the decoder of input. It may reuse the state of the previous page.
func (r *columnReader) newValueDecoder(encoding format.Encoding, input window) (valueDecoder, error) {
	physical := r.physical
	isBinary := physical == format.ByteArray || physical == format.FixedLenByteArray
	switch {
	case input.size() == 0: // the page has only nulls
		return &plainDecoder{}, nil
	case encoding == format.Plain && physical == format.Boolean:
		r.indexes.reset(input, 1)
		r.indexes.packedCount = 8 * input.size()
		return booleanDecoder{&r.indexes}, nil
	case encoding == format.Plain:
		return &plainDecoder{input}, nil
	case encoding == format.RLE && physical == format.Boolean:
		runs, err := input.splitPrefixed()
		r.indexes.reset(runs, 1)
		return booleanDecoder{&r.indexes}, err
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // old files
		return r.newDictionaryDecoder(input)
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		d := new(deltaIntegerDecoder)
		return d, d.reset(input)
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		d := new(deltaLengthDecoder)
		return d, d.reset(input)
	case encoding == format.DeltaByteArray && isBinary:
		d := new(deltaPrefixDecoder)
		return d, d.reset(input)
	case encoding == format.ByteStreamSplit && physical != format.ByteArray && physical != format.Boolean:
		return newStreamSplitDecoder(input, r.width)
	case encoding == format.ALP && (physical == format.Float || physical == format.Double):
		return newALPDecoder(input, physical)
	}
	return nil, unsupportedError(fmt.Sprintf("the encoding %d is not supported for the type %v", encoding, physical))
}

type plainDecoder struct{ input window }

func (d *plainDecoder) decode(v *vector, count int) error {
	if v.width == 0 {
		return d.decodeByteArrays(v, count)
	}
	for size := count * v.width; size > 0; {
		values, err := d.input.take(min(size, max(len(d.input.data), minWindowSize)))
		if err != nil {
			return err
		}
		v.fixed = append(v.fixed, values...)
		size -= len(values)
	}
	return nil
}

func (d *plainDecoder) decodeByteArrays(v *vector, count int) error {
	for {
		data := d.input.data
		values := v.variable
		size := 4
		for ; count > 0 && len(data) >= 4; count-- {
			if size = 4 + int(binary.LittleEndian.Uint32(data)); size > len(data) {
				break
			}
			values = append(values, data[4:size])
			data = data[size:]
			size = 4
		}
		d.input.data = data
		v.variable = values
		if count == 0 {
			return nil
		}
		if size > d.input.size() {
			return errShortPage
		}
		v.copyValues()
		if err := d.input.fill(size); err != nil {
			return err
		}
	}
}

type booleanDecoder struct{ bits *rleDecoder }

func (d booleanDecoder) decode(v *vector, count int) error {
	_, err := d.bits.readBytes(extend(&v.fixed, count), 1)
	return err
}

// A dictionary is the values of a dictionary page.
type dictionary struct {
	// values are PLAIN. For a BYTE_ARRAY, offsets has the start of each, and then their end.
	values  []byte
	offsets []uint32
	count   int
}

func (d *dictionary) reset(c *column, values []byte, count int) error {
	*d = dictionary{values: values, offsets: d.offsets[:0]}
	if count < 0 || count > len(values)/max(1, c.width) || c.physical == format.Boolean && count > 0 {
		return newCorruptError("a dictionary has the invalid value count %d", count)
	}
	for offset := 0; c.width == 0; {
		d.offsets = append(d.offsets, uint32(offset))
		if len(d.offsets) > count {
			break
		}
		if offset+4 > len(values) {
			return errShortPage
		}
		if offset += 4 + int(binary.LittleEndian.Uint32(values[offset:])); offset > len(values) {
			return errShortPage
		}
	}
	d.count = count
	return nil
}

func (d *dictionary) getByteArray(index int32) []byte {
	return d.values[d.offsets[index]+4 : d.offsets[index+1]]
}

type dictionaryDecoder struct {
	*dictionary
	indexes *rleDecoder
}

func (r *columnReader) newDictionaryDecoder(input window) (valueDecoder, error) {
	bitWidth, err := input.take(1)
	if err != nil {
		return nil, err
	}
	if bitWidth[0] > 32 {
		return nil, newCorruptError("dictionary indexes have the invalid bit width %d", bitWidth[0])
	}
	r.indexes.reset(input, int(bitWidth[0]))
	return dictionaryDecoder{&r.dictionary, &r.indexes}, nil
}

func (d dictionaryDecoder) decode(v *vector, count int) error {
	for count > 0 {
		runLength, indexes, err := d.indexes.readRun(count)
		if err != nil {
			return err
		}
		count -= runLength
		if indexes == nil {
			indexes = []int32{d.indexes.repeated}
		}
		for _, index := range indexes {
			if uint32(index) >= uint32(d.count) {
				return newCorruptError("the index %d exceeds a dictionary of %d values", uint32(index), d.count)
			}
		}
		if v.width == 0 {
			d.gatherByteArrays(extend(&v.variable, runLength), indexes)
		} else {
			d.gatherFixed(extend(&v.fixed, runLength*v.width), indexes, v.width)
		}
	}
	return nil
}

// gatherByteArrays fills dst with the values at indexes, which is as long as dst or has one index to repeat.
func (d *dictionary) gatherByteArrays(dst [][]byte, indexes []int32) {
	for i, index := range indexes {
		dst[i] = d.getByteArray(index)
	}
	for i := len(indexes); i < len(dst); i++ {
		dst[i] = dst[0]
	}
}

// gatherFixed is gatherByteArrays for values of width bytes.
func (d *dictionary) gatherFixed(dst []byte, indexes []int32, width int) {
	values := d.values
	switch width {
	case 4:
		for i, index := range indexes {
			*(*[4]byte)(dst[4*i:]) = [4]byte(values[4*int(index):])
		}
	case 8:
		for i, index := range indexes {
			*(*[8]byte)(dst[8*i:]) = [8]byte(values[8*int(index):])
		}
	default:
		for i, index := range indexes {
			copy(dst[width*i:], values[width*int(index):][:width])
		}
	}
	repeatPrefix(dst, width*len(indexes))
}

type deltaIntegerDecoder struct{ deltaDecoder }

func (d *deltaIntegerDecoder) decode(v *vector, count int) error {
	for count > 0 {
		values, err := d.readValues(count)
		if err != nil {
			return err
		}
		count -= len(values)
		dst := extend(&v.fixed, len(values)*v.width)
		for i, value := range values {
			if v.width == 4 {
				binary.LittleEndian.PutUint32(dst[4*i:], uint32(value))
			} else {
				binary.LittleEndian.PutUint64(dst[8*i:], uint64(value))
			}
		}
	}
	return nil
}

// A deltaLengthDecoder decodes DELTA_LENGTH_BYTE_ARRAY.
type deltaLengthDecoder struct {
	lengths deltaDecoder
	input   window
}

func (d *deltaLengthDecoder) reset(input window) (err error) {
	d.input, err = d.lengths.resetAndSkip(input)
	return err
}

func (d *deltaLengthDecoder) readValue(v *vector) ([]byte, error) {
	length, err := d.lengths.readLength()
	if err != nil {
		return nil, err
	}
	if length > len(d.input.data) {
		v.copyValues()
	}
	return d.input.take(length)
}

func (d *deltaLengthDecoder) decode(v *vector, count int) error {
	for range count {
		value, err := d.readValue(v)
		if err != nil {
			return err
		}
		v.variable = append(v.variable, value)
	}
	return nil
}

// A deltaPrefixDecoder decodes DELTA_BYTE_ARRAY.
type deltaPrefixDecoder struct {
	prefixLengths deltaDecoder
	suffixes      deltaLengthDecoder
	last          []byte
}

func (d *deltaPrefixDecoder) reset(input window) error {
	rest, err := d.prefixLengths.resetAndSkip(input)
	if err != nil {
		return err
	}
	return d.suffixes.reset(rest)
}

func (d *deltaPrefixDecoder) decode(v *vector, count int) error {
	for range count {
		prefixLength, err := d.prefixLengths.readLength()
		if err != nil {
			return err
		}
		suffix, err := d.suffixes.readValue(v)
		if err != nil {
			return err
		}
		if prefixLength < 0 || prefixLength > len(d.last) || v.width > 0 && prefixLength+len(suffix) != v.width {
			return newCorruptError("a DELTA_BYTE_ARRAY value has an invalid length")
		}
		d.last = append(d.last[:prefixLength], suffix...)
		if v.width > 0 {
			v.fixed = append(v.fixed, d.last...)
		} else {
			v.variable = append(v.variable, d.last)
			v.copyValues()
		}
		if v.maxHeapSize > 0 && v.measureHeap() > v.maxHeapSize/2 { // the rest is for the growth of v.copies
			return errBlockTooLarge
		}
	}
	return nil
}

// A streamSplitDecoder decodes BYTE_STREAM_SPLIT. It has the stream of each byte of the values.
type streamSplitDecoder []window

func newStreamSplitDecoder(input window, width int) (valueDecoder, error) {
	if input.size()%width != 0 {
		return nil, newCorruptError("a BYTE_STREAM_SPLIT page has an invalid size")
	}
	streams := make(streamSplitDecoder, width)
	streamSize := input.size() / width
	for i := range streams {
		streams[i], _ = input.split(streamSize) // input has them all
	}
	return streams, nil
}

func (d streamSplitDecoder) decode(v *vector, count int) error {
	dst := extend(&v.fixed, count*len(d))
	for byteIndex := range d {
		stream, err := d[byteIndex].take(count)
		if err != nil {
			return err
		}
		for i, b := range stream {
			dst[i*len(d)+byteIndex] = b
		}
	}
	return nil
}

// newALPDecoder decodes the whole page.
func newALPDecoder(input window, physical format.Type) (valueDecoder, error) {
	page, err := input.take(input.size())
	if err != nil {
		return nil, err
	}
	var values []byte
	if physical == format.Float {
		var floats []float32
		floats, err = new(alp.Encoding).DecodeFloat(nil, page)
		values = unsafecast.Slice[byte](floats)
	} else {
		var doubles []float64
		doubles, err = new(alp.Encoding).DecodeDouble(nil, page)
		values = unsafecast.Slice[byte](doubles)
	}
	if err != nil {
		return nil, newCorruptError("%v", err)
	}
	return &plainDecoder{window{data: values}}, nil
}

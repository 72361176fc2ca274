package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A chunkWriter encodes the pages of one column chunk into the spool of its row group.
//
// Pages have version 1, and start at rows. They use a dictionary until that is full or
// proves useless, and then DELTA_BINARY_PACKED for integers and PLAIN for other types.
type chunkWriter struct {
	pageBuffer
	group          *groupEncoder
	dictionary     dictionaryBuilder
	hasBloomFilter bool
	// key is set if the values are at keyOffset in the keys, instead of in cells.
	key       *keyEncoder
	keyOffset int

	chunkState
}

// chunkState is what a chunkWriter knows of its current chunk.
type chunkState struct {
	hasFallenBack bool
	pages         []pageRange
	chunkRowCount int64
	statistics    chunkStatistics
	hashRanges    []byteRange
	// finishChunk completes the rest. metadata lacks the offsets.
	metadata                    format.ColumnMetaData
	dictionaryPage, bloomFilter byteRange
	columnIndex                 []byte
}

type pageRange struct {
	byteRange
	firstRow int64
}

func (w *chunkWriter) beginChunk() {
	w.chunkState = chunkState{hasFallenBack: w.physical == format.Boolean, pages: w.pages[:0]}
	w.dictionary.reset()
}

// flushPage encodes the buffered rows.
func (w *chunkWriter) flushPage() error {
	g := w.group
	content, err := appendLevels(g.content[:0], &g.encoded, w.repetitions, w.maxRepetition)
	if err == nil {
		content, err = appendLevels(content, &g.encoded, w.definitions, w.maxDefinition)
	}
	if err != nil {
		return err
	}
	encoding, values, err := w.encodeValues()
	if err != nil {
		return err
	}
	if len(content) > 0 {
		g.content = append(content, values...)
		values = g.content
	}
	nullCount := w.countEntries() - w.valueCount
	page, err := w.spoolPage(encoding, values, format.PageHeader{
		Type: format.DataPage,
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(w.countEntries()), Encoding: encoding,
			DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			Statistics: format.Statistics{NullCount: int64(nullCount)},
		}),
	})
	boundedValues := w.values
	if encoding == format.RLEDictionary && w.width == 0 {
		g.content = w.dictionary.appendDistinct(g.content[:0], g.indexes, &g.isUsed)
		boundedValues = g.content
	}
	w.statistics.addPage(w.column, boundedValues, nullCount)
	if w.hasBloomFilter && encoding != format.RLEDictionary {
		w.spoolHashes(w.values)
	}
	w.pages = append(w.pages, pageRange{page, w.chunkRowCount})
	w.chunkRowCount += int64(w.rowCount)
	w.metadata.NumValues += int64(w.countEntries())
	w.reset(g.sizes.page + rowBlockSize)
	return err
}

// appendLevels appends the size of the encoded levels, and those. It encodes them in buffer.
func appendLevels(dst []byte, buffer *[]byte, levels []uint8, maxLevel uint8) (_ []byte, err error) {
	if maxLevel == 0 {
		return dst, nil
	}
	*buffer, err = (&rle.Encoding{BitWidth: bits.Len8(maxLevel)}).EncodeLevels(*buffer, levels)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(*buffer))), *buffer...), err
}

// encodeValues returns the values of the page, which are valid until the next use of group.encoded.
func (w *chunkWriter) encodeValues() (encoding format.Encoding, _ []byte, err error) {
	g := w.group
	if !w.hasFallenBack && w.valueCount > 0 {
		g.indexes = g.indexes[:0]
		w.hasFallenBack = !w.dictionary.encodePage(extend(&g.indexes, w.valueCount), w.values)
	}
	switch {
	case w.valueCount == 0:
		return format.Plain, nil, nil
	case !w.hasFallenBack:
		encoding = format.RLEDictionary
		bitWidth := bits.Len(uint(w.dictionary.count - 1))
		g.encoded, err = (&rle.Encoding{BitWidth: bitWidth}).EncodeInt32(g.encoded, g.indexes)
		g.encoded = slices.Insert(g.encoded, 0, byte(bitWidth))
	case w.physical == format.Int32:
		encoding = format.DeltaBinaryPacked
		g.encoded, err = new(delta.BinaryPackedEncoding).EncodeInt32(g.encoded, unsafecast.Slice[int32](w.values))
	case w.physical == format.Int64:
		encoding = format.DeltaBinaryPacked
		g.encoded, err = new(delta.BinaryPackedEncoding).EncodeInt64(g.encoded, unsafecast.Slice[int64](w.values))
	case w.physical == format.Boolean:
		g.encoded = append(g.encoded[:0], make([]byte, (len(w.values)+7)/8)...)
		for i, value := range w.values {
			g.encoded[i/8] |= value << (i % 8)
		}
	default:
		return format.Plain, w.values, nil
	}
	return encoding, g.encoded, err
}

// spoolPage compresses content, and completes header.
func (w *chunkWriter) spoolPage(
	encoding format.Encoding, content []byte, header format.PageHeader,
) (_ byteRange, err error) {
	g := w.group
	if g.compressed, err = g.compress(g.compressed, content); err != nil {
		return byteRange{}, err
	}
	header.UncompressedPageSize = int32(len(content))
	header.CompressedPageSize = int32(len(g.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(g.compressed))
	serialized := marshal(&header)
	m := &w.metadata
	m.TotalUncompressedSize += int64(len(serialized) + len(content))
	m.TotalCompressedSize += int64(len(serialized) + len(g.compressed))
	i := slices.IndexFunc(m.EncodingStats, func(s format.PageEncodingStats) bool {
		return s.PageType == header.Type && s.Encoding == encoding
	})
	if i < 0 {
		i = len(m.EncodingStats)
		m.EncodingStats = append(m.EncodingStats, format.PageEncodingStats{PageType: header.Type, Encoding: encoding})
	}
	m.EncodingStats[i].Count++
	return g.spool.add(serialized, g.compressed), nil
}

func (w *chunkWriter) finishChunk() (err error) {
	if w.rowCount > 0 {
		err = w.flushPage()
	}
	if err == nil && w.dictionary.count > 0 {
		w.dictionaryPage, err = w.spoolPage(format.Plain, w.dictionary.values, format.PageHeader{
			Type:                 format.DictionaryPage,
			DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(w.dictionary.count)}),
		})
	}
	if err == nil && w.hasBloomFilter {
		w.spoolHashes(w.dictionary.values)
		w.bloomFilter, err = w.spoolBloomFilter()
	}
	m := &w.metadata
	m.Type = w.physical
	m.PathInSchema = w.path
	m.Encoding = []format.Encoding{format.RLE}
	for _, stats := range m.EncodingStats {
		m.Encoding = append(m.Encoding, stats.Encoding)
	}
	slices.Sort(m.Encoding)
	m.Encoding = slices.Compact(m.Encoding)
	m.Statistics, w.columnIndex = w.statistics.finish()
	return err
}

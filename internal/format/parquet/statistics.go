package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxBoundSize is the length to which the bounds of a BYTE_ARRAY are truncated.
const maxBoundSize = 64

// bounds are the minimum and the maximum of some values, or if those are long, shorter values beyond them.
type bounds struct {
	min, max                       []byte
	isMinTruncated, isMaxTruncated bool
}

func (c *column) compareValues(a, b []byte) int {
	switch c.order {
	case signedOrder:
		return cmp.Compare(loadSigned(a), loadSigned(b))
	case unsignedOrder:
		return cmp.Compare(loadUnsigned(a), loadUnsigned(b))
	case floatOrder:
		return cmp.Compare(rankFloat(a), rankFloat(b))
	case decimalOrder:
		var aKey, bKey [40]byte
		return bytes.Compare(appendDecimalKey(aKey[:0], a), appendDecimalKey(bKey[:0], b))
	default:
		return bytes.Compare(a, b)
	}
}

// iteratePlain yields each of values, which are PLAIN except that a boolean takes a byte.
func (c *column) iteratePlain(values []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(values) > 0 {
			var value []byte
			if value, values = splitPlain(values, c.width); !yield(value) {
				return
			}
		}
	}
}

// splitPlain returns the first of values, which have width bytes, or their own length if that is 0.
func splitPlain(values []byte, width int) (first, rest []byte) {
	if width > 0 {
		return values[:width], values[width:]
	}
	end := 4 + int(binary.LittleEndian.Uint32(values))
	return values[4:end], values[end:]
}

// findBounds returns the bounds of at least one PLAIN value. It fails if there are none that all readers interpret
// alike: they differ on NaN, which the bounds of the format ignore, but comparisons in SQL do not.
func (c *column) findBounds(values []byte) (b bounds, isValid bool) {
	switch {
	case !c.isOrderDefined:
		return b, false
	case c.order == signedOrder && c.width == 4:
		b = findNumberBounds[int32](values)
	case c.order == signedOrder && c.width == 8:
		b = findNumberBounds[int64](values)
	case c.order == floatOrder && c.width == 4:
		b = findNumberBounds[float32](values)
	case c.order == floatOrder && c.width == 8:
		b = findNumberBounds[float64](values)
	default:
		b = c.findAnyBounds(values)
	}
	switch {
	case c.order == bytesOrder && c.width == 0:
		return truncateBounds(b, c.kind == stringKind)
	case max(len(b.min), len(b.max)) > maxBoundSize:
		return b, false
	}
	b = bounds{min: bytes.Clone(b.min), max: bytes.Clone(b.max)}
	if c.order != floatOrder {
		return b, true
	}
	const signBit = 0x80 // either zero stands for both
	if rankFloat(b.min) == zeroRank {
		b.min[c.width-1] = signBit
	}
	if rankFloat(b.max) == zeroRank {
		b.max[c.width-1] = 0
	}
	return b, rankFloat(b.max) != nanRank
}

// findNumberBounds returns a NaN as the maximum if there is one.
func findNumberBounds[T int32 | int64 | float32 | float64](values []byte) bounds {
	numbers := unsafecast.Slice[T](values)
	lowest := numbers[0]
	highest := numbers[0]
	for _, number := range numbers {
		if number < lowest {
			lowest = number
		}
		if number > highest || number != number { //nolint:gocritic // true for a NaN
			highest = number
		}
	}
	return bounds{min: unsafecast.Slice[byte]([]T{lowest}), max: unsafecast.Slice[byte]([]T{highest})}
}

func (c *column) findAnyBounds(values []byte) bounds {
	first, _ := splitPlain(values, c.width)
	b := bounds{min: first, max: first}
	for value := range c.iteratePlain(values) {
		if c.compareValues(value, b.max) > 0 {
			b.max = value
		} else if c.compareValues(value, b.min) < 0 {
			b.min = value
		}
	}
	return b
}

// truncateBounds returns a short copy of b, which keeps text valid UTF-8.
func truncateBounds(b bounds, isText bool) (_ bounds, isValid bool) {
	truncate := func(value []byte) (prefix []byte, isTruncated bool) {
		size := min(len(value), maxBoundSize)
		for isText && 0 < size && size < len(value) && !utf8.RuneStart(value[size]) {
			size--
		}
		return append([]byte{}, value[:size]...), size < len(value)
	}
	b.min, b.isMinTruncated = truncate(b.min)
	if b.max, b.isMaxTruncated = truncate(b.max); !b.isMaxTruncated {
		return b, true
	}
	for isText = isText && utf8.Valid(b.max); len(b.max) > 0; {
		last, size := utf8.DecodeLastRune(b.max)
		switch {
		case isText && utf8.ValidRune(last+1):
			b.max = utf8.AppendRune(b.max[:len(b.max)-size], last+1)
			return b, true
		case isText:
			b.max = b.max[:len(b.max)-size]
		case b.max[len(b.max)-1] < 0xFF:
			b.max[len(b.max)-1]++
			return b, true
		default:
			b.max = b.max[:len(b.max)-1]
		}
	}
	return b, false
}

// chunkStatistics collects the statistics of the pages of a column chunk.
type chunkStatistics struct {
	index format.ColumnIndex
	// all and last are the bounds of all pages and of the last one with values.
	all, last                bounds
	hasValues, lacksBounds   bool
	hasIncrease, hasDecrease bool
	nullCount                int64
}

// addPage adds a page whose values, apart from duplicates, are those PLAIN ones.
func (s *chunkStatistics) addPage(c *column, values []byte, nullCount int) {
	s.nullCount += int64(nullCount)
	page := bounds{min: []byte{}, max: []byte{}}
	if len(values) > 0 && !s.lacksBounds {
		var isValid bool
		if page, isValid = c.findBounds(values); isValid {
			s.addBounds(c, page)
		}
		s.lacksBounds = !isValid
	}
	s.index.NullPages = append(s.index.NullPages, len(values) == 0)
	s.index.NullCounts = append(s.index.NullCounts, int64(nullCount))
	s.index.MinValues = append(s.index.MinValues, page.min)
	s.index.MaxValues = append(s.index.MaxValues, page.max)
}

func (s *chunkStatistics) addBounds(c *column, page bounds) {
	if !s.hasValues {
		s.hasValues = true
		s.all = page
		s.last = page
	}
	changes := []int{c.compareValues(page.min, s.last.min), c.compareValues(page.max, s.last.max)}
	s.hasIncrease = s.hasIncrease || slices.Max(changes) > 0
	s.hasDecrease = s.hasDecrease || slices.Min(changes) < 0
	s.last = page
	if c.compareValues(page.min, s.all.min) < 0 {
		s.all.min = page.min
		s.all.isMinTruncated = page.isMinTruncated
	}
	if c.compareValues(page.max, s.all.max) > 0 {
		s.all.max = page.max
		s.all.isMaxTruncated = page.isMaxTruncated
	}
}

// finish returns the statistics of the chunk, and its serialized column index, which is nil without bounds.
func (s *chunkStatistics) finish() (statistics format.Statistics, columnIndex []byte) {
	statistics.NullCount = s.nullCount
	if s.lacksBounds {
		return statistics, nil
	}
	if s.hasValues {
		statistics.MinValue = s.all.min
		statistics.MaxValue = s.all.max
		statistics.IsMinValueExact = thrift.New(!s.all.isMinTruncated)
		statistics.IsMaxValueExact = thrift.New(!s.all.isMaxTruncated)
	}
	switch {
	case !s.hasDecrease:
		s.index.BoundaryOrder = format.Ascending
	case !s.hasIncrease:
		s.index.BoundaryOrder = format.Descending
	}
	return statistics, marshal(&s.index)
}

package parquet

import (
	"slices"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

// A keyPart is a part of the key of each row in a block.
type keyPart interface {
	// addSizes adds the size of each part to sizes. It returns what all have in common instead.
	addSizes(sizes []int) (commonSize int)
	// scatter writes the part of each row at its offset in dst, and advances that.
	// There may be fewer offsets than rows.
	scatter(dst []byte, offsets []int)
}

// A frameBuilder transposes the vectors of a block into frames.
type frameBuilder struct {
	table       *Table
	isRightSide bool
	keyParts    []keyPart
	cells       []*vector
	// These hold the sizes of each row, and later the offsets of the next part of it.
	keySizes, cellsSizes []int
}

// measureRows sets the sizes of rowCount rows, and returns the largest size of a row's cells.
func (b *frameBuilder) measureRows(rowCount int) (maxCellsSize int) {
	b.keySizes = append(b.keySizes[:0], make([]int, rowCount)...)
	b.cellsSizes = append(b.cellsSizes[:0], make([]int, rowCount)...)
	if b.table.fixedKeySize > 0 {
		return b.table.fixedCellsSize
	}
	commonKeySize := 0
	for _, part := range b.keyParts {
		commonKeySize += part.addSizes(b.keySizes)
	}
	commonCellsSize := 0
	for _, v := range b.cells {
		commonCellsSize += v.addSizes(b.cellsSizes)
	}
	if b.table.Join != "" { // for the side
		commonCellsSize++
	}
	for row := range rowCount {
		b.keySizes[row] += commonKeySize
		b.cellsSizes[row] += commonCellsSize
	}
	return slices.Max(b.cellsSizes)
}

// appendFrames appends the frames of as many of the measured rows as fit, or if dst is empty at least one.
func (b *frameBuilder) appendFrames(dst []byte) (_ []byte, rowCount int) {
	if b.table.fixedKeySize > 0 {
		dst, rowCount = b.appendFixedHeaders(dst)
	} else {
		dst, rowCount = b.appendHeaders(dst)
	}
	for _, part := range b.keyParts {
		part.scatter(dst, b.keySizes[:rowCount])
	}
	for _, v := range b.cells {
		v.scatter(dst, b.cellsSizes[:rowCount])
	}
	return dst, rowCount
}

// putHeader writes only the header of a frame, and returns its record.
func putHeader(frame []byte, keySize, recordSize int) (record []byte) {
	record = frame[len(frame)-recordSize:]
	kernel.PutFrame(frame, frame[len(frame)-recordSize-keySize:][:keySize], nil, record)
	return record
}

// appendFixedHeaders is appendHeaders for frames that all have one size.
func (b *frameBuilder) appendFixedHeaders(dst []byte) (_ []byte, rowCount int) {
	keySize := b.table.fixedKeySize
	cellsSize := b.table.fixedCellsSize
	frameSize := kernel.FrameSize(keySize, cellsSize)
	start := len(dst)
	rowCount = min(len(b.keySizes), (cap(dst)-start)/frameSize)
	if start == 0 {
		rowCount = max(rowCount, 1)
	}
	frames := extend(&dst, rowCount*frameSize)
	if rowCount > 0 {
		clear(frames[:frameSize])
		putHeader(frames[:frameSize], keySize, cellsSize)
		repeatPrefix(frames, frameSize)
	}
	b.keySizes = fillProgression(b.keySizes, rowCount, start+kernel.ShortHeader, frameSize)
	b.cellsSizes = fillProgression(b.cellsSizes, rowCount, start+frameSize-cellsSize, frameSize)
	return dst, rowCount
}

// fillProgression returns count offsets that are step apart, in the memory of buffer.
func fillProgression(buffer []int, count, first, step int) []int {
	offsets := slices.Grow(buffer[:0], count)[:count]
	for i := range offsets {
		offsets[i] = first + i*step
	}
	return offsets
}

// appendHeaders appends zeroed frames, and replaces the sizes of their rows with offsets.
func (b *frameBuilder) appendHeaders(dst []byte) (_ []byte, rowCount int) {
	isNested := b.table.HasNestedFrames
	computeRecordSize := func(row int) int {
		if isNested {
			return kernel.FrameSize(0, b.cellsSizes[row])
		}
		return b.cellsSizes[row]
	}
	start := len(dst)
	end := start
	for ; rowCount < len(b.keySizes); rowCount++ {
		size := kernel.FrameSize(b.keySizes[rowCount], computeRecordSize(rowCount))
		if end+size > cap(dst) && end > 0 {
			break
		}
		end += size
	}
	// Clearing also brings the memory into the cache, far faster than the scattered writes would.
	clear(extend(&dst, end-start))
	for row := range rowCount {
		keySize := b.keySizes[row]
		recordSize := computeRecordSize(row)
		end = start + kernel.FrameSize(keySize, recordSize)
		record := putHeader(dst[start:end], keySize, recordSize)
		if isNested {
			putHeader(record, 0, b.cellsSizes[row])
		}
		if b.isRightSide {
			format.MarkRight(record)
		}
		b.keySizes[row] = end - recordSize - keySize
		b.cellsSizes[row] = end - b.cellsSizes[row]
		start = end
	}
	return dst, rowCount
}

package run

import (
	"bytes"
	"io"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/terasort/terasort/internal/kernel"
)

// An Output receives a run's blocks; see sink.Writer.
type Output interface {
	io.Writer
	Reserve(n int) ([]byte, error)
	Advance(n int)
}

const (
	// maxFirstSeparatorSize is the length at which the first key of a run is truncated.
	maxFirstSeparatorSize = 64
	maxSeekPointKeySize   = 256
	// minRecordCost is the minimum size that a record counts as when filling a block.
	// It bounds the number of kernel entries that a merge needs per block.
	minRecordCost = 8
)

// A Writer writes runs, one after another: Begin, Append as often as needed,
// Finish.
type Writer struct {
	// MaxRestorableSize is the size up to which a block of frames may omit its
	// keys, or 0. It may change between runs.
	MaxRestorableSize int
	// OmitsAllKeys applies that to every such block, whatever the size of the run.
	OmitsAllKeys bool
	// ExtraSize is by how many bytes the next run may exceed MaxSizeRatio.
	ExtraSize int64
	// CompressionTime is how long compressing the blocks of the last run took.
	CompressionTime time.Duration

	layout        kernel.Layout
	blockSize     int
	maxSeekPoints int

	run   *Run
	data  Output
	index io.Writer

	block             []byte // the block in progress, in space reserved from data or in staging
	recordCount       int
	separator         []byte
	lastKey           []byte // the last key written, up to blockSize bytes of it
	blockCount        int
	seekPointInterval int
	uncompressedSize  int64 // of the run's blocks, without the omitted keys

	coder   Coder
	staging []byte
	entry   [EntryOverhead]byte
}

// NewWriter returns a Writer of blocks of up to blockSize bytes; a longer record
// is a block by itself. A run gets up to maxSeekPoints seek points, which must be even.
func NewWriter(l kernel.Layout, blockSize, maxSeekPoints int) *Writer {
	return &Writer{layout: l, blockSize: blockSize, maxSeekPoints: maxSeekPoints}
}

// Bounds are upper bounds on a run's size, record count and encoded record size.
type Bounds struct {
	Size, RecordCount, MaxRecordSize int
	// InputSize, unless 0, is the size of the input records that were combined into the run.
	InputSize int
}

// MaxIndexSize returns an upper bound on the index size of a run within b.
func (w *Writer) MaxIndexSize(b Bounds) int {
	// A block ends at its maximum record count, or because the next record would overflow it.
	blockCount := (2*b.Size+minRecordCost*b.RecordCount)/w.blockSize + 1
	return blockCount*EntryOverhead + min(b.Size, blockCount*b.MaxRecordSize)
}

// Begin starts the run r, whose offsets and codec the caller has set.
func (w *Writer) Begin(r *Run, data Output, index io.Writer) {
	w.run = r
	w.data = data
	w.index = index
	w.blockCount = 0
	w.seekPointInterval = 1
	w.uncompressedSize = 0
	w.CompressionTime = 0
}

// Append adds encoded records, whose keys must be in order and at least the last key written.
func (w *Writer) Append(data []byte, entries []kernel.Entry) error {
	for len(entries) > 0 {
		first := entries[0].Bytes(data)
		wouldOverflow := w.recordCount > 0 && len(w.block)+len(first) > w.blockSize
		if wouldOverflow || w.recordCount == w.blockSize/minRecordCost {
			if err := w.flushBlock(); err != nil {
				return err
			}
		}
		n := 1
		var err error
		if len(first) > w.blockSize {
			err = w.writeOversizedRecord(first)
		} else {
			n, err = w.fillBlock(data, entries)
		}
		if err != nil {
			return err
		}
		lastKey := w.layout.Key(entries[n-1].Bytes(data))
		w.lastKey = append(w.lastKey[:0], lastKey[:min(len(lastKey), w.blockSize)]...)
		entries = entries[n:]
	}
	return nil
}

// fillBlock gathers as many records as fit into the block in progress.
func (w *Writer) fillBlock(data []byte, entries []kernel.Entry) (int, error) {
	if w.recordCount == 0 {
		w.separator = append(w.separator[:0], w.computeSeparator(entries[0].Bytes(data))...)
		if w.run.Codec == None {
			reserved, err := w.data.Reserve(w.blockSize)
			if err != nil {
				return 0, err
			}
			w.block = reserved[:0]
		} else {
			if w.staging == nil {
				w.staging = make([]byte, w.blockSize)
			}
			w.block = w.staging[:0]
		}
	}
	entries = entries[:min(len(entries), w.blockSize/minRecordCost-w.recordCount)]
	n, size := kernel.Gather(w.block[len(w.block):min(cap(w.block), w.blockSize)], data, entries)
	w.block = w.block[:len(w.block)+size]
	w.recordCount += n
	return n, nil
}

// computeSeparator returns the separator for a block that starts with record.
func (w *Writer) computeSeparator(record []byte) []byte {
	key := w.layout.Key(record)
	if w.blockCount == 0 {
		return key[:min(len(key), maxFirstSeparatorSize)]
	}
	if commonLength := kernel.CommonPrefix(w.lastKey, key); commonLength < min(len(key), w.blockSize) {
		return key[:commonLength+1]
	}
	return key
}

func (w *Writer) flushBlock() error {
	b := Block{Size: len(w.block), RecordCount: w.recordCount}
	w.recordCount = 0
	recordBytes := w.layout.RecordBytes(w.block)
	stored := w.block
	var framesHash uint64
	if b.OmitsKeys = w.shouldOmitKeys(b.Size, recordBytes); b.OmitsKeys {
		framesHash = xxh3.Hash(stored)
		stored = stripKeys(stored)
	}
	w.uncompressedSize += int64(len(stored))
	if w.run.Codec == None {
		w.data.Advance(len(stored))
		return w.addEntry(b, stored, framesHash, recordBytes, w.separator)
	}
	startTime := time.Now()
	compressed := w.coder.Compress(w.run.Codec, stored)
	w.CompressionTime += time.Since(startTime)
	b.CompressesRecords = b.OmitsKeys && len(compressed) < len(stored)
	if _, err := w.data.Write(compressed); err != nil {
		return err
	}
	return w.addEntry(b, compressed, framesHash, recordBytes, w.separator)
}

// shouldOmitKeys reports whether the next block's keys would take the run beyond MaxSizeRatio.
func (w *Writer) shouldOmitKeys(blockSize, recordBytes int) bool {
	size := w.uncompressedSize + w.run.IndexSize + int64(blockSize) - w.ExtraSize
	maxSize := MaxSizeRatio * float64(w.run.RecordBytes+int64(recordBytes))
	return blockSize <= w.MaxRestorableSize && (w.OmitsAllKeys || float64(size) > maxSize)
}

// writeOversizedRecord writes a record that exceeds blockSize as its own uncompressed block.
func (w *Writer) writeOversizedRecord(encoded []byte) error {
	b := Block{Size: len(encoded), RecordCount: 1}
	record := w.layout.Record(encoded)
	stored := encoded
	var framesHash uint64
	if b.OmitsKeys = w.shouldOmitKeys(b.Size, len(record)); b.OmitsKeys {
		framesHash = xxh3.Hash(encoded)
		stored = record
	}
	w.uncompressedSize += int64(len(stored))
	if _, err := w.data.Write(stored); err != nil {
		return err
	}
	return w.addEntry(b, stored, framesHash, len(record), w.computeSeparator(encoded))
}

// addEntry completes b, and adds it to the index. framesHash applies only if b omits its keys.
func (w *Writer) addEntry(b Block, stored []byte, framesHash uint64, recordBytes int, key []byte) error {
	r := w.run
	b.Offset = r.Size
	b.RecordBytesBefore = r.RecordBytes
	b.StoredSize = len(stored)
	b.Hash = xxh3.Hash(stored)
	if b.OmitsKeys {
		b.Hash = combineHashes(b.Hash, framesHash)
	}
	if w.maxSeekPoints > 0 {
		w.addSeekPoint(key)
	}
	w.blockCount++
	r.Size += int64(b.StoredSize)
	r.IndexSize += int64(EntryOverhead + len(key))
	r.RecordCount += int64(b.RecordCount)
	r.EncodedBytes += int64(b.Size)
	r.RecordBytes += int64(recordBytes)
	r.MaxBlockMemory = max(r.MaxBlockMemory, b.MemorySize())
	r.MaxBlockRecords = max(r.MaxBlockRecords, b.RecordCount)
	r.MaxKeySize = max(r.MaxKeySize, len(key))
	return writeEntry(w.index, &w.entry, &b, key)
}

// addSeekPoint keeps at most maxSeekPoints evenly spaced seek points: at the limit,
// it drops every second one and doubles the interval.
func (w *Writer) addSeekPoint(key []byte) {
	r := w.run
	if w.blockCount%w.seekPointInterval != 0 || len(key) > maxSeekPointKeySize {
		return
	}
	if len(r.SeekPoints) == w.maxSeekPoints {
		for i := range w.maxSeekPoints / 2 {
			r.SeekPoints[i] = r.SeekPoints[2*i]
		}
		r.SeekPoints = r.SeekPoints[:w.maxSeekPoints/2]
		w.seekPointInterval *= 2
	}
	r.SeekPoints = append(r.SeekPoints, SeekPoint{bytes.Clone(key), r.IndexSize})
}

// Finish completes the run.
func (w *Writer) Finish() error {
	if w.recordCount == 0 {
		return nil
	}
	return w.flushBlock()
}

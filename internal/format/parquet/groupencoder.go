package parquet

import (
	"github.com/parquet-go/parquet-go/bloom"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
)

// A rowBlock is complete records on their way to a groupEncoder.
type rowBlock struct {
	records []byte
	// release takes the memory of records once they are encoded.
	release chan<- []byte
}

// A groupEncoder encodes one row group after another, each on a goroutine of its own.
type groupEncoder struct {
	table    *Table
	sizes    outputSizes
	chunks   []chunkWriter
	spool    spool
	compress compressFunc

	// These describe the current row group. blocks takes its records, and done has its result.
	directory string
	rowCount  int64
	size      int64
	blocks    chan rowBlock
	done      chan error

	// All columns share this scratch memory.
	keyOffsets, cellOffsets      []int
	content, encoded, compressed []byte
	indexes                      []int32
	isUsed                       []bool
	hashes                       []uint64
	filter                       bloom.SplitBlockFilter
}

func newGroupEncoder(t *Table, sizes outputSizes) (_ *groupEncoder, err error) {
	columns := t.Output.schema.columns
	g := &groupEncoder{table: t, sizes: sizes, chunks: make([]chunkWriter, len(columns)), done: make(chan error, 1)}
	for i := range columns {
		w := &g.chunks[i]
		w.column = &columns[i]
		w.group = g
		w.dictionary = dictionaryBuilder{width: w.width, maxSize: sizes.dictionary}
	}
	keyOffset := 0
	for i, key := range t.Left.Keys[:t.valueKeyCount] {
		w := &g.chunks[key.Column]
		w.key = &t.Left.keyEncoders[i]
		w.keyOffset = keyOffset
		keyOffset += 1 + w.key.size
	}
	for _, i := range t.Output.BloomFilters {
		g.chunks[i].hasBloomFilter = true
	}
	g.compress, err = newCompressFunc(t.Output.Compression, t.Output.CompressionLevel)
	return g, err
}

// start begins a row group, of which up to maxBlockCount blocks may wait. Closing g.blocks ends it.
func (g *groupEncoder) start(directory string, maxBlockCount int) {
	g.directory = directory
	g.rowCount = 0
	g.size = 0
	g.spool.size = 0
	g.blocks = make(chan rowBlock, maxBlockCount)
	go func() {
		for i := range g.chunks {
			g.chunks[i].beginChunk()
		}
		var err error
		for block := range g.blocks {
			if err == nil {
				err = fault.CatchPanic(func() error { return g.encodeRecords(block.records) })
			}
			block.release <- block.records[:0]
		}
		for i := 0; i < len(g.chunks) && err == nil; i++ {
			err = fault.CatchPanic(g.chunks[i].finishChunk)
		}
		g.done <- err
	}()
}

func (g *groupEncoder) encodeRecords(records []byte) error {
	for start := 0; start < len(records); {
		start = g.locateRows(records, start)
		for i := range g.chunks {
			w := &g.chunks[i]
			switch {
			case w.key == nil:
				w.gather(records, g.cellOffsets)
			case w.width == 4:
				gatherKeys[uint32](&w.pageBuffer, w.key, records, g.keyOffsets, w.keyOffset)
			default:
				gatherKeys[uint64](&w.pageBuffer, w.key, records, g.keyOffsets, w.keyOffset)
			}
			if w.size() < g.sizes.page && w.rowCount < maxPageRowCount {
				continue
			}
			if err := w.flushPage(); err != nil {
				return err
			}
		}
	}
	return nil
}

// locateRows sets the offsets of a block of rows from start on, and returns its end.
func (g *groupEncoder) locateRows(records []byte, start int) (end int) {
	keyOffsets := g.keyOffsets[:0]
	cellOffsets := g.cellOffsets[:0]
	if size := g.table.Layout().Size; size > 0 && g.table.PartitionKeyCount == 0 {
		rowCount := min(len(records)-start, targetBlockSize) / size
		g.keyOffsets = fillProgression(keyOffsets, rowCount, start+kernel.ShortHeader, size)
		g.cellOffsets = fillProgression(cellOffsets, rowCount, start+size-g.table.fixedCellsSize, size)
		return start + rowCount*size
	}
	kernel.LoadIntoCache(records[start:min(len(records), start+targetBlockSize)])
	for end = start; end < len(records) && (end-start < targetBlockSize || len(keyOffsets) < minBlockRowCount); {
		keyOffset, cellOffset, frameEnd := kernel.LocateFrame(records, end)
		if g.table.PartitionKeyCount > 0 {
			cellOffset += g.table.measurePartitionCells(records[cellOffset:])
		}
		keyOffsets = append(keyOffsets, keyOffset)
		cellOffsets = append(cellOffsets, cellOffset)
		end = frameEnd
	}
	g.keyOffsets = keyOffsets
	g.cellOffsets = cellOffsets
	return end
}

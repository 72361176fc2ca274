package parquet

import (
	"bytes"
	"io"
	"slices"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/source"
)

// An encoder implements columnar.Encoder. Its caller's goroutine divides the records into row groups,
// and writes the finished ones in order. Meanwhile, groupEncoders work on as many as the memory allows.
type encoder struct {
	table     *Table
	resources columnar.Resources
	sizes     outputSizes
	file      fileWriter
	// groups are reused between calls of WriteFiles.
	groups []*groupEncoder

	encoderState
}

// encoderState is the state of one call of WriteFiles.
type encoderState struct {
	plan   encoderMemory
	memory budget.Region
	// idleGroups may start a row group, and busyGroups are in the order of theirs. current is
	// the last of those while it takes more records.
	idleGroups, busyGroups []*groupEncoder
	current                *groupEncoder
	// block is the next one of current. Further blocks come from freeBlocks, or else from memory.
	block      []byte
	freeBlocks chan []byte
	// partitionCells are those of the last record, and directory their path.
	partitionCells []byte
	directory      string
}

// NewEncoder implements columnar.Table.
func (t *Table) NewEncoder(resources columnar.Resources, maxFileSize int64) columnar.Encoder {
	return &encoder{
		table: t, resources: resources, sizes: t.Output.computeSizes(maxFileSize),
		file: newFileWriter(&t.Output, resources, maxFileSize),
	}
}

// WriteFiles implements columnar.Encoder.
func (e *encoder) WriteFiles(nextFile columnar.NextFileFunc, fill func(io.Writer) error) error {
	plan, err := e.table.planEncoderMemory(e.resources)
	if err != nil {
		return err
	}
	arena, err := budget.Reserve(plan.computeArenaSize())
	if err != nil {
		return err
	}
	defer arena.Close()
	if plan.computeArenaSize() > 16*budget.HugePage && e.table.PartitionKeyCount == 0 {
		arena.UseHugePages()
	}
	e.encoderState = encoderState{plan: plan, memory: arena.Region(), freeBlocks: make(chan []byte, plan.blockCount)}
	defer e.stop()
	e.file.begin(nextFile, e.memory.Take(footerSpoolSize, 1))
	if err := e.prepareGroups(); err != nil {
		return err
	}
	if err := fill(&source.FrameWriter{Consume: e.addRecords, Size: e.table.Layout().Size}); err != nil {
		return err
	}
	for e.endGroup(); len(e.busyGroups) > 0; {
		if err := e.writeOldestGroup(); err != nil {
			return err
		}
	}
	// Without rows, a file still has the schema, but a partition has no directory.
	if e.file.destination == nil && e.table.PartitionKeyCount == 0 {
		if err := e.file.startFile(""); err != nil {
			return err
		}
	}
	return e.file.finishFile()
}

func (e *encoder) prepareGroups() error {
	for len(e.groups) < e.plan.groupCount {
		g, err := newGroupEncoder(e.table, e.sizes)
		if err != nil {
			return err
		}
		e.groups = append(e.groups, g)
	}
	for _, g := range e.groups {
		g.spool.memory = e.memory.Take(e.plan.spoolSize, 1)
		g.spool.createScratch = e.resources.CreateScratch
	}
	e.idleGroups = slices.Clone(e.groups)
	return nil
}

// stop waits for all goroutines, and closes the temporary files.
func (e *encoder) stop() {
	e.endGroup()
	for _, g := range e.busyGroups {
		<-g.done //nolint:errcheck // only a job that has failed already leaves any
	}
	for _, g := range e.groups {
		g.spool.close()
	}
	e.file.close()
}

// addRecords takes complete frames.
func (e *encoder) addRecords(data []byte) error {
	for start := 0; start < len(data); {
		_, cellOffset, end := kernel.LocateFrame(data, start)
		if err := e.selectGroup(data[cellOffset:end], end-start); err != nil {
			return err
		}
		if len(e.block)+end-start > rowBlockSize {
			e.flushBlock()
		}
		g := e.current
		maxEnd := min(len(data), start+int(min(rowBlockSize-int64(len(e.block)), e.sizes.rowGroup-g.size)))
		end, count := e.findRunEnd(data[:max(end, maxEnd)], end, e.sizes.rowGroupRowCount-g.rowCount-1)
		g.rowCount += 1 + count
		g.size += int64(end - start)
		e.appendToBlock(data[start:end])
		start = end
	}
	return nil
}

// findRunEnd passes up to maxCount complete frames from an offset on that are in the current partition.
func (e *encoder) findRunEnd(data []byte, offset int, maxCount int64) (end int, count int64) {
	if size := e.table.Layout().Size; size > 0 && e.partitionCells == nil {
		count = min(maxCount, int64((len(data)-offset)/size))
		return offset + int(count)*size, count
	}
	for ; count < maxCount; count++ {
		size := kernel.NextFrame(data[offset:])
		if size == 0 {
			break
		}
		if e.partitionCells != nil {
			if _, cells := kernel.SplitFrame(data[offset:]); !bytes.HasPrefix(cells, e.partitionCells) {
				break
			}
		}
		offset += size
	}
	return offset, count
}

// selectGroup makes e.current the row group for a record with these cells.
func (e *encoder) selectGroup(cells []byte, recordSize int) (err error) {
	if e.table.PartitionKeyCount > 0 && (e.partitionCells == nil || !bytes.HasPrefix(cells, e.partitionCells)) {
		e.partitionCells = append(e.partitionCells[:0], cells[:e.table.measurePartitionCells(cells)]...)
		if e.directory, err = e.table.formatDirectory(cells); err != nil {
			return err
		}
	}
	if g := e.current; g != nil {
		isFull := g.rowCount == e.sizes.rowGroupRowCount || g.size+int64(recordSize) > e.sizes.rowGroup
		if !isFull && g.directory == e.directory {
			return nil
		}
		e.endGroup()
	}
	// Writing a finished row group early leaves fewer of them waiting at the end.
	for len(e.busyGroups) > 0 && (len(e.idleGroups) == 0 || len(e.busyGroups[0].done) > 0) {
		if err := e.writeOldestGroup(); err != nil {
			return err
		}
	}
	e.current = e.idleGroups[len(e.idleGroups)-1]
	e.idleGroups = e.idleGroups[:len(e.idleGroups)-1]
	e.busyGroups = append(e.busyGroups, e.current)
	e.current.start(e.directory, e.plan.blockCount)
	return nil
}

func (e *encoder) appendToBlock(records []byte) {
	if len(records) > rowBlockSize { // one record, which is encoded in place
		released := make(chan []byte)
		e.current.blocks <- rowBlock{records, released}
		<-released
		return
	}
	switch {
	case e.block != nil:
	case len(e.freeBlocks) == 0 && len(e.memory) >= rowBlockSize:
		e.block = e.memory.Take(rowBlockSize, 1)[:0]
	default:
		e.block = <-e.freeBlocks
	}
	e.block = append(e.block, records...)
}

func (e *encoder) flushBlock() {
	if e.block != nil {
		e.current.blocks <- rowBlock{e.block, e.freeBlocks}
	}
	e.block = nil
}

func (e *encoder) endGroup() {
	if e.current != nil {
		e.flushBlock()
		close(e.current.blocks)
	}
	e.current = nil
}

func (e *encoder) writeOldestGroup() error {
	g := e.busyGroups[0]
	e.busyGroups = slices.Delete(e.busyGroups, 0, 1)
	e.idleGroups = append(e.idleGroups, g)
	if err := <-g.done; err != nil {
		return err
	}
	return e.file.addGroup(g)
}

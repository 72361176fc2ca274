package merge

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/sortengine/record"
)

// InputsConfig describes a merge of inputs that are sorted already.
type InputsConfig struct {
	// Readers has one reader for each input, and Buffers its input buffer.
	Readers []dataflow.BatchReader
	Buffers [][]byte
	// LongRecordMemory is what all inputs together may allocate for records that exceed their buffers.
	LongRecordMemory int

	Format   record.Format
	Layout   kernel.Layout
	Budget   resource.Budget
	Counters *metrics.Counters
	// MarksDuplicates sets what kernel.Entry.IsDuplicate reports.
	MarksDuplicates bool
	// ChecksOrder makes an input that is not sorted an error.
	ChecksOrder bool
	// Limit, if positive, is how many records the consumer needs besides those that it counts as dropped.
	Limit int64
}

const (
	inputBatchSize    = 64 << 10
	inputBatchRecords = 2048
)

// An InputMerge is the dataflow.SortedStream that merges sorted inputs with a
// tournament tree. The keys of each input are computed on a goroutine of its own.
type InputMerge struct {
	config     InputsConfig
	cursors    []*inputCursor
	tournament *kernel.Tournament
	// isWinnerConsumed says that the winner's record is in the last batch.
	isWinnerConsumed bool
	// err is returned after the records before it, which may be all that a limit needs.
	err error

	data    []byte
	entries []kernel.Entry
	// lastKey is nil before the first record. Between batches, it points to lastKeyCopy.
	lastKey, lastKeyCopy []byte
}

// NewInputMerge returns the merge. The caller must call Close.
func NewInputMerge(config InputsConfig) *InputMerge {
	m := &InputMerge{
		config:      config,
		data:        make([]byte, 0, inputBatchSize),
		entries:     make([]kernel.Entry, 0, inputBatchRecords),
		lastKeyCopy: []byte{},
	}
	reservation := &memoryReservation{free: int64(config.LongRecordMemory), limit: config.Budget.MemoryLimit}
	for i, reader := range config.Readers {
		m.cursors = append(m.cursors, newInputCursor(&m.config, reader, config.Buffers[i], reservation))
	}
	return m
}

func (m *InputMerge) startTournament(ctx context.Context) (err error) {
	keys := make([][]byte, len(m.cursors))
	for i, cursor := range m.cursors {
		if keys[i], err = cursor.advance(ctx); err != nil {
			return err
		}
	}
	m.tournament = kernel.NewTournament(keys)
	return nil
}

// ReadBatch implements dataflow.SortedStream.
func (m *InputMerge) ReadBatch(ctx context.Context) (kernel.Records, error) {
	if m.tournament == nil && m.err == nil {
		m.err = m.startTournament(ctx)
	}
	if m.err != nil {
		return kernel.Records{}, m.err
	}
	batch := kernel.Records{Data: m.data, Entries: m.entries}
	comparesKeys := m.config.MarksDuplicates || m.config.ChecksOrder
	maxCount := m.computeMaxBatchRecords()
	for len(batch.Entries) < maxCount && len(batch.Data) < inputBatchSize {
		cursor, err := m.findWinner(ctx)
		if err != nil {
			m.err = err
			break
		}
		if cursor == nil || len(batch.Entries) > 0 && len(batch.Data)+len(cursor.record) > inputBatchSize {
			break
		}
		entry := kernel.Entry{Off: uint32(len(batch.Data)), Len: uint32(len(cursor.record))}
		if len(cursor.record) > inputBatchSize { // it is a batch by itself, and is not copied
			batch.Data = cursor.record
		} else {
			batch.Data = append(batch.Data, cursor.record...)
		}
		if comparesKeys {
			if m.err = m.compareWithLastKey(cursor, &entry); m.err != nil {
				break
			}
			m.lastKey = m.config.Layout.Key(entry.Bytes(batch.Data))
		}
		batch.Entries = append(batch.Entries, entry)
		m.isWinnerConsumed = true
	}
	if len(batch.Entries) == 0 {
		return kernel.Records{}, cmp.Or(m.err, io.EOF)
	}
	m.lastKeyCopy = append(m.lastKeyCopy[:0], m.lastKey...)
	m.lastKey = m.lastKeyCopy
	m.config.Counters.Read.Count.Add(int64(len(batch.Entries)))
	return batch, nil
}

// computeMaxBatchRecords ends a batch at the limit, since reading further could wait for a pipe.
func (m *InputMerge) computeMaxBatchRecords() int {
	counters := m.config.Counters
	if remaining := m.config.Limit - counters.Read.Count.Load() + counters.Dropped.Count.Load(); remaining > 0 {
		return int(min(remaining, inputBatchRecords))
	}
	return inputBatchRecords
}

// findWinner returns the cursor with the next record, or nil after the last.
func (m *InputMerge) findWinner(ctx context.Context) (*inputCursor, error) {
	if m.isWinnerConsumed {
		m.isWinnerConsumed = false
		key, err := m.cursors[m.tournament.Winner()].advance(ctx)
		if err != nil {
			return nil, err
		}
		m.tournament.Replace(key)
	}
	if winner := m.tournament.Winner(); winner >= 0 {
		return m.cursors[winner], nil
	}
	return nil, nil
}

func (m *InputMerge) compareWithLastKey(cursor *inputCursor, entry *kernel.Entry) error {
	if m.lastKey == nil {
		return nil
	}
	order := bytes.Compare(m.lastKey, cursor.key)
	if order == 0 {
		entry.MarkDuplicate()
	}
	if order > 0 && m.config.ChecksOrder && !m.differsOnlyInTieBreak(cursor) {
		return fault.New(fault.ErrBadInput,
			"%s is not sorted by these keys and types, so it cannot be merged; sort it instead",
			cursor.split.Segments[0].Name)
	}
	return nil
}

// differsOnlyInTieBreak reports whether the record has the last one's stored key. Records with
// one key may be in any order, as the lines of a log are within one second.
func (m *InputMerge) differsOnlyInTieBreak(cursor *inputCursor) bool {
	if !m.config.Layout.TieBreak {
		return false
	}
	key, _ := kernel.SplitFrame(cursor.record)
	return bytes.HasPrefix(m.lastKey, key)
}

// Close stops the goroutines, and frees the memory for long records.
func (m *InputMerge) Close() {
	for _, cursor := range m.cursors {
		cursor.close()
	}
}

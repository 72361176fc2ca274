package operator

import (
	"bytes"
	"context"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
)

// A groupTracker follows the groups of sorted records from batch to batch.
type groupTracker struct {
	config *Config
	// key is the prefix of the current group's keys, and size its number of records so far.
	key, keyCopy []byte
	size         int64
}

// addRecord returns the index of the next record within its group.
func (t *groupTracker) addRecord(encoded []byte) int64 {
	key := t.config.Layout.Key(encoded)
	// Group keys are prefix-free, unless they are whole keys.
	isSameGroup := bytes.HasPrefix(key, t.key) && (t.config.GroupKeyLength != nil || len(key) == len(t.key))
	if t.size == 0 || !isSameGroup {
		t.key = key[:t.config.FindGroupKeyLength(key)]
		t.size = 0
	}
	t.size++
	return t.size - 1
}

// endBatch copies what the tracker needs of a batch.
func (t *groupTracker) endBatch() {
	t.keyCopy = append(t.keyCopy[:0], t.key...)
	t.key = t.keyCopy
}

// FindGroupKeyLength is c.GroupKeyLength, or its default.
func (c *Config) FindGroupKeyLength(key []byte) int {
	if c.GroupKeyLength == nil {
		return len(key)
	}
	return c.GroupKeyLength(key)
}

// keepTop keeps the first config.Top records of each group.
func (t *groupTracker) keepTop(records kernel.Records) kernel.Records {
	entries := records.Entries
	keptCount := 0
	for i := range entries {
		if t.addRecord(records.At(i)) < t.config.Top {
			entries[keptCount], entries[i] = entries[i], entries[keptCount]
			keptCount++
		}
	}
	t.endBatch()
	return t.config.dropFrom(records, keptCount)
}

// A groupOperator filters whole groups for the next operator.
type groupOperator struct {
	config    *Config
	next      dataflow.Operator
	newStream func(*Config, dataflow.SortedStream) dataflow.SortedStream
}

func (o groupOperator) Properties() dataflow.Properties {
	properties := o.next.Properties()
	properties.PreservesSize = false
	properties.GroupKeyLength = o.config.FindGroupKeyLength
	return properties
}

func (o groupOperator) ProcessRange(
	ctx context.Context, partition int, input dataflow.SortedStream, dst dataflow.PartitionWriter,
) error {
	return o.next.ProcessRange(ctx, partition, o.newStream(o.config, input), dst)
}

func newTopStream(config *Config, input dataflow.SortedStream) dataflow.SortedStream {
	tracker := &groupTracker{config: config}
	return filteredStream{input, tracker.keepTop}
}

// A duplicatesStream drops the groups of one record.
type duplicatesStream struct {
	input   dataflow.SortedStream
	tracker groupTracker
	// undecided is a copy of the last batch's last record, if that started a group.
	undecided []byte
	// unread is a batch that was read to decide on that record.
	unread kernel.Records
}

func newDuplicatesStream(config *Config, input dataflow.SortedStream) dataflow.SortedStream {
	return &duplicatesStream{input: input, tracker: groupTracker{config: config}}
}

func (s *duplicatesStream) ReadBatch(ctx context.Context) (_ kernel.Records, err error) {
	for {
		if len(s.unread.Entries) == 0 {
			if s.unread, err = s.input.ReadBatch(ctx); err != nil && !dataflow.IsEnd(err) {
				return kernel.Records{}, err
			}
		}
		if len(s.undecided) > 0 {
			if record := s.decideRecord(); len(record.Entries) > 0 {
				return record, nil
			}
		}
		if err != nil {
			return kernel.Records{}, err
		}
		records := s.filterBatch(s.unread)
		s.unread = kernel.Records{}
		if len(records.Entries) > 0 {
			return records, nil
		}
	}
}

// decideRecord returns the undecided record if the next one is in its group, and otherwise drops it.
func (s *duplicatesStream) decideRecord() kernel.Records {
	record := kernel.Records{Data: s.undecided, Entries: []kernel.Entry{{Len: uint32(len(s.undecided))}}}
	s.undecided = s.undecided[:0]
	if lookahead := s.tracker; len(s.unread.Entries) > 0 && lookahead.addRecord(s.unread.At(0)) > 0 {
		return record
	}
	return s.tracker.config.dropFrom(record, 0)
}

func (s *duplicatesStream) filterBatch(records kernel.Records) kernel.Records {
	entries := records.Entries
	keptCount := 0
	keep := func(i int) {
		entries[keptCount], entries[i] = entries[i], entries[keptCount]
		keptCount++
	}
	for i := range entries {
		index := s.tracker.addRecord(records.At(i))
		if index == 1 && i > 0 {
			keep(i - 1)
		}
		if index > 0 {
			keep(i)
		}
	}
	s.tracker.endBatch()
	if s.tracker.size == 1 {
		s.undecided = append(s.undecided, records.At(len(entries)-1)...)
		records.Entries = entries[:len(entries)-1]
	}
	return s.tracker.config.dropFrom(records, keptCount)
}

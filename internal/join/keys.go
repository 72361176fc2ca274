package join

import (
	"bytes"
	"context"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

// A keyIterator passes sorted records to a matcher, key by key.
type keyIterator struct {
	matcher matcher
	// lastKey is a copy of the last key of the previous batch, which is unfinished.
	lastKey []byte
}

func (it *keyIterator) addBatch(ctx context.Context, records kernel.Records) error {
	for start, end := 0, 0; start < len(records.Entries); start = end {
		key, _ := kernel.SplitFrame(records.Entries[start].Bytes(records.Data))
		end = findKeyEnd(records, start, key)
		isNewKey := start > 0 || !bytes.Equal(key, it.lastKey)
		if start == 0 && isNewKey {
			if err := it.matcher.finishKey(ctx); err != nil {
				return err
			}
		}
		keyRecords := kernel.Records{Data: records.Data, Entries: records.Entries[start:end]}
		if end == len(records.Entries) {
			it.lastKey = append(it.lastKey[:0], key...)
			return it.addRecords(key, keyRecords)
		}
		if err := it.addLastRecords(ctx, key, keyRecords, isNewKey); err != nil {
			return err
		}
	}
	return nil
}

// findKeyEnd returns the index of the first record after start that has another key.
func findKeyEnd(records kernel.Records, start int, key []byte) (end int) {
	for end = start + 1; end < len(records.Entries); end++ {
		if nextKey, _ := kernel.SplitFrame(records.At(end)); !bytes.Equal(nextKey, key) {
			break
		}
	}
	return end
}

func (it *keyIterator) addRecords(key []byte, records kernel.Records) error {
	for _, entry := range records.Entries {
		_, record := kernel.SplitFrame(entry.Bytes(records.Data))
		if err := it.matcher.addRecord(key, record); err != nil {
			return err
		}
	}
	return nil
}

// addLastRecords adds records and finishes their key. isNewKey says that it has no others.
func (it *keyIterator) addLastRecords(ctx context.Context, key []byte, records kernel.Records, isNewKey bool) error {
	if isNewKey && len(records.Entries) == 2 {
		_, right := kernel.SplitFrame(records.Entries[0].Bytes(records.Data))
		_, left := kernel.SplitFrame(records.Entries[1].Bytes(records.Data))
		if format.GetSide(right) == format.Right && format.GetSide(left) == format.Left {
			if isDone, err := it.matcher.matchPair(key, left, right); isDone {
				return err
			}
		}
	}
	if err := it.addRecords(key, records); err != nil {
		return err
	}
	return it.matcher.finishKey(ctx)
}

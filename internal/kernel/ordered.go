package kernel

import "bytes"

// orderSampleSize is the number of keys that isSampleOrdered compares.
const orderSampleSize = 16

// CountOrdered returns how many leading entries are in key order, and sets what
// [Entry.IsDuplicate] reports for those. If strict is set, a duplicate key is out of order.
func (l *Layout) CountOrdered(data []byte, entries []Entry, strict bool) int {
	if len(entries) == 0 {
		return 0
	}
	entries[0].Prefix = distinctKey
	maxComparison := -boolToInt(strict)
	// The assembly stops at a key that is out of order, or near the end of data.
	for last := 0; ; last++ {
		last += max(countOrdered(l, data, entries[last:], maxComparison)-1, 0)
		if l.countOrderedGo(data, entries[last:min(last+2, len(entries))], maxComparison) < 2 {
			return last + 1
		}
	}
}

// countOrderedGo counts the leading entries for which bytes.Compare of the previous
// key and their own is at most maxComparison. It marks all but the first as duplicate or distinct.
func (l *Layout) countOrderedGo(data []byte, entries []Entry, maxComparison int) int {
	var previousKey []byte
	for i, e := range entries {
		key := l.Key(e.Bytes(data))
		if i > 0 {
			order := bytes.Compare(previousKey, key)
			if order > maxComparison {
				return i
			}
			entries[i].Prefix = distinctKey
			if order == 0 {
				entries[i].Prefix = duplicateKey
			}
		}
		previousKey = key
	}
	return len(entries)
}

// isSampleOrdered reports whether evenly spaced entries, up to the last, are in key order.
// It saves comparing all keys of the first of several concatenated runs.
func (l *Layout) isSampleOrdered(data []byte, entries []Entry) bool {
	stride := len(entries)/orderSampleSize + 1
	for i := len(entries) - 1; i >= stride; i -= stride {
		if bytes.Compare(l.Key(entries[i-stride].Bytes(data)), l.Key(entries[i].Bytes(data))) > 0 {
			return false
		}
	}
	return true
}

package lines

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/decimal"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/key"
)

// An Encoder encodes the keys of lines, on one goroutine.
type Encoder struct {
	keys []Key
	// splitKeyCount is how many keys a split point has. It must not divide a group.
	splitKeyCount int
	tieRule       TieRule
	fields        fieldIndex
	framing       Framing
	separator     []byte
	seed          uint64
	scratch       []byte
	// These cache the methods of the same names.
	hasEmptyKey, endsKeyWithRecord, canHashLines bool
}

// NewEncoder returns an Encoder that takes ownership of config.Keys.
func NewEncoder(config Config) Encoder {
	e := Encoder{
		keys:      config.Keys,
		tieRule:   config.tieRule(),
		fields:    newFieldIndex(config.Keys, config.Separator),
		framing:   config.framing(),
		separator: config.Separator,
		seed:      config.Seed,
	}
	if len(e.keys) == 0 {
		e.keys = []Key{{}}
	}
	e.canHashLines = config.canHashLines()
	e.hasEmptyKey = e.tieRule.hasEmptyKey()
	e.endsKeyWithRecord = e.tieRule.endsKeyWithRecord()
	e.splitKeyCount = cmp.Or(config.GroupKeyCount, len(e.keys))
	locale, _ := collation.Load(config.Locale) // Prepare has checked it
	for i := range e.keys {
		k := &e.keys[i]
		if k.Type != "" {
			k.column = config.newColumnEncoder(k)
			continue
		}
		if k.Ordering == 0 {
			k.Ordering = config.Ordering
			if config.Ordering&SkipBlanks != 0 {
				k.Ordering |= SkipEndBlanks
			}
		}
		if k.comparesText() {
			k.locale = locale
		}
	}
	return e
}

func (c *Config) newEncoderWithCopiedKeys() Encoder {
	config := *c
	config.Keys = slices.Clone(c.Keys)
	return NewEncoder(config)
}

// appendKey appends the keys of line. Short numbers, and text without escapes, take a fast path.
func (e *Encoder) appendKey(dst, line []byte) (_ []byte, err error) {
	if e.hasEmptyKey {
		return dst, nil
	}
	e.fields.setLine(line)
	for i := range e.keys {
		k := &e.keys[i]
		start, end := 0, len(line)
		if !k.isWholeLine() {
			var isFound bool
			if start, end, isFound = e.fields.lookUpRange(k); !isFound {
				start, end = e.fields.findRange(k, line)
			}
		}
		if k.column != nil {
			start, end = e.trimRange(line, start, end)
			if dst, err = e.appendTypedKey(dst, k, line[start:end]); err != nil {
				return dst, err
			}
			continue
		}
		text := line[start:end]
		var isDone bool
		switch {
		case !k.hasFastPath():
		case k.Ordering&Numeric != 0:
			var size int
			dst, size = decimal.AppendShort(dst, text[skipBlanks(text, 0):], '.', k.Ordering&Reverse != 0)
			isDone = size > 0
		default:
			start := len(dst)
			dst, isDone = kernel.AppendPlainText(dst, text, k.Ordering&FoldCase != 0)
			if k.Ordering&Reverse != 0 {
				key.Descending(dst, start)
			}
		}
		if !isDone {
			dst = e.appendUntypedKey(dst, k, text)
		}
	}
	return dst, nil
}

// appendUntypedKey is the general path, for the text of one key.
func (e *Encoder) appendUntypedKey(dst []byte, k *Key, text []byte) []byte {
	if k.locale == nil || !e.tieRule.hasPartialKey() {
		return k.appendKey(dst, text, &e.scratch, e.seed)
	}
	// The record breaks the ties of the locale, so the key needs no copy of the text.
	collated := k.locale.AppendKey(dst, trimCarriageReturn(text))
	if k.Ordering&Reverse != 0 {
		key.Descending(collated, len(dst))
	}
	return collated
}

// scratchPool serves encoders that live for one block of a run. Their garbage would exceed the memory limit.
var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

func (e *Encoder) acquireScratch() *[]byte {
	scratch := scratchPool.Get().(*[]byte)
	e.scratch = *scratch
	return scratch
}

func (e *Encoder) releaseScratch(scratch *[]byte) {
	if cap(e.scratch) <= format.MaxHeapScratch {
		*scratch = e.scratch
	}
	e.scratch = nil
	scratchPool.Put(scratch)
}

// Encode adds the records of split to dst, each with its key.
func (e *Encoder) Encode(dst *kernel.Buffer, split format.Split) error {
	defer e.releaseScratch(e.acquireScratch())
	if e.supportsBatches() {
		e.encodeBatches(dst, split.Data)
		return nil
	}
	return e.encodeRecords(&split, func(record, firstLine []byte) error { return e.addRecord(dst, record, firstLine) })
}

// encodeRecords calls add for each record of split, and rejects or reports those for which it fails.
func (e *Encoder) encodeRecords(split *format.Split, add func(record, firstLine []byte) error) error {
	for r := range e.framing.iterateRecords(split.Data) {
		record := split.Data[r.start:r.end]
		if err := add(record, split.Data[r.start:r.firstLineEnd]); err != nil {
			if err := table.HandleKeyError(split, r.start, record, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// encodeBatches cannot fail, since only a key with a type can be invalid.
func (e *Encoder) encodeBatches(dst *kernel.Buffer, data []byte) {
	batch := kernel.AcquireKeyBatch()
	defer batch.Release()
	addLine := func(entry kernel.Entry) error {
		record := entry.Bytes(data)
		return e.addRecord(dst, record, record[:len(record)-1])
	}
	layout := kernel.Layout{Kind: kernel.Delimited, Delimiter: e.framing.terminator}
	for start, end := 0, 0; ; start = end {
		batch.Reset()
		if batch.Count, end = layout.Scan(batch.Records[:], data, start, len(data)); batch.Count == 0 {
			return
		}
		if end-start <= batch.Count*maxBatchLineSize {
			e.appendBatchKeys(batch, data)
			_ = batch.AddTo(dst, data, addLine)
			continue
		}
		for _, entry := range batch.Records[:batch.Count] {
			_ = addLine(entry)
		}
	}
}

func (e *Encoder) addRecord(dst *kernel.Buffer, record, firstLine []byte) error {
	if len(record) > format.MaxHeapScratch {
		size := e.estimateKeySize(record, firstLine)
		if !dst.AdmitKey(dst.KeySpace(size), size) {
			return nil // dst.Err has the error
		}
	}
	k, err := e.appendKey(dst.KeySpace(len(record)), firstLine)
	if err != nil {
		return err
	}
	if e.endsKeyWithRecord {
		k = e.appendRecordKey(k, record[:len(record)-1])
	}
	dst.AddRecord(k, record)
	return nil
}

// appendRecordKey appends the tie-break of a record without its last terminator.
func (e *Encoder) appendRecordKey(dst, text []byte) []byte {
	k := column.AppendText(dst, text)
	if e.tieRule.Ordering&Reverse != 0 {
		key.Descending(k, len(dst))
	}
	return k
}

// findKeyRange returns the offsets of the text of k in line, which must be that of the last setLine.
func (e *Encoder) findKeyRange(k *Key, line []byte) (start, end int) {
	start, end = e.fields.findRange(k, line)
	if k.column == nil {
		return start, end
	}
	start, end = e.trimRange(line, start, end)
	valueStart, valueEnd := e.findValueRange(k, line[start:end])
	return start + valueStart, start + valueEnd
}

// FindKeyRanges returns the start and end offsets of each key in line.
func (e *Encoder) FindKeyRanges(line []byte) (ranges [][2]int) {
	e.fields.setLine(line)
	for i := range e.keys {
		start, end := e.findKeyRange(&e.keys[i], line)
		ranges = append(ranges, [2]int{start, end})
	}
	return ranges
}

// KeyText appends the text of each key of record to dst, separated by NULs.
func (e *Encoder) KeyText(dst, record []byte) []byte {
	line := e.framing.getFirstLine(record)
	e.fields.setLine(line)
	for i := range e.splitKeyCount {
		if i > 0 {
			dst = append(dst, 0)
		}
		start, end := e.findKeyRange(&e.keys[i], line)
		dst = append(dst, format.TruncateKeyText(line[start:end])...)
	}
	return dst
}

// ParseKey returns the key for a result of KeyText, which may omit trailing keys.
func (e *Encoder) ParseKey(text []byte) (k []byte, err error) {
	switch {
	case e.tieRule.IsLineItsKey(), e.hasEmptyKey && !e.endsKeyWithRecord:
		return text, nil
	case e.hasEmptyKey: // a prefix of the keys of the records that start with text
		k = e.appendRecordKey(nil, text)
		return k[:len(k)-1], nil
	}
	for i, field := range bytes.SplitN(text, []byte{0}, e.splitKeyCount) {
		if e.keys[i].column == nil {
			k = e.appendUntypedKey(k, &e.keys[i], field)
		} else if k, err = e.appendTypedKey(k, &e.keys[i], field); err != nil {
			return nil, err
		}
	}
	return k, nil
}

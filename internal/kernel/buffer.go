package kernel

import "slices"

// A Buffer collects frames and their entries in a fixed memory region, and
// flushes them whenever it is full.
type Buffer struct {
	// Scratch is working memory for the caller that adds frames. The Buffer does not use it.
	Scratch []byte
	// CombinedCount counts records that were combined into the frame of another record.
	CombinedCount int64
	// CheckHeapSize, if set, returns an error for a frame or key that is too large to be built on the heap.
	CheckHeapSize func(size int) error

	// Frames grow up from the start of memory, and entries down from its end.
	memory  []byte
	entries []Entry
	size    int // total size of the frames
	count   int // number of frames

	flush FlushFunc
	err   error
}

// A FlushFunc receives a Buffer's encoded records in insertion order, and a scratch
// slice as long as entries. The Buffer reuses all three slices after the call.
type FlushFunc func(data []byte, entries, scratch []Entry) error

// NewBuffer returns a Buffer in memory, which must be 8-byte aligned.
func NewBuffer(memory []byte, flush FlushFunc) *Buffer {
	memory = memory[:len(memory)-len(memory)%EntryCost]
	return &Buffer{memory: memory, entries: Entries(memory), flush: flush}
}

// freeSpace returns the bytes available for the next frame, after reserving its entry.
func (b *Buffer) freeSpace() int { return len(b.memory) - (b.count+1)*EntryCost - b.size }

// KeySpace returns an empty slice to append the next key to, which saves Add a copy.
// It first flushes if less than 4*recordSize bytes are free.
func (b *Buffer) KeySpace(recordSize int) []byte {
	if b.freeSpace() < 4*recordSize {
		_ = b.Flush() // Err returns the error
	}
	freeSpace := b.freeSpace()
	if freeSpace < ShortHeader {
		return nil
	}
	return b.memory[b.size+ShortHeader : b.size+ShortHeader : b.size+freeSpace]
}

// Add adds a frame. After a failed flush it drops frames; see Err.
// The record is the concatenation of head and body.
func (b *Buffer) Add(key, head, body []byte) {
	size := FrameSize(len(key), len(head)+len(body))
	if size > b.freeSpace() {
		// Flushing does not overwrite key, even if it was built in KeySpace.
		if b.Flush() != nil {
			return
		}
		if size > b.freeSpace() {
			if !b.admitHeapSize(size) {
				return
			}
			frame := make([]byte, size)
			PutFrame(frame, key, head, body)
			b.err = b.flush(frame, []Entry{{Len: uint32(size)}}, make([]Entry, 1))
			return
		}
	}
	PutFrame(b.memory[b.size:b.size+size], key, head, body)
	b.addEntry(size)
}

// AdmitKey reports whether a key of size bytes may be appended to keySpace. If not, Err returns the reason.
func (b *Buffer) AdmitKey(keySpace []byte, size int) bool {
	return size <= cap(keySpace) || b.admitHeapSize(size)
}

func (b *Buffer) admitHeapSize(size int) bool {
	if b.err == nil && b.CheckHeapSize != nil {
		b.err = b.CheckHeapSize(size)
	}
	return b.err == nil
}

// AddRecord is Add without a head, and with a fast path for a key that was
// built in KeySpace.
func (b *Buffer) AddRecord(key, record []byte) {
	start := b.size
	size := ShortHeader + len(key) + len(record)
	if len(key) == 0 || max(len(key), len(record)) >= longHeaderTag || size > b.freeSpace() ||
		&key[0] != &b.memory[start+ShortHeader] {
		b.Add(key, nil, record)
		return
	}
	b.addEntry(size)
	frame := b.memory[start : start+size]
	frame[0] = byte(len(key))
	frame[1] = byte(len(record))
	copy(frame[ShortHeader+len(key):], record)
}

// Begin starts a frame in the free space, for a record that is yet to be
// encoded. Append the key and the record to it, and then call End.
func (b *Buffer) Begin() []byte {
	if freeSpace := b.freeSpace(); freeSpace >= ShortHeader {
		return b.memory[b.size : b.size+ShortHeader : b.size+freeSpace]
	}
	return make([]byte, ShortHeader)
}

// End adds the frame from Begin, whose key ends at keyEnd, and returns Err.
func (b *Buffer) End(frame []byte, keyEnd int) error {
	if frame = EndFrame(frame, ShortHeader, keyEnd); len(frame) <= b.freeSpace() && &frame[0] == &b.memory[b.size] {
		b.addEntry(len(frame))
	} else { // frame exceeded the free space, so append moved it to the heap
		key, record := SplitFrame(frame)
		b.Add(key, nil, record)
	}
	return b.err
}

// addEntry adds an entry for the frame at the start of the free space.
func (b *Buffer) addEntry(size int) {
	b.count++
	b.entries[len(b.entries)-b.count] = Entry{Off: uint32(b.size), Len: uint32(size)}
	b.size += size
}

// Flush passes the buffered frames to the FlushFunc and empties the buffer.
func (b *Buffer) Flush() error {
	if b.count > 0 && b.err == nil {
		firstEntry := len(b.entries) - b.count
		slices.Reverse(b.entries[firstEntry:])
		b.err = b.flush(b.memory[:b.size], b.entries[firstEntry:], b.entries[firstEntry-b.count:firstEntry])
	}
	b.size = 0
	b.count = 0
	return b.err
}

// Intercept calls add, and passes each frame that it adds to edit, before that frame is flushed.
func (b *Buffer) Intercept(add func() error, edit func(frame []byte)) error {
	flush := b.flush
	firstIndex := b.count
	defer func() { b.flush = flush }()
	b.flush = func(data []byte, entries, scratch []Entry) error {
		for _, entry := range entries[firstIndex:] {
			edit(entry.Bytes(data))
		}
		firstIndex = 0
		return flush(data, entries, scratch)
	}
	err := add()
	for i := firstIndex; i < b.count; i++ {
		edit(b.entries[len(b.entries)-1-i].Bytes(b.memory))
	}
	return err
}

// Err returns the error of the flush that failed, if one has.
func (b *Buffer) Err() error { return b.err }

// Records are entries and the data that they point into.
type Records struct {
	Data    []byte
	Entries []Entry
}

// A long burst of prefetches fills the processor's queue of misses, which then drops the rest.
const prefetchBurstSize, prefetchDistance = 4, 24

// At returns encoded record i. Callers iterate in order, so it also prefetches later records.
func (s Records) At(i int) []byte {
	if start := i + prefetchDistance; i%prefetchBurstSize == 0 && start < len(s.Entries) {
		burst := s.Entries[start:min(start+prefetchBurstSize, len(s.Entries))]
		prefetch(s.Data, burst, 0)
		prefetch(s.Data, burst, int(burst[0].Len)) // the approximate end of each record
	}
	return s.Entries[i].Bytes(s.Data)
}

// Size returns the total size of the encoded records.
func (s Records) Size() (size int64) {
	for i := range s.Entries {
		size += int64(s.Entries[i].Len)
	}
	return size
}

package parquet

import (
	"encoding/binary"
	"io"

	"github.com/terasort/terasort/internal/storage"
)

// minWindowSize is the smallest read of a page that is in a file.
const minWindowSize = 4 << 10

var errShortPage = newCorruptError("a page has fewer values than its header states")

// A window reads a section of a decompressed page, which is in memory or else in a temporary file.
type window struct {
	// data is the next bytes. In a file, those from offset up to end follow.
	data        []byte
	file        io.ReaderAt
	offset, end int64
	buffer      []byte
}

// size returns the number of unread bytes.
func (w *window) size() int { return len(w.data) + int(w.end-w.offset) }

// fill extends data to at least size bytes, or to all unread ones. It may invalidate earlier slices of data.
func (w *window) fill(size int) error {
	if len(w.data) >= size || w.offset == w.end {
		return nil
	}
	if size = min(max(size, minWindowSize), w.size()); len(w.buffer) < size {
		w.buffer = make([]byte, size)
	}
	keptSize := copy(w.buffer, w.data)
	w.data = w.buffer[:min(len(w.buffer), w.size())]
	readSize := len(w.data) - keptSize
	w.offset += int64(readSize)
	return storage.ReadAtLeast(w.file, w.data[keptSize:], w.offset-int64(readSize), readSize)
}

// take consumes size bytes, which are valid until the next fill.
func (w *window) take(size int) ([]byte, error) {
	if size < 0 || size > w.size() {
		return nil, errShortPage
	}
	if err := w.fill(size); err != nil {
		return nil, err
	}
	taken := w.data[:size]
	w.data = w.data[size:]
	return taken, nil
}

func (w *window) readUvarint() (uint64, error) {
	if err := w.fill(binary.MaxVarintLen64); err != nil {
		return 0, err
	}
	value, size := binary.Uvarint(w.data)
	if size <= 0 {
		return 0, errShortPage
	}
	w.data = w.data[size:]
	return value, nil
}

// clone returns a window on the unread bytes, which is independent of w.
func (w *window) clone() window {
	if w.file == nil {
		return *w
	}
	return window{file: w.file, offset: w.offset - int64(len(w.data)), end: w.end}
}

// split consumes size bytes, and returns a window on them.
func (w *window) split(size int) (window, error) {
	if size < 0 || size > w.size() {
		return window{}, errShortPage
	}
	section := w.clone()
	if w.file == nil {
		section.data = section.data[:size]
	} else {
		section.end = section.offset + int64(size)
	}
	loadedSize := min(size, len(w.data))
	w.data = w.data[loadedSize:]
	w.offset += int64(size - loadedSize)
	return section, nil
}

// splitPrefixed is split for a section that follows its size, of 4 bytes.
func (w *window) splitPrefixed() (window, error) {
	size, err := w.take(4)
	if err != nil {
		return window{}, err
	}
	return w.split(int(binary.LittleEndian.Uint32(size)))
}

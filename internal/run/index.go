package run

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/storage"
)

const (
	entryHeaderSize   = 40
	entryChecksumSize = 4
	// EntryOverhead is the size of an index entry without its key.
	EntryOverhead = entryHeaderSize + entryChecksumSize
)

// The flags in the record count of an index entry. A block with its keys needs
// none: it is compressed exactly if it is stored in fewer bytes.
const (
	omitsKeysFlag  = 1 << 31
	compressedFlag = 1 << 30
)

var littleEndian = binary.LittleEndian

// writeEntry writes an index entry. It does not copy key into scratch, since it can be megabytes long.
func writeEntry(w io.Writer, scratch *[EntryOverhead]byte, b *Block, key []byte) error {
	header := littleEndian.AppendUint64(scratch[:0], uint64(b.Offset))
	header = littleEndian.AppendUint64(header, uint64(b.RecordBytesBefore))
	countAndFlags := uint32(b.RecordCount)
	if b.OmitsKeys {
		countAndFlags |= omitsKeysFlag
	}
	if b.CompressesRecords {
		countAndFlags |= compressedFlag
	}
	for _, n := range [...]uint32{uint32(b.StoredSize), uint32(b.Size), countAndFlags, uint32(len(key))} {
		header = littleEndian.AppendUint32(header, n)
	}
	header = littleEndian.AppendUint64(header, b.Hash)
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.Write(header)
	_, _ = hash.Write(key)
	littleEndian.PutUint32(scratch[entryHeaderSize:], uint32(hash.Sum64()))
	for _, field := range [...][]byte{header, key, scratch[entryHeaderSize:]} {
		if _, err := w.Write(field); err != nil {
			return err
		}
	}
	return nil
}

// A Cursor iterates over the index of a run.
type Cursor struct {
	// Block and Key are the current entry. Key is valid until Next.
	Block Block
	Key   []byte

	run        *Run
	buffer     []byte
	unread     []byte
	readOffset int64 // the index offset up to which buffer has been filled
	nextOffset int64 // the offset that the next block must have, or -1
}

// NewCursor returns a cursor before the first block that can hold keys from
// start on, or before an earlier one. buffer must hold EntryOverhead+r.MaxKeySize bytes.
func NewCursor(r *Run, buffer, start []byte) *Cursor {
	c := &Cursor{run: r, buffer: buffer}
	if lowerCount := r.countSeekPointsBelow(start); lowerCount > 0 {
		c.readOffset = r.SeekPoints[lowerCount-1].Offset
		c.nextOffset = -1
	}
	return c
}

// Next moves to the next entry and reports whether there is one.
func (c *Cursor) Next() (bool, error) {
	r := c.run
	if len(c.unread) == 0 && c.readOffset == r.IndexSize {
		if c.nextOffset != r.Size {
			return false, NewCorruptionError("truncated index")
		}
		return false, nil
	}
	if err := c.fillBuffer(entryHeaderSize); err != nil {
		return false, err
	}
	keySize := int(littleEndian.Uint32(c.unread[28:]))
	if keySize > r.MaxKeySize {
		return false, NewCorruptionError("index key exceeds the run's maximum key size")
	}
	if err := c.fillBuffer(EntryOverhead + keySize); err != nil {
		return false, err
	}
	entry := c.unread[:entryHeaderSize+keySize]
	if uint32(xxhash.Sum64(entry)) != littleEndian.Uint32(c.unread[len(entry):]) {
		return false, NewCorruptionError("index entry checksum mismatch")
	}
	countAndFlags := littleEndian.Uint32(entry[24:])
	b := Block{
		Offset:            int64(littleEndian.Uint64(entry)),
		RecordBytesBefore: int64(littleEndian.Uint64(entry[8:])),
		StoredSize:        int(littleEndian.Uint32(entry[16:])),
		Size:              int(littleEndian.Uint32(entry[20:])),
		RecordCount:       int(countAndFlags &^ (omitsKeysFlag | compressedFlag)),
		Hash:              littleEndian.Uint64(entry[32:]),
		OmitsKeys:         countAndFlags&omitsKeysFlag != 0,
		CompressesRecords: countAndFlags&compressedFlag != 0,
	}
	isContiguous := c.nextOffset < 0 || b.Offset == c.nextOffset
	exceedsLimits := b.MemorySize() > r.MaxBlockMemory || b.RecordCount > r.MaxBlockRecords
	if !isContiguous || exceedsLimits || b.StoredSize > b.Size {
		return false, NewCorruptionError("index entry has an invalid offset, size or record count")
	}
	c.Block = b
	c.Key = entry[entryHeaderSize:]
	c.unread = c.unread[len(entry)+entryChecksumSize:]
	c.nextOffset = b.Offset + int64(b.StoredSize)
	return true, nil
}

// fillBuffer makes n bytes of the index available in c.unread.
func (c *Cursor) fillBuffer(n int) error {
	if len(c.unread) >= n {
		return nil
	}
	bufferedSize := copy(c.buffer, c.unread)
	readSize := int(min(int64(len(c.buffer)-bufferedSize), c.run.IndexSize-c.readOffset))
	if bufferedSize+readSize < n {
		return NewCorruptionError("truncated index")
	}
	destination := c.buffer[bufferedSize : bufferedSize+readSize]
	if err := ReadAtLeast(c.run.Index, destination, c.run.IndexOffset+c.readOffset, readSize); err != nil {
		return err
	}
	c.unread = c.buffer[:bufferedSize+readSize]
	c.readOffset += int64(readSize)
	return nil
}

// ReadAtLeast is storage.ReadAtLeast for a run's files, in which an unexpected EOF is corruption.
func ReadAtLeast(file io.ReaderAt, p []byte, offset int64, minSize int) error {
	err := storage.ReadAtLeast(file, p, offset, minSize)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return NewCorruptionError("truncated file")
	}
	return err
}

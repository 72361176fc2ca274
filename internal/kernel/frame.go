package kernel

import (
	"encoding/binary"
	"slices"
)

// A frame is a header, a key and a record. The header has two forms:
//
//	short  | key size: 1 | record size: 1 |           both sizes below 255
//	long   | FF | key size: 4 | record size: 4 |      little-endian
const (
	// ShortHeader is the size of the header of most frames.
	ShortHeader    = 2
	longHeaderSize = 9
	longHeaderTag  = 0xFF
)

// FrameSize returns the size of a frame with a key and record of these sizes.
func FrameSize(keySize, recordSize int) int {
	if max(keySize, recordSize) < longHeaderTag {
		return ShortHeader + keySize + recordSize
	}
	return longHeaderSize + keySize + recordSize
}

// PutFrame fills dst, which must have the size that FrameSize gives. The key
// may have been built inside dst. The record is the concatenation of head and body.
func PutFrame(dst, key, head, body []byte) {
	record := dst[len(dst)-len(head)-len(body):]
	headerSize := len(dst) - len(key) - len(record)
	if len(key) > 0 && &key[0] != &dst[headerSize] {
		copy(dst[headerSize:], key)
	}
	if len(head) > 0 {
		copy(record, head)
	}
	copy(record[len(head):], body)
	if headerSize == ShortHeader {
		dst[0] = byte(len(key))
		dst[1] = byte(len(record))
		return
	}
	putLongHeader(dst, len(key), len(record))
}

func putLongHeader(dst []byte, keySize, recordSize int) {
	dst[0] = longHeaderTag
	binary.LittleEndian.PutUint32(dst[1:], uint32(keySize))
	binary.LittleEndian.PutUint32(dst[5:], uint32(recordSize))
}

// AppendFrame appends a frame whose record is the concatenation of head and body.
func AppendFrame(dst, key, head, body []byte) []byte {
	size := FrameSize(len(key), len(head)+len(body))
	dst = slices.Grow(dst, size)[:len(dst)+size]
	PutFrame(dst[len(dst)-size:], key, head, body)
	return dst
}

// BeginFrame appends a placeholder header. Append a key and a record, then call EndFrame.
func BeginFrame(dst []byte) []byte { return append(dst, 0, 0) }

// EndFrame completes the frame at the end of dst, whose key is dst[keyStart:keyEnd].
func EndFrame(dst []byte, keyStart, keyEnd int) []byte {
	keySize := keyEnd - keyStart
	recordSize := len(dst) - keyEnd
	start := keyStart - ShortHeader
	if max(keySize, recordSize) < longHeaderTag {
		dst[start] = byte(keySize)
		dst[start+1] = byte(recordSize)
		return dst
	}
	dst = slices.Insert(dst, keyStart, make([]byte, longHeaderSize-ShortHeader)...)
	putLongHeader(dst[start:], keySize, recordSize)
	return dst
}

// NextFrame returns the size of the frame that data starts with, or 0 if data
// ends before it does.
func NextFrame(data []byte) int {
	if len(data) < ShortHeader || data[0] == longHeaderTag && len(data) < longHeaderSize {
		return 0
	}
	headerSize, keySize, recordSize := parseFrameHeader(data)
	if size := headerSize + keySize + recordSize; size <= len(data) {
		return size
	}
	return 0
}

// CompleteFramesSize returns the size of the complete frames that data starts with.
func CompleteFramesSize(data []byte) (completeSize int) {
	for completeSize+longHeaderSize <= len(data) {
		size := frameSizeAt(data, completeSize)
		if completeSize+size > len(data) {
			return completeSize
		}
		completeSize += size
	}
	for n := 1; n > 0; completeSize += n {
		n = NextFrame(data[completeSize:])
	}
	return completeSize
}

// frameSizeAt returns the size of the frame at data[offset:]. A scan of frames is
// a chain of dependent loads, so this avoids the arithmetic of slicing.
func frameSizeAt(data []byte, offset int) int {
	if key := data[offset]; key != longHeaderTag {
		return ShortHeader + int(key) + int(data[offset+1])
	}
	return longHeaderSize + int(binary.LittleEndian.Uint32(data[offset+1:])) +
		int(binary.LittleEndian.Uint32(data[offset+5:]))
}

// recordOffsetAt returns the offset of the record within the frame at data[offset:].
func recordOffsetAt(data []byte, offset int) int {
	if key := data[offset]; key != longHeaderTag {
		return ShortHeader + int(key)
	}
	return longHeaderSize + int(binary.LittleEndian.Uint32(data[offset+1:]))
}

// SplitFrame returns the stored key and the record of a frame.
func SplitFrame(frame []byte) (key, record []byte) {
	headerSize, keySize, _ := parseFrameHeader(frame)
	return frame[headerSize : headerSize+keySize], frame[headerSize+keySize:]
}

func parseFrameHeader(b []byte) (headerSize, keySize, recordSize int) {
	if b[0] != longHeaderTag {
		return ShortHeader, int(b[0]), int(b[1])
	}
	return longHeaderSize, int(binary.LittleEndian.Uint32(b[1:])), int(binary.LittleEndian.Uint32(b[5:]))
}

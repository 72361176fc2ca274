package kernel

import "runtime"

// LocateFrame returns the offsets of the key, the record and the end of the frame at
// data[start:]. Its header must be complete.
func LocateFrame(data []byte, start int) (keyOffset, recordOffset, end int) {
	recordOffset = start + recordOffsetAt(data, start)
	if data[start] == longHeaderTag {
		return start + longHeaderSize, recordOffset, start + frameSizeAt(data, start)
	}
	return start + ShortHeader, recordOffset, recordOffset + int(data[start+1])
}

// LoadIntoCache reads one byte of each cache line. These loads overlap, unlike those that follow a chain of frames.
func LoadIntoCache(data []byte) {
	var sum byte
	for offset := 0; offset < len(data); offset += 64 {
		sum += data[offset]
	}
	runtime.KeepAlive(sum)
}

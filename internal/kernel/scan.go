package kernel

import "math/bits"

// Scan fills dst with entries for the encoded records in data[from:to], until either is
// exhausted. It returns the number of entries and the offset of the next record. It may
// overwrite the rest of dst.
func (l *Layout) Scan(dst []Entry, data []byte, from, to int) (n, next int) {
	switch l.Kind {
	case Fixed:
		n = min(len(dst), (to-from)/l.Size)
		for i := range dst[:n] {
			dst[i] = Entry{Off: uint32(from), Len: uint32(l.Size)}
			from += l.Size
		}
		return n, from
	case Delimited:
		return scanDelimited(dst, data[:to], from, l.Delimiter)
	default:
		return scanFrames(dst, data[:to], from)
	}
}

func scanFrames(dst []Entry, data []byte, from int) (n, next int) {
	for ; n < len(dst) && from < len(data); n++ {
		size := frameSizeAt(data, from)
		dst[n] = Entry{Off: uint32(from), Len: uint32(size)}
		from += size
	}
	return n, from
}

// scanDelimited iterates over a bitmap of the delimiters, which on short lines is
// several times faster than searching for each.
func scanDelimited(dst []Entry, data []byte, from int, delimiter byte) (n, next int) {
	n, from, offset := scanBlocks(dst, data, from, delimiter)
	var masks [4]uint64
	for offset < len(data) {
		chunk := data[offset:min(len(data), offset+64*len(masks))]
		for _, mask := range Match(masks[:], chunk, delimiter) {
			for ; mask != 0; mask &= mask - 1 {
				if n >= len(dst) {
					return n, from
				}
				end := offset + bits.TrailingZeros64(mask) + 1
				dst[n] = Entry{Off: uint32(from), Len: uint32(end - from)}
				n++
				from = end
			}
			offset += 64
		}
	}
	return n, from
}

// Match returns a bitmap, built in masks, of the offsets at which data holds b.
// Bit i of masks[w] corresponds to data[64*w+i].
func Match(masks []uint64, data []byte, b byte) []uint64 {
	masks = masks[:(len(data)+63)/64]
	fullBlockCount := len(data) / 64
	match(masks[:fullBlockCount], data, b)
	matchGo(masks[fullBlockCount:], data[fullBlockCount*64:], b)
	return masks
}

func matchGo(masks []uint64, data []byte, b byte) {
	for w := range masks {
		var mask uint64
		for i, c := range data[w*64 : min(len(data), w*64+64)] {
			if c == b {
				mask |= 1 << i
			}
		}
		masks[w] = mask
	}
}

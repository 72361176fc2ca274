//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// hasAVX2 also covers BMI1, BMI2, LZCNT and POPCNT, which every such processor has.
// Without it, the routines in this file and gather call their pure-Go fallbacks.
var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

var hasFastBitExtraction = hasAVX2 && !hasMicrocodedPEXT()

// hasMicrocodedPEXT reports whether the processor is from AMD or Hygon and older than
// Zen 3. There, PEXT takes up to hundreds of cycles.
func hasMicrocodedPEXT() bool {
	const intelVendorID = 'G' | 'e'<<8 | 'n'<<16 | 'u'<<24
	const zen3Family = 0x19
	_, vendorID := readCPUID(0)
	version, _ := readCPUID(1)
	return vendorID != intelVendorID && version>>8&0xF+version>>20&0xFF < zen3Family
}

// appendDecimal is appendDecimalGo, with all digits in one vector.
func appendDecimal(dst, text []byte, separator byte, isDescending bool) (result []byte, size int)

// appendDecimals is appendDecimalsGo without bounds checks.
//
//go:noescape
func appendDecimals(b *KeyBatch, data []byte, fields *FieldColumn, options *DecimalOptions) RowSet

// appendTexts is appendTextsGo, 32 bytes at a time.
//
//go:noescape
func appendTexts(b *KeyBatch, data []byte, fields *FieldColumn, options *TextOptions) RowSet

// locateFields implements KeyBatch.LocateFields. Its fallback skips all records.
//
//go:noescape
func locateFields(b *KeyBatch, data []byte, fields *FieldColumn, r *FieldRange) RowSet

// addFrames is Buffer.Add for records start to end of b, and returns the index at which it
// stopped: at a frame with a long header, or near the end of the free space or of cap(data).
// Without hasAVX2 it does nothing.
//
//go:noescape
func addFrames(dst *Buffer, b *KeyBatch, data []byte, start, end int) int

// matchClasses is matchClassesGo, 32 bytes at a time.
//
//go:noescape
func matchClasses(c *ByteClasses, block *[64]byte) (first, second, third, fourth uint64)

// scanBlocks starts the work of scanDelimited, 64 bytes at a time, and stops near the end of dst
// or data. It also returns the offset up to which it has searched. Without hasAVX2 it does nothing.
//
//go:noescape
func scanBlocks(dst []Entry, data []byte, from int, delimiter byte) (n, next, offset int)

// packKeys is packGo with prefetching. It stops at a key whose window exceeds data, and
// returns the number of entries done. It requires hasAVX2.
//
//go:noescape
func packKeys(p *prefixPacker, locator *keyLocator, data []byte, entries []Entry) int

func packPrefixes(p *prefixPacker, l *Layout, data []byte, entries []Entry, depth int) {
	locator := l.newKeyLocator(depth)
	for len(entries) > 0 {
		if hasAVX2 {
			entries = entries[packKeys(p, &locator, data, entries):]
		}
		if len(entries) > 0 {
			p.packGo(l, data, entries[:1], depth)
			entries = entries[1:]
		}
	}
}

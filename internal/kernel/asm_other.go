//go:build !amd64 || purego

package kernel

// If inlined, the loop would spill registers.
//
//go:noinline
func scatter(dst, src []Entry, next []uint32, lo uint64, shift uint) {
	scatterGo(dst, src, next, lo, shift)
}

func match(masks []uint64, data []byte, b byte) { matchGo(masks, data, b) }

func sumCRC100(records []byte) uint64 { return sumCRC100Go(records) }

func countOrdered(l *Layout, data []byte, entries []Entry, maxComparison int) int {
	return l.countOrderedGo(data, entries, maxComparison)
}

func scanBlocks(_ []Entry, _ []byte, from int, _ byte) (n, next, offset int) { return 0, from, from }

func insertionSort(dst, src []Entry) { insertionSortGo(dst, src) }

func appendPlainText(dst, text []byte, foldsCase bool) ([]byte, bool) {
	return appendPlainTextGo(dst, text, foldsCase)
}

func appendDecimal(dst, text []byte, separator byte, isDescending bool) ([]byte, int) {
	return appendDecimalGo(dst, text, separator, isDescending)
}

func appendDecimals(b *KeyBatch, data []byte, fields *FieldColumn, options *DecimalOptions) RowSet {
	return appendDecimalsGo(b, data, fields, options)
}

func appendTexts(b *KeyBatch, data []byte, fields *FieldColumn, options *TextOptions) RowSet {
	return appendTextsGo(b, data, fields, options)
}

func locateFields(b *KeyBatch, data []byte, fields *FieldColumn, r *FieldRange) RowSet {
	return locateFieldsGo(b, data, fields, r)
}

func addFrames(_ *Buffer, _ *KeyBatch, _ []byte, start, _ int) int { return start }

func matchClasses(c *ByteClasses, block *[64]byte) (first, second, third, fourth uint64) {
	return matchClassesGo(c, block)
}

var hasFastBitExtraction = false

func packPrefixes(p *prefixPacker, l *Layout, data []byte, entries []Entry, depth int) {
	p.packGo(l, data, entries, depth)
}

func matchAny(s *ByteSet, block *[64]byte) uint64 { return matchAnyGo(s, block[:]) }

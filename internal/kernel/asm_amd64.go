//go:build !purego

package kernel

// scatter is scatterGo without bounds checks. It prefetches the next cache line
// of each bucket.
//
//go:noescape
func scatter(dst, src []Entry, next []uint32, lo uint64, shift uint)

// match is matchGo for data of at least 64*len(masks) bytes.
//
//go:noescape
func match(masks []uint64, data []byte, b byte)

// matchAny is matchAnyGo for a block of exactly 64 bytes.
//
//go:noescape
func matchAny(s *ByteSet, block *[64]byte) uint64

// countOrderedKeys is countOrderedGo for one or more entries, but may stop up to 32 bytes
// before the end of data. Comparing keys that differ in their first 32 bytes is branch-free.
//
//go:noescape
func countOrderedKeys(locator *keyLocator, data []byte, entries []Entry, maxComparison int) int

func countOrdered(l *Layout, data []byte, entries []Entry, maxComparison int) int {
	locator := l.newKeyLocator(0)
	return countOrderedKeys(&locator, data, entries, maxComparison)
}

// insertionSort is insertionSortGo without bounds checks. It keeps the three largest
// entries in registers, so moving an entry by up to three positions is branch-free.
//
//go:noescape
func insertionSort(dst, src []Entry)

// appendPlainText is appendPlainTextGo, 16 bytes at a time.
func appendPlainText(dst, text []byte, foldsCase bool) (result []byte, ok bool)

func readCPUID(leaf uint32) (eax, ebx uint32)

package column

import (
	"slices"

	"github.com/terasort/terasort/sortengine/key"
)

const (
	measuredChunkSize = 8 << 10
	// keySizeMargin covers prefixes, collation keys, and the overlapping stores of the fast paths.
	keySizeMargin = 32 << 10
)

// EstimateKeySize returns about the size of the key that appendKey makes of a long text, and no less.
// It encodes small chunks, so that a key that would exceed the memory limit is never built.
func EstimateKeySize(text []byte, appendKey func(dst, text []byte) []byte) (size int) {
	var scratch []byte
	for chunk := range slices.Chunk(text, measuredChunkSize) {
		scratch = appendKey(scratch[:0], chunk)
		size += len(scratch)
	}
	return size + min(keySizeMargin, 8*len(text)+64)
}

// EstimateKeySize is the function of that name for the keys of e. It counts no value.
func (e *Encoder) EstimateKeySize(value []byte) int {
	if e.spec.Type == Natural {
		return EstimateKeySize(value, key.Natural)
	}
	return EstimateKeySize(value, TextOrder{FoldsCase: e.textOrder.FoldsCase}.AppendKey)
}

package table

import "github.com/terasort/terasort/internal/column"

// EstimateKeySize returns about the size of the key of a long record, whose values getValue returns.
func EstimateKeySize(encoders []column.Encoder, groupKeyCount int, getValue func(keyIndex int) []byte) (size int) {
	for i := range encoders {
		keySize := encoders[i].EstimateKeySize(getValue(i))
		if i < groupKeyCount && encoders[i].Spec().HasSpellings() {
			keySize *= 2
		}
		size += keySize
	}
	return size
}

package task

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/terasort/terasort/internal/workdir"
)

func TestPositionalCRCDoesNotDependOnHowDataIsDivided(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	data := make([]byte, 1000)
	_, _ = random.Read(data)
	// At the end of the largest file, no zeros follow the data.
	standard := ^crc32.Update(^uint32(0), crc32.MakeTable(crc32.Castagnoli), data)
	for _, offset := range []int64{0, 12345, 1 << 40, workdir.MaxFileSize - 1000} {
		whole := computePositionalCRC(data, offset)
		if isAtEnd := offset == workdir.MaxFileSize-1000; isAtEnd != (whole == standard) {
			t.Errorf("offset %d: got %08x, and %08x from hash/crc32", offset, whole, standard)
		}
		for size := range len(data) {
			crc := computePositionalCRC(data[:size], offset) ^ computePositionalCRC(data[size:], offset+int64(size))
			if crc != whole {
				t.Fatalf("offset %d, divided after %d bytes: got %08x, expected %08x", offset, size, crc, whole)
			}
		}
	}
}

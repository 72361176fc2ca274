package kernel

import "hash/crc32"

// SumCRC100 returns the sum of the CRC-32s of 100-byte records: the sort
// benchmark's checksum. At this size hash/crc32 is slower than a fast disk.
func SumCRC100(records []byte) uint64 { return sumCRC100(records) }

func sumCRC100Go(records []byte) (sum uint64) {
	for ; len(records) >= 100; records = records[100:] {
		sum += uint64(crc32.ChecksumIEEE(records[:100]))
	}
	return sum
}

//go:build (amd64 || arm64) && !purego

package kernel

// gather is gatherGo with prefetching, but may stop up to 16 bytes before
// the end of dst or data.
//
//go:noescape
func gather(dst, data []byte, entries []Entry) (n, size int)

// prefetch prefetches the cache line at offset skip in the encoded record of each entry.
//
//go:noescape
func prefetch(data []byte, entries []Entry, skip int)

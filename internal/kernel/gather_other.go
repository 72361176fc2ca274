//go:build !(amd64 || arm64) || purego

package kernel

func gather(dst, data []byte, entries []Entry) (n, size int) { return gatherGo(dst, data, entries) }

func prefetch([]byte, []Entry, int) {}

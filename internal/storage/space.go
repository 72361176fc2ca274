package storage

// HasAmpleSpace reports whether v is a disk with several times size bytes free.
func (v Volume) HasAmpleSpace(size int64) bool { return !v.InMemory && v.Free >= 4*size }

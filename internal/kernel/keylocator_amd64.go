//go:build !purego

package kernel

// A keyLocator is Layout.Key for assembly. For a frame with a short header, or a record
// without one, the key starts after skip bytes. Its size is that of the encoded record
// or, if usesKeySize is set, the one in the header, minus trim.
type keyLocator struct {
	skip, trim            int
	isFramed, usesKeySize bool
}

// newKeyLocator returns the locator of the key bytes from depth on.
func (l *Layout) newKeyLocator(depth int) keyLocator {
	switch {
	case l.Kind == Fixed:
		return keyLocator{skip: l.KeyOffset + depth, trim: l.Size - l.KeyLength + depth}
	case l.Kind == Delimited:
		return keyLocator{skip: depth, trim: 1 + depth}
	case l.TieBreak:
		return keyLocator{skip: ShortHeader + depth, trim: ShortHeader + l.Trailer + depth, isFramed: true}
	}
	return keyLocator{skip: ShortHeader + depth, trim: depth, isFramed: true, usesKeySize: true}
}

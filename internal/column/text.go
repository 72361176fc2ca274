package column

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/transform"

	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/key"
)

// AppendText is key.String, but may overwrite 16 more bytes of the unused capacity of dst.
func AppendText(dst, s []byte) []byte {
	dst, isPlain := kernel.AppendPlainText(dst, s, false)
	if !isPlain {
		return key.String(dst, s)
	}
	return dst
}

// A TextOrder says how texts are compared. Its zero value compares their bytes.
type TextOrder struct {
	// Locale, if set, is compared first, and the bytes only break its ties.
	Locale *collation.Locale
	// FoldsCase replaces a text with its Unicode case folding.
	FoldsCase bool
}

// caseFolding is stateless, and copies bytes that are not UTF-8.
var caseFolding = cases.Fold()

// AppendKey appends the key of text, whose only zero byte is its last.
func (o TextOrder) AppendKey(dst, text []byte) []byte {
	switch {
	case o.Locale != nil && o.FoldsCase:
		// Folding shortens a character to no less than a third. Its result stays in dst until it is collated.
		start := len(dst)
		dst = appendFolded(dst, text[:min(len(text), 4*collation.MaxTextSize)], false)
		end := len(dst)
		dst = o.Locale.AppendKey(dst, dst[start:])
		dst = append(dst[:start], dst[end:]...)
	case o.Locale != nil:
		dst = o.Locale.AppendKey(dst, text)
	}
	if o.FoldsCase {
		return key.String(appendFolded(dst, text, true), "")
	}
	return AppendText(dst, text)
}

// appendFolded appends the case folding of text. If escapes is set, that is a key.String without its end.
func appendFolded(dst, text []byte, escapes bool) []byte {
	dst = slices.Grow(dst, len(text)+1)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c >= utf8.RuneSelf:
			start := i
			for i+1 < len(text) && text[i+1] >= utf8.RuneSelf {
				i++
			}
			dst, _, _ = transform.Append(caseFolding, dst, text[start:i+1]) // folding cannot fail
		case c-'A' < 26:
			dst = append(dst, c|0x20)
		case c < ' ' && escapes:
			dst = key.String(dst, text[i:i+1])
			dst = dst[:len(dst)-1]
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

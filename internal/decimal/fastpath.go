package decimal

import "github.com/terasort/terasort/internal/kernel"

// NoSeparator is the decimal separator that accepts integers only.
const NoSeparator = '0'

// AppendShort is Append for the number that text starts with, if that is an
// optional minus and at most 15 bytes of digits and one separator. It returns the
// size of the number, or else 0 and dst unchanged. If isDescending is set, it
// inverts the key.
//
// It loads bytes beyond len(text), and returns 0 unless cap(text) exceeds 16. It may
// overwrite 9 bytes of the capacity of dst.
func AppendShort(dst, text []byte, separator byte, isDescending bool) (_ []byte, size int) {
	return kernel.AppendDecimal(dst, text, separator, isDescending)
}

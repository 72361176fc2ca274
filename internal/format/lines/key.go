package lines

import (
	"encoding/binary"
	"slices"

	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/sortengine/key"
)

// unlistedRank starts the key of a value that has no rank.
const unlistedRank = 0xFF

// A Key is a record.LineKey: the range of a line to order by, and its ordering.
type Key struct {
	SkipFields int
	SkipChars  int
	EndField   int
	EndChar    int
	Ordering   Ordering
	Ranks      map[string]uint32
	Type       column.Type
	Years      column.YearPresence

	// NewEncoder sets column for a key with a Type, and locale for any other text that is collated.
	column *column.Encoder
	locale *collation.Locale
}

// comparesText reports whether k has no type, and orders by text in which only case may be ignored.
func (k *Key) comparesText() bool {
	return k.Type == "" && k.Ranks == nil && k.Ordering&^(modifierOrderings|FoldCase) == 0
}

func (k *Key) isWholeLine() bool {
	return k.SkipFields|k.SkipChars|k.EndField == 0 && k.Ordering&SkipBlanks == 0
}

// appendKey appends the key for the text that findRange located, unless k has a type.
// It may use and grow scratch.
func (k *Key) appendKey(dst, text []byte, scratch *[]byte, seed uint64) []byte {
	start := len(dst)
	isFiltered := k.Ordering&filterOrderings != 0
	switch {
	case k.Ranks != nil:
		text = text[skipBlanks(text, 0):]
		if rank, isListed := k.Ranks[string(text)]; isListed {
			dst = binary.BigEndian.AppendUint32(dst, rank)
		} else {
			dst = key.String(append(dst, unlistedRank), text)
		}
	case k.locale != nil:
		order := column.TextOrder{Locale: k.locale, FoldsCase: k.Ordering&FoldCase != 0}
		dst = order.AppendKey(dst, trimCarriageReturn(text))
	case !isFiltered:
		dst = k.Ordering.appendKey(dst, text, seed)
	case k.Ordering&^(modifierOrderings|filterOrderings) == 0:
		// Filtering in chunks bounds the size of scratch.
		for chunk := range slices.Chunk(text, 4<<10) {
			*scratch = k.Ordering.appendFiltered((*scratch)[:0], chunk)
			dst = column.AppendText(dst, *scratch)
			dst = dst[:len(dst)-1]
		}
		dst = key.String(dst, "")
	default:
		*scratch = k.Ordering.appendFiltered((*scratch)[:0], text)
		dst = k.Ordering.appendKey(dst, *scratch, seed)
	}
	if k.Ordering&Reverse != 0 {
		key.Descending(dst, start)
	}
	return dst
}

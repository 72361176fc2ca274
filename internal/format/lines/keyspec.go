package lines

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/decimal"
)

// ParseKeySpec reads a key written as F[.C][OPTS][,F[.C][OPTS]], or as F1[,F2]:TYPE[:desc].
func ParseKeySpec(spec string) (Key, error) {
	positions, suffix, hasType := strings.Cut(spec, ":")
	start, end, hasEnd := bytes.Cut([]byte(positions), []byte(","))
	field, char, ordering, err := parsePosition(start, 1, SkipBlanks)
	k := Key{SkipFields: field - 1, SkipChars: char - 1, Ordering: ordering}
	if err == nil && char == 0 {
		err = errors.New("characters count from 1")
	}
	if err == nil && hasEnd {
		k.EndField, k.EndChar, ordering, err = parsePosition(end, 0, SkipEndBlanks)
		k.Ordering |= ordering
	}
	if err != nil {
		return k, fmt.Errorf("key %q: %w; write F[.C][OPTS][,F[.C][OPTS]], such as 2,2n", spec, err)
	}
	if !hasType {
		return k, nil
	}
	typeName, isDescending := strings.CutSuffix(suffix, ":desc")
	if isDescending {
		k.Ordering |= Reverse
	} else {
		typeName = strings.TrimSuffix(typeName, ":asc")
	}
	if k.Type = column.Type(typeName); !k.Type.IsValid() {
		return k, fmt.Errorf("key %q: write F1[,F2]:TYPE[:desc], where TYPE is %s", spec, column.TypeNames)
	}
	return k, nil
}

// parsePosition parses F[.C][OPTS]. The option b stands for blanks.
func parsePosition(s []byte, defaultChar int, blanks Ordering) (field, char int, o Ordering, _ error) {
	field, s, ok := cutCount(s)
	char = defaultChar
	if ok && len(s) > 0 && s[0] == '.' {
		char, s, ok = cutCount(s[1:])
	}
	if !ok {
		return 0, 0, 0, errors.New("a number is missing")
	}
	if field == 0 {
		return 0, 0, 0, errors.New("fields count from 1")
	}
	for _, letter := range s {
		switch next := LookUpOrdering(letter); next {
		case 0:
			return 0, 0, 0, fmt.Errorf("unknown ordering %q", letter)
		case SkipBlanks:
			o |= blanks
		default:
			o |= next
		}
	}
	return field, char, o, nil
}

// cutCount parses a number, which saturates above the size of any line.
func cutCount(s []byte) (n int, rest []byte, ok bool) {
	digits, rest := decimal.CutDigits(bytes.TrimPrefix(s, []byte("+")))
	for _, d := range digits {
		n = int(min(10*int64(n)+int64(d-'0'), 1<<29))
	}
	return n, rest, len(digits) > 0
}

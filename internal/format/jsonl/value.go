package jsonl

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// A rawValue is one valid value as it is written, or empty for a missing one.
type rawValue []byte

// parseValue returns the value in text, if it holds just one.
func parseValue(text []byte) (v rawValue, ok bool) {
	d := jx.DecodeBytes(text)
	d.Next() // skips leading white space
	raw, err := d.Raw()
	return rawValue(raw), err == nil && isAtEnd(d)
}

// measureSimpleScalar returns the size of the value that s starts with, if that is a
// string without escapes or a number without an exponent. Otherwise, and near
// the end of s, it returns 0 and leaves the validation to jx.
func measureSimpleScalar(s []byte) int {
	if len(s) == 0 {
		return 0
	}
	if s[0] == '"' {
		if end := skipStringContent(s, 1); end < len(s) && s[end] == '"' {
			return end + 1
		}
		return 0
	}
	start := 0
	if s[0] == '-' {
		start = 1
	}
	end := skipDigits(s, start)
	if end == start || end >= len(s) || s[start] == '0' && end > start+1 {
		return 0
	}
	if s[end] == '.' {
		start = end + 1
		end = skipDigits(s, start)
	}
	if end == start || end >= len(s) || s[end]|0x20 == 'e' {
		return 0
	}
	return end
}

// isAtEnd checks the type first, since skipping a truncated value can end in io.EOF too.
func isAtEnd(d *jx.Decoder) bool { return d.Next() == jx.Invalid && errors.Is(d.Skip(), io.EOF) }

func (v rawValue) isNull() bool      { return len(v) == 0 || v[0]|0x20 == 'n' } // or NaN
func (v rawValue) isString() bool    { return len(v) > 0 && v[0] == '"' }
func (v rawValue) isBool() bool      { return len(v) > 0 && (v[0] == 't' || v[0] == 'f') }
func (v rawValue) isContainer() bool { return len(v) > 0 && (v[0] == '{' || v[0] == '[') }

// trimQuotes is decodeText for a value without escapes.
func (v rawValue) trimQuotes() []byte {
	if v.isString() {
		return v[1 : len(v)-1]
	}
	return v
}

// decodeText returns a string's content, or another value as it is written. It
// decodes escapes into scratch.
func (v rawValue) decodeText(scratch *[]byte) []byte {
	if !v.isString() || bytes.IndexByte(v, '\\') < 0 {
		return v.trimQuotes()
	}
	*scratch = appendUnescaped(slices.Grow((*scratch)[:0], len(v)), v.trimQuotes())
	return *scratch
}

// appendUnescaped decodes the content of a valid string. It encodes half a
// surrogate pair as if it were a character: decoders turn all of them into
// U+FFFD, which would make different strings equal.
func appendUnescaped(dst, text []byte) []byte {
	parseCodeUnit := func(escape []byte) rune {
		unit, _ := strconv.ParseUint(string(escape[len(`\u`):len(`\u0000`)]), 16, 16)
		return rune(unit)
	}
	for {
		pos := bytes.IndexByte(text, '\\')
		if pos < 0 {
			return append(dst, text...)
		}
		dst = append(dst, text[:pos]...)
		text = text[pos:]
		if text[1] != 'u' {
			dst = append(dst, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, text[1])])
			text = text[2:]
			continue
		}
		r := parseCodeUnit(text)
		text = text[len(`\u0000`):]
		if utf16.IsSurrogate(r) && bytes.HasPrefix(text, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, parseCodeUnit(text)); pair != utf8.RuneError {
				r = pair
				text = text[len(`\u0000`):]
			}
		}
		if utf16.IsSurrogate(r) {
			dst = append(dst, 0xED, 0x80|byte(r>>6&0x3F), 0x80|byte(r&0x3F))
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
}

// visitMembers calls readValue at each member of the object that d is at, or at each
// element of the array, under its number from 0.
func visitMembers(d *jx.Decoder, readValue func(name []byte) error) error {
	if d.Next() == jx.Object {
		return d.ObjBytes(func(_ *jx.Decoder, name []byte) error { return readValue(name) })
	}
	var name []byte
	i := int64(-1)
	return d.Arr(func(*jx.Decoder) error {
		i++
		name = strconv.AppendInt(name[:0], i, 10)
		return readValue(name)
	})
}

// appendPaths appends the dotted paths of some fields in the value that d is
// at, for error messages. Long paths are truncated.
func appendPaths(dst []string, d *jx.Decoder, prefix string) []string {
	const maxPathCount = 50
	const maxPathSize = 256
	_ = visitMembers(d, func(name []byte) error { // another value has no fields
		if len(dst) >= maxPathCount {
			return d.Skip()
		}
		path := prefix + string(name[:min(len(name), maxPathSize)])
		if d.Next() == jx.Object && len(path) < maxPathSize {
			dst = appendPaths(dst, d, path+".")
			return nil
		}
		dst = append(dst, path)
		return d.Skip()
	})
	return dst
}

// maxDepth is the deepest nesting that jx accepts.
const maxDepth = 10_000

// exceedsMaxDepth reports whether text opens more than maxDepth objects and arrays at once.
func exceedsMaxDepth(text []byte) bool {
	depth := 0
	for pos := range iterateOutsideStrings(text) {
		switch text[pos] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth > maxDepth {
			return true
		}
	}
	return false
}

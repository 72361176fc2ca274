// Package hive writes and parses the names of partition directories, NAME=value, as Apache Hive does.
package hive

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/terasort/terasort/internal/fault"
)

// NullValue is the value in the name of the directory for null. As in Hive, the empty string shares it.
const NullValue = "__HIVE_DEFAULT_PARTITION__"

// reservedCharacters are escaped, besides control characters: those that Hive escapes on any system.
const reservedCharacters = "\"#%'*/:=?\\{[]^<>|"

// maxNameSize is the limit of common file systems.
const maxNameSize = 255

// A Value is one level of a partition's path. Its Text is empty for null.
type Value struct{ Name, Text string }

// FormatPath returns the relative path of the directory for values.
func FormatPath(values []Value) (string, error) {
	var path []byte
	for i, value := range values {
		if i > 0 {
			path = append(path, '/')
		}
		start := len(path)
		// Readers skip directories that start with these characters.
		isHidden := strings.HasPrefix(value.Name, "_") || strings.HasPrefix(value.Name, ".")
		path = append(appendEscaped(path, value.Name, isHidden), '=')
		if value.Text == "" {
			path = append(path, NullValue...)
		}
		isReadAsNull := value.Text == NullValue || strings.EqualFold(value.Text, "null") // the latter by DuckDB
		path = appendEscaped(path, value.Text, isReadAsNull)
		if size := len(path) - start; size > maxNameSize {
			return "", fault.New(fault.ErrBadInput,
				"the directory name for the value %.60q of --partition-by %s has %d bytes; the maximum is %d",
				value.Text, value.Name, size, maxNameSize)
		}
	}
	return string(path), nil
}

func appendEscaped(dst []byte, text string, escapesFirst bool) []byte {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		isInvalid := r == utf8.RuneError && size == 1
		isReserved := r < ' ' || r == 0x7F || strings.ContainsRune(reservedCharacters, r)
		if isInvalid || isReserved || i == 0 && escapesFirst {
			dst = fmt.Appendf(dst, "%%%02X", text[i])
		} else {
			dst = append(dst, text[i:i+size]...)
		}
		i += size
	}
	return dst
}

// IsDirectoryName reports whether name has the form NAME=value.
func IsDirectoryName(name string) bool { return strings.IndexByte(name, '=') > 0 }

// ParsePath returns the values in a path of directories, and ignores directories with other names.
func ParsePath(path string) (values []Value) {
	for directory := range strings.SplitSeq(path, "/") {
		if !IsDirectoryName(directory) {
			continue
		}
		name, text, _ := strings.Cut(directory, "=")
		if text == NullValue {
			text = ""
		}
		values = append(values, Value{Name: unescape(name), Text: unescape(text)})
	}
	return values
}

// unescape keeps a percent sign that starts no escape, as Hive does.
func unescape(text string) string {
	var result []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if decoded, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				result = append(result, decoded...)
				i += 2
				continue
			}
		}
		result = append(result, text[i])
	}
	return string(result)
}

// NewFilterError rejects a partition column that could separate records which a filter must see together.
func NewFilterError(name string) error {
	return fmt.Errorf("--partition-by %s with -u, --top or --duplicates requires that column in --group-by, "+
		"or without that flag in -k", name)
}

package hive

import (
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzPath checks that any value survives its path, which is one visible directory for each.
func FuzzPath(f *testing.F) {
	for _, text := range []string{"", "..", "../x", "a/b", `a\b`, "%41", "%", NullValue, "a=b", "\x00\xFF", "é "} {
		f.Add("name", text)
		f.Add(text, "value")
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		values := []Value{{name, text}, {"last", "1"}}
		formatted, err := FormatPath(values)
		if name == "" || err != nil && len(name)+len(text) > maxNameSize/4 {
			return
		}
		isSafe := path.Clean(formatted) == formatted && strings.Count(formatted, "/") == 1 &&
			!strings.ContainsAny(formatted[:1], "._") && utf8.ValidString(formatted)
		if !isSafe || !slices.Equal(ParsePath(formatted), values) {
			t.Errorf("%q has the path %q, which is parsed as %q", values, formatted, ParsePath(formatted))
		}
	})
}

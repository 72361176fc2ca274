package table

import (
	"cmp"
	"slices"

	"github.com/terasort/terasort/internal/column"
)

// SpellsKeys reports whether the keys of a group are followed by the spellings
// of some, which keep values apart that only their inferred type makes equal.
func SpellsKeys(groupKeys []Key) bool {
	return slices.ContainsFunc(groupKeys, func(k Key) bool { return k.HasSpellings() })
}

// KeySyntax tells how long the parts of a format's keys are. If a key ends early, a result is at least its length.
type KeySyntax struct {
	FindKeyLength      func(spec *column.Spec, key []byte) int
	FindSpellingLength func(key []byte) int
}

// FindGroupKeyLength returns the length of the values of groupKeys in key, with their
// spellings, or len(key) if that ends first.
func (s KeySyntax) FindGroupKeyLength(groupKeys []Key, key []byte) (length int) {
	spellingCount := 0
	for i := 0; i < len(groupKeys) && length < len(key); i++ {
		if groupKeys[i].HasSpellings() && key[length] != column.NullKey {
			spellingCount++
		}
		length += s.FindKeyLength(&groupKeys[i].Spec, key[length:])
	}
	for ; spellingCount > 0 && length < len(key); spellingCount-- {
		length += s.FindSpellingLength(key[length:])
	}
	return min(length, len(key))
}

// SelectSplitKeys returns the keys that a split point consists of. It must not divide a group.
func SelectSplitKeys(keys []Key, groupKeyCount int) []Key {
	return keys[:cmp.Or(groupKeyCount, len(keys))]
}

// NameNewColumn returns name, followed by as many underscores as make it differ from the other names.
func NameNewColumn(name string, isTaken func(name string) bool) string {
	for isTaken(name) {
		name += "_"
	}
	return name
}

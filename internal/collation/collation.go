// Package collation computes sort keys in the order of a locale, by the Unicode
// Collation Algorithm (UTS #10) as golang.org/x/text/collate implements it.
//
// A text has a sequence of weights on each of up to four levels: letters, accents,
// case and punctuation. A level only decides the ties of those before it. The
// library's keys take five bytes per character, and are slow to compute. This package
// has the same order with keys of about one byte per character:
//
//	| primary weights | 01 | each later level, run-length encoded |
//
// No byte of a key is 0, and no key is a prefix of another. The weights of most texts
// come from a table, and those of the others from the library's key.
package collation

import (
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/terasort/terasort/internal/memo"
)

// MaxTextSize is how many bytes of a text are collated. It bounds the library's heap memory.
const MaxTextSize = 4 << 10

// A Version identifies the collation tables and the encoding of keys. A plan stores
// it, since runs that were sorted with different versions cannot be merged.
type Version string

// CurrentVersion is the Version of this program.
const CurrentVersion Version = "Unicode " + collate.UnicodeVersion + ", CLDR " + collate.CLDRVersion + ", keys 1"

// UnmarshalText rejects any other version than the current one.
func (v *Version) UnmarshalText(text []byte) error {
	if *v = Version(text); *v != CurrentVersion {
		return fmt.Errorf("the job was planned with the collation %q, but this program has %q; "+
			"use the release that planned it", text, CurrentVersion)
	}
	return nil
}

// A Locale computes the keys of one collation. It is safe for concurrent use.
type Locale struct {
	builders sync.Pool
	// anchors are the primary weights of ASCII, in ascending order. Each is encoded as one byte.
	anchors []uint32
	// commonWeights has the weight of a plain lower-case letter on each later level, or 0 if the level is unused.
	commonWeights [laterLevelCount]uint32
	table         runeTable
}

var locales memo.Cache[*Locale]

// Load returns the Locale with a BCP 47 tag or a POSIX name. It returns nil, which
// stands for byte order, for "" and for the names of the C locale.
func Load(name string) (*Locale, error) {
	if name == "" || IsByteOrder(name) {
		return nil, nil
	}
	return locales.Load(name, func(name string) (*Locale, error) {
		tag, err := parseName(name)
		if err == nil {
			err = validateOptions(tag)
		}
		if err != nil {
			return nil, fmt.Errorf("invalid --locale %q: %w; expected a tag such as sv, de-AT or de_DE.UTF-8",
				name, err)
		}
		return newLocale(correctTag(tag)), nil
	})
}

func newLocale(tag language.Tag) *Locale {
	l := new(Locale)
	l.builders.New = func() any { return &keyBuilder{locale: l, collator: collate.New(tag)} }
	b := l.acquireBuilder()
	defer l.builders.Put(b)
	for c := byte(' '); c <= '~'; c++ {
		l.anchors = append(l.anchors, b.computeWeights([]byte{c}).primary...)
	}
	slices.Sort(l.anchors)
	l.anchors = slices.Compact(l.anchors)
	for level, weights := range b.computeWeights([]byte("x-")).later {
		if len(weights) > 0 {
			l.commonWeights[level] = weights[0]
		}
	}
	comparesAccentsBackwards := tag.TypeForKey("kb") == "true"
	l.table.initialize(b, !comparesAccentsBackwards)
	return l
}

func (l *Locale) acquireBuilder() *keyBuilder { return l.builders.Get().(*keyBuilder) }

// AppendKey appends the key of the first MaxTextSize bytes of text. Different
// texts can have equal keys. Each byte that is not UTF-8 counts as U+FFFD.
func (l *Locale) AppendKey(dst, text []byte) []byte {
	if len(text) > MaxTextSize {
		end := MaxTextSize
		for end > MaxTextSize-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end]
	}
	b := l.acquireBuilder()
	key, isDone := l.table.appendKey(dst, text, b)
	if !isDone {
		key = b.appendLibraryKey(dst, text)
	}
	l.builders.Put(b)
	return key
}

package collation

import (
	"bytes"
	"slices"
	"sync/atomic"
	"unicode/utf8"
)

// tableSize covers the characters of one or two bytes: ASCII, and the Latin,
// Greek, Cyrillic, Armenian, Hebrew and Arabic alphabets.
const tableSize = 0x800

// A runeTable is the fast path, for a text whose weights are those of its characters, concatenated.
//
// That fails for a contraction, such as "ch" in Czech, and for digits that are compared
// as numbers. The library does not list those, but each contains two adjacent characters
// whose key differs from the concatenation. So each pair is tested when it first occurs.
type runeTable struct {
	// entries is nil for a character without a primary weight, which may depend on more than its neighbours.
	entries [tableSize]*runeEntry
	// pairs has a pairState for each pair of characters. NUL stands for the start of a text.
	pairs []atomic.Uint32
}

type runeEntry struct {
	primary []byte // encoded
	later   [laterLevelCount][]uint32
	// hasCommonWeights says that each later level has just its common weight. If only
	// the weight of the case is another, as for most capitals, caseWeight is that.
	hasCommonWeights bool
	caseWeight       uint32
}

// asciiPairs caches, for a character that follows an ASCII one, its primary byte if it is
// independent of that and has common weights, and else 0. Each keyBuilder has its own.
type asciiPairs [utf8.RuneSelf][256]byte

// translate writes the primary bytes of text to dst as long as they are cached, and returns their number.
func (p *asciiPairs) translate(dst, text []byte, previous byte) int {
	dst = dst[:len(text)]
	for i, c := range text {
		code := p[previous%utf8.RuneSelf][c]
		if code == 0 {
			return i
		}
		dst[i] = code
		previous = c
	}
	return len(text)
}

type pairState uint32

const (
	untestedPair pairState = iota
	independentPair
	dependentPair

	pairStateBits = 2
	pairsPerWord  = 32 / pairStateBits
)

// initialize leaves the table without entries unless isEnabled is set.
func (t *runeTable) initialize(b *keyBuilder, isEnabled bool) {
	t.pairs = make([]atomic.Uint32, tableSize*tableSize/pairsPerWord)
	for r := rune(1); r < tableSize && isEnabled; r++ {
		weights := b.computeWeights([]byte(string(r)))
		isShiftedPunctuation := r >= ' ' && r <= '~'
		if len(weights.primary) == 0 && !isShiftedPunctuation {
			continue
		}
		entry := &runeEntry{primary: b.locale.appendPrimaries(nil, weights.primary)}
		var isCommon [laterLevelCount]bool
		for level, common := range b.locale.commonWeights {
			entry.later[level] = slices.Clone(weights.later[level])
			isCommon[level] = common == 0 || slices.Equal(entry.later[level], []uint32{common})
		}
		if isCommon[accentLevel] && isCommon[punctuationLevel] {
			entry.hasCommonWeights = isCommon[caseLevel]
			if len(entry.later[caseLevel]) == 1 {
				entry.caseWeight = entry.later[caseLevel][0]
			}
		}
		t.entries[r] = entry
	}
}

// appendKey reports false unless each character of text has an entry, and is independent of its predecessor.
func (t *runeTable) appendKey(dst, text []byte, b *keyBuilder) (_ []byte, isDone bool) {
	b.reset()
	var previous uint
	for len(text) > 0 {
		if previous < utf8.RuneSelf {
			dst = slices.Grow(dst, len(text))
			count := b.asciiPairs.translate(dst[len(dst):], text, byte(previous))
			dst = dst[:len(dst)+count]
			b.commonCount += count
			if count == len(text) {
				break
			}
			if count > 0 {
				previous = uint(text[count-1])
			}
			text = text[count:]
		}
		r, size := utf8.DecodeRune(text)
		current := uint(r)
		if current >= tableSize {
			return dst, false
		}
		if t.loadPairState(previous, current) != independentPair && !t.testPair(previous, current, b.locale) {
			return dst, false
		}
		entry := t.entries[current]
		dst = appendShort(dst, entry.primary)
		switch {
		case entry.hasCommonWeights:
			b.commonCount++
			if previous|current < utf8.RuneSelf && len(entry.primary) == 1 {
				b.asciiPairs[previous][current] = entry.primary[0]
			}
		case entry.caseWeight != 0:
			b.addWeight(caseLevel, entry.caseWeight)
			b.commonCount++
			b.levels[caseLevel].runStart++
		default:
			b.addLaterWeights(&entry.later)
		}
		previous = current
		text = text[size:]
	}
	return b.appendLaterLevels(dst), true
}

func (t *runeTable) locatePair(first, second uint) (word *atomic.Uint32, shift uint) {
	index := first*tableSize + second
	return &t.pairs[index/pairsPerWord], index % pairsPerWord * pairStateBits
}

func (t *runeTable) loadPairState(first, second uint) pairState {
	word, shift := t.locatePair(first, second)
	return pairState(word.Load() >> shift & (1<<pairStateBits - 1))
}

// testPair reports whether the table gives two characters the library's key, and stores the result.
func (t *runeTable) testPair(first, second uint, locale *Locale) bool {
	if t.entries[second] == nil || t.loadPairState(first, second) == dependentPair {
		return false
	}
	b := locale.acquireBuilder()
	defer locale.builders.Put(b)
	b.reset()
	var text, key []byte
	for _, r := range []uint{first, second} {
		if entry := t.entries[r]; entry != nil {
			text = utf8.AppendRune(text, rune(r))
			key = append(key, entry.primary...)
			b.addLaterWeights(&entry.later)
		}
	}
	key = b.appendLaterLevels(key)
	state := dependentPair
	if bytes.Equal(key, b.appendLibraryKey(nil, text)) {
		state = independentPair
	}
	word, shift := t.locatePair(first, second)
	word.Or(uint32(state) << shift)
	return state == independentPair
}

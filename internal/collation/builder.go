package collation

import (
	"encoding/binary"
	"slices"

	"golang.org/x/text/collate"
)

// The levels after the primary one.
const (
	accentLevel = iota
	caseLevel
	punctuationLevel
	laterLevelCount
)

const (
	// maxQuaternaryWeight is that of all but punctuation. A library's key has it as the byte FF.
	maxQuaternaryWeight = 0x11_0000
	// primaryEnd is below every other byte of the primary level.
	primaryEnd = 1
)

// textWeights are the nonzero weights of a text.
type textWeights struct {
	primary []uint32
	later   [laterLevelCount][]uint32
}

// A keyBuilder holds the memory for computing one key at a time.
type keyBuilder struct {
	locale   *Locale
	collator *collate.Collator
	buffer   collate.Buffer
	weights  textWeights
	levels   [laterLevelCount]level
	// commonCount counts the characters that have added a common weight to all levels at once.
	commonCount int
	asciiPairs  asciiPairs
}

// A level holds the weights of one later level.
type level struct {
	encoded []byte
	// After encoded, the level has keyBuilder.commonCount - runStart common weights.
	runStart int
}

// computeWeights parses the library's key of text. The result is valid until the next call.
func (b *keyBuilder) computeWeights(text []byte) *textWeights {
	b.buffer.Reset()
	key := b.collator.Key(&b.buffer, text)
	w := &b.weights
	w.primary = w.primary[:0]
	for level := range w.later {
		w.later[level] = w.later[level][:0]
	}
	// The first two levels end with two zero bytes, and the third with one.
	var weight uint32
	for len(key) > 0 {
		if weight, key = cutWeight(key); weight == 0 {
			break
		}
		w.primary = append(w.primary, weight)
	}
	for len(key) > 0 {
		if weight, key = cutWeight(key); weight == 0 {
			break
		}
		w.later[accentLevel] = append(w.later[accentLevel], weight)
	}
	for ; len(key) > 0 && key[0] != 0; key = key[1:] {
		w.later[caseLevel] = append(w.later[caseLevel], uint32(key[0]))
	}
	for key = key[min(1, len(key)):]; len(key) > 0; {
		if key[0] == 0xFF {
			weight = maxQuaternaryWeight
			key = key[1:]
		} else {
			weight, key = cutWeight(key)
		}
		w.later[punctuationLevel] = append(w.later[punctuationLevel], weight)
	}
	return w
}

// cutWeight reads a weight of two bytes, or of three if the top bit is set.
func cutWeight(key []byte) (weight uint32, rest []byte) {
	if key[0] < 0x80 {
		return uint32(binary.BigEndian.Uint16(key)), key[2:]
	}
	return uint32(key[0]&0x7F)<<16 | uint32(binary.BigEndian.Uint16(key[1:])), key[3:]
}

// appendLibraryKey is the general path, for any text.
func (b *keyBuilder) appendLibraryKey(dst, text []byte) []byte {
	weights := b.computeWeights(text)
	b.reset()
	b.addLaterWeights(&weights.later)
	return b.appendLaterLevels(b.locale.appendPrimaries(dst, weights.primary))
}

func (b *keyBuilder) reset() {
	b.commonCount = 0
	for i := range b.levels {
		b.levels[i].encoded = b.levels[i].encoded[:0]
		b.levels[i].runStart = 0
	}
}

func (b *keyBuilder) addLaterWeights(weights *[laterLevelCount][]uint32) {
	for i := range weights {
		for _, weight := range weights[i] {
			b.addWeight(i, weight)
		}
	}
}

// appendLaterLevels completes a key.
func (b *keyBuilder) appendLaterLevels(dst []byte) []byte {
	dst = append(dst, primaryEnd)
	for i := range b.levels {
		if b.locale.commonWeights[i] == 0 {
			continue
		}
		dst = appendShort(dst, b.levels[i].encoded)
		var runLength byte
		dst, runLength = appendFullRuns(dst, b.commonCount-b.levels[i].runStart)
		dst = append(dst, runBeforeEnd+2*runLength)
	}
	return dst
}

// appendPrimaries appends an odd byte for each weight that is an anchor. Any other
// is the even byte between its two anchors, and its distance from the lower one.
func (l *Locale) appendPrimaries(dst []byte, weights []uint32) []byte {
	for _, weight := range weights {
		index, isAnchor := slices.BinarySearch(l.anchors, weight)
		if isAnchor {
			dst = append(dst, byte(primaryEnd+2+2*index))
			continue
		}
		if index > 0 {
			weight -= l.anchors[index-1]
		}
		dst = appendWeight(append(dst, byte(primaryEnd+1+2*index)), weight)
	}
	return dst
}

// appendWeight appends one to three nonzero bytes, which have the order of the weights.
func appendWeight(dst []byte, weight uint32) []byte {
	switch {
	case weight < 63:
		return append(dst, byte(1+weight))
	case weight < 96<<7:
		return append(dst, byte(64+weight>>7), byte(weight)|0x80)
	}
	return append(dst, byte(160+weight>>14), byte(weight>>7)|0x80, byte(weight)|0x80)
}

// On a later level, one byte stands for a run of n common weights and for what follows it.
// A longer run is greater before the end or a lower weight, and less before a higher one.
const (
	maxRunLength    = 80
	runBeforeEnd    = 1 // plus 2n
	runBeforeLower  = 2 // plus 2n
	fullRun         = runBeforeEnd + 2*maxRunLength
	runBeforeHigher = 0xFF // minus n
)

func (b *keyBuilder) addWeight(levelIndex int, weight uint32) {
	l := &b.levels[levelIndex]
	commonWeight := b.locale.commonWeights[levelIndex]
	if weight == commonWeight {
		l.runStart--
		return
	}
	encoded, runLength := appendFullRuns(l.encoded, b.commonCount-l.runStart)
	code := runBeforeHigher - runLength
	if weight < commonWeight {
		code = runBeforeLower + 2*runLength
	}
	l.encoded = appendWeight(append(encoded, code), weight)
	l.runStart = b.commonCount
}

func appendFullRuns(dst []byte, runLength int) (_ []byte, remainder byte) {
	for ; runLength >= maxRunLength; runLength -= maxRunLength {
		dst = append(dst, fullRun)
	}
	return dst, byte(runLength)
}

// appendShort is append for the few bytes that take less time than a call to copy them.
func appendShort(dst, s []byte) []byte {
	for _, c := range s { //nolint:staticcheck // the loop is the purpose
		dst = append(dst, c)
	}
	return dst
}

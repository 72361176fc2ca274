package csv

import (
	"bytes"
	"cmp"
	"math/bits"

	"github.com/terasort/terasort/internal/kernel"
)

// This file scans 64 bytes at a time, as bitmaps with one bit per byte. The prefix XOR of
// the quotes marks the quoted bytes, as in Langdale and Lemire, "Parsing Gigabytes of JSON
// per Second". That is right unless a quote is plain text, which the bitmaps also show.

const blockSize = 64

// newByteClasses returns the classes of separators, terminators, quotes, and the rare
// bytes CR and backslash. If the syntax has no quote, the third class is meaningless.
func (s Syntax) newByteClasses() kernel.ByteClasses {
	return kernel.ByteClasses{s.separator, s.terminator, cmp.Or(s.quote, s.terminator), '\r', '\\'}
}

// computePrefixXOR sets each bit to the XOR of the bits up to and including it.
func computePrefixXOR(mask uint64) uint64 {
	mask ^= mask << 1
	mask ^= mask << 2
	mask ^= mask << 4
	mask ^= mask << 8
	mask ^= mask << 16
	return mask ^ mask<<32
}

// blockFields describes the complete fields of one record at the start of a block.
type blockFields struct {
	// valueEnds marks the delimiter after each field, or the CR of a CRLF.
	valueEnds, quotes uint64
	// escapes marks at least one byte of each quoted field whose value is not the text between its quotes.
	escapes uint64
	// size includes the last delimiter.
	size       int
	endsRecord bool
}

// scanRegularBlock sets fields, and r.traits, for the block at offset, where a field starts.
// It reports false if no field ends in the block, or if one is irregular: its quotes do not
// enclose it exactly, or follow a backslash.
func (r *rowParser) scanRegularBlock(fields *blockFields, data []byte, offset int) bool {
	if cap(data)-offset < blockSize {
		return false
	}
	block := (*[blockSize]byte)(data[offset : offset+blockSize])
	separators, terminators, quotes, rareBytes := r.classes.Match(block)
	quotes &^= terminators
	quoted := computePrefixXOR(quotes) // includes an opening quote, but no closing one
	recordEnds := terminators &^ quoted
	fieldEnds := (separators | terminators) &^ quoted & (recordEnds ^ (recordEnds - 1))
	size := bits.Len64(fieldEnds)
	if size == 0 || offset+size > len(data) {
		return false
	}
	carriageReturn := (recordEnds & fieldEnds) >> 1 & rareBytes &^ separators
	if carriageReturn != 0 && block[size-2] != '\r' {
		carriageReturn = 0
	}
	closingQuotes := quotes &^ quoted
	irregular := quotes&quoted&^((fieldEnds|closingQuotes)<<1|1) |
		closingQuotes<<1&^(fieldEnds|quotes|carriageReturn) |
		closingQuotes&(rareBytes<<1)
	unusedBitCount := uint(blockSize-size) & 63
	if irregular<<unusedBitCount != 0 {
		return false
	}
	if (separators|terminators)&quoted<<unusedBitCount != 0 {
		r.traits |= spanningQuote
	}
	fields.valueEnds = fieldEnds&^(carriageReturn<<1) | carriageReturn
	fields.quotes = quotes
	fields.escapes = closingQuotes<<1&quotes | rareBytes&quoted
	fields.size = size
	fields.endsRecord = recordEnds != 0
	return true
}

// parseRegularFields is the fast path of parse. It returns the size of the record, or else
// the offset of a field from which parse must continue.
func (r *rowParser) parseRegularFields(data []byte, columnCount int) (offset int, isComplete bool) {
	var block blockFields
	for !block.endsRecord && r.scanRegularBlock(&block, data, offset) {
		r.addRegularFields(&block, data[offset:], columnCount)
		offset += block.size
	}
	return offset, block.endsRecord
}

// addRegularFields stores the fields of the block that data starts with, up to columnCount in total.
func (r *rowParser) addRegularFields(block *blockFields, data []byte, columnCount int) {
	fields := r.fields
	start := 0
	for fieldEnds := block.valueEnds; fieldEnds != 0 && len(fields) < columnCount; fieldEnds &= fieldEnds - 1 {
		end := bits.TrailingZeros64(fieldEnds)
		quoteSize := int(block.quotes >> (start & 63) & 1)
		fields = append(fields, data[start+quoteSize:end-quoteSize])
		if block.escapes&(fieldEnds^(fieldEnds-1))>>(start&63) != 0 {
			fields[len(fields)-1] = r.unescape(fields[len(fields)-1], r.quote)
		}
		start = end + 1
	}
	r.fields = fields
}

// cutQuoted is Cut for a syntax with quotes and without escapes.
func (s Syntax) cutQuoted(data []byte) (size int) {
	classes := s.newByteClasses()
	// Each bit of carry says that the previous block ended inside quotes. The lowest of
	// mayOpen says that it ended with a delimiter or a closing quote.
	var carry uint64
	mayOpen := uint64(1)
	for offset := 0; offset < len(data); offset += blockSize {
		separators, terminators, quotes := matchBlock(&classes, data[offset:])
		if quotes|carry == 0 {
			if end := s.findDistantQuote(data, offset); end > offset {
				if n := bytes.LastIndexByte(data[offset:end], s.terminator); n >= 0 {
					size = offset + n + 1
				}
				offset = end - blockSize
				mayOpen = 0
				continue
			}
		}
		quoted := computePrefixXOR(quotes) ^ carry
		// Each iteration decides one quote that seems to open without following a delimiter.
		for undecided := quotes; ; {
			suspects := undecided & quoted &^ ((separators|terminators|quotes&^quoted)<<1 | mayOpen)
			if suspects == 0 {
				break
			}
			first := suspects & -suspects
			undecided &^= first
			if !s.isOpeningQuote(data, offset+bits.TrailingZeros64(suspects)) {
				quotes &^= first
				quoted ^= -first
			}
		}
		if recordEnds := terminators &^ quoted; recordEnds != 0 {
			size = offset + bits.Len64(recordEnds)
		}
		carry = -(quoted >> 63)
		mayOpen = (separators | terminators | quotes&^quoted) >> 63
	}
	return size
}

// findDistantQuote returns the offset of the first quote from offset on, or else len(data),
// if that is far enough to be worth skipping to. Otherwise it returns offset.
func (s Syntax) findDistantQuote(data []byte, offset int) int {
	switch distance := bytes.IndexByte(data[offset:], s.quote); {
	case distance < 0:
		return len(data)
	case distance >= 4*blockSize:
		return offset + distance
	}
	return offset
}

// matchBlock returns the bitmaps of the first block of data, which may be incomplete.
func matchBlock(classes *kernel.ByteClasses, data []byte) (separators, terminators, quotes uint64) {
	if len(data) >= blockSize {
		separators, terminators, quotes, _ = classes.Match((*[blockSize]byte)(data))
		return separators, terminators, quotes
	}
	var padded [blockSize]byte
	mask := uint64(1)<<copy(padded[:], data) - 1
	separators, terminators, quotes, _ = classes.Match(&padded)
	return separators & mask, terminators & mask, quotes & mask
}

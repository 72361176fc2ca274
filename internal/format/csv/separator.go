package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
)

// noSeparator stands in for the separator of a table with one column.
const noSeparator = '\x1F'

// findHeader chooses the separator, unless it is set, and finds the header.
func (d *headerDetector) findHeader(inputName string, prefix []byte) (header, error) {
	from := len(prefix) - len(bytes.TrimPrefix(prefix, format.BOM))
	separators := []byte(",;\t|")
	// Excel declares the separator in a first line such as "sep=;".
	hint := bytes.TrimRight(prefix[from:min(len(prefix), from+6)], "\r\n")
	if len(hint) == 5 && bytes.HasPrefix(hint, []byte("sep=")) && d.Skip == nil {
		separators = hint[4:]
		from += bytes.IndexByte(prefix[from:], d.terminator) + 1
	}
	if d.Separator != 0 {
		separators = []byte{d.Separator}
	}
	for i := 0; d.Skip != nil && i < *d.Skip; i++ {
		n := bytes.IndexByte(prefix[from:], d.terminator)
		if n < 0 {
			return header{}, fault.New(fault.ErrBadInput,
				"%s has no header after %d lines; check --skip", inputName, *d.Skip)
		}
		from += n + 1
	}
	var candidates []header
	for _, separator := range separators {
		candidates = append(candidates, d.readHeaderBelowComments(prefix, from, separator))
	}
	slices.SortStableFunc(candidates, func(a, b header) int {
		return cmp.Compare(b.computeScore(separators), a.computeScore(separators))
	})
	best := candidates[0]
	isTie := len(candidates) > 1 && best.computeScore(separators) == candidates[1].computeScore(separators)
	if isTie && len(best.names) > 1 {
		return best, fault.New(fault.ErrBadInput, "%s:%d: both %q and %q could be the separator; choose with -t",
			inputName, best.lineNumber, best.separator, candidates[1].separator)
	}
	if err := d.validateHeader(&best); err != nil {
		return best, fault.New(fault.ErrBadInput, "%s:%d: %w", inputName, best.lineNumber, err)
	}
	if best.lacksOneName {
		best.names = append(best.names, "")
	}
	// A single column has no separator, so a comma in it is data.
	if len(separators) > 1 && len(best.names) == 1 {
		best.separator = noSeparator
	}
	return best, nil
}

// computeScore rates how well h.separator fits the prefix.
func (h *header) computeScore(separators []byte) (score int) {
	// A key such as "a,b" does not make a header of two columns into one.
	if h.namesKeys && (len(h.names) > 1 || !strings.ContainsAny(h.names[0], string(separators))) {
		score = 1 << 20
	}
	if len(h.names) > 1 {
		score += 1 + h.regularRowCount*min(1, h.columnCount-1)
	}
	return score
}

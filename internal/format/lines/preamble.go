package lines

import (
	"bytes"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
)

// A preamble is what precedes the records of an input: header lines, comments, and lines
// before the first match of RecordStart, each with its terminator. Merged preambles have
// their comments in a CommentMerger.
type preamble struct {
	// hasBOM is set if the byte order mark is not a part of the first line.
	hasBOM                      bool
	header, comments, unmatched []byte
	// columnNames is the last comment, if it names the columns, as in a VCF file.
	columnNames []byte
	// The inputs that header and columnNames came from.
	headerInput, columnNamesInput string
}

// readsText reports whether lines are more than the bytes that they are to GNU sort.
// A byte order mark is then not a part of the first.
func (c *Config) readsText() bool {
	return c.tieRule().IsMultiline || c.Locale != "" || c.hasTypedKey()
}

// readPreambles returns the preamble of the output, and sets each input's Skip
// to the end of its own. Header lines and column names must agree. Comments that are
// new in a later input go before the lines that end both.
func (c *Config) readPreambles(job *format.Job) ([]byte, error) {
	if c.HeaderLines == 0 && !c.hasComments() && !c.readsText() {
		return nil, nil
	}
	var merged preamble
	var comments format.CommentMerger
	var bom []byte
	for i, in := range job.Inputs {
		next, err := c.readPreamble(in, job.MaxRecordSize)
		if err != nil {
			return nil, err
		}
		if err := merged.mergeHeader(next, in.Name, c.Terminator); err != nil {
			return nil, err
		}
		if i == 0 && next.hasBOM {
			bom = format.BOM
		}
		merged.unmatched = append(merged.unmatched, next.unmatched...)
		if !comments.Merge(next.comments, c.Terminator, len(merged.header)+len(merged.unmatched), job.MaxRecordSize) {
			return nil, format.NewPreambleSizeError(in.Name)
		}
	}
	if len(bom)+len(merged.header)+len(merged.unmatched) == 0 {
		return comments.Text, nil
	}
	return slices.Concat(bom, merged.header, comments.Text, merged.unmatched), nil
}

func (c *Config) readPreamble(in *format.Input, maxSize int) (p preamble, _ error) {
	framing := c.framing()
	var firstRecord []byte
	var lineCount, lastCommentStart int
	for line, err := range format.ReadRecords(in, min(maxSize, max(maxSize/16, 256<<10)), framing.findLineSize) {
		if lineCount == 0 && c.readsText() {
			if err := c.checkFirstLine(in.Name, line); err != nil {
				return p, err
			}
			if line, p.hasBOM = bytes.CutPrefix(line, format.BOM); p.hasBOM {
				in.Skip += int64(len(format.BOM))
			}
		}
		// Of a line that is too long to read, the start suffices to end the preamble.
		var section *[]byte
		switch {
		case len(line) == 0 && err == nil: // the input is only a byte order mark
			continue
		case lineCount < c.HeaderLines:
			section = &p.header
		case len(p.unmatched) == 0 && c.hasComments() && (len(line) == 0 || c.isComment(line)):
			section = &p.comments
			lastCommentStart = len(p.comments)
		case framing.start != nil && (len(line) == 0 || !framing.matchesStart(line)):
			section = &p.unmatched
		}
		if section == nil {
			firstRecord = append([]byte{}, line...)
			break
		}
		in.Skip += int64(len(line))
		isTooLong := in.Skip > int64(maxSize) || errors.Is(err, format.ErrLookahead)
		switch {
		case isTooLong && section == &p.unmatched:
			return p, fault.New(fault.ErrBadInput, "%s: no line in its first %s matches --record-start %q",
				in.Name, humanize.IBytes(uint64(in.Skip)), c.RecordStart)
		case isTooLong:
			return p, format.NewPreambleSizeError(in.Name)
		case err != nil:
			return p, err
		}
		*section = append(append(*section, bytes.TrimSuffix(line, []byte{c.Terminator})...), c.Terminator)
		lineCount++
	}
	if firstRecord == nil && len(bytes.TrimSpace(p.unmatched)) > 0 {
		return p, fault.New(fault.ErrBadInput, "%s: no line matches --record-start %q", in.Name, c.RecordStart)
	}
	if lastComment := p.comments[lastCommentStart:]; len(lastComment) > 0 && namesColumns(lastComment, firstRecord) {
		p.columnNames = format.TrimLine(lastComment)
	}
	return p, nil
}

// checkFirstLine rejects the forms of text whose lines would not be found.
func (c *Config) checkFirstLine(inputName string, line []byte) error {
	isOnlyLine := c.Terminator == '\n' && !bytes.HasSuffix(line, []byte("\n"))
	switch {
	case bytes.HasPrefix(line, []byte("\xFF\xFE")), bytes.HasPrefix(line, []byte("\xFE\xFF")):
		return fault.New(fault.ErrBadInput, "%s is UTF-16; convert it with iconv -f UTF-16 -t UTF-8", inputName)
	case isOnlyLine && bytes.IndexByte(trimCarriageReturn(line), '\r') >= 0:
		return fault.New(fault.ErrBadInput, `%s has lines that end in CR; convert it with tr '\r' '\n'`, inputName)
	}
	return nil
}

func (c *Config) hasComments() bool { return len(c.Comment) > 0 || len(c.Comments) > 0 }

func (c *Config) isComment(line []byte) bool {
	line = bytes.TrimPrefix(line, format.BOM)
	isPrefix := func(prefix []byte) bool { return len(prefix) > 0 && bytes.HasPrefix(line, prefix) }
	return isPrefix(c.Comment) || slices.ContainsFunc(c.Comments, isPrefix)
}

// namesColumns reports whether the last comment is VCF's header line, or has
// as many tab-separated fields as the first record.
func namesColumns(comment, firstRecord []byte) bool {
	tabCount := bytes.Count(comment, []byte("\t"))
	return bytes.HasPrefix(comment, []byte("#CHROM")) ||
		tabCount > 0 && tabCount == bytes.Count(firstRecord, []byte("\t"))
}

// mergeHeader checks the header lines and the column names of the next input.
func (p *preamble) mergeHeader(next preamble, inputName string, terminator byte) error {
	expected := p.header
	lineNumber := 0
	for offset, line := range format.IterateLines(next.header, terminator) {
		if len(expected) == 0 { // the earlier inputs were shorter than the header
			p.header = append(p.header, next.header[offset:]...)
			p.headerInput = inputName
			break
		}
		size := bytes.IndexByte(expected, terminator) + 1
		lineNumber++
		if !bytes.Equal(format.TrimLine(line), format.TrimLine(expected[:size])) {
			return fault.New(fault.ErrBadInput, "%s:%d: the header differs from that of %s; "+
				"sort only inputs of one kind together", inputName, lineNumber, p.headerInput)
		}
		expected = expected[size:]
	}
	if p.columnNames == nil {
		p.columnNames = bytes.Clone(next.columnNames)
		p.columnNamesInput = inputName
	}
	if next.columnNames != nil && !bytes.Equal(next.columnNames, p.columnNames) {
		return fault.New(fault.ErrBadInput, "%s and %s have different column names in their last comment line; "+
			"sort only inputs of one kind together", p.columnNamesInput, inputName)
	}
	return nil
}

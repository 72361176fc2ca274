package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
)

// Prepare validates the settings, and resolves the dialect and the keys from the inputs of job.
func (c *Format) Prepare(job *format.Job) error {
	if err := c.validate(); err != nil {
		return fault.New(fault.ErrOptions, "%w", err)
	}
	names, err := c.readHeaders(job)
	if err != nil {
		return err
	}
	c.Names = names
	if job.IgnoresKeys {
		c.Keys = nil
		return nil
	}
	c.ExactKeys = job.Unique || job.Groups && c.GroupKeyCount == 0
	c.ExactRecords = c.ExactKeys && len(c.Keys) == 0
	if err := c.resolveKeys(job, names); err != nil {
		return err
	}
	scanner := &table.Scanner{Job: job, Cut: c.syntax().Cut, Terminator: c.Terminator()}
	inf := table.Inference{
		Scanner: scanner, Keys: c.Keys, NewChunkVisitor: c.newChunkVisitor, RequiresKeys: c.NoHeader,
	}
	if c.Separator == ',' {
		inf.BreakTie = c.newSeparatorTieBreaker(scanner)
	}
	if c.Predictions, err = inf.Run(); err != nil {
		return err
	}
	if i := inf.FindMissingKey(); i >= 0 && c.NoHeader && names != nil {
		return fault.New(fault.ErrOptions, "%s: there is no column %d; the first row has %d",
			job.Inputs[0].Name, c.Keys[i].Index+1, len(names))
	}
	return inf.CheckDateFormatIsUsed(c.DateFormat)
}

func (c *Format) validate() error {
	quote := cmp.Or(c.Quote, '"')
	isLineEnd := func(b byte) bool { return b == '\n' || b == '\r' }
	switch {
	case isLineEnd(c.Separator) || c.Separator == quote && !c.NoQuote:
		return fmt.Errorf("invalid separator %q: it cannot be the quote or the end of a line", c.Separator)
	case isLineEnd(quote) || quote == ' ':
		return fmt.Errorf("invalid --quote %q: it cannot be a space or the end of a line", quote)
	case isLineEnd(c.Escape) || c.Escape == ' ' || c.Escape != 0 && c.Escape == c.Separator:
		return fmt.Errorf("invalid --escape %q: it cannot be the separator, a space or the end of a line", c.Escape)
	case c.NoQuote && c.Quote != 0:
		return errors.New("CSV.Quote cannot be combined with CSV.NoQuote")
	case c.Header && c.NoHeader:
		return errors.New("--header cannot be combined with --no-header")
	case slices.Contains(c.Comments, ""):
		return errors.New("invalid --comment: the prefix is empty")
	}
	return nil
}

// readHeaders sets the Skip of each input to the end of its header, resolves the syntax, and returns
// the names that all inputs agree on.
func (c *Format) readHeaders(job *format.Job) (names []string, err error) {
	if c.KeyCharset, err = table.FindSharedCharset(job.Inputs, c.Encoding); err != nil {
		return nil, err
	}
	if c.KeyCharset != "" { // a record is decoded on the heap
		job.MaxRecordSize /= 2 * table.MaxDecodedRatio
	}
	// The detector has the user's options, so that the choices for one input do not affect the next.
	detector := headerDetector{SyntaxOptions: c.SyntaxOptions, HeaderOptions: c.HeaderOptions, keys: c.Keys}
	var firstName string
	var comments format.CommentMerger
	var aboveComments, belowComments []byte
	var quoting *QuotingProfile
	arePrefixesComplete := true
	for i := range job.Inputs {
		in := job.Inputs[i]
		prefix, err := c.OpenInput(in, c.Encoding, c.KeyCharset)
		if err != nil {
			return nil, err
		}
		detector.terminator = c.Terminator()
		h, err := detector.findInputHeader(in.Name, prefix)
		if err != nil {
			return nil, err
		}
		stored := prefix.GetStoredPrefix(h.end)
		in.Skip = int64(len(stored))
		commentStart := len(prefix.GetStoredPrefix(h.commentStart))
		commentEnd := len(prefix.GetStoredPrefix(h.commentEnd))
		switch {
		case h.names == nil && commentEnd == commentStart:
			continue
		case h.names == nil:
		case names == nil:
			firstName = in.Name
			names = h.names
			c.Separator = h.separator
			quoting = c.newQuotingProfile(max(h.columnCount, len(names)))
			aboveComments = stored[:commentStart]
			c.HeaderRow = stored[len(prefix.GetStoredPrefix(h.start)):]
			if belowComments = stored[commentEnd:]; !c.NoHeader {
				belowComments = c.TerminateLine(belowComments)
			}
		case h.separator != c.Separator:
			return nil, fault.New(fault.ErrBadInput, "%s has other columns or another separator than %s; "+
				"sort only inputs of one kind together", in.Name, firstName)
		case !c.NoHeader && !slices.EqualFunc(h.names, names, isSameName):
			return nil, fault.New(fault.ErrBadInput, "%s:%d: the header has %s, but that of %s has %s",
				in.Name, h.lineNumber, table.FormatNames(h.names), firstName, table.FormatNames(names))
		}
		inputComments := c.TerminateLine(bytes.Clone(stored[commentStart:commentEnd]))
		if !comments.Merge(inputComments, c.Terminator(), 0, job.MaxRecordSize) {
			return nil, format.NewPreambleSizeError(in.Name)
		}
		if quoting != nil {
			quoting.observe(prefix.GetCompleteLines(h.end))
		}
		arePrefixesComplete = arePrefixesComplete && prefix.IsComplete
	}
	c.Top = slices.Concat(aboveComments, comments.Text, belowComments)
	c.Separator = cmp.Or(c.Separator, ',')
	if quoting == nil {
		return names, nil
	}
	if err := c.resolveQuoting(job, quoting, arePrefixesComplete); err != nil {
		return nil, err
	}
	if c.Escape != 0 && c.syntax().escape != 0 && table.HasASCIITrailBytes(c.KeyCharset) {
		return nil, fault.New(fault.ErrOptions, "escapes cannot be told from the second byte of a character in %s; "+
			"convert %s to UTF-8 first", c.KeyCharset, firstName)
	}
	return names, nil
}

func (c *Format) newChunkVisitor(visit table.ValueVisitor) table.ChunkVisitor {
	row := c.newRowParser()
	columnCount := c.countKeyColumns()
	return func(data []byte) {
		for len(data) > 0 {
			size, _, err := row.parseRecord(data, columnCount)
			for i := 0; i < len(c.Keys) && err == nil && !table.IsBlankLine(data[:size]); i++ {
				if index := c.Keys[i].Index; index < len(row.fields) {
					visit(i, row.fields[index], column.TextKind)
				}
			}
			data = data[size:]
		}
	}
}

// newSeparatorTieBreaker resolves "1,200" in a comma-separated file as
// thousands if some field has a decimal point and none a decimal comma. A
// decimal comma in another column shows nothing: "1,2" may be a list.
func (c *Format) newSeparatorTieBreaker(scanner *table.Scanner) func([]column.Spec) ([]column.Spec, error) {
	usesDecimalPoints := sync.OnceValues(func() (bool, error) {
		isDetected := map[byte]bool{}
		row := c.newRowParser()
		row.visitExtra = func(field []byte) {
			if bytes.ContainsAny(field, ".,") {
				isDetected[column.DetectSeparator(field)] = true
			}
		}
		_, err := scanner.Scan(table.ScanEverything, 1, func() table.ChunkVisitor {
			return func(data []byte) {
				for len(data) > 0 {
					size, _, _ := row.parseRecord(data, 0) // the sort reports errors
					data = data[size:]
				}
			}
		})
		return isDetected['.'] && !isDetected[','], err
	})
	return func(readings []column.Spec) ([]column.Spec, error) {
		if readings[0].Type != column.Num {
			return readings, nil
		}
		usesPoints, err := usesDecimalPoints()
		if usesPoints {
			readings = slices.DeleteFunc(readings, func(s column.Spec) bool { return s.Decimal != '.' })
		}
		return readings, err
	}
}

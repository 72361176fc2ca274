package record

import (
	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/lines"
	"github.com/terasort/terasort/internal/kernel"
)

// Lines is the format of text lines, ordered as by LC_ALL=C sort. Its zero
// value orders them byte by byte. A record can also have several lines, and keys a type or a locale.
type Lines struct {
	// Keys are compared in order, and then, unless Stable is set, whole lines.
	Keys []LineKey `json:"Keys"`
	// GroupBy are compared before Keys, and identify a group.
	GroupBy []LineKey `json:"GroupBy,omitempty"`
	// Ordering applies to keys that have none, or else to the whole line.
	Ordering Ordering `json:"Ordering"`
	// Separator is the one byte between fields. Without it, a field starts
	// with the blanks after the one before.
	Separator []byte `json:"Separator"`
	// Stable keeps lines with equal keys in input order.
	Stable bool `json:"Stable"`
	// Zero ends lines with NUL instead of a newline.
	Zero bool `json:"Zero"`
	// Count gives one line of each key, after a count, as uniq -c does.
	Count bool `json:"Count"`
	// Seed determines the Random ordering. If it is 0, each sort picks one.
	Seed uint64 `json:"Seed"`

	// RecordStart is a regular expression of package regexp. A record then runs from one matching
	// line to the next, and lines before the first match are output first. RecordLines instead
	// gives each record that many lines. Keys come from the first line of a record.
	RecordStart string `json:"RecordStart,omitempty"`
	RecordLines int    `json:"RecordLines,omitzero"`

	// Locale is a BCP 47 tag or a POSIX name, whose Unicode collation orders text keys. Bytes break its ties.
	Locale string `json:"Locale,omitempty"`
	// Collation is the version of that collation. Prepare sets it.
	Collation collation.Version `json:"Collation,omitzero"`

	// These apply to keys with a Type, as those of a [Column] do. Decimal is '.' by default.
	Nulls      []string  `json:"Nulls,omitempty"`
	Decimal    byte      `json:"Decimal,omitzero"`
	DateOrder  DateOrder `json:"DateOrder,omitempty"`
	DateFormat string    `json:"DateFormat,omitempty"`
	// Year, as YYYY or YYYY-MM, starts the twelve months that dates without a year are in.
	// Without it, either all dates of a key or none must have a year.
	Year string `json:"Year,omitempty"`

	// HeaderLines at the start of each input, and lines after them that start
	// with Comment or one of Comments, are not sorted. They are output once, first.
	HeaderLines int      `json:"HeaderLines"`
	Comment     []byte   `json:"Comment"`
	Comments    [][]byte `json:"Comments,omitempty"`
	// Top is those lines, as Prepare found them.
	Top []byte `json:"Top"`
	Groups
}

func (l *Lines) terminator() byte {
	if l.Zero {
		return 0
	}
	return '\n'
}

func (l *Lines) tieRule() lines.TieRule {
	return lines.TieRule{
		HasKeys: len(l.Keys) > 0, Ordering: lines.Ordering(l.Ordering), Stable: l.Stable,
		IsMultiline: l.RecordStart != "" || l.RecordLines > 1, HasLocale: l.Locale != "",
	}
}

func (l *Lines) framing() lines.Framing {
	return lines.NewFraming(l.terminator(), l.RecordStart, l.RecordLines)
}

func (l *Lines) toInternal() lines.Config {
	return lines.Config{
		Keys:          convertSlice(l.Keys, (*LineKey).toInternal),
		GroupKeyCount: l.GroupKeyCount,
		Ordering:      lines.Ordering(l.Ordering),
		Separator:     l.Separator,
		Stable:        l.Stable,
		Terminator:    l.terminator(),
		Count:         l.Count,
		Seed:          l.Seed,
		HeaderLines:   l.HeaderLines,
		Comment:       l.Comment,
		Comments:      l.Comments,
		RecordStart:   l.RecordStart,
		RecordLines:   l.RecordLines,
		Locale:        l.Locale,
		Nulls:         l.Nulls,
		Decimal:       l.Decimal,
		DateOrder:     l.DateOrder,
		DateFormat:    l.DateFormat,
		Year:          l.Year,
	}
}

// Prepare implements Preparer.
func (l Lines) Prepare(job *Job) (Format, error) {
	if err := l.mergeKeys(&l.GroupBy, &l.Keys, l.Count); err != nil {
		return nil, err
	}
	if job.IgnoresKeys {
		l = Lines{
			Separator: l.Separator, Zero: l.Zero, Count: l.Count,
			RecordStart: l.RecordStart, RecordLines: l.RecordLines,
			HeaderLines: l.HeaderLines, Comment: l.Comment, Comments: l.Comments,
		}
	}
	if collation.IsByteOrder(l.Locale) {
		l.Locale = ""
	}
	if l.Locale != "" {
		l.Collation = collation.CurrentVersion
	}
	config := l.toInternal()
	var result lines.Preparation
	err := job.runPreparation(func(job *format.Job) (err error) {
		result, err = config.Prepare(job)
		return err
	})
	if err != nil {
		return nil, err
	}
	l.Keys = convertSlice(config.Keys, newLineKey)
	l.Stable = result.Stable
	l.Seed = result.Seed
	l.Top = result.Preamble
	if result.IsCounted {
		return countedLines{Lines: l, Repetitive: result.IsRepetitive}, nil
	}
	return l, nil
}

// Layout implements Format.
func (l Lines) Layout() Layout {
	rule := l.tieRule()
	return Layout{
		Terminator: string(l.terminator()),
		Seekable:   l.RecordLines <= 1,
		Multiline:  rule.IsMultiline,
		InPlace:    rule.IsLineItsKey(),
		TieBreak:   rule.IsAscending(),
		Header:     l.Top,
	}
}

// Next implements Format.
func (l Lines) Next(data []byte) int { return l.framing().Next(data) }

// Cut implements Format.
func (l Lines) Cut(data []byte) int { return l.framing().Cut(data) }

// Encode implements Format.
func (l Lines) Encode(dst *Batch, split Split) error {
	encoder := lines.NewEncoder(l.toInternal())
	return convertError(encoder.Encode((*kernel.Buffer)(dst), format.Split(split)))
}

// KeySpans returns the start and end offsets of each key in line.
func (l Lines) KeySpans(line []byte) [][2]int {
	encoder := lines.NewEncoder(l.toInternal())
	return encoder.FindKeyRanges(line)
}

// ParsedSpans is KeySpans, but of a number or a month it includes only the bytes that are parsed.
func (l Lines) ParsedSpans(line []byte) [][2]int {
	encoder := lines.NewEncoder(l.toInternal())
	return encoder.FindParsedRanges(line)
}

// KeyText implements KeyNamer: the text of each key, separated by NULs.
func (l Lines) KeyText(dst, record []byte) []byte {
	encoder := lines.NewEncoder(l.toInternal())
	return encoder.KeyText(dst, record)
}

// ParseKey implements KeyNamer. The text may omit trailing keys.
func (l Lines) ParseKey(text []byte) ([]byte, error) {
	encoder := lines.NewEncoder(l.toInternal())
	return encoder.ParseKey(text)
}

package lines

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
)

// A Preparation is the result of Prepare.
type Preparation struct {
	// Stable and Seed replace those of the Config.
	Stable bool
	Seed   uint64
	// Preamble is the header and comment lines of the output.
	Preamble []byte
	// IsCounted says that the sort is to use counted records; see Encoder.EncodeCounted.
	IsCounted bool
	// IsRepetitive says that the first input starts with many duplicate lines.
	IsRepetitive bool
}

// Prepare validates the settings, and reads the preambles of the inputs of job. It sets the Years of c.Keys.
func (c *Config) Prepare(job *format.Job) (p Preparation, err error) {
	if err := c.validate(job); err != nil {
		return p, fault.New(fault.ErrOptions, "%w", err)
	}
	p.Stable = c.Stable || job.Unique
	if c.tieRule().hasPartialKey() { // Stable then only adds the record to its key, which groups need
		p.Stable = job.Unique || job.Groups || c.Count
	}
	p.Seed = c.Seed
	isRandom := func(k Key) bool { return k.Ordering&Random != 0 }
	if p.Seed == 0 && slices.ContainsFunc(c.newEncoderWithCopiedKeys().keys, isRandom) {
		p.Seed = max(1, rand.Uint64())
	}
	if p.Preamble, err = c.readPreambles(job); err != nil {
		return p, err
	}
	if err := c.detectYears(job); err != nil {
		return p, err
	}
	if !job.IsCheck { // a partition of a sort's output may have only unlisted values
		if err := c.checkRanksMatch(job); err != nil {
			return p, err
		}
	}
	// Counting is also the fastest way to remove many duplicates.
	mayDeduplicate := job.Unique && !job.DisableCombiner && !c.tieRule().hasTies()
	if (c.Count || mayDeduplicate) && c.canHashLines() && len(job.Inputs) > 0 {
		prefix, err := format.ReadPrefix(job.Inputs[0], duplicateSampleSize)
		if err != nil {
			return p, err
		}
		p.IsRepetitive = isRepetitive(prefix, c.Terminator)
	}
	p.IsCounted = c.Count || p.IsRepetitive
	return p, nil
}

func (c *Config) validate(job *format.Job) error {
	keys := c.newEncoderWithCopiedKeys().keys
	for i, k := range keys {
		if k.Ordering.hasConflict() {
			return fmt.Errorf("the orderings -%v cannot be combined; choose one", k.Ordering&^(SkipBlanks|Reverse))
		}
		if position := min(k.SkipFields, k.SkipChars, k.EndField, k.EndChar); position < 0 {
			return fmt.Errorf("invalid position %d in Lines.Keys[%d]: cannot be negative", position, i)
		}
	}
	switch {
	case len(c.Separator) > 1:
		return fmt.Errorf("invalid -t %q: the field separator must be one byte; write a tab as $'\\t'", c.Separator)
	case c.Count && job.Unique:
		return errors.New("--count cannot be combined with -u: it already outputs one line per key")
	}
	return cmp.Or(c.validateFraming(job), c.validateTypedKeys(keys), c.validateLocale(keys))
}

func (c *Config) validateFraming(job *format.Job) error {
	switch {
	case c.RecordLines < 0:
		return fmt.Errorf("invalid Lines.RecordLines %d: cannot be negative", c.RecordLines)
	case c.RecordLines > 0 && c.RecordStart != "":
		return errors.New("--record-start cannot be combined with --record-lines")
	case job.ComparesValues && c.tieRule().IsMultiline:
		return errors.New("a join cannot be combined with Lines.RecordStart or Lines.RecordLines")
	case c.RecordStart == "":
		return nil
	}
	_, err := loadMatcher(c.RecordStart)
	return err
}

func (c *Config) validateLocale(keys []Key) error {
	if locale, err := collation.Load(c.Locale); locale == nil {
		return err
	}
	if slices.ContainsFunc(keys, func(k Key) bool { return k.Ordering&(Dictionary|Printable) != 0 }) {
		return errors.New("--locale cannot be combined with -d or -i, which ignore all characters outside ASCII; " +
			"to ignore punctuation, append -u-ka-shifted to its tag")
	}
	if !slices.ContainsFunc(keys, func(k Key) bool { return k.comparesText() || k.Type.IsCollated() }) {
		return fmt.Errorf("--locale %q applies to no key; it orders text, with or without -f", c.Locale)
	}
	return nil
}

package lines

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format"
)

// This file has the keys with a column.Type. Nothing is inferred about their notation.

func (c *Config) newColumnEncoder(k *Key) *column.Encoder {
	spec := &column.Spec{
		Name: k.formatRange(), Type: k.Type, Descending: (k.Ordering^c.Ordering)&Reverse != 0,
		Decimal: cmp.Or(c.Decimal, '.'), DateOrder: c.DateOrder, DateFormat: c.DateFormat, Nulls: c.Nulls,
	}
	if k.Type.IsCollated() {
		spec.Locale = c.Locale
	}
	spec.Reading.ComparesBlanks = true
	encoder := column.NewEncoder(spec, nil)
	firstMonth, _ := column.ParseFirstMonth(c.Year) // Prepare has checked it
	encoder.SetYearRule(column.YearRule{FirstMonth: firstMonth, Required: k.Years})
	return &encoder
}

// formatRange returns the fields of k as -k has them.
func (k *Key) formatRange() string {
	text := strconv.Itoa(k.SkipFields + 1)
	if k.EndField > 0 {
		text += "," + strconv.Itoa(k.EndField)
	}
	return text
}

// trimRange removes a CR, and the blanks that separate fields, from the range of a typed key.
func (e *Encoder) trimRange(line []byte, start, end int) (_, _ int) {
	end = max(start, min(end, len(trimCarriageReturn(line))))
	if len(e.separator) == 0 {
		start = skipBlanks(line[:end], start)
	}
	return start, end
}

// searchesDate reports whether k is the first date in the rest of the line.
func (e *Encoder) searchesDate(k *Key) bool {
	return k.EndField == 0 && k.Type == column.Date && (len(e.separator) == 0 || e.separator[0] == ' ')
}

// findValueRange returns the range of the value in the trimmed text of a typed key. A
// number, an address or a date does not extend to the end of the line, even if the key does.
func (e *Encoder) findValueRange(k *Key, text []byte) (start, end int) {
	end = len(text)
	switch {
	case e.searchesDate(k):
		return k.column.Spec().FindDate(text)
	case k.EndField != 0 || k.Type.IsCollated() || k.Type == column.Natural:
	case len(e.separator) == 0:
		end = findIndexOrEnd(text, isBlank)
	default:
		end = findIndexOrEnd(text, func(c byte) bool { return c == e.separator[0] })
	}
	isBracketed := end > 2 && text[0] == '[' && text[end-1] == ']'
	if isBracketed && k.Type == column.Date && !strings.HasPrefix(k.column.Spec().DateFormat, "[") {
		return 1, end - 1
	}
	return 0, end
}

func findIndexOrEnd(s []byte, isMatch func(byte) bool) int {
	if index := slices.IndexFunc(s, isMatch); index >= 0 {
		return index
	}
	return len(s)
}

// appendTypedKey appends the key of the value in the trimmed text of k.
func (e *Encoder) appendTypedKey(dst []byte, k *Key, text []byte) (_ []byte, err error) {
	if e.searchesDate(k) {
		dst, err = k.column.AppendFirstDateKey(dst, text)
	} else {
		start, end := e.findValueRange(k, text)
		dst, err = k.column.AppendKey(dst, text[start:end])
	}
	if err != nil && k.Type == column.Date && !e.framing.isMultiline() && errors.Is(err, column.ErrInvalidValue) {
		err = fmt.Errorf("%w; if the line continues a record, use --record-start", err)
	}
	return dst, err
}

// maxYearSampleCount is how many records of each input detectYears reads to find a date.
const maxYearSampleCount = 1000

// detectYears sets whether the first date of each key has a year. Without that, a
// mix of syslog and other logs would silently be ordered by kind instead of by time.
func (c *Config) detectYears(job *format.Job) error {
	encoder := c.newEncoderWithCopiedKeys()
	for i := range c.Keys {
		k := &c.Keys[i]
		k.Years = ""
		if k.Type != column.Date || c.Year != "" || c.DateFormat != "" {
			continue
		}
		for j := 0; j < len(job.Inputs) && k.Years == ""; j++ {
			var err error
			if k.Years, err = encoder.detectYear(&encoder.keys[i], job.Inputs[j], job.MaxRecordSize); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Encoder) detectYear(k *Key, in *format.Input, maxRecordSize int) (column.YearPresence, error) {
	count := 0
	for line, err := range e.framing.readFirstLines(in, maxRecordSize) {
		if count++; count > maxYearSampleCount || errors.Is(err, format.ErrLookahead) {
			break
		}
		if err != nil {
			return "", err
		}
		e.fields.setLine(line)
		start, end := e.findKeyRange(k, line)
		if presence := column.DetectYear(line[start:end]); presence != "" {
			return presence, nil
		}
	}
	return "", nil
}

// validateTypedKeys checks the typed keys, and rejects each setting that applies to no key.
func (c *Config) validateTypedKeys(keys []Key) error {
	hasType := func(keyType column.Type) bool {
		return slices.ContainsFunc(keys, func(k Key) bool { return k.Type == keyType })
	}
	for i := range keys {
		k := &keys[i]
		switch {
		case k.Type == "":
		case k.Ordering&^modifierOrderings != 0:
			return fmt.Errorf("key %s has both the type %s and the ordering -%v; choose one",
				k.formatRange(), k.Type, k.Ordering&^modifierOrderings)
		case k.EndField > 0 && k.EndField <= k.SkipFields:
			return fmt.Errorf("key %s ends before it starts", k.formatRange())
		case k.Ranks != nil:
			return fmt.Errorf("key %s has both the type %s and --order-from; choose one", k.formatRange(), k.Type)
		default:
			if err := k.column.Spec().Validate(); err != nil {
				return err
			}
		}
	}
	switch {
	case c.Ordering&^modifierOrderings != 0 && !hasType(""):
		return fmt.Errorf("-%v applies to no key, since each has a type", c.Ordering&^modifierOrderings)
	case c.Decimal != 0 && !hasType(column.Num):
		return errors.New("--decimal requires a key of the type num, as in -k2,2:num")
	case (c.DateOrder != "" || c.DateFormat != "" || c.Year != "") && !hasType(column.Date):
		return errors.New("--date-order, --date-format and --year require a key of the type date, as in -k1:date")
	case c.Year != "" && c.DateFormat != "":
		return errors.New("--year cannot be combined with --date-format")
	case len(c.Nulls) > 0 && !c.hasTypedKey():
		return errors.New("--null requires a key with a type, as in -k2,2:num")
	}
	_, err := column.ParseFirstMonth(c.Year)
	return err
}

func (c *Config) hasTypedKey() bool {
	return slices.ContainsFunc(c.Keys, func(k Key) bool { return k.Type != "" })
}

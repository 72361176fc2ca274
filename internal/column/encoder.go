package column

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/internal/decimal"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/key"
)

// The first bytes of a key, which are not inverted for descending order.
// The keys of numbers and
// dates need no prefix: they are all below otherPrefix, in either direction.
const (
	// PresentPrefix starts the key of a text.
	PresentPrefix = 0x00
	// NullKey is the whole key of a missing value.
	NullKey = 0xFF
	// otherPrefix starts the key of a value that does not have the inferred type.
	otherPrefix = "\xFE\xFF"
)

// A fastPath is the kind of value that AppendKey tries first.
type fastPath uint8

const (
	noPath fastPath = iota
	numberPath
	datePath
	textPath
)

func (s *Spec) chooseFastPath() fastPath {
	hasDigit := func(null string) bool { return strings.ContainsAny(null, "0123456789") }
	switch {
	case s.Type == Text && s.Reading.ComparesBlanks && len(s.Nulls) == 0 && s.Locale == "":
		return textPath
	case slices.ContainsFunc(s.Nulls, hasDigit) || s.DateFormat != "" && s.Inferred:
		return noPath
	case s.Type == Num:
		return numberPath
	case s.Type == Date && s.DateFormat == "":
		return datePath
	}
	return noPath
}

// An Encoder makes the keys of a column's values, on one goroutine.
type Encoder struct {
	spec     *Spec
	fastPath fastPath
	// fastSeparator is the decimal separator that needs no check for ambiguity.
	fastSeparator byte
	textOptions   kernel.TextOptions
	textOrder     TextOrder
	yearRule      YearRule
	// prediction is nil if spec is final. Otherwise counts and otherCount have
	// the values since the last Flush.
	prediction *Prediction
	counts     classCounts
	otherCount int64
	// checksType says that the type is predicted, and samplesText that it is Text.
	checksType, samplesText bool
	sampler                 textSampler
}

// NewEncoder returns an Encoder for a resolved spec. prediction may be nil.
func NewEncoder(spec *Spec, prediction *Prediction) Encoder {
	e := Encoder{spec: spec, fastPath: spec.chooseFastPath(), prediction: prediction, fastSeparator: spec.Decimal}
	switch {
	case spec.Decimal != 0:
	case spec.PointIsDecimal:
		e.fastSeparator = '.'
	default:
		e.fastSeparator = decimal.NoSeparator
	}
	e.textOptions = kernel.TextOptions{Prefix: [2]byte{PresentPrefix}, PrefixSize: 1, IsDescending: spec.Descending}
	e.textOrder.Locale, _ = collation.Load(spec.Locale) // Validate has checked it
	e.textOrder.FoldsCase = spec.Type == NoCase
	e.checksType = prediction != nil && prediction.Settings.Type == ""
	if e.checksType && spec.Type == Text {
		e.samplesText = true
		e.sampler = prediction.newTextSampler()
	}
	return e
}

// Spec returns the reading of the column, which the caller must not change.
func (e *Encoder) Spec() *Spec { return e.spec }

// TextOrder returns the order of the column's texts.
func (e *Encoder) TextOrder() TextOrder { return e.textOrder }

// Observe counts a value that the caller encodes itself, if the type is predicted.
func (e *Encoder) Observe(value []byte, kind Kind) {
	if e.sampler.skipCount > 0 {
		e.sampler.skipCount--
	} else if e.checksType {
		e.classify(value, kind)
	}
}

func (e *Encoder) classify(value []byte, kind Kind) {
	p := NewProfiler(&e.prediction.Settings)
	p.Observe(value, kind)
	e.counts.add(&p.counts, max(e.sampler.stride, 1))
	if e.samplesText {
		e.sampler.chooseNext(e.counts.total())
	}
}

// Flush adds the values encoded so far to the prediction.
func (e *Encoder) Flush() {
	if p := e.prediction; p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.counts.add(&e.counts, 1)
		p.otherCount += e.otherCount
		p.isEstimate = p.isEstimate || e.sampler.stride > 1
		e.counts = classCounts{}
		e.otherCount = 0
	}
}

// AppendKey appends the key of a value. Values in canonical notation take a
// fast path, which may overwrite 16 bytes of the capacity of dst.
func (e *Encoder) AppendKey(dst, value []byte) ([]byte, error) {
	switch e.fastPath {
	case numberPath:
		k, size := decimal.AppendShort(dst, value, e.fastSeparator, e.spec.Descending)
		if size == len(value) && size > 0 {
			e.counts.numbers++
			return k, nil
		}
	case datePath:
		t, isDate := parseISO(value)
		if !isDate {
			var size int
			t, size = cutTimestamp(value)
			isDate = size > 0 && size == len(value)
		}
		if isDate {
			e.counts.dates++
			return e.appendInstant(dst, value, t, e.spec.Descending)
		}
	case textPath:
		if len(value) > 0 {
			e.Observe(value, TextKind)
			k := AppendText(append(dst, PresentPrefix), value)
			if e.spec.Descending {
				key.Descending(k, len(dst)+1)
			}
			return k, nil
		}
	case noPath:
	}
	return e.appendAnyKey(dst, value)
}

// AppendNumberKey is AppendKey for a value that is a number by its syntax, as in JSON.
func (e *Encoder) AppendNumberKey(dst, value []byte) ([]byte, error) {
	e.countNumber(value, NumberKind)
	return e.spec.AppendNumber(dst, value, e.spec.Descending)
}

// AppendNumber appends the key of a number in JSON's syntax, or of an infinity.
func (s *Spec) AppendNumber(dst, value []byte, isDescending bool) ([]byte, error) {
	if k, size := decimal.AppendShort(dst, value, '.', isDescending); size == len(value) {
		return k, nil
	}
	var n number
	if !n.parse(value, '.') {
		return dst, s.NewValueError(ErrInvalidValue, value, "has an exponent of more than 16 digits", "--rejects")
	}
	k := n.appendKey(dst)
	if isDescending {
		key.Descending(k, len(dst))
	}
	return k, nil
}

// MatchesDateFormat reports whether the column has a date format, and a value matches it.
func (e *Encoder) MatchesDateFormat(value []byte) bool {
	if e.spec.DateFormat == "" {
		return false
	}
	_, matches := parseWithFormat(value, e.spec.DateFormat)
	return matches
}

// countNumber counts a number, which inference takes for a date if it matches the date format.
func (e *Encoder) countNumber(value []byte, kind Kind) {
	if e.spec.DateFormat != "" {
		e.Observe(value, kind)
	} else {
		e.counts.numbers++
	}
}

func (e *Encoder) appendAnyKey(dst, value []byte) (k []byte, err error) {
	s := e.spec
	trimmed := trimValue(value)
	if len(value) == 0 || s.IsListedNull(value) || len(trimmed) > 0 && s.IsListedNull(trimmed) {
		return append(dst, NullKey), nil
	}
	start := len(dst)
	switch s.Type {
	case Num:
		k, err = e.appendNumber(dst, trimmed)
	case Date:
		k, err = e.appendDate(dst, trimmed)
	case IP:
		k, err = appendAddress(append(dst, PresentPrefix), trimmed)
		start++
	default:
		if len(trimmed) == 0 && !s.Reading.ComparesBlanks {
			return append(dst, NullKey), nil
		}
		e.Observe(value, TextKind)
		k = append(dst, PresentPrefix)
		start++
		if s.Type == Natural {
			k = key.Natural(k, value)
		} else {
			k = e.textOrder.AppendKey(k, value)
		}
	}
	if err != nil {
		return e.appendUntypedKey(dst, value, err)
	}
	if s.Descending {
		key.Descending(k, start)
	}
	return k, nil
}

// The reasons why a value has no typed key that need no message unless the type is explicit.
var (
	errNotNumber = errors.New("is not a number")
	errNotDate   = errors.New("is not a date")
)

// appendUntypedKey handles a value that could not be read as a number, a date or an address.
func (e *Encoder) appendUntypedKey(dst, value []byte, cause error) ([]byte, error) {
	switch trimmed := trimValue(value); {
	case isNullToken(trimmed):
		return append(dst, NullKey), nil
	case !errors.Is(cause, errNotNumber) && !errors.Is(cause, errNotDate) && !errors.Is(cause, errNotAddress):
		return dst, cause
	case !e.spec.Inferred:
		return dst, e.newInvalidValueError(trimmed, cause)
	}
	e.Observe(value, TextKind)
	return e.AppendOtherKey(dst, value), nil
}

// AppendOtherKey appends the key of a value that follows the numbers or dates of its column.
func (e *Encoder) AppendOtherKey(dst, value []byte) []byte {
	e.otherCount++
	return key.String(append(dst, otherPrefix...), value)
}

func (e *Encoder) appendNumber(dst, value []byte) ([]byte, error) {
	var n number
	s := e.spec
	isPredicted := e.prediction != nil && e.prediction.Settings.Decimal == 0
	var found notation
	if s.Decimal == 0 || isPredicted {
		found = n.parseAny(value)
	}
	const advice = "--decimal . or --decimal ,"
	switch {
	case s.Decimal == 0 && (found == ambiguousComma || found == ambiguousPoint && !s.PointIsDecimal):
		return dst, e.newNotationError(value, "is ambiguous", advice)
	case isPredicted && (found == needsComma && e.fastSeparator == '.' || found == needsPoint && s.Decimal == ','):
		return dst, e.newNotationError(value, "has another decimal separator than the start of the input", advice)
	case s.Decimal == 0 && found != 0,
		s.Decimal == '.' && found != 0,
		s.Decimal != 0 && n.parse(value, s.Decimal):
		e.countNumber(value, TextKind)
		return n.appendKey(dst), nil
	case isMisencodedNumber(value):
		return dst, s.NewValueError(fault.ErrBadInput, value, "is not UTF-8", "--encoding windows-1252")
	}
	return dst, errNotNumber
}

func (e *Encoder) appendDate(dst, value []byte) ([]byte, error) {
	if e.spec.DateFormat != "" {
		t, isDate := parseWithFormat(value, e.spec.DateFormat)
		result := newInstant(t)
		if !isDate { // other keys of the same sort may have ISO dates
			result, isDate = parseISO(value)
		}
		if !isDate {
			return dst, errNotDate
		}
		e.counts.dates++
		return result.appendKey(dst, false), nil
	}
	var d date
	if len(value) > maxDateSize || !d.parse(value) {
		return dst, errNotDate
	}
	isFullDate := !d.isWeak && !d.isYearMonth
	t, err := e.resolveDate(&d, value)
	if err != nil {
		return dst, err
	}
	if isFullDate {
		e.counts.dates++
	} else {
		e.Observe(value, TextKind)
	}
	return e.appendInstant(dst, value, newInstant(t), false)
}

func (e *Encoder) resolveDate(d *date, value []byte) (time.Time, error) {
	s := e.spec
	const advice = "--date-order dmy, mdy or ymd"
	if e.prediction != nil && d.contradictsConvention() && d.form&s.Reading.SwappedMonthForms == 0 {
		const problem = "is written differently from the start of the input"
		return time.Time{}, e.newNotationError(value, problem, "--date-format")
	}
	d.resolveMonthForm(s.Reading.SwappedMonthForms)
	if s.DateOrder != "" {
		d.applyOrder(s.DateOrder)
		if t, exists := d.toTime(s.DateOrder); exists {
			return t, nil
		}
	}
	orders, t, isAmbiguous := d.findOrders()
	isPredicted := e.prediction != nil && e.prediction.Settings.DateOrder == ""
	switch {
	case orders == 0 || s.DateOrder != "" && (!isPredicted || d.isProbableTypo(orders)):
		return t, errNotDate
	case s.DateOrder != "":
		return t, e.newNotationError(value, "has another date order than the start of the input", advice)
	case isAmbiguous:
		return t, e.newNotationError(value, "is ambiguous", advice)
	}
	return t, nil
}

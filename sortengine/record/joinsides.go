package record

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/csv"
)

// A joinPreparation prepares each side of a Join for its own inputs, and makes their keys comparable.
type joinPreparation struct {
	job    *Job
	result preparedJoin
}

var errJoinGroups = fault.New(fault.ErrOptions, "a join cannot be combined with GroupBy or Count")

// prepareSides replaces left and right with their prepared forms.
func (p *joinPreparation) prepareSides[F Preparer](left, right *F, ignoresKeys bool) error {
	inputs := p.job.Inputs
	inputsBySide := [][]Input{inputs[p.job.RightInputCount:], inputs[:p.job.RightInputCount]}
	maxRecordSize := p.job.Longest
	var confirmations []func() error
	for side, f := range []*F{left, right} {
		job := *p.job
		job.Inputs = inputsBySide[side]
		job.Longest = maxRecordSize
		job.IgnoresKeys = ignoresKeys
		job.Confirm = func() error { return nil }
		prepared, err := (*f).Prepare(&job)
		if err != nil {
			return err
		}
		*f = prepared.(F)
		p.job.Longest = min(p.job.Longest, job.Longest)
		confirmations = append(confirmations, job.Confirm)
	}
	p.job.Confirm = func() error { return cmp.Or(confirmations[format.Left](), confirmations[format.Right]()) }
	return nil
}

func (p *joinPreparation) prepareCSV(left, right CSV) (err error) {
	joinType := p.result.Sides.Type
	switch {
	case left.HasGroupKeys() || right.HasGroupKeys() || left.Count || right.Count:
		return errJoinGroups
	case left.NoHeader != right.NoHeader:
		return fault.New(fault.ErrOptions, "CSV.NoHeader must be the same on both sides of a join")
	}
	if joinType == Diff {
		err = p.selectDiffColumns(&left, &right)
	}
	if err == nil {
		err = p.shareKeySettings(&left.Keys, &right.Keys)
	}
	if err == nil {
		err = p.prepareSides(&left, &right, false)
	}
	if err == nil {
		err = p.matchTables(&left.Dialect, &right.Dialect, left.Keys, right.Keys)
	}
	if err != nil {
		return err
	}
	p.setSides(left, right, left.Top)
	if joinType == SemiJoin || joinType == AntiJoin {
		p.result.Columns = csv.PlanJoin(new(left.toInternal()), new(right.toInternal()))
		return nil
	}
	return p.planColumns(left, right)
}

// planColumns plans an output that has fields of both tables.
func (p *joinPreparation) planColumns(left, right CSV) (err error) {
	leftTable := left.toInternal()
	rightTable := right.toInternal()
	if left.KeyCharset != right.KeyCharset && left.names != nil && right.names != nil {
		return fault.New(fault.ErrBadInput, "only one side has the encoding %s; convert it to UTF-8 first",
			cmp.Or(left.KeyCharset, right.KeyCharset))
	}
	isDiff := p.result.Sides.Type == Diff
	if isDiff {
		p.result.Columns, err = csv.PlanDiff(&leftTable, &rightTable)
	} else {
		p.result.Columns = csv.PlanJoin(&leftTable, &rightTable)
	}
	if err := cmp.Or(err, leftTable.CheckRawFields(), rightTable.CheckRawFields()); err != nil {
		return err
	}
	p.result.Header, err = newCSVJoinWriter(left, right, p.result.Columns).AppendHeader(nil, isDiff)
	return err
}

// selectDiffColumns sets default keys, which must be the same columns on both sides, wherever those are.
func (p *joinPreparation) selectDiffColumns(left, right *CSV) error {
	leftTable := *left
	rightTable := *right
	if len(right.Keys) == 0 {
		rightTable.Keys = left.Keys // they help to find the header
	}
	trial := joinPreparation{job: new(*p.job)} // a preparation changes the job and its inputs
	trial.job.Inputs = slices.Clone(p.job.Inputs)
	if err := trial.prepareSides(&leftTable, &rightTable, true); err != nil {
		return err
	}
	plan, err := csv.PlanDiff(new(leftTable.toInternal()), new(rightTable.toInternal()))
	if err != nil {
		return err
	}
	formatIndex := func(index int) string { return "#" + strconv.Itoa(index+1) }
	if len(left.Keys) == 0 {
		for index := range max(1, len(plan.RightIndexes)) {
			left.Keys = append(left.Keys, Column{Name: formatIndex(index), Type: Text})
		}
	}
	if len(right.Keys) > 0 &&
		!slices.EqualFunc(left.Keys, right.Keys, func(a, b Column) bool { return a.Name == b.Name }) {
		return nil
	}
	right.Keys = slices.Clone(left.Keys)
	for i := range right.Keys {
		name := right.Keys[i].Name
		number, err := strconv.Atoi(strings.TrimPrefix(name, "#"))
		if err == nil && number >= 1 && number <= len(plan.RightIndexes) && !slices.Contains(leftTable.names, name) {
			right.Keys[i].Name = formatIndex(plan.RightIndexes[number-1])
		}
	}
	return nil
}

func (p *joinPreparation) prepareJSONL(left, right JSONL) (err error) {
	if left.HasGroupKeys() || right.HasGroupKeys() || left.Count || right.Count {
		return errJoinGroups
	}
	isRecordKey := p.result.Sides.Type == Diff && len(left.Keys)+len(right.Keys) == 0
	left.IsRecordKey = isRecordKey
	right.IsRecordKey = isRecordKey
	if !isRecordKey {
		err = p.shareKeySettings(&left.Keys, &right.Keys)
	}
	if err == nil {
		err = p.prepareSides(&left, &right, isRecordKey)
	}
	if err == nil {
		err = p.matchTables(&left.Dialect, &right.Dialect, left.Keys, right.Keys)
	}
	header := left.Top
	if p.result.IsLeftEmpty && right.Charset != "" {
		header = right.Top
	}
	p.setSides(left, right, header)
	return err
}

func (p *joinPreparation) setSides(left, right Format, header []byte) {
	p.result.Sides.Left = left
	p.result.Sides.Right = right
	p.result.Header = header
}

// pairKeys copies both lists of keys. The right one defaults to the left.
func pairKeys[Key any](left, right *[]Key) error {
	if len(*right) == 0 {
		*right = *left
	}
	*left = slices.Clone(*left)
	*right = slices.Clone(*right)
	if len(*left) != len(*right) {
		return fault.New(fault.ErrOptions, "the left side has %d keys (-k), but the right side has %d (--right-key)",
			len(*left), len(*right))
	}
	return nil
}

// shareKeySettings applies a type or a direction that one side gives to both.
func (p *joinPreparation) shareKeySettings(leftKeys, rightKeys *[]Column) error {
	if len(*leftKeys) == 0 {
		return fault.New(fault.ErrOptions, "a join of tables requires a key; name a column with -k")
	}
	if err := pairKeys(leftKeys, rightKeys); err != nil {
		return err
	}
	for i := range *leftKeys {
		left := &(*leftKeys)[i]
		right := &(*rightKeys)[i]
		left.Type = cmp.Or(left.Type, right.Type)
		right.Type = cmp.Or(right.Type, left.Type)
		left.Descending = left.Descending || right.Descending
		right.Descending = left.Descending
	}
	return nil
}

// matchTables checks that prepared tables can be sorted together, and completes their keys.
func (p *joinPreparation) matchTables(left, right *Dialect, leftKeys, rightKeys []Column) error {
	p.result.IsLeftEmpty = left.LineEnd == ""
	if left.LineEnd != "" && right.LineEnd != "" && left.terminator() != right.terminator() {
		return fault.New(fault.ErrBadInput, "the left side has the line ending %q, but the right side has %q; "+
			"convert one of them", left.LineEnd, right.LineEnd)
	}
	isConverted := left.Converted || right.Converted
	left.Converted = isConverted
	right.Converted = isConverted
	for i := range leftKeys {
		if err := p.matchColumns(&leftKeys[i], &rightKeys[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *joinPreparation) matchColumns(left, right *Column) error {
	if left.hasNoValues {
		left.adoptType(right)
	} else if right.hasNoValues {
		right.adoptType(left)
	}
	if left.Descending != right.Descending {
		return fault.New(fault.ErrOptions, "the key %q has different directions on the two sides", left.Name)
	}
	if left.Type.IsCollated() && left.Type == right.Type && left.Locale != right.Locale {
		return fault.New(fault.ErrOptions, "the key %q has different locales on the two sides", left.Name)
	}
	if left.Type == right.Type && left.Reading.SwappedMonthForms != right.Reading.SwappedMonthForms {
		return fault.New(fault.ErrBadInput, "in the key %q, the number beside a month is a day on one side and "+
			"a year on the other; add --date-format", left.Name)
	}
	if left.Type != right.Type {
		err := fault.New(fault.ErrBadInput, "the key %q has the type %s on the left side, but %q has the type %s "+
			"on the right side; give both one type, as in -k %s",
			left.Name, cmp.Or(left.Type, Text), right.Name, cmp.Or(right.Type, Text), left.Name+":text")
		if p.job.Inference == InferWithRetry { // the types may be those of samples
			err = fault.New(ErrMisprediction, "%w", err)
		}
		return err
	}
	// Identifiers such as 007 and 7 must not match merely because they look like numbers.
	left.Reading.DistinguishesPadding = left.Inferred && left.Type == Num
	right.Reading.DistinguishesPadding = left.Reading.DistinguishesPadding
	return nil
}

func (c *Column) adoptType(other *Column) {
	c.Type = other.Type
	c.Inferred = other.Inferred
	c.Decimal = other.Decimal
	c.DateOrder = other.DateOrder
	c.Locale = other.Locale
	c.Reading = other.Reading
	c.Reading.OtherCount = 0
}

func (p *joinPreparation) prepareLines(left, right Lines) error {
	joinType := p.result.Sides.Type
	switch {
	case left.HasGroupKeys() || right.HasGroupKeys() || left.Count || right.Count:
		return errJoinGroups
	case left.Zero != right.Zero || !bytes.Equal(left.Separator, right.Separator):
		return fault.New(fault.ErrOptions, "Lines.Zero and Lines.Separator must be the same on both sides of a join")
	case left.Locale != right.Locale:
		return fault.New(fault.ErrOptions, "Lines.Locale must be the same on both sides of a join")
	case len(left.Keys) == 0 && format.CombinesRecords(joinType):
		left.Keys = []LineKey{{}}
	}
	if err := pairKeys(&left.Keys, &right.Keys); err != nil {
		return err
	}
	if err := matchLineKeys(&left, &right, format.CombinesRecords(joinType)); err != nil {
		return err
	}
	if err := p.prepareSides(&left, &right, false); err != nil {
		return err
	}
	right.Seed = left.Seed
	writer := newLinesJoinWriter(left, right)
	header := left.Top
	switch {
	case format.CombinesRecords(joinType):
		header = writer.JoinHeaders(left.Top, right.Top, left.HeaderLines)
	case joinType == Diff:
		header = nil
	}
	p.setSides(left, right, header)
	return nil
}

// matchLineKeys gives both sides the same orderings, and no tie-break. A key without an end is one field.
func matchLineKeys(left, right *Lines, requiresFields bool) error {
	for i := range left.Keys {
		pair := []*LineKey{&left.Keys[i], &right.Keys[i]}
		keyType := cmp.Or(pair[0].Type, pair[1].Type)
		ordering := cmp.Or(pair[0].Ordering, pair[1].Ordering)
		if keyType == "" {
			ordering = cmp.Or(ordering, left.Ordering)
		}
		for _, key := range pair {
			if key.Type = cmp.Or(key.Type, keyType); key.Type != keyType {
				return fault.New(fault.ErrOptions, "key %d has the type %s on the left side, but %s on the right side",
					i+1, keyType, key.Type)
			}
			key.EndField = cmp.Or(key.EndField, key.SkipFields+1)
			if cmp.Or(key.Ordering, ordering) != ordering {
				return fault.New(
					fault.ErrOptions,
					"key %d has the ordering -%v on the left side, but -%v on the right side",
					i+1,
					ordering,
					key.Ordering,
				)
			}
			if requiresFields && (key.EndField != key.SkipFields+1 || key.SkipChars|key.EndChar != 0) {
				return fault.New(
					fault.ErrOptions,
					"key %d must be one whole field, as in -k2, in a join that combines lines",
					i+1,
				)
			}
			key.Ordering = ordering
			key.Ranks = pair[0].Ranks
			if len(left.Separator) == 0 { // the blanks before a field depend on its position
				key.Ordering |= SkipBlanks | SkipEndBlanks
			}
		}
	}
	if len(left.Keys) == 0 { // the whole line, as a stored key
		left.Keys = []LineKey{{}}
		right.Keys = []LineKey{{}}
	}
	right.Ordering = left.Ordering
	left.Stable = true
	right.Stable = true
	return nil
}

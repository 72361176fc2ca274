package csv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
)

// keyHeapCost is the heap that one key takes, with its profile and its encoder, for each worker.
const keyHeapCost = 1024

// resolveKeys finds the column of each key among names, which is nil for an empty table.
func (c *Format) resolveKeys(job *format.Job, names []string) error {
	c.Keys = slices.Clone(c.Keys)
	for i := 0; i < len(c.Keys) && names != nil; i++ {
		if err := c.resolveKey(&c.Keys[i], names); err != nil {
			return fault.New(fault.ErrOptions, "%s: %w", job.Inputs[0].Name, err)
		}
	}
	if len(c.Keys) == 0 {
		if need := keyHeapCost * len(names) * max(1, job.Workers); need > max(job.MaxRecordSize, 1<<20) {
			what := fmt.Sprintf("sorting by all %d columns, without -k,", len(names))
			return &fault.MemoryError{What: what, Need: 16 * int64(need)}
		}
		for i, name := range names {
			if c.NoHeader || name == "" {
				name = strconv.Itoa(i + 1)
			}
			c.Keys = append(c.Keys, table.Key{Spec: column.Spec{Name: name}, Index: i})
		}
	}
	return table.ApplyDefaults(c.Keys, &column.Spec{
		Descending: c.Reverse, Decimal: c.Decimal, DateOrder: c.DateOrder, DateFormat: c.DateFormat, Nulls: c.Nulls,
		Locale: c.Locale, PointIsDecimal: c.Separator == ',',
	})
}

func (c *Format) resolveKey(k *table.Key, names []string) (err error) {
	if c.NoHeader {
		const maxColumnNumber = 1 << 20
		number, err := strconv.Atoi(strings.TrimPrefix(k.Name, "#"))
		if err != nil || number < 1 || number > maxColumnNumber {
			return fmt.Errorf("without a header, give a column's number from 1, not %q%s",
				k.Name, table.SuggestKeySyntax(k.Name))
		}
		k.Index = number - 1
		return nil
	}
	for _, longer := range k.ListLongerNames() {
		if slices.ContainsFunc(names, func(name string) bool { return isSameName(name, longer.Name) }) {
			*k = longer
			break
		}
	}
	k.Index, err = findColumn(k.Name, names)
	return err
}

// findColumn returns the index of the column with a name or a number.
func findColumn(name string, names []string) (int, error) {
	digits, hasHashPrefix := strings.CutPrefix(name, "#")
	number, err := strconv.Atoi(digits)
	isNumber := err == nil && 1 <= number && number <= len(names)
	if isNumber && hasHashPrefix && !slices.Contains(names, name) {
		return number - 1, nil
	}
	i, err := findColumnByName(name, names)
	switch {
	case err != nil:
		return 0, err
	case i >= 0 && isNumber && !hasHashPrefix && i != number-1:
		return 0, fmt.Errorf("-k %s could be column %d, or the column named %q; "+
			"write -k '#%[2]d' for the former, or -k '#%[4]d'", name, number, names[i], i+1)
	case i >= 0:
		return i, nil
	case isNumber:
		return number - 1, nil
	}
	hint := table.SuggestKeySyntax(name)
	if strings.HasPrefix(names[0], `{"`) {
		hint = " (JSON Lines are sorted by 'terasort jsonl')"
	} else if hint == "" && !utf8.ValidString(strings.Join(names, "")) {
		hint = " (they are not UTF-8; try --encoding windows-1252)"
	}
	return 0, fmt.Errorf("there is no column %q; the columns are %s%s", name, table.FormatNames(names), hint)
}

// findColumnByName prefers the exact name to one in another case. It returns -1 if there is neither.
func findColumnByName(name string, names []string) (int, error) {
	for _, matches := range []func(other string) bool{
		func(other string) bool { return other == name },
		func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), strings.TrimSpace(name)) },
		func(other string) bool { return other == names[0] && isSameName(other, name) },
	} {
		i := slices.IndexFunc(names, matches)
		if i >= 0 && slices.ContainsFunc(names[i+1:], matches) {
			return 0, fmt.Errorf("several columns are named %q; give the number of one, such as -k '#%d'", name, i+1)
		}
		if i >= 0 {
			return i, nil
		}
	}
	return -1, nil
}

package csv

import (
	"bytes"
	"math"
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
)

// A JoinPlan maps the columns of two tables to those of a join or a diff. Work directories store it.
type JoinPlan struct {
	// ColumnCounts are by format.Side. An empty table has 0.
	ColumnCounts [2]int `json:"ColumnCounts"`
	// RightIndexes has, for each left column, the right column with the same meaning, or -1.
	RightIndexes []int `json:"RightIndexes"`
	// AddedIndexes are the right columns that follow the left ones.
	AddedIndexes []int `json:"AddedIndexes"`
}

// PlanJoin returns the plan for prepared tables. Without left columns, the right ones take their place.
func PlanJoin(left, right *Format) JoinPlan {
	plan := JoinPlan{ColumnCounts: [2]int{len(left.Names), len(right.Names)}}
	if left.Names == nil {
		plan.RightIndexes = listIndexes(len(right.Names))
		return plan
	}
	plan.RightIndexes = slices.Repeat([]int{-1}, len(left.Names))
	plan.AddedIndexes = listIndexes(len(right.Names))
	for i := range left.Keys {
		if index := left.Keys[i].Index; index < len(left.Names) {
			plan.RightIndexes[index] = right.Keys[i].Index
		}
	}
	plan.AddedIndexes = slices.DeleteFunc(plan.AddedIndexes, func(index int) bool {
		return slices.Contains(plan.RightIndexes, index)
	})
	return plan
}

// PlanDiff matches the columns of prepared tables by name. It fails if one has a column that the other lacks.
func PlanDiff(left, right *Format) (JoinPlan, error) {
	plan := JoinPlan{ColumnCounts: [2]int{len(left.Names), len(right.Names)}}
	hasEmptySide := left.Names == nil || right.Names == nil
	if hasEmptySide || left.NoHeader && len(left.Names) == len(right.Names) {
		plan.RightIndexes = listIndexes(max(len(left.Names), len(right.Names)))
		return plan, nil
	}
	if left.NoHeader {
		return plan, fault.New(fault.ErrBadInput, "the old table has %d columns, but the new one has %d",
			len(left.Names), len(right.Names))
	}
	unmatched := listIndexes(len(right.Names))
	var onlyLeft, onlyRight []string
	for _, name := range left.Names {
		i := slices.IndexFunc(unmatched, func(index int) bool { return right.Names[index] == name })
		if i < 0 {
			i = slices.IndexFunc(unmatched, func(index int) bool { return isSameName(right.Names[index], name) })
		}
		if i < 0 {
			onlyLeft = append(onlyLeft, name)
			continue
		}
		plan.RightIndexes = append(plan.RightIndexes, unmatched[i])
		unmatched = slices.Delete(unmatched, i, i+1)
	}
	for _, index := range unmatched {
		onlyRight = append(onlyRight, right.Names[index])
	}
	if onlyLeft != nil || onlyRight != nil {
		return plan, fault.New(fault.ErrBadInput,
			"the tables have different columns: only the old one has [%s], and only the new one has [%s]",
			table.FormatNames(onlyLeft), table.FormatNames(onlyRight))
	}
	return plan, nil
}

func listIndexes(count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// AppendHeader appends all that precedes the rows of a diff, or else of a join that combines rows.
func (w *JoinWriter) AppendHeader(dst []byte, isDiff bool) (_ []byte, err error) {
	first := w.tables[w.firstSide]
	headerRow := first.TerminateLine(bytes.Clone(first.HeaderRow))
	dst = append(dst, bytes.TrimSuffix(first.Top, headerRow)...)
	switch {
	case len(headerRow) == 0:
		return dst, nil
	case isDiff:
		name := table.NameNewColumn("change", func(name string) bool { return containsName(first.Names, name) })
		return w.appendLabeledRow(dst, name, headerRow, w.firstSide)
	case w.firstSide == format.Right:
		dst, err = w.AppendMissingLeftPart(dst, headerRow)
	default:
		dst, err = w.AppendLeftPart(dst, headerRow)
	}
	if err != nil {
		return dst, err
	}
	return w.AppendRightPart(dst, w.renameRightColumns())
}

// renameRightColumns returns the right header, with a suffix on each name that the left has too.
func (w *JoinWriter) renameRightColumns() []byte {
	const suffix = "_right"
	left := w.tables[format.Left]
	right := w.tables[format.Right]
	syntax := right.syntax()
	fields := syntax.appendRawFields(nil, right.HeaderRow, math.MaxInt)
	names := slices.Concat(left.Names, right.Names)
	for _, index := range w.plan.AddedIndexes {
		if index >= len(fields) || !containsName(left.Names, right.Names[index]) {
			continue
		}
		name := table.NameNewColumn(
			right.Names[index]+suffix,
			func(name string) bool { return containsName(names, name) },
		)
		names = append(names, name)
		field := fields[index]
		end := len(field)
		if quote := max(syntax.quote, syntax.enclosure); bytes.HasPrefix(bytes.TrimLeft(field, " "), []byte{quote}) {
			end = bytes.LastIndexByte(field, quote)
		}
		fields[index] = slices.Concat(field[:end], []byte(name[len(right.Names[index]):]), field[end:])
	}
	return bytes.Join(fields, []byte{syntax.separator})
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return isSameName(other, name) })
}

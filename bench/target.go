//go:build linux

package main

import (
	"fmt"
	"slices"
)

// A metric is the quantity whose ratio a target bounds.
type metric string

const (
	wallTime   metric = ""
	cpuTime    metric = "CPU"
	outputSize metric = "output size"
	// These two are divided by the input size of the same implementation.
	writtenSize metric = "written"
	spilledSize metric = "spilled"
)

func (m metric) selectValue(r row) float64 {
	switch m {
	case cpuTime:
		return r.CPU
	case outputSize:
		return float64(r.OutputSize)
	case writtenSize:
		return float64(r.WrittenSize)
	case spilledSize:
		return float64(max(0, r.WrittenSize-r.OutputSize))
	case wallTime:
	}
	return r.Wall
}

// A target bounds a ratio of measurements within one case.
type target struct {
	// Of several implementations, the one with the lowest value counts. Without denominators, the input size does.
	numerators, denominators []string
	metric                   metric
	minRatio, maxRatio       float64
	// toleranceSeconds is added to the denominator.
	toleranceSeconds float64
	// alternative, if set, may be met instead.
	alternative *target
}

func requireMin(ratio float64, numerator, denominator string) target {
	return target{numerators: []string{numerator}, denominators: []string{denominator}, minRatio: ratio}
}

func requireMax(ratio float64, numerator string, denominators ...string) target {
	return target{numerators: []string{numerator}, denominators: denominators, maxRatio: ratio}
}

// requireSQLSpeedup compares terasort with the faster of DuckDB and ClickHouse.
func requireSQLSpeedup(ratio float64) target {
	t := requireMin(ratio, duckDBName, terasortName)
	t.numerators = append(t.numerators, clickHouseName)
	return t
}

func (t target) withMetric(m metric) target {
	t.metric = m
	return t
}

func (t target) withTolerance(seconds float64) target {
	t.toleranceSeconds = seconds
	return t
}

func (t target) withAlternative(alternative target) target {
	t.alternative = &alternative
	return t
}

// A ratio is an evaluated target.
type ratio struct {
	Name   string  `json:"name"`
	Value  float64 `json:"value"`
	Target string  `json:"target"`
	// IsMet does not take Alternative into account.
	IsMet       bool   `json:"met"`
	Alternative *ratio `json:"alternative,omitempty"`
}

// evaluate returns nil unless rows has every implementation that t names.
func (t target) evaluate(rows []row) *ratio {
	numerator, hasNumerator := t.selectRow(rows, t.numerators)
	denominator, hasDenominator := t.selectRow(rows, t.denominators)
	if !hasNumerator || !hasDenominator {
		return nil
	}
	r := &ratio{Name: numerator.Name + " / " + denominator.Name}
	divisor := t.metric.selectValue(denominator) + t.toleranceSeconds
	if len(t.denominators) == 0 {
		r.Name += "input size"
		divisor = float64(numerator.InputSize)
	}
	if divisor > 0 {
		r.Value = t.metric.selectValue(numerator) / divisor
	}
	if t.toleranceSeconds > 0 {
		r.Name += fmt.Sprintf(" + %g s", t.toleranceSeconds)
	}
	if t.metric != wallTime {
		r.Name += ", " + string(t.metric)
	}
	if len(t.numerators) > 1 || len(t.denominators) > 1 {
		r.Name += fmt.Sprintf(" (best of %d)", max(len(t.numerators), len(t.denominators)))
	}
	if t.maxRatio > 0 {
		r.Target = fmt.Sprint("≤ ", t.maxRatio)
		// 0 means that nothing was measured, as on tmpfs, whose writes the kernel does not count.
		r.IsMet = r.Value > 0 && r.Value <= t.maxRatio
	} else {
		r.Target = fmt.Sprint("≥ ", t.minRatio)
		r.IsMet = r.Value >= t.minRatio
	}
	if t.alternative != nil {
		r.Alternative = t.alternative.evaluate(rows)
	}
	return r
}

// selectRow returns the named row with the lowest value, and false if one of them is missing.
func (t target) selectRow(rows []row, names []string) (selected row, isComplete bool) {
	for i, name := range names {
		index := slices.IndexFunc(rows, func(r row) bool { return r.Name == name })
		if index < 0 {
			return row{}, false
		}
		if i == 0 || t.metric.selectValue(rows[index]) < t.metric.selectValue(selected) {
			selected = rows[index]
		}
	}
	return selected, true
}

func (r ratio) describeStatus() string {
	switch {
	case r.IsMet:
		return "met"
	case r.Alternative == nil:
		return "MISSED"
	}
	return fmt.Sprintf("MISSED; alternative %s = %.2f %s: %s",
		r.Alternative.Name, r.Alternative.Value, r.Alternative.Target, r.Alternative.describeStatus())
}

//go:build linux

package main

import "testing"

func TestEvaluateTarget(t *testing.T) {
	rows := []row{
		{Name: terasortName, Wall: 2, CPU: 1, InputSize: 100, OutputSize: 100, WrittenSize: 230},
		{Name: duckDBName, Wall: 20, CPU: 4, OutputSize: 80},
		{Name: clickHouseName, Wall: 10},
	}
	for _, c := range []struct {
		target         target
		expectedValue  float64
		expectedStatus string
	}{
		{requireSQLSpeedup(6), 5, "MISSED"},
		{requireMax(0.2, terasortName, duckDBName, clickHouseName), 0.2, "met"},
		{requireMin(4, duckDBName, terasortName).withMetric(cpuTime), 4, "met"},
		{requireMax(1.06, terasortName, duckDBName).withMetric(outputSize), 1.25, "MISSED"},
		{requireMax(3, terasortName).withMetric(writtenSize), 2.3, "met"},
		{requireMax(1.25, terasortName).withMetric(spilledSize), 1.3, "MISSED"},
		{requireMax(1.25, duckDBName).withMetric(spilledSize), 0, "MISSED"},
		{
			requireSQLSpeedup(6).withAlternative(requireMax(1, terasortName, duckDBName)),
			5, "MISSED; alternative terasort / DuckDB = 0.10 ≤ 1: met",
		},
	} {
		if r := c.target.evaluate(rows); r.Value != c.expectedValue || r.describeStatus() != c.expectedStatus {
			t.Errorf("%s: got %g, %s, expected %g, %s",
				r.Name, r.Value, r.describeStatus(), c.expectedValue, c.expectedStatus)
		}
	}
	if r := requireSQLSpeedup(6).evaluate(rows[:2]); r != nil {
		t.Errorf("got %+v without ClickHouse, expected no ratio", r)
	}
}

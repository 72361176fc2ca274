//go:build linux

package main

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestAppendCombinesInvocationsAndOmitsInvalidOutputs(t *testing.T) {
	resultName := filepath.Join(t.TempDir(), "results")
	runInvocation := func(caseName, peerCommand string) error {
		s := &suite{directory: t.TempDir()}
		s.runCount = 1
		s.resultName = resultName
		s.appendsResults = true
		return s.compareWithPeers(t.Context(), []benchmarkCase{newCase(caseName,
			implementation{name: terasortName, command: "echo a >out", check: checkEqualsFirst},
			implementation{name: clickHouseName, command: peerCommand, check: checkEqualsFirst})})
	}
	if runInvocation("headline/a", "echo b >out") == nil || runInvocation("other", "echo b >out") == nil {
		t.Error("got no error for different outputs")
	}
	if err := runInvocation("headline/a", "echo a >out"); err != nil {
		t.Fatal(err)
	}
	results, err := readResults(resultName + ".json")
	if err != nil {
		t.Fatal(err)
	}
	rowCounts := map[string]int{}
	for _, r := range results {
		rowCounts[r.Name] += len(r.Rows)
	}
	if expected := map[string]int{"headline/a": 2, "other": 1}; !maps.Equal(rowCounts, expected) {
		t.Errorf("got row counts %v, expected %v", rowCounts, expected)
	}
	if chart, err := os.ReadFile(resultName + ".svg"); !bytes.Contains(chart, []byte(clickHouseName)) {
		t.Errorf("got chart %q, %v, expected a bar for ClickHouse", chart, err)
	}
}

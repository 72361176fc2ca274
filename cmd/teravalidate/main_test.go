package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"lukechampine.com/uint128"

	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/validate"
)

func TestValidatePaths(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"in", "out", "other"} {
		if err := os.WriteFile(name, []byte("data"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		flags     *commandFlags
		reportDir []string
		expected  string
	}{
		{&commandFlags{input: "in", summaryPath: "sum"}, []string{"report"}, "<nil>"},
		{&commandFlags{summaries: true, summaryPath: "out"}, nil, "<nil>"},
		{&commandFlags{summaryPath: "./out"}, nil, `invalid --output value "./out": it overlaps the input`},
		{&commandFlags{input: "in"}, []string{"in"}, `invalid REPORTDIR "in": it overlaps the input`},
		{&commandFlags{}, []string{"other"}, `invalid REPORTDIR "other": it contains data`},
		{&commandFlags{summaries: true}, []string{"report"}, `--summaries cannot be combined with REPORTDIR "report"`},
	} {
		test.flags.fs = storage.Local{}
		if err := test.flags.validatePaths("out", test.reportDir); !strings.HasPrefix(fmt.Sprint(err), test.expected) {
			t.Errorf("got %v, expected %s", err, test.expected)
		}
	}
}

func TestChecksumMismatch(t *testing.T) {
	summary := validate.Summary{Checksum: uint128.From64(0x1f)}
	for value, expected := range map[string]string{
		"1F":     "",
		"0x1f\n": "",
		"20":     "the checksum differs from --checksum 20",
	} {
		var flags commandFlags
		if err := flags.setChecksum(value); err != nil {
			t.Fatal(err)
		}
		if got, err := flags.describeMismatch(t.Context(), nil, summary, nil); err != nil || got != expected {
			t.Errorf("--checksum %q: got %q, %v; expected %q", value, got, err, expected)
		}
	}
}

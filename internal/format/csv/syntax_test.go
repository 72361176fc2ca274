package csv

import (
	"math/rand/v2"
	"testing"
)

func TestCutEqualsSumOfRecordSizes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	syntax := NewSyntax(SyntaxOptions{Separator: ','}, '\n')
	lateBoundaryCount := 0
	for i := range 3000 {
		alphabet := []string{"\"\",\n a", "\",,\n\naaaaaaaaaaaaaaaaaaaa", "\"\"\"\",\n", "\",\"aaaaaaaaaaaa,,\n"}[i%4]
		data := []byte(generateText(r, alphabet, []int{600, 600, 9000}[i%3]))
		expected := 0
		for size := syntax.Next(data); size > 0; size = syntax.Next(data[expected:]) {
			expected += size
		}
		if actual := syntax.Cut(data); actual != expected {
			t.Fatalf("Cut(%q) = %d, expected %d", data, actual, expected)
		}
		if syntax.findLateBoundary(data) > 0 {
			lateBoundaryCount++
		}
	}
	if lateBoundaryCount < 300 {
		t.Errorf("findLateBoundary succeeded %d times, expected at least 300", lateBoundaryCount)
	}
}

package lines

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestMatcherAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	terms := strings.Fields(`a b \d \d{2} \s \S . .* [^a] (a|bb) a+ b? (?i:k) é ^ $ \b \B (?m:^) (?m:$) (?s:.) | \z`)
	patterns := []string{`a[ab]{9}$`, `^[ab]{600}|1`} // too many states, and too many instructions
	for range 300 {
		pattern := []string{"", "^"}[r.IntN(2)]
		for range 1 + r.IntN(4) {
			pattern += terms[r.IntN(len(terms))]
		}
		patterns = append(patterns, pattern)
	}
	characters := []string{"a", "b", "a", "b", "ab", "1", " ", "K", "\u212A", "é", "\n", "\xff"}
	for _, pattern := range patterns {
		m, err := compileMatcher(pattern)
		if err != nil {
			t.Fatal(err)
		}
		oracle := regexp.MustCompile(pattern)
		for range 200 {
			var line []byte
			alphabet := characters[:2+r.IntN(len(characters)-1)]
			for range r.IntN(2 << r.IntN(4)) {
				line = append(line, alphabet[r.IntN(len(alphabet))]...)
			}
			expected := oracle.Match(line)
			if m.matchPrefix(line[:len(line)/2]) && !expected {
				t.Fatalf("%q: the first half of %q matches", pattern, line)
			}
			if actual := m.matchLine(line); actual != expected {
				t.Fatalf("%q on %q: got %t, expected %t", pattern, line, actual, expected)
			}
		}
	}
}

package sampler_test

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/terasort/terasort/sampler"
)

func ExampleSplitPoints() {
	sample := bytes.Fields([]byte("b abc abd bcd abcd efg hii afd rrr mnk"))
	fmt.Printf("%s\n", sampler.SplitPoints(sample, 4))
	// Output: [abd bcd mnk]
}

func TestRank(t *testing.T) {
	for _, c := range []struct {
		i, partitionCount int
		n, expected       int64
	}{
		{1, 4, 10, 2}, {3, 4, 10, 8}, // halves round to even
		{221, 997, 100000, 22166}, // float32 gives 22167
		{99, 100, 1, 0},           // never past the end
		{999, 1000, 1 << 62, 4607074332408960516},
	} {
		if actual := sampler.Rank(c.i, c.partitionCount, c.n); actual != c.expected {
			t.Errorf("Rank(%d, %d, %d) = %d, expected %d", c.i, c.partitionCount, c.n, actual, c.expected)
		}
	}
}

func TestGridsAreNestedAndUniform(t *testing.T) {
	const strata = 16000
	g := sampler.GridFor(strata<<12, strata)
	var residues [16]int
	for stratum, position := int64(0), int64(0); stratum < strata; stratum++ {
		sampleOffset := g.Next(position)
		if sampleOffset/g.Cell() != stratum {
			t.Fatalf("offset %d is not in stratum %d", sampleOffset, stratum)
		}
		for finer := range g {
			if finer.Next(sampleOffset) != sampleOffset {
				t.Fatalf("grid %d lacks offset %d of grid %d", finer, sampleOffset, g)
			}
		}
		residues[sampleOffset/128%16]++
		position = sampleOffset + 1
	}
	for r, n := range residues {
		if n < 850 || n > 1150 {
			t.Errorf("periodic input: %d of %d offsets fall on residue %d", n, strata, r)
		}
	}
}

func TestFindCoarsestGridAgreesWithNext(t *testing.T) {
	for position := int64(1 << 40); position < 1<<40+5000; position++ {
		g := sampler.FindCoarsestGrid(position)
		if g.Next(position) != position || (g+1).Next(position) == position {
			t.Fatalf("FindCoarsestGrid(%d) = %d", position, g)
		}
	}
}

func TestSamplers(t *testing.T) {
	var splits []iter.Seq[[]byte]
	for _, keys := range []string{"a b c d e", "f", "g h i j k", "l m n o p"} {
		splits = append(splits, slices.Values(bytes.Fields([]byte(keys))))
	}
	for s, expected := range map[sampler.Sampler]string{
		sampler.Split{Keys: 8}:                         "[a b f g h i l m]",
		sampler.Split{Keys: 4, MaxSplits: 2}:           "[a b g h]",
		sampler.Interval{Frequency: 0.25}:              "[a e i m]",
		sampler.Interval{Frequency: 0.5, MaxSplits: 1}: "[a c e]",
	} {
		if actual := fmt.Sprintf("%s", s.Sample(splits)); actual != expected {
			t.Errorf("%+v: got %s, expected %s", s, actual, expected)
		}
	}
	chosen := map[string]int{}
	for seed := range uint64(4000) {
		s := sampler.Random{Keys: 4, Seed: seed}
		if !slices.EqualFunc(s.Sample(splits), s.Sample(splits), bytes.Equal) {
			t.Fatal("one seed gave two samples")
		}
		for _, key := range s.Sample(splits) {
			chosen[string(key)]++
		}
	}
	counts := slices.Collect(maps.Values(chosen))
	if len(counts) != 16 || slices.Min(counts) < 900 || slices.Max(counts) > 1100 {
		t.Errorf("non-uniform selection counts: %v", chosen)
	}
}

package formattest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
)

// A TableFormat is the CSV or the JSON Lines format.
type TableFormat interface {
	Prepare(job *format.Job) error
	Encode(dst *kernel.Buffer, split format.Split) error
	KeyText(dst, record []byte) []byte
	ParseKey(text []byte) ([]byte, error)
}

// SortText prepares f for content, and returns its encoded records in order.
func SortText(f TableFormat, content string) ([]Record, error) {
	job := NewJob(content)
	if err := f.Prepare(job); err != nil {
		return nil, err
	}
	return CollectSorted(func(dst *kernel.Buffer) error {
		return f.Encode(dst, format.Split{Data: []byte(content[job.Inputs[0].Skip:])})
	})
}

// CheckKeyText fails the test unless the text form of each record's key parses to that key.
func CheckKeyText(t *testing.T, f TableFormat, records []Record) {
	t.Helper()
	for _, record := range records {
		text := f.KeyText(nil, []byte(record.Data))
		if k, err := f.ParseKey(text); err != nil || string(k) != record.Key {
			t.Errorf("%q has the key %x, but its text %q gives %x, %v", record.Data, record.Key, text, k, err)
		}
	}
}

// CheckSplitIndependence prepares f for the header and the records, and fails the test unless
// one split of all records gives the same keys and rejections as one split per record.
func CheckSplitIndependence(t *testing.T, f TableFormat, header string, records []string) {
	t.Helper()
	content := strings.Join(records, "")
	job := NewJob(header + content)
	job.RejectsRecords = true
	job.Inference = format.InferExhaustively
	if err := f.Prepare(job); err != nil {
		t.Fatal(err)
	}
	encodeSplits := func(splits []string) (encoded []Record, rejected []string) {
		reject := func(record []byte) { rejected = append(rejected, string(record)) }
		encoded, err := CollectSorted(func(dst *kernel.Buffer) (err error) {
			for i := 0; i < len(splits) && err == nil; i++ {
				err = f.Encode(dst, format.Split{Data: []byte(splits[i]), Reject: reject})
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return encoded, rejected
	}
	actual, actualRejected := encodeSplits([]string{content})
	expected, expectedRejected := encodeSplits(records)
	if len(actual) != len(expected) || !slices.Equal(actualRejected, expectedRejected) {
		t.Fatalf("got %d records and %d rejected, expected %d and %d",
			len(actual), len(actualRejected), len(expected), len(expectedRejected))
	}
	for i := range actual {
		if actual[i] != expected[i] {
			t.Fatalf("record %d is %q, expected %q", i, actual[i], expected[i])
		}
	}
}

// ChooseValue returns one of the common values, or with probability 1/20 one of the rare ones.
func ChooseValue(r *rand.Rand, common, rare []string) string {
	if r.IntN(20) == 0 {
		return rare[r.IntN(len(rare))]
	}
	return common[r.IntN(len(common))]
}

package table

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/formattest"
)

func newLineScanner(job *format.Job) *Scanner {
	cut := func(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }
	return &Scanner{Job: job, Cut: cut, Terminator: '\n'}
}

func TestScanReadsTheRequestedExtent(t *testing.T) {
	const line = "123456\n"
	content := strings.Repeat(line, 300_000)
	for _, test := range []struct {
		extent           ScanExtent
		isPipe           bool
		expectedComplete bool
	}{
		{ScanSample, false, false},
		{ScanFiles, false, true},
		{ScanFiles, true, false},
		{ScanEverything, true, true},
	} {
		job := formattest.NewJob(content)
		if test.isPipe {
			job.Inputs[0] = formattest.NewPipe("pipe", content, pipeSampleSize)
		}
		var size atomic.Int64
		isComplete, err := newLineScanner(job).Scan(test.extent, job.Workers, func() ChunkVisitor {
			return func(chunk []byte) {
				size.Add(int64(len(chunk)))
				if string(chunk) != content[:len(chunk)] || len(chunk)%len(line) != 0 {
					t.Errorf("%+v: a chunk of %d bytes has a partial line", test, len(chunk))
				}
			}
		})
		hasReadAll := size.Load() == int64(len(content))
		if err != nil || isComplete != test.expectedComplete || hasReadAll != isComplete || size.Load() == 0 {
			t.Errorf("%+v: read %d bytes, isComplete %v, %v", test, size.Load(), isComplete, err)
		}
	}
}

// inferLines infers the key of an input with one value per line.
func inferLines(t *testing.T, job *format.Job) ([]Key, Predictions) {
	t.Helper()
	inf := Inference{Scanner: newLineScanner(job), Keys: []Key{{Spec: column.Spec{Name: "k"}}}}
	inf.NewChunkVisitor = func(visit ValueVisitor) ChunkVisitor {
		return func(chunk []byte) {
			for value := range bytes.FieldsSeq(chunk) {
				visit(0, value, column.TextKind)
			}
		}
	}
	predictions, err := inf.Run()
	if err != nil {
		t.Fatal(err)
	}
	return inf.Keys, predictions
}

func TestInferenceOfCompleteInputIsFinal(t *testing.T) {
	for content, expected := range map[string]column.Spec{
		"1,5\n2\nx\n":              {Type: column.Num, Decimal: ','},
		"13/01/2020\n01/02/2020\n": {Type: column.Date, DateOrder: column.DMY},
		"a\nb\n1\n":                {Type: column.Text},
	} {
		job := formattest.NewJob(content)
		keys, predictions := inferLines(t, job)
		actual := column.Spec{Type: keys[0].Type, Decimal: keys[0].Decimal, DateOrder: keys[0].DateOrder}
		if !reflect.DeepEqual(actual, expected) || predictions != nil || job.Confirm != nil {
			t.Errorf("%q: got %+v with predictions %v, expected %+v", content, actual, predictions, expected)
		}
	}
}

func TestConfirmDetectsMisprediction(t *testing.T) {
	for value, expected := range map[string]error{"2": nil, "text": column.ErrMisprediction} {
		job := formattest.NewJob(strings.Repeat("1\n", 200_000))
		keys, predictions := inferLines(t, job)
		encoders := predictions.NewEncoders(keys)
		if _, err := encoders[0].AppendKey(nil, []byte(value)); err != nil {
			t.Fatal(err)
		}
		flushEncoders(encoders, &format.Split{IsSample: true})
		if err := job.Confirm(); err != nil {
			t.Errorf("%q: the values of a sample were counted: %v", value, err)
		}
		flushEncoders(encoders, &format.Split{})
		if err := job.Confirm(); !errors.Is(err, expected) {
			t.Errorf("%q: got %v, expected %v", value, err, expected)
		}
	}
}

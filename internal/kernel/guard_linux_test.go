package kernel

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// mapBeforeGuardPage returns size bytes, after which any access faults.
func mapBeforeGuardPage(t *testing.T, size int) []byte {
	t.Helper()
	pageSize := os.Getpagesize()
	end := (size/pageSize + 1) * pageSize
	memory, err := unix.Mmap(-1, 0, end+pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[end:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return memory[end-size : end : end]
}

// The assembly loads and stores whole vectors, which must stay within each slice's capacity.
func TestKernelsStayWithinTheirBuffers(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 10))
	separators := NewByteSet(' ', ' ', ' ')
	l := Layout{Kind: Delimited, Delimiter: '\n'}
	for range 200 {
		common := bytes.Repeat([]byte("7"), r.IntN(1<<r.IntN(9)))
		lines := make([][]byte, 1+r.IntN(KeyBatchSize))
		for i := range lines {
			lines[i] = slices.Concat(common, makeRandomBytes(r, r.IntN(4), "12 "), []byte("\n"))
		}
		text := slices.Concat(lines...)
		data := mapBeforeGuardPage(t, len(text))
		copy(data, text)

		b := scanBatch(data)
		b.LocateFields(data, &b.Fields[1], FieldRange{Separators: &separators, First: 1})
		b.AppendDecimals(data, &b.Fields[0], DecimalOptions{Separator: '.'})
		b.AppendTexts(data, &b.Fields[0], TextOptions{})
		var records []byte
		frames := NewBuffer(mapBeforeGuardPage(t, 32*r.IntN(100)), func(data []byte, entries, _ []Entry) error {
			for _, entry := range entries {
				records = append(records, (&Layout{}).Record(entry.Bytes(data))...)
			}
			return nil
		})
		if b.AddTo(frames, data, nil) != nil || frames.Flush() != nil || !bytes.Equal(records, text) {
			t.Fatalf("the frames of %q hold %q", text, records)
		}

		entries := Entries(mapBeforeGuardPage(t, len(lines)*EntryCost/2))
		l.Scan(entries, data, 0, len(data))
		NewSorter(l).Sort(data, entries, Entries(mapBeforeGuardPage(t, len(lines)*EntryCost/2)), 0)
		sorted := mapBeforeGuardPage(t, len(data))
		Gather(sorted, data, entries)
		slices.SortFunc(lines, bytes.Compare)
		if !bytes.Equal(sorted, slices.Concat(lines...)) {
			t.Fatalf("%q was sorted to %q", text, sorted)
		}
	}
}

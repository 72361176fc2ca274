package kernel

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func makeRandomBytes(r *rand.Rand, n int, alphabet string) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
		if alphabet != "" {
			b[i] = alphabet[r.IntN(len(alphabet))]
		}
	}
	return b
}

func appendFrame(data, key, record []byte) []byte {
	frame := make([]byte, FrameSize(len(key), len(record)))
	PutFrame(frame, key, nil, record)
	return append(data, frame...)
}

func scanAll(l Layout, data []byte) []Entry {
	var all []Entry
	for offset := 0; offset < len(data); {
		var batch [37]Entry
		var n int
		n, offset = l.Scan(batch[:], data, offset, len(data))
		all = append(all, batch[:n]...)
	}
	return all
}

// checkSort compares the sorter with a stable sort of keys, which the test
// supplies independently of the layout.
func checkSort(t *testing.T, l Layout, data []byte, keys [][]byte) {
	t.Helper()
	actual := scanAll(l, data)
	if len(actual) != len(keys) {
		t.Fatalf("%+v: scanned %d records, expected %d", l, len(actual), len(keys))
	}
	unsorted := slices.Clone(actual)
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
	scratch := make([]Entry, len(actual))
	sortAndCompare := func(sorter *Sorter) {
		sorter.Sort(data, actual, scratch, 0)
		for i, from := range order {
			isDuplicate := i > 0 && bytes.Equal(keys[from], keys[order[i-1]])
			if actual[i].Off != unsorted[from].Off || actual[i].IsDuplicate() != isDuplicate {
				t.Fatalf("%+v, packed %v: index %d of %d holds %+v, expected record %d, duplicate %v",
					l, sorter.packsPrefixes, i, len(actual), actual[i], from, isDuplicate)
			}
			actual[i].Prefix ^= duplicateKey
		}
	}
	sortAndCompare(&Sorter{layout: l})
	sortAndCompare(&Sorter{layout: l}) // of sorted entries
	if len(actual) >= minPackedEntries {
		copy(actual, unsorted)
		sortAndCompare(&Sorter{layout: l, packsPrefixes: true})
	}
}

func TestSortMatchesStableSort(t *testing.T) {
	t.Parallel()
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		alphabet := []string{"\x00", "\x00\xff", "\x00\x01a", "0123456789", "\xff"}[r.IntN(5)]
		commonPrefix := makeRandomBytes(r, []int{0, 0, 7, 8, 300}[r.IntN(5)], "xy")
		suffixLength := 1 + r.IntN(20)
		l := []Layout{
			{
				Kind:      Fixed,
				Size:      3 + len(commonPrefix) + suffixLength,
				KeyOffset: 3,
				KeyLength: len(commonPrefix) + suffixLength,
			},
			{Kind: Delimited, Delimiter: '\n'},
			{Kind: Framed},
			{Kind: Framed, TieBreak: true, Trailer: 1},
		}[seed%4]
		var data []byte
		keys := make([][]byte, r.IntN(1<<r.IntN(17)))
		for i := range keys {
			key := slices.Concat(commonPrefix, makeRandomBytes(r, suffixLength, alphabet))
			if l.Kind != Fixed {
				key = key[:len(key)-r.IntN(suffixLength+1)]
			}
			keys[i] = key
			switch {
			case l.Kind == Fixed:
				data = append(append(data, makeRandomBytes(r, 3, "")...), key...)
			case l.Kind == Delimited:
				data = append(append(data, key...), '\n')
			case l.TieBreak:
				keySize := r.IntN(len(key) + 1)
				data = appendFrame(data, key[:keySize], slices.Concat(key[keySize:], makeRandomBytes(r, 1, "")))
			default:
				data = appendFrame(data, key, makeRandomBytes(r, r.IntN(9), ""))
			}
		}
		checkSort(t, l, data, keys)
	}
}

func TestSortEveryTinyInput(t *testing.T) {
	alphabet := []string{"", "\x00", "aaaaaaa", "aaaaaaa\x00"}
	for n := range 8 {
		for choice := range 1 << (2 * n) {
			var data []byte
			keys := make([][]byte, n)
			for i := range keys {
				keys[i] = []byte(alphabet[choice>>(2*i)&3])
				data = append(append(data, keys[i]...), '\n')
			}
			checkSort(t, Layout{Kind: Delimited, Delimiter: '\n'}, data, keys)
		}
	}
}

func TestCompleteFramesSizeOfEveryPrefix(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	var data []byte
	for range 100 {
		completeSize := len(data)
		sizes := []int{0, 0, 1, 3, 254, 255}
		data = appendFrame(
			data, makeRandomBytes(r, sizes[r.IntN(6)], "\x00\xff"), makeRandomBytes(r, sizes[r.IntN(6)], "\x00\xff"),
		)
		for end := completeSize; end < len(data); end++ {
			if actual := CompleteFramesSize(data[:end]); actual != completeSize {
				t.Fatalf("%d bytes: got %d, expected %d", end, actual, completeSize)
			}
		}
	}
}

func TestFramesBuiltInPlace(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	var actual, expected []byte
	b := NewBuffer(make([]byte, 1024), func(data []byte, entries, scratch []Entry) error {
		clear(scratch)
		for _, e := range entries {
			actual = append(actual, e.Bytes(data)...)
		}
		return nil
	})
	for range 5000 {
		key := makeRandomBytes(r, r.IntN(1<<r.IntN(11)), "")
		record := makeRandomBytes(r, r.IntN(1<<r.IntN(11)), "")
		expected = appendFrame(expected, key, record)
		if err := b.End(append(append(b.Begin(), key...), record...), ShortHeader+len(key)); err != nil {
			t.Fatal(err)
		}
	}
	if err := b.Flush(); err != nil || !bytes.Equal(actual, expected) {
		t.Errorf("the frames differ from byte %d on; error: %v", CommonPrefix(actual, expected), err)
	}
}

func TestGatherMatchesFallback(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 3000 {
		data := makeRandomBytes(r, 1+r.IntN(500), "")
		entries := make([]Entry, r.IntN(60))
		for i := range entries {
			offset := r.IntN(len(data))
			entries[i] = Entry{Off: uint32(offset), Len: uint32(r.IntN(len(data) - offset + 1))}
		}
		capacity := r.IntN(5000)
		actual := make([]byte, capacity+64)
		expected := make([]byte, capacity)
		n, size := Gather(actual[:capacity], data, entries)
		expectedCount, expectedSize := gatherGo(expected, data, entries)
		if n != expectedCount || !bytes.Equal(actual[:size], expected[:expectedSize]) {
			t.Fatalf("gathered %d records, %d bytes; the fallback %d, %d", n, size, expectedCount, expectedSize)
		}
		if !bytes.Equal(actual[capacity:], make([]byte, 64)) {
			t.Fatal("wrote past the end of dst")
		}
	}
}

func TestCountOrderedMatchesFallback(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	l := Layout{Kind: Delimited, Delimiter: '\n'}
	for range 5000 {
		commonPrefix := makeRandomBytes(r, r.IntN(70), "xy")
		lines := make([][]byte, r.IntN(30))
		for i := range lines {
			lines[i] = slices.Concat(commonPrefix, makeRandomBytes(r, r.IntN(6), "\x00\ta\xff"))
		}
		slices.SortFunc(lines[:r.IntN(len(lines)+1)], bytes.Compare)
		data := bytes.Join(append(lines, nil), []byte("\n"))
		entries := scanAll(l, data)
		for maxComparison, strict := range map[int]bool{0: false, -1: true} {
			actual := l.CountOrdered(data, entries, strict)
			expected := l.countOrderedGo(data, entries, maxComparison)
			if actual != expected {
				t.Fatalf("%q, strict %v: got %d, expected %d", data, strict, actual, expected)
			}
		}
	}
}

func TestMatchMatchesFallback(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for n := range 400 {
		data := makeRandomBytes(r, n, "\x00\n\xff")
		for _, b := range []byte("\x00\n\xffa") {
			expected := make([]uint64, (n+63)/64)
			matchGo(expected, data, b)
			if actual := Match(make([]uint64, 7), data, b); !slices.Equal(actual, expected) {
				t.Fatalf("%d bytes, %q: got %x, expected %x", n, b, actual, expected)
			}
		}
	}
}

func TestScatterMatchesFallback(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for n := range 100 {
		lo := r.Uint64() >> 1
		shift := r.UintN(60)
		src := make([]Entry, n)
		starts := make([]uint32, 9)
		for i := range src {
			src[i] = Entry{lo + r.Uint64N(8<<shift), r.Uint32(), r.Uint32()}
			for b := (src[i].Prefix-lo)>>shift + 1; b < 9; b++ {
				starts[b]++
			}
		}
		actual := make([]Entry, n)
		expected := make([]Entry, n)
		ends := slices.Clone(starts)
		scatter(actual, src, ends, lo, shift)
		scatterGo(expected, src, starts, lo, shift)
		if !slices.Equal(actual, expected) || !slices.Equal(ends, starts) {
			t.Fatalf("%v gives %v, expected %v", src, actual, expected)
		}
	}
}

func TestByteSetMatchesFallback(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	set := NewByteSet(0, '\n', 0xFF)
	for n := range 200 {
		data := makeRandomBytes(r, n, "\x00\n\xffab\x7f")
		if actual, expected := set.Match(data), matchAnyGo(&set, data[:min(n, 64)]); actual != expected {
			t.Fatalf("%q: got %x, expected %x", data, actual, expected)
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	r := rand.New(rand.NewPCG(4, 4))
	fixed := Layout{Kind: Fixed, Size: 100, KeyLength: 10}
	lines := Layout{Kind: Delimited, Delimiter: '\n'}
	for _, n := range []int{10_000, 1_000_000} {
		for _, c := range []struct {
			name   string
			layout Layout
			data   []byte
		}{
			{"binary", fixed, makeRandomBytes(r, 100*n, "")},
			{"digits", fixed, makeRandomBytes(r, 100*n, "0123456789")},
			{"words", lines, append(makeRandomBytes(r, 8*n, "abcdefg\n"), '\n')},
		} {
			scanned := scanAll(c.layout, c.data)
			entries := slices.Clone(scanned)
			scratch := slices.Clone(scanned)
			sorter := NewSorter(c.layout)
			dst := make([]byte, 4<<20)
			measure := func(kernel string, f func()) {
				b.Run(fmt.Sprintf("%s/%s/%d", kernel, c.name, n), func(b *testing.B) {
					for b.Loop() {
						f()
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(entries)), "ns/record")
				})
			}
			measure("scan", func() { c.layout.Scan(scratch, c.data, 0, len(c.data)) })
			measure("sort", func() {
				copy(entries, scanned)
				sorter.Sort(c.data, entries, scratch, 0)
			})
			for name, gather := range map[string]func(dst, data []byte, entries []Entry) (int, int){
				"gather": Gather, "gatherGo": gatherGo,
			} {
				measure(name, func() {
					for remaining := entries; len(remaining) > 0; {
						k, _ := gather(dst, c.data, remaining)
						remaining = remaining[k:]
					}
				})
			}
		}
	}
}

func TestSumCRC100MatchesFallback(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for n := range 300 {
		records := makeRandomBytes(r, 100*(n%30), []string{"", "\x00", "\xff"}[n%3])
		if actual, expected := SumCRC100(records), sumCRC100Go(records); actual != expected {
			t.Fatalf("%d records: got %x, expected %x", n%30, actual, expected)
		}
	}
}

package kernel

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Keys of a template differ in few bits, and rare ones have a byte or a length that a sample misses.
func TestSortOfKeysWithRareDifferences(t *testing.T) {
	t.Parallel()
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 9))
		template := makeRandomBytes(r, 1+r.IntN(1<<(3+r.IntN(7))), "\x00-:T0000")
		l := []Layout{
			{Kind: Fixed, Size: len(template), KeyLength: len(template)},
			{Kind: Delimited, Delimiter: '\n'},
			{Kind: Framed},
			{Kind: Framed, TieBreak: true},
		}[seed%4]
		var data []byte
		keys := make([][]byte, r.IntN(1500))
		for i := range keys {
			key := slices.Clone(template)
			for j, c := range key {
				if c == '0' && j%3 == int(seed%3) {
					key[j] += byte(r.IntN(2 + int(seed%9)))
				}
			}
			if r.IntN(300) == 0 {
				key[r.IntN(len(key))] = byte(0x80 + r.IntN(0x80))
			}
			if l.Kind != Fixed && r.IntN(100) == 0 {
				key = key[:r.IntN(len(key))]
			}
			keys[i] = key
			switch {
			case l.Kind == Fixed:
				data = append(data, key...)
			case l.Kind == Delimited:
				data = append(append(data, key...), '\n')
			case l.TieBreak:
				data = appendFrame(data, key[:len(key)/2], key[len(key)/2:])
			default:
				data = appendFrame(data, key, makeRandomBytes(r, r.IntN(300), "\x00\xff"))
			}
		}
		checkSort(t, l, data, keys)
	}
}

func TestInsertionSortMatchesStableSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 10))
	for i := range 4000 {
		src := make([]Entry, i%40)
		for j := range src {
			src[j] = Entry{Prefix: r.Uint64N(8) << 61, Off: uint32(j), Len: r.Uint32()}
		}
		expected := slices.Clone(src)
		slices.SortStableFunc(expected, func(a, b Entry) int { return cmp.Compare(a.Prefix, b.Prefix) })
		for _, sort := range []func(dst, src []Entry){insertionSort, insertionSortGo} {
			copied := make([]Entry, len(src))
			aliased := slices.Clone(src)
			sort(copied, src)
			sort(aliased, aliased)
			if !slices.Equal(copied, expected) || !slices.Equal(aliased, expected) {
				t.Fatalf("%v gives %v, and with dst equal to src %v", src, copied, aliased)
			}
		}
	}
}

func TestAppendDecimalMatchesFallback(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 10))
	alphabets := []string{"0123456789", "000001.", "00123456789.,-", "0909090909-./:,\x00\xb0\xb9 e"}
	for i := range 100_000 {
		all := slices.Concat(makeRandomBytes(r, r.IntN(2), "-"), makeRandomBytes(r, 14+r.IntN(20), alphabets[i%4]))
		text := all[:r.IntN(len(all)):len(all)]
		separator := ".,0"[r.IntN(3)]
		isDescending := r.IntN(2) == 0
		actual, size := AppendDecimal(make([]byte, 1, 10), text, separator, isDescending)
		expected, expectedSize := appendDecimalGo([]byte{0}, text, separator, isDescending)
		if size != expectedSize || !bytes.Equal(actual, expected) {
			t.Fatalf("%q of %q gives %x and %d, expected %x and %d", text, all, actual, size, expected, expectedSize)
		}
	}
}

func TestAppendPlainTextCopiesAndFolds(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 10))
	for range 20_000 {
		all := makeRandomBytes(r, 1+r.IntN(70), "\x02@AZ[`az{\x7f\x80\xe1\xfa\xff")
		all[r.IntN(len(all))] = byte(r.IntN(4))
		text := all[:r.IntN(len(all)+1):len(all)]
		foldsCase := r.IntN(2) == 0
		expected := slices.Concat([]byte("k"), text, []byte{0})
		for i, c := range text {
			if foldsCase && 'a' <= c && c <= 'z' {
				expected[1+i] = c - 'a' + 'A'
			}
		}
		expectedOK := !bytes.ContainsAny(text, "\x00\x01")
		if !expectedOK {
			expected = expected[:1]
		}
		for _, appendText := range []func(_, _ []byte, _ bool) ([]byte, bool){AppendPlainText, appendPlainTextGo} {
			memory := make([]byte, 128)
			capacity := 1 + r.IntN(100)
			actual, ok := appendText(append(memory[:0:capacity], 'k'), text, foldsCase)
			if ok != expectedOK || !bytes.Equal(actual, expected) {
				t.Fatalf("%q of %q gives %q, %v; expected %q", text, all, actual, ok, expected)
			}
			if slices.Max(memory[capacity:]) != 0 {
				t.Fatal("wrote past the capacity of dst")
			}
		}
	}
}

func TestByteClassesMatchEachByte(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 10))
	classes := ByteClasses{0, 1, 0x80, 0xFF, '\\'}
	for range 500 {
		block := (*[64]byte)(makeRandomBytes(r, 64, "\x00\x01\x80\xff\\\x7f\x81a"))
		var expected, actual, fallback [4]uint64
		for i, c := range block {
			if index := bytes.IndexByte(classes[:], c); index >= 0 {
				expected[min(index, 3)] |= 1 << i
			}
		}
		actual[0], actual[1], actual[2], actual[3] = classes.Match(block)
		fallback[0], fallback[1], fallback[2], fallback[3] = matchClassesGo(&classes, block)
		if actual != expected || fallback != expected {
			t.Fatalf("%q: got %x, and %x from the fallback; expected %x", block, actual, fallback, expected)
		}
	}
}

func TestScanFindsEachDelimiter(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 10))
	l := Layout{Kind: Delimited, Delimiter: 0x80}
	for range 5000 {
		data := makeRandomBytes(r, r.IntN(1000), "\x80"+strings.Repeat("a", r.IntN(1<<r.IntN(9))))
		to := r.IntN(len(data) + 1)
		from := r.IntN(to + 1)
		memory := make([]Entry, 100)
		dst := memory[:r.IntN(90)]
		var expected []Entry
		expectedNext := from
		for end := from + 1; end <= to && len(expected) < len(dst); end++ {
			if data[end-1] == l.Delimiter {
				expected = append(expected, Entry{Off: uint32(expectedNext), Len: uint32(end - expectedNext)})
				expectedNext = end
			}
		}
		if n, next := l.Scan(dst, data, from, to); next != expectedNext || !slices.Equal(dst[:n], expected) {
			t.Fatalf("%q: got %v and %d, expected %v and %d", data[from:to], dst[:n], next, expected, expectedNext)
		}
		if !slices.Equal(memory[len(dst):], make([]Entry, len(memory)-len(dst))) {
			t.Fatal("wrote past the end of dst")
		}
	}
}

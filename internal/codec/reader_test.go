package codec

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/terasort/terasort/internal/fault"
)

func TestReaderReadsWhatTheToolsWrite(t *testing.T) {
	t.Parallel()
	text := generateText(150_000)
	for _, command := range []string{
		"gzip", "gzip -1", "bgzip", "zstd", "zstd --long=23", "zstd --no-check", "bzip2", "bzip2 -1",
		"xz -0", "xz -0 --block-size=20000", "xz -0 -T2 --block-size=20000", "xz -0 -C none", "xz -0 -C sha256",
		"xz --delta --x86 --lzma2=preset=0", "lz4", "lz4 -9 -BD -B4 -BX", "lz4 --no-frame-crc", "lz4 -l",
	} {
		first := mustRunTool(t, command, text)
		empty := mustRunTool(t, command, nil)
		var probe Probe
		_ = probe.ReadHeader(bytes.NewReader(first))
		c, err := probe.Detect("")
		if tool := strings.TrimPrefix(strings.Fields(command)[0], "bg"); !strings.HasSuffix(string(c), tool) {
			t.Fatalf("%s: detected %q, %v", command, c, err)
		}
		limits, _ := testLimits.ForWindow("", c, probe.Window(c))
		for name, streams := range map[string][2][]byte{
			"one stream":   {first, text},
			"empty stream": {empty, nil},
			"concatenated": {slices.Concat(empty, first, empty, first), slices.Concat(text, text)},
		} {
			actual, err := decompress(iotest.HalfReader(bytes.NewReader(streams[0])), c, limits)
			if err != nil || !bytes.Equal(actual, streams[1]) {
				t.Errorf("%s, %s: got %d bytes and %v", command, name, len(actual), err)
			}
		}
	}
}

// Whatever the tool rejects is rejected, and the rest has the tool's content.
func TestReaderAgreesWithTheToolsOnInvalidInput(t *testing.T) {
	forEachCodec(t, func(t *testing.T, c Compression) {
		stream := mustRunTool(t, string(c), []byte("b\na\na\na\n"))
		check := func(input []byte, mayBeStricter bool) {
			t.Helper()
			expected, toolErr := runTool(t, string(c)+" -d", input)
			actual, err := decompress(bytes.NewReader(input), c, testLimits)
			if err == nil && (toolErr != nil || !bytes.Equal(actual, expected)) ||
				err != nil && toolErr == nil && !mayBeStricter {
				t.Errorf("%q: got %q and %v, the tool %q and %v", input, actual, err, expected, toolErr)
			}
		}
		for size := range len(stream) {
			check(stream[:size], false)
			corrupt := bytes.Clone(stream)
			corrupt[size] ^= 0x10
			check(corrupt, true)
		}
		for _, paddingSize := range []int{2, 4, 1024} {
			check(slices.Concat(stream, make([]byte, paddingSize)), c == LZ4)
		}
	})
}

func TestReaderReportsTruncation(t *testing.T) {
	forEachCodec(t, func(t *testing.T, c Compression) {
		for _, stream := range [][]byte{
			compress(t, c, DefaultLevel, testLimits, generateText(300)),
			mustRunTool(t, string(c)+" -1", generateText(300)),
		} {
			twice := slices.Concat(stream, stream)
			for size := 1; size < len(twice); size++ {
				_, err := decompress(bytes.NewReader(twice[:size]), c, testLimits)
				isTruncated := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrNoBGZFEndBlock)
				if isTruncated == (size == len(stream)) {
					t.Errorf("%d of %d bytes: %v", size, len(twice), err)
				}
			}
		}
	})
}

// Some tools only warn of this, but the data would be missing from the output.
func TestReaderRejectsTrailingText(t *testing.T) {
	forEachCodec(t, func(t *testing.T, c Compression) {
		stream := compress(t, c, DefaultLevel, testLimits, []byte("a\n"))
		for _, suffix := range []string{"x", "more lines of text\n", "\x00\x00\x00\x00more lines of text\n"} {
			if _, err := decompress(strings.NewReader(string(stream)+suffix), c, testLimits); err == nil {
				t.Errorf("%q was ignored", suffix)
			}
		}
	})
}

func TestReaderPropagatesReadErrors(t *testing.T) {
	forEachCodec(t, func(t *testing.T, c Compression) {
		stream := compress(t, c, DefaultLevel, testLimits, generateText(20_000))
		errRead := errors.New("read failed")
		for _, size := range []int{0, 5, len(stream) / 2, len(stream) - 1, len(stream)} {
			input := io.MultiReader(bytes.NewReader(stream[:size]), iotest.ErrReader(errRead))
			if _, err := decompress(input, c, testLimits); !errors.Is(err, errRead) {
				t.Errorf("after %d of %d bytes: %v", size, len(stream), err)
			}
		}
	})
}

func TestBGZFEndBlock(t *testing.T) {
	t.Parallel()
	stream := compress(t, Gzip, DefaultLevel, testLimits, []byte("a\n"))
	withoutEnd := bytes.TrimSuffix(stream, bgzfEOF)
	padding := make([]byte, 100)
	for name, c := range map[string]struct {
		input       []byte
		expectedErr error
	}{
		"padded":             {slices.Concat(stream, padding), nil},
		"missing":            {withoutEnd, ErrNoBGZFEndBlock},
		"missing and padded": {slices.Concat(withoutEnd, padding), ErrNoBGZFEndBlock},
	} {
		if _, err := decompress(bytes.NewReader(c.input), Gzip, testLimits); !errors.Is(err, c.expectedErr) {
			t.Errorf("%s: got %v, expected %v", name, err, c.expectedErr)
		}
	}
}

func TestWindowErrorSuggestsSufficientMemory(t *testing.T) {
	t.Parallel()
	const window = 32 << 20
	for c, command := range map[Compression]string{Zstd: "zstd --long=25", XZ: "xz --lzma2=preset=0,dict=32MiB"} {
		large := mustRunTool(t, command, []byte("b\n"))
		small := compress(t, c, DefaultLevel, testLimits, generateText(300_000))
		for _, input := range [][]byte{large, slices.Concat(small, large, small)} {
			_, err := decompress(bytes.NewReader(input), c, testLimits)
			windowErr, ok := errors.AsType[*WindowError](err)
			if !ok || windowErr.Window != window {
				t.Fatalf("%s: %v", command, err)
			}
			limits := NewLimits(2, windowErr.ToMemoryError("", c).Need)
			if _, err := decompress(bytes.NewReader(input), c, limits); err != nil {
				t.Errorf("%s with %+v: %v", command, limits, err)
			}
		}
		_, err := testLimits.ForWindow("", c, window)
		memoryErr, ok := errors.AsType[*fault.MemoryError](err)
		if !ok {
			t.Fatalf("%s: %v", command, err)
		}
		limits, _ := NewLimits(2, memoryErr.Need).ForWindow("", c, window)
		if _, err := decompress(bytes.NewReader(large), c, limits); err != nil {
			t.Errorf("%s with %+v: %v", command, limits, err)
		}
	}
}

// A frame of one segment declares its content size instead of a window.
func TestZstdSingleSegmentCountsAsWindow(t *testing.T) {
	t.Parallel()
	small := compress(t, Zstd, DefaultLevel, testLimits, []byte("a\n"))
	header := zstdMagic + "\xA0\x00\x00\x00\x40" + "\x01\x00\x00"
	_, err := decompress(strings.NewReader(string(small)+header), Zstd, testLimits)
	if windowErr, ok := errors.AsType[*WindowError](err); !ok || windowErr.Window != 1<<30 {
		t.Errorf("got %v", err)
	}
}

// No input makes a reader panic or hang, and how it arrives does not change what is read.
func FuzzReader(f *testing.F) {
	for i, c := range codecs {
		f.Add(uint8(i), compress(f, c, DefaultLevel, testLimits, nil))
		f.Add(uint8(i), compress(f, c, 1, testLimits, generateText(200)))
	}
	f.Fuzz(func(t *testing.T, codecIndex uint8, input []byte) {
		const maxOutputSize = 1 << 20
		c := codecs[int(codecIndex)%len(codecs)]
		var probe Probe
		_ = probe.ReadHeader(bytes.NewReader(input))
		if detected, _ := probe.Detect("in" + c.Extension()); detected.IsCodec() {
			_ = probe.CheckContent(detected, testLimits)
		}
		readStart := func(r io.Reader) ([]byte, error) {
			decoder, err := NewReader(r, c, testLimits)
			if err != nil {
				return nil, err
			}
			defer decoder.Close()
			return io.ReadAll(io.LimitReader(decoder, maxOutputSize))
		}
		expected, expectedErr := readStart(bytes.NewReader(input))
		actual, err := readStart(iotest.OneByteReader(bytes.NewReader(input)))
		if len(expected) < maxOutputSize && (err == nil) != (expectedErr == nil) ||
			err == nil && expectedErr == nil && !bytes.Equal(actual, expected) {
			t.Errorf("byte by byte: %d bytes and %v; at once: %d bytes and %v",
				len(actual), err, len(expected), expectedErr)
		}
	})
}

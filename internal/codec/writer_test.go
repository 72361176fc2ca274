package codec

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/terasort/terasort/internal/testenv"
)

func listLevels(c Compression) (levels []int) {
	for level := LevelZero; level < 30; level++ {
		if c.ValidateLevel(level) == nil {
			levels = append(levels, level)
		}
	}
	return levels
}

func TestToolsReadEveryLevel(t *testing.T) {
	forEachCodec(t, func(t *testing.T, c Compression) {
		text := generateText(20_000)
		var sizes []int
		for _, level := range listLevels(c) {
			stream := compress(t, c, level, Limits{}, text)
			if !bytes.Equal(mustRunTool(t, string(c)+" -d", stream), text) {
				t.Errorf("level %d: the content differs", level)
			}
			sizes = append(sizes, len(stream))
		}
		// Those of xz and bzip2 set only how far apart matches may be.
		if c != XZ && c != Bzip2 && sizes[len(sizes)-1] >= sizes[1] {
			t.Errorf("the highest level is no smaller than the lowest: %v", sizes)
		}
		if empty := compress(t, c, DefaultLevel, testLimits, nil); len(mustRunTool(t, string(c)+" -d", empty)) > 0 {
			t.Errorf("%q is not empty", empty)
		}
	})
}

func TestLevelRanges(t *testing.T) {
	t.Parallel()
	for c, expected := range map[Compression][2]int{
		Gzip: {DefaultLevel, 9}, Zstd: {DefaultLevel, 22}, XZ: {LevelZero, 9}, Bzip2: {DefaultLevel, 9},
		LZ4: {DefaultLevel, 12}, None: {DefaultLevel, DefaultLevel},
	} {
		if levels := listLevels(c); levels[0] != expected[0] || levels[len(levels)-1] != expected[1] {
			t.Errorf("%s has levels %v, expected %v", c, levels, expected)
		}
	}
}

func TestOutputDoesNotDependOnLimitsOrReuse(t *testing.T) {
	forEachCodec(t, func(t *testing.T, c Compression) {
		levels := []int{1}
		if testenv.IsThorough() {
			levels = map[Compression][]int{Zstd: {1, 3, 6, 10, 19}, XZ: {1, 6, 7}, LZ4: {1, 2, 9, 12}}[c]
			levels = append(levels, DefaultLevel, 2)
		}
		for _, level := range levels {
			blockSize := c.format().newEncoding(c.format().resolveLevel(level)).blockSize
			text := generateText(2*blockSize + 1000)
			_, _ = rand.NewChaCha8([32]byte{}).Read(text[blockSize:][:blockSize/8]) // does not compress
			expected := compress(t, c, level, Limits{Workers: 3, Memory: 1 << 30}, text)
			w := NewWriter(io.Discard, c, level, Limits{Workers: 1})
			var actual bytes.Buffer
			err := writeAndClose(w, text[:1000])
			w.Reset(&actual)
			if err != nil || writeAndClose(w, text) != nil || !bytes.Equal(actual.Bytes(), expected) {
				t.Errorf("level %d: %d bytes in sequence, %d in parallel", level, actual.Len(), len(expected))
			}
			if !bytes.Equal(mustRunTool(t, string(c)+" -d", expected), text) {
				t.Errorf("level %d: the content differs", level)
			}
		}
	})
}

// The digests are those of commit d634557's output, at its default levels.
func TestGzipAndZstdOutputIsUnchanged(t *testing.T) {
	t.Parallel()
	text := generateText(1_200_000)
	for c, expected := range map[Compression]string{Gzip: "832f502270e2a150", Zstd: "0f900fccbf5fc461"} {
		digest := sha256.Sum256(compress(t, c, map[Compression]int{Gzip: 5, Zstd: 3}[c], testLimits, text))
		if actual := fmt.Sprintf("%.8x", digest); actual != expected {
			t.Errorf("%s: got digest %s, expected %s", c, actual, expected)
		}
	}
}

func TestDefaultLevels(t *testing.T) {
	t.Parallel()
	text := generateText(600_000)
	for c, level := range map[Compression]int{Gzip: 2, Zstd: 2} {
		if !bytes.Equal(compress(t, c, DefaultLevel, testLimits, text), compress(t, c, level, testLimits, text)) {
			t.Errorf("%s: the default output differs from that of level %d", c, level)
		}
	}
}

func TestWriterMemoryCoversTheHeap(t *testing.T) {
	testenv.RequireThorough(t)
	for c, levels := range map[Compression][]int{
		Gzip: {1, 2, 5, 9}, Zstd: {1, 2, 3, 6, 10, 19}, XZ: {LevelZero, 6, 7}, Bzip2: {1, 4, 9}, LZ4: {1, 2, 12},
	} {
		for _, level := range levels {
			var before, after runtime.MemStats
			blockSize := c.format().newEncoding(c.format().resolveLevel(level)).blockSize
			input := generateText(2 * blockSize)
			_, _ = rand.NewChaCha8([32]byte{}).Read(input[blockSize:])
			runtime.GC()
			runtime.ReadMemStats(&before)
			w := NewWriter(io.Discard, c, level, Limits{})
			if err := writeAndClose(w, input); err != nil {
				t.Fatal(err)
			}
			runtime.GC()
			runtime.ReadMemStats(&after)
			runtime.KeepAlive(w)
			runtime.KeepAlive(input)
			liveSize := int(after.HeapAlloc) - int(before.HeapAlloc)
			t.Logf("%s at level %d: %d KiB live and %d allocated, of %d", c, level, liveSize>>10,
				(after.TotalAlloc-before.TotalAlloc)>>10, c.WriterMemory(level)>>10)
			if liveSize > c.WriterMemory(level) {
				t.Errorf("%s at level %d exceeds its memory", c, level)
			}
		}
	}
}

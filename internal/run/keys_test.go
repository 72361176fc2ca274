package run

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/terasort/terasort/internal/kernel"
)

// newRestorer returns a KeyRestorer for lines whose key is their first keySize bytes, transformed.
func newRestorer(keySize int, transform func([]byte) []byte) KeyRestorer {
	return func(dst *kernel.Buffer, records []byte) error {
		for line := range bytes.Lines(records) {
			dst.AddRecord(transform(line[:min(keySize, len(line))]), line)
		}
		return nil
	}
}

// writeFramedRun returns a run of lineCount lines, of which the last is oversized, and its frames.
func writeFramedRun(t *testing.T, codec Codec, lineCount int, restore KeyRestorer) (testRun, []byte) {
	var lines []byte
	for i := range lineCount - 1 {
		lines = fmt.Appendf(lines, "%06d%s\n", i, bytes.Repeat([]byte{'x'}, 33))
	}
	lines = append(append(lines, bytes.Repeat([]byte{'y'}, 17*testBlockSize)...), '\n')
	var frames [][]byte
	buffer := kernel.NewBuffer(make([]byte, 1<<20), func(data []byte, entries, _ []kernel.Entry) error {
		for _, entry := range entries {
			frames = append(frames, entry.Bytes(data))
		}
		return nil
	})
	if restore(buffer, lines) != nil || buffer.Flush() != nil {
		t.Fatal("encoding failed")
	}
	w := NewWriter(kernel.Layout{Kind: kernel.Framed}, 16*testBlockSize, 0)
	w.MaxRestorableSize = 1 << 20
	return writeRun(t, w, codec, frames), bytes.Join(frames, nil)
}

// restoreRun returns the frames of r, and how many of its blocks omit and keep their keys.
func restoreRun(t *testing.T, r *Run, restore KeyRestorer) (frames []byte, countByOmission map[bool]int, _ error) {
	coder := Coder{RestoreKeys: restore}
	countByOmission = map[bool]int{}
	for _, entry := range mustReadIndex(t, r, nil) {
		block, err := readBlock(&coder, r, entry.Block)
		if err != nil {
			return nil, nil, err
		}
		frames = append(frames, block...)
		countByOmission[entry.OmitsKeys]++
	}
	return frames, countByOmission, nil
}

func TestOnlyKeysBeyondTheSizeRatioAreOmitted(t *testing.T) {
	forEachCodec(t, func(t *testing.T, codec Codec) {
		for keySize, expected := range map[int]struct{ omits, keeps bool }{
			2: {false, true}, 12: {true, true}, 1000: {true, true},
		} {
			restore := newRestorer(keySize, bytes.ToUpper)
			r, expectedFrames := writeFramedRun(t, codec, 2000, restore)
			frames, counts, err := restoreRun(t, r.Run, restore)
			if err != nil || !bytes.Equal(frames, expectedFrames) {
				t.Fatalf("key size %d: the frames differ; error: %v", keySize, err)
			}
			if counts[true] > 0 != expected.omits || counts[false] > 0 != expected.keeps {
				t.Errorf("key size %d: %d blocks omit their keys and %d keep them",
					keySize, counts[true], counts[false])
			}
			if ratio := float64(r.Size+r.IndexSize) / float64(r.RecordBytes); ratio > 1.01*MaxSizeRatio {
				t.Errorf("key size %d: the run has %.2f times the size of its records", keySize, ratio)
			}
		}
	})
}

func TestBlocksWithoutKeysAreVerified(t *testing.T) {
	forEachCodec(t, func(t *testing.T, codec Codec) {
		restore := newRestorer(1000, bytes.ToUpper)
		r, _ := writeFramedRun(t, codec, 10, restore)
		for name, other := range map[string]KeyRestorer{
			"no restorer": nil, "other keys": newRestorer(1000, bytes.ToLower),
			"shorter keys": newRestorer(9, bytes.ToUpper),
			"longer keys":  newRestorer(1000, func(key []byte) []byte { return bytes.Repeat(key, 2) }),
		} {
			_, _, err := restoreRun(t, r.Run, other)
			requireCorrupt(t, name, err)
		}
		for offset := range r.data {
			r.data[offset] ^= 1
			_, _, err := restoreRun(t, r.Run, restore)
			requireCorrupt(t, fmt.Sprint("bit flip in byte ", offset), err)
			r.data[offset] ^= 1
		}
	})
}

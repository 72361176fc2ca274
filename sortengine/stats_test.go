package sortengine_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terasort/terasort/sortengine"
)

// A delayedStream sleeps in each call. With the fake clock of synctest, all else takes no time.
type delayedStream struct {
	io.Reader
	io.Writer
}

func (s delayedStream) Read(p []byte) (int, error) {
	time.Sleep(time.Hour)
	return s.Reader.Read(p[:min(len(p), 4096)])
}

func (s delayedStream) Write(p []byte) (int, error) {
	time.Sleep(time.Hour)
	return s.Writer.Write(p)
}

func requireBottleneck(t *testing.T, stats sortengine.Stats, stage sortengine.Stage, expected sortengine.Bottleneck) {
	t.Helper()
	got := stats.Stages[stage]
	isBlocked := max(got.ReadBlockedSeconds, got.WriteBlockedSeconds) >= 0.9*got.Seconds
	if stats.Bottleneck != expected || got.Bottleneck != expected || !isBlocked || got.Bytes == 0 {
		t.Errorf("got %s and %+v, expected %s to be blocked on %s", stats.Bottleneck, stats.Stages, stage, expected)
	}
}

func TestStatsNameASlowStream(t *testing.T) {
	d := makeLineDataset(newRandom(1), "uniform", 8000, 60)
	sorted := []byte(d.sortStably(false))
	var compressed bytes.Buffer
	compressor := gzip.NewWriter(&compressed)
	must(compressor.Write(sorted))(t)
	must(0, compressor.Close())(t)
	for _, c := range []struct {
		isMerge               bool
		content               []byte
		readStage, writeStage sortengine.Stage
	}{
		{false, sorted, sortengine.StageMap, sortengine.StageReduce},
		{false, compressed.Bytes(), sortengine.StageMap, sortengine.StageReduce},
		{true, sorted, sortengine.StageMerge, sortengine.StageMerge},
	} {
		run := func(t *testing.T, in io.Reader, out io.Writer) sortengine.Stats {
			options := sortengine.Options{Memory: 64 << 20}
			var last sortengine.Progress
			if _, isDelayed := in.(delayedStream); !isDelayed && out == io.Discard {
				options.Progress = func(progress sortengine.Progress) { last = progress }
			}
			sort := sortengine.Sort
			if c.isMerge {
				sort = sortengine.Merge
			}
			inputs := []sortengine.Input{{Reader: in}}
			stats := must(sort(t.Context(), sortengine.Output{Writer: out}, inputs, options))(t)
			size := int64(len(c.content))
			if options.Progress != nil && (last.JobDone != size || last.JobTotal != size) {
				t.Errorf("got final progress %+v, expected all of %d bytes", last, size)
			}
			if written := stats.Stages[c.writeStage].BytesWritten; written != int64(len(sorted)) {
				t.Errorf("stage %s wrote %d bytes, expected %d", c.writeStage, written, len(sorted))
			}
			return stats
		}
		run(t, bytes.NewReader(c.content), io.Discard)
		synctest.Test(t, func(t *testing.T) {
			stats := run(t, delayedStream{Reader: bytes.NewReader(c.content)}, io.Discard)
			requireBottleneck(t, stats, c.readStage, sortengine.BottleneckRead)
			stats = run(t, bytes.NewReader(c.content), delayedStream{Writer: io.Discard})
			requireBottleneck(t, stats, c.writeStage, sortengine.BottleneckWrite)
		})
	}
}

func TestSorterStatsNameASlowCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, delaysAdd := range []bool{true, false} {
			sorter := sortengine.NewSorter[int](t.Context(), nil, nil, sortengine.Options{Memory: 32 << 20})
			for value := range 50_000 {
				must(0, sorter.Add(value))(t)
				if delaysAdd && value%1000 == 0 {
					time.Sleep(time.Hour)
				}
			}
			for value, err := range sorter.All() {
				if must(value, err)(t)%1000 == 0 && !delaysAdd {
					time.Sleep(time.Hour)
				}
			}
			if delaysAdd {
				requireBottleneck(t, sorter.Stats(), sortengine.StageMap, sortengine.BottleneckRead)
			} else {
				requireBottleneck(t, sorter.Stats(), sortengine.StageReduce, sortengine.BottleneckWrite)
			}
		}
	})
}

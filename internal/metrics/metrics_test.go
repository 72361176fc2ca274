package metrics

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/goleak"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/kernel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestCheckBalanceComparesCountsAndHashes(t *testing.T) {
	for name, modify := range map[string]func(*Counters){
		"balanced":   func(*Counters) {},
		"lost":       func(c *Counters) { c.Read.Count.Add(1) },
		"duplicated": func(c *Counters) { c.Written.Count.Add(1) },
		"changed":    func(c *Counters) { c.Dropped.Hash.Add(1) },
	} {
		var c Counters
		c.Read.Count.Store(5)
		c.Written.Count.Store(3)
		c.Dropped.Count.Store(2)
		c.Read.Hash.Store(1)
		c.Written.Hash.Store(1 << 63) // the sum wraps around
		c.Dropped.Hash.Store(1<<63 + 1)
		modify(&c)
		if err := c.CheckBalance(); errors.Is(err, fault.ErrCorrupt) == (name == "balanced") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestHashesCoverRecordsWithoutKeys(t *testing.T) {
	var frames kernel.Records
	var copies []byte
	var copyEntries []kernel.Entry
	var expected uint64
	for _, content := range []string{"b\n", "", strings.Repeat("a", 300), "b\n"} {
		frame := make([]byte, kernel.FrameSize(3, len(content)))
		kernel.PutFrame(frame, []byte("key"), nil, []byte(content))
		frames.Entries = append(frames.Entries, kernel.Entry{Off: uint32(len(frames.Data)), Len: uint32(len(frame))})
		frames.Data = append(frames.Data, frame...)
		copies = append(copies, content...)
		copyEntries = append(copyEntries, kernel.Entry{Len: uint32(len(content))})
		expected += xxhash.Sum64String(content)
	}
	var read, written RecordSum
	read.AddHashes(&kernel.Layout{Kind: kernel.Framed}, frames)
	written.AddHashesOfCopies(copies, copyEntries)
	if read.Hash.Load() != expected || written.Hash.Load() != expected {
		t.Errorf("got hashes %x and %x, expected %x", read.Hash.Load(), written.Hash.Load(), expected)
	}
}

func TestTrackerResumesAnInterruptedStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lastReports := map[Stage]Progress{}
		tracker := StartTracker(func(progress Progress) { lastReports[progress.Stage] = progress })
		time.Sleep(time.Second)
		tracker.EnterStage(Progress{Stage: StageMap, Total: 100})
		tracker.Done.Add(30)
		time.Sleep(2 * time.Second)
		interrupted := tracker.EnterStage(Progress{Stage: StageMerge, Total: 7})
		tracker.Done.Add(7)
		time.Sleep(4 * time.Second)
		tracker.EnterStage(interrupted)
		subtask := tracker.ForSubtask()
		subtask.EnterStage(Progress{Stage: StageCommit})
		subtask.Done.Add(70)
		time.Sleep(8 * time.Second)

		expectedSeconds := map[Stage]float64{StagePlan: 1, StageMap: 10, StageMerge: 4}
		if seconds := tracker.Stop(); !maps.Equal(seconds, expectedSeconds) {
			t.Errorf("got seconds %v, expected %v", seconds, expectedSeconds)
		}
		expectedReports := map[Stage]Progress{
			StagePlan:  {Stage: StagePlan},
			StageMap:   {Stage: StageMap, Done: 100, Total: 100, JobDone: 52, JobTotal: 100},
			StageMerge: {Stage: StageMerge, Done: 7, Total: 7, JobDone: 18, JobTotal: 100},
		}
		if !maps.Equal(lastReports, expectedReports) {
			t.Errorf("got final reports %v, expected %v", lastReports, expectedReports)
		}
	})
}

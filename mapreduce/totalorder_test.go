package mapreduce_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terasort/terasort/internal/storage/storagetest"
	mr "github.com/terasort/terasort/mapreduce"
	"github.com/terasort/terasort/sampler"
	"github.com/terasort/terasort/sortengine"
)

const totalOrderPartitionCount = 4

// A sortedInputCase is a sorted input of numbered lines, and a mapper that emits ascending keys.
type sortedInputCase struct {
	lineCount int
	countKeys func(lineIndex int) int
	// paddingSize is added to the second half of the lines.
	paddingSize int
}

// newJob returns the job, its disk, and the expected concatenation of its partitions.
func (c sortedInputCase) newJob(recordCount *atomic.Int64) (countJob, *storagetest.FS, string) {
	appendKey := func(dst []byte, lineIndex, keyIndex int) []byte {
		return strconv.AppendInt(dst, int64(1e12+lineIndex*1e5+keyIndex), 10)
	}
	var input, expected []byte
	for i := range c.lineCount {
		input = fmt.Appendf(input, "%07d%s\n", i, strings.Repeat(" ", 2*i/c.lineCount*c.paddingSize))
		for j := range c.countKeys(i) {
			expected = append(appendKey(expected, i, j), "\t1\n"...)
		}
	}
	disk := storagetest.New(512)
	disk.Put("/in", input)
	mapper := mr.MapFunc(func(context *countContext, _ int64, line []byte) error {
		recordCount.Add(1)
		lineIndex, err := strconv.Atoi(string(bytes.TrimSpace(line)))
		for j := range c.countKeys(lineIndex) {
			context.Emit(appendKey(nil, lineIndex, j), 1)
		}
		return err
	})
	return countJob{
		Input: mr.TextInput{}, Mapper: mapper, Reducer: mr.SumReducer[[]byte, int64](),
		Parts: totalOrderPartitionCount, Partitioner: mr.TotalOrder[[]byte, int64]{},
		Options: sortengine.Options{Storage: disk, Memory: 1 << 20, Parallel: 2, Force: true},
	}, disk, string(expected)
}

func runAndReadPartitions(t *testing.T, job countJob, disk *storagetest.FS) (partitions []string) {
	t.Helper()
	if _, err := job.Run(t.Context(), "/out", "/in"); err != nil {
		t.Fatal(err)
	}
	contents := disk.Contents()
	for i := range job.Parts {
		partitions = append(partitions, contents[fmt.Sprintf("/out/part-r-%05d", i)])
	}
	return partitions
}

func TestTotalOrderBalancesSortedInput(t *testing.T) {
	for name, c := range map[string]sortedInputCase{
		"one key per record":    {lineCount: 150_000, countKeys: func(int) int { return 1 }},
		"unequal record sizes":  {lineCount: 100_000, countKeys: func(int) int { return 1 }, paddingSize: 40},
		"few keys per record":   {lineCount: 100_000, countKeys: func(i int) int { return max(0, 1-i%500) }},
		"many keys per record":  {lineCount: 7, countKeys: func(int) int { return 25_000 }},
		"increasing key counts": {lineCount: 600, countKeys: func(i int) int { return i }},
	} {
		t.Run(name, func(t *testing.T) {
			var recordCount atomic.Int64
			job, disk, expected := c.newJob(&recordCount)
			partitions := runAndReadPartitions(t, job, disk)
			if strings.Join(partitions, "") != expected || recordCount.Load() != int64(c.lineCount) {
				t.Fatalf("unexpected output, or %d mapper calls for %d lines", recordCount.Load(), c.lineCount)
			}
			for i, partition := range partitions {
				ratio := float64(len(partition)*len(partitions)) / float64(len(expected))
				if ratio < 0.96 || ratio > 1.04 {
					t.Errorf("partition %d has %.3f times the mean size", i, ratio)
				}
			}
			job.Options.Memory = 16 << 20
			job.Options.Parallel = 7
			if !slices.Equal(runAndReadPartitions(t, job, disk), partitions) {
				t.Error("the partitions depend on Options.Memory or Options.Parallel")
			}
		})
	}
}

func TestTotalOrderWithoutKeysWritesEmptyPartitions(t *testing.T) {
	job, disk, _ := sortedInputCase{lineCount: 100, countKeys: func(int) int { return 0 }}.newJob(new(atomic.Int64))
	partitions := runAndReadPartitions(t, job, disk)
	if strings.Join(partitions, "") != "" || len(disk.Contents()) != 1+job.Parts+1 {
		t.Errorf("got the files %q", disk.Contents())
	}
}

func TestTotalOrderUsesExplicitSampler(t *testing.T) {
	c := sortedInputCase{lineCount: 1000, countKeys: func(int) int { return 1 }}
	job, disk, expected := c.newJob(new(atomic.Int64))
	job.Partitioner = &mr.TotalOrder[[]byte, int64]{Sampler: sampler.Split{Keys: 8, MaxSplits: 1}}
	partitions := runAndReadPartitions(t, job, disk)
	if strings.Join(partitions, "") != expected || strings.Count(strings.Join(partitions[:3], ""), "\n") != 6 {
		t.Errorf("the split points are not quantiles of the first 8 keys: %q", partitions[:3])
	}
	failure := errors.New("failure")
	job.Mapper = mr.MapFunc(func(*countContext, int64, []byte) error { return failure })
	if _, err := job.Run(t.Context(), "/out", "/in"); !errors.Is(err, failure) {
		t.Errorf("got %v, expected the mapper's error", err)
	}
}

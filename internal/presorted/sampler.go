package presorted

import (
	"bytes"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/record"
)

const (
	// A sample has sampleUnits times the alignment, 16 KiB on a disk, or for long records up to maxSampleUnits.
	sampleUnits, maxSampleUnits = 4, 32
	// minSampleRecords make it unlikely that samples of unordered records do not overlap.
	minSampleRecords = 4
)

// A sampler finds the range of the keys at the start of chunks. It belongs to one goroutine.
type sampler struct {
	config  *Config
	maxSize int
	buffer  []byte
	batch   *dataflow.Batch

	keys        keyRange
	recordCount int
}

func newSampler(config *Config, chunkSize int) *sampler {
	alignment := config.Budget.Alignment
	s := &sampler{
		config:  config,
		maxSize: min(chunkSize/2, maxSampleUnits*alignment),
		buffer:  make([]byte, sampleUnits*alignment),
	}
	s.batch = dataflow.NewBatch(config.Operations.Layout, make([]byte, sampleUnits*alignment), s.addKeys)
	return s
}

// sampleStart moves the start of c to a probable record boundary, and sets its
// keyRange to that of the first records. If it finds no valid ones, it leaves c unchanged.
func (s *sampler) sampleStart(c *chunk) error {
	for {
		records, err := s.config.Source.ReadRecordsNear(c.Input, c.Start, s.buffer)
		if err != nil {
			return err
		}
		isValid := s.addRecords(records) == nil
		if s.recordCount < minSampleRecords && 2*len(s.buffer) <= s.maxSize {
			s.buffer = make([]byte, 2*len(s.buffer))
			continue
		}
		if isValid && s.recordCount > 0 {
			c.Start = records.Offset
			c.keyRange = s.keys
		}
		return nil
	}
}

func (s *sampler) addRecords(records record.Split) (err error) {
	s.recordCount = 0
	if s.config.Operations.Layout.Kind == kernel.Framed {
		err = s.config.Source.Format.Encode(s.batch.ForFormat(), records)
	} else {
		err = s.batch.AddInPlace(records.Data, 0, len(records.Data))
	}
	_ = s.batch.Flush() // addKeys cannot fail
	return err
}

func (s *sampler) addKeys(data []byte, entries, _ []kernel.Entry) error {
	layout := &s.config.Operations.Layout
	minKey := s.keys.min
	maxKey := s.keys.max
	for _, entry := range entries {
		key := layout.Key(entry.Bytes(data))
		if s.recordCount == 0 || bytes.Compare(key, minKey) < 0 {
			minKey = key
		}
		if s.recordCount == 0 || bytes.Compare(key, maxKey) > 0 {
			maxKey = key
		}
		s.recordCount++
	}
	s.keys = newKeyRange(minKey, maxKey)
	return nil
}

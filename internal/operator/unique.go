package operator

import (
	"context"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
)

// dropDuplicates keeps the records whose entries are not marked as duplicates.
func (c *Config) dropDuplicates(records kernel.Records) kernel.Records {
	entries := records.Entries
	keptCount := 0
	for i, entry := range entries {
		if !entry.IsDuplicate() {
			entries[keptCount], entries[i] = entry, entries[keptCount]
			keptCount++
		}
	}
	return c.dropFrom(records, keptCount)
}

// dropFrom keeps the first keptCount records, and counts the others as dropped.
func (c *Config) dropFrom(records kernel.Records, keptCount int) kernel.Records {
	entries := records.Entries
	c.Counters.Dropped.Count.Add(int64(len(entries) - keptCount))
	if c.IsVerified {
		c.Counters.Dropped.AddHashes(&c.Layout, kernel.Records{Data: records.Data, Entries: entries[keptCount:]})
	}
	return kernel.Records{Data: records.Data, Entries: entries[:keptCount]}
}

// uniqueOperator passes the first record of each key to the next operator.
type uniqueOperator struct {
	config *Config
	next   dataflow.Operator
}

func (o uniqueOperator) Properties() dataflow.Properties {
	properties := o.next.Properties()
	properties.PreservesSize = false
	return properties
}

func (o uniqueOperator) ProcessRange(
	ctx context.Context, partition int, input dataflow.SortedStream, dst dataflow.PartitionWriter,
) error {
	return o.next.ProcessRange(ctx, partition, filteredStream{input, o.config.dropDuplicates}, dst)
}

// A filteredStream has the records of input that filter keeps.
type filteredStream struct {
	input  dataflow.SortedStream
	filter func(kernel.Records) kernel.Records
}

func (s filteredStream) ReadBatch(ctx context.Context) (kernel.Records, error) {
	for {
		records, err := s.input.ReadBatch(ctx)
		if err != nil {
			return kernel.Records{}, err
		}
		if records = s.filter(records); len(records.Entries) > 0 {
			return records, nil
		}
	}
}

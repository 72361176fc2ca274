package overlay

import (
	"bytes"
	"sync"

	"github.com/terasort/terasort/internal/kernel"
)

const (
	// quantileCount is such that neighbouring quantiles are leadFraction apart.
	quantileCount   = int(1 / leadFraction)
	maxQuantileSize = 128
)

// A distribution is the quantiles of the keys of the first run.
type distribution struct {
	once      sync.Once
	quantiles [quantileCount][]byte
}

// IsTypical reports whether sorted records are distributed as those of the first call were,
// without a frequent key. The merge reads such runs at the same relative rate. It would
// reach the slots of others too early, and have to copy their extents.
func (o *Overlay) IsTypical(layout *kernel.Layout, records kernel.Records) bool {
	findQuantile := func(i int) []byte {
		key := layout.Key(records.Entries[i*len(records.Entries)/quantileCount].Bytes(records.Data))
		return key[:min(len(key), maxQuantileSize)]
	}
	d := &o.distribution
	d.once.Do(func() {
		for i := range d.quantiles {
			d.quantiles[i] = bytes.Clone(findQuantile(i))
		}
	})
	outlierCount := 0
	for i := 1; i+1 < quantileCount; i++ {
		key := findQuantile(i)
		if bytes.Compare(key, d.quantiles[i-1]) <= 0 || bytes.Compare(key, d.quantiles[i+1]) >= 0 {
			outlierCount++
		}
	}
	return outlierCount <= quantileCount/8
}

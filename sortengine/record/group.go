package record

import (
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format/lines"
)

// A Grouper is a Format whose keys start with the key of a group. The built-in
// formats implement it, for their field GroupBy. Split points, in the form that
// a KeyNamer gives them, must not divide a group.
type Grouper interface {
	Format
	// HasGroupKeys reports whether a group can have records with different keys.
	HasGroupKeys() bool
	// NewGroupKeyLength is called on the prepared format. It returns nil if a group is
	// the records with one key. Otherwise, the result returns the length of the group key
	// that key starts with, or len(key) if key ends first. It is called concurrently.
	// No group key may be a prefix of another.
	NewGroupKeyLength() func(key []byte) int
}

// Groups is set by Prepare, which moves GroupBy to the start of Keys.
type Groups struct {
	// GroupKeyCount is how many of the Keys identify a group.
	GroupKeyCount int `json:"GroupKeyCount,omitzero"`
}

// mergeKeys moves groupBy to the start of keys. A count has one record per group, which nothing could order.
func (g *Groups) mergeKeys[Key any](groupBy, keys *[]Key, isCount bool) error {
	switch {
	case g.GroupKeyCount < 0 || g.GroupKeyCount > len(*keys):
		return fault.New(fault.ErrOptions, "invalid GroupKeyCount %d: set GroupBy instead", g.GroupKeyCount)
	case len(*groupBy) == 0:
		return nil
	case isCount && len(*keys) > 0:
		return fault.New(fault.ErrOptions, "--count with --group-by cannot be combined with -k: "+
			"it writes one record per group")
	}
	g.GroupKeyCount += len(*groupBy)
	*keys = slices.Concat(*groupBy, *keys)
	*groupBy = nil
	return nil
}

// groupByAllKeys makes the keys of a table that has no GroupBy identify its groups, so that their nulls are equal.
func (g *Groups) groupByAllKeys(job *Job, keyCount int) {
	if job.Groups && !job.Unique && g.GroupKeyCount == 0 {
		g.GroupKeyCount = keyCount
	}
}

// HasGroupKeys implements Grouper.
func (c CSV) HasGroupKeys() bool { return len(c.GroupBy)+c.GroupKeyCount > 0 }

// HasGroupKeys implements Grouper.
func (j JSONL) HasGroupKeys() bool { return len(j.GroupBy)+j.GroupKeyCount > 0 }

// HasGroupKeys implements Grouper.
func (l Lines) HasGroupKeys() bool { return len(l.GroupBy)+l.GroupKeyCount > 0 }

// HasGroupKeys implements Grouper.
func (f Fixed) HasGroupKeys() bool { return len(f.GroupBy)+f.GroupKeyCount > 0 }

// NewGroupKeyLength implements Grouper.
func (c CSV) NewGroupKeyLength() func(key []byte) int {
	if !c.HasGroupKeys() {
		return nil
	}
	return new(c.toInternal()).FindGroupKeyLength
}

// NewGroupKeyLength implements Grouper.
func (j JSONL) NewGroupKeyLength() func(key []byte) int {
	if !j.HasGroupKeys() {
		return nil
	}
	return new(j.toInternal()).FindGroupKeyLength
}

// NewGroupKeyLength implements Grouper.
func (l Lines) NewGroupKeyLength() func(key []byte) int {
	if l.tieRule().IsLineItsKey() {
		return nil
	}
	return new(lines.NewEncoder(l.toInternal())).FindGroupKeyLength
}

// NewGroupKeyLength implements Grouper.
func (f Fixed) NewGroupKeyLength() func(key []byte) int {
	if !f.HasGroupKeys() {
		return nil
	}
	length := 0
	for _, field := range f.Keys[:f.GroupKeyCount] {
		length += field.computeKeyLength()
	}
	return func(key []byte) int { return min(length, len(key)) }
}

package cli

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/terasort/terasort/internal/budget"
)

const (
	minMemoryLimit  = 64 << 20
	overheadDivisor = 128
	// RequestOverhead is the memory that the S3 client adds to the process.
	RequestOverhead = 14 << 20
)

// processOverhead covers the program's code, the Go runtime, its garbage, and
// the state that the runtime allocates per core before GOMAXPROCS can be lowered.
var processOverhead = 21<<20 + int64(min(coreCount, 384))*(32<<10)

var measureMachine = sync.OnceValue(budget.MeasureMachine)

// ComputeBufferMemory returns how much of a limit on the whole process is left for the
// engine's buffers.
func ComputeBufferMemory(limit int64) int64 { return limit - processOverhead - limit/overheadDivisor }

// computeLimit is the inverse of ComputeBufferMemory.
func computeLimit(buffers int64) int64 {
	return (buffers + processOverhead) / (overheadDivisor - 1) * overheadDivisor
}

// splitNumber returns the number that s starts with, and the rest.
func splitNumber(s string) (n *big.Rat, unit string, ok bool) {
	groups := regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-zA-Z%]*)$`).FindStringSubmatch(s)
	if groups == nil {
		return nil, "", false
	}
	n, ok = new(big.Rat).SetString(groups[1])
	return n, groups[2], ok
}

// ParseMemory parses a memory limit in GNU sort's syntax, or with a unit such
// as MiB or GB. An empty string selects the default.
func ParseMemory(s string) (int64, error) {
	if s == "" {
		return max(minMemoryLimit, measureMachine().DefaultLimit()), nil
	}
	n, unit, ok := splitNumber(s)
	var scale uint64
	switch {
	case !ok:
	case unit == "%":
		scale = uint64(measureMachine().Usable() / 100)
	case unit == "":
		scale = 1 << 10
	default:
		scale = parseUnit(unit)
	}
	if scale == 0 {
		return 0, fmt.Errorf("invalid --memory value %q: expected a size such as 2G, 512MiB or 25%%", s)
	}
	size, _ := n.Float64()
	return int64(min(max(size*float64(scale), minMemoryLimit), 1<<56)), nil
}

// parseUnit returns the bytes in a unit, or 0. A single letter is a power of 1,024, as in GNU sort.
func parseUnit(unit string) uint64 {
	if len(unit) == 1 && !strings.EqualFold(unit, "b") {
		unit += "iB"
	}
	size, _ := humanize.ParseBytes("1" + unit)
	return size
}

// ParseFileSize parses a positive number of bytes, with any unit of ParseMemory.
func ParseFileSize(s string) (int64, error) {
	if n, unit, ok := splitNumber(s); ok {
		count, _ := n.Float64()
		if size := int64(min(count*float64(parseUnit(unit)), 1<<60)); size > 0 {
			return size, nil
		}
	}
	return 0, errors.New("expected a size such as 128MiB, 1G or 500000")
}

// ParseCount parses a number of records, or their total size, and returns the number.
func ParseCount(s string, recordSize int64) (int64, error) {
	n, unit, ok := splitNumber(s)
	scale, isCount := map[string]uint64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}[unit]
	switch {
	case ok && !isCount && len(unit) == 1 && strings.Contains("KMGBTPgp", unit):
		number := s[:len(s)-1]
		prefix := strings.ToUpper(strings.Replace(unit, "B", "G", 1))
		return 0, fmt.Errorf("invalid COUNT %q: the unit is ambiguous; write %s%sB for a size, "+
			"or a record count such as 10m (million) or 1b (billion)", s, number, prefix)
	case ok && !isCount:
		scale, _ = humanize.ParseBytes("1" + unit)
	}
	if !ok || scale == 0 {
		return 0, fmt.Errorf("invalid COUNT %q: expected a record count such as 1000, 10m or 1b, "+
			"or a size such as 10GB, before OUT", s)
	}
	n.Mul(n, new(big.Rat).SetUint64(scale))
	if isCount && !n.IsInt() {
		return 0, fmt.Errorf("invalid COUNT %q: expected a whole number of records", s)
	} else if !isCount {
		n.Quo(n, big.NewRat(recordSize, 1))
	}
	count := new(big.Int).Quo(n.Num(), n.Denom())
	if !count.IsInt64() || count.Int64() > math.MaxInt64/recordSize {
		return 0, fmt.Errorf("invalid COUNT %q: exceeds the maximum size of 9 EB", s)
	}
	return count.Int64(), nil
}

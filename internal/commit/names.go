package commit

import (
	"fmt"
	"regexp"
	"sync"

	"github.com/terasort/terasort/internal/storage"
)

// File names in an output directory.
const (
	Success    = "_SUCCESS"
	Partitions = "_partition.lst"

	// Where a directory cannot be exchanged atomically, the finished output is
	// moved into it as incomingName, and renamed to arrivingName once the old
	// files are deleted. Either name tells a later job where to resume.
	incomingName = "_terasort-incoming"
	arrivingName = "_terasort-arriving"
)

// MaxPartitions is the largest partition count whose file names sort in numeric order.
const MaxPartitions = 100_000

// PartName returns the file name of a partition of a map ('m') or reduce ('r') stage.
func PartName(stage rune, partition int) string { return fmt.Sprintf("part-%c-%05d", stage, partition) }

// jobFilePattern matches the relative paths of the files that a job writes, and Hadoop's checksum files for them.
var jobFilePattern = sync.OnceValue(func() *regexp.Regexp {
	const name = `(part-([mr]-)?\d{5}(\.(csv|tsv|jsonl|parquet|txt|dat))?(\.(gz|zst|xz|bz2|lz4))?|` +
		`_SUCCESS|_partition\.lst)`
	return regexp.MustCompile(`^([^/=]+=[^/]*/)*(` + name + `|\.` + name + `\.crc)$`)
})

func isJobFile(entry storage.Info) bool {
	return !entry.Mode.IsDir() && jobFilePattern().MatchString(entry.Name)
}

func isSwapMarker(entry storage.Info) bool {
	return entry.Name == incomingName || entry.Name == arrivingName
}

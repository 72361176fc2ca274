//go:build linux

package main

import (
	"context"
	"fmt"
)

// A peer is an optional external program: another sorter, or a server or cgroup that a case needs.
type peer struct {
	// prepareCommand builds the peer if necessary and prints its version. It fails if the peer is missing.
	prepareCommand string
	requirement    string
	// startServers, if set, is called after prepareCommand.
	startServers func(*suite, context.Context) error

	isChecked, isAvailable bool
}

// listPeers returns the peers. Their drivers are built from sourceDirectory into $PEERS, unless they are up to date.
func listPeers(sourceDirectory string) map[string]peer {
	const (
		buildDuckDB     = `CGO_ENABLED=1 go build -C "$SOURCE/duckdb" -o "$PEERS/" .; duckdb`
		buildClickHouse = `cp "$SOURCE"/clickhouse/* "$PEERS"; cd "$PEERS"
			npm install --engine-strict --ignore-scripts --no-audit --no-fund --no-package-lock >&2
			node clickhouse.js "SELECT version()"`
		buildSTXXL = `program=$PEERS/stxxl%d
			if ! cmp -s "$SOURCE/stxxl.cpp" "$program.cpp"; then
				g++ -O3 -march=native -fopenmp -w -DRECORD=%[1]d "$SOURCE/stxxl.cpp" -lstxxl -o "$program"
				cp "$SOURCE/stxxl.cpp" "$program.cpp"
			fi
			echo "disk=$PWD/stxxl.tmp,0,syscall unlink direct=on" >.stxxl; echo built`
	)
	peers := map[string]peer{
		"sort": {
			prepareCommand: "sort --version | grep GNU.coreutils",
			requirement:    "GNU coreutils; conda-forge's coreutils is current",
		},
		"duckdb":     {prepareCommand: buildDuckDB, requirement: "g++, and network access for go build"},
		"clickhouse": {prepareCommand: buildClickHouse, requirement: "Node.js 26, and network access for npm"},
		"polars": {
			prepareCommand: `test -d "$PEERS/polars" ||
					micromamba create -y -q -p "$PEERS/polars" -c conda-forge polars >&2
				"$PEERS/polars/bin/python" -c 'import polars; print(polars.__version__)'`,
			requirement: "micromamba, and network access to conda-forge",
		},
		"spark": {
			prepareCommand: `cp "$SOURCE/orderby.py" "$PEERS"
				cat "$SPARK_HOME/RELEASE" 2>/dev/null || ls "$SPARK_HOME/jars" | grep spark-core`,
			requirement:  "SPARK_HOME, such as that of conda-forge's pyspark",
			startServers: (*suite).startSpark,
		},
		"weed": {
			prepareCommand: "weed version | grep version",
			requirement:    "conda-forge's seaweedfs",
			startServers:   (*suite).startS3,
		},
		"cgroup": {
			prepareCommand: "uname -sr",
			requirement:    "root, a block device under -dir, and the blkio or io controller",
			startServers:   (*suite).createThrottledCgroup,
		},
		"extsort": {
			prepareCommand: `go build -C "$SOURCE/extsort" -o "$PEERS/" .; echo built`,
			requirement:    "network access for go build",
		},
	}
	for _, recordSize := range []int{8, 16, 100, 1000} {
		peers[fmt.Sprint("stxxl", recordSize)] = peer{
			prepareCommand: fmt.Sprintf(buildSTXXL, recordSize),
			requirement:    "Debian's libstxxl-dev and g++",
		}
	}
	for name, p := range peers {
		p.prepareCommand = fmt.Sprintf(`SOURCE=%q; mkdir -p "$PEERS"; %s`, sourceDirectory, p.prepareCommand)
		peers[name] = p
	}
	return peers
}

// preparePeer reports whether the named peer is available, or true for an empty name.
// The first call for a peer builds or starts it, and prints its version or requirement.
func (s *suite) preparePeer(ctx context.Context, name string) bool {
	if name == "" {
		return true
	}
	p := s.peers[name]
	if s.skipPeers && p.startServers == nil {
		return false
	}
	if p.isChecked {
		return p.isAvailable
	}
	version, err := s.newShellCommand(ctx, p.prepareCommand, dataset{}).Output()
	if err == nil && p.startServers != nil {
		if err = p.startServers(s, ctx); err != nil {
			fmt.Println(err)
		}
	}
	p.isChecked = true
	p.isAvailable = err == nil
	s.peers[name] = p
	if p.isAvailable {
		fmt.Printf("peer %s: %s", name, version)
	} else {
		fmt.Printf("peer %s is unavailable and skipped; it requires %s\n", name, p.requirement)
	}
	return p.isAvailable
}

// newSTXXL returns STXXL's sorter with a limit of memory MiB.
func newSTXXL(data dataset, memory, recordSize int) implementation {
	program := fmt.Sprint("stxxl", recordSize)
	return implementation{
		name: stxxlName, peer: program, data: data, isReference: true,
		command: fmt.Sprintf("%s $IN out %d", program, memory),
		check:   formatRecordCheck(fmt.Sprint("--record-size ", recordSize)),
	}
}

func newGNUSort(data dataset, command, check string) implementation {
	return implementation{
		name: gnuSortName, peer: "sort", data: data, command: command, check: check, isReference: true,
	}
}

// minSQLMemory is the limit in MiB below which DuckDB and ClickHouse fail.
const minSQLMemory = 256

// newDuckDB writes the rows of query, in which $IN is the input, with a limit of memory MiB.
func newDuckDB(data dataset, memory int, query, copyOptions, check string) implementation {
	const template = `duckdb "SET threads=$(nproc); SET memory_limit='%dMiB'; SET preserve_insertion_order=false; ` +
		`SET temp_directory='duck'; COPY (%s) TO 'out' (%s)"`
	return implementation{
		name: duckDBName, peer: "duckdb", data: data, check: check, isReference: true,
		command: fmt.Sprintf(template, memory, query, copyOptions),
	}
}

// formatDuckDBSource returns a table expression that reads $IN as tab-separated columns without quoting.
func formatDuckDBSource(columns string) string {
	const options = `delim='\t', quote='', escape='', header=false, auto_detect=false`
	return "read_csv('$IN', columns={" + columns + "}, " + options + ")"
}

const duckDBTextOptions = `FORMAT csv, HEADER false, QUOTE '', DELIMITER '\t'`

var duckDBLineQuery = "SELECT line FROM " + formatDuckDBSource("'line':'VARCHAR'") + " ORDER BY line"

const clickHouseLineQuery = "SELECT line FROM file('$IN', LineAsString) ORDER BY line"

// newClickHouse writes the rows of query, in which $IN is the input, with a limit of memory MiB.
// It spills at a quarter of the limit. Its merge takes about 10 MiB for each spill
// even with small blocks, so the limit at which it fails grows with the input.
func newClickHouse(data dataset, memory int, query, format, check string) implementation {
	const template = `node "$PEERS/clickhouse.js" "%s INTO OUTFILE 'out' FORMAT %s SETTINGS max_threads=$(nproc), ` +
		`max_memory_usage='%dMi', max_block_size=16384, max_bytes_before_external_sort='%dMi', ` +
		`max_bytes_ratio_before_external_sort=0, min_external_sort_block_bytes=0, ` +
		`prefer_external_sort_block_bytes='1Mi', output_format_decimal_trailing_zeros=1"`
	hardLimit := max(memory, 512, int(data.size>>20)/5)
	return implementation{
		name: clickHouseName, peer: "clickhouse", data: data, check: check, isReference: true,
		command: fmt.Sprintf(template, query, format, hardLimit, memory/4),
	}
}

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/cli"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/sortengine/partition"
	"github.com/terasort/terasort/sortengine/record"
)

// readAuxiliaryFiles reads the files of --order-from, --files0-from and
// --random-source, and returns the input paths.
func (l *linesFlags) readAuxiliaryFiles(paths []string) (_ []string, err error) {
	l.auxiliaryPaths = []string{l.fileListPath, l.randomSourcePath}
	for _, spec := range l.orderSpecs {
		if err := l.addRankedKey(spec); err != nil {
			return nil, fmt.Errorf("invalid --order-from value %q: %w", spec, err)
		}
	}
	if l.fileListPath != "" {
		if len(paths) > 0 {
			return nil, fmt.Errorf("--files0-from cannot be combined with FILE argument %q", paths[0])
		}
		if paths, err = l.readInputPaths(); err != nil {
			return nil, err
		}
		l.hasLiteralPaths = true
	}
	isRandom := l.format.Ordering&record.Random != 0 ||
		slices.ContainsFunc(slices.Concat(l.format.GroupBy, l.format.Keys), func(k record.LineKey) bool {
			return k.Ordering&record.Random != 0
		})
	if l.randomSourcePath != "" && isRandom {
		l.format.Seed, err = readSeed(l.randomSourcePath)
	}
	return paths, err
}

// addRankedKey assigns the ranks from spec, FIELD:FILE, to the key on FIELD.
// If there is no such key, it inserts one as the first key.
func (l *linesFlags) addRankedKey(spec string) error {
	number, path, _ := strings.Cut(spec, ":")
	field, err := strconv.Atoi(number)
	if err != nil || field < 1 || path == "" {
		return errors.New("expected FIELD:FILE, such as 1:genome.fa.fai")
	}
	l.auxiliaryPaths = append(l.auxiliaryPaths, path)
	ranks, err := l.readRanks(path)
	if err != nil {
		return err
	}
	startsAtField := func(k record.LineKey) bool { return k.SkipFields == field-1 }
	keys := &l.format.Keys
	if slices.ContainsFunc(l.format.GroupBy, startsAtField) {
		keys = &l.format.GroupBy
	}
	i := slices.IndexFunc(*keys, startsAtField)
	if i < 0 {
		*keys = slices.Insert(*keys, 0, record.LineKey{SkipFields: field - 1})
		i = 0
	}
	key := &(*keys)[i]
	if key.EndField != field && key.EndField != 0 {
		return fmt.Errorf("the key on field %d must end at that field; use -k%[1]d,%[1]d", field)
	}
	if len(ranks) == 0 {
		return errors.New("the file is empty")
	}
	key.EndField = field
	key.Ranks = ranks
	return nil
}

// readRanks maps each value in the first column of a file to its position.
// The map counts against the memory limit.
func (l *linesFlags) readRanks(path string) (map[string]uint32, error) {
	const mapEntrySize = 64
	limit, err := cli.ParseMemory(l.memory)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	separators := "\t "
	if l.format.Separator != nil { // a value may then contain spaces
		separators = "\t" + string(l.format.Separator)
	}
	ranks := map[string]uint32{}
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, int(min(limit/16, math.MaxInt32)))
	for lines.Scan() {
		if bytes.IndexByte(lines.Bytes(), 0) >= 0 {
			return nil, errors.New("the file contains a NUL byte; expected UTF-8 text")
		}
		for line := range strings.SplitSeq(strings.TrimPrefix(lines.Text(), "\uFEFF"), "\r") {
			name := strings.TrimLeft(line, " \t")
			name = name[:strings.IndexAny(name+"\t", separators)]
			if _, listed := ranks[name]; listed || name == "" {
				continue
			}
			ranks[strings.Clone(name)] = uint32(len(ranks))
			l.auxiliaryBytes += 2 * int64(len(name)+mapEntrySize) // garbage may double the heap
			if l.auxiliaryBytes > limit/4 {
				return nil, errRanksTooLarge
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, errRanksTooLarge
	}
	return ranks, lines.Err()
}

var errRanksTooLarge = fault.New(fault.ErrMemory, "the list is too large for the memory limit")

// readInputPaths reads the list that --files0-from names. It stops at a list
// whose inputs the engine would not have the memory to track.
func (l *linesFlags) readInputPaths() (paths []string, _ error) {
	limit, err := cli.ParseMemory(l.memory)
	if err != nil {
		return nil, err
	}
	if err := cli.CheckStandardStreams([]string{l.fileListPath}); err != nil {
		return nil, err
	}
	list := os.Stdin
	if l.fileListPath != "-" {
		if list, err = os.Open(l.fileListPath); err != nil {
			return nil, err
		}
		defer list.Close()
	}
	var heapSize int64
	for r := bufio.NewReaderSize(list, 64<<10); ; {
		entry, err := r.ReadSlice(0)
		path := string(bytes.TrimSuffix(entry, []byte{0}))
		heapSize += source.EstimateInputHeap(path)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return nil, fmt.Errorf("invalid --files0-from value %q: a path is longer than 64 KiB; "+
				"terminate each path with NUL", l.fileListPath)
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case len(entry) == 0 && len(paths) > 0:
			return paths, nil
		case path == "" || path == "-":
			return nil, fmt.Errorf(`invalid --files0-from value %q: path %d is empty or "-"`,
				l.fileListPath, len(paths)+1)
		case heapSize > cli.ComputeBufferMemory(limit):
			return nil, fault.New(fault.ErrMemory,
				"--files0-from %q lists too many inputs for the memory limit", l.fileListPath)
		}
		paths = append(paths, path)
	}
}

// checkLiteralPaths fails for a missing file whose name the engine would expand as a pattern.
func checkLiteralPaths(fsys storage.FS, paths []string) error {
	for _, path := range paths {
		if !source.IsPattern(path) {
			continue
		}
		if _, err := fsys.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

// readSplitPoints reads the file that --splits names.
func (s *sortFlags) readSplitPoints() ([][]byte, error) {
	content, err := storage.ReadFileUpTo(s.fs, s.splitsPath, s.opts.Memory/8)
	if errors.Is(err, storage.ErrTooLarge) {
		return nil, fault.New(fault.ErrMemory, "--splits %q is too large for the memory limit", s.splitsPath)
	}
	if err != nil {
		return nil, err
	}
	points, err := partition.Parse(s.splitsPath, content)
	if err != nil {
		return nil, fmt.Errorf("invalid --splits value %q: %w", s.splitsPath, err)
	}
	return points, nil
}

func readSeed(path string) (uint64, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	var seed [16]byte
	if _, err := io.ReadFull(f, seed[:]); err != nil {
		return 0, fmt.Errorf("invalid --random-source value %q: expected at least 16 bytes: %w", path, err)
	}
	return xxhash.Sum64(seed[:]) | 1, nil
}

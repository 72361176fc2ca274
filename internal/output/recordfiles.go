package output

import (
	"io"
	"math"
	"sort"

	"github.com/terasort/terasort/internal/codec"
)

const (
	// minPendingSize is how many bytes are collected before their records are found.
	minPendingSize = 64 << 10
	// No codec adds more than 1/expansionDivisor and maxStreamOverhead bytes to a stream.
	expansionDivisor  = 64
	maxStreamOverhead = 640
	// A converted file is complete once less than 1/minCapacityDivisor of its maximum size is left.
	minCapacityDivisor = 32
)

// A recordDivider writes records to the files of a Layout, each with the header.
//
// The size of converted records is unknown until their stream ends. So a file is several streams,
// each of as many records as fit the remaining size even if they do not compress.
type recordDivider struct {
	*Layout
	files *fileSequence
	// pending starts with a record, and is divided once it has threshold bytes.
	pending   []byte
	threshold int
	ends      []int

	// stream is nil before the first file. It may take capacity more bytes.
	stream   *convertingWriter
	capacity int64
	// size counts all bytes before conversion.
	size int64
}

func (d *recordDivider) writeFiles(fill func(io.Writer) error) error {
	if err := fill(d); err != nil {
		return err
	}
	if err := d.writeRecords(d.pending); err != nil {
		return err
	}
	if d.stream == nil && !d.HasSubdirectories {
		if err := d.startFile(""); err != nil {
			return err
		}
	}
	return d.closeStream()
}

func (d *recordDivider) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		size := min(len(rest), max(minPendingSize, d.threshold)-len(d.pending))
		d.pending = append(d.pending, rest[:size]...)
		if rest = rest[size:]; len(rest) == 0 {
			break
		}
		size = d.Format.Cut(d.pending)
		if err := d.writeRecords(d.pending[:size]); err != nil {
			return 0, err
		}
		d.pending = d.pending[:copy(d.pending, d.pending[size:])]
		d.threshold = 2 * len(d.pending)
	}
	return len(p), nil
}

func (d *recordDivider) writeRecords(data []byte) error {
	// ends has the offset after each record, and before those 0.
	d.ends = append(d.ends[:0], 0)
	for end := 0; end < len(data); d.ends = append(d.ends, end) {
		size := d.Format.Next(data[end:])
		if end += size; size == 0 {
			end = len(data)
		}
	}
	for ends := d.ends; len(ends) > 1; {
		directory, count, err := d.findDirectoryRun(data, ends)
		if err == nil {
			err = d.writeToDirectory(directory, data, ends[:count+1])
		}
		if err != nil {
			return err
		}
		ends = ends[count:]
	}
	return nil
}

// findDirectoryRun returns the directory of the first record, and how many records share it.
func (d *recordDivider) findDirectoryRun(data []byte, ends []int) (directory string, count int, err error) {
	recordCount := len(ends) - 1
	if !d.HasSubdirectories {
		return "", recordCount, nil
	}
	if directory, err = d.FindDirectory(data[ends[0]:ends[1]]); err != nil {
		return "", 0, err
	}
	isElsewhere := func(i int) bool {
		other, err := d.FindDirectory(data[ends[i]:ends[i+1]])
		return err != nil || other != directory
	}
	limit := 1
	for limit < recordCount && !isElsewhere(limit) {
		count = limit
		limit *= 2
	}
	count++
	count += sort.Search(min(limit, recordCount)-count, func(i int) bool { return isElsewhere(count + i) })
	return directory, count, nil
}

func (d *recordDivider) writeToDirectory(directory string, data []byte, ends []int) error {
	for len(ends) > 1 {
		if err := d.reserve(directory, int64(ends[1]-ends[0])); err != nil {
			return err
		}
		exceedsCapacity := func(i int) bool { return int64(ends[i]-ends[0]) > d.capacity }
		count := max(1, sort.Search(len(ends), exceedsCapacity)-1)
		if err := d.write(data[ends[0]:ends[count]]); err != nil {
			return err
		}
		ends = ends[count:]
	}
	return nil
}

func (d *recordDivider) write(data []byte) error {
	d.capacity -= int64(len(data))
	d.size += int64(len(data))
	_, err := d.stream.Write(data)
	return err
}

// reserve prepares the stream for a record of size bytes.
func (d *recordDivider) reserve(directory string, size int64) error {
	isSameDirectory := d.stream != nil && directory == d.files.directory
	if isSameDirectory && size <= d.capacity {
		return nil
	}
	if err := d.closeStream(); err != nil {
		return err
	}
	if isSameDirectory && d.computeCapacity() >= max(size, d.MaxFileSize/minCapacityDivisor) {
		return d.startStream()
	}
	return d.startFile(directory)
}

func (d *recordDivider) startFile(directory string) error {
	if _, err := d.files.startFile(directory); err != nil {
		return err
	}
	if err := d.startStream(); err != nil {
		return err
	}
	return d.write(d.files.writer.config.Header)
}

func (d *recordDivider) startStream() (err error) {
	d.capacity = d.computeCapacity()
	d.stream, err = d.files.writer.newConvertingWriter(d.files.current)
	return err
}

func (d *recordDivider) closeStream() error {
	if d.stream == nil {
		return nil
	}
	return d.stream.close()
}

// computeCapacity returns how many bytes a new stream in the current file may take.
func (d *recordDivider) computeCapacity() int64 {
	if d.MaxFileSize == 0 {
		return math.MaxInt64
	}
	config := &d.files.writer.config
	capacity := d.MaxFileSize - d.files.current.Size
	if config.Compression != codec.None {
		capacity -= capacity/expansionDivisor + maxStreamOverhead
	}
	if config.Encoding != "" {
		capacity /= 2 // no character is more than twice as long as in UTF-8
	}
	return capacity
}

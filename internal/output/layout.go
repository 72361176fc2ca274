package output

import (
	"fmt"
	"io"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/sortengine/record"
)

// A Layout divides the only partition of an output among the files of a directory.
type Layout struct {
	// MaxFileSize is 0 for no limit.
	MaxFileSize int64
	// HasSubdirectories says that the records are ordered by the directory that they belong in.
	HasSubdirectories bool
	// Extension precedes that of the codec.
	Extension string

	// The rest applies without an encoder. Format finds the records, and FindDirectory the directory of one.
	Format        record.Format
	FindDirectory func(record []byte) (string, error)
}

// A fileSequence writes the files of one partition, as they are stored, of which one is open at a time.
type fileSequence struct {
	writer    *SequentialWriter
	partition int

	// current is nil before the first file. closeFile is nil for a stream.
	current   *CountingWriter
	closeFile func() error
	// nextIndex numbers the files in directory.
	directory  string
	nextIndex  int
	closedSize int64
}

// startFile implements columnar.NextFileFunc.
func (f *fileSequence) startFile(directory string) (io.Writer, error) {
	if err := f.finishFile(); err != nil {
		return nil, err
	}
	s := f.writer
	w := s.config.Target.Stream()
	if w == nil {
		name, err := f.nameNextFile(directory)
		if err != nil {
			return nil, err
		}
		file, err := s.config.createFile(s.group, name)
		if err != nil {
			return nil, err
		}
		s.chunks.Begin(file, 0)
		w = s.chunks
		f.closeFile = file.Close
	}
	if s.config.Tee != nil {
		w = io.MultiWriter(w, s.config.Tee)
	}
	f.current = &CountingWriter{Writer: w}
	return f.current, nil
}

func (f *fileSequence) nameNextFile(directory string) (string, error) {
	config := &f.writer.config
	if config.Layout == nil {
		return config.FileName(f.partition), nil
	}
	if directory != f.directory {
		f.directory = directory
		f.nextIndex = 0
	}
	if f.nextIndex == commit.MaxPartitions {
		return "", fault.New(fault.ErrOptions,
			"--max-file-size %d would make more than 100,000 files in one directory", config.Layout.MaxFileSize)
	}
	name := fmt.Sprintf("part-%05d%s%s", f.nextIndex, config.Layout.Extension, config.Compression.Extension())
	f.nextIndex++
	if directory == "" {
		return name, nil
	}
	return directory + "/" + name, nil
}

func (f *fileSequence) finishFile() error {
	if f.current == nil {
		return nil
	}
	f.closedSize += f.current.Size
	f.current = nil
	if f.closeFile == nil {
		return nil
	}
	f.writer.chunks.Flush()
	return f.closeFile()
}

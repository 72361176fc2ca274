// Package output writes the partitions of a result to files or to a stream,
// with their headers, character encoding and compression.
//
// Reducers write concurrently. If the offset of every key range is known in
// advance, each writes directly to it. Otherwise the ranges pass through a
// reorder buffer, from which each partition is written sequentially.
package output

import (
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/sink"
	"github.com/terasort/terasort/internal/storage"
)

// A Target is where the partitions go, such as a *commit.Output.
type Target interface {
	// Stream returns the writer of an output that is not a file, and otherwise nil.
	Stream() io.Writer
	// Create creates a file. onComplete syncs and closes it.
	Create(name string) (file storage.File, onComplete func() error, err error)
}

// ToStream returns the Target that writes to w.
func ToStream(w io.Writer) Target { return streamTarget{w: w} }

type streamTarget struct {
	Target // Create is not called for a stream
	w      io.Writer
}

func (t streamTarget) Stream() io.Writer { return t.w }

// Config describes the files of an output.
type Config struct {
	Target         Target
	Alignment      int
	PartitionCount int
	// PartitionName returns the name of a partition's file, without the codec's extension.
	PartitionName func(partition int) string
	// ExpectedSize estimates the size of all partitions together, or is 0.
	ExpectedSize int64

	// Header starts every partition.
	Header []byte
	// Encoding is the character set to convert to, if any.
	Encoding         string
	Compression      codec.Compression
	CompressionLevel int
	// CodecLimits are for all compressors together.
	CodecLimits codec.Limits
	// NewEncoder, if set, returns what converts the records instead. Layout, if set, names the files.
	NewEncoder func() columnar.Encoder
	Layout     *Layout
	// Tee, if set, also gets the bytes of the only partition, as they are stored.
	Tee io.Writer
	// DefersSyncs lets a Plan keep written files open until all PartitionCount are written.
	// After a failure, Target must close them.
	DefersSyncs bool

	completions *completionQueue // nil unless syncs are deferred
}

// FileName returns the name of a partition's file.
func (c *Config) FileName(partition int) string {
	return c.PartitionName(partition) + c.Compression.Extension()
}

// allowsPositionalWrites reports whether the partitions are files that hold the records unchanged.
func (c *Config) allowsPositionalWrites() bool {
	isConverted := c.Compression != codec.None || c.Encoding != "" || c.NewEncoder != nil
	return c.Target.Stream() == nil && !isConverted && c.Layout == nil && c.Tee == nil
}

// estimateFileSize returns 0 if a file may be far smaller than the average.
func (c *Config) estimateFileSize() int64 {
	switch {
	case c.Layout == nil:
		return c.ExpectedSize / int64(c.PartitionCount)
	case c.Layout.HasSubdirectories:
		return 0
	}
	return min(c.ExpectedSize, c.Layout.MaxFileSize)
}

func (c *Config) createFile(group *errgroup.Group, name string) (*sink.File, error) {
	file, onComplete, err := c.Target.Create(name)
	if err != nil {
		return nil, err
	}
	var destination *sink.File
	destination = sink.NewFile(group, file, c.Alignment, c.estimateFileSize(), func() error {
		isDirect := destination.Alignment() > 1 // any other file would keep dirty pages, or is an upload
		return c.completions.completeFile(onComplete, isDirect)
	})
	return destination, nil
}

// A SequentialWriter writes one partition after another, each from start to end.
type SequentialWriter struct {
	config Config
	group  *errgroup.Group
	chunks *sink.Writer
	// compressor is reused, since those of many partitions would be garbage beyond the memory limit.
	compressor *codec.Writer
	encoder    columnar.Encoder
}

// NewSequentialWriter returns a writer that writes files through chunks, on
// goroutines of group. A stream needs neither.
func NewSequentialWriter(config Config, group *errgroup.Group, chunks *sink.Writer) *SequentialWriter {
	return &SequentialWriter{config: config, group: group, chunks: chunks}
}

// WritePartition writes the header and then what fill writes, and returns their size before
// any conversion. With an encoder, it returns the size of the files.
func (s *SequentialWriter) WritePartition(partition int, fill func(io.Writer) error) (size int64, err error) {
	defer func() {
		if s.compressor != nil {
			s.compressor.Abandon()
		}
	}()
	files := &fileSequence{writer: s, partition: partition}
	switch {
	case s.config.NewEncoder != nil:
		if s.encoder == nil {
			s.encoder = s.config.NewEncoder()
		}
		if err = s.encoder.WriteFiles(files.startFile, fill); err == nil {
			err = files.finishFile()
		}
		return files.closedSize, err
	case s.config.Layout != nil:
		divider := &recordDivider{Layout: s.config.Layout, files: files}
		err = divider.writeFiles(fill)
		size = divider.size
	default:
		size, err = s.writeFile(files, fill)
	}
	if err != nil {
		return 0, err
	}
	return size, files.finishFile()
}

func (s *SequentialWriter) writeFile(files *fileSequence, fill func(io.Writer) error) (int64, error) {
	file, err := files.startFile("")
	if err != nil {
		return 0, err
	}
	converter, err := s.newConvertingWriter(file)
	if err != nil {
		return 0, err
	}
	counted := &CountingWriter{Writer: converter}
	if _, err := counted.Write(s.config.Header); err != nil {
		return 0, err
	}
	if err := fill(counted); err != nil {
		return 0, err
	}
	return counted.Size, converter.close()
}

// A convertingWriter applies the character set and the codec of the output.
type convertingWriter struct {
	io.Writer
	layers []io.Closer // from the file upwards
}

func (s *SequentialWriter) newConvertingWriter(file io.Writer) (*convertingWriter, error) {
	w := &convertingWriter{Writer: file}
	if s.config.Compression != codec.None {
		s.resetCompressor(file)
		w.Writer = s.compressor
		w.layers = append(w.layers, s.compressor)
	}
	if s.config.Encoding != "" {
		charset, err := htmlindex.Get(s.config.Encoding)
		if err != nil {
			return nil, err
		}
		encoder := transform.NewWriter(w.Writer, charset.NewEncoder())
		w.Writer = encoder
		w.layers = append(w.layers, encoder)
	}
	return w, nil
}

func (w *convertingWriter) close() error {
	for _, layer := range slices.Backward(w.layers) {
		if err := layer.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (s *SequentialWriter) resetCompressor(w io.Writer) {
	if s.compressor != nil {
		s.compressor.Reset(w)
		return
	}
	s.compressor = codec.NewWriter(w, s.config.Compression, s.config.CompressionLevel, s.config.CodecLimits)
}

// A CountingWriter counts the bytes that it passes to Writer.
type CountingWriter struct {
	Writer io.Writer
	Size   int64
}

func (c *CountingWriter) Write(p []byte) (int, error) {
	c.Size += int64(len(p))
	return c.Writer.Write(p)
}

package source

import (
	"context"
	"io"
	"math/bits"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/storage"
)

// The inputs of a columnar format have rows instead of record boundaries. A byte range stands
// for the same fraction of a file's rows, so any offset divides the file.

// Table returns the prepared format if that is columnar, and otherwise nil.
func (s *Source) Table() columnar.Table {
	table, _ := s.Format.(columnar.Table)
	return table
}

// PrepareTable is Prepare for a columnar format. It sets the fields of job about the inputs.
func (s *Source) PrepareTable(ctx context.Context, preparer columnar.Preparer, job *columnar.Job) error {
	job.Resources = s.TableResources
	job.Concurrency = 1
	for i := range s.Inputs {
		input := &s.Inputs[i]
		input.Compression = codec.None
		if input.IsPipe() {
			if err := s.copyPipe(ctx, i); err != nil {
				return err
			}
		}
		if input.IsRightSide {
			job.RightInputCount = i + 1
		}
		job.Inputs = append(job.Inputs, s.describeTableInput(i))
		job.Concurrency = max(job.Concurrency, storage.RequestLimit(s.FS, input.Path))
	}
	table, err := preparer.PrepareTable(ctx, job)
	if err == nil {
		s.Format = table
	}
	return err
}

// A pipeCopy is the content of a pipe, in a temporary file.
type pipeCopy struct {
	file storage.File
	size int64
}

// copyPipe gives an input random access, since the metadata of a table is at its end.
func (s *Source) copyPipe(ctx context.Context, inputIndex int) error {
	r, err := s.openStored(ctx, inputIndex, false)
	if err != nil {
		return err
	}
	defer r.Close()
	file, err := s.NewScratch()
	if err != nil {
		return err
	}
	size, err := io.CopyBuffer(io.NewOffsetWriter(file, 0), r, make([]byte, 256<<10))
	if s.pipeCopies == nil {
		s.pipeCopies = map[int]pipeCopy{}
	}
	s.pipeCopies[inputIndex] = pipeCopy{file, size}
	return err
}

func (s *Source) describeTableInput(index int) columnar.Input {
	input := &s.Inputs[index]
	if copied, isPipe := s.pipeCopies[index]; isPipe {
		return columnar.Input{Name: input.Path, Size: copied.size, Open: func() (columnar.File, error) {
			return tableFile{Closer: io.NopCloser(nil), file: copied.file, input: input}, nil
		}}
	}
	described := columnar.Input{Name: input.Path, Size: input.Size, Directory: input.Directory}
	described.Open = func() (columnar.File, error) {
		file, err := input.openFile(s.FS)
		return tableFile{Closer: file, file: file, input: input}, err
	}
	return described
}

type tableFile struct {
	io.Closer
	file  storage.File
	input *Input
}

func (f tableFile) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if err := readFile(f.file, f.input, p, offset, len(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// A rowRange is the rows of an input from start up to end.
type rowRange struct {
	inputIndex int
	start, end int64
}

func (s *Source) countInputRows(inputIndex int) (count int64) {
	for _, rowCount := range s.Table().ListRowGroups(inputIndex) {
		count += rowCount
	}
	return count
}

// scale returns value × numerator / denominator. value must not exceed denominator.
func scale(value, numerator, denominator int64) int64 {
	high, low := bits.Mul64(uint64(value), uint64(numerator))
	result, _ := bits.Div64(high, low, uint64(denominator))
	return int64(result)
}

func (s *Source) convertToRows(r ByteRange) rowRange {
	rowCount := s.countInputRows(r.Input)
	size := s.Inputs[r.Input].Size
	if size <= 0 {
		return rowRange{inputIndex: r.Input, end: rowCount}
	}
	return rowRange{r.Input, scale(r.Start, rowCount, size), scale(r.End, rowCount, size)}
}

// CountRows returns the number of rows in ranges of a Table.
func (s *Source) CountRows(ranges []ByteRange) (count int64) {
	for _, byteRange := range ranges {
		rows := s.convertToRows(byteRange)
		count += rows.end - rows.start
	}
	return count
}

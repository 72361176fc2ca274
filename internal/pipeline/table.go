package pipeline

import (
	"cmp"
	"context"
	"errors"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/spill"
	"github.com/terasort/terasort/sortengine/record"
)

// This file connects a columnar format, which decodes and encodes its files itself.

var errMapReduceOfTable = fault.New(fault.ErrOptions, "a MapReduce job cannot read Parquet")

// findJoin returns the format as a record.Join, if it is one that is not prepared.
func (s *Spec) findJoin() (join record.Join, found bool) {
	if pointer, isPointer := s.Format.(*record.Join); isPointer {
		return *pointer, true
	}
	join, found = s.Format.(record.Join)
	return join, found
}

// selectLeftFormat returns the format, or that of the left side of a join.
func (s *Spec) selectLeftFormat() record.Format {
	if join, isJoin := s.findJoin(); isJoin {
		return join.Left
	}
	return s.Format
}

// IsColumnar reports whether the inputs have a columnar format, prepared or not.
func (s *Spec) IsColumnar() bool {
	switch s.selectLeftFormat().(type) {
	case columnar.Format, columnar.Table:
		return true
	}
	return false
}

// moveOptionsToFormat passes the compression to a columnar format, which applies it to its pages.
func (s *Spec) moveOptionsToFormat() error {
	format, isColumnar := s.selectLeftFormat().(columnar.Format)
	switch {
	case !isColumnar:
		return nil
	case s.InputCompression != codec.Auto && s.InputCompression != codec.None:
		return errors.New("--input-compression does not apply to Parquet, whose files name the codecs of their pages")
	case s.Program != nil:
		return errMapReduceOfTable
	}
	preparer, err := format.WithOutputOptions(columnar.OutputOptions{
		Compression: s.OutputCompression, CompressionLevel: s.CompressionLevel, PartitionBy: s.PartitionBy,
	})
	s.OutputCompression = codec.None
	s.CompressionLevel = 0
	if join, isJoin := s.findJoin(); isJoin {
		join.Left = preparer
		s.Format = join
	} else {
		s.Format = preparer
	}
	return err
}

func (c *Config) newTableResources(tempDirs *spill.Directories) columnar.Resources {
	return columnar.Resources{
		Memory: c.Memory, Workers: c.countWorkers(), MaxRecordSize: c.MaxRecord,
		CreateScratch: tempDirs.CreateScratchFile,
	}
}

// prepareTable prepares the source for a sort that job describes.
func (e *Endpoints) prepareTable(ctx context.Context, preparer columnar.Preparer, job *record.Job) error {
	tableJob := columnar.Job{
		IgnoresKeys: job.IgnoresKeys, Reorders: e.Config.reorders(), DropsRecords: e.Config.dropsRecords(),
		IsCheck: job.IsCheck,
	}
	if join, isJoin := e.Config.findJoin(); isJoin {
		tableJob.JoinType = cmp.Or(join.Type, record.InnerJoin)
		tableJob.Right = join.Right
	}
	return e.Source.PrepareTable(ctx, preparer, &tableJob)
}

// findEncodedTable returns the prepared format, if it is columnar and this process writes its files.
func (c *Config) findEncodedTable() columnar.Table {
	table, _ := c.Format.(columnar.Table)
	if c.writesRawRecords {
		return nil
	}
	return table
}

// planTableMemory returns what decoding or encoding a table takes beside the arena, whichever is more.
func (r *WorkspaceRequest) planTableMemory() (size int, err error) {
	resources := r.Config.newTableResources(r.TempDirs)
	if table, isTable := r.Config.Format.(columnar.Table); isTable && r.ReadsInput {
		if _, size, err = table.PlanDecoders(resources); err != nil {
			return 0, err
		}
	}
	if table := r.Config.findEncodedTable(); table != nil {
		encoderSize, err := table.PlanEncoder(resources)
		if size = max(size, encoderSize); err != nil {
			return 0, err
		}
	}
	if r.Config.FS.Alignment() < 4096 { // a scaled-down limit applies only to the arena
		return 0, nil
	}
	return size, nil
}

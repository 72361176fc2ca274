package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/hive"
	"github.com/terasort/terasort/sortengine/record"
)

// A Key is a column to sort by.
type Key struct {
	// Name is that of a column, with dots between the names of the structs that contain it.
	Name       string `json:"Name"`
	Descending bool   `json:"Descending,omitzero"`
}

// Settings are those of the public format, which documents them.
type Settings struct {
	columnar.OutputOptions
	Keys, GroupBy    []Key
	RightKeys        []Key
	Reverse, Hilbert bool
	RowGroupSize     int64
	BloomFilters     []string
}

// Validate checks what does not depend on the inputs.
func (s *Settings) Validate() error {
	_, isWritten := outputCodecs[s.Compression]
	switch {
	case s.Compression != codec.Auto && !isWritten:
		return fmt.Errorf("invalid output compression %q for Parquet: expected none, snappy, gzip, zstd or lz4",
			s.Compression)
	case s.RowGroupSize < 0:
		return fmt.Errorf("invalid RowGroupSize %d: must be at least 0", s.RowGroupSize)
	case s.Hilbert && (len(s.Keys) < 2 || len(s.Keys) > maxCurveDimensions):
		return fmt.Errorf("--hilbert requires from 2 to %d keys, but got %d", maxCurveDimensions, len(s.Keys))
	}
	return nil
}

// A preparation builds a Table.
type preparation struct {
	Settings
	job   *columnar.Job
	table *Table
}

// Prepare reads the footers of the inputs of job, and resolves settings.
func Prepare(ctx context.Context, settings Settings, job *columnar.Job) (columnar.Table, error) {
	joined := &JoinTable{Table{Join: job.JoinType, RightInputCount: job.RightInputCount}}
	p := preparation{Settings: settings, job: job, table: &joined.Table}
	if err := p.validateJob(); err != nil {
		return nil, fault.New(fault.ErrOptions, "%w", err)
	}
	if err := p.buildTable(ctx); err != nil {
		return nil, err
	}
	if job.JoinType != "" {
		return joined, nil
	}
	return p.table, nil
}

func (p *preparation) validateJob() error {
	isJoin := p.job.JoinType != ""
	switch {
	case len(p.job.Inputs) == 0:
		return errors.New("there is no Parquet file to take the schema from")
	case isJoin && p.job.JoinType != record.SemiJoin && p.job.JoinType != record.AntiJoin:
		return fmt.Errorf("only semi and anti joins read Parquet, not the type %s", p.job.JoinType)
	case isJoin && (len(p.Keys) == 0 || len(p.GroupBy) > 0):
		return errors.New("a join of Parquet files requires -k, and cannot have --group-by")
	case isJoin && len(p.RightKeys) != len(p.Keys):
		return fmt.Errorf("the left side has %d keys, but the right side has %d", len(p.Keys), len(p.RightKeys))
	case p.Hilbert && (isJoin || p.job.IsCheck || p.job.Reorders):
		return errors.New("--hilbert cannot be combined with a join, -c, --shuffle or --keep-order")
	}
	return p.Validate()
}

func (p *preparation) buildTable(ctx context.Context) error {
	t := p.table
	left, err := p.readSide(ctx, &t.Left, p.job.Inputs[t.RightInputCount:])
	if err != nil {
		return err
	}
	if err := p.resolveKeys(); err != nil {
		return fault.New(fault.ErrOptions, "%s: %w", p.job.Inputs[t.RightInputCount].Name, err)
	}
	if t.Join != "" {
		if err := p.prepareRightSide(ctx); err != nil {
			return err
		}
	}
	const typicalKeySize = 10
	t.FrameSize = left.cellsSize/float64(t.countRows()+1) + float64(typicalKeySize*(len(t.Left.Keys)+1))
	t.HasNestedFrames = t.Join != "" || p.job.Reorders
	if p.Hilbert {
		t.Curve = new(curve)
	}
	if err := t.initializeSides(); err != nil {
		return err
	}
	if err := p.resolveOutput(left); err != nil {
		return fault.New(fault.ErrOptions, "%w", err)
	}
	if p.Hilbert {
		return t.sampleCurve(ctx, p.job)
	}
	return nil
}

// readSide sets the schema of s, and adds inputs to the table, before those that it has.
func (p *preparation) readSide(ctx context.Context, s *side, inputs []columnar.Input) (*footerSummary, error) {
	summary, err := summarizeFooters(ctx, p.job, inputs)
	if err != nil {
		return nil, err
	}
	if len(summary.schema.columns) == 0 {
		return nil, fault.New(fault.ErrBadInput, "%s has no columns", inputs[0].Name)
	}
	p.table.RowGroups = slices.Concat(summary.rowGroups, p.table.RowGroups)
	p.table.Sizes.include(summary.sizes)
	pathColumns, err := listPathColumns(summary.schema, inputs)
	if err != nil {
		return nil, err
	}
	s.Schema = summary.schema.withFields(nil, pathColumns)
	s.PathColumnCount = len(pathColumns)
	s.schema, err = parseSchema(s.Schema)
	return summary, err
}

// resolveKeyList returns keys as columns of s.
func (p *preparation) resolveKeyList(s *schema, keys []Key) (resolved []sortKey, _ error) {
	for _, key := range keys {
		index, err := s.findColumn(key.Name)
		if err != nil {
			if strings.Contains(key.Name, ":") {
				err = fmt.Errorf("%w (a key is NAME or NAME:desc; its type comes from the schema)", err)
			}
			return nil, err
		}
		if s.columns[index].isRepeated() {
			return nil, fmt.Errorf("the column %q is inside a list or a map, so it cannot be a key", key.Name)
		}
		resolved = append(resolved, sortKey{Column: index, Descending: key.Descending != p.Reverse})
	}
	return resolved, nil
}

func (p *preparation) resolveKeys() (err error) {
	t := p.table
	s := &t.Left
	var partitionKeys []Key
	for _, name := range p.PartitionBy {
		partitionKeys = append(partitionKeys, Key{Name: name})
	}
	if s.Keys, err = p.resolveKeyList(s.schema, slices.Concat(partitionKeys, p.GroupBy, p.Keys)); err != nil {
		return err
	}
	t.PartitionKeyCount = len(partitionKeys)
	t.GroupKeyCount = len(p.GroupBy)
	if len(s.Keys) > 0 || p.job.IgnoresKeys {
		return p.checkPartitionColumns()
	}
	for i := range s.schema.columns {
		c := &s.schema.columns[i]
		if !c.isRepeated() {
			s.Keys = append(s.Keys, sortKey{Column: i, Descending: p.Reverse})
		}
		if c.isRepeated() || c.maxDefinition > 1 { // a key does not tell a null struct from a null field
			s.ExtraKeyColumns = append(s.ExtraKeyColumns, i)
		}
	}
	return nil
}

func (p *preparation) checkPartitionColumns() error {
	t := p.table
	indexes := t.listPartitionColumns()
	deciding := t.Left.Keys[t.PartitionKeyCount:]
	deciding = deciding[:cmp.Or(t.GroupKeyCount, len(deciding))]
	for i, index := range indexes {
		switch c := &t.Left.schema.columns[index]; {
		case len(c.path) > 1:
			return fmt.Errorf("--partition-by %s names a column inside a struct; it must be at the top level", c.name)
		case !slices.Contains(partitionKinds, c.kind):
			return fmt.Errorf("--partition-by %s has the type %s; it must be a string, an integer, a boolean, "+
				"a date, a timestamp or a decimal", c.name, c.kind)
		case slices.Contains(indexes[:i], index):
			return fmt.Errorf("--partition-by names %s twice", c.name)
		case p.job.DropsRecords && !slices.Contains(listColumns(deciding), index):
			return hive.NewFilterError(c.name)
		}
	}
	if len(indexes) == len(t.Left.schema.columns) {
		return errors.New("--partition-by names all columns, which leaves none for the files")
	}
	return nil
}

func (p *preparation) prepareRightSide(ctx context.Context) (err error) {
	t := p.table
	t.Right = new(side)
	if _, err := p.readSide(ctx, t.Right, p.job.Inputs[:t.RightInputCount]); err != nil {
		return err
	}
	if t.Right.Keys, err = p.resolveKeyList(t.Right.schema, p.RightKeys); err != nil {
		return fault.New(fault.ErrOptions, "%s: %w", p.job.Inputs[0].Name, err)
	}
	for i, key := range t.Left.Keys {
		t.Right.Keys[i].Descending = key.Descending
		left := &t.Left.schema.columns[key.Column]
		right := &t.Right.schema.columns[t.Right.Keys[i].Column]
		if left.describeKeyType() != right.describeKeyType() {
			return fault.New(fault.ErrOptions, "the left key %q has the type %s, but the right key %q has the type %s",
				left.name, left.describeKeyType(), right.name, right.describeKeyType())
		}
	}
	return nil
}

func (p *preparation) resolveOutput(inputs *footerSummary) error {
	t := p.table
	o := &t.Output
	removed := t.listPartitionColumns()
	o.Schema = t.Left.schema.withFields(removed, nil)
	o.RowGroupSize = p.RowGroupSize
	var removedFields []int
	for _, index := range removed {
		if index < t.Left.countStoredColumns() {
			removedFields = append(removedFields, t.Left.schema.columns[index].fieldIndex)
		}
	}
	hasAddedFields := len(removed)-len(removedFields) < t.Left.PathColumnCount
	o.Metadata = adaptMetadata(inputs.metadata, int(inputs.schema.root.NumChildren.V), removedFields, hasAddedFields)
	written := t.listWrittenColumns()
	o.ChunkMetadata = map[int][][]byte{}
	for i, index := range written {
		if index >= len(inputs.firstChunks) {
			continue
		}
		for _, pair := range inputs.firstChunks[index].MetaData.KeyValueMetadata {
			o.ChunkMetadata[i] = append(o.ChunkMetadata[i], marshal(&pair))
		}
		if inputs.hasBloomFilter[index] && p.BloomFilters == nil && t.Left.schema.columns[index].kind != booleanKind {
			o.BloomFilters = append(o.BloomFilters, i)
		}
	}
	o.SortedBy = p.listSortingColumns(written)
	return cmp.Or(p.resolveBloomFilters(written), p.resolveCompression(inputs.firstChunks), o.initialize())
}

// listSortingColumns returns the keys by which each file is ordered, as indexes of written.
func (p *preparation) listSortingColumns(written []int) (keys []sortKey) {
	t := p.table
	ordered := t.Left.Keys
	if p.Hilbert {
		ordered = ordered[:t.countPrefixKeys()]
	}
	isListed := map[int]bool{}
	for _, key := range ordered {
		if p.job.Reorders || !t.Left.schema.columns[key.Column].isOrderDefined {
			break
		}
		if index, isWritten := slices.BinarySearch(written, key.Column); isWritten && !isListed[index] {
			isListed[index] = true
			keys = append(keys, sortKey{Column: index, Descending: key.Descending})
		}
	}
	return keys
}

func (p *preparation) resolveBloomFilters(written []int) error {
	s := p.table.Left.schema
	for _, name := range p.BloomFilters {
		index, err := s.findColumn(name)
		if err != nil {
			return fmt.Errorf("--bloom-filter: %w", err)
		}
		writtenIndex, isWritten := slices.BinarySearch(written, index)
		if !isWritten || s.columns[index].kind == booleanKind {
			return fmt.Errorf("--bloom-filter %s names a boolean or a partition column, which cannot have one", name)
		}
		p.table.Output.BloomFilters = append(p.table.Output.BloomFilters, writtenIndex)
	}
	return nil
}

func (p *preparation) resolveCompression(firstChunks []format.ColumnChunk) error {
	o := &p.table.Output
	o.Compression = p.Compression
	o.CompressionLevel = p.CompressionLevel
	if o.Compression == codec.Auto && len(firstChunks) > 0 {
		o.Compression = selectOutputCodec(firstChunks[0].MetaData.Codec)
	}
	if o.Compression = cmp.Or(o.Compression, columnar.Snappy); o.CompressionLevel == 0 {
		return nil
	}
	if !o.Compression.IsCodec() {
		return fmt.Errorf("--compression-level requires gzip, zstd or lz4, but the pages have %s", o.Compression)
	}
	if err := o.Compression.ValidateLevel(o.CompressionLevel); err != nil {
		return fmt.Errorf("invalid compression level %d: %w", max(0, o.CompressionLevel), err)
	}
	return nil
}

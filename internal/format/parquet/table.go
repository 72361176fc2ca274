package parquet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/sortengine/record"
)

// A Table is the prepared format, and implements columnar.Table. A plan stores its exported fields.
type Table struct {
	// Left describes all inputs, except in a join the first RightInputCount.
	Left            side            `json:"Left"`
	Right           *side           `json:"Right,omitempty"`
	RightInputCount int             `json:"RightInputCount,omitzero"`
	Join            format.JoinType `json:"Join,omitempty"`

	// The keys start with those of the partition, and then those of the group. Curve, if set, orders the rest.
	PartitionKeyCount int    `json:"PartitionKeyCount,omitzero"`
	GroupKeyCount     int    `json:"GroupKeyCount,omitzero"`
	Curve             *curve `json:"Curve,omitempty"`

	// HasNestedFrames is for operators that replace keys, or that must see them apart from the records.
	HasNestedFrames bool `json:"HasNestedFrames,omitzero"`

	// RowGroups has the row counts of each input.
	RowGroups [][]int64 `json:"RowGroups"`
	// FrameSize is an estimate of the mean.
	FrameSize float64        `json:"FrameSize"`
	Sizes     inputSizes     `json:"Sizes"`
	Output    outputSettings `json:"Output"`

	// The first valueKeyCount keys stand in for the cells of their columns.
	valueKeyCount int
	// These are the sizes in all frames, if those are padded to one size, and otherwise 0.
	fixedKeySize, fixedCellsSize int
}

// A side is the schema and the keys of some inputs.
type side struct {
	// Schema ends with PathColumnCount columns whose values are in the paths of the files.
	Schema          [][]byte  `json:"Schema"`
	PathColumnCount int       `json:"PathColumnCount,omitzero"`
	Keys            []sortKey `json:"Keys"`
	// ExtraKeyColumns are columns whose cells follow Keys in the key, so that it identifies a row.
	ExtraKeyColumns []int `json:"ExtraKeyColumns,omitempty"`

	schema      *schema
	keyEncoders []keyEncoder
	// cellColumns are the columns of a record, those of the partition first.
	cellColumns []int
}

func (s *side) countStoredColumns() int { return len(s.schema.columns) - s.PathColumnCount }

func listColumns(keys []sortKey) (indexes []int) {
	for _, key := range keys {
		indexes = append(indexes, key.Column)
	}
	return indexes
}

// errInvalidPlan reports stored settings that preparation cannot have produced.
var errInvalidPlan = errors.New("the settings of the Parquet format are inconsistent")

func (s *schema) checkIndexes(indexes []int) error {
	if slices.ContainsFunc(indexes, func(i int) bool { return i < 0 || i >= len(s.columns) }) {
		return errInvalidPlan
	}
	return nil
}

// UnmarshalJSON also derives the unexported fields.
func (t *Table) UnmarshalJSON(data []byte) error {
	type storedTable Table
	if err := json.Unmarshal(data, (*storedTable)(t)); err != nil {
		return err
	}
	if min(t.PartitionKeyCount, t.GroupKeyCount) < 0 || t.countPrefixKeys() > len(t.Left.Keys) {
		return errInvalidPlan
	}
	if t.Curve != nil {
		t.Curve.initialize()
	}
	return cmp.Or(t.initializeSides(), t.Output.initialize())
}

func (t *Table) initializeSides() (err error) {
	for _, s := range []*side{&t.Left, t.Right} {
		if s == nil {
			continue
		}
		if s.schema, err = parseSchema(s.Schema); err != nil {
			return err
		}
		if err := s.schema.checkIndexes(slices.Concat(listColumns(s.Keys), s.ExtraKeyColumns)); err != nil {
			return err
		}
		for _, key := range s.Keys {
			c := &s.schema.columns[key.Column]
			e := keyEncoder{column: c, isDescending: key.Descending, size: c.width}
			e.isEmptyNull = slices.Contains(t.listPartitionColumns(), key.Column)
			if t.Join != "" && (c.order == signedOrder || c.order == unsignedOrder) { // the sides may differ in width
				e.size = 8
			}
			if c.order == bytesOrder || c.order == decimalOrder {
				e.size = 0
			}
			s.keyEncoders = append(s.keyEncoders, e)
		}
	}
	t.planFrames()
	return nil
}

// planFrames decides which columns have cells, and whether all frames have one size.
func (t *Table) planFrames() {
	s := &t.Left
	keyColumns := listColumns(s.Keys)
	for i := range s.keyEncoders {
		e := &s.keyEncoders[i]
		followsCurve := t.Curve != nil && i >= t.countPrefixKeys()
		isRestorable := e.isInteger() && e.maxDefinition <= 1 && !slices.Contains(keyColumns[:i], keyColumns[i])
		if t.HasNestedFrames || t.PartitionKeyCount > 0 || followsCurve || !isRestorable {
			break
		}
		t.valueKeyCount++
	}
	columns := slices.Concat(t.listPartitionColumns(), t.listWrittenColumns())
	s.cellColumns = slices.DeleteFunc(columns, func(i int) bool {
		return slices.Contains(keyColumns[:t.valueKeyCount], i)
	})
	hasVariableSize := func(c column) bool { return c.width == 0 || c.isRepeated() }
	hasOtherKeys := t.Curve != nil || len(s.ExtraKeyColumns) > 0 ||
		slices.ContainsFunc(s.keyEncoders, func(e keyEncoder) bool { return e.size == 0 })
	if t.HasNestedFrames || hasOtherKeys || slices.ContainsFunc(s.schema.columns, hasVariableSize) {
		return
	}
	var keySize, cellsSize int
	for i := range s.keyEncoders {
		keySize += 1 + s.keyEncoders[i].size
	}
	for _, i := range s.cellColumns {
		cellsSize += int(min(s.schema.columns[i].maxDefinition, 1)) + s.schema.columns[i].width
	}
	if keySize+cellsSize <= maxFixedFrameSize {
		t.fixedKeySize = keySize
		t.fixedCellsSize = cellsSize
	}
}

// maxFixedFrameSize bounds the padding for nulls. Longer frames gain little from one size.
const maxFixedFrameSize = 128

// listWrittenColumns returns the columns of the output's files.
func (t *Table) listWrittenColumns() (indexes []int) {
	partitionColumns := t.listPartitionColumns()
	for i := range t.Left.schema.columns {
		if !slices.Contains(partitionColumns, i) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (t *Table) listPartitionColumns() []int { return listColumns(t.Left.Keys[:t.PartitionKeyCount]) }

func (t *Table) countPrefixKeys() int { return t.PartitionKeyCount + t.GroupKeyCount }

func (t *Table) findSide(inputIndex int) *side {
	if inputIndex < t.RightInputCount {
		return t.Right
	}
	return &t.Left
}

func (t *Table) countRows() (count int64) {
	for _, rowCounts := range t.RowGroups {
		for _, rowCount := range rowCounts {
			count += rowCount
		}
	}
	return count
}

// ListRowGroups implements columnar.Table.
func (t *Table) ListRowGroups(inputIndex int) []int64 { return t.RowGroups[inputIndex] }

// EstimateFrameSize implements columnar.Table.
func (t *Table) EstimateFrameSize() float64 { return cmp.Or(float64(t.Layout().Size), t.FrameSize) }

// FileExtension implements record.FileNamer.
func (*Table) FileExtension() string { return ".parquet" }

// Layout implements record.Format. Unless frames are nested, a record is a whole frame.
func (t *Table) Layout() record.Layout {
	if t.fixedKeySize == 0 {
		return record.Layout{InPlace: !t.HasNestedFrames}
	}
	size := kernel.FrameSize(t.fixedKeySize, t.fixedCellsSize)
	return record.Layout{InPlace: true, Size: size, KeyOffset: kernel.ShortHeader, KeyLength: t.fixedKeySize}
}

// Next implements record.Format.
func (*Table) Next(frames []byte) int { return kernel.NextFrame(frames) }

// Cut implements record.Format.
func (*Table) Cut(frames []byte) int { return kernel.CompleteFramesSize(frames) }

// Encode implements record.Format.
func (*Table) Encode(dst *record.Batch, split record.Split) error {
	for frames := split.Data; len(frames) > 0; {
		size := kernel.NextFrame(frames)
		dst.Add(kernel.SplitFrame(frames[:size]))
		frames = frames[size:]
	}
	return dst.Err()
}

// HasGroupKeys implements record.Grouper.
func (t *Table) HasGroupKeys() bool { return t.GroupKeyCount > 0 }

// NewGroupKeyLength implements record.Grouper.
func (t *Table) NewGroupKeyLength() func(key []byte) int {
	if !t.HasGroupKeys() {
		return nil
	}
	return func(key []byte) (length int) {
		for i := range t.countPrefixKeys() {
			length += t.Left.keyEncoders[i].findKeyLength(key[length:])
		}
		return length
	}
}

// A JoinTable is the Table of a semi or an anti join. A right row is only a key and its side.
type JoinTable struct{ Table }

// JoinType returns the type of the join.
func (t *JoinTable) JoinType() format.JoinType { return t.Join }

// NewJoinWriter returns what the operator of the join needs.
func (t *JoinTable) NewJoinWriter() format.JoinWriter { return joinWriter{keys: t.Left.keyEncoders} }

// A joinWriter lacks the methods that combine records, which these joins do not call.
type joinWriter struct {
	format.JoinWriter
	keys []keyEncoder
}

func (w joinWriter) HasNullKey(key []byte) bool {
	for i := range w.keys {
		if bytes.HasPrefix(key, []byte{nullMarker}) {
			return true
		}
		key = key[w.keys[i].findKeyLength(key):]
	}
	return false
}

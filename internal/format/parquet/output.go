package parquet

import (
	"cmp"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/codec"
)

// The sizes in this file decide the bytes of the output, so they depend on nothing but its settings.
const (
	defaultRowGroupRowCount = 122_880
	// A page ends with the block of rows in which it reaches its size or maxPageRowCount.
	maxPageRowCount = 20_000
	maxPageSize     = 1 << 20
	rowBlockSize    = 256 << 10
)

// outputSettings describe the files that a Table writes. Columns are numbered as in their schema.
type outputSettings struct {
	// Schema and Metadata are serialized structures.
	Schema   [][]byte `json:"Schema"`
	Metadata [][]byte `json:"Metadata"`
	// ChunkMetadata has the key-value metadata of those columns that have any, likewise.
	ChunkMetadata    map[int][][]byte  `json:"ChunkMetadata,omitempty"`
	Compression      codec.Compression `json:"Compression"`
	CompressionLevel int               `json:"CompressionLevel,omitzero"`
	// RowGroupSize is 0 for the default.
	RowGroupSize int64     `json:"RowGroupSize,omitzero"`
	BloomFilters []int     `json:"BloomFilters,omitempty"`
	SortedBy     []sortKey `json:"SortedBy,omitempty"`

	schema         *schema
	chunkMetadata  map[int][]format.KeyValue
	sortingColumns []format.SortingColumn
	// emptyFileSize bounds what a file has besides its row groups and their metadata.
	emptyFileSize int
}

// initialize derives the unexported fields.
func (o *outputSettings) initialize() (err error) {
	if o.schema, err = parseSchema(o.Schema); err != nil {
		return err
	}
	o.chunkMetadata = map[int][]format.KeyValue{}
	for index, pairs := range o.ChunkMetadata {
		o.chunkMetadata[index] = make([]format.KeyValue, len(pairs))
		for i, pair := range pairs {
			if _, err := unmarshal(pair, &o.chunkMetadata[index][i]); err != nil {
				return err
			}
		}
	}
	for _, key := range o.SortedBy {
		sorting := format.SortingColumn{ColumnIdx: int32(key.Column), Descending: key.Descending}
		o.sortingColumns = append(o.sortingColumns, sorting)
	}
	head, tail := o.buildFooter(maxRowCount, math.MaxInt32)
	o.emptyFileSize = len(head) + len(tail) + trailerSize + len(magic)
	return o.schema.checkIndexes(o.BloomFilters)
}

// buildFooter returns what precedes and what follows the row groups in a footer.
func (o *outputSettings) buildFooter(rowCount int64, rowGroupCount int) (head, tail []byte) {
	var b structBuilder
	b.addInteger(footerVersionField, thriftInt32, 2)
	b.addList(footerSchemaField, o.Schema)
	b.addInteger(footerRowCountField, thriftInt64, rowCount)
	b.beginList(footerRowGroupsField, rowGroupCount)
	head = b.data
	b.data = nil
	if len(o.Metadata) > 0 {
		b.addList(footerMetadataField, o.Metadata)
	}
	b.addString(footerCreatedByField, createdBy)
	typeOrder := marshal(&format.ColumnOrder{Value: new(format.TypeDefinedOrder)})
	b.addList(footerColumnOrdersField, slices.Repeat([][]byte{typeOrder}, len(o.schema.columns)))
	return head, append(b.data, thriftStop)
}

// outputSizes are the limits of the parts of a file.
type outputSizes struct {
	// page and dictionary are for one column, before encoding.
	page, dictionary int
	// rowGroup is the size of the records.
	rowGroup, rowGroupRowCount int64
}

// computeSizes gives each of many columns less, so that all fit a small memory limit.
func (o *outputSettings) computeSizes(maxFileSize int64) outputSizes {
	columnCount := len(o.schema.columns)
	divide := func(total, lowest, highest int) int { return min(max(total/columnCount, lowest), highest) }
	sizes := outputSizes{
		page:             divide(4<<20, divide(16<<20, 4<<10, 64<<10), maxPageSize),
		dictionary:       divide(8<<20, divide(32<<20, 4<<10, 256<<10), maxPageSize),
		rowGroup:         min(max(64<<20, int64(columnCount)*(512<<10)), 512<<20),
		rowGroupRowCount: cmp.Or(o.RowGroupSize, defaultRowGroupRowCount),
	}
	if o.RowGroupSize > 0 {
		sizes.rowGroup = math.MaxInt64
	}
	if maxFileSize > 0 {
		sizes.rowGroup = min(sizes.rowGroup, o.computeFittingGroupSize(maxFileSize))
	}
	return sizes
}

// computeFittingGroupSize returns a size of records that fits a file of maxFileSize bytes, whatever their values.
func (o *outputSettings) computeFittingGroupSize(maxFileSize int64) int64 {
	// A value can take a dictionary entry, an index and bits of a bloom filter, and a string a longer length.
	expansion := int64(3)
	overhead := o.emptyFileSize
	for i := range o.schema.columns {
		c := &o.schema.columns[i]
		if c.width < 4 && c.physical != format.Boolean {
			expansion = 6
		}
		const headersAndMetadataSize = 300
		boundSize := min(cmp.Or(c.width, maxBoundSize), maxBoundSize)
		overhead += headersAndMetadataSize + 4*boundSize + len(c.name) + len(slices.Concat(o.ChunkMetadata[i]...))
	}
	return (maxFileSize - int64(overhead)) / expansion
}

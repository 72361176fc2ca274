package parquet_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	oracle "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/testenv"
	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/parquet"
)

// A leafType is a column type, its possible encodings, and its order.
type leafType struct {
	node      oracle.Node
	encodings []encoding.Encoding
	compare   func(a, b oracle.Value) int
}

func compareBy[T cmp.Ordered](convert func(oracle.Value) T) func(a, b oracle.Value) int {
	return func(a, b oracle.Value) int { return cmp.Compare(convert(a), convert(b)) }
}

func compareDecimals(a, b oracle.Value) int {
	parse := func(digits []byte) *big.Int {
		number := new(big.Int).SetBytes(digits)
		if len(digits) > 0 && digits[0] >= 0x80 {
			number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
		return number
	}
	return parse(a.ByteArray()).Cmp(parse(b.ByteArray()))
}

func listLeafTypes() []leafType {
	common := []encoding.Encoding{&oracle.Plain, &oracle.RLEDictionary}
	integers := append(common, &oracle.DeltaBinaryPacked, &oracle.ByteStreamSplit)
	booleans := []encoding.Encoding{&oracle.Plain, &oracle.RLE}
	floats := append(common, &oracle.ByteStreamSplit)
	arrays := append(common, &oracle.DeltaByteArray, &oracle.DeltaLengthByteArray)
	fixed := append(common, &oracle.DeltaByteArray, &oracle.ByteStreamSplit)
	byBytes := compareBy(func(v oracle.Value) string { return string(v.ByteArray()) })
	// The negation puts NaN last.
	byFloat := func(a, b oracle.Value) int { return cmp.Compare(-b.Float(), -a.Float()) }
	byDouble := func(a, b oracle.Value) int { return cmp.Compare(-b.Double(), -a.Double()) }
	byInt96 := func(a, b oracle.Value) int {
		getNanoseconds := func(v oracle.Value) int64 { return int64(v.Int96()[1])<<32 | int64(v.Int96()[0]) }
		return cmp.Or(cmp.Compare(int32(a.Int96()[2]), int32(b.Int96()[2])),
			cmp.Compare(getNanoseconds(a), getNanoseconds(b)))
	}
	return []leafType{
		{oracle.Leaf(oracle.BooleanType), booleans, compareBy(oracle.Value.Byte)},
		{oracle.Int(32), integers, compareBy(oracle.Value.Int32)},
		{oracle.Uint(32), integers, compareBy(oracle.Value.Uint32)},
		{oracle.Uint(64), integers, compareBy(oracle.Value.Uint64)},
		{oracle.Timestamp(oracle.Nanosecond), integers, compareBy(oracle.Value.Int64)},
		{oracle.Decimal(2, 18, oracle.Int64Type), integers, compareBy(oracle.Value.Int64)},
		{oracle.Leaf(oracle.Int96Type), common, byInt96},
		{oracle.Leaf(oracle.FloatType), floats, byFloat},
		{oracle.Leaf(oracle.DoubleType), floats, byDouble},
		{oracle.Leaf(oracle.ByteArrayType), arrays, byBytes},
		{oracle.String(), arrays, byBytes},
		{oracle.UUID(), fixed, byBytes},
		{oracle.Decimal(3, 9, oracle.FixedLenByteArrayType(5)), fixed, compareDecimals},
		{oracle.Decimal(1, 38, oracle.ByteArrayType), arrays, compareDecimals},
	}
}

func (l leafType) pickNode(r *rand.Rand) oracle.Node {
	return oracle.Encoded(l.node, pickRandom(r, l.encodings...))
}

func makeNode(r *rand.Rand, depth int) oracle.Node {
	node := pickRandom(r, listLeafTypes()...).pickNode(r)
	if depth > 0 {
		switch r.IntN(6) {
		case 0:
			node = oracle.Group{"a": makeNode(r, depth-1), "b": oracle.Repeated(node)}
		case 1:
			node = oracle.List(makeNode(r, depth-1))
		case 2:
			node = oracle.Map(oracle.String(), makeNode(r, depth-1))
		}
	}
	if r.IntN(3) > 0 {
		node = oracle.Optional(node)
	}
	return oracle.FieldID(node, 1+r.IntN(100))
}

// makeValue draws from a few values, special ones among them, or from all.
func makeValue(r *rand.Rand, t oracle.Type, isDistinct bool) oracle.Value {
	bits := r.Uint64()
	if !isDistinct {
		bits = pickRandom[uint64](r, 0, 1, 1<<63, 1<<31, 0x7FF0<<48, 0xFFF8<<48|0x7F800000, math.MaxUint64, 256, 257)
	}
	digits := big.NewInt(0).SetUint64(bits).Bytes()
	switch t.Kind() {
	case oracle.Boolean:
		return oracle.BooleanValue(bits&1 != 0)
	case oracle.Int32:
		return oracle.Int32Value(int32(bits))
	case oracle.Int64:
		return oracle.Int64Value(int64(bits))
	case oracle.Int96:
		return oracle.Int96Value(deprecated.Int96{uint32(bits), uint32(bits >> 32), uint32(bits % 3)})
	case oracle.Float:
		return oracle.FloatValue(float32(math.Float64frombits(bits)))
	case oracle.Double:
		return oracle.DoubleValue(math.Float64frombits(bits))
	case oracle.FixedLenByteArray:
		return oracle.FixedLenByteArrayValue(slices.Repeat(append(digits, 0), t.Length())[:t.Length()])
	default:
		return oracle.ByteArrayValue(slices.Repeat(digits, pickRandom(r, 1, 1, 1, 1, 1, 1, 1, 2, 40)))
	}
}

// A rowGenerator makes random rows with consistent levels.
type rowGenerator struct {
	*rand.Rand
	columns [][]oracle.Value
}

// levels locate a field in a row. depth counts its repeated ancestors.
type levels struct {
	repetition, definition, depth int
	isNull                        bool
}

// addField adds one occurrence of node, whose first leaf is at column, and returns the column after its last.
func (g *rowGenerator) addField(node oracle.Node, column int, l levels) (next int) {
	count := 1
	if !l.isNull && !node.Required() {
		if l.isNull = g.IntN(5) == 0; !l.isNull {
			l.definition++
		}
	}
	if node.Repeated() && !l.isNull {
		l.depth++
		count += g.IntN(3)
	}
	for range count {
		next = column
		if node.Leaf() {
			var value oracle.Value
			if !l.isNull {
				// The first rows fill a dictionary, which later ones may exceed.
				value = makeValue(g.Rand, node.Type(), column%2 == 0 && g.IntN(4) > 0)
			}
			g.columns[column] = append(g.columns[column], value.Level(l.repetition, l.definition, column))
			next++
		}
		for _, field := range node.Fields() {
			next = g.addField(field, next, l)
		}
		l.repetition = l.depth
	}
	return next
}

func makeRows(r *rand.Rand, schema *oracle.Schema, count int) (rows []oracle.Row) {
	for range count {
		g := rowGenerator{r, make([][]oracle.Value, len(schema.Columns()))}
		g.addField(schema, 0, levels{})
		rows = append(rows, slices.Concat(g.columns...))
	}
	return rows
}

func writeRows(tb testing.TB, r *rand.Rand, schema *oracle.Schema, rows []oracle.Row) []byte {
	var content bytes.Buffer
	codec := pickRandom[compress.Codec](r,
		&oracle.Uncompressed, &oracle.Snappy, &oracle.Gzip, &oracle.Zstd, &oracle.Lz4Raw, &oracle.Brotli)
	w := oracle.NewWriter(&content, schema, oracle.Compression(codec), oracle.DataPageVersion(1+r.IntN(2)),
		oracle.PageBufferSize(pickRandom(r, 2000, 1<<20)), oracle.MaxRowsPerRowGroup(pickRandom[int64](r, 300, 1e6)),
		oracle.KeyValueMetadata("origin", "a test"))
	for chunk := range slices.Chunk(rows, 50) {
		must(w.WriteRows(chunk))(tb)
	}
	must(0, w.Close())(tb)
	return content.Bytes()
}

func TestRandomSchemasRoundTrip(t *testing.T) {
	leafTypes := listLeafTypes()
	seedCount := len(leafTypes)
	if testenv.IsThorough() {
		seedCount *= 6
	}
	for seed := range seedCount {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := newRandom(seed)
			keyType := leafTypes[seed%len(leafTypes)]
			// Fields are in the order of their names, so the key is the first or the second column.
			fields := oracle.Group{"b": oracle.Optional(oracle.Group{"key": oracle.Optional(keyType.pickNode(r))})}
			keyIndex := r.IntN(2)
			if keyIndex == 1 {
				fields["a"] = oracle.Int(64)
			}
			for i := range r.IntN(6) {
				fields[fmt.Sprint("c", i)] = makeNode(r, 3)
			}
			schema := oracle.NewSchema("table", fields)
			rows := makeRows(r, schema, pickRandom(r, 700, 2500))
			disk := newDisk(map[string][]byte{
				"/d/in/a": writeRows(t, r, schema, rows[:100]), "/d/in/b": writeRows(t, r, schema, nil),
				"/d/in/c": writeRows(t, r, schema, rows[100:]),
			})
			key := parquet.Key{Name: "b.key", Descending: r.IntN(2) == 0}
			rowGroupSize := pickRandom[int64](r, 0, 333)
			options := newOptions(disk, parquet.Format{Keys: []parquet.Key{key}, RowGroupSize: rowGroupSize})
			options.OutputCompression = pickRandom(r, sortengine.Auto, sortengine.None, parquet.Snappy, sortengine.LZ4)
			options.Memory = 256 << 10
			options.Verify = true
			must(sortFiles(t, options, "/d/out", "/d/in"))(t)

			var expected []string
			for _, row := range sortStably(rows, func(a, b oracle.Row) int {
				if a[keyIndex].IsNull() || b[keyIndex].IsNull() {
					return cmp.Compare(fmt.Sprint(a[keyIndex].IsNull()), fmt.Sprint(b[keyIndex].IsNull()))
				}
				if key.Descending {
					a, b = b, a
				}
				return keyType.compare(a[keyIndex], b[keyIndex])
			}) {
				expected = append(expected, formatRow(row))
			}
			contents := disk.Contents()
			sorted := openFile(t, contents["/d/out"])
			requireSameRows(t, readRows(t, sorted), expected)
			requireSameSchema(t, sorted.Metadata(), openFile(t, contents["/d/in/a"]).Metadata())

			// Sorted rows stay in order, so any way to divide the work must give the same bytes.
			options.Memory = 64 << 20
			options.Parallel = 1 + r.IntN(4)
			must(sortFiles(t, options, "/d/again", "/d/out"))(t)
			if disk.Contents()["/d/again"] != contents["/d/out"] {
				t.Error("sorting the output with other resources changes its bytes")
			}
		})
	}
}

func requireSameSchema(t *testing.T, actual, expected *format.FileMetaData) {
	t.Helper()
	if !reflect.DeepEqual(actual.Schema, expected.Schema) ||
		!slices.Equal(actual.KeyValueMetadata, expected.KeyValueMetadata) {
		t.Errorf("got %v and %v, expected %v and %v",
			actual.Schema, actual.KeyValueMetadata, expected.Schema, expected.KeyValueMetadata)
	}
}

func TestOutputIsReadyForPruning(t *testing.T) {
	type row struct {
		ID    int64   `parquet:"id"`
		Text  string  `parquet:"text"`
		Score float64 `parquet:"score"`
		Flag  int32   `parquet:"flag,optional"`
	}
	r := newRandom(1)
	rows := make([]row, 60_000)
	for i, id := range r.Perm(len(rows)) {
		rows[i] = row{int64(id), fmt.Sprint(strings.Repeat("é", 40), id%7), float64(id), int32(id % 3)}
		if id > 30_000 { // these exceed the dictionary
			rows[i].Text += fmt.Sprint(id)
		}
	}
	rows[0].Score = math.NaN()
	disk := newDisk(map[string][]byte{
		"/d/in": writeStructs(t, rows, oracle.BloomFilters(oracle.SplitBlockFilter(10, "text"))),
	})
	options := newOptions(disk, parquet.Format{Keys: []parquet.Key{{Name: "id"}, {Name: "flag", Descending: true}}})
	options.Memory = 32 << 20
	must(sortFiles(t, options, "/d/out", "/d/in"))(t)
	rows = sortStably(rows, func(a, b row) int { return cmp.Compare(a.ID, b.ID) })
	file := openFile(t, disk.Contents()["/d/out"])
	group := file.Metadata().RowGroups[0]
	requireSameRows(t, group.SortingColumns, []format.SortingColumn{{ColumnIdx: 0}, {ColumnIdx: 3, Descending: true}})
	requireSameRows(t, group.Columns[1].MetaData.Encoding,
		[]format.Encoding{format.Plain, format.RLE, format.RLEDictionary})
	if nullCount := group.Columns[3].MetaData.Statistics.NullCount; nullCount != 20_000 {
		t.Errorf("got a null count of %d", nullCount)
	}
	if statistics := group.Columns[2].MetaData.Statistics; statistics.MaxValue != nil {
		t.Errorf("a chunk with NaN has bounds: %+v", statistics)
	}
	chunks := file.RowGroups()[0].ColumnChunks()
	ids := must(chunks[0].ColumnIndex())(t)
	offsets := must(chunks[0].OffsetIndex())(t)
	if !ids.IsAscending() || ids.NumPages() != 3 {
		t.Fatalf("the key has %d pages, and is ascending: %v", ids.NumPages(), ids.IsAscending())
	}
	for page := range ids.NumPages() {
		if ids.MinValue(page).Int64() != offsets.FirstRowIndex(page) {
			t.Errorf("page %d starts at row %d, but has the minimum %v",
				page, offsets.FirstRowIndex(page), ids.MinValue(page))
		}
	}
	texts := must(chunks[1].ColumnIndex())(t)
	if low, high := texts.MinValue(0).String(), texts.MaxValue(0).String(); low != strings.Repeat("é", 32) ||
		high != strings.Repeat("é", 31)+"ê" {
		t.Errorf("got the bounds %q and %q", low, high)
	}
	falsePositiveCount := 0
	for i := 0; i < len(rows); i += 20 {
		if !must(chunks[1].BloomFilter().Check(oracle.ValueOf(rows[i].Text)))(t) {
			t.Fatalf("the bloom filter lacks row %d", i)
		}
		if must(chunks[1].BloomFilter().Check(oracle.ValueOf(fmt.Sprint(i))))(t) {
			falsePositiveCount++
		}
	}
	if falsePositiveCount > 60 || chunks[0].BloomFilter() != nil {
		t.Errorf("%d of 3000 are false positives, or the key has a bloom filter", falsePositiveCount)
	}
}

// A page that exceeds a decoder's memory is read through a temporary file, and a large row group by several decoders.
func TestOneRowGroupOfLargePages(t *testing.T) {
	type row struct {
		Key   int64    `parquet:"key,plain"`
		Plain string   `parquet:"plain,plain"`
		Delta string   `parquet:"delta,delta"`
		Split float64  `parquet:"split,split"`
		List  []string `parquet:"list,list"`
		Other string   `parquet:"other,plain"`
	}
	r := newRandom(2)
	rows := make([]row, 20_000)
	for i := range rows {
		text := strings.Repeat(fmt.Sprint(r.Int64()), 10)
		rows[i] = row{r.Int64N(1000), text, text[1:], r.Float64(), slices.Repeat([]string{text[2:]}, i%3), text[3:]}
	}
	disk := newDisk(map[string][]byte{"/d/in": writeStructs(t, rows, oracle.PageBufferSize(64<<20))})
	options := newOptions(disk, parquet.Format{Keys: []parquet.Key{{Name: "key"}}})
	options.Memory = 4 << 20
	must(sortFiles(t, options, "/d/out", "/d/in"))(t)
	expected := sortStably(rows, func(a, b row) int { return cmp.Compare(a.Key, b.Key) })
	if !reflect.DeepEqual(readStructs[row](t, disk, "/d/out"), expected) {
		t.Error("the rows differ")
	}
}

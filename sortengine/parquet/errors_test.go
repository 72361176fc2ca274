package parquet_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	oracle "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/sortengine"
	"github.com/terasort/terasort/sortengine/parquet"
	"github.com/terasort/terasort/sortengine/record"
)

func TestInvalidJobsLeaveTheOldOutput(t *testing.T) {
	type nested struct {
		ID   int32    `parquet:"id"`
		Tags []string `parquet:"tags,list"`
	}
	valid := writeStructs(t, makeEvents(300))
	flipped := bytes.Clone(valid)
	flipped[100] ^= 1
	disk := newDisk(map[string][]byte{
		"/d/out": []byte("old"), "/d/valid": valid, "/d/flipped": flipped, "/d/truncated": valid[:len(valid)-1],
		"/d/empty": nil, "/d/text": []byte("id,user\n1,2\n3,4\n"), "/d/encrypted": []byte("PARE0123456789PARE"),
		"/d/nested":       writeStructs(t, []nested{{1, []string{"a"}}}),
		"/d/hive/day=1/a": valid, "/d/hive/b": valid,
		"/d/long": writeStructs(t, []event{{Country: strings.Repeat("x", 100_000)}}),
	})
	before := disk.Contents()
	byName := func(name string) parquet.Format { return parquet.Format{Keys: []parquet.Key{{Name: name}}} }
	for _, c := range []struct {
		inputs  string
		format  record.Format
		kind    error
		message string
	}{
		{"flipped", byUser, sortengine.ErrBadInput, `row group 0, column "id": corrupt Parquet data: the page at byte`},
		{"truncated", byUser, sortengine.ErrBadInput, "the file is truncated"},
		{"empty", byUser, sortengine.ErrBadInput, "/d/empty is not a Parquet file"},
		{"valid text", byUser, sortengine.ErrBadInput, "/d/text is not a Parquet file"},
		{"encrypted", byUser, sortengine.ErrBadInput, "encrypted Parquet files are not supported"},
		{"valid nested", byUser, sortengine.ErrBadInput, `differ: "id" (REQUIRED INT64`},
		{"hive", byUser, sortengine.ErrBadInput, `/d/hive/b lacks the partition column "day"`},
		{"long", byUser, sortengine.ErrMemory, "row 1 is larger than 64 KiB"},
		{"nested", byName("tags.list.element"), sortengine.ErrOptions, "is inside a list or a map"},
		{"nested", byName("tags"), sortengine.ErrOptions, "is a struct, a list or a map"},
		{"valid", byName("id:num"), sortengine.ErrOptions, "its type comes from the schema"},
		{"valid", parquet.Format{Keys: byUser.Keys, Hilbert: true}, sortengine.ErrOptions, "from 2 to 16 keys"},
		{"valid", parquet.Format{BloomFilters: []string{"x"}}, sortengine.ErrOptions, `there is no column "x"`},
		{"valid valid", record.Join{Left: byUser}, sortengine.ErrOptions, "only semi and anti joins"},
		{
			"valid valid", record.Join{Left: byUser, Right: byName("country"), Type: record.SemiJoin},
			sortengine.ErrOptions, `"country" has the type string`,
		},
	} {
		options := newOptions(disk, c.format)
		options.Recursive = true
		_, err := sortFiles(t, options, "/d/out", strings.Fields("/d/"+strings.ReplaceAll(c.inputs, " ", " /d/"))...)
		requireError(t, err, c.kind, c.message)
		if openCount, _, _ := disk.Usage(); openCount != 0 || !maps.Equal(disk.Contents(), before) {
			t.Fatalf("%v: the disk has changed, or %d files are open", err, openCount)
		}
	}
}

func TestEveryOperationCanFail(t *testing.T) {
	input := writeStructs(t, makeEvents(1500), oracle.MaxRowsPerRowGroup(500))
	for index, isReached := int64(1), true; isReached; index += 3 {
		disk := newDisk(map[string][]byte{"/d/in": input, "/d/out": []byte("old")})
		var count atomic.Int64
		disk.Before = func(string, string) error {
			if count.Add(1) == index {
				return syscall.EIO
			}
			return nil
		}
		options := newOptions(disk, parquet.Format{Keys: byUser.Keys, RowGroupSize: 400})
		options.Memory = 48 << 10
		_, err := sortFiles(t, options, "/d/out", "/d/in")
		isReached = count.Load() >= index
		if openCount, _, _ := disk.Usage(); openCount != 0 || errors.Is(err, sortengine.ErrBadInput) {
			t.Fatalf("operation %d: %v, and %d files are open", index, err, openCount)
		}
		if err == nil || disk.Contents()["/d/out"] != "old" {
			requireSameRows(t, readStructs[event](t, disk, "/d/out"), sortStably(makeEvents(1500), compareUsers))
		}
	}
}

// FuzzFile changes bytes of a valid file. The sort must report bad input, or write a file that it finds sorted.
func FuzzFile(f *testing.F) {
	var files [][]byte
	for seed := range 8 {
		r := newRandom(seed)
		schema := oracle.NewSchema("table", oracle.Group{"a": makeNode(r, 0), "b": makeNode(r, 2), "c": makeNode(r, 3)})
		files = append(files, removeChecksums(f, writeRows(f, r, schema, makeRows(r, schema, 40))))
		f.Add(uint8(seed), []byte{byte(seed), 1, 200})
	}
	f.Fuzz(func(t *testing.T, fileIndex uint8, edits []byte) {
		content := bytes.Clone(files[int(fileIndex)%len(files)])
		for edit := range slices.Chunk(edits[:len(edits)/3*3], 3) {
			content[(int(edit[0])<<8|int(edit[1]))%len(content)] ^= edit[2]
		}
		options := newOptions(newDisk(map[string][]byte{"/d/in": content}), parquet.Format{})
		options.Parallel = 1
		options.Memory = 1 << 20
		options.OutputCompression = sortengine.None
		_, err := sortFiles(t, options, "/d/out", "/d/in")
		if err == nil {
			err = sortengine.Check(t.Context(), sortengine.Input{Path: "/d/out"}, options)
		} else if errors.Is(err, sortengine.ErrBadInput) || errors.Is(err, sortengine.ErrMemory) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

// removeChecksums makes the CRC of each page 0, which stands for none, so that changes reach the decoders.
func removeChecksums(tb testing.TB, content []byte) []byte {
	for _, group := range openFile(tb, string(content)).Metadata().RowGroups {
		for _, chunk := range group.Columns {
			offset := int(cmp.Or(chunk.MetaData.DictionaryPageOffset, chunk.MetaData.DataPageOffset))
			for end := offset + int(chunk.MetaData.TotalCompressedSize); offset < end; {
				var header format.PageHeader
				reader := new(thrift.CompactProtocol).NewReaderFromBytes(content[offset:])
				must(0, thrift.NewDecoder(reader).Decode(&header))(tb)
				crc := binary.AppendVarint(nil, int64(header.CRC))
				paddedZero := append(bytes.Repeat([]byte{0x80}, len(crc)-1), 0)
				copy(content[offset:], bytes.Replace(content[offset:][:reader.BytesRead()], crc, paddedZero, 1))
				offset += reader.BytesRead() + int(header.CompressedPageSize)
			}
		}
	}
	return content
}

package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/terasort/terasort/internal/fault"
)

// The keys of the metadata in which other programs repeat the schema.
const (
	arrowSchemaKey = "ARROW:schema"
	sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"
	avroSchemaKey  = "parquet.avro.schema"
)

// adaptMetadata returns key-value metadata for files that lack the top-level fields at removed, of
// fieldCount, and that may have added ones. It drops a copy of the schema that would mislead its reader.
func adaptMetadata(pairs [][]byte, fieldCount int, removed []int, hasAddedFields bool) (adapted [][]byte) {
	if len(removed) == 0 && !hasAddedFields {
		return pairs
	}
	for _, serialized := range pairs {
		var pair format.KeyValue
		_, _ = unmarshal(serialized, &pair) // an invalid pair is copied
		switch {
		case pair.Key == avroSchemaKey, hasAddedFields && (pair.Key == arrowSchemaKey || pair.Key == sparkSchemaKey):
		case pair.Key != arrowSchemaKey: // Spark takes a field that is also in the path from there
			adapted = append(adapted, serialized)
		default:
			message, err := base64.StdEncoding.DecodeString(pair.Value)
			if err == nil && removeArrowFields(message, fieldCount, removed) {
				pair.Value = base64.StdEncoding.EncodeToString(message)
				adapted = append(adapted, marshal(&pair))
			}
		}
	}
	return adapted
}

// findMetadata returns the value of a key and its index in pairs, or -1.
func findMetadata(pairs [][]byte, key string) (value string, index int) {
	for i, serialized := range pairs {
		var pair format.KeyValue
		if _, err := unmarshal(serialized, &pair); err == nil && pair.Key == key {
			return pair.Value, i
		}
	}
	return "", -1
}

// compareSparkCalendars rejects a file whose dates before 1582 Spark reads in another calendar than the first input's.
func compareSparkCalendars(firstPairs [][]byte, file *inputFile, firstName string) error {
	for _, key := range [...]string{"org.apache.spark.legacyDateTime", "org.apache.spark.legacyINT96"} {
		_, firstIndex := findMetadata(firstPairs, key)
		if _, index := findMetadata(file.metadata, key); (index < 0) != (firstIndex < 0) {
			return fault.New(fault.ErrBadInput,
				"the calendars of %s and %s differ: only one has the metadata %s", firstName, file.Name, key)
		}
	}
	return nil
}

// replaceMetadata returns a copy of pairs with another pair at index.
func replaceMetadata(pairs [][]byte, index int, key, value string) [][]byte {
	return slices.Replace(slices.Clone(pairs), index, index+1, marshal(&format.KeyValue{Key: key, Value: value}))
}

// A flatBuffer is a message in the FlatBuffers format. A read outside it gives 0.
type flatBuffer []byte

func (b flatBuffer) load(offset, size int) int {
	if offset < 0 || offset > len(b)-size {
		return 0
	}
	return int(loadUnsigned(b[offset : offset+size]))
}

// locateField returns the offset of a field of the table at an offset, or len(b) if it has its default value.
func (b flatBuffer) locateField(table, index int) int {
	vtable := table - int(int32(b.load(table, 4)))
	entry := 4 + 2*index
	if entry >= b.load(vtable, 2) || b.load(vtable+entry, 2) == 0 {
		return len(b)
	}
	return table + b.load(vtable+entry, 2)
}

// followField returns the offset of the table or vector that a field of the table at an offset refers to.
func (b flatBuffer) followField(table, index int) int {
	field := b.locateField(table, index)
	return field + b.load(field, 4)
}

// locateArrowFields returns the content of the IPC message of an Arrow schema, and the offset of its vector of fields.
func locateArrowFields(message []byte) (b flatBuffer, vector int) {
	const messageHeaderField = 2
	const schemaFieldsField = 1
	prefixSize := 4 // the message's size, which newer versions precede with a marker
	if flatBuffer(message).load(0, 4) == 1<<32-1 {
		prefixSize = 8
	}
	b = flatBuffer(message[min(prefixSize, len(message)):])
	return b, b.followField(b.followField(b.load(0, 4), messageHeaderField), schemaFieldsField)
}

// removeArrowFields edits the IPC message of an Arrow schema, unless that does not have fieldCount fields.
func removeArrowFields(message []byte, fieldCount int, removed []int) (isEdited bool) {
	b, vector := locateArrowFields(message)
	if b.load(vector, 4) != fieldCount || vector+4+4*fieldCount > len(b) {
		return false
	}
	keptCount := 0
	for i := range fieldCount {
		if !slices.Contains(removed, i) { // each element is the distance from itself to its field
			distance := b.load(vector+4+4*i, 4) + 4*(i-keptCount)
			binary.LittleEndian.PutUint32(b[vector+4+4*keptCount:], uint32(distance))
			keptCount++
		}
	}
	binary.LittleEndian.PutUint32(b[vector:], uint32(keptCount))
	return true
}

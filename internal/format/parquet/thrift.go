package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// The library's structures omit what it does not know, and its decoder has no limit on nesting. This
// file finds the bounds of values in Thrift's compact protocol, so that they can be checked and copied.

// The types of the compact protocol.
const (
	thriftStop byte = iota
	thriftTrue
	thriftFalse
	thriftByte
	thriftInt16
	thriftInt32
	thriftInt64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
	thriftUUID
)

const maxThriftDepth = 32

// errCorrupt marks invalid data, as opposed to a failure to read it.
var errCorrupt = errors.New("corrupt Parquet data")

func newCorruptError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errCorrupt, fmt.Sprintf(format, args...))
}

var (
	errShortMetadata   = newCorruptError("the metadata ends early")
	errInvalidMetadata = newCorruptError("the metadata is not valid Thrift")
)

// A thriftScanner consumes data. After an error, it has no more.
type thriftScanner struct {
	data  []byte
	depth int
	err   error
}

func (s *thriftScanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.data = nil
}

func (s *thriftScanner) skipBytes(size uint64) {
	if size > uint64(len(s.data)) {
		s.fail(errShortMetadata)
		return
	}
	s.data = s.data[size:]
}

func (s *thriftScanner) readByte() (b byte) {
	if len(s.data) > 0 {
		b = s.data[0]
	}
	s.skipBytes(1)
	return b
}

func (s *thriftScanner) readUvarint() uint64 {
	value, size := binary.Uvarint(s.data)
	if size < 0 {
		s.fail(errInvalidMetadata)
	}
	s.skipBytes(uint64(max(size, 1)))
	return value
}

func (s *thriftScanner) readListHeader() (count uint64, elementType byte) {
	header := s.readByte()
	if count = uint64(header >> 4); count == 15 {
		count = s.readUvarint()
	}
	return count, header & 15
}

// readValue returns the bytes of a value that is not the boolean of a field.
func (s *thriftScanner) readValue(valueType byte) []byte {
	start := s.data
	if s.depth++; s.depth > maxThriftDepth {
		s.fail(errInvalidMetadata)
	}
	switch valueType {
	case thriftTrue, thriftFalse, thriftByte:
		s.skipBytes(1)
	case thriftInt16, thriftInt32, thriftInt64:
		s.readUvarint()
	case thriftDouble:
		s.skipBytes(8)
	case thriftUUID:
		s.skipBytes(16)
	case thriftBinary:
		s.skipBytes(s.readUvarint())
	case thriftList, thriftSet:
		for count, elementType := s.readListHeader(); count > 0 && s.err == nil; count-- {
			s.readValue(elementType)
		}
	case thriftMap:
		s.skipMap()
	case thriftStruct:
		s.readFields(func(int, []byte) {})
	default:
		s.fail(errInvalidMetadata)
	}
	s.depth--
	return start[:len(start)-len(s.data)]
}

func (s *thriftScanner) skipMap() {
	count := s.readUvarint()
	if count == 0 {
		return
	}
	for types := s.readByte(); count > 0 && s.err == nil; count-- {
		s.readValue(types >> 4)
		s.readValue(types & 15)
	}
}

// readFields calls visit with each field of a structure. A boolean has no bytes.
func (s *thriftScanner) readFields(visit func(id int, value []byte)) {
	id := 0
	for header := s.readByte(); header != thriftStop; header = s.readByte() {
		if delta := int(header >> 4); delta > 0 {
			id += delta
		} else {
			id = int(s.readUvarint() >> 1)
		}
		var value []byte
		if valueType := header & 15; valueType != thriftTrue && valueType != thriftFalse {
			value = s.readValue(valueType)
		}
		visit(id, value)
	}
}

// findField returns the value of a field of a structure, or nil.
func findField(structure []byte, id int) (found []byte) {
	scanner := thriftScanner{data: structure}
	scanner.readFields(func(fieldID int, value []byte) {
		if fieldID == id {
			found = value
		}
	})
	return found
}

// iterateStructs yields the elements of a list of structures.
func iterateStructs(list []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		scanner := thriftScanner{data: list}
		for count, _ := scanner.readListHeader(); count > 0; count-- {
			element := scanner.readValue(thriftStruct)
			if scanner.err != nil || !yield(element) {
				return
			}
		}
	}
}

// unmarshal decodes the structure that data starts with, and returns its size. The result may refer to data.
func unmarshal[T any](data []byte, result *T) (size int, _ error) {
	scanner := thriftScanner{data: data}
	structure := scanner.readValue(thriftStruct)
	if scanner.err != nil {
		return 0, scanner.err
	}
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(structure)).Decode(result); err != nil {
		return 0, newCorruptError("invalid metadata: %v", err)
	}
	return len(structure), nil
}

func marshal[T any](structure *T) []byte {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	if err != nil {
		panic(err) // only a type that Thrift cannot represent fails
	}
	return data
}

// A structBuilder appends the fields of a structure, in the order of their IDs.
type structBuilder struct {
	data   []byte
	lastID int
}

func (b *structBuilder) beginField(id int, valueType byte) {
	b.data = append(b.data, byte(id-b.lastID)<<4|valueType)
	b.lastID = id
}

func (b *structBuilder) addInteger(id int, valueType byte, value int64) {
	b.beginField(id, valueType)
	b.data = binary.AppendVarint(b.data, value)
}

func (b *structBuilder) addString(id int, value string) {
	b.beginField(id, thriftBinary)
	b.data = append(binary.AppendUvarint(b.data, uint64(len(value))), value...)
}

// beginList starts a list of count structures.
func (b *structBuilder) beginList(id, count int) {
	b.beginField(id, thriftList)
	b.data = append(b.data, byte(min(count, 15))<<4|thriftStruct)
	if count >= 15 {
		b.data = binary.AppendUvarint(b.data, uint64(count))
	}
}

func (b *structBuilder) addList(id int, structures [][]byte) {
	b.beginList(id, len(structures))
	for _, structure := range structures {
		b.data = append(b.data, structure...)
	}
}

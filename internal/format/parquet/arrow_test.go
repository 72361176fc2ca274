package parquet

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

// pyarrow serialized these schemas of a list of durations and a dictionary of strings.
const (
	secondsAndOrderedInt8 = "" +
		"/////wgBAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAIAAABoAAAAFAAAABAAGAAIAAYABwAMABAA" +
		"FAAQAAAAAAABBRQAAABAAAAAHAAAAAQAAAAAAAAAAQAAAGMACgAMAAAACAAHAAoAAAAAAAABDAAAAAgADAAIAAcACAAAAAAAAAEIAAAA" +
		"2P///9T///8AAAEMFAAAABwAAAAEAAAAAQAAACQAAAABAAAAZAAAAAQABAAEAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAESEAAAABwA" +
		"AAAEAAAAAAAAAAQAAABpdGVtAAAGAAgABgAGAAAAAAAAAAAAAAA="
	millisecondsAndInt8 = "" +
		"//////AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAEAAAAuP///wQAAAACAAAAZAAAABQAAAAQABgACAAGAAcADAAQABQAEAAAAAAA" +
		"AQUUAAAAPAAAABwAAAAEAAAAAAAAAAEAAABjAAAACAAIAAAABAAIAAAADAAAAAgADAAIAAcACAAAAAAAAAEIAAAAoP///9j///8AAAEM" +
		"FAAAABgAAAAEAAAAAQAAACAAAAABAAAAZAAAAMj///8QABQACAAGAAcADAAAABAAEAAAAAAAARIQAAAAHAAAAAQAAAAAAAAABAAAAGl0" +
		"ZW0AAAAABAAEAAQAAAA="
	millisecondsAndInt32 = "" +
		"//////AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAEAAAAuP///wQAAAACAAAAZAAAABQAAAAQABgACAAGAAcADAAQABQAEAAAAAAA" +
		"AQUUAAAAPAAAABwAAAAEAAAAAAAAAAEAAABjAAAACAAIAAAABAAIAAAADAAAAAgADAAIAAcACAAAAAAAAAEgAAAAoP///9j///8AAAEM" +
		"FAAAABgAAAAEAAAAAQAAACAAAAABAAAAZAAAAMj///8QABQACAAGAAcADAAAABAAEAAAAAAAARIQAAAAHAAAAAQAAAAAAAAABAAAAGl0" +
		"ZW0AAAAABAAEAAQAAAA="
)

func newArrowMetadata(value string) [][]byte {
	return [][]byte{marshal(&format.KeyValue{Key: arrowSchemaKey, Value: value})}
}

func TestDurationUnitsMustBeEqual(t *testing.T) {
	first := parseArrowSchema(newArrowMetadata(millisecondsAndInt8))
	if err := first.compareDurationUnits(&inputFile{metadata: newArrowMetadata(millisecondsAndInt32)}, ""); err != nil {
		t.Error(err)
	}
	err := first.compareDurationUnits(&inputFile{metadata: newArrowMetadata(secondsAndOrderedInt8)}, "")
	if err == nil || !strings.Contains(err.Error(), `"ms" in the former, but "s" in the latter`) {
		t.Errorf("got %v", err)
	}
}

func TestArrowDictionariesDescribeTheOutput(t *testing.T) {
	for unitesInputs, expected := range map[bool]string{false: millisecondsAndInt8, true: millisecondsAndInt32} {
		actual := adaptArrowDictionaries(newArrowMetadata(millisecondsAndInt8), unitesInputs)
		if !slices.EqualFunc(actual, newArrowMetadata(expected), bytes.Equal) {
			t.Errorf("unitesInputs=%v: got %q", unitesInputs, actual)
		}
	}
	ordered := newArrowMetadata(secondsAndOrderedInt8)
	before := parseArrowSchema(ordered).message
	after := parseArrowSchema(adaptArrowDictionaries(ordered, false)).message
	if len(after) != len(before) || countBytes(after, 1) != countBytes(before, 1)-1 {
		t.Errorf("got %x, expected %x with one flag cleared", after, before)
	}
}

func FuzzArrowDictionaries(f *testing.F) {
	f.Add(parseArrowSchema(newArrowMetadata(secondsAndOrderedInt8)).message)
	f.Fuzz(func(t *testing.T, message []byte) {
		pairs := newArrowMetadata(base64.StdEncoding.EncodeToString(message))
		s := parseArrowSchema(adaptArrowDictionaries(pairs, true))
		s.listNarrowDictionaries()
		if len(s.message) != len(message) {
			t.Errorf("the message has %d bytes, expected %d", len(s.message), len(message))
		}
		if err := s.compareDurationUnits(&inputFile{metadata: newArrowMetadata(
			base64.StdEncoding.EncodeToString(s.message))}, ""); err != nil {
			t.Error(err)
		}
	})
}

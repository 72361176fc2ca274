// Package codec recognizes, reads and writes compressed files.
//
// One table, formats, describes every file format. Detection by content and
// by file name, help texts and validation all derive from it.
package codec

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// A Compression is a format of compressed files.
type Compression string

// The compressions. Gzip is written as BGZF, which every gzip reader accepts.
const (
	Auto  Compression = ""
	None  Compression = "none"
	Gzip  Compression = "gzip"
	Zstd  Compression = "zstd"
	XZ    Compression = "xz"
	Bzip2 Compression = "bzip2"
	LZ4   Compression = "lz4"
)

// A format is a compressed or container file format. Those that are only
// recognized, in order to be rejected, have no newReader.
type format struct {
	name string
	// extensions are in lower case. The first is the one that is written.
	extensions []string
	// A file starts with one of magics, at magicOffset. Where text can start
	// like that too, it must also pass confirmHeader.
	magics        []string
	magicOffset   int
	confirmHeader func(head []byte) bool

	newReader func(*bufio.Reader, Limits) (io.ReadCloser, error)
	// readerMemory is the heap that a reader takes besides its window.
	readerMemory int
	// parseWindow returns the window size that a header declares, or 0 if data
	// does not start with one. A file's first such header is at windowOffset.
	parseWindow  func(data []byte) int64
	windowOffset int

	minLevel, maxLevel, defaultLevel int
	newEncoding                      func(level int) encoding
}

var formats = []format{
	{
		name: string(Gzip), extensions: []string{".gz", ".bgz", ".gzip", ".bgzf"}, magics: []string{gzipMagic},
		newReader: newGzipReader, readerMemory: 1 << 20,
		// Level 5 takes about 1.6 times as long, for 2% less output.
		minLevel: 1, maxLevel: 9, defaultLevel: 2, newEncoding: newBGZFEncoding,
	},
	{
		name: string(Zstd), extensions: []string{".zst", ".zstd"}, magics: []string{zstdMagic},
		newReader: newZstdReader, readerMemory: 1 << 20, parseWindow: parseZstdWindow,
		// Level 3 takes about twice as long, and its output of sorted text is often larger.
		minLevel: 1, maxLevel: 22, defaultLevel: 2, newEncoding: newZstdEncoding,
	},
	{
		name: string(XZ), extensions: []string{".xz"}, magics: []string{"\xFD7zXZ\x00"},
		newReader: newXZReader, readerMemory: 1 << 20, parseWindow: parseXZWindow, windowOffset: xzStreamHeaderSize,
		minLevel: 0, maxLevel: 9, defaultLevel: 6, newEncoding: newXZEncoding,
	},
	{
		name: string(Bzip2), extensions: []string{".bz2", ".bzip2"}, magics: []string{"BZh"}, confirmHeader: isBzip2,
		newReader: newBzip2Reader, readerMemory: 4 << 20,
		// The tool's default of 9 takes 26 MiB, too much for the lowest memory limit.
		minLevel: 1, maxLevel: 9, defaultLevel: 4, newEncoding: newBzip2Encoding,
	},
	{
		name: string(LZ4), extensions: []string{".lz4"}, magics: []string{lz4Magic, lz4LegacyMagic},
		newReader: newLZ4Reader, readerMemory: 1 << 20, parseWindow: parseLZ4Window,
		minLevel: 1, maxLevel: 12, defaultLevel: 1, newEncoding: newLZ4Encoding,
	},

	{
		name: tarName, extensions: []string{".tar", ".tgz", ".txz", ".tbz", ".tbz2", ".tzst"},
		magics: []string{"ustar\x0000", "ustar  \x00"}, magicOffset: 257,
	},
	{
		name: "zip", extensions: []string{".zip", ".xlsx", ".ods"},
		magics: []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"},
	},
	{name: "7z", extensions: []string{".7z"}, magics: []string{"7z\xBC\xAF\x27\x1C"}},
	{name: "RAR", extensions: []string{".rar"}, magics: []string{"Rar!\x1A\x07"}},
	{name: "compress (.Z)", extensions: []string{".z"}, magics: []string{"\x1F\x9D"}},
	{name: "lzip", extensions: []string{".lz"}, magics: []string{"LZIP\x01"}, confirmHeader: isBinary},
	{name: "lzma", extensions: []string{".lzma"}, magics: []string{"\x5D\x00\x00"}, confirmHeader: hasUnknownLZMASize},
	{name: "lzop", extensions: []string{".lzo"}, magics: []string{"\x89LZO\x00"}},
	{
		name: "Snappy", extensions: []string{".snappy", ".sz"},
		magics: []string{"\xFF\x06\x00\x00sNaPpY", "\x82SNAPPY\x00"},
	},
	{name: "S2", extensions: []string{".s2"}, magics: []string{"\xFF\x06\x00\x00S2sTwO"}},
	{name: "Brotli", extensions: []string{".br"}},
	{name: "zlib", extensions: []string{".zz", ".deflate"}},
	// 0x15 starts the Thrift structure that follows the magic number.
	{name: "Parquet", extensions: []string{".parquet"}, magics: []string{"PAR1\x15"}},
	{name: "ORC", extensions: []string{".orc"}},
	{name: "Avro", extensions: []string{".avro"}, magics: []string{"Obj\x01"}, confirmHeader: isBinary},
	{name: "Arrow", extensions: []string{".arrow", ".feather"}, magics: []string{"ARROW1\x00\x00"}},
	{name: "Excel 97", extensions: []string{".xls"}, magics: []string{"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"}},
}

const tarName = "tar"

func (f *format) isSupported() bool { return f.newReader != nil }

// compression returns the Compression of f, which is nil for an uncompressed file.
func (f *format) compression() (Compression, error) {
	switch {
	case f == nil:
		return None, nil
	case !f.isSupported():
		return None, &UnsupportedError{Format: f.name, Outer: None}
	}
	return Compression(f.name), nil
}

// findFormat returns the first format that matches, or nil.
func findFormat(matches func(*format) bool) *format {
	for i := range formats {
		if matches(&formats[i]) {
			return &formats[i]
		}
	}
	return nil
}

// format returns the entry of c, or nil unless c is a supported codec.
func (c Compression) format() *format {
	return findFormat(func(f *format) bool { return f.isSupported() && f.name == string(c) })
}

func findByExtension(name string) *format {
	extension := strings.ToLower(path.Ext(name))
	if extension == "" {
		return nil
	}
	return findFormat(func(f *format) bool { return slices.Contains(f.extensions, extension) })
}

// An UnsupportedError reports a format that is recognized, but neither read nor written.
type UnsupportedError struct {
	Format string
	// Outer is the compression around it, or None.
	Outer Compression
}

// Describe returns the name of the format, such as "zip" or "tar inside gzip".
func (e *UnsupportedError) Describe() string {
	if e.Outer == None {
		return e.Format
	}
	return e.Format + " inside " + string(e.Outer)
}

func (e *UnsupportedError) Error() string { return "unsupported file format " + e.Describe() }

// ByName returns the compression that a file's extension stands for, in any
// case. Its only error is an *UnsupportedError.
func ByName(name string) (Compression, error) {
	c, err := findByExtension(name).compression()
	if c != None && strings.EqualFold(path.Ext(strings.TrimSuffix(name, path.Ext(name))), ".tar") {
		return None, &UnsupportedError{Format: tarName, Outer: c}
	}
	return c, err
}

// IsCodec reports whether c is a format that is read and written, unlike Auto and None.
func (c Compression) IsCodec() bool { return c.format() != nil }

// HasWindow reports whether a file's header decides how much memory reading it takes.
func (c Compression) HasWindow() bool { return c.IsCodec() && c.format().parseWindow != nil }

// Extension returns the extension for a file's name, with its dot.
func (c Compression) Extension() string {
	if f := c.format(); f != nil {
		return f.extensions[0]
	}
	return ""
}

// Validate rejects a value that is neither Auto, None nor a codec.
func (c Compression) Validate() error {
	if c != Auto && c != None && !c.IsCodec() {
		return errors.New("expected " + DescribeNames())
	}
	return nil
}

// Names returns the values of a flag that selects a compression.
func Names() []string {
	names := []string{"auto", string(None)}
	for _, f := range formats {
		if f.isSupported() {
			names = append(names, f.name)
		}
	}
	return names
}

// DescribeNames returns Names as a phrase.
func DescribeNames() string {
	names := Names()
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// DescribeLevels returns the range of levels of each codec as a phrase.
func DescribeLevels() string {
	var ranges []string
	for _, f := range formats {
		if f.isSupported() {
			ranges = append(ranges, fmt.Sprintf("%s %d-%d", f.name, f.minLevel, f.maxLevel))
		}
	}
	return strings.Join(ranges, ", ")
}

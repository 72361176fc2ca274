package codec

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/s2"
)

// describeResult returns the name of the compression or of the unsupported format.
func describeResult(c Compression, err error) string {
	if unsupported, ok := errors.AsType[*UnsupportedError](err); ok {
		return "unsupported " + unsupported.Describe()
	}
	return string(c)
}

func TestByName(t *testing.T) {
	t.Parallel()
	for expected, names := range map[string]string{
		"none":                        "out a.txt a.gz.txt a.gz/b xz - a.tar.csv",
		"gzip":                        "a.gz a.GZ a.bgz a.csv.gz star.gz s3://b/a.gz",
		"zstd":                        "a.zst a.zstd a.ZST",
		"xz":                          "a.xz a.Xz",
		"bzip2":                       "a.bz2 a.BZ2",
		"lz4":                         "a.lz4",
		"unsupported tar":             "a.tar a.tgz a.TXZ",
		"unsupported tar inside gzip": "a.tar.gz a.TAR.GZ",
		"unsupported tar inside zstd": "a.tar.zst",
		"unsupported zip":             "a.zip a.xlsx",
		"unsupported Parquet":         "a.parquet a.gz.parquet",
		"unsupported compress (.Z)":   "a.Z",
	} {
		for name := range strings.FieldsSeq(names) {
			if actual := describeResult(ByName(name)); actual != expected {
				t.Errorf("%s: got %s, expected %s", name, actual, expected)
			}
		}
	}
}

func TestDetect(t *testing.T) {
	var probe Probe // reused, as for the files of one sort
	t.Parallel()
	pack := func(c Compression, content string) string {
		return string(compress(t, c, DefaultLevel, testLimits, []byte(content)))
	}
	files := fstest.MapFS{"a.txt": {Data: []byte("a\n")}}
	var tarFile, zipFile, snappyFile bytes.Buffer
	tarWriter := tar.NewWriter(&tarFile)
	zipWriter := zip.NewWriter(&zipFile)
	err := errors.Join(tarWriter.AddFS(files), tarWriter.Close(), zipWriter.AddFS(files), zipWriter.Close(),
		writeAndClose(s2.NewWriter(&snappyFile, s2.WriterSnappyCompat()), []byte("a\n")))
	if err != nil {
		t.Fatal(err)
	}
	skippable := "\x5E\x2A\x4D\x18\x00\x04\x00\x00" + strings.Repeat("x", 1024)
	for _, c := range []struct{ name, content, expected string }{
		{"", "", "none"},
		{"a.xz", "", "none"},
		{"", "BZh9 is a line\n", "none"},
		{"", "BZh91AY&SY is a line\n", "none"},
		{"", "BZh91AY&SY\n", "none"},
		{"", "PAR1\nPAR1", "none"},
		{"", "PK\nPK,1\n", "none"},
		{"", "Obj\x01a\x01b\n", "none"},
		{"", "LZIP\x01a\n", "none"},
		{"", "]\x00\x00a\x00bcdefghijklm\x00", "none"},
		{"", strings.Repeat("x", 257) + "ustar  \n", "none"},
		{"a.xz", "plain text\n", "none"},
		{"a.zip", "plain text\n", "none"},
		{"a.bz2", "BZh9 is a line\n", "none"},

		{"a.txt", pack(XZ, "a\n"), "xz"},
		{"a.gz", pack(Bzip2, "a\n"), "bzip2"},
		{"", pack(Bzip2, ""), "bzip2"},
		{"", pack(LZ4, "a\n"), "lz4"},
		{"", pack(Gzip, "PK\n"), "gzip"},
		{"", skippable + pack(Zstd, "a\n"), "zstd"},
		{"", skippable + skippable + pack(LZ4, "a\n"), "lz4"},
		{"", skippable[:100], "zstd"},
		{"a.xz", "\xFD7z", "xz"},
		{"a.bz2", "BZh91AY", "bzip2"},
		{"a.xz", "x" + pack(XZ, "a\n")[1:], "xz"},

		{"", zipFile.String(), "unsupported zip"},
		{"", tarFile.String(), "unsupported tar"},
		{"", snappyFile.String(), "unsupported Snappy"},
		{"", "PAR1\x15\x04\x15\x30", "unsupported Parquet"},
		{"", "7z\xBC\xAF\x27\x1C\x00\x04", "unsupported 7z"},
		{"", "\x1F\x9D\x90a", "unsupported compress (.Z)"},
		{"", "LZIP\x01\x0C\x00\x30\x82\x9C\xFB\xFF\xFF\xFF\xE0\x00\x00\x00\x07\xA1", "unsupported lzip"},
		{"", "\x5D\x00\x00\x80\x00" + strings.Repeat("\xFF", 8), "unsupported lzma"},
		{"a.br", "\x8F\x05\x80a\n\x03", "unsupported Brotli"},
		{"", pack(Gzip, tarFile.String()), "unsupported tar inside gzip"},
		{"", pack(Bzip2, tarFile.String()), "unsupported tar inside bzip2"},
		{"", pack(XZ, pack(Gzip, "a\n")), "unsupported gzip inside xz"},
	} {
		if err := probe.ReadHeader(strings.NewReader(c.content)); err != nil {
			t.Fatal(err)
		}
		detected, err := probe.Detect(c.name)
		if detected.IsCodec() {
			err = probe.CheckContent(detected, testLimits)
		}
		if actual := describeResult(detected, err); actual != c.expected {
			t.Errorf("%q holding %.40q: got %s, expected %s", c.name, c.content, actual, c.expected)
		}
	}
}

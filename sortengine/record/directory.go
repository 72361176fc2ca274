package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terasort/terasort/internal/hive"
)

// A FileNamer is a Format whose files have a usual extension.
type FileNamer interface {
	Format
	// FileExtension includes the dot.
	FileExtension() string
}

// FileExtension implements FileNamer.
func (Fixed) FileExtension() string { return ".dat" }

// FileExtension implements FileNamer.
func (Lines) FileExtension() string { return ".txt" }

// FileExtension implements FileNamer.
func (JSONL) FileExtension() string { return ".jsonl" }

// FileExtension implements FileNamer.
func (c CSV) FileExtension() string {
	if c.Separator == '\t' {
		return ".tsv"
	}
	return ".csv"
}

func (j preparedJoin) FileExtension() string { return j.Sides.Left.(FileNamer).FileExtension() }

// A DirectoryNamer is a Format that supports Options.PartitionBy.
type DirectoryNamer interface {
	Format
	// WithPartitionKeys returns the format with keys for some columns before its own. dropsRecords
	// says that its keys decide which records are written, which the new ones must not change.
	WithPartitionKeys(names []string, dropsRecords bool) (Format, error)
	// NewDirectoryFunc is called once such a format is prepared. Its result, which belongs
	// to one goroutine, returns the relative path for the values of a record's first keyCount keys.
	NewDirectoryFunc(keyCount int) func(record []byte) (string, error)
}

// WithPartitionKeys implements DirectoryNamer.
func (c CSV) WithPartitionKeys(names []string, dropsRecords bool) (Format, error) {
	err := insertPartitionKeys(&c.GroupBy, &c.Keys, names, dropsRecords, c.Count)
	return c, err
}

// WithPartitionKeys implements DirectoryNamer.
func (j JSONL) WithPartitionKeys(names []string, dropsRecords bool) (Format, error) {
	err := insertPartitionKeys(&j.GroupBy, &j.Keys, names, dropsRecords, j.Count)
	return j, err
}

// insertPartitionKeys adds keys that are equal exactly if their texts are, as the names of directories are.
func insertPartitionKeys(groupBy, keys *[]Column, names []string, dropsRecords, isCount bool) error {
	if isCount {
		return errors.New("--partition-by cannot be combined with --count")
	}
	first := keys
	if len(*groupBy) > 0 {
		first = groupBy
	}
	var inserted []Column
	for _, name := range names {
		hasName := func(c Column) bool { return strings.EqualFold(c.Name, name) }
		if dropsRecords && !slices.ContainsFunc(*first, hasName) {
			return hive.NewFilterError(name)
		}
		ignoresCase := func(c Column) bool { return hasName(c) && c.Type == NoCase }
		if dropsRecords && slices.ContainsFunc(*first, ignoresCase) {
			return fmt.Errorf("--partition-by %s with -u, --top or --duplicates cannot have a key of the type "+
				"nocase on that column, since equal values would be in different directories", name)
		}
		inserted = append(inserted, Column{Name: name, Type: Text})
	}
	*first = slices.Concat(inserted, *first)
	return nil
}

// NewDirectoryFunc implements DirectoryNamer.
func (c CSV) NewDirectoryFunc(keyCount int) func(record []byte) (string, error) {
	return newDirectoryFunc(c.Keys[:keyCount], func(key Column) tableEncoder {
		c.Keys = []Column{key}
		c.GroupKeyCount = 0
		return new(c.toInternal())
	})
}

// NewDirectoryFunc implements DirectoryNamer.
func (j JSONL) NewDirectoryFunc(keyCount int) func(record []byte) (string, error) {
	return newDirectoryFunc(j.Keys[:keyCount], func(key Column) tableEncoder {
		j.Keys = []Column{key}
		j.GroupKeyCount = 0
		return new(j.toInternal())
	})
}

// newDirectoryFunc uses a format for each key, since a value may contain the separator of KeyText.
func newDirectoryFunc(keys []Column, newEncoder func(Column) tableEncoder) func([]byte) (string, error) {
	encoders := convertSlice(keys, func(key *Column) tableEncoder { return newEncoder(*key) })
	values := make([]hive.Value, len(keys))
	var text []byte
	return func(record []byte) (string, error) {
		for i := range keys {
			text = encoders[i].KeyText(text[:0], record)
			values[i] = hive.Value{Name: keys[i].Name, Text: string(text)}
			if slices.Contains(keys[i].Nulls, values[i].Text) {
				values[i].Text = ""
			}
		}
		return hive.FormatPath(values)
	}
}

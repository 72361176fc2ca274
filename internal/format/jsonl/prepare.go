package jsonl

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-faster/jx"

	"github.com/terasort/terasort/internal/column"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/format/table"
)

// Prepare validates the settings, and resolves the dialect and the keys from the inputs of job.
func (f *Format) Prepare(job *format.Job) error {
	if len(f.Keys) == 0 && !job.IgnoresKeys {
		return fault.New(fault.ErrOptions, "JSON Lines need a key; name a field with -k, as in -k user.name")
	}
	firstRecord, err := f.readPrefixes(job)
	if err != nil || job.IgnoresKeys {
		f.Keys = nil
		return err
	}
	scanner := &table.Scanner{Job: job, Cut: f.cut, Terminator: f.Terminator()}
	if f.Keys, err = f.resolveLongerNames(scanner); err != nil {
		return err
	}
	defaults := column.Spec{
		Descending: f.Reverse, Decimal: '.', DateOrder: f.DateOrder, DateFormat: f.DateFormat, Nulls: f.Nulls,
		Locale: f.Locale,
	}
	defaults.Reading.HasFixedDecimal = true
	if err := table.ApplyDefaults(f.Keys, &defaults); err != nil {
		return err
	}
	for i := range f.Keys {
		f.Keys[i].Reading.IsUntypedJSON = f.Keys[i].Type == ""
	}
	f.ExactKeys = job.Unique || job.Groups && f.GroupKeyCount == 0
	inf := table.Inference{Scanner: scanner, Keys: f.Keys, RequiresKeys: true}
	inf.NewChunkVisitor = func(visit table.ValueVisitor) table.ChunkVisitor {
		return f.newChunkVisitor(f.Keys, visit)
	}
	if f.Predictions, err = inf.Run(); err != nil {
		return err
	}
	// Continuing would leave the input unsorted, or drop all but one record.
	if i := inf.FindMissingKey(); i >= 0 && firstRecord != nil {
		if err := newMissingFieldError(job, f.Keys[i].Name, firstRecord); err != nil {
			return err
		}
	}
	return inf.CheckDateFormatIsUsed(f.DateFormat)
}

// readPrefixes resolves the dialect, and returns the start of the first record.
func (f *Format) readPrefixes(job *format.Job) (firstRecord []byte, _ error) {
	for i := range job.Inputs {
		isFirst := f.LineEnd == ""
		prefix, err := f.OpenInput(job.Inputs[i], "", "")
		if err != nil {
			return nil, err
		}
		text, hasBOM := bytes.CutPrefix(prefix.Text, format.BOM)
		if hasBOM {
			job.Inputs[i].Skip = int64(len(format.BOM))
		}
		if hasBOM && isFirst {
			f.Top = format.BOM
		}
		if text = bytes.TrimSpace(text); firstRecord == nil && len(text) > 0 {
			firstRecord, _, _ = bytes.Cut(text, []byte{f.Terminator()})
		}
	}
	return firstRecord, nil
}

// newMissingFieldError returns nil if the sort will report a syntax error in the first record instead.
func newMissingFieldError(job *format.Job, name string, firstRecord []byte) error {
	row := newRowParser(nil)
	isComplete := len(firstRecord) < table.PrefixSize-1024
	if isComplete && !row.parse(firstRecord) && !row.parseNonFinite(firstRecord, new([]byte)) && !job.RejectsRecords {
		return nil
	}
	replaceNonFinite(firstRecord)
	fields := appendPaths(nil, jx.DecodeBytes(firstRecord), "")
	hint := table.SuggestKeySyntax(name)
	if slices.Contains(fields, "0."+name) {
		hint = " (jq -c '.[]' turns an array into JSON Lines)"
	}
	return fault.New(fault.ErrOptions, "%s: no record has the field %q; the first has %s%s",
		job.Inputs[0].Name, name, cmp.Or(table.FormatNames(fields), "none"), hint)
}

// resolveLongerNames returns a copy of the keys, in which a field named like
// "dc:date" replaces the field "dc" with the type date, if a record has it.
func (f *Format) resolveLongerNames(scanner *table.Scanner) ([]table.Key, error) {
	keys := slices.Clone(f.Keys)
	var candidates []table.Key
	for i := range keys {
		candidates = append(append(candidates, keys[i].ListLongerNames()...), keys[i])
	}
	if len(candidates) == len(keys) {
		return keys, nil
	}
	for _, extent := range []table.ScanExtent{table.ScanSample, table.ScanEverything} {
		isFound := make([]bool, len(candidates))
		isComplete, err := scanner.Scan(extent, 1, func() table.ChunkVisitor {
			return f.newChunkVisitor(candidates, func(i int, _ []byte, _ column.Kind) { isFound[i] = true })
		})
		if err != nil {
			return nil, err
		}
		areAllFound := true
		start := 0
		for i := range keys {
			end := start + len(f.Keys[i].ListLongerNames()) + 1
			if n := slices.Index(isFound[start:end], true); n >= 0 {
				keys[i] = candidates[start+n]
			} else {
				areAllFound = false
			}
			start = end
		}
		if isComplete || areAllFound {
			break
		}
	}
	return keys, nil
}

func (f *Format) newChunkVisitor(keys []table.Key, visit table.ValueVisitor) table.ChunkVisitor {
	row := newRowParser(keys)
	var scratch []byte
	return func(data []byte) {
		for record := range bytes.SplitAfterSeq(data, []byte{f.Terminator()}) {
			if !row.parse(record) && !row.parseNonFinite(record, &scratch) {
				continue
			}
			for i, value := range row.values {
				switch {
				case len(value) == 0:
				case value.isNull():
					visit(i, nil, column.TextKind)
				default:
					visit(i, value.decodeText(&scratch), value.kind())
				}
			}
		}
	}
}

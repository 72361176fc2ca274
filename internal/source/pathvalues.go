package source

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/terasort/terasort/internal/hive"
	"github.com/terasort/terasort/internal/storage"
)

// These methods extend Input.Directory to parts of the paths that the user has spelled out.

// findParent returns the absolute path of the directory of an input, with slashes, and one at its end.
func (in *Input) findParent() string {
	path := filepath.ToSlash(storage.Canonical(in.Path))
	return path[:strings.LastIndexByte(path, '/')+1]
}

// extendDirectory sets in.Directory to a suffix of its parent's path, if that has more partition values.
func (in *Input) extendDirectory(suffix string) {
	if len(hive.ParsePath(suffix)) > len(hive.ParsePath(in.Directory)) {
		in.Directory = strings.TrimSuffix(suffix, "/")
	}
}

// IncludeDistinctPathValues adds the partition values below the common directory of
// the inputs, if all have the same names there. A shell expands table/*/* to such inputs.
func (inputs Inputs) IncludeDistinctPathValues() {
	lacksValues := func(in Input) bool { return in.IsPipe() || !strings.Contains(in.Path, "=") }
	if len(inputs) == 0 || slices.ContainsFunc(inputs, lacksValues) {
		return
	}
	common := inputs[0].findParent()
	for i := range inputs {
		for parent := inputs[i].findParent(); !strings.HasPrefix(parent, common); {
			common = common[:strings.LastIndexByte(common[:len(common)-1], '/')+1]
		}
	}
	firstValues := hive.ParsePath(inputs[0].findParent()[len(common):])
	haveSameName := func(a, b hive.Value) bool { return a.Name == b.Name }
	for i := range inputs {
		if !slices.EqualFunc(hive.ParsePath(inputs[i].findParent()[len(common):]), firstValues, haveSameName) {
			return
		}
	}
	for i := range inputs {
		inputs[i].extendDirectory(inputs[i].findParent()[len(common):])
	}
}

// IncludePathValuesBelow adds the partition values between a directory and the
// inputs inside it, and reports whether there are any.
func (inputs Inputs) IncludePathValuesBelow(directory string) (found bool) {
	prefix := strings.TrimSuffix(filepath.ToSlash(storage.Canonical(directory)), "/") + "/"
	for i := range inputs {
		suffix, isInside := strings.CutPrefix(inputs[i].findParent(), prefix)
		if isInside && !inputs[i].IsPipe() && len(hive.ParsePath(suffix)) > 0 {
			inputs[i].extendDirectory(suffix)
			found = true
		}
	}
	return found
}

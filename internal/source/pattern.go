package source

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/terasort/terasort/internal/hive"
	"github.com/terasort/terasort/internal/storage"
)

const wildcards = "*?["

// IsPattern reports whether a path that does not exist is expanded. Brackets
// alone do not suffice, since they are common in names such as report[1].txt.
func IsPattern(path string) bool { return strings.ContainsAny(path, "*?") }

// isHidden reports whether a file of this name is excluded from a directory's data.
// As in Spark, the name of a partition column may start with an underscore.
func isHidden(name string) bool {
	return strings.HasPrefix(name, "_") && !hive.IsDirectoryName(name) || strings.HasPrefix(name, ".")
}

// isExcluded reports whether a path that matches a pattern is no input. As in a
// shell, only a dot matches a leading dot. A lone * gives what its directory does.
func isExcluded(pattern, path string) bool {
	if !strings.ContainsAny(pattern, wildcards) {
		return false
	}
	pattern, namePattern := storage.Split(pattern)
	path, name := storage.Split(path)
	if namePattern == "*" && isHidden(name) {
		return true
	}
	if strings.HasPrefix(name, ".") && !strings.HasPrefix(namePattern, ".") {
		return true
	}
	return isExcluded(pattern, path)
}

// convertPattern writes the shell's [!x] as Go's [^x].
func convertPattern(pattern string) string {
	if filepath.Separator == '\\' { // which then escapes nothing
		return strings.ReplaceAll(pattern, "[!", "[^")
	}
	return strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, "[!", "[^").Replace(pattern)
}

// Absolute is storage.Absolute for what Find takes. The working directory's
// name does not become part of a pattern.
func Absolute(fsys storage.FS, path string) string {
	if !IsPattern(path) || storage.IsURL(path) || filepath.IsAbs(path) {
		return storage.Absolute(path)
	}
	if _, err := fsys.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return storage.Absolute(path)
	}
	prefixSize := strings.LastIndex(filepath.ToSlash(path[:strings.IndexAny(path, wildcards)]), "/") + 1
	escaper := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `\\`)
	literal := escaper.Replace(filepath.ToSlash(storage.Absolute("./" + path[:prefixSize])))
	return storage.Absolute(storage.Join(literal, path[prefixSize:]))
}

// measureLiteralPrefix returns the length of the directories of path that precede the first wildcard of its pattern.
func measureLiteralPrefix(pattern, path string) int {
	for strings.ContainsAny(pattern, wildcards) {
		pattern, _ = storage.Split(pattern)
		if path, _ = storage.Split(path); path == "." {
			return 0
		}
	}
	return len(path)
}

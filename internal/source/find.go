package source

import (
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
)

// ErrSubdirectory reports a directory inside an input directory.
var ErrSubdirectory = errors.New("is a directory inside the input")

// Find returns the inputs that path stands for: itself, the files in a
// directory, or what a pattern matches.
func Find(fsys storage.FS, path string, recursive bool) ([]Input, error) {
	return FindUpTo(fsys, path, recursive, math.MaxInt)
}

// FindUpTo is Find, but fails with storage.ErrTooLarge beyond about maxCount inputs.
func FindUpTo(fsys storage.FS, path string, recursive bool, maxCount int) ([]Input, error) {
	f := finder{fs: fsys, recursive: recursive, maxCount: maxCount, dirs: map[string]string{}}
	info, err := fsys.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && IsPattern(path) {
		err = f.addMatches(path)
	} else if err == nil {
		f.rootSize = len(path)
		err = f.add(path, info)
	}
	return f.found, err
}

type finder struct {
	fs        storage.FS
	recursive bool
	maxCount  int
	// rootSize is how much of the current path the user has spelled out.
	rootSize int
	found    []Input
	dirs     map[string]string // the paths of the visited directories, by version
}

func (f *finder) addMatches(pattern string) error {
	matches, err := f.fs.Glob(convertPattern(pattern))
	if err != nil {
		return fault.New(fault.ErrOptions, "%s: %w", pattern, err)
	}
	matches = slices.DeleteFunc(matches, func(path string) bool { return isExcluded(pattern, path) })
	if len(matches) == 0 {
		return &fs.PathError{Op: "match", Path: pattern, Err: fs.ErrNotExist}
	}
	checkedDir := ""
	for _, path := range matches {
		if dir, _ := storage.Split(path); dir != checkedDir {
			if err := commit.CheckComplete(f.fs, dir); err != nil {
				return err
			}
			checkedDir = dir
		}
		info, err := f.fs.Stat(path)
		if err != nil {
			return err
		}
		f.rootSize = measureLiteralPrefix(pattern, path)
		if err := f.add(path, info); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) add(path string, info storage.Info) error {
	switch {
	case len(f.found) > f.maxCount:
		return storage.ErrTooLarge
	case info.Mode&fs.ModeSymlink != 0: // a dangling link
		return &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	case info.Mode.IsDir():
		return f.addDir(path, info)
	case info.Mode.IsRegular() && !info.Generated:
		input := Input{Path: path, Size: info.Size, Version: info.Version}
		if dir, _ := storage.Split(path[f.rootSize:]); strings.Contains(dir, "=") {
			input.Directory = filepath.ToSlash(dir)
		}
		f.found = append(f.found, input)
	default:
		f.found = append(f.found, Input{Path: path, Size: -1})
	}
	return nil
}

func (f *finder) addDir(dir string, info storage.Info) error {
	if first, seen := f.dirs[info.Version]; seen && !storage.IsURL(dir) && refersTo(first, dir) {
		return fault.New(fault.ErrBadInput, "%s and %s are one directory, whose records would count twice; "+
			"name the inputs without the link", first, dir)
	}
	f.dirs[info.Version] = dir
	if err := commit.CheckComplete(f.fs, dir); err != nil {
		return err
	}
	entries, err := storage.ListUpTo(f.fs, dir, f.maxCount-len(f.found))
	if err != nil {
		return err
	}
	if err := CheckPartCount(f.fs, dir, entries); err != nil {
		return err
	}
	for _, e := range entries {
		child := storage.Join(dir, e.Name)
		if isHidden(e.Name) {
			continue
		}
		if e.Mode.IsDir() && !f.recursive {
			return fault.New(fault.ErrBadInput, "%s %w", child, ErrSubdirectory)
		}
		if err := f.add(child, e); err != nil {
			return err
		}
	}
	return nil
}

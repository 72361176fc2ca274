package commit

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/terasort/terasort/internal/hive"
	"github.com/terasort/terasort/internal/storage"
)

// An output directory may have subdirectories for partition values, NAME=value, nested to any depth.

func isJobDirectory(entry storage.Info) bool {
	return entry.Mode.IsDir() && hive.IsDirectoryName(entry.Name)
}

// visitEntries calls visit with each entry of dir, and of the job directories below it, after those
// inside. The Name of an entry is its path relative to dir. It does not follow symbolic links.
func visitEntries(fsys storage.FS, dir string, visit func(storage.Info) error) error {
	entries, err := fsys.List(dir, "")
	for i := 0; i < len(entries) && err == nil; i++ {
		entry := entries[i]
		if child := storage.Join(dir, entry.Name); isJobDirectory(entry) && isSymbolicLink(fsys, child) {
			entry.Mode = fs.ModeSymlink
		} else if isJobDirectory(entry) {
			err = visitEntries(fsys, child, func(inner storage.Info) error {
				inner.Name = entry.Name + "/" + inner.Name
				return visit(inner)
			})
		}
		if err == nil {
			err = visit(entry)
		}
	}
	return err
}

func isSymbolicLink(fsys storage.FS, path string) bool {
	if storage.IsURL(path) {
		return false
	}
	target, err := fsys.Resolve(path)
	return err != nil || target != path
}

// isJobEntry is for an entry from visitEntries.
func isJobEntry(entry storage.Info) bool {
	return isJobFile(entry) || entry.Mode.IsDir() && hive.IsDirectoryName(path.Base(entry.Name))
}

// listJobFiles returns the relative paths of the job files in dir and below it.
func listJobFiles(fsys storage.FS, dir string) (names []string, err error) {
	err = visitEntries(fsys, dir, func(entry storage.Info) error {
		if isJobFile(entry) {
			names = append(names, entry.Name)
		}
		return nil
	})
	return names, err
}

// createParents creates the directories in a relative name below root, and returns their paths.
func createParents(fsys storage.FS, root, name string) (created []string, _ error) {
	directories := strings.Split(name, "/")
	for _, directory := range directories[:len(directories)-1] {
		root = storage.Join(root, directory)
		if err := fsys.Mkdir(root, 0o777); err == nil {
			created = append(created, root)
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return created, nil
}

// ListDataFiles returns the paths of the job files in dir and below it, in byte order, except for the markers.
func ListDataFiles(fsys storage.FS, dir string) (paths []string, _ error) {
	names, err := listJobFiles(fsys, dir)
	slices.Sort(names)
	for _, name := range names {
		if strings.HasPrefix(path.Base(name), "part-") {
			paths = append(paths, storage.Join(dir, name))
		}
	}
	return paths, err
}

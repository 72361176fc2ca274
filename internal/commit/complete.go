package commit

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/hive"
	"github.com/terasort/terasort/internal/storage"
)

// CheckComplete rejects an input directory whose commit was interrupted.
func CheckComplete(fsys storage.FS, dir string) error {
	entries, err := fsys.List(dir, "_terasort-")
	if slices.ContainsFunc(entries, isSwapMarker) {
		advice := "rerun the command that wrote it"
		if storage.IsURL(dir) {
			advice += ", and if that fails, see the manual's page on S3"
		}
		return fault.New(fault.ErrBadInput, "%s contains the output of an unfinished job; %s", dir, advice)
	}
	if store := storage.StoreOf(fsys, dir); store != nil && err == nil {
		return checkSuccessMarker(fsys, store, dir)
	}
	return err
}

// checkSuccessMarker rejects a directory that has a partition of this program, but no _SUCCESS.
func checkSuccessMarker(fsys storage.FS, store storage.ObjectStore, dir string) error {
	if _, err := fsys.Stat(storage.Join(dir, Success)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if parent, name := storage.Split(dir); hive.IsDirectoryName(name) && storage.IsURL(parent) {
		// The markers are above the directories of partition values, where the user may have no access.
		if err := CheckComplete(fsys, parent); errors.Is(err, fault.ErrBadInput) {
			return err
		}
		return nil
	}
	partitions, err := fsys.List(dir, "part-")
	first := slices.IndexFunc(partitions, isJobFile)
	if err != nil || first < 0 {
		return err
	}
	isOwnObject, err := store.IsOwnObject(storage.Join(dir, partitions[first].Name))
	if isOwnObject {
		return fault.New(fault.ErrBadInput,
			"%s has no %s, so it is the output of an unfinished job; rerun the command that wrote it", dir, Success)
	}
	return err
}

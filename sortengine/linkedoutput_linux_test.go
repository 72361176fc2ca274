package sortengine_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/testenv"
	"github.com/terasort/terasort/sortengine"
)

// An unfinishedFS fails every operation on done.json once the output exists.
type unfinishedFS struct {
	storage.Local
	sortengine.Storage // nil, since no path is a URL

	outputPath string
}

func (u unfinishedFS) Stat(path string) (storage.Info, error) {
	if _, err := os.Stat(u.outputPath); err == nil && filepath.Base(path) == "done.json" {
		return storage.Info{}, syscall.EIO
	}
	return u.Local.Stat(path)
}

func TestRerunIsIndependentOfThePublishedLink(t *testing.T) {
	t.Parallel()
	d := makeTeraDataset(2, 401)
	for _, reducerCount := range []int{0, 2, 5} {
		for _, change := range []string{"rename", "overwrite", "truncate"} {
			t.Run(fmt.Sprint(change, reducerCount), func(t *testing.T) {
				dir := t.TempDir()
				must(0, os.WriteFile(dir+"/in", d.joinRecords(), 0o600))(t)
				options := sortengine.Options{Format: d.format, WorkDir: dir + "/work", Reducers: reducerCount}
				options.Storage = unfinishedFS{outputPath: dir + "/out"}
				if _, err := sortFile(t, dir+"/out", dir+"/in", options); !errors.Is(err, syscall.EIO) {
					t.Fatalf("got %v, expected EIO", err)
				}
				path := dir + "/out"
				if reducerCount > 0 {
					path = must(filepath.Glob(path + "/part*"))(t)[0]
				}
				expected := must(os.ReadFile(path))(t)
				switch change {
				case "rename":
					must(0, errors.Join(os.Rename(path, dir+"/kept"), os.Chmod(dir+"/kept", 0o400)))(t)
				case "overwrite":
					must(0, os.WriteFile(path, make([]byte, len(expected)), 0o600))(t)
				default:
					must(0, os.Truncate(path, 0))(t)
				}
				options.Storage = nil
				options.Force = true
				must(sortFile(t, dir+"/out", dir+"/in", options))(t)
				requireEqual(t, string(must(os.ReadFile(path))(t)), string(expected))
				if change != "rename" {
					return
				}
				kept := must(os.Stat(dir + "/kept"))(t)
				if kept.Mode() != 0o400 || os.SameFile(kept, must(os.Stat(path))(t)) {
					t.Errorf("the renamed file has mode %v, expected 0400 and an inode of its own", kept.Mode())
				}
			})
		}
	}
}

func TestLinkedPartitionsInheritTheDefaultACL(t *testing.T) {
	t.Parallel()
	d := makeTeraDataset(2, 401)
	dir := t.TempDir()
	must(0, errors.Join(os.WriteFile(dir+"/in", d.joinRecords(), 0o600), os.Mkdir(dir+"/shared", 0o700)))(t)
	const acl = "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + // user::rwx, group::rwx, other::---
		"\x04\x00\x07\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	if syscall.Setxattr(dir+"/shared", "system.posix_acl_default", []byte(acl), 0) != nil {
		testenv.SkipUnavailable(t, "access control lists")
	}
	options := sortengine.Options{Format: d.format, WorkDir: dir + "/work", Reducers: 2}
	must(sortFile(t, dir+"/shared/out", dir+"/in", options))(t)
	paths := must(filepath.Glob(dir + "/shared/out/part*"))(t)
	for partition := range options.Reducers {
		if mode := must(os.Stat(paths[partition]))(t).Mode(); mode != 0o660 {
			t.Errorf("partition %d has mode %v, expected 0660", partition, mode)
		}
	}
}

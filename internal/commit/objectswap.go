package commit

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/storage"
)

const (
	// maxMarkerSize allows for the longest key, upload ID and inline content in each entry.
	maxMarkerSize = (MaxPartitions + 2) * 4096
	// maxMarkerAttempts bounds how often other jobs may write the marker first.
	maxMarkerAttempts = 100
)

// An objectSwap replaces a directory of objects in five steps:
//
//  1. The pending uploads are listed in the marker object incomingName. From then
//     on, readers reject the directory, and any later job can finish the swap.
//  2. The old _SUCCESS is deleted.
//  3. The uploads are completed and confirmed. Then the other old files are deleted.
//  4. The new _SUCCESS is written.
//  5. The marker is deleted.
//
// A marker is stale if its uploads cannot be completed. It stays until a job with
// Target.Replace overwrites it in step 1, so no reader sees a mix of two jobs.
//
// In every list of uploads below, the last is _SUCCESS.
type objectSwap struct {
	destination
	store storage.ObjectStore
}

func (s objectSwap) markerURL() string { return storage.Join(s.path, incomingName) }

func (s objectSwap) newSuccessUpload(commitID string) storage.PendingUpload {
	return s.store.NewInlineUpload(storage.Join(s.path, Success), commitID, nil)
}

// run performs all five steps, unless another attempt at the same commit has.
// isListed reports that a marker may list the uploads, so they must not be aborted.
func (s objectSwap) run(uploads []storage.PendingUpload) (isListed bool, _ error) {
	content, err := json.Marshal(uploads, jsontext.AllowInvalidUTF8(true)) // only the relative names are read back
	if err != nil {
		return false, err
	}
	marker := s.store.NewInlineUpload(s.markerURL(), "", content)
	hasStaleMarker := false
	// The conditional write of the marker excludes other jobs.
	for attempt := 1; ; attempt++ {
		if hasStaleMarker, err = s.recoverInterrupted(); err != nil {
			return false, err
		}
		if isCommitted, err := s.store.CheckUpload(uploads[len(uploads)-1]); isCommitted || err != nil {
			return false, err
		}
		if _, err := s.scanOldDirectory(""); err != nil {
			return false, err
		}
		if hasStaleMarker { // only a marker that can be completed may overwrite it
			if err := s.checkUploads(uploads); err != nil {
				return false, err
			}
		}
		if err = s.store.Publish(marker, hasStaleMarker); err == nil {
			break
		}
		if !errors.Is(err, fs.ErrExist) {
			return true, err // the marker may have been stored despite the error
		}
		if attempt == maxMarkerAttempts {
			return false, err
		}
	}
	if err := s.checkUploads(uploads); err != nil {
		isMarkerRemoved := !hasStaleMarker && s.fs.Remove(marker.URL) == nil
		return !isMarkerRemoved, err
	}
	if err := s.replaceObjects(uploads); err != nil {
		return true, err
	}
	AbortUploads(s.fs, s.path, jobFilePattern())
	return true, s.fs.Remove(marker.URL)
}

// recoverInterrupted finishes the swap of an interrupted job, if there is one. A
// stale marker is an error, unless the output may be replaced.
func (s objectSwap) recoverInterrupted() (hasStaleMarker bool, _ error) {
	err := s.resumeFromMarker()
	if !errors.Is(err, fault.ErrCorrupt) {
		return false, err
	}
	if s.target.Replace {
		return true, nil
	}
	return false, fault.New(fault.ErrCorrupt, "%s belongs to an interrupted job whose uploads cannot be completed; "+
		"use --force to replace it from another input, or use another directory", s.path)
}

func (s objectSwap) resumeFromMarker() error {
	uploads, err := s.readMarker()
	if err != nil {
		return storage.IgnoreMissing(err)
	}
	if err := s.checkUploads(uploads); err != nil {
		return err
	}
	if err := s.replaceObjects(uploads); err != nil {
		return err
	}
	return s.fs.Remove(s.markerURL())
}

// readMarker returns the uploads that the marker lists, or fault.ErrCorrupt.
func (s objectSwap) readMarker() (uploads []storage.PendingUpload, _ error) {
	content, err := storage.OpenReader(s.fs, s.markerURL())
	if err != nil {
		return nil, err
	}
	defer content.Close()
	err = json.UnmarshalRead(io.LimitReader(content, maxMarkerSize), &uploads)
	_, isMalformed := errors.AsType[*jsontext.SyntacticError](err)
	_, hasWrongType := errors.AsType[*json.SemanticError](err)
	if isMalformed || hasWrongType {
		return nil, fault.ErrCorrupt
	} else if err != nil {
		return nil, err
	}
	if len(uploads) == 0 {
		return nil, fault.ErrCorrupt
	}
	// The marker may use another URL for the directory.
	prefix, isSuccess := strings.CutSuffix(uploads[len(uploads)-1].URL, "/"+Success)
	for index := range uploads {
		name := strings.TrimPrefix(uploads[index].URL, prefix+"/")
		if !jobFilePattern().MatchString(name) { // so may each task, for the files at its top
			_, name = storage.Split(name)
		}
		if !isSuccess || !jobFilePattern().MatchString(name) {
			return nil, fault.ErrCorrupt
		}
		uploads[index].URL = storage.Join(s.path, name)
	}
	return uploads, nil
}

// checkUploads fails unless the swap can be finished, or already is.
func (s objectSwap) checkUploads(uploads []storage.PendingUpload) error {
	if isFinished, err := s.store.CheckUpload(uploads[len(uploads)-1]); isFinished || err != nil {
		return err
	}
	return storage.RunRequests(s.fs, s.path, len(uploads), func(index int) error {
		_, err := s.store.CheckUpload(uploads[index])
		return err
	})
}

// replaceObjects performs steps 2 to 4.
func (s objectSwap) replaceObjects(uploads []storage.PendingUpload) error {
	success := uploads[len(uploads)-1]
	if isFinished, err := s.store.CheckUpload(success); isFinished || err != nil {
		return err
	}
	if err := s.fs.Remove(success.URL); err != nil {
		return err
	}
	oldNames, err := listJobFiles(s.fs, s.path)
	if err != nil {
		return err
	}
	err = storage.RunRequests(s.fs, s.path, len(uploads)-1, func(index int) error {
		return s.store.Publish(uploads[index], true)
	})
	if err != nil {
		return err
	}
	isNew := map[string]bool{}
	for _, upload := range uploads {
		isNew[upload.URL] = true
	}
	isObsolete := func(name string) bool { return !isNew[storage.Join(s.path, name)] }
	if err := s.removeObsolete(oldNames, isObsolete); err != nil {
		return err
	}
	return s.store.Publish(success, true)
}

// removeObsolete deletes the obsolete ones of some job files, and confirms that none remains.
func (s objectSwap) removeObsolete(names []string, isObsolete func(name string) bool) error {
	err := storage.RunRequests(s.fs, s.path, len(names), func(index int) error {
		if !isObsolete(names[index]) {
			return nil
		}
		return s.fs.Remove(storage.Join(s.path, names[index]))
	})
	if err != nil {
		return err
	}
	remaining, err := listJobFiles(s.fs, s.path)
	if index := slices.IndexFunc(remaining, isObsolete); index >= 0 {
		return fmt.Errorf("%s still lists the old file %s; run the command again", s.path, remaining[index])
	}
	return err
}

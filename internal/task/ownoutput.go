package task

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
)

// ignoreOwnOutput returns err, unless it is an ErrExists for the output that
// another attempt at this commit published. committing.json alone does not prove
// that: the attempt may have died first, and anyone may have taken the name.
func (c *commitAttempt) ignoreOwnOutput(ctx context.Context, err error) error {
	if !errors.Is(err, fault.ErrExists) {
		return err
	}
	if isOwn, checkErr := c.isOwnOutput(ctx); isOwn || checkErr != nil {
		return checkErr
	}
	return err
}

// mayRejectPartitionNames reports whether err, from beginning the output, may be
// due to files that a record.Reducer named. Package commit treats those as unrelated.
func mayRejectPartitionNames(spec *pipeline.Spec, err error) bool {
	return spec.HasReducer() && spec.IsPartitioned() && errors.Is(err, fault.ErrOptions)
}

// keepOwnDirectory returns beginErr, unless another attempt at this commit published
// the output directory. It then syncs that, and returns the size of each partition.
func (c *commitAttempt) keepOwnDirectory(ctx context.Context, beginErr error) ([]int64, error) {
	if isOwn, err := c.isOwnOutput(ctx); !isOwn {
		return nil, errors.Join(beginErr, err)
	}
	sizes := c.listPartitionSizes()
	if c.endpoints.Config.NoSync {
		return sizes, nil
	}
	path := c.plan.Request.Output
	parent, _ := storage.Split(path)
	return sizes, errors.Join(c.dir.FS.SyncDir(path), c.dir.FS.SyncDir(parent))
}

// isOwnOutput reports whether the commit has begun, and the output holds exactly the result of this job.
func (c *commitAttempt) isOwnOutput(ctx context.Context) (bool, error) {
	var start workdir.CommitStart
	if found, err := c.dir.Load(workdir.CommittingName, &start); !found {
		return false, err
	}
	path := c.plan.Request.Output
	if c.workspace.Config.WritesDirectory() && storage.IsURL(path) {
		return commit.HasCommit(ctx, c.dir.FS, path, start.ID)
	}
	if c.workspace.Config.HasLayout() {
		paths, err := commit.ListDataFiles(c.dir.FS, path)
		if err != nil {
			return false, err
		}
		return matchesDigest(ctx, c.dir.FS, paths, start.Digest)
	}
	paths, err := c.listOutputFiles()
	if paths == nil {
		return false, err
	}
	if c.taskOutputs == nil {
		return matchesDigest(ctx, c.dir.FS, paths, start.Digest)
	}
	for partition, files := range c.taskOutputs {
		if matches, err := c.matchesTaskOutputs(ctx, paths[partition], files); !matches {
			return false, storage.IgnoreMissing(err)
		}
	}
	return true, nil
}

// listOutputFiles returns the path of each partition, or nil if the output has another number of files.
func (c *commitAttempt) listOutputFiles() (paths []string, _ error) {
	path := c.plan.Request.Output
	if !c.workspace.Config.IsPartitioned() {
		return []string{path}, nil
	}
	entries, err := c.dir.FS.List(path, "")
	entries = slices.DeleteFunc(entries, func(entry storage.Info) bool {
		return strings.HasPrefix(entry.Name, "_") || strings.HasPrefix(entry.Name, ".")
	})
	config := c.workspace.NewOutputConfig(nil, 0)
	if err != nil || len(entries) != config.PartitionCount {
		return nil, err
	}
	for partition := range config.PartitionCount {
		paths = append(paths, storage.Join(path, config.FileName(partition)))
	}
	return paths, nil
}

// matchesDigest reports whether the files at paths exist, and have digest.
func matchesDigest(ctx context.Context, fsys storage.FS, paths []string, digest string) (bool, error) {
	if digest == "" {
		return false, nil
	}
	checksums := make([]fileChecksum, len(paths))
	for i, path := range paths {
		reader, err := storage.OpenReader(fsys, path)
		if err != nil {
			return false, storage.IgnoreMissing(err)
		}
		if err := errors.Join(copyUntilCancelled(ctx, &checksums[i], reader), reader.Close()); err != nil {
			return false, err
		}
	}
	return computeDigest(checksums) == digest, nil
}

// matchesTaskOutputs reports whether the file at path is what the commit makes of files.
func (c *commitAttempt) matchesTaskOutputs(ctx context.Context, path string, files []workdir.TaskOutput) (bool, error) {
	reader, err := storage.OpenReader(c.dir.FS, path)
	if err != nil {
		return false, err
	}
	defer reader.Close()
	config := c.workspace.NewOutputConfig(nil, 0)
	expectedHash := files[0].Hash
	var hash sequentialHash = xxhash.New()
	if files[0].IsPartitionFile {
		hash = newOutputHash(&files[0])
		config.Compression = codec.None // its hash covers the compressed bytes
	} else if expectedHash, err = c.hashConcatenation(ctx, files); err != nil {
		return false, err
	}
	err = copyDecompressed(ctx, hash, reader, config.Compression, config.CodecLimits)
	if _, isReadError := errors.AsType[*fs.PathError](err); isReadError || ctx.Err() != nil {
		return false, err
	}
	return err == nil && hash.Sum64() == expectedHash, nil // a file that does not decompress is not this job's
}

func copyDecompressed(
	ctx context.Context, w io.Writer, r io.Reader, compression codec.Compression, limits codec.Limits,
) error {
	content, err := codec.NewReader(r, compression, limits)
	if err != nil {
		return err
	}
	defer content.Close()
	return copyUntilCancelled(ctx, w, content)
}

func copyUntilCancelled(ctx context.Context, w io.Writer, r io.Reader) error {
	for ctx.Err() == nil {
		if _, err := io.CopyN(w, r, 16<<20); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// hashConcatenation returns the XXH64 of a partition in the output's encoding, uncompressed.
func (c *commitAttempt) hashConcatenation(ctx context.Context, files []workdir.TaskOutput) (uint64, error) {
	hash := xxhash.New()
	config := c.workspace.NewOutputConfig(output.ToStream(hash), 0)
	config.Header = nil
	config.Compression = codec.None
	_, err := output.NewSequentialWriter(config, nil, nil).WritePartition(0, func(w io.Writer) error {
		return c.readTaskOutputs(ctx, files, w)
	})
	return hash.Sum64(), err
}

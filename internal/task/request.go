package task

import (
	"io/fs"
	"os"
	"strings"

	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/pipeline"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/internal/storage"
	"github.com/terasort/terasort/internal/workdir"
	"github.com/terasort/terasort/sortengine/record"
)

// newRequest returns a sort as a plan stores it. It rejects one that tasks cannot run.
func newRequest(config pipeline.Config, request pipeline.Request) (r workdir.Request, err error) {
	r = workdir.Request{
		Unique: config.Unique, Recursive: config.Recursive, Verify: config.Verify, Limit: config.Limit,
		Top: config.Top, Duplicates: config.Duplicates,
		KeepOrder: config.KeepOrder, Shuffle: config.Shuffle, Seed: config.Seed,
		Reducers: config.Reducers, Splits: config.Splits, Force: config.Force, NoSync: config.NoSync,
		InputCompression: config.InputCompression, OutputCompression: config.OutputCompression,
		CompressionLevel: config.CompressionLevel, MaxFileSize: config.MaxFileSize,
		PartitionBy: append([]string(nil), config.PartitionBy...), // an empty list is stored as nil
	}
	if request.Rejects.Writer != nil {
		r.Rejects = "-"
	} else if request.Rejects.Path != "" {
		r.Rejects = storage.Absolute(request.Rejects.Path)
	}
	if request.Output.Writer == nil {
		r.Output = storage.Absolute(request.Output.Path)
	}
	if err := checkOutputPath(r.Output, request.Output.Path, config.WorkDir); err != nil {
		return r, err
	}
	for _, input := range request.Inputs {
		if input.Reader != nil {
			return r, newPipeError(input.Path)
		}
		if source.IsAmong(storage.Join(config.WorkDir, workdir.PlanName), input.Path) {
			return r, fault.New(fault.ErrOptions, "the work directory %s must be outside the input %s, "+
				"or have a name that starts with _", config.WorkDir, input.Path)
		}
		r.Inputs = append(r.Inputs, source.Absolute(config.FS, input.Path))
	}
	r.Format, err = marshalFormat(config.Format)
	return r, err
}

// checkOutputPath checks the absolute form of the output's path.
func checkOutputPath(absolute, path, workDir string) error {
	// Planning opens and closes the output, which would end a pipe's reader.
	info, err := os.Stat(absolute)
	if err == nil && info.Mode()&fs.ModeNamedPipe != 0 && !commit.IsDescriptor(absolute) {
		return fault.New(fault.ErrOptions,
			"%s is a named pipe; with a work directory, write to standard output and redirect that", path)
	}
	if isWithin(workDir, absolute) {
		return fault.New(fault.ErrOptions, "the work directory %s must be outside the output %s", workDir, path)
	}
	dir, name := storage.Split(absolute)
	if storage.Canonical(dir) == storage.Canonical(workDir) && workdir.Documents.Compile().MatchString(name) {
		return fault.New(fault.ErrOptions, "the work directory needs the name %s itself; choose another output", name)
	}
	return nil
}

// isWithin reports whether path is output or is below it. An empty output contains nothing.
func isWithin(path, output string) bool {
	return output != "" && strings.HasPrefix(storage.Canonical(path)+"/", storage.Canonical(output)+"/")
}

func newPipeError(name string) error {
	return fault.New(fault.ErrOptions,
		"%s can be read only once, so it cannot be resumed; save it to a file, or omit the work directory", name)
}

// marshalFormat returns format as a plan stores it. It rejects a format that cannot be read back.
func marshalFormat(format record.Format) ([]byte, error) {
	data, err := record.Marshal(format)
	if err != nil {
		return nil, fault.New(fault.ErrOptions, "%w", err)
	}
	if pipeline.IsBuiltIn(format) {
		return data, nil // it can be read back, and a copy of its ranks would be large
	}
	if _, err := record.Unmarshal(data); err != nil {
		return nil, fault.New(fault.ErrOptions, "format %T cannot be read back from a plan: %w", format, err)
	}
	return data, nil
}

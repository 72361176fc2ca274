package source

import (
	"io"
	"slices"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/storage"
)

// An Input is one file or pipe. A plan stores all its exported fields up to Skip.
type Input struct {
	Path string `json:"Path"`
	// Size and Version are those of the file when it was found. A pipe's size is -1.
	Size    int64  `json:"Size"`
	Version string `json:"Version"`

	Compression codec.Compression `json:"Compression"`
	Encoding    string            `json:"Encoding,omitempty"`
	// Window is the history that decompression must hold, as the first header declares it, or 0.
	Window int64 `json:"Window,omitzero"`
	// Directory is the part of the path below the directory or the pattern that was named, if it has partition values.
	Directory string `json:"Directory,omitempty"`
	// Skip is the decoded size of what precedes the records.
	Skip int64 `json:"Skip,omitzero"`

	// Reader is read instead of Path, if set.
	Reader io.Reader `json:"-"`

	// IsRightSide marks the right inputs of a join. A plan does not store it, since its format has their count.
	IsRightSide bool `json:"-"`

	// content is the file as it is stored, if it is cached.
	content []byte
}

// IsPipe reports whether the input can be read only once.
func (in *Input) IsPipe() bool { return in.Size < 0 }

// IsRandomAccess reports whether the records can be read at any offset.
func (in *Input) IsRandomAccess() bool {
	return !in.IsPipe() && in.Compression == codec.None && in.Encoding == ""
}

// matches reports whether info describes the file as it was found.
func (in *Input) matches(info storage.Info) bool {
	return info.Size == in.Size && storage.IsSameVersion(in.Path, info.Version, in.Version)
}

// EstimateInputHeap returns the heap that a sort takes for each input: its
// copies of the path, of the Input and of its range, and their garbage.
func EstimateInputHeap(path string) int64 { return 700 + 2*int64(len(path)) }

// A ByteRange is a range of complete records in an input. An input without
// random access is always one range.
type ByteRange struct {
	Input int   `json:"Input"`
	Start int64 `json:"Start"`
	End   int64 `json:"End"`
}

// Inputs are the inputs of a sort, in order.
type Inputs []Input

// ListRanges returns one range for all records of each input.
func (inputs Inputs) ListRanges() []ByteRange {
	ranges := make([]ByteRange, len(inputs))
	for i, in := range inputs {
		ranges[i] = ByteRange{Input: i, Start: in.Skip, End: in.Size}
	}
	return ranges
}

// StoredSize returns the total size of the inputs, without pipes.
func (inputs Inputs) StoredSize() (size int64) {
	for i := range inputs {
		size += max(0, inputs[i].Size)
	}
	return size
}

// HaveRandomAccess reports whether all inputs have random access.
func (inputs Inputs) HaveRandomAccess() bool {
	return !slices.ContainsFunc(inputs, func(in Input) bool { return !in.IsRandomAccess() })
}

// IncludeRemote reports whether any input is in an object store.
func (inputs Inputs) IncludeRemote() bool {
	return slices.ContainsFunc(inputs, func(in Input) bool { return storage.IsURL(in.Path) })
}

// FindPipe returns the name of the first input that can be read only once.
func (inputs Inputs) FindPipe() (name string, found bool) {
	if i := slices.IndexFunc(inputs, func(in Input) bool { return in.IsPipe() }); i >= 0 {
		return inputs[i].Path, true
	}
	return "", false
}

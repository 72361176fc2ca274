package pipeline

import (
	"io"

	"github.com/terasort/terasort/internal/format"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/overlay"
	"github.com/terasort/terasort/internal/rungen"
	"github.com/terasort/terasort/internal/sink"
)

const (
	// maxOverlayFiles is how many partitions may be open during the whole sort.
	maxOverlayFiles = 64
	// memoryUnitsPerSlot, in multiples of the alignment, keeps the slots to 1/256 of the memory limit.
	memoryUnitsPerSlot = 4
)

// startOverlay lets the spills of w use the blocks of the output. It returns nil unless that consists of a few
// local files of known sizes, on a disk that could hold both, and the user has chosen no temporary directory.
func (e *Endpoints) startOverlay(w *Workspace) *overlay.Overlay {
	outputSize := w.Budget.Estimate.InputSize
	isSizeKnown := w.Budget.Estimate.IsExact
	if w.Config.IsColumnar() { // it is encoded about as the input is
		outputSize = e.Source.Inputs.StoredSize()
		isSizeKnown = true
	}
	fileCount := w.Config.PartitionCount()
	fileSize := outputSize / int64(fileCount)
	hasKnownFiles := e.Output.Dir() != "" && isSizeKnown && w.Config.Splits == nil && w.Config.Limit == 0
	if !hasKnownFiles || w.Config.HasLayout() || len(w.Config.TempDirs) > 0 || fileCount > maxOverlayFiles {
		return nil
	}
	if !w.mayFillOverlay() {
		return nil
	}
	// Reducers of whole partitions read the runs at several positions, and release nothing.
	if fileCount > 1 && w.newOperator().Properties().NeedsWholePartition {
		return nil
	}
	mergeConfig := w.NewMergeConfig(merge.SinglePartition())
	plan, err := w.Budget.PlanMap(rungen.NewMapRequest(&mergeConfig, len(w.Memory)))
	if err != nil || !sink.UsesDirectIO(fileSize, w.Budget.Alignment) || e.Output.CheckFileSize(fileSize) != nil {
		return nil
	}
	if !w.spillsToAmpleVolumeOf(e.Output.Dir()) {
		return nil
	}
	config := overlay.Config{
		Create: e.Output.Create, FileSize: fileSize, Alignment: w.Budget.Alignment,
		MaxSlotCount: int(w.Config.Memory / int64(memoryUnitsPerSlot*w.Budget.Alignment)),
	}
	out := w.NewOutputConfig(e.Output, 0)
	for partition := range fileCount {
		config.FileNames = append(config.FileNames, out.FileName(partition))
	}
	result := overlay.New(config, plan.BufferSize)
	w.Store.SetOverlay(result)
	return result
}

// spillsToAmpleVolumeOf reports whether the temporary directory is on the volume of path, and that has ample space.
func (w *Workspace) spillsToAmpleVolumeOf(path string) bool {
	tempDirs, err := w.tempDirs.List()
	if err != nil {
		return false
	}
	volume, err := w.Config.FS.Volume(path)
	tempVolume, tempErr := w.Config.FS.Volume(tempDirs[0])
	return err == nil && tempErr == nil && volume.ID == tempVolume.ID &&
		volume.HasAmpleSpace(w.Budget.Estimate.InputSize)
}

// mayFillOverlay reports whether the output is likely to be about as large as the input. What it leaves
// of the overlay is freed at the end, whereas holes in spill files are punched during the merge.
func (w *Workspace) mayFillOverlay() bool {
	if joined, isJoin := w.Config.Format.(joinFormat); isJoin && !format.CombinesRecords(joined.JoinType()) {
		return false
	}
	return !w.Config.OutputCompression.IsCodec() && !w.Operations.FiltersGroups() && w.Operations.Combine == nil
}

// An overlaidTarget is a local output whose files hold spills.
type overlaidTarget struct {
	*overlay.Overlay
}

func (overlaidTarget) Stream() io.Writer { return nil }

// applyOverlay directs out to the files of o, if those hold spills.
func applyOverlay(o *overlay.Overlay, out *output.Config) {
	if o.IsInUse() {
		out.Target = overlaidTarget{o}
		out.ExpectedSize = max(out.ExpectedSize, o.GetPlannedSize()) // for direct I/O, and so for truncation
	}
}

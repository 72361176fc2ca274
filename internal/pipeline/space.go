package pipeline

import (
	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/commit"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/rungen"
	"github.com/terasort/terasort/internal/spill"
)

// CheckSpace rejects a sort that cannot fit its volumes, even with compressed
// spills, and otherwise sets how w spills. spillCopies is how many times the
// spilled records exist at once, and 0 if nothing is spilled.
func (w *Workspace) CheckSpace(out *commit.Output, spillCopies int) error {
	if len(w.Config.TempDirs) > 0 {
		if _, err := w.tempDirs.List(); err != nil {
			return err
		}
	}
	spillSize, err := w.estimateSpillSize()
	if err != nil || !w.Budget.Estimate.IsExact {
		return err
	}
	request := resource.DiskRequest{
		SpillSize: spillSize * float64(spillCopies), MayShrink: w.Operations.MayShrink() || w.Config.HasReducer(),
		Codecs: spill.ListCodecs(w.Config.SpillCompression), IsWorkDirectory: w.Config.WorkDir != "",
	}
	if w.Config.OutputCompression == codec.None && !request.MayShrink {
		request.OutputSize = float64(w.Budget.Estimate.InputSize)
	}
	fileSize := int64(request.OutputSize) / int64(w.Config.PartitionCount())
	if err := out.CheckFileSize(fileSize); err != nil && !w.Config.HasLayout() {
		return err
	}
	if err := w.measureDirectories(&request, out.Dir()); err != nil {
		return err
	}
	plan, err := w.Budget.PlanDisk(request)
	if err != nil {
		return err
	}
	if plan.Codec == run.Zstd && !w.mayUseZstd() { // the arena's size did not allow for its heap
		size := max(len(w.Memory)/2, len(w.Memory)-w.Budget.ZstdSpillHeap())
		w.Memory = w.Memory[:budget.RoundDown(size, w.Budget.Alignment)]
	}
	w.Store.SetCodec(plan.Codec)
	w.Store.PreallocatedSize = plan.PreallocatedSize
	return nil
}

func (w *Workspace) estimateSpillSize() (float64, error) {
	config := w.NewMergeConfig(merge.SinglePartition())
	request := rungen.NewMapRequest(&config, len(w.Memory))
	plan, err := w.Budget.PlanMap(request)
	size := w.Budget.Estimate.EncodedSize()
	if w.Config.WorkDir == "" && w.Budget.ShouldRetainRuns(request, plan) {
		size = max(0, size-float64(len(w.Memory)-plan.Size()))
	}
	if w.Store.KeyRestorer() != nil {
		size *= min(1, run.MaxSizeRatio/w.Budget.Estimate.EncodedRatio)
	}
	return size, err
}

func (w *Workspace) measureDirectories(request *resource.DiskRequest, outputPath string) error {
	measure := func(path string) resource.Directory {
		directory := resource.Directory{Path: path}
		if volume, err := w.Config.FS.Volume(path); err == nil { // what cannot be measured is not rejected
			directory.Volume = &volume
		}
		return directory
	}
	if outputPath != "" {
		request.OutputDirectory = measure(outputPath)
	}
	if request.IsWorkDirectory {
		request.SpillDirectories = []resource.Directory{measure(w.Config.WorkDir)}
		return nil
	}
	if request.SpillSize == 0 {
		return nil
	}
	paths, err := w.tempDirs.List()
	if err != nil {
		return err
	}
	for _, path := range paths {
		request.SpillDirectories = append(request.SpillDirectories, measure(path))
	}
	request.CanPunchHoles = w.tempDirs.CanPunchHoles()
	return nil
}

package pipeline

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
	"github.com/terasort/terasort/internal/merge"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/internal/operator"
	"github.com/terasort/terasort/internal/output"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/spill"
	"github.com/terasort/terasort/sortengine/record"
)

// A WorkspaceRequest describes a Workspace.
type WorkspaceRequest struct {
	// Config has the prepared format.
	Config   Config
	Estimate resource.Estimate
	TempDirs *spill.Directories
	// The heap for the lists of settings, which Description names in an error, and for decompression.
	SettingsHeap     int64
	Description      string
	DecompressorHeap int
	// ReadsInput is false for a task that only merges.
	ReadsInput bool

	// Memory, if set, is used instead of a new arena, with NestedMemory.
	Memory, NestedMemory budget.Region
	// SpillCodec is what planning chose. Config.SpillCompression can override it.
	SpillCodec     run.Codec
	SeekPointCount int
	// CreateSpillFile, if set, replaces unnamed files in TempDirs.
	CreateSpillFile func(number int) (*spill.File, error)
}

// A Workspace is the memory, the spill files and the counters that the stages of
// one sort, or of one task, share.
type Workspace struct {
	// Config has the prepared format.
	Config     Config
	Budget     resource.Budget
	Operations operator.Config
	Store      *spill.Store
	// Memory is the arena, except for the NestedMemory of an operator that sorts. Each stage divides it anew.
	Memory, NestedMemory budget.Region

	nestedSpillSize atomic.Int64
	tempDirs        *spill.Directories
	arena           *budget.Arena // nil if Memory is borrowed
	hugePages       sync.Once
	writerLimits    codec.Limits
}

// NewWorkspace maps the arena. The caller must call Close.
func NewWorkspace(r WorkspaceRequest) (_ *Workspace, err error) {
	config := r.Config
	alignment := config.FS.Alignment()
	r.Estimate.ReadUnit = cmp.Or(r.Estimate.ReadUnit, alignment)
	w := &Workspace{
		Config: config, Operations: config.newOperations(r.Estimate.Layout), tempDirs: r.TempDirs,
		Memory: r.Memory, NestedMemory: r.NestedMemory,
		Budget: resource.Budget{
			MemoryLimit: config.Memory, MaxRecordSize: config.MaxRecord, Alignment: alignment, Estimate: r.Estimate,
			Workers: config.countWorkers(),
		},
	}
	if w.writerLimits, err = config.computeWriterLimits(); err != nil {
		return nil, err
	}
	w.Store = spill.NewStore(w.newStoreConfig(r))
	w.Store.SetCodec(cmp.Or(spill.ListCodecs(config.SpillCompression)[0], r.SpillCodec))
	if w.Memory != nil {
		return w, nil
	}
	tableMemory, err := r.planTableMemory()
	if err != nil {
		return nil, err
	}
	heapSize := r.SettingsHeap + int64(max(r.DecompressorHeap, w.writerLimits.Memory, tableMemory))
	if config.IsJoin() || config.reorders() { // for spools and for copies of records
		heapSize += config.Memory / 8
	}
	if w.mayUseZstd() {
		heapSize += int64(w.Budget.ZstdSpillHeap())
	}
	size, err := w.Budget.ArenaSize(heapSize, budget.MaxArenaSize(), r.Description)
	if err != nil {
		return nil, err
	}
	if w.arena, err = budget.Reserve(size); err != nil {
		return nil, err
	}
	w.Memory = w.arena.Region()
	w.reserveNestedMemory()
	return w, nil
}

func (w *Workspace) newStoreConfig(r WorkspaceRequest) spill.Config {
	config := spill.Config{
		Layout: w.Operations.Layout, Budget: w.Budget, SeekPointCount: r.SeekPointCount, CreateFile: r.CreateSpillFile,
		RestoreKeys: r.Config.newKeyRestorer(), MaxAdaptiveCodec: w.selectMaxAdaptiveCodec(),
		OmitsAllKeys: w.Operations.Aggregate != nil, // the records carry their counts
	}
	if config.CreateFile != nil {
		return config
	}
	config.CreateFile = r.TempDirs.CreateSpillFile
	config.HasAmpleSpace = r.TempDirs.HasAmpleSpace
	config.StripeCount = len(r.Config.TempDirs)
	if r.Config.SpillCompression == codec.Auto && !r.Estimate.IsExact { // the space could not be checked in advance
		config.ShouldCompress = func(spilledSize int64) bool {
			return r.TempDirs.IsHalfFull(spilledSize, r.Config.Memory)
		}
	}
	return config
}

// selectMaxAdaptiveCodec allows zstd only where its heap is a small part of the memory.
func (w *Workspace) selectMaxAdaptiveCodec() run.Codec {
	switch {
	case w.Config.SpillCompression != codec.Auto:
		return run.None
	case int64(w.Budget.Workers)*run.ZstdMemory > w.Budget.MemoryLimit/32:
		return run.S2
	}
	return run.Zstd
}

func (w *Workspace) mayUseZstd() bool {
	return max(w.Store.Codec(), w.selectMaxAdaptiveCodec()) == run.Zstd
}

// ExpectUsage enables huge pages if size bytes of data are enough to pay for them.
// It is safe for concurrent use.
func (w *Workspace) ExpectUsage(size int64) {
	if w.arena != nil && size > 512<<10 {
		w.hugePages.Do(w.arena.UseHugePages)
	}
}

// NewMergeConfig returns the configuration for merging the keys of partitions.
func (w *Workspace) NewMergeConfig(partitions merge.PartitionRange) merge.Config {
	return merge.Config{
		Budget: w.Budget, Operations: w.Operations, Store: w.Store, Tracker: w.Config.Tracker, Partitions: partitions,
	}
}

// NewOutputConfig returns the configuration for writing all partitions to target.
func (w *Workspace) NewOutputConfig(target output.Target, expectedSize int64) output.Config {
	layout := &w.Budget.Estimate.Layout
	config := output.Config{
		Target: target, Alignment: w.Budget.Alignment, ExpectedSize: expectedSize,
		PartitionCount: w.Config.PartitionCount(), PartitionName: w.Config.PartitionName,
		Header: layout.Header, Encoding: layout.Encoding,
		Compression:      cmp.Or(w.Config.OutputCompression, codec.None),
		CompressionLevel: w.Config.CompressionLevel, CodecLimits: w.writerLimits,
	}
	if table := w.Config.findEncodedTable(); table != nil {
		config.NewEncoder = func() columnar.Encoder {
			return table.NewEncoder(w.Config.newTableResources(w.tempDirs), w.Config.MaxFileSize)
		}
	}
	switch {
	case !w.Config.HasLayout():
	case w.Config.writesRawRecords: // each file gets its header later
		config.Header = nil
	default:
		config.Layout = w.Config.newLayout()
	}
	return config
}

// CollectStats returns what the counters and the store know.
func (w *Workspace) CollectStats() metrics.Stats {
	counters := w.Operations.Counters
	stats := metrics.Stats{
		Records:          counters.Read.Count.Load(),
		Bytes:            counters.BytesRead.Load(),
		RecordsOut:       counters.Written.Count.Load(),
		Runs:             int(counters.Runs.Load()),
		MergePasses:      int(counters.MergePasses.Load()),
		BytesSpilled:     w.Store.SpilledSize() + w.nestedSpillSize.Load(),
		Outcomes:         counters.CopyOutcomes(),
		Seed:             w.Config.Seed,
		SpillCompression: spill.NameCodec(w.Store.UsedCodec()),
	}
	if counter, ok := w.Config.Format.(record.OtherValueCounter); ok && w.Config.Program == nil {
		stats.OtherValues = counter.CountOtherValues()
	}
	return stats
}

// Close frees the memory and the spill files. It may be called more than once.
func (w *Workspace) Close() {
	var unmapping sync.WaitGroup // both take long after a large sort
	if arena := w.arena; arena != nil {
		unmapping.Go(func() { _ = arena.Close() })
	}
	w.Store.Close()
	unmapping.Wait()
	w.arena = nil
}

// Package spill stores the runs of a sort: in free memory, or in a few spill files
// that many runs share. It measures the disk, the codecs and page faults, and
// decides from them, run by run, which is faster and whether to compress.
package spill

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/terasort/terasort/internal/budget"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/overlay"
	"github.com/terasort/terasort/internal/resource"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/storage"
)

// A File is a data file and an index file, to which one worker at a time appends runs.
type File struct {
	Data, Index storage.File
	// Close disposes of both files.
	Close func()
	// Publish, if set, makes the files permanent and points a run of theirs to the result.
	Publish func(*run.Run) error

	generation, number int
	size, indexSize    int64
	overlaid           *overlay.SpillFile // Data, or nil
}

// Config is what a Store knows from its start.
type Config struct {
	Layout kernel.Layout
	Budget resource.Budget
	// CreateFile creates a spill file, in the directory with the index number%StripeCount.
	CreateFile  func(number int) (*File, error)
	StripeCount int
	// SeekPointCount is the maximum number of seek points of a run.
	SeekPointCount int
	// RestoreKeys, if set, lets spilled blocks omit their keys.
	RestoreKeys run.KeyRestorer
	// OmitsAllKeys is for records that are larger than those of the input already.
	OmitsAllKeys bool
	// ShouldCompress, if set, is asked before each run is spilled, until it returns true.
	ShouldCompress func(spilledSize int64) bool
	// MaxAdaptiveCodec is the most compact codec that may be chosen only because it saves time.
	MaxAdaptiveCodec run.Codec
	// HasAmpleSpace, if set, reports whether the disk could easily take size more bytes.
	HasAmpleSpace func(size int64) bool
}

func (c *Config) hasAmpleSpace(size int64) bool {
	return c.HasAmpleSpace != nil && c.HasAmpleSpace(size)
}

// Sizes tune how a Store writes.
type Sizes struct {
	BlockSize int
	// ExpectedFileSize estimates what each worker will spill.
	ExpectedFileSize int64
	// PreallocatedSize is how much space all spill files together may allocate in advance.
	PreallocatedSize int64
}

// A Store owns runs. Its spill files have two generations: a merge pass writes
// to one, so that the other can be deleted where holes cannot be punched.
type Store struct {
	// Sizes may change while no Writer is open.
	Sizes

	config      Config
	policy      policy
	overlay     *overlay.Overlay // may be nil
	codec       atomic.Uint32
	spilledSize atomic.Int64
	// extraSize is what retained runs leave of the bound on all spills, for the keys of other runs.
	extraSize atomic.Int64

	mu           sync.Mutex
	files        []*File
	generation   int
	freeMemory   []byte // runs fill it from the end
	retainedSize int
	reservedSize int // of freeMemory; see Reserve
	usedCodec    run.Codec
}

// NewStore returns an empty Store. The caller must call Close.
func NewStore(config Config) *Store {
	s := &Store{config: config}
	s.policy.config = &s.config
	return s
}

// Codec returns the fastest codec with which runs may be spilled.
func (s *Store) Codec() run.Codec { return run.Codec(s.codec.Load()) }

// SetCodec sets the fastest codec with which further runs may be spilled.
func (s *Store) SetCodec(codec run.Codec) { s.codec.Store(uint32(codec)) }

// UsedCodec returns the most compact of Codec and the codecs of all runs. No Writer may be open.
func (s *Store) UsedCodec() run.Codec { return max(s.Codec(), s.usedCodec) }

// KeyRestorer returns what decodes the blocks that omit their keys.
func (s *Store) KeyRestorer() run.KeyRestorer { return s.config.RestoreKeys }

// SpilledSize returns the number of bytes written to spill files.
func (s *Store) SpilledSize() int64 { return s.spilledSize.Load() }

// MaxRunCount returns for how many runs the heap can hold the metadata.
func (s *Store) MaxRunCount() int { return s.config.Budget.MaxRunCount(s.config.SeekPointCount > 0) }

// MeasureBlocks returns the block sizes of runs, and of the runs that are written next.
func (s *Store) MeasureBlocks(runs []*run.Run) resource.BlockSizes {
	sizes := resource.BlockSizes{Target: s.BlockSize}
	for _, r := range runs {
		sizes.Max = max(sizes.Max, r.MaxBlockMemory)
	}
	return sizes
}

// SetMemory sets the memory for retained runs. Those that exist must be at its end.
func (s *Store) SetMemory(memory []byte) { s.freeMemory = memory[:len(memory)-s.retainedSize] }

// MemorySize returns the size of the memory for retained runs.
func (s *Store) MemorySize() int { return len(s.freeMemory) + s.retainedSize }

// RetainedSize returns how many bytes at the end of the memory hold runs.
func (s *Store) RetainedSize() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.retainedSize
}

// RetainOnly frees every retained run except r, which it moves to the end of memory.
func (s *Store) RetainOnly(r *run.Run, memory []byte) {
	s.releaseMemory()
	if _, isRetained := r.Data.(run.Memory); isRetained {
		s.retainedSize = int(r.Size + r.IndexSize)
		moveRun(r, memory[len(memory)-s.retainedSize:])
	}
}

// moveRun moves a retained run to memory of exactly its size, which may overlap it from above.
func moveRun(r *run.Run, memory run.Memory) {
	// The index is above the data, so it moves first.
	copy(memory[r.Size:], r.Index.(run.Memory))
	copy(memory, r.Data.(run.Memory))
	r.Data = memory[:r.Size]
	r.Index = memory[r.Size:]
}

func (s *Store) releaseMemory() {
	s.freeMemory = nil
	s.retainedSize = 0
	s.extraSize.Store(0)
}

// Reserve keeps size bytes of the memory for the runs of Writers with UsesReservation, if they are free.
func (s *Store) Reserve(size int) {
	if size <= len(s.freeMemory) {
		s.reservedSize = size
	}
}

// allocateMemory returns nil unless size bytes are free.
func (s *Store) allocateMemory(size int, usesReservation bool) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := len(s.freeMemory) - size
	if usesReservation {
		s.reservedSize = max(0, s.reservedSize-size)
	}
	if start < 0 || start < s.reservedSize {
		return nil
	}
	memory := s.freeMemory[start:len(s.freeMemory):len(s.freeMemory)]
	s.freeMemory = s.freeMemory[:start]
	s.retainedSize += size
	return memory
}

func (s *Store) chooseStorage(size int, usesReservation bool) storageChoice {
	if s.Codec() == run.None && s.config.ShouldCompress != nil && s.SpilledSize() > 0 &&
		s.config.ShouldCompress(s.SpilledSize()) {
		s.SetCodec(run.S2)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if usesReservation && s.reservedSize > 0 {
		return storageChoice{isRetained: true}
	}
	choice := s.policy.chooseStorage(size, max(0, len(s.freeMemory)-s.reservedSize), s.Codec())
	s.usedCodec = max(s.usedCodec, choice.codec)
	return choice
}

// Evict spills the retained runs among runs, and releases the memory for
// retained runs. It writes through the start of memory, which ends where they do.
func (s *Store) Evict(ctx context.Context, runs []*run.Run, memory budget.Region) error {
	retainedSize := s.RetainedSize()
	s.releaseMemory()
	if retainedSize == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	chunkSize := s.config.Budget.ChunkSize(len(memory)-retainedSize, 1, s.MeasureBlocks(runs))
	writer := s.NewWriter(ctx, group, WriterConfig{WorkerCount: 1, Memory: &memory, ChunkSize: chunkSize})
	group.Go(func() error {
		for _, r := range runs {
			if err := writer.evictRun(r); err != nil {
				return err
			}
		}
		return writer.Close()
	})
	return group.Wait()
}

// openFile returns a spill file of the current generation, and creates it if necessary.
func (s *Store) openFile(number int) (*File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.files {
		if file.generation == s.generation && file.number == number {
			return file, nil
		}
	}
	file, err := s.config.CreateFile(number)
	if err != nil {
		return nil, err
	}
	s.applyOverlay(file)
	file.generation = s.generation
	file.number = number
	s.files = append(s.files, file)
	return file, nil
}

// findFile returns the spill file that holds r, or nil.
func (s *Store) findFile(r *run.Run) *File {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.files {
		if r.Data == io.ReaderAt(file.Data) {
			return file
		}
	}
	return nil
}

// Publish makes the new runs among runs readable, where their files require that.
// runs must be all that are still needed.
func (s *Store) Publish(runs []*run.Run) error {
	if len(s.files) == 0 || s.files[0].Publish == nil {
		return nil
	}
	for _, r := range runs {
		if file := s.findFile(r); file != nil {
			if err := file.Publish(r); err != nil {
				return err
			}
		}
	}
	s.CloseUnusedFiles(runs)
	return nil
}

// CloseUnusedFiles closes the spill files that hold none of runs. Further runs
// go to the generation that holds less.
func (s *Store) CloseUnusedFiles(runs []*run.Run) {
	var sizeByGeneration [2]int64
	isUsed := map[*File]bool{}
	for _, r := range runs {
		if file := s.findFile(r); file != nil {
			isUsed[file] = true
			sizeByGeneration[file.generation] += r.Size
		}
	}
	var closing sync.WaitGroup // freeing a large file waits for the disk
	s.files = slices.DeleteFunc(s.files, func(file *File) bool {
		if !isUsed[file] {
			closing.Go(file.Close)
		}
		return !isUsed[file]
	})
	closing.Wait()
	s.generation = 0
	if sizeByGeneration[1] < sizeByGeneration[0] {
		s.generation = 1
	}
}

// Close closes all spill files.
func (s *Store) Close() { s.CloseUnusedFiles(nil) }

package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/metrics"
	"github.com/terasort/terasort/sortengine/record"
)

// detectCompression resolves the compression and the window of each input. It
// decides by content for text and by name for other records, whose first bytes can
// be anything. Pipes after the first wait until they are read, since their
// writers may be waiting for that.
func (s *Source) detectCompression(ctx context.Context) error {
	if err := s.detectCompressionByName(); err != nil {
		return err
	}
	decoderMemory := semaphore.NewWeighted(s.Codec.MaxMemory())
	firstPipe := slices.IndexFunc(s.Inputs, func(in Input) bool { return in.IsPipe() })
	errs := make([]error, len(s.Inputs)) // the first is reported, whichever occurs first
	cacheBuffers := s.allocateCache()
	probeUnlessKnown := func(i int, probe *codec.Probe) {
		in := &s.Inputs[i]
		if in.Compression != codec.Auto && !in.Compression.HasWindow() {
			return
		}
		if errs[i] = in.cacheContent(s.FS, cacheBuffers[i]); errs[i] == nil {
			errs[i] = s.probeInput(ctx, i, probe, decoderMemory)
		}
	}
	// A goroutine for each small file would cost as much as probing it.
	var probers sync.WaitGroup
	var claimedCount atomic.Int64
	for range min(2*minConcurrentReads, len(s.Inputs)) {
		probers.Go(func() {
			var probe codec.Probe
			for i := int(claimedCount.Add(1)) - 1; i < len(s.Inputs); i = int(claimedCount.Add(1)) - 1 {
				if !s.Inputs[i].IsPipe() {
					probeUnlessKnown(i, &probe)
				}
			}
		})
	}
	if firstPipe >= 0 {
		probeUnlessKnown(firstPipe, new(codec.Probe))
	}
	probers.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	// The error names the largest window, so that the memory it asks for suffices for all.
	largest := new(Input)
	for i := range s.Inputs {
		if s.Inputs[i].Window > largest.Window {
			largest = &s.Inputs[i]
		}
	}
	_, err := s.ComputeReaderLimits(largest)
	return err
}

func (s *Source) detectCompressionByName() (err error) {
	if isText := s.Format.Layout().Terminator != ""; isText {
		return nil
	}
	for i := range s.Inputs {
		if in := &s.Inputs[i]; in.Compression == codec.Auto {
			if in.Compression, err = codec.ByName(in.Path); err != nil {
				return wrapUnsupportedError(in, err)
			}
		}
	}
	return nil
}

// probeInput reads the first header of input i, for its window and, unless that
// is set, its compression. decoderMemory is nil once the sort has divided its
// memory; the window then no longer raises the reader's limits.
func (s *Source) probeInput(
	ctx context.Context, i int, probe *codec.Probe, decoderMemory *semaphore.Weighted,
) (err error) {
	in := &s.Inputs[i]
	stored, err := s.openStored(ctx, i, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	if err := probe.ReadHeader(stored); err != nil {
		return err
	}
	isDetected := in.Compression == codec.Auto
	if isDetected {
		if in.Compression, err = probe.Detect(in.Path); err != nil || in.Compression == codec.None {
			return wrapUnsupportedError(in, err)
		}
	}
	if decoderMemory != nil {
		in.Window = probe.Window(in.Compression)
	}
	limits, memoryErr := s.ComputeReaderLimits(in)
	if memoryErr != nil || !isDetected {
		return nil // detectCompression reports the largest window
	}
	if decoderMemory != nil {
		size := min(probe.Memory(in.Compression), limits.MaxMemory())
		if err := decoderMemory.Acquire(ctx, size); err != nil {
			return err
		}
		defer decoderMemory.Release(size)
	}
	return wrapUnsupportedError(in, probe.CheckContent(in.Compression, limits))
}

// ComputeReaderLimits returns the limits for decompressing in, or a
// *fault.MemoryError if its window does not fit.
func (s *Source) ComputeReaderLimits(in *Input) (codec.Limits, error) {
	return s.Codec.ForWindow(in.Path, in.Compression, in.Window)
}

// decompress makes r, which reads in as it is stored, return it decompressed.
func (s *Source) decompress(ctx context.Context, in *Input, r *layeredReader, options openOptions) error {
	limits, err := s.ComputeReaderLimits(in)
	if err != nil {
		return err
	}
	limits.Memory /= max(1, options.concurrentCount)
	if options.isPeek {
		limits.Workers = 1 // no reading ahead, beyond the peek's end
	}
	monitor := metrics.FromContext(ctx)
	decoder, err := codec.NewReader(monitor.TrackDecoderInput(r.Reader), in.Compression, limits)
	if err != nil {
		return wrapDecoderError(ctx, in, err)
	}
	r.closers = append(r.closers, decoder)
	r.Reader = monitor.TrackDecoder(readerFunc(func(p []byte) (int, error) {
		n, err := decoder.Read(p)
		return n, wrapDecoderError(ctx, in, err)
	}))
	return nil
}

func wrapUnsupportedError(in *Input, err error) error {
	if unsupported, ok := errors.AsType[*codec.UnsupportedError](err); ok {
		if unsupported.Describe() == "Parquet" {
			return fault.New(fault.ErrBadInput, "%s: %w for this command; use 'terasort parquet'", in.Path, err)
		}
		return fault.New(fault.ErrBadInput, "%s: %w; extract or convert it first, or add --input-compression %s "+
			"to read its bytes as records", in.Path, err, unsupported.Outer)
	}
	return err
}

// wrapDecoderError tells invalid compressed data from a failure to read it.
func wrapDecoderError(ctx context.Context, in *Input, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // io.EOF is never wrapped
		return err
	}
	_, isReadError := errors.AsType[*fs.PathError](err)
	windowErr, isWindowError := errors.AsType[*codec.WindowError](err)
	switch {
	case isReadError, ctx.Err() != nil, errors.Is(err, record.ErrLookahead), errors.Is(err, fault.ErrChanged):
		return err
	case isWindowError:
		return windowErr.ToMemoryError(in.Path, in.Compression)
	case errors.Is(err, codec.ErrNoBGZFEndBlock):
		return fault.New(fault.ErrBadInput, "%s: %w, so the file may be truncated; "+
			"if it is complete, pipe it through gzip -dc", in.Path, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.New(fault.ErrBadInput, "%s: the %s data is truncated; copy or download it again",
			in.Path, in.Compression)
	}
	return fault.New(fault.ErrBadInput, "%s: the %s data is corrupt (%w)", in.Path, in.Compression, err)
}

package source

import "github.com/terasort/terasort/internal/kernel"

// partSize fits the first-level cache.
const partSize = 16 << 10

// A FrameWriter reassembles the frames of a byte stream that is written in arbitrary parts.
type FrameWriter struct {
	// Consume takes one or more complete frames, which are valid until it returns.
	Consume func(frames []byte) error
	// Size, unless 0, is that of every frame.
	Size int

	partial []byte
}

func (w *FrameWriter) Write(p []byte) (int, error) {
	rest := p
	// The size of a partial frame may be unknown, so it grows geometrically.
	for len(w.partial) > 0 && len(rest) > 0 {
		previousSize := len(w.partial)
		w.partial = append(w.partial, rest[:min(len(rest), max(64, previousSize))]...)
		frameSize := kernel.NextFrame(w.partial)
		if frameSize == 0 {
			rest = rest[len(w.partial)-previousSize:]
			continue
		}
		rest = rest[frameSize-previousSize:]
		if err := w.Consume(w.partial[:frameSize]); err != nil {
			return 0, err
		}
		w.partial = w.partial[:0]
	}
	// A large write is consumed in parts, each of which is then still in the cache.
	for len(rest) > 0 {
		part := rest[:min(len(rest), max(partSize, kernel.NextFrame(rest)))]
		kernel.LoadIntoCache(part)
		size := w.measureCompleteFrames(part)
		if size == 0 {
			break
		}
		if err := w.Consume(rest[:size]); err != nil {
			return 0, err
		}
		rest = rest[size:]
	}
	w.partial = append(w.partial, rest...)
	return len(p), nil
}

func (w *FrameWriter) measureCompleteFrames(data []byte) int {
	if w.Size > 0 {
		return len(data) - len(data)%w.Size
	}
	return kernel.CompleteFramesSize(data)
}

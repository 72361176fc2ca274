package spill

import (
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/overlay"
	"github.com/terasort/terasort/internal/run"
	"github.com/terasort/terasort/internal/sink"
)

// SetOverlay lets further spill files store their runs in the blocks of the output, unless o is nil.
func (s *Store) SetOverlay(o *overlay.Overlay) {
	s.overlay = o
	s.policy.overwritesSpills = o != nil
}

func (s *Store) applyOverlay(file *File) {
	if s.overlay == nil {
		return
	}
	file.overlaid = s.overlay.WrapSpillFile(file.Data)
	file.Data = file.overlaid
	closeFile := file.Close
	file.Close = func() {
		file.overlaid.ReleaseAll()
		closeFile()
	}
}

// InspectRecords shows w the sorted records of its next run, which decide whether that is placed in the overlay.
func (w *Writer) InspectRecords(records kernel.Records) {
	s := w.store
	w.isTypicalRun = s.overlay != nil && s.overlay.IsTypical(&s.config.Layout, records)
}

// selectOutput returns the output for the blocks of r, which will have encodedSize bytes before compression.
func (w *Writer) selectOutput(file *File, r *run.Run, encodedSize int) run.Output {
	if !w.isTypicalRun || file.overlaid == nil {
		return w.data
	}
	r.IsOverlaid = true
	return &placingOutput{Writer: w.data, file: file.overlaid, run: r, encodedSize: encodedSize, placedEnd: r.Offset}
}

// A placingOutput places the extents of a run before they are written.
type placingOutput struct {
	*sink.Writer
	file        *overlay.SpillFile
	run         *run.Run
	encodedSize int
	placedEnd   int64
}

// placeNext places the extents that start in the next size bytes.
func (o *placingOutput) placeNext(size int) error {
	runSize := float64(o.encodedSize)
	if o.run.EncodedBytes > 0 {
		runSize *= float64(o.run.Size) / float64(o.run.EncodedBytes)
	}
	start := o.placedEnd
	o.placedEnd = max(start, o.Offset()+int64(size))
	return o.file.AssignSlots(start, o.placedEnd, o.run.Offset, runSize)
}

func (o *placingOutput) Reserve(size int) ([]byte, error) {
	if err := o.placeNext(size); err != nil {
		return nil, err
	}
	buffer, err := o.Writer.Reserve(size)
	return buffer[:min(size, len(buffer))], err
}

func (o *placingOutput) Write(p []byte) (int, error) {
	if err := o.placeNext(len(p)); err != nil {
		return 0, err
	}
	return o.Writer.Write(p)
}

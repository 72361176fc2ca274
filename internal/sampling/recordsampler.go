package sampling

import (
	"bytes"
	"context"

	"github.com/terasort/terasort/internal/dataflow"
	"github.com/terasort/terasort/internal/kernel"
	"github.com/terasort/terasort/internal/source"
	"github.com/terasort/terasort/sortengine/record"
)

// WrapReader returns reader, with the side effect that c samples every split that is read.
func (c *Collector) WrapReader(reader dataflow.BatchReader) dataflow.BatchReader {
	if mapper, ok := reader.(MapperReader); ok {
		c.grid = 0 // the input's size does not give the number of keys
		c.initialGrid = 0
		return keySamplingReader{mapper, c}
	}
	return samplingReader{reader, c}
}

type samplingReader struct {
	dataflow.BatchReader
	collector *Collector
}

func (r samplingReader) ReadSplit(ctx context.Context, split *dataflow.InputSplit, dst *dataflow.Batch) error {
	if err := r.collector.sampleSplit(ctx, split, dst.Scratch()); err != nil {
		return err
	}
	return r.BatchReader.ReadSplit(ctx, split, dst)
}

// sampleSplit samples the records of split that contain a sample offset.
func (c *Collector) sampleSplit(ctx context.Context, split *dataflow.InputSplit, scratch []byte) error {
	if split.IsDecoded {
		return c.sampleRows(split)
	}
	s := c.newRecordSampler(scratch)
	for i := range split.Segments {
		segment := &split.Segments[i]
		format := c.config.Source.SelectFraming(segment.Input)
		end := int64(len(segment.Data) - segment.AddedSize)
		grid := c.computeGrid(segment.Position + end)
		offset := 0
		for sampleOffset := grid.Next(segment.Position) - segment.Position; sampleOffset < end; {
			start, size := source.FindRecord(format, segment.Data[offset:], int(sampleOffset)-offset)
			offset += start
			if size == 0 {
				return c.config.Source.NewChangedError(segment.Input)
			}
			if err := s.sampleRecord(ctx, segment, offset, size); err != nil {
				return err
			}
			offset += size
			stratumEnd := ((segment.Position+sampleOffset)>>grid + 1) << grid
			sampleOffset = grid.Next(max(stratumEnd, segment.Position+int64(offset))) - segment.Position
		}
	}
	return s.flush()
}

// A recordSampler turns records into frames of the sample. It belongs to one goroutine.
type recordSampler struct {
	collector *Collector
	format    record.Format
	// namer is format, if the keys are stored and have a text form.
	namer   record.KeyNamer
	encoded *kernel.Buffer
	// location is that of the current record, and frames are not yet in the collector.
	location, frames []byte
	// payload is the record of the last frame.
	payload []byte
}

// newRecordSampler computes keys in scratch, or on the heap if they do not fit.
func (c *Collector) newRecordSampler(scratch []byte) *recordSampler {
	s := &recordSampler{collector: c, format: record.NewSampleFormat(c.config.Source.Format)}
	if c.config.Layout.Kind == kernel.Framed {
		s.namer, _ = s.format.(record.KeyNamer)
	}
	s.encoded = kernel.NewBuffer(scratch, func(data []byte, entries, _ []kernel.Entry) error {
		for _, e := range entries {
			s.addKey(kernel.SplitFrame(e.Bytes(data)))
		}
		return nil
	})
	return s
}

// sampleRecord samples the record of size bytes at an offset in segment.
func (s *recordSampler) sampleRecord(ctx context.Context, segment *dataflow.Segment, offset, size int) error {
	config := &s.collector.config
	storedSize := min(size, len(segment.Data)-segment.AddedSize-offset)
	s.location = appendLocation(s.location[:0], segment.Position+int64(offset), storedSize)
	single := segment.Part(offset, size)
	single.IsSample = true
	if config.Layout.Kind == kernel.Framed {
		_ = s.format.Encode((*record.Batch)(s.encoded), single) // the map stage reports an invalid record
		_ = s.encoded.Flush()                                   // addKey cannot fail
	} else {
		s.addKey(config.Layout.Key(single.Data), nil)
	}
	if len(s.frames) < flushThreshold {
		return context.Cause(ctx)
	}
	return s.flush()
}

func (s *recordSampler) addKey(key, data []byte) {
	s.payload = append(s.payload[:0], s.location...)
	if s.namer != nil {
		if len(key) == 0 && s.collector.config.Layout.TieBreak { // the record is its own key
			key = data
		}
		s.payload = s.namer.KeyText(s.payload, data)
		s.addKeyText(key, s.payload)
		return
	}
	key = key[:min(len(key), s.collector.config.MaxKeySize)]
	s.payload = append(s.payload, key...)
	s.frames = kernel.AppendFrame(s.frames, key, nil, s.payload)
}

// addKeyText adds payload, which is the location and the text form of key, under
// the key that the text stands for. It truncates the text until both fit.
func (s *recordSampler) addKeyText(key, payload []byte) {
	maxSize := 2 * s.collector.config.MaxKeySize
	start := len(s.location)
	for end := min(len(payload), maxSize); end > start || end == len(payload); end = start + (end-start)*3/4 {
		point, err := s.namer.ParseKey(payload[start:end])
		if end == len(payload) && (err != nil || !bytes.HasPrefix(key, point)) {
			return // the text does not lead back to its key
		}
		if err == nil && (len(point)+end <= maxSize || end == start) {
			s.frames = kernel.AppendFrame(s.frames, point, nil, payload[:end])
			return
		}
	}
}

func (s *recordSampler) flush() error {
	err := s.collector.addFrames(s.frames)
	s.frames = s.frames[:0]
	return err
}

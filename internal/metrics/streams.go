package metrics

import "io"

// TrackWrites returns a writer that reports the writes to an output stream to m.
func (m *Monitor) TrackWrites(stream io.Writer) io.Writer { return &trackedWriter{m, stream} }

type trackedWriter struct {
	monitor *Monitor
	stream  io.Writer
}

func (w *trackedWriter) Write(p []byte) (n int, err error) {
	w.monitor.BeginWrite()
	defer func() { w.monitor.EndWrite(n) }()
	return w.stream.Write(p)
}

// TrackDecoder returns a reader of a decompressor, for which workers wait without being blocked on reads.
func (m *Monitor) TrackDecoder(decoder io.Reader) io.Reader { return &trackedReader{m, decoder, 1} }

// TrackDecoderInput returns the reader of compressed bytes for the decompressor of TrackDecoder.
func (m *Monitor) TrackDecoderInput(stored io.Reader) io.Reader { return &trackedReader{m, stored, -1} }

// A trackedReader adds delta to the gauge decoding during each read.
type trackedReader struct {
	monitor *Monitor
	reader  io.Reader
	delta   int
}

func (r *trackedReader) Read(p []byte) (int, error) {
	r.monitor.Add(decoding, r.delta)
	defer r.monitor.Add(decoding, -r.delta)
	return r.reader.Read(p)
}

package storage

import "io"

// WriteAll writes p at offset, and reports a short write as an error.
func WriteAll(file io.WriterAt, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	n, err := file.WriteAt(p, offset)
	if err == nil && n < len(p) {
		return io.ErrShortWrite
	}
	return err
}

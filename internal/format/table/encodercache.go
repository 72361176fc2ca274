package table

import (
	"bytes"

	"github.com/terasort/terasort/internal/column"
)

// An EncoderCache keeps the encoders of one list of keys, for callers that parse
// one split point at a time. It belongs to one goroutine. Its zero value is ready.
type EncoderCache struct {
	textEncoders []column.Encoder
	key          []byte
}

// An AppendValueFunc appends the key of one value of a split point, for the key with an index.
type AppendValueFunc func(dst []byte, keyIndex int, encoder *column.Encoder, value []byte) ([]byte, error)

// ParseKey returns the key of a split point, whose values NULs separate. It is valid until the next call.
func (c *EncoderCache) ParseKey(text []byte, keys []Key, appendValue AppendValueFunc) (_ []byte, err error) {
	if c.textEncoders == nil {
		c.textEncoders = Predictions(nil).NewEncoders(keys)
	}
	c.key = c.key[:0]
	for i, hasMore := 0, len(keys) > 0; hasMore; i++ {
		value := text
		if hasMore = i+1 < len(keys); hasMore {
			value, text, hasMore = bytes.Cut(text, []byte{0})
		}
		if c.key, err = appendValue(c.key, i, &c.textEncoders[i], value); err != nil {
			return nil, err
		}
	}
	return c.key, nil
}

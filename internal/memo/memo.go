// Package memo caches the compiled form of settings that formats store as text, such as a pattern or a locale.
package memo

import "sync"

// maxEntries bounds the memory of a program that sorts with many different settings.
const maxEntries = 16

// A Cache holds the results of one function. It is safe for concurrent use, and its zero value is ready.
type Cache[V any] struct {
	mu     sync.Mutex
	values map[string]V
}

// Load returns the result of compile for text, which it calls unless that is cached. It caches no error.
func (c *Cache[V]) Load(text string, compile func(string) (V, error)) (V, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if value, isCached := c.values[text]; isCached {
		return value, nil
	}
	value, err := compile(text)
	if err != nil {
		return value, err
	}
	if c.values == nil || len(c.values) == maxEntries {
		c.values = map[string]V{}
	}
	c.values[text] = value
	return value, nil
}

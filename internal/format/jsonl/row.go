package jsonl

import (
	"bytes"
	"strings"

	"github.com/go-faster/jx"

	"github.com/terasort/terasort/internal/format/table"
)

// A rowParser validates a record and finds the values of all keys, in one pass. A
// dot in a key's name steps into a value or is part of a member's name,
// whichever the record has. Of members with one name, the last counts.
//
// A record mostly has the members of the previous one, in the same order. So the
// parser caches a template of the last record that it parsed fully: the text around
// the values that it did not step into. That text around other valid values is
// valid too, and has its keys in the same slots.
type rowParser struct {
	keys      []table.Key
	values    []rawValue // by key
	stepMasks []stepMask // by key: the path on which parseFully found the value
	// mayHaveEscapes is false only if no string among the values has a backslash.
	mayHaveEscapes bool
	// recordCapacity is that of the record, or of its copy, that parse took the values from.
	// Subtracting the capacity of a value gives its offset.
	recordCapacity int

	decoder jx.Decoder
	// If hasTemplate is set, template is a copy of a record. It consists of each
	// slot's prefix and value, and then rest.
	hasTemplate    bool
	slots          []templateSlot
	template, rest []byte
}

// A stepMask has bit n set if dot n of a key's name is a step into a value.
type stepMask uint64

// A templateSlot is the position of a value in a template.
type templateSlot struct {
	prefix literal // the text since the previous slot
	key    int     // the index of the key that the value belongs to, or noKey
	// isOnPath says that an object or array here would have to be stepped into.
	isOnPath bool
}

const (
	noKey = -1
	// maxTemplateSize bounds a template's memory. A record of this size cannot exceed
	// maxDepth, which jx would check only for each slot's value separately.
	maxTemplateSize = 16 << 10
)

func newRowParser(keys []table.Key) *rowParser {
	return &rowParser{keys: keys, values: make([]rawValue, len(keys)), stepMasks: make([]stepMask, len(keys))}
}

// parse sets the values, which are valid until the next call, and reports whether
// the record is one JSON value.
func (r *rowParser) parse(record []byte) bool {
	return r.hasTemplate && len(record) <= maxTemplateSize && r.parseWithTemplate(record) || r.parseFully(record)
}

// parseWithTemplate is parse for a record that matches the template. It reports false for any other.
func (r *rowParser) parseWithTemplate(record []byte) bool {
	r.mayHaveEscapes = false
	r.recordCapacity = cap(record)
	for i := range r.slots {
		slot := &r.slots[i]
		if !slot.prefix.isPrefixOf(record) {
			return false
		}
		record = record[len(slot.prefix.text):]
		size := measureSimpleScalar(record)
		if size == 0 {
			r.decoder.ResetBytes(record)
			raw, err := r.decoder.Raw()
			if err != nil || raw[0] <= ' ' || slot.isOnPath && rawValue(raw).isContainer() {
				return false
			}
			size = len(raw)
			r.mayHaveEscapes = r.mayHaveEscapes || slot.key != noKey
		}
		if slot.key != noKey {
			r.values[slot.key] = record[:size]
		}
		record = record[size:]
	}
	return bytes.Equal(record, r.rest)
}

// parseFully is parse for any record. It also makes the record the template.
func (r *rowParser) parseFully(record []byte) bool {
	r.slots = r.slots[:0]
	r.hasTemplate = len(record) <= maxTemplateSize
	if r.hasTemplate {
		r.template = append(r.template[:0], record...)
		record = r.template
		r.rest = r.template
	}
	ok := r.readRecord(record)
	r.hasTemplate = r.hasTemplate && ok
	return ok
}

func (r *rowParser) readRecord(record []byte) bool {
	clear(r.values)
	r.mayHaveEscapes = true
	r.recordCapacity = cap(record)
	r.decoder.ResetBytes(record)
	return r.readValue(noKey, "", 0, true) == nil && isAtEnd(&r.decoder)
}

// readValue consumes the decoder's next value, which belongs to key or to noKey. If
// isOnPath is set, some keys start with path and continue inside the value.
func (r *rowParser) readValue(key int, path string, steps stepMask, isOnPath bool) error {
	if kind := r.decoder.Next(); isOnPath && (kind == jx.Object || kind == jx.Array) {
		if key != noKey {
			r.peekValue(key)
		}
		return visitMembers(&r.decoder, func(name []byte) error { return r.readMember(path, steps, name) })
	}
	raw, err := r.decoder.Raw()
	if key != noKey {
		r.values[key] = rawValue(raw)
	}
	if r.hasTemplate && err == nil {
		pos := cap(r.rest) - cap(raw)
		r.slots = append(r.slots, templateSlot{newLiteral(r.rest[:pos]), key, isOnPath})
		r.rest = r.rest[pos+len(raw):]
	}
	return err
}

// readMember consumes a member of the value at path, which was reached by steps.
func (r *rowParser) readMember(path string, steps stepMask, name []byte) error {
	found := noKey
	var inner string
	var step stepMask
	end := len(path) + len(name)
	for i := range r.keys {
		switch key := r.keys[i].Name; {
		case len(key) < end || len(key) > end && key[end] != '.':
		case key[len(path):end] != string(name) || !strings.HasPrefix(key, path):
		case len(key) > end:
			inner = key[:end+1]
			step = 1 << strings.Count(key[:end], ".")
			// This member overrides an earlier one of the same name.
			if r.values[i] != nil && r.stepMasks[i]&(2*step-1) == steps|step {
				r.values[i] = nil
				r.hasTemplate = false
			}
		case found == noKey:
			found = i
			r.stepMasks[i] = steps
		default:
			r.stepMasks[i] = steps
			r.peekValue(i)
		}
	}
	return r.readValue(found, inner, steps|step, inner != "")
}

// peekValue assigns the decoder's next value to key without consuming it. Slots
// cannot overlap, so the record then gives no template.
func (r *rowParser) peekValue(key int) {
	lookahead := r.decoder
	raw, _ := lookahead.Raw() // readValue reports the error
	r.values[key] = rawValue(raw)
	r.hasTemplate = false
}

package lines

import (
	"bytes"
	"errors"
	"slices"

	"github.com/terasort/terasort/internal/fault"
	"github.com/terasort/terasort/internal/format"
)

// checkRanksMatch fails if the ranks of a key list none of its values, as when
// a file has "chr1" and the list "1". It reads up to the first match of each key.
func (c *Config) checkRanksMatch(job *format.Job) error {
	encoder := c.newEncoderWithCopiedKeys()
	unmatched := slices.DeleteFunc(encoder.keys, func(k Key) bool { return k.Ranks == nil })
	var example []byte
	for i := 0; i < len(job.Inputs) && len(unmatched) > 0; i++ {
		in := *job.Inputs[i]
		if in.OpenSpooled != nil {
			in.Open = in.OpenSpooled
		}
		for line, err := range encoder.framing.readFirstLines(&in, job.MaxRecordSize) {
			if errors.Is(err, format.ErrLookahead) { // the sort reports a line that is too long
				return nil
			}
			if err != nil {
				return err
			}
			unmatched = slices.DeleteFunc(unmatched, func(k Key) bool {
				_, isListed := k.Ranks[string(encoder.findRankedValue(&k, line))]
				return isListed
			})
			if len(unmatched) == 0 {
				return nil
			}
			if example == nil && len(line) > 0 {
				example = bytes.Clone(line)
			}
		}
	}
	if example == nil {
		return nil
	}
	return fault.New(fault.ErrBadInput,
		"the --order-from list for field %d has none of the input's values, such as %.60q",
		unmatched[0].SkipFields+1, encoder.findRankedValue(&unmatched[0], example))
}

func (e *Encoder) findRankedValue(k *Key, line []byte) []byte {
	e.fields.setLine(line)
	start, end := e.fields.findRange(k, line)
	return line[skipBlanks(line[:end], start):end]
}

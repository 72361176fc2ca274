//go:build linux

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

// A valueSource supplies pseudo-random values to the generators.
type valueSource struct {
	*rand.Rand
	words       []string
	recordIndex int
}

// nextWord follows Zipf's law, as words in text do.
func (r *valueSource) nextWord() string {
	return r.words[int(math.Pow(float64(len(r.words)), r.Float64()))-1]
}

func (r *valueSource) nextTime() time.Time { return time.UnixMilli(1.7e12 + r.Int64N(3e10)).UTC() }

// nextLateTime returns the times of 10,000 events per second, each of which is logged up to 2 s late.
func (r *valueSource) nextLateTime() time.Time {
	return time.UnixMicro(1.7e15 + 100*int64(r.recordIndex) - r.Int64N(2e6)).UTC()
}

func (r *valueSource) appendLogLine(dst []byte, timestamp time.Time) []byte {
	dst = timestamp.AppendFormat(dst, "2006-01-02T15:04:05.000Z")
	return fmt.Appendf(dst, " INFO host-%02d GET /%s/%s status=200 bytes=%d\n",
		r.IntN(64), r.nextWord(), r.nextWord(), r.IntN(1e5))
}

// appendFloatLine appends a value whose exponent is up to 9 below -minExponent, such as 1.2345e-05.
func (r *valueSource) appendFloatLine(dst []byte, minExponent int) []byte {
	return fmt.Appendf(dst, "%.4fe-%02d\n", 1+9*r.Float64(), minExponent+r.IntN(10))
}

func (r *valueSource) appendRandomBytes(dst []byte, size int) []byte {
	for end := len(dst) + size; ; dst = binary.LittleEndian.AppendUint64(dst, r.Uint64()) {
		if len(dst) >= end {
			return dst[:end]
		}
	}
}

const numericColumnCount = 100

// generators append one record each.
var generators = map[string]func(dst []byte, r *valueSource) []byte{
	"random": func(dst []byte, r *valueSource) []byte { return r.appendRandomBytes(dst, 2000) },
	"equal":  func(dst []byte, r *valueSource) []byte { return r.appendRandomBytes(append(dst, "0123456789"...), 90) },
	"prefix": func(dst []byte, r *valueSource) []byte { return r.appendRandomBytes(append(dst, "01234567"...), 92) },
	"hot": func(dst []byte, r *valueSource) []byte {
		if key := r.IntN(10); key < 8 {
			return r.appendRandomBytes(append(dst, byte(key*30), 1, 2, 3, 4, 5, 6, 7, 8, 9), 90)
		}
		return r.appendRandomBytes(dst, 100)
	},
	"urls": func(dst []byte, r *valueSource) []byte {
		return fmt.Appendf(dst, "https://www.%s.example.com/%s/%s?id=%d\n",
			r.words[r.IntN(50)], r.nextWord(), r.nextWord(), r.IntN(1e7))
	},
	"words": func(dst []byte, r *valueSource) []byte { return append(append(dst, r.nextWord()...), '\n') },
	"prose": func(dst []byte, r *valueSource) []byte {
		for range 11 {
			dst = append(append(dst, r.nextWord()...), ' ')
		}
		return append(append(dst, r.nextWord()...), '\n')
	},
	"logs":        func(dst []byte, r *valueSource) []byte { return r.appendLogLine(dst, r.nextTime()) },
	"late-logs":   func(dst []byte, r *valueSource) []byte { return r.appendLogLine(dst, r.nextLateTime()) },
	"traced-logs": func(dst []byte, r *valueSource) []byte { return r.appendTracedLogLine(dst) },
	"access-logs": func(dst []byte, r *valueSource) []byte { return r.appendAccessLogLine(dst) },
	"fastq":       func(dst []byte, r *valueSource) []byte { return r.appendRead(dst) },
	"names":       func(dst []byte, r *valueSource) []byte { return r.appendName(dst) },
	"paths":       func(dst []byte, r *valueSource) []byte { return r.appendPath(dst) },
	"late-records": func(dst []byte, r *valueSource) []byte {
		return r.appendRandomBytes(binary.BigEndian.AppendUint64(dst, uint64(r.nextLateTime().UnixMicro())), 92)
	},
	"numeric-columns": func(dst []byte, r *valueSource) []byte {
		for range numericColumnCount - 1 {
			dst = append(strconv.AppendInt(dst, r.Int64N(1000), 10), ' ')
		}
		return append(strconv.AppendInt(dst, r.Int64N(1000), 10), '\n')
	},
	"long-lines": func(dst []byte, r *valueSource) []byte {
		for end := len(dst) + 3e6; len(dst) < end; {
			dst = append(append(dst, r.nextWord()...), ' ')
		}
		return append(dst, '\n')
	},
	"long-prefix": func(dst []byte, r *valueSource) []byte {
		return fmt.Appendf(dst, "%s%d\n", strings.Repeat("prefix", 1_000_000/6), r.Uint64())
	},
	"small-exponents": func(dst []byte, r *valueSource) []byte { return r.appendFloatLine(dst, 0) },
	"large-exponents": func(dst []byte, r *valueSource) []byte { return r.appendFloatLine(dst, 275) },
	"decimals": func(dst []byte, r *valueSource) []byte {
		return append(strconv.AppendFloat(dst, (r.Float64()-0.3)*1e8, 'f', 3, 64), '\n')
	},
	"bed": func(dst []byte, r *valueSource) []byte {
		start := r.IntN(2e8)
		return fmt.Appendf(dst, "chr%d\t%d\t%d\tread%d\n", 1+r.IntN(22), start, start+r.IntN(500), r.recordIndex)
	},
	"mixed": func(dst []byte, r *valueSource) []byte {
		return fmt.Appendf(dst, "%s %.4e v%d.%d.%d %d%c %s\n",
			time.Month(1 + r.IntN(12)).String()[:3], r.NormFloat64()*1e6,
			r.IntN(9), r.IntN(30), r.IntN(200), r.IntN(1000), "KMG"[r.IntN(3)], r.nextWord())
	},
	"csv": func(dst []byte, r *valueSource) []byte {
		if r.recordIndex == 0 {
			return append(dst, "id,name,amount,day,note\n"...)
		}
		dst = r.nextTime().AppendFormat(
			fmt.Appendf(dst, "%d,%s,%.2f,", r.recordIndex, r.nextWord(), r.Float64()*1e6), time.DateOnly,
		)
		return fmt.Appendf(dst, ",\"%s, %s\"\n", r.nextWord(), r.nextWord())
	},
	"events": func(dst []byte, r *valueSource) []byte {
		if r.recordIndex == 0 {
			return append(dst, "id,user,time,amount,note\n"...)
		}
		return fmt.Appendf(dst, "%d,%d,%d,%.2f,\"%s, %s\"\n",
			r.recordIndex, r.IntN(2e6), r.nextTime().UnixMilli(), r.Float64()*1e6, r.nextWord(), r.nextWord())
	},
	"quoted-csv": func(dst []byte, r *valueSource) []byte {
		if r.recordIndex == 0 {
			return append(dst, `"id","name","amount","day","note"`+"\n"...)
		}
		dst = fmt.Appendf(dst, `"%d","%s","%.2f","`, r.recordIndex, r.nextWord(), r.Float64()*1e6)
		dst = r.nextTime().AppendFormat(dst, time.DateOnly)
		// A newline inside quotes makes record boundaries depend on all earlier input.
		separator := ", "
		if r.IntN(20) == 0 {
			separator = "\n"
		}
		return fmt.Appendf(dst, `","%s%s""%s"""`+"\n", r.nextWord(), separator, r.nextWord())
	},
	"jsonl": func(dst []byte, r *valueSource) []byte {
		return fmt.Appendf(
			dst, `{"id":%d,"user":{"name":"%s"},"amount":%.2f,"note":"%s %s"}`+"\n", r.recordIndex, r.nextWord(),
			r.Float64()*1e6, r.nextWord(), r.nextWord(),
		)
	},
}

// generateRecords writes complete records to standard output, until their total size reaches sizeText.
func generateRecords(generatorName, sizeText, seedText string) error {
	size, sizeErr := strconv.ParseInt(sizeText, 10, 64)
	seed, seedErr := strconv.ParseUint(seedText, 10, 64)
	if err := errors.Join(sizeErr, seedErr); err != nil {
		return err
	}
	r := &valueSource{Rand: rand.New(rand.NewPCG(seed, 0)), words: make([]string, 200_000)}
	for i := range r.words {
		for range 2 + r.IntN(4+min(i/50, 6)) {
			r.words[i] += string(rune('a' + r.IntN(26)))
		}
	}
	w := bufio.NewWriterSize(os.Stdout, 1<<20)
	appendRecord := generators[generatorName]
	for ; size > 0; r.recordIndex++ {
		n, err := w.Write(appendRecord(w.AvailableBuffer(), r))
		size -= int64(n)
		if err != nil {
			return err
		}
	}
	return w.Flush()
}

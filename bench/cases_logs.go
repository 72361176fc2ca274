//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

// accents replaces some letters of a name.
var accents = strings.NewReplacer("e", "é", "u", "ü", "n", "ñ", "a", "å")

// appendName appends a given name and a family name. One in eight has accents.
func (r *valueSource) appendName(dst []byte) []byte {
	for _, separator := range []byte(" \n") {
		word := r.nextWord()
		rest := word[1:]
		if r.IntN(8) == 0 {
			rest = accents.Replace(rest)
		}
		dst = append(append(append(dst, word[0]-'a'+'A'), rest...), separator)
	}
	return dst
}

func (r *valueSource) appendPath(dst []byte) []byte {
	dst = append(dst, []string{"/usr/share", "/usr/lib", "/home/Alice", "/var/lib"}[r.IntN(4)]...)
	for range 1 + r.IntN(4) {
		dst = append(append(dst, '/'), r.nextWord()...)
	}
	extension := []string{".go", ".txt", ".JPG", ".tar.gz"}[r.IntN(4)]
	return fmt.Appendf(dst, "/%s_%d%s\n", r.nextWord(), r.IntN(1000), extension)
}

// appendTracedLogLine appends a line of a log. One in ten has a stack trace.
func (r *valueSource) appendTracedLogLine(dst []byte) []byte {
	dst = r.appendLogLine(dst, r.nextTime())
	for i := r.IntN(100); i < 10; i++ {
		dst = fmt.Appendf(dst, "\tat com.example.%s.%s(Main.java:%d)\n", r.nextWord(), r.nextWord(), r.IntN(1000))
	}
	return dst
}

// appendAccessLogLine appends a line in Apache's combined format, in one of several time zones.
func (r *valueSource) appendAccessLogLine(dst []byte) []byte {
	dst = fmt.Appendf(dst, "10.%d.%d.%d - - ", r.IntN(256), r.IntN(256), r.IntN(256))
	dst = r.nextTime().In(time.FixedZone("", 3600*(r.IntN(5)-2))).AppendFormat(dst, "[02/Jan/2006:15:04:05 -0700]")
	return fmt.Appendf(dst, ` "GET /%s/%s HTTP/1.1" 200 %d "-" "Mozilla/5.0 (X11; Linux x86_64)"`+"\n",
		r.nextWord(), r.nextWord(), r.IntN(1e5))
}

// appendRead appends a FASTQ record of 150 bases.
func (r *valueSource) appendRead(dst []byte) []byte {
	const baseCount = 150
	dst = fmt.Appendf(dst, "@A00123:45:HXXXXDSXX:%d:%d:%d:%d 1:N:0:ACGTACGT\n",
		1+r.IntN(4), 1101+r.IntN(600), r.IntN(32000), r.recordIndex)
	for i, alphabet := range []string{"ACGT", "FF:,"} {
		start := len(dst)
		dst = r.appendRandomBytes(dst, baseCount)
		for j := start; j < len(dst); j++ {
			dst[j] = alphabet[dst[j]%4]
		}
		dst = append(dst, []string{"\n+\n", "\n"}[i]...)
	}
	return dst
}

// listLogCases measures locales, typed keys and records of several lines.
func listLogCases(c config) []benchmarkCase {
	memory := c.scaleMemory(512)
	newTerasort := func(name string, data dataset, flags, orderCheck string) implementation {
		command := fmt.Sprintf("terasort lines %s -S %dM -o out $IN", flags, memory)
		return implementation{name: name, data: data, command: command, check: formatLineCheck(orderCheck)}
	}
	gnuSort := fmt.Sprintf("sort -S %dM --parallel $(nproc)", memory)

	// The two collations differ, so each output has its own check.
	newLocaleCase := func(generator string) benchmarkCase {
		data := c.newSyntheticDataset(generator, 0.2)
		gnu := newGNUSort(data, "LOCPATH=$PWD/locales LC_ALL=en_US.UTF-8 "+gnuSort+" $IN >out",
			formatLineCheck("cat >/dev/null"))
		gnu.setup = "test -d locales || { mkdir locales; localedef -i en_US -f UTF-8 locales/en_US.UTF-8; }"
		terasort := newTerasort(terasortName, data, "--locale en", "terasort lines --locale en -c")
		return newCase("logs/locale/"+generator, terasort, gnu).withTargets(
			requireMin(8, gnuSortName, terasortName), requireMax(2.5, terasortName).withMetric(spilledSize))
	}

	traces := c.newSyntheticDataset("traced-logs", 1)
	const checkTraces = "grep -v '^\t' | sort -c -s -k1,1"
	const recordStart = `--record-start '^\d{4}-\d\d-\d\d'`
	accessLog := c.newSyntheticDataset("access-logs", 1)
	const checkAccessLog = "terasort lines -c -k4,5:date"
	reads := c.newSyntheticDataset("fastq", 1)
	fastq := newTerasort(terasortName, reads, "--record-lines 4", "")
	fastq.check = checkEqualsFirst
	return []benchmarkCase{
		newLocaleCase("names"),
		newLocaleCase("paths"),
		newVariantCase("logs/stack traces", 1.5,
			newTerasort("plain", traces, "", "sort -c"),
			newTerasort("--record-start", traces, recordStart, checkTraces),
			newTerasort("--record-start, date", traces, recordStart+" -k1:date", checkTraces)),
		newVariantCase("logs/Apache", 1.5,
			newTerasort("plain", accessLog, "", "sort -c"),
			newTerasort("-k4,5:date", accessLog, "-k4,5:date", checkAccessLog),
			newTerasort("-k1:date", accessLog, "-k1:date", checkAccessLog)),
		newCase("logs/FASTQ", fastq,
			newGNUSort(reads, "paste - - - - <$IN | "+gnuSort+` | tr '\t' '\n' >out`, checkEqualsFirst),
		).withTargets(requireMin(6, gnuSortName, terasortName)),
	}
}

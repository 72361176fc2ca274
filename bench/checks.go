//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/zeebo/xxh3"
)

// The checks in this file are shell commands that fail unless "out" is correct.

// checkEqualsFirst compares each output with that of the case's first implementation.
const checkEqualsFirst = "if test -e expected; then cmp out expected; else mv out expected; fi"

// printOutput is a shell command that concatenates the partitions in "out", or copies the file "out".
const printOutput = `if test -d out; then printf '%s\0' out/part-* | xargs -0 cat; else cat out; fi`

// formatRecordCheck validates fixed-width records. It reads the input only the first time, for its checksum.
func formatRecordCheck(formatFlags string) string {
	const template = `sum="$IN%[1]s.sum"
		test -s "$sum" || { teravalidate %[1]s $IN 2>&1 || test $? = 1; } | awk '/^Checksum:/ {print $2}' >"$sum"
		test -s "$sum"
		teravalidate %[1]s --checksum "$(cat "$sum")" out`
	return fmt.Sprintf(template, formatFlags)
}

// formatLineCheck requires the output to be a permutation of the input's lines.
// Concurrently, it pipes the output into orderCheck.
func formatLineCheck(orderCheck string) string {
	const template = `{ %[1]s; } | %[2]s & order_check=$!
		test -s $IN.lines || bench helper sum-lines <$IN >$IN.lines
		{ %[1]s; } | bench helper sum-lines | cmp - $IN.lines
		wait $order_check`
	return fmt.Sprintf(template, printOutput, orderCheck)
}

// printLineChecksum prints the number of lines in r, and a checksum that does not depend on their order.
func printLineChecksum(w io.Writer, r io.Reader) error {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 1<<20), math.MaxInt)
	var lineCount, sum uint64
	for scanner.Scan() {
		lineCount++
		sum += xxh3.Hash(scanner.Bytes())
	}
	_, err := fmt.Fprintln(w, lineCount, sum)
	return errors.Join(scanner.Err(), err)
}

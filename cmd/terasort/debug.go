package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/terasort/terasort/internal/collation"
	"github.com/terasort/terasort/sortengine/record"
)

// A keyPrinter writes each record with the parsed bytes of its keys underlined.
type keyPrinter struct {
	format           record.Lines
	breaksTiesByLine bool
	// imitatesGNU selects the output of GNU sort, which has no labels.
	imitatesGNU bool
	out         *bufio.Writer
	pending     []byte
}

func (p *keyPrinter) Write(data []byte) (int, error) {
	p.pending = append(p.pending, data...)
	return len(data), p.printRecords(p.format.Cut(p.pending))
}

// Close prints a last record that could have had further lines.
func (p *keyPrinter) Close() error { return p.printRecords(len(p.pending)) }

// printRecords prints and removes the first size bytes of p.pending.
func (p *keyPrinter) printRecords(size int) error {
	records := p.pending[:size]
	p.pending = p.pending[size:]
	terminator := []byte(p.format.Layout().Terminator)
	hasTies := len(p.format.Keys) > 0 || p.imitatesGNU && p.format.Ordering&^record.Reverse != 0
	for len(records) > 0 {
		n := cmp.Or(p.format.Next(records), len(records))
		line, otherLines, _ := bytes.Cut(records[:n], terminator)
		records = records[n:]
		fmt.Fprintf(p.out, "%s\n", bytes.ReplaceAll(line, []byte("\t"), []byte(">")))
		for i, keyRange := range p.format.ParsedSpans(line) {
			p.underlineKey(line, keyRange, fmt.Sprint("key ", i+1))
		}
		if p.breaksTiesByLine && hasTies {
			p.underlineKey(line, [2]int{0, len(line)}, "whole line, for ties")
		}
		_, _ = p.out.Write(otherLines) // Flush returns the error
	}
	return p.out.Flush()
}

func (p *keyPrinter) underlineKey(line []byte, keyRange [2]int, label string) {
	isUTF8 := !p.imitatesGNU || collation.IsUTF8(getLocaleName("LC_CTYPE"))
	indent := strings.Repeat(" ", measureWidth(line[:keyRange[0]], isUTF8))
	underline := strings.Repeat("_", measureWidth(line[keyRange[0]:keyRange[1]], isUTF8))
	switch {
	case underline == "" && p.imitatesGNU:
		underline = "^ no match for key"
	case underline == "":
		underline = "^ " + label + " is empty"
	case !p.imitatesGNU:
		underline += " " + label
	}
	fmt.Fprintf(p.out, "%s%s\n", indent, underline)
}

// measureWidth returns the number of terminal columns of text, in which a tab has one.
func measureWidth(text []byte, isUTF8 bool) (columnCount int) {
	for len(text) > 0 {
		r := rune(text[0])
		size := 1
		if r >= utf8.RuneSelf && isUTF8 {
			r, size = utf8.DecodeRune(text)
		} else if r >= utf8.RuneSelf {
			r = utf8.RuneError
		}
		text = text[size:]
		switch kind := width.LookupRune(r).Kind(); {
		case r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			columnCount += 2
		default:
			columnCount++
		}
	}
	return columnCount
}

//go:build linux

package main

import (
	"cmp"
	"fmt"
	"html"
	"path"
	"slices"
	"strings"
)

const (
	chartHeader = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" ` +
		`font-family="sans-serif" font-size="14">
<rect width="100%%" height="100%%" fill="white"/>
<text x="12" y="24" font-weight="bold">Seconds to sort %s records, output synced</text>
`
	chartBar = `<text x="%d" y="%d" text-anchor="end">%s</text>` +
		`<rect x="%d" y="%d" width="%.1f" height="20" fill="%s"/><text x="%.1f" y="%[2]d">%.1[9]f</text>` + "\n"
)

// selectHeadline returns the largest headline case among those with the most implementations.
func selectHeadline(results []result) (_ result, found bool) {
	headlines := slices.DeleteFunc(slices.Clone(results), func(r result) bool {
		return !strings.HasPrefix(r.Name, "headline/") || len(r.Rows) == 0
	})
	if len(headlines) == 0 {
		return result{}, false
	}
	return slices.MaxFunc(headlines, func(a, b result) int {
		return cmp.Or(cmp.Compare(len(a.Rows), len(b.Rows)), cmp.Compare(a.Rows[0].InputSize, b.Rows[0].InputSize))
	}), true
}

// drawChart returns an SVG bar chart of the wall times of a headline case.
func drawChart(headline result) []byte {
	const width, leftMargin, rightMargin, topMargin, rowHeight = 680, 130, 70, 44, 30
	rows := slices.SortedFunc(slices.Values(headline.Rows), func(a, b row) int { return cmp.Compare(a.Wall, b.Wall) })
	title := fmt.Sprintf("%g GB of %s", float64(rows[0].InputSize)/1e9, path.Base(headline.Name))
	svg := fmt.Appendf(nil, chartHeader, width, topMargin+rowHeight*len(rows)+6, html.EscapeString(title))
	for i, row := range rows {
		y := topMargin + i*rowHeight
		barWidth := row.Wall / rows[len(rows)-1].Wall * (width - leftMargin - rightMargin)
		color := cmp.Or(map[string]string{terasortName: "#0a7ea4", ioBaselineName: "#d0d5da"}[row.Name], "#8a939c")
		svg = fmt.Appendf(svg, chartBar, leftMargin-8, y+15, html.EscapeString(row.Name),
			leftMargin, y, barWidth, color, leftMargin+barWidth+6, row.Wall)
	}
	return append(svg, "</svg>\n"...)
}

package report

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's measures, in pixels.
const (
	width, left, right = 960, 440, 70
	top, line, bottom  = 64, 26, 16
)

// Chart returns an SVG image of how many times better than Hadoop each figure is,
// on a logarithmic scale.
func Chart(rows []Row) string {
	var figures []Figure
	least, most := 0.0, 1.0 // powers of ten
	for _, row := range rows {
		for _, f := range row.Figures {
			if f.Peer == Hadoop && f.Ratio != 0 {
				figures = append(figures, f)
				power := math.Log10(f.advantage(f.ratio()))
				least, most = min(least, math.Floor(power)), max(most, math.Ceil(power), math.Ceil(math.Log10(f.advantage(f.Ratio))))
			}
		}
	}
	x := func(times float64) float64 {
		return left + (math.Log10(times)-least)/(most-least)*(width-left-right)
	}
	height := top + line*len(figures) + bottom

	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#1f2328">`, width, height)
	draw(`<rect width="%d" height="%d" fill="#fff"/>`, width, height)
	draw(`<text x="16" y="26" font-size="16" font-weight="bold">How many times better than Hadoop</text>`)
	draw(`<text x="%d" y="26" text-anchor="end" fill="#59636e">A black mark is the target. An orange bar missed one.</text>`, width-16)
	for power := least; power <= most; power++ {
		at := x(math.Pow(10, power))
		draw(`<path d="M%.1f %dV%d" stroke="#d1d9e0"/>`, at, top-4, height-bottom)
		draw(`<text x="%.1f" y="%d" text-anchor="middle" fill="#59636e">%s×</text>`, at, top-10, number(math.Pow(10, power)))
	}
	for i, f := range figures {
		y, times, colour := top+line*i, f.advantage(f.ratio()), "#2f81c7"
		if !f.met() {
			colour = "#e08a1e"
		}
		even, reached, target := x(1), x(times), x(f.advantage(f.Ratio))
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+17, html.EscapeString(strings.ReplaceAll(f.Name, "`", "")))
		draw(`<rect x="%.1f" y="%d" width="%.1f" height="16" fill="%s"/>`, min(even, reached), y+5, math.Abs(reached-even), colour)
		draw(`<path d="M%.1f %dv22" stroke="#1f2328" stroke-width="2"/>`, target, y+2)
		draw(`<text x="%.1f" y="%d">%s×</text>`, max(even, reached, target)+6, y+17, number(times))
	}
	draw(`</svg>`)
	return svg.String()
}

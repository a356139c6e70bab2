package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/sim/replay"
)

const (
	maxBands = replay.MaxAppCurves // the page has this many colours; the rest are drawn as one band
	columns  = 400                 // each is the mean over its time
	rows     = 1000
	maxTicks = 8
)

// bands returns a result's curves by name.
type bands func(*replay.Result) map[string]replay.Curve

func queueBands(result *replay.Result) map[string]replay.Curve {
	curves := map[string]replay.Curve{}
	for _, q := range result.Queues {
		curves[q.Path] = q.Memory
	}
	return curves
}

func appBands(result *replay.Result) map[string]replay.Curve {
	curves := map[string]replay.Curve{}
	for _, a := range result.Apps {
		curves[unusedName(curves, a.Name)] = a.Memory
	}
	return curves
}

func unusedName(taken map[string]replay.Curve, name string) string {
	for n, next := 2, name; ; n++ {
		if _, used := taken[next]; !used {
			return next
		}
		next = fmt.Sprintf("%s (%d)", name, n)
	}
}

// span returns the time that the charts cover: the longest result's, so that all have the same axes.
func (r *Report) span() time.Duration {
	span := time.Second
	for _, result := range r.Results {
		span = max(span, time.Duration(result.End))
	}
	return span
}

// busiest returns the names of the bands in all results, by how much memory they used.
func (r *Report) busiest(of bands) []string {
	used, span := map[string]float64{}, r.span()
	for _, result := range r.Results {
		for name, curve := range of(result) {
			used[name] += curve.MeanMB(0, span)
		}
	}
	return slices.SortedFunc(maps.Keys(used), func(a, b string) int { return cmp.Or(cmp.Compare(used[b], used[a]), cmp.Compare(a, b)) })
}

// charts draws a stacked chart for each result. A name has one colour in all of them.
func (p *page) charts(title string, of bands) {
	names := p.busiest(of)
	if len(names) == 0 {
		return
	}
	drawn, rest := names[:min(len(names), maxBands)], names[min(len(names), maxBands):]
	others := plural(len(rest), "other")
	// Start where the last legend stopped, so that a colour seldom means two things.
	first := p.colours
	p.colours += len(drawn)
	colour := func(i int) int { return (first + i) % maxBands }
	p.printf("<section><h2>%s</h2>\n<ul class=legend>", title)
	for i, name := range drawn {
		p.printf("<li><i class=c%d></i>%s", colour(i), name)
	}
	if len(rest) > 0 {
		p.printf("<li><i class=c%d></i>%s", maxBands, others)
	}
	p.printf("</ul>\n")
	for _, result := range p.Results {
		p.printf("<figure><figcaption><b>%s</b> ends at %s</figcaption>\n", result.Name, clock(result.End.Seconds()))
		p.printf(`<svg class=chart role=img aria-label="%s, under %s">`, title, result.Name)
		p.axes()
		p.printf(`<svg viewBox="0 0 %d %d" preserveAspectRatio=none>`, columns, rows)
		curves := of(result)
		var stack [columns]float64
		for i, name := range drawn {
			p.band(&stack, colour(i), name, curves, name)
		}
		p.band(&stack, maxBands, others, curves, rest...)
		p.printf("</svg></svg></figure>\n")
	}
	p.printf("</section>\n")
}

// axes are placed in percentages, so that their text keeps its size on any screen.
func (p *page) axes() {
	for quarter := range 5 {
		y := 100 - 25*quarter
		p.printf(`<line x2="100%%" y1="%d%%" y2="%d%%" />`, y, y)
		if quarter == 2 || quarter == 4 {
			p.printf(`<text x="-8" y="%d%%" dy=".35em" text-anchor=end>%s</text>`, y, memory(float64(p.MemoryMB)*float64(quarter)/4))
		}
	}
	span := p.span().Seconds()
	step := tickStep(span)
	for at := 0.0; at <= span; at += step {
		x := 100 * at / span
		p.printf(`<line x1="%.2f%%" x2="%.2f%%" y2="100%%" /><text x="%.2f%%" y="100%%" dy="1.5em" text-anchor=middle>%s</text>`, x, x, x, clock(at))
	}
}

// tickStep returns a round number of seconds that parts span into few enough steps.
func tickStep(span float64) float64 {
	for _, step := range []float64{1, 2, 5, 10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 2 * hour, 4 * hour, 6 * hour, 12 * hour} {
		if span/step <= maxTicks {
			return step
		}
	}
	return day * math.Ceil(span/day/maxTicks)
}

// band draws the sum of the named curves on top of stack, and raises stack by it.
func (p *page) band(stack *[columns]float64, colour int, title string, curves map[string]replay.Curve, names ...string) {
	floor, span := *stack, float64(p.span())
	edge := func(x int) time.Duration { return time.Duration(span * float64(x) / columns) }
	for _, name := range names {
		curve := curves[name]
		for x := range columns {
			stack[x] += curve.MeanMB(edge(x), edge(x+1))
		}
	}
	if floor == *stack {
		return
	}
	// The outline is in steps: along the top from the left, and back along the floor.
	p.printf(`<path class=c%d d="M0 %d`, colour, rows)
	last := rows
	step := func(x int, mb float64) {
		if y := rows - int(math.Round(rows*mb/float64(p.MemoryMB))); y != last {
			p.printf("H%dV%d", x, y)
			last = y
		}
	}
	for x := range columns {
		step(x, stack[x])
	}
	p.printf("H%d", columns)
	for x := columns; x > 0; x-- {
		step(x, floor[x-1])
	}
	p.printf(`H0Z"><title>%s</title></path>`, title)
}

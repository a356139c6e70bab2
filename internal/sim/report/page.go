package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html"

	"github.com/bobbin-cluster/bobbin/internal/sim/replay"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

//go:embed page.css
var style string

// page writes HTML without a template package, which would cost the binary
// megabytes. All that is not a constant goes through printf's arguments.
type page struct {
	*Report
	out     bytes.Buffer
	colours int // how many the charts have taken
}

// printf escapes its string arguments, for an element's text or a quoted attribute.
func (p *page) printf(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = html.EscapeString(text.Line(s))
		}
	}
	fmt.Fprintf(&p.out, format, args...)
}

// HTML returns the report as a page that needs no other file and no script.
func (r *Report) HTML() []byte {
	p := &page{Report: r}
	p.printf(`<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'">
<title>Simulation of %s</title>
`, r.Workload)
	p.out.WriteString("<style>\n" + style + "</style>\n")
	p.printf("<h1>Simulation of %s</h1>\n<p>%s</p>\n", r.Workload, r.headline())
	tables := r.tables(false)
	p.table(tables[0])
	p.printf("<div class=charts>\n")
	p.charts("Memory in use, by queue", queueBands)
	if r.Apps <= replay.MaxAppCurves {
		p.charts("Memory in use, by application", appBands)
	}
	p.printf("</div>\n")
	for _, t := range tables[1:] {
		p.table(t)
	}
	p.printf(`<p>A wait lasts from submission to the first task, and a run from there to the end.
Memory and vcores are the mean share of the cluster in use. Node/rack/off is where tasks that named a place ran.</p>
</html>
`)
	return p.out.Bytes()
}

func (p *page) table(t table) {
	p.printf("<h2>%s</h2>\n<div class=scroll><table>\n<tr>", t.title)
	for _, name := range t.header {
		p.printf("<th>%s", name)
	}
	for _, row := range t.rows {
		p.printf("\n<tr>")
		for _, cell := range row {
			if len(cell) > maxUnbrokenBytes {
				p.printf("<td class=long>%s", cell)
			} else {
				p.printf("<td>%s", cell)
			}
		}
	}
	p.printf("\n</table></div>\n")
	if t.omitted > 0 {
		p.printf("<p>And %d more, which --all and --json list.</p>\n", t.omitted)
	}
}

// maxUnbrokenBytes is the longest cell that is kept on one line.
const maxUnbrokenBytes = 40

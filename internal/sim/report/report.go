// Package report sets the results of replays side by side, for a terminal or as a web page.
package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/bobbin-cluster/bobbin/internal/sim/replay"
	"github.com/bobbin-cluster/bobbin/internal/sim/workload"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// Report is one workload under several configurations.
type Report struct {
	Workload string           `json:"workload"`
	Nodes    int              `json:"nodes"`
	Racks    int              `json:"racks"`
	MemoryMB int64            `json:"memoryMB"`
	VCores   int64            `json:"vcores"`
	Apps     int              `json:"applications"`
	Tasks    int              `json:"tasks"`
	Results  []*replay.Result `json:"configurations"`

	// Everything lifts the bounds on the rows of the text's tables.
	Everything bool `json:"-"`
}

// New returns the report of a workload's results, of which there is at least one.
func New(name string, w *workload.Workload, results []*replay.Result) *Report {
	r := &Report{Workload: name, Nodes: len(w.Nodes), Apps: len(w.Apps), Tasks: w.Tasks, Results: results}
	racks := map[string]bool{}
	for _, n := range w.Nodes {
		racks[n.Rack], r.MemoryMB, r.VCores = true, r.MemoryMB+n.Size.MemoryMB, r.VCores+n.Size.VCores
	}
	r.Racks = len(racks)
	return r
}

func (r *Report) headline() string {
	return fmt.Sprintf("%s with %s, on %s in %s with %s and %s.", plural(r.Apps, "application"), plural(r.Tasks, "task"),
		plural(r.Nodes, "node"), plural(r.Racks, "rack"), memory(float64(r.MemoryMB)), plural(int(r.VCores), "vcore"))
}

// WriteText writes the report's tables for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintln(&b, r.headline())
	for _, t := range r.tables(r.Everything) {
		fmt.Fprintf(&b, "\n%s\n", t.title)
		columns := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintf(columns, "  %s\n", strings.ToUpper(strings.Join(t.header, "\t")))
		for _, row := range t.rows {
			for i, cell := range row {
				row[i] = text.Line(cell)
			}
			fmt.Fprintf(columns, "  %s\n", strings.TrimRight(strings.Join(row, "\t"), "\t"))
		}
		if err := columns.Flush(); err != nil {
			return err
		}
		if t.omitted > 0 {
			fmt.Fprintf(&b, "  and %d more, which --all lists\n", t.omitted)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

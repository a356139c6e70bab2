// Package report keeps the results of `make bench`, and shows them as a table and a chart.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Hadoop is the peer that the chart shows.
const Hadoop = "Hadoop"

// Figure is one thing that was measured, with a value for each run.
type Figure struct {
	Name, Unit string
	More       bool `json:",omitempty"` // more is better
	Ours       []float64
	Peer       string    `json:",omitempty"`
	Theirs     []float64 `json:",omitempty"`

	// The targets, of which zero is none: for our median over the peer's, and for our median itself.
	Ratio float64 `json:",omitempty"`
	Limit float64 `json:",omitempty"`
}

// Row is the figures of one part of the benchmark, which can be run alone.
type Row struct {
	Name    string
	Setting string // the machine and the versions
	// Stolen is the fraction of the cores' time that a virtual machine's host kept for others.
	Stolen  float64
	Figures []Figure
}

// Quantile returns the least value that a fraction q of the values do not exceed.
func Quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[max(int(math.Ceil(q*float64(len(values))))-1, 0)]
}

func median(values []float64) float64 { return Quantile(values, 0.5) }

func (f Figure) ratio() float64 { return median(f.Ours) / median(f.Theirs) }

// advantage returns how many times better than the peer a ratio is.
func (f Figure) advantage(ratio float64) float64 {
	if f.More {
		return ratio
	}
	return 1 / ratio
}

func (f Figure) met() bool {
	reaches := func(value, target float64) bool { return f.More && value >= target || !f.More && value <= target }
	return (f.Ratio == 0 || reaches(f.ratio(), f.Ratio)) && (f.Limit == 0 || reaches(median(f.Ours), f.Limit))
}

// Heading begins a Markdown table of [Figure.Line]s.
const Heading = "| Figure | Bobbin | Peer | Bobbin ÷ peer | Target | |\n|---|---|---|---|---|---|\n"

// Line returns the figure as a line of the table.
func (f Figure) Line() string {
	var peer, ratio, verdict string
	if f.Peer != "" {
		peer, ratio = f.Peer+": "+f.amount(median(f.Theirs)), number(f.ratio())
	}
	bound := "≤ "
	if f.More {
		bound = "≥ "
	}
	var targets []string
	if f.Ratio != 0 {
		targets = append(targets, "ratio "+bound+number(f.Ratio))
	}
	if f.Limit != 0 {
		targets = append(targets, bound+f.amount(f.Limit))
	}
	if len(targets) > 0 {
		if verdict = "met"; !f.met() {
			verdict = "**missed**"
		}
	}
	return "| " + strings.Join([]string{f.Name, f.amount(median(f.Ours)), peer, ratio, strings.Join(targets, ", "), verdict}, " | ") + " |\n"
}

func (f Figure) amount(value float64) string { return strings.TrimSpace(number(value) + " " + f.Unit) }

// number keeps three significant digits, which is more than two runs agree on.
func number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	for i := len(text) - 3; rounded >= 1000 && i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Table returns every figure, and where they were measured, as Markdown.
func Table(rows []Row) string {
	table, settings := Heading, []string{}
	names := map[string][]string{}
	for _, row := range rows {
		for _, f := range row.Figures {
			table += f.Line()
		}
		if names[row.Setting] == nil {
			settings = append(settings, row.Setting)
		}
		names[row.Setting] = append(names[row.Setting], row.Name)
	}
	for _, setting := range settings {
		which := ""
		if len(settings) > 1 {
			which = " (" + strings.Join(names[setting], ", ") + ")"
		}
		table += fmt.Sprintf("\nMeasured on %s%s.\n", setting, which)
	}
	for _, row := range rows {
		if row.Stolen > 0.05 {
			table += fmt.Sprintf("The row `%s` is rough: the host took %.0f%% of the cores' time meanwhile.\n", row.Name, 100*row.Stolen)
		}
	}
	return table
}

// Save replaces the row's file in a folder.
func (r Row) Save(dir string) error {
	text, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, r.Name+".json"), append(text, '\n'), 0o644)
}

// Load returns those of the named rows that a folder holds.
func Load(dir string, names []string) (rows []Row, err error) {
	for _, name := range names {
		var row Row
		text, err := os.ReadFile(filepath.Join(dir, name+".json"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			err = json.Unmarshal(text, &row)
		}
		if err != nil {
			return nil, fmt.Errorf("the results of %s: %w", name, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Publish writes the chart into the docs' folder, and the table between the marks of its page.
func Publish(docs string, rows []Row) error {
	const begin, end = "<!-- `make bench` writes from here -->\n", "<!-- to here -->\n"
	page := filepath.Join(docs, "performance.md")
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s has no place for the table: give it the lines %q and %q", page, begin, end)
	}
	const chart = "images/performance.svg"
	results := "\n![How many times better than Hadoop each figure is](" + chart + ")\n\n" + Table(rows) + "\n"
	return errors.Join(
		os.WriteFile(filepath.Join(docs, chart), []byte(Chart(rows)), 0o644),
		os.WriteFile(page, []byte(before+begin+results+end+after), 0o644))
}

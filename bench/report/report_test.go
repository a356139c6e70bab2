package report_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/bench/report"
)

var figures = []report.Figure{
	{Name: "Rate", More: true, Ours: []float64{1, 123456, 900000}, Peer: report.Hadoop, Theirs: []float64{10000}, Ratio: 10},
	{Name: "Time of `a` & b", Unit: "s", Ours: []float64{0.5}, Peer: report.Hadoop, Theirs: []float64{0.25}, Ratio: 0.1},
	{Name: "Memory", Unit: "MB", Ours: []float64{31}, Peer: "Other", Theirs: []float64{620}, Ratio: 0.1, Limit: 30},
	{Name: "Alone", Unit: "µs", Ours: []float64{999.9}},
}

func TestLines(t *testing.T) {
	for i, want := range []string{
		"| Rate | 123,000 | Hadoop: 10,000 | 12.3 | ratio ≥ 10 | met |\n",
		"| Time of `a` & b | 0.5 s | Hadoop: 0.25 s | 2 | ratio ≤ 0.1 | **missed** |\n",
		"| Memory | 31 MB | Other: 620 MB | 0.05 | ratio ≤ 0.1, ≤ 30 MB | **missed** |\n",
		"| Alone | 1,000 µs |  |  |  |  |\n",
	} {
		if got := figures[i].Line(); got != want {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestPublishReplacesOnlyTheResults(t *testing.T) {
	docs := t.TempDir()
	page := filepath.Join(docs, "performance.md")
	must(t, os.Mkdir(filepath.Join(docs, "images"), 0o755))
	must(t, os.WriteFile(page, []byte("before\n<!-- `make bench` writes from here -->\nstale\n<!-- to here -->\nafter\n"), 0o644))
	must(t, report.Row{Name: "one", Setting: "a machine", Stolen: 0.2, Figures: figures}.Save(docs))
	rows, err := report.Load(docs, []string{"never-run", "one"})
	must(t, err)
	must(t, report.Publish(docs, rows))

	written, err := os.ReadFile(page)
	must(t, err)
	if text := string(written); !strings.HasPrefix(text, "before\n") || !strings.HasSuffix(text, "after\n") || strings.Contains(text, "stale") ||
		!strings.Contains(text, figures[0].Line()) || !strings.Contains(text, "Measured on a machine.\nThe row `one` is rough: the host took 20% ") {
		t.Errorf("the page is:\n%s", text)
	}
	image, err := os.ReadFile(filepath.Join(docs, "images", "performance.svg"))
	must(t, err)
	var chart struct {
		Texts []string `xml:"text"`
	}
	must(t, xml.Unmarshal(image, &chart))
	if want := []string{"0.1×", "1×", "10×", "100×", "Rate", "12.3×", "Time of a & b", "0.5×"}; !slices.Equal(chart.Texts[2:], want) {
		t.Errorf("want the labels %q, got %q", want, chart.Texts[2:])
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

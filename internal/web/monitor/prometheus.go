// Package monitor is how a daemon is watched: Prometheus metrics, Hadoop's JMX
// beans, and probes of health. Everything is gathered when it is asked for.
//
// Prometheus's own library is not linked in, since its initialisation would slow
// every start of this binary, tasks included. The tests read our text with its parser.
package monitor

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/latency"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Scrape gathers one answer in Prometheus's text format.
type Scrape struct{ families []*Family }

// Family is the series of one metric.
type Family struct {
	name   string
	labels []string
	text   []byte
}

// metrics serves what gather finds, and the metrics of the process.
func metrics(gather func(*Scrape)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var s Scrape
		gather(&s)
		s.process()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		for _, f := range s.families {
			_, _ = w.Write(f.text) // an error means that the client has gone
		}
	})
}

func (s *Scrape) family(kind, name, help string, labels ...string) *Family {
	f := &Family{name, labels, fmt.Appendf(nil, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)}
	s.families = append(s.families, f)
	return f
}

// Gauge begins a metric that goes up and down.
func (s *Scrape) Gauge(name, help string, labels ...string) *Family {
	return s.family("gauge", name, help, labels...)
}

// Counter begins a metric that only grows.
func (s *Scrape) Counter(name, help string, labels ...string) *Family {
	return s.family("counter", name, help, labels...)
}

// Histogram adds a metric of durations.
func (s *Scrape) Histogram(name, help string, h latency.Summary) {
	f := s.family("histogram", name, help, "le")
	for _, bound := range slices.Sorted(maps.Keys(h.AtMost)) {
		f.add("_bucket", float64(h.AtMost[bound]), strconv.FormatFloat(bound, 'g', -1, 64))
	}
	f.add("_bucket", float64(h.Count), "+Inf")
	f.add("_sum", h.Sum)
	f.add("_count", float64(h.Count))
}

// Set adds a series, given a value for each label.
func (f *Family) Set(value float64, labels ...string) { f.add("", value, labels...) }

// SetIf adds a series that is 1 or 0.
func (f *Family) SetIf(holds bool, labels ...string) {
	if holds {
		f.Set(1, labels...)
	} else {
		f.Set(0, labels...)
	}
}

// SetEach adds a series for each resource, whose name is the last label.
func (f *Family) SetEach(types resource.Types, v resource.Vector, labels ...string) {
	f.Set(float64(v[resource.Memory])*(1<<20), append(labels, "memory_bytes")...)
	for i := resource.VCores; i < types.Len(); i++ {
		f.Set(float64(v[i]), append(labels, types.At(i).Name)...)
	}
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (f *Family) add(suffix string, value float64, labels ...string) {
	f.text = append(append(f.text, f.name...), suffix...)
	separator := '{'
	for i, label := range labels {
		f.text = fmt.Appendf(f.text, `%c%s="%s"`, separator, f.labels[i], escaper.Replace(strings.ToValidUTF8(label, "\ufffd")))
		separator = ','
	}
	if len(labels) > 0 {
		f.text = append(f.text, '}')
	}
	f.text = append(strconv.AppendFloat(append(f.text, ' '), value, 'f', -1, 64), '\n')
}

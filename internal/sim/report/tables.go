package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/sim/replay"
)

// How many rows each configuration gets in a table, unless all are asked for.
const (
	maxQueueRows = 20
	maxAppRows   = 20
	maxOtherRows = 6
)

const none = "-"

// table is the part of a report that the terminal and the page have in common.
type table struct {
	title   string
	header  []string
	rows    [][]string
	omitted int
}

// tables returns those that have anything in them.
func (r *Report) tables(everything bool) []table {
	limit := func(n int) int {
		if everything {
			return math.MaxInt
		}
		return n
	}
	tables := []table{r.overall(), r.queues(limit(maxQueueRows))}
	if r.Apps <= limit(maxAppRows) {
		tables = append(tables, r.apps())
	}
	tables = append(tables, r.waits(limit(maxOtherRows)), r.unfinished(limit(maxOtherRows)))
	return slices.DeleteFunc(tables, func(t table) bool { return len(t.rows) == 0 })
}

// head returns the first n items, and counts the rest as omitted from t.
func head[T any](t *table, items []T, n int) []T {
	n = min(n, len(items))
	t.omitted += len(items) - n
	return items[:n]
}

func summaryHeader(first ...string) []string {
	return append(first, "Finished", "Mean wait", "P95 wait", "Mean run", "Memory", "Vcores", "Node/rack/off", "Preempted")
}

func summaryCells(s *replay.Summary, first ...string) []string {
	run := none
	if s.Finished > 0 {
		run = clock(s.Run.Mean.Seconds())
	}
	return append(first, fmt.Sprintf("%d of %d", s.Finished, s.Apps), clock(s.Wait.Mean.Seconds()), clock(s.Wait.P95.Seconds()), run,
		percent(s.Utilisation["memory-mb"]), percent(s.Utilisation["vcores"]), locality(s.Locality), preempted(&s.Tally))
}

func locality(l replay.Locality) string {
	all := float64(l.Node+l.Rack+l.OffSwitch) / 100
	if all == 0 {
		return none
	}
	return fmt.Sprintf("%.0f/%.0f/%.0f%%", float64(l.Node)/all, float64(l.Rack)/all, float64(l.OffSwitch)/all)
}

func preempted(t *replay.Tally) string {
	if t.Lost == 0 {
		return strconv.Itoa(t.Preemptions)
	}
	return fmt.Sprintf("%d (%s lost)", t.Preemptions, clock(t.Lost))
}

func (r *Report) overall() table {
	t := table{title: "Overall", header: summaryHeader("Config", "Ends at")}
	for _, result := range r.Results {
		t.rows = append(t.rows, summaryCells(&result.Total, result.Name, clock(result.End.Seconds())))
	}
	return t
}

// queues lists the busiest first, and puts one queue's rows together.
func (r *Report) queues(limit int) table {
	t := table{title: "Queues", header: summaryHeader("Queue", "Config")}
	rank := map[string]int{}
	for i, path := range head(&t, r.busiest(queueBands), limit) {
		rank[path] = i + 1
	}
	for _, result := range r.Results {
		for _, q := range result.Queues {
			if rank[q.Path] > 0 {
				t.rows = append(t.rows, summaryCells(&q.Summary, q.Path, result.Name))
			}
		}
	}
	slices.SortStableFunc(t.rows, func(a, b []string) int { return rank[a[0]] - rank[b[0]] })
	return t
}

func (r *Report) apps() table {
	t := table{title: "Applications", header: []string{
		"Application", "Config", "Queue", "Submitted", "Wait", "Run", "Ends at", "Outcome", "Node/rack/off", "Preempted",
	}}
	for i := range r.Apps {
		for _, result := range r.Results {
			a := &result.Apps[i]
			t.rows = append(t.rows, []string{
				a.Name, result.Name, cmp.Or(a.Queue, none), clock(a.Submitted.Seconds()), clock(a.Wait().Seconds()),
				clock(a.Run().Seconds()), clock(a.Ended.Seconds()), string(a.Outcome), locality(a.Locality), preempted(&a.Tally),
			})
		}
	}
	return t
}

func (r *Report) waits(limit int) table {
	t := table{title: "What requests waited on", header: []string{"Config", "Time", "Share", "Limit", "Queue", "Setting"}}
	for _, result := range r.Results {
		var all float64
		for _, w := range result.Total.Waits {
			all += w.Seconds
		}
		for _, w := range head(&t, result.Total.Waits, limit) {
			t.rows = append(t.rows, []string{result.Name, clock(w.Seconds), percent(w.Seconds / max(all, 0.001)), w.Limit, w.Queue, cmp.Or(w.Key, none)})
		}
	}
	return t
}

// unfinished gives each reason once, with the first application that it ended.
func (r *Report) unfinished(limit int) table {
	t := table{title: "Not finished", header: []string{"Config", "Application", "Outcome", "Reason"}}
	for _, result := range r.Results {
		var firsts []*replay.App
		alike := map[string]int{}
		for i := range result.Apps {
			if a := &result.Apps[i]; a.Outcome != replay.Finished {
				if alike[a.Reason]++; alike[a.Reason] == 1 {
					firsts = append(firsts, a)
				}
			}
		}
		for _, a := range head(&t, firsts, limit) {
			name := a.Name
			if n := alike[a.Reason]; n > 1 {
				name += " and " + plural(n-1, "other")
			}
			t.rows = append(t.rows, []string{result.Name, name, string(a.Outcome), a.Reason})
		}
	}
	return t
}

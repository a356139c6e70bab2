package replay

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// result closes the books.
func (r *replay) result(policy scheduler.Policy) *Result {
	// If nothing was running or due, the time since the last progress was only
	// spent to be sure of that.
	end := r.progressAt
	if r.timers > 0 {
		end = r.now()
	}
	for _, m := range r.queues {
		end = max(end, m.last())
	}
	result := &Result{Policy: policy.String(), End: Time(end), Queues: []Queue{}, Apps: make([]App, len(r.apps))}
	var all []*App
	byQueue := map[string][]*App{}
	for i, a := range r.apps {
		result.Apps[i] = a.close(end)
		all, byQueue[a.report.Queue] = append(all, &result.Apps[i]), append(byQueue[a.report.Queue], &result.Apps[i])
	}
	var total meter
	for _, path := range slices.Sorted(maps.Keys(r.queues)) {
		m := r.queues[path]
		m.add(end, resource.Vector{})
		result.Queues = append(result.Queues, Queue{path, r.summarize(byQueue[path], m, end), m.memory})
		for i, amount := range m.seconds {
			total.seconds[i] += amount
		}
	}
	result.Total = r.summarize(all, &total, end)
	return result
}

func (a *app) close(end time.Duration) App {
	report := &a.report
	report.Name, report.User, report.Submitted = a.spec.Name, a.spec.User, Time(a.spec.Submit)
	if !a.ended() {
		report.Outcome, report.Ended = Stuck, max(Time(end), report.Submitted)
		report.Reason = cmp.Or(a.why().Short(), "It had not ended when the simulation reached its limit.")
		if a.inLine != nil {
			a.blame(Time(end))
		}
		a.own.add(end, resource.Vector{})
	}
	report.Memory, report.Waits = a.own.memory, longestFirst(report.Waits)
	return *report
}

func (r *replay) summarize(apps []*App, used *meter, end time.Duration) Summary {
	s := Summary{Apps: len(apps), Utilisation: map[string]float64{}}
	var waits, runs []Time
	causes := map[Cause]float64{}
	for _, a := range apps {
		if a.Outcome != Refused {
			waits = append(waits, a.Wait())
		}
		if a.Outcome == Finished {
			runs = append(runs, a.Run())
		}
		s.Locality = Locality{s.Locality.Node + a.Locality.Node, s.Locality.Rack + a.Locality.Rack, s.Locality.OffSwitch + a.Locality.OffSwitch}
		s.Preemptions, s.Lost = s.Preemptions+a.Preemptions, s.Lost+a.Lost
		for _, w := range a.Waits {
			causes[w.Cause] += w.Seconds
		}
	}
	for cause, seconds := range causes {
		s.Waits = append(s.Waits, Wait{cause, seconds})
	}
	s.Finished, s.Wait, s.Run, s.Waits = len(runs), spread(waits), spread(runs), longestFirst(s.Waits)
	for i := range r.types.Len() {
		var fraction float64
		if offered := float64(r.capacity[i]) * end.Seconds(); offered > 0 {
			fraction = used.seconds[i] / offered
		}
		s.Utilisation[r.types.At(i).Name] = math.Round(fraction*1e6) / 1e6
	}
	return s
}

// longestFirst sorts waits, and rounds them to milliseconds. It never returns nil, which is null in JSON.
func longestFirst(waits []Wait) []Wait {
	sorted := make([]Wait, len(waits))
	for i, w := range waits {
		sorted[i] = Wait{w.Cause, math.Round(w.Seconds*1000) / 1000}
	}
	slices.SortFunc(sorted, func(v, w Wait) int {
		return cmp.Or(cmp.Compare(w.Seconds, v.Seconds), cmp.Compare(v.Limit, w.Limit), cmp.Compare(v.Queue, w.Queue), cmp.Compare(v.Key, w.Key))
	})
	return sorted
}

func spread(times []Time) Spread {
	if len(times) == 0 {
		return Spread{}
	}
	slices.Sort(times)
	var sum float64
	for _, t := range times {
		sum += float64(t)
	}
	percentile := func(p int) Time { return times[(len(times)*p+99)/100-1] }
	return Spread{Mean: Time(sum / float64(len(times))), Median: percentile(50), P95: percentile(95), Max: percentile(100)}
}

package replay

import (
	"container/list"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// maxSamples bounds how often a replay asks the scheduler again why an
// application waits. To ask about each after every event would take time in
// proportion to their product.
const maxSamples = 200_000

// waits puts waiting down to its causes. The lengths of waits are exact. Their
// causes are too, until a workload is so large that it must take them in turns.
type waits struct {
	fresh        []*app    // those that have just begun to wait
	line         list.List // of *app: all that wait, the longest unasked first
	credit, rate float64   // how many may be asked now, and how many more for each step of progress
}

// want changes how many containers a is waiting for.
func (a *app) want(n int) {
	switch a.wanted += n; {
	case a.wanted > 0 && a.inLine == nil:
		a.inLine, a.cause, a.causeAt = a.waits.line.PushBack(a), Cause{}, a.now()
		a.waits.fresh = append(a.waits.fresh, a)
	case a.wanted == 0 && a.inLine != nil:
		a.blame(Time(a.now()))
		a.waits.line.Remove(a.inLine)
		a.inLine = nil
	}
}

// sample finds causes, once the scheduler has decided all that it can.
func (w *waits) sample() {
	for _, a := range w.fresh {
		if a.inLine != nil {
			a.findCause()
		}
	}
	w.fresh = w.fresh[:0]
	cost := 1 + float64(w.line.Len())/256 // an answer takes longer when the line is long
	for n := w.line.Len(); n > 0 && w.credit >= cost; n, w.credit = n-1, w.credit-cost {
		a, _ := w.line.Front().Value.(*app)
		a.findCause()
		w.line.MoveToBack(a.inLine)
	}
}

func (a *app) findCause() {
	why := a.why()
	if cause := (Cause{Limit: why.Kind.String(), Queue: why.Queue, Key: why.Key}); why.Kind != scheduler.NotWaiting && cause != a.cause {
		a.blame(Time(a.now()))
		a.cause = cause
	}
}

// blame charges the wait up to a time to the cause that was found last.
func (a *app) blame(until Time) {
	if waited := until.Seconds() - a.causeAt.Seconds(); waited > 0 && a.cause != (Cause{}) {
		i := slices.IndexFunc(a.report.Waits, func(w Wait) bool { return w.Cause == a.cause })
		if i < 0 {
			i, a.report.Waits = len(a.report.Waits), append(a.report.Waits, Wait{Cause: a.cause})
		}
		a.report.Waits[i].Seconds += waited
	}
	a.causeAt = a.now()
}

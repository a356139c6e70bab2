package replay

import (
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// MaxAppCurves is how many applications a workload may have for each to get a Curve.
const MaxAppCurves = 8

// Result is what a replay measured. Its JSON is what `bobbin simulate --json` prints.
type Result struct {
	Name   string `json:"name"` // for the caller to give
	Policy string `json:"policy"`
	// End is when the last application ended, or all progress did.
	End    Time    `json:"endSeconds"`
	Total  Summary `json:"total"`
	Queues []Queue `json:"queues"` // the leaves that had applications, by path
	Apps   []App   `json:"applications"`
}

// Time is a length of time, or a time since the start. In JSON it is in seconds.
type Time time.Duration

// Seconds returns t in seconds.
func (t Time) Seconds() float64 { return time.Duration(t).Seconds() }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(time.Duration(t).Milliseconds())/1000, 'f', -1, 64), nil
}

// Outcome says how an application ended.
type Outcome string

// The outcomes.
const (
	Finished Outcome = "finished"
	Refused  Outcome = "refused" // at submission
	Failed   Outcome = "failed"  // it waited too long, or asked for what it may not have
	Killed   Outcome = "killed"  // at the end of its lifetime
	Stuck    Outcome = "stuck"   // it would never have ended
)

// App is what became of one application.
type App struct {
	Name      string  `json:"name"`
	User      string  `json:"user"`
	Queue     string  `json:"queue,omitempty"` // where it was placed
	Outcome   Outcome `json:"outcome"`
	Reason    string  `json:"reason,omitempty"`
	Submitted Time    `json:"submittedSeconds"`
	Started   *Time   `json:"startedSeconds"` // when its first task did, if any
	Ended     Time    `json:"endedSeconds"`
	Tally
	Memory Curve `json:"-"`
}

// Wait returns how long a waited for its first task, even if in vain.
func (a *App) Wait() Time { return a.Ended - a.Submitted - a.Run() }

// Run returns the time from the start of a's first task to its own end.
func (a *App) Run() Time {
	if a.Started == nil {
		return 0
	}
	return a.Ended - *a.Started
}

// Tally is the figures that add up over applications.
type Tally struct {
	Locality    Locality `json:"locality"`
	Preemptions int      `json:"preemptions"`
	Lost        float64  `json:"lostTaskSeconds"` // of tasks that had to run again
	Waits       []Wait   `json:"waitedOn"`        // the longest first
}

// Locality counts where the tasks that named hosts or racks were started.
type Locality struct {
	Node      int `json:"nodeLocal"`
	Rack      int `json:"rackLocal"`
	OffSwitch int `json:"offSwitch"`
}

func (l *Locality) count(level scheduler.Locality) {
	switch level {
	case scheduler.NodeLocal:
		l.Node++
	case scheduler.RackLocal:
		l.Rack++
	case scheduler.OffSwitch:
		l.OffSwitch++
	case scheduler.NoPreference:
	}
}

// Cause is what kept an application from a container.
type Cause struct {
	Limit string `json:"limit"` // a scheduler.ReasonKind
	Queue string `json:"queue"`
	Key   string `json:"key,omitempty"`
}

// Wait is how long applications had requests outstanding for one cause.
type Wait struct {
	Cause
	Seconds float64 `json:"seconds"`
}

// Queue sums up a leaf queue.
type Queue struct {
	Path string `json:"path"`
	Summary
	Memory Curve `json:"-"`
}

// Summary sums up some applications.
type Summary struct {
	Apps     int    `json:"applications"`
	Finished int    `json:"finished"`
	Wait     Spread `json:"waitSeconds"` // of those that were admitted
	Run      Spread `json:"runSeconds"`  // of those that finished
	// Utilisation is, for each resource, the fraction of the whole cluster
	// that they held between the start and Result.End.
	Utilisation map[string]float64 `json:"utilisation"`
	Tally
}

// Spread describes some lengths of time.
type Spread struct {
	Mean   Time `json:"mean"`
	Median Time `json:"median"`
	P95    Time `json:"p95"`
	Max    Time `json:"max"`
}

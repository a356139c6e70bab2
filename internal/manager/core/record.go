package core

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// Record is all that is stored of an application. Its live containers are not: a
// restarted manager learns them from the nodes.
type Record struct {
	// Submission is as admitted, with its queue, priority and limits resolved.
	// Once there is a verdict its launch is dropped, credentials and all, but for the ACLs.
	Submission protocol.Submission
	User       scheduler.User
	Submitted  time.Time
	Launched   time.Time
	Expires    time.Time

	Attempts []protocol.AttemptReport // the latest few, oldest first; never empty
	Failures []time.Time              // of the attempts that count toward the limit
	Verdict  Verdict
	Usage    Usage
	Account  protocol.Account
	Nodes    []id.Node // that may hold its logs, in order
}

// Verdict is how an application ended. It is zero until then, and never changes after.
type Verdict struct {
	State       protocol.AppState
	Outcome     protocol.Outcome
	Diagnostics string
	Finished    time.Time
}

// Usage is what an application has held so far.
type Usage struct {
	Millis           resource.Vector // each resource times the milliseconds it was held
	Counted          time.Time       // up to when the stored Millis counts; zero in a record that was never stored
	PreemptedMillis  resource.Vector
	Preempted        resource.Vector
	PreemptedTasks   int32
	PreemptedMasters int32
}

// Report describes an application that has ended.
func (r *Record) Report() protocol.AppReport {
	s := &r.Submission
	report := protocol.AppReport{
		ID: s.ID, User: r.User.Name, Name: s.Name, Type: s.Type, Queue: s.Queue, Tags: s.Tags,
		Priority: *s.Priority, Label: s.Label, Unmanaged: s.Unmanaged,

		State: r.Verdict.State, Outcome: r.Verdict.Outcome, Diagnostics: r.Verdict.Diagnostics, Progress: 1,
		Submitted: r.Submitted, Launched: r.Launched, Finished: r.Verdict.Finished, Expires: r.Expires,

		Attempt: r.Attempts[len(r.Attempts)-1],
		Usage: protocol.AppUsage{
			Seconds:          seconds(r.Usage.Millis),
			PreemptedSeconds: seconds(r.Usage.PreemptedMillis),
			Preempted:        r.Usage.Preempted,
			PreemptedTasks:   r.Usage.PreemptedTasks,
			PreemptedMasters: r.Usage.PreemptedMasters,
		},
	}
	if len(s.MasterAsks) > 0 {
		report.MasterLabel = s.MasterAsks[0].Label
	}
	return report
}

// FinishedBy reports whether the application's verdict is that attempt's own.
func (r *Record) FinishedBy(attempt id.Attempt) bool {
	return r.Verdict.State == protocol.AppFinished && r.Attempts[len(r.Attempts)-1].ID == attempt
}

func seconds(millis resource.Vector) resource.Vector {
	for i := range millis {
		millis[i] /= 1000
	}
	return millis
}

// NodeRecord is all that is stored of a node: enough for a restarted manager to
// wait for it, and to tell the masters if it never comes.
type NodeRecord struct {
	ID    id.Node
	State protocol.NodeState // running, or how it has gone
}

// Stored is what a manager starts from.
type Stored struct {
	Apps   []Record // not yet retired, in the order of their ids
	Nodes  []NodeRecord
	Labels Labels
	Roster Roster
}

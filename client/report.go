package client

import (
	"context"
	"iter"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// State is where an application stands, by YARN's name for it.
type State string

// The states, in the order in which they come.
const (
	StateNew       State = "NEW"
	StateNewSaving State = "NEW_SAVING"
	StateSubmitted State = "SUBMITTED"
	StateAccepted  State = "ACCEPTED" // it waits for its master
	StateRunning   State = "RUNNING"  // its master has registered
	StateFinished  State = "FINISHED" // its master gave an outcome, good or bad
	StateFailed    State = "FAILED"   // it ended without its master's word
	StateKilled    State = "KILLED"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s == StateFinished || s == StateFailed || s == StateKilled }

// Outcome is an application's final status.
type Outcome string

// The outcomes.
const (
	Undefined Outcome = "UNDEFINED" // it has not ended
	Succeeded Outcome = "SUCCEEDED"
	Failed    Outcome = "FAILED"
	Killed    Outcome = "KILLED"
)

// Report describes an application.
type Report struct {
	ID       AppID
	Name     string
	Type     string
	User     string
	Queue    string
	Tags     []string
	Priority int // after the cluster's ceiling

	State       State
	Outcome     Outcome
	Progress    float32 // from 0 to 1
	Diagnostics string  // why it waits, or why it ended
	Submitted   time.Time
	Finished    time.Time // zero until it ends

	// Master is the latest master's container, once it has one. It is left out
	// by [Client.List], and by Hadoop's manager.
	Master Container
	// Host and Port are what the master registered with. TrackingURL leads to
	// its pages through the manager's proxy, if it has any.
	Host        string
	Port        int
	TrackingURL string
}

func reportOf(r protocol.AppReport) Report {
	report := Report{
		ID: AppID(r.ID.String()), Name: r.Name, Type: r.Type, User: r.User, Queue: r.Queue, Tags: r.Tags, Priority: int(r.Priority),
		State: State(r.State.String()), Outcome: Outcome(r.Outcome.String()), Progress: r.Progress, Diagnostics: r.Diagnostics,
		Submitted: r.Submitted, Finished: r.Finished,
		Host: r.Attempt.Endpoint.Host, Port: int(r.Attempt.Endpoint.Port), TrackingURL: r.Attempt.Endpoint.TrackingURL,
	}
	if r.Attempt.Master != (id.Container{}) {
		report.Master = Container{ID: ContainerID(r.Attempt.Master.String()), Node: r.Attempt.Node.String()}
	}
	return report
}

// Report returns how an application stands now.
func (c *Client) Report(ctx context.Context, app AppID) (Report, error) {
	parsed, err := id.ParseApp(string(app))
	if err != nil {
		return Report{}, err
	}
	report, err := c.cluster.Report(ctx, parsed)
	if err != nil {
		return Report{}, err
	}
	return reportOf(report), nil
}

// Watch yields an application's report now, as soon as its state or master
// changes, and about every second in between. It stops after the report of the
// application's end, or after an error.
func (c *Client) Watch(ctx context.Context, app AppID) iter.Seq2[Report, error] {
	return func(yield func(Report, error) bool) {
		parsed, err := id.ParseApp(string(app))
		seen, wait := protocol.AppReport{ID: parsed}, time.Duration(0)
		for ; err == nil; wait = time.Second {
			if seen, err = c.cluster.Await(ctx, seen, wait); err == nil && (!yield(reportOf(seen), nil) || seen.State.Ended()) {
				return
			}
		}
		yield(Report{}, err)
	}
}

// Wait returns an application's report once it has ended. An application that
// failed is no error: see the report's Outcome.
func (c *Client) Wait(ctx context.Context, app AppID) (last Report, err error) {
	for report, watchErr := range c.Watch(ctx, app) {
		last, err = report, watchErr
	}
	return last, err
}

// Filter picks the applications that match any item of each list. An empty
// list matches all.
type Filter struct {
	States []State
	Types  []string
	Tags   []string
}

// List returns the applications that match a filter.
func (c *Client) List(ctx context.Context, filter Filter) ([]Report, error) {
	var states []protocol.AppState
	for _, name := range filter.States {
		state, err := protocol.ParseAppState(string(name))
		if err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	reports, err := c.cluster.List(ctx, states, filter.Types, filter.Tags)
	return wire.Each(reports, reportOf), err
}

package manager

import (
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// The methods here answer for live and retired applications alike. Each asks the
// core before the history: an application is in the history before the core
// forgets it, so in that order it is never missed.

// App describes an application.
func (m *Manager) App(app id.App) (protocol.AppReport, error) {
	var (
		report protocol.AppReport
		live   bool
	)
	if err := m.do(func(c *core.Core) error { report, live = c.App(app); return nil }); err != nil || live {
		return report, err
	}
	record, err := m.retired(app)
	if err != nil {
		return report, err
	}
	return record.Report(), nil
}

func (m *Manager) record(app id.App) (core.Record, error) {
	var (
		record core.Record
		live   bool
	)
	if err := m.do(func(c *core.Core) error { record, live = c.Record(app); return nil }); err != nil || live {
		return record, err
	}
	return m.retired(app)
}

func (m *Manager) retired(app id.App) (core.Record, error) {
	record, found, err := m.ledger.Find(app)
	if err == nil && !found {
		err = core.UnknownApp(app)
	}
	return record, err
}

// Filter picks applications. Its zero value picks all.
type Filter struct {
	States              []protocol.AppState
	Outcomes            []protocol.Outcome
	Users, Queues       []string
	Types, Tags         []string // in any case; one tag in common is enough
	Name                string
	Submitted, Finished Span
	Limit               int
}

// Span is a range of Unix milliseconds with both ends in it. An End of 0 is open.
type Span struct{ Begin, End int64 }

func (s Span) holds(t time.Time) bool {
	millis := wire.Millis(t)
	return millis >= s.Begin && (s.End == 0 || millis <= s.End)
}

func (f Filter) picks(r protocol.AppReport) bool {
	return anyOf(f.States, func(s protocol.AppState) bool { return s == r.State }) &&
		anyOf(f.Outcomes, func(o protocol.Outcome) bool { return o == r.Outcome }) &&
		anyOf(f.Users, func(user string) bool { return user == r.User }) &&
		anyOf(f.Queues, func(queue string) bool { return within(r.Queue, queue) }) &&
		anyOf(f.Types, func(t string) bool { return strings.EqualFold(t, r.Type) }) &&
		anyOf(f.Tags, func(tag string) bool { return slices.Contains(r.Tags, strings.ToLower(tag)) }) &&
		(f.Name == "" || f.Name == r.Name) && f.Submitted.holds(r.Submitted) && f.Finished.holds(r.Finished)
}

// anyOf reports whether nothing in particular is wanted, or one of the wanted matches.
func anyOf[T any](wanted []T, matches func(T) bool) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, matches)
}

// within reports whether path is the queue with this path or short name, or lies below it.
func within(path, queue string) bool { return strings.Contains("."+path+".", "."+queue+".") }

// Apps describes the live applications that f picks, then the retired ones, the
// latest to finish first and at most yarn.resourcemanager.max-completed-applications.
func (m *Manager) Apps(f Filter) ([]protocol.AppReport, error) {
	reports, err := ask(m, (*core.Core).Apps)
	if err != nil {
		return nil, err
	}
	live := make(map[id.App]bool, len(reports))
	for _, r := range reports {
		live[r.ID] = true
	}
	reports = slices.DeleteFunc(reports, func(r protocol.AppReport) bool { return !f.picks(r) })
	limit := len(reports) + m.settings.listedApps
	if f.Limit > 0 {
		limit = min(limit, f.Limit)
	}
	if len(reports) >= limit || !anyOf(f.States, protocol.AppState.Ended) {
		return reports[:min(len(reports), limit)], nil
	}
	err = m.ledger.History(func(record core.Record) bool {
		r := record.Report()
		if !live[r.ID] && f.picks(r) {
			reports = append(reports, r)
		}
		// Whatever follows finished earlier still, and was submitted before that.
		return len(reports) < limit && wire.Millis(r.Finished) >= max(f.Finished.Begin, f.Submitted.Begin)
	})
	return reports, err
}

// NewApp issues an application id, and says how large a container may be.
func (m *Manager) NewApp() (app id.App, largest resource.Vector, err error) {
	err = m.do(func(c *core.Core) error { app, largest = c.NewApp(); return nil })
	return app, largest, err
}

// Metrics sums up the cluster.
func (m *Manager) Metrics() (core.Metrics, error) { return ask(m, (*core.Core).Metrics) }

// Started returns the cluster timestamp: when this manager started, in Unix milliseconds.
func (m *Manager) Started() int64 { return m.reign.Cluster }

// Types names the cluster's resources.
func (m *Manager) Types() resource.Types { return m.codec.Types }

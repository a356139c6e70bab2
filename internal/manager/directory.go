package manager

import (
	"cmp"
	"errors"
	"slices"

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

// Account returns what an application's containers have used.
func (m *Manager) Account(app id.App) (account protocol.Account, _ error) {
	var live bool
	if err := m.do(func(c *core.Core) error { account, live = c.Account(app); return nil }); err != nil || live {
		return account, err
	}
	record, err := m.retired(app)
	if err != nil {
		return account, err
	}
	return m.ledger.Account(app, record.User.Name)
}

// Containers describes an attempt's containers in the order of their ids: those
// that hold room, and those that have ended and are remembered.
func (m *Manager) Containers(attempt id.Attempt) ([]protocol.ContainerReport, error) {
	if _, err := m.attempt(attempt); err != nil {
		return nil, err
	}
	reports, err := ask(m, func(c *core.Core) []protocol.ContainerReport { return c.Containers(attempt) })
	account, accountErr := m.Account(attempt.App)
	// One that ended in between is in both, and its end comes first.
	ended := slices.DeleteFunc(slices.Clone(account.Listed), func(r protocol.ContainerReport) bool { return r.ID.Attempt != attempt })
	reports = append(ended, reports...)
	slices.SortStableFunc(reports, func(a, b protocol.ContainerReport) int { return a.ID.Compare(b.ID) })
	return slices.CompactFunc(reports, func(a, b protocol.ContainerReport) bool { return a.ID == b.ID }), cmp.Or(err, accountErr)
}

// Container describes a container that holds room, or has ended and is remembered.
func (m *Manager) Container(container id.Container) (report protocol.ContainerReport, err error) {
	if _, err := m.attempt(container.Attempt); err != nil {
		return report, err
	}
	err = m.do(func(c *core.Core) error { report, err = c.Container(container); return err })
	if !errors.Is(err, protocol.ErrUnknownContainer) {
		return report, err
	}
	account, accountErr := m.Account(container.App())
	if i := slices.IndexFunc(account.Listed, func(r protocol.ContainerReport) bool { return r.ID == container }); i >= 0 {
		return account.Listed[i], nil
	}
	return report, cmp.Or(accountErr, err)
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

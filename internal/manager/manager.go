// Package manager is the ResourceManager. A [Daemon] holds the ports and the
// store. While it leads the store, a [Manager] gives package core its clock, its
// store and its network, and serves YARN's protocols from it.
package manager

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/depot"
	"github.com/bobbin-cluster/bobbin/internal/manager/ledger"
	"github.com/bobbin-cluster/bobbin/internal/manager/notes"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Manager is one reign of an active ResourceManager. All that it knows comes from
// the store and the nodes, so a failover is no different from a restart.
type Manager struct {
	settings Settings
	log      *slog.Logger
	codec    wire.Codec
	gate     *access.Gate
	term     *store.Term
	ledger   *ledger.Ledger
	keys     *ledger.Keys
	reign    core.Reign
	depot    *depot.Depot
	notes    *notes.Board
	webURL   string

	ctx        context.Context // ends with the reign
	stop       context.CancelCauseFunc
	background sync.WaitGroup
	refreshing sync.Mutex // keeps the stored queues the same as those in force
	issuing    sync.Mutex // orders changes to users' tokens
	renewals   renewals
	timings    Timings
	submitting [64]sync.Mutex // by application id; see submit

	// mu makes each step of the core atomic, and guards the rest. Nothing slow
	// happens under it: messages are decoded before, and signed and encoded after.
	mu          sync.Mutex
	core        *core.Core
	steps       uint64
	alarm       *time.Timer
	alarmAt     time.Time
	unsaved     *commit
	saverBell   chan struct{}
	nodeBells   bells[id.Node]
	masterBells bells[id.App]
	appBells    bells[id.App]
}

var errClosed = protocol.Refuse(protocol.ErrStandby, "this ResourceManager is no longer active")

// beginReign recovers what the store holds.
func beginReign(settings Settings, gate *access.Gate, term *store.Term, log *slog.Logger) (*Manager, error) {
	m := &Manager{
		settings: settings, gate: gate, log: log, codec: wire.Codec{Types: settings.types}, term: term,
		saverBell: make(chan struct{}, 1), nodeBells: bells[id.Node]{}, masterBells: bells[id.App]{}, appBells: bells[id.App]{},
	}
	m.ledger = ledger.New(term, m.codec, settings.keptApps, log)
	m.ctx, m.stop = context.WithCancelCause(term.Context())
	m.background.Go(m.saveUntilClosed)
	err := m.recover()
	if err == nil {
		err = m.catchUp()
	}
	if err != nil {
		m.end()
		return nil, err
	}
	m.tick()
	m.background.Go(m.rollKeys)
	return m, nil
}

func (m *Manager) recover() error {
	sched, err := m.newScheduler()
	if err != nil {
		return err
	}
	if m.keys, err = m.ledger.Keys(); err != nil {
		return err
	}
	now := time.Now()
	if m.reign, err = m.ledger.BeginReign(now); err != nil {
		return err
	}
	stored, err := m.ledger.Load(now)
	if err != nil {
		return err
	}
	m.core = core.New(now, m.settings.core, sched, m.reign, stored)
	if !m.term.Failover {
		if err := m.applyHostFiles(); err != nil {
			return err
		}
	}
	if m.notes, err = notes.Open(m.term); err != nil {
		return err
	}
	return m.openDepot()
}

// end refuses further steps, and stores what is pending if the term allows.
func (m *Manager) end() {
	m.mu.Lock()
	m.stop(errClosed)
	if m.alarm != nil {
		m.alarm.Stop()
	}
	m.mu.Unlock()
	m.background.Wait()
}

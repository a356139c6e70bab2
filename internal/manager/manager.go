// Package manager is the ResourceManager as a daemon. It gives package core its
// clock, its store and its network, and serves YARN's protocols from it.
package manager

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/ledger"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Manager is a running ResourceManager.
type Manager struct {
	settings Settings
	log      *slog.Logger
	codec    wire.Codec
	ledger   *ledger.Ledger
	keys     *ledger.Keys
	reign    core.Reign

	client, scheduler, tracker, admin, web net.Listener
	servers                                []*ipc.Server

	ctx        context.Context
	stop       context.CancelCauseFunc
	background sync.WaitGroup
	close      func() error
	refreshing sync.Mutex     // keeps the stored queues the same as those in force
	submitting [64]sync.Mutex // by application id; see submit

	// mu makes each step of the core atomic, and guards the rest. Nothing slow
	// happens under it: messages are decoded before, and signed and encoded after.
	mu          sync.Mutex
	core        *core.Core
	alarm       *time.Timer
	alarmAt     time.Time
	unsaved     *commit
	saverBell   chan struct{}
	nodeBells   bells[id.Node]
	masterBells bells[id.App]
	appBells    bells[id.App]
}

var errClosed = protocol.Refuse(protocol.ErrNotReady, "the manager is shutting down")

// Start recovers what the store holds, and serves until [Manager.Close].
func Start(settings Settings, log *slog.Logger) (*Manager, error) {
	m := &Manager{
		settings: settings, log: log, codec: wire.Codec{Types: settings.types},
		saverBell: make(chan struct{}, 1), nodeBells: bells[id.Node]{}, masterBells: bells[id.App]{}, appBells: bells[id.App]{},
	}
	m.ctx, m.stop = context.WithCancelCause(context.Background())
	settings.racks.Log = log
	m.close = sync.OnceValue(m.shutDown)
	if err := m.listen(); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	if err := m.recover(); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	m.background.Go(m.saveUntilClosed)
	m.tick()

	m.serve(m.client, nil, m.serveClients, m.serveReports, m.serveCluster)
	m.serve(m.scheduler, m.keys.Master.MasterPassword, m.serveMasters)
	m.serve(m.tracker, nil, m.serveNodes)
	m.serve(m.admin, nil, m.serveAdmins)
	log.Info("manager started", "clients", m.client.Addr(), "nodes", m.tracker.Addr(), "web", m.web.Addr(), "epoch", m.reign.Epoch)
	if settings.Insecure {
		log.Warn("insecure: whoever can reach these addresses can run any command on the cluster, as any user")
	}
	return m, nil
}

func (m *Manager) listen() error {
	const prefix = "yarn.resourcemanager."
	at := m.settings.addresses
	for _, port := range []struct {
		key, address string
		listener     *net.Listener
	}{
		{prefix + "address", at.Client, &m.client},
		{prefix + "scheduler.address", at.Scheduler, &m.scheduler},
		{prefix + "resource-tracker.address", at.Tracker, &m.tracker},
		{prefix + "admin.address", at.Admin, &m.admin},
		{prefix + "webapp.address", at.Web, &m.web},
	} {
		if m.settings.bindHost != "" {
			_, number, _ := net.SplitHostPort(port.address)
			port.key, port.address = prefix+"bind-host", net.JoinHostPort(m.settings.bindHost, number)
		}
		if err := conf.CheckListen(port.key, port.address, m.settings.Insecure); err != nil {
			return err
		}
		l, err := net.Listen("tcp", port.address)
		if err != nil {
			return fmt.Errorf("%s: %w", port.key, err)
		}
		*port.listener = l
	}
	return nil
}

func (m *Manager) recover() (err error) {
	if m.ledger, err = ledger.Open(m.settings.storeDir, m.codec, m.settings.keptApps, m.log); err != nil {
		return err
	}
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
	return nil
}

func (m *Manager) serve(l net.Listener, password func([]byte) ([]byte, error), services ...func(*ipc.Server)) {
	server := ipc.NewServer(ipc.ServerOptions{Password: password, Log: m.log})
	for _, add := range services {
		add(server)
	}
	m.servers = append(m.servers, server)
	m.background.Go(func() {
		if err := server.Serve(l); err != nil {
			m.stop(err)
		}
	})
}

// Addresses returns where the manager listens, with the ports that it was given
// where it asked for any.
func (m *Manager) Addresses() conf.Addresses {
	return conf.Addresses{
		Client: m.client.Addr().String(), Scheduler: m.scheduler.Addr().String(), Tracker: m.tracker.Addr().String(),
		Admin: m.admin.Addr().String(), Web: m.web.Addr().String(),
	}
}

// WebListener returns the web port, for whoever serves it. Close closes it.
func (m *Manager) WebListener() net.Listener { return m.web }

// Done is closed when the manager has been closed, or can no longer serve.
func (m *Manager) Done() <-chan struct{} { return m.ctx.Done() }

// Err says why the manager can no longer serve. It is nil after a plain Close.
func (m *Manager) Err() error {
	if err := context.Cause(m.ctx); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

// Close stops serving and stores what is pending. Applications and their
// containers go on, and a manager started on the same store takes them over.
func (m *Manager) Close() error { return m.close() }

func (m *Manager) shutDown() error {
	for _, server := range m.servers {
		_ = server.Close()
	}
	for _, l := range []net.Listener{m.client, m.scheduler, m.tracker, m.admin, m.web} {
		if l != nil {
			_ = l.Close() // those that were served are closed already
		}
	}
	m.mu.Lock()
	m.stop(errClosed)
	if m.alarm != nil {
		m.alarm.Stop()
	}
	m.mu.Unlock()
	m.background.Wait()
	if m.ledger == nil {
		return nil
	}
	return m.ledger.Close()
}

// Daemon is what [Start] returns.
type Daemon = Manager

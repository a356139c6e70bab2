package manager

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Daemon is a running ResourceManager, active or standing by.
type Daemon struct {
	settings Settings
	log      *slog.Logger
	self     conf.Manager
	gate     *access.Gate
	store    *store.Store

	client, scheduler, tracker, admin port
	web                               net.Listener

	role    atomic.Pointer[role]
	started time.Time

	ctx        context.Context
	stop       context.CancelCauseFunc
	background sync.WaitGroup
	close      func() error
}

// role is what a daemon is until changed is closed.
type role struct {
	manager *Manager // nil while it stands by
	changed chan struct{}
}

// Start opens the ports and the store, and serves until [Daemon.Close]. A manager
// that is its cluster's only one is active when Start returns.
func Start(settings Settings, log *slog.Logger) (*Daemon, error) {
	d := &Daemon{settings: settings, log: log, started: time.Now()}
	d.role.Store(&role{changed: make(chan struct{})})
	d.ctx, d.stop = context.WithCancelCause(context.Background())
	d.close = sync.OnceValue(d.shutDown)
	settings.racks.Log = log
	if err := d.start(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Daemon) start() (err error) {
	if d.self, err = d.settings.group.self(); err != nil {
		return err
	}
	if d.gate, err = access.Open(d.settings.Access, []string{d.self.Web}, d.log); err != nil {
		return err
	}
	if err := d.listen(); err != nil {
		return err
	}
	if d.store, err = d.openStore(); err != nil {
		return err
	}
	if d.settings.group.managers.Replicated() {
		d.admin.Listener = sortPeers(d.admin.Listener, d.acceptPeer)
		d.log.Info("standing by", "id", d.self.ID)
	} else if err := d.takeOver(); err != nil {
		return err
	}
	d.background.Go(func() { d.stop(d.reign()) })
	d.serve()
	at := d.Addresses()
	d.log.Info("manager started", "clients", at.Client, "nodes", at.Tracker, "web", at.Web)
	return nil
}

// reign makes the daemon active whenever it leads the store, until it cannot go on.
func (d *Daemon) reign() error {
	for {
		var err error
		if m := d.role.Load().manager; m == nil {
			err = d.takeOver()
		} else {
			err = d.standByAfter(m)
		}
		if d.ctx.Err() != nil || !errors.Is(err, protocol.ErrStandby) && err != nil {
			return err
		}
	}
}

// takeOver waits until the daemon leads the store, and begins a reign.
func (d *Daemon) takeOver() error {
	term, err := d.store.Lead(d.ctx)
	if err != nil {
		return err
	}
	m, err := beginReign(d.settings, d.gate, term, d.log)
	if err != nil {
		return err
	}
	m.webURL = d.webURL()
	m.warnOfOpenQueues()
	d.answerAs(m)
	d.log.Info("active", "epoch", m.reign.Epoch)
	return nil
}

// standByAfter waits for a reign to end, and returns why it did.
func (d *Daemon) standByAfter(m *Manager) error {
	select {
	case <-d.ctx.Done():
		return nil
	case <-m.ctx.Done():
	}
	d.answerAs(nil)
	m.end()
	d.log.Warn("no longer active", "reason", context.Cause(m.ctx))
	return context.Cause(m.ctx)
}

// Active returns the manager that reigns, or a refusal if the daemon stands by.
func (d *Daemon) Active() (*Manager, error) {
	m := d.role.Load().manager
	if m == nil || m.term.Hold() != nil {
		return nil, d.errStandby()
	}
	return m, nil
}

func (d *Daemon) errStandby() error {
	return protocol.Refuse(protocol.ErrStandby, "the ResourceManager %s is a standby", cmp.Or(d.self.ID, d.self.Client))
}

// Started returns when the daemon started.
func (d *Daemon) Started() time.Time { return d.started }

// Done is closed when the daemon has been closed, or can no longer serve.
func (d *Daemon) Done() <-chan struct{} { return d.ctx.Done() }

// Err says why the daemon can no longer serve. It is nil after a plain Close.
func (d *Daemon) Err() error {
	if err := context.Cause(d.ctx); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

// Close stops serving and stores what is pending. Applications and their
// containers go on, and the next active manager takes them over.
func (d *Daemon) Close() error { return d.close() }

func (d *Daemon) shutDown() error {
	d.stop(errClosed)
	d.closePorts()
	d.background.Wait()
	if m := d.role.Load().manager; m != nil {
		m.end()
	}
	var errs []error
	if d.store != nil {
		errs = append(errs, d.store.Close())
	}
	if d.gate != nil {
		errs = append(errs, d.gate.Close())
	}
	return errors.Join(errs...)
}

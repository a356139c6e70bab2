package manager

import (
	"fmt"
	"net"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/manager/ledger"
)

// port is one of the daemon's IPC ports. It outlives reigns, and so do its connections.
type port struct {
	net.Listener
	server *ipc.Server
}

func (d *Daemon) ports() []*port { return []*port{&d.client, &d.scheduler, &d.tracker, &d.admin} }

func (d *Daemon) listen() error {
	const prefix = "yarn.resourcemanager."
	at := d.self.Addresses
	for _, port := range []struct {
		key, address string
		listener     *net.Listener
	}{
		{prefix + "address", at.Client, &d.client.Listener},
		{prefix + "scheduler.address", at.Scheduler, &d.scheduler.Listener},
		{prefix + "resource-tracker.address", at.Tracker, &d.tracker.Listener},
		{prefix + "admin.address", at.Admin, &d.admin.Listener},
		{prefix + "webapp.address", at.Web, &d.web},
	} {
		if d.settings.bindHost != "" {
			_, number, _ := net.SplitHostPort(port.address)
			port.key, port.address = prefix+"bind-host", net.JoinHostPort(d.settings.bindHost, number)
		}
		if err := d.settings.Access.CheckListen(port.key, port.address); err != nil {
			return err
		}
		l, err := net.Listen("tcp", port.address)
		if err != nil {
			return fmt.Errorf("%s: %w", port.key, err)
		}
		if port.listener == &d.web {
			l = access.Bound(l)
		}
		*port.listener = d.gate.Listen(l)
	}
	forUsers := ipc.ServerOptions{
		Password: func(identifier []byte) ([]byte, error) { return d.Password(d.ctx, identifier) },
		Guard:    d.gate.Users(d), Shared: true, MaxRequestBytes: access.MaxRequestBytes, Log: d.log,
	}
	forMasters := forUsers
	forMasters.Password, forMasters.Guard = d.masterPassword, d.gate.Masters()
	d.client.server, d.admin.server, d.scheduler.server = ipc.NewServer(forUsers), ipc.NewServer(forUsers), ipc.NewServer(forMasters)
	d.tracker.server = ipc.NewServer(ipc.ServerOptions{Guard: d.gate.Members(), Log: d.log})
	d.answerAs(nil)
	return nil
}

// masterPassword has a standby, whose keys may lag, refuse only as a standby. A
// master that heard "invalid token" would give up, and not try the next manager.
func (d *Daemon) masterPassword(identifier []byte) ([]byte, error) {
	m, standby := d.Active()
	if standby == nil {
		return m.keys.Master.MasterPassword(identifier)
	}
	if keys, err := ledger.StoredKeys(d.store); err == nil {
		if password, err := keys.Master.MasterPassword(identifier); err == nil {
			return password, nil
		}
	}
	return nil, standby
}

// answerAs has a manager answer the ports' calls, or if it is nil, refuses them as a standby.
func (d *Daemon) answerAs(active *Manager) {
	m := active
	if m == nil {
		m = &Manager{settings: d.settings} // only to name the methods
	}
	offer := func(p port, services ...func(*ipc.Server)) {
		p.server.Replace(func(s *ipc.Server) {
			for _, add := range services {
				add(s)
			}
			if active == nil {
				s.RefuseAll(d.errStandby())
			}
			d.serveRole(s)
		})
	}
	offer(d.client, m.serveClients, m.serveReports, m.serveCluster, m.serveUploads, m.serveUsersNotes, m.serveTokens)
	offer(d.scheduler, m.serveMasters, m.serveMastersNotes)
	offer(d.tracker, m.serveNodes, m.serveFiles, m.serveKeys, func(s *ipc.Server) { access.ServeDelegates(s, d) })
	offer(d.admin, m.serveAdmins, m.serveStore)
	close(d.role.Swap(&role{active, make(chan struct{})}).changed)
}

func (d *Daemon) serve() {
	for _, p := range d.ports() {
		d.background.Go(func() {
			if err := p.server.Serve(p.Listener); err != nil {
				d.stop(err)
			}
		})
	}
}

func (d *Daemon) closePorts() {
	for _, p := range d.ports() {
		if p.server != nil {
			_ = p.server.Close()
		}
		if p.Listener != nil {
			_ = p.Close() // one that was served is closed already
		}
	}
	if d.web != nil {
		_ = d.web.Close()
	}
}

// Addresses returns where the daemon listens, with the ports that it was given
// where it asked for any.
func (d *Daemon) Addresses() conf.Addresses {
	return conf.Addresses{
		Client: d.client.Addr().String(), Scheduler: d.scheduler.Addr().String(), Tracker: d.tracker.Addr().String(),
		Admin: d.admin.Addr().String(), Web: d.web.Addr().String(),
	}
}

// WebListener returns the web port, for whoever serves it. Close closes it.
func (d *Daemon) WebListener() net.Listener { return d.web }

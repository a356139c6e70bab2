package manager

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
)

const (
	idsKey     = "yarn.resourcemanager.ha.rm-ids"
	ownIDKey   = "yarn.resourcemanager.ha.id"
	timeoutKey = "bobbin.resourcemanager.ha.timeout-ms"
)

// group is the cluster's managers, of which there may be only this one.
type group struct {
	managers conf.ManagerList
	ownID    string // empty to tell by address
	cluster  string
	timeout  time.Duration
}

func readGroup(r *conf.Reader) group {
	// A leader is replaced in one to three timeouts. Much less, and a busy machine would depose it.
	const defaultTimeout, least = 700 * time.Millisecond, 50 * time.Millisecond
	g := group{managers: conf.Managers(r)}
	if !g.managers.Replicated() {
		return g
	}
	g.ownID, g.cluster, g.timeout = r.String(ownIDKey, ""), r.String("yarn.resourcemanager.cluster-id", ""), r.Interval(timeoutKey, defaultTimeout)
	if _, listed := g.managers.Find(g.ownID); !listed && g.ownID != "" {
		r.Fail(ownIDKey, "is not listed in %s", idsKey)
	}
	if g.timeout < least {
		r.Fail(timeoutKey, "must be at least %d", least.Milliseconds())
	}
	if n := len(g.managers); n%2 == 0 {
		r.Warn(idsKey, "a majority must be up, so %d managers outlast no more failures than %d: run three or five", n, n-1)
	}
	for i, m := range g.managers {
		host, port, _ := net.SplitHostPort(m.Admin)
		if slices.ContainsFunc(g.managers[:i], func(other conf.Manager) bool { return other.Admin == m.Admin }) || port == "0" || net.ParseIP(host).IsUnspecified() {
			r.Fail(idsKey, "the others cannot find %s at %s: set yarn.resourcemanager.hostname.%[1]s, or yarn.resourcemanager.admin.address.%[1]s", m.ID, m.Admin)
		}
	}
	return g
}

// self returns the manager that this is: the one named, or else the one whose host is this machine.
func (g group) self() (conf.Manager, error) {
	if m, named := g.managers.Find(g.ownID); named {
		return m, nil
	}
	var here []string
	for _, m := range g.managers {
		if host, _, _ := net.SplitHostPort(m.Client); isLocal(host) {
			here = append(here, m.ID)
		}
	}
	switch len(here) {
	case 0:
		return conf.Manager{}, fmt.Errorf("none of the managers in %s has an address of this machine: say which this is in %s", idsKey, ownIDKey)
	case 1:
		return g.managers.Named(here[0])
	}
	return conf.Manager{}, fmt.Errorf("%s all have addresses of this machine: say which this is in %s", strings.Join(here, ", "), ownIDKey)
}

func isLocal(host string) bool {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", host) // a name that is unknown is another's
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(ips, func(ip net.IP) bool { return ip.IsLoopback() || hasAddress(own, ip) })
}

func hasAddress(addresses []net.Addr, ip net.IP) bool {
	return slices.ContainsFunc(addresses, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}

func (d *Daemon) openStore() (*store.Store, error) {
	g := d.settings.group
	if !g.managers.Replicated() {
		return store.Open(d.settings.storeDir, d.log)
	}
	members := store.Group{Cluster: g.cluster, Self: d.self.ID, Timeout: g.timeout, Dial: d.dialPeer}
	for _, m := range g.managers {
		members.Peers = append(members.Peers, store.Peer{Name: m.ID, Address: m.Admin})
	}
	return store.Join(d.settings.storeDir, members, d.log)
}

// Others returns the rest of the configured managers.
func (d *Daemon) Others() []conf.Manager {
	return slices.DeleteFunc(slices.Clone(d.settings.group.managers), func(m conf.Manager) bool { return m.ID == d.self.ID })
}

// Leader returns the other manager that this one follows, if it knows of one.
func (d *Daemon) Leader() (conf.Manager, bool) {
	leader, known := d.settings.group.managers.Find(d.store.Leader())
	return leader, known && leader.ID != d.self.ID
}

package proxy

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const dialPatience = 10 * time.Second

// reach is where the proxy may go for one application: no further than the
// application could by itself, from where it runs.
type reach struct {
	user   string
	hosts  []string // its master's node, and those that the operator has listed
	barred []uint16 // the daemons' ports. Those of others know the proxy by its header.
}

func (p *Proxy) reachOf(v visit) reach {
	r, master, own := reach{user: v.app.User, hosts: p.daemon.ProxySettings().Hosts}, v.app.Attempt, p.daemon.Addresses()
	if master.Node.Host != "" {
		r.hosts, r.barred = append(slices.Clip(r.hosts), master.Node.Host), []uint16{uint16(master.Node.Port), uint16(master.HTTPPort)}
	}
	for _, address := range []string{own.Client, own.Scheduler, own.Tracker, own.Admin, own.Web} {
		at, _ := netip.ParseAddrPort(address) // a listener's
		r.barred = append(r.barred, at.Port())
	}
	return r
}

// dial connects to the very address that it has vetted, so a name cannot change its meaning in between.
func (r reach) dial(ctx context.Context, network, address string) (net.Conn, error) {
	const firstUnprivileged = 1024
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	host, digits, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port < firstUnprivileged || slices.Contains(r.barred, uint16(port)) {
		return nil, protocol.Refuse(protocol.ErrDenied, "port %s is the system's or a daemon's, and not an application's", digits)
	}
	var allowed []netip.Addr
	for _, host := range r.hosts {
		allowed = append(allowed, resolve(ctx, host)...)
	}
	here := thisMachine()
	err = protocol.Refuse(protocol.ErrDenied,
		"%s is not the node of the application's master: if it is a machine that drivers run on, list it in %s", host, manager.ProxyHostsKey)
	for _, ip := range resolve(ctx, host) {
		if !permits(allowed, here, ip) {
			continue
		}
		var socket net.Conn
		if socket, err = new(net.Dialer).DialContext(ctx, network, netip.AddrPortFrom(ip, uint16(port)).String()); err != nil {
			continue
		}
		if here.has(ip) {
			err = access.CheckServer(socket, r.user)
		}
		if err == nil {
			return socket, nil
		}
		socket.Close()
	}
	return nil, err
}

// permits takes all of this machine's addresses for one, since a node and a master on it may each know it by another.
func permits(allowed []netip.Addr, here machine, ip netip.Addr) bool {
	return slices.Contains(allowed, ip) || here.has(ip) && slices.ContainsFunc(allowed, here.has)
}

func resolve(ctx context.Context, host string) []netip.Addr {
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a name that is not found allows nothing
	for i, ip := range ips {
		ips[i] = ip.Unmap().WithZone("")
	}
	return ips
}

// machine is the addresses of its interfaces.
type machine []netip.Addr

func thisMachine() (m machine) {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, err := netip.ParsePrefix(address.String()); err == nil {
			m = append(m, network.Addr())
		}
	}
	return m
}

func (m machine) has(ip netip.Addr) bool {
	return ip.IsLoopback() || ip.IsUnspecified() || slices.Contains(m, ip)
}

package manager

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const proxyPrefix = "hadoop.proxyuser."

// gateways says which users may act for others, as Livy and Hue do.
type gateways map[string]gateway

type gateway struct {
	users    scheduler.ACL // for whom
	anywhere bool
	networks []netip.Prefix
	hosts    []string
}

// readGateways lets the manager's own prefix override Hadoop's general one, key by key.
func readGateways(config *conf.Config, r *conf.Reader) gateways {
	const ownPrefix = "yarn.resourcemanager.proxyuser."
	all := gateways{}
	for _, p := range config.All() {
		rest, found := strings.CutPrefix(p.Key, proxyPrefix)
		if !found {
			rest, found = strings.CutPrefix(p.Key, ownPrefix)
		}
		name := rest[:max(strings.LastIndex(rest, "."), 0)]
		if _, seen := all[name]; !found || name == "" || seen {
			continue
		}
		list := func(what string) (key string, items []string) {
			if key = ownPrefix + name + what; !r.Has(key) {
				key = proxyPrefix + name + what
			}
			return key, r.Strings(key)
		}
		var g gateway
		_, g.users.Users = list(".users")
		_, g.users.Groups = list(".groups")
		g.users.Everyone = slices.Contains(g.users.Users, "*") || slices.Contains(g.users.Groups, "*")
		key, hosts := list(".hosts")
		for _, host := range hosts {
			if network, err := netip.ParsePrefix(host); err == nil {
				g.networks = append(g.networks, network)
			} else if host == "*" {
				g.anywhere = true
			} else if conf.ValidHost(host) {
				g.hosts = append(g.hosts, host)
			} else {
				r.Fail(key, "%q is not a host, an address, a range such as 192.0.2.0/24, or *", host)
			}
		}
		all[name] = g
	}
	return all
}

// check refuses a gateway that may not act for a user, or not from that address.
func (all gateways) check(ctx context.Context, name string, user scheduler.User, from netip.Addr) error {
	g := all[name]
	if !g.users.Allows(user) {
		return protocol.Refuse(protocol.ErrDenied, "user %s may not act as %s: that takes %s%[1]s.users or .groups", name, user.Name, proxyPrefix)
	}
	named := func(host string) bool {
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a name that is not found matches nobody
		return slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == from })
	}
	if g.anywhere || slices.ContainsFunc(g.networks, func(n netip.Prefix) bool { return n.Contains(from) }) || slices.ContainsFunc(g.hosts, named) {
		return nil
	}
	return protocol.Refuse(protocol.ErrDenied, "user %s may not act for others from %v: that takes %s%[1]s.hosts", name, from, proxyPrefix)
}

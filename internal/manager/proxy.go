package manager

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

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
	hosts    *hostSet
}

// hostSet is some hosts by name. Every call of a gateway is checked, so their addresses are remembered.
type hostSet struct {
	names  []string
	lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)

	mu        sync.Mutex
	addresses []netip.Addr
	resolved  time.Time
}

// has looks again sooner for an address that it lacks, since a host may have moved, or not been found.
func (s *hostSet) has(ctx context.Context, address netip.Addr) bool {
	const keepYes, keepNo, patience = 30 * time.Second, time.Second, 5 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	if age, found := time.Since(s.resolved), slices.Contains(s.addresses, address); age < keepNo || found && age < keepYes {
		return found
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience) // the answer is for other callers too
	defer cancel()
	s.addresses = nil
	for _, name := range s.names {
		found, _ := s.lookUp(ctx, "ip", name) // a name that is not found matches nobody
		for _, a := range found {
			s.addresses = append(s.addresses, a.Unmap())
		}
	}
	s.resolved = time.Now()
	return slices.Contains(s.addresses, address)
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
		g := gateway{hosts: &hostSet{lookUp: net.DefaultResolver.LookupNetIP}}
		_, g.users.Users = list(".users")
		_, g.users.Groups = list(".groups")
		g.users.Everyone = slices.Contains(g.users.Users, "*") || slices.Contains(g.users.Groups, "*")
		key, hosts := list(".hosts")
		for _, host := range hosts {
			switch network, err := netip.ParsePrefix(host); {
			case err == nil:
				g.networks = append(g.networks, network)
			case host == "*":
				g.anywhere = true
			case conf.ValidHost(host):
				g.hosts.names = append(g.hosts.names, host)
			default:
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
	if g.anywhere || slices.ContainsFunc(g.networks, func(n netip.Prefix) bool { return n.Contains(from) }) || g.hosts.has(ctx, from) {
		return nil
	}
	return protocol.Refuse(protocol.ErrDenied, "user %s may not act for others from %v: that takes %s%[1]s.hosts", name, from, proxyPrefix)
}

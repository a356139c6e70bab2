package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// isHere reports whether a host is this machine.
func isHere(ctx context.Context, host string) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(ips, func(ip net.IP) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(address net.Addr) bool {
			network, ok := address.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	})
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (e *exam) ownManagers(ctx context.Context) conf.ManagerList {
	return slices.DeleteFunc(slices.Clone(e.managers), func(m conf.Manager) bool { return !isHere(ctx, hostOf(m.Client)) })
}

// port is an address that a daemon listens on, and the key that sets it.
type port struct{ key, address string }

func (e *exam) checkManagerPorts(own conf.ManagerList, running bool) {
	const check, prefix = "manager's ports", "yarn.resourcemanager."
	switch {
	case len(own) == 0:
		e.note(Failure, check, "no manager's address is this machine's: "+strings.Join(e.managers.Clients(), ", "), "Set "+prefix+"hostname to this machine's name.")
	case running:
		e.pass(check, "the running manager has them")
	default:
		m := own[0]
		ports := []port{{"address", m.Client}, {"scheduler.address", m.Scheduler}, {"resource-tracker.address", m.Tracker}, {"admin.address", m.Admin}, {"webapp.address", m.Web}}
		for i := range ports {
			ports[i].key = strings.TrimSuffix(prefix+ports[i].key+"."+m.ID, ".")
		}
		e.checkFree(check, e.config.Reader().Host(prefix+"bind-host", ""), ports)
	}
}

// checkNodeName finds a node that a manager on another machine would refuse.
func (e *exam) checkNodeName(own conf.ManagerList) {
	if host := hostOf(e.node.Address); len(own) == 0 && isLoopback(host) {
		e.note(Failure, "node's name", fmt.Sprintf("it would call itself %s, where the manager's machine cannot reach it", host),
			"Set yarn.nodemanager.hostname to this machine's name, or to 0.0.0.0.")
	}
}

func (e *exam) checkNodePorts() {
	const check, prefix = "node's ports", "yarn.nodemanager."
	if e.up != "" {
		return // it picks free ones
	}
	host := hostOf(e.node.Address)
	name := host
	if net.ParseIP(host).IsUnspecified() {
		name, _ = os.Hostname()
	}
	// A node that has just stopped is still listed as running, and its ports are then free in any case.
	if i := slices.IndexFunc(e.nodes, func(n protocol.NodeReport) bool {
		return n.ID.Host == name && strings.HasSuffix(e.node.WebAddress, fmt.Sprint(":", n.HTTPPort)) && n.State != protocol.NodeLost && n.State != protocol.NodeShutdown
	}); i >= 0 {
		if n := e.nodes[i]; n.State == protocol.NodeRunning {
			e.pass(check, "the node %v has them", n.ID)
		} else {
			e.note(Warning, check, fmt.Sprintf("the node %v has them, and is %v", n.ID, n.State), fmt.Sprintf("See `bobbin node -status %v`.", n.ID))
		}
		return
	}
	e.checkFree(check, e.node.BindHost, []port{
		{prefix + "address", e.node.Address}, {prefix + "webapp.address", e.node.WebAddress},
		{shuffle.PortKey, net.JoinHostPort(host, strconv.Itoa(e.node.Shuffle.Port))},
	})
}

func (e *exam) checkFree(check, bindHost string, ports []port) {
	before := len(e.Findings)
	for _, p := range ports {
		host, number, _ := net.SplitHostPort(p.address)
		l, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(bindHost, host), number))
		if err == nil {
			l.Close()
			continue
		}
		remedy := fmt.Sprintf("Give %s an address of this machine, with a port above 1023.", p.key)
		if errors.Is(err, syscall.EADDRINUSE) {
			instead := "set " + p.key + " to another port"
			if e.up != "" {
				instead = "use `bobbin up --random-ports`"
			}
			remedy = fmt.Sprintf("Stop what has it (`ss -ltnp sport = :%s` names that), or %s.", number, instead)
		}
		e.note(Failure, check, err.Error(), remedy)
	}
	if len(e.Findings) == before {
		e.pass(check, "they are free")
	}
}

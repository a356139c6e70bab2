package core

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// Roster is what operators have said about which nodes are to work. Its maps
// are never changed, only replaced, so a value may be kept.
type Roster struct {
	Hosts Hosts
	// Drains holds the orders that leave a node's daemon running. A key with
	// port 0 stands for every node on its host.
	Drains map[id.Node]Term
	// Leaving holds the nodes that Hosts bars, but that may first finish their work.
	Leaving map[id.Node]Term
}

// Term is the time that a node has in which to finish its work.
type Term struct {
	Since    time.Time
	Deadline time.Time // zero for none
}

// newTerm takes a negative timeout for none.
func newTerm(since time.Time, timeout time.Duration) Term {
	if timeout < 0 {
		return Term{Since: since}
	}
	return Term{Since: since, Deadline: since.Add(timeout)}
}

// Hosts are the include and exclude lists. A key is a host's name, its address,
// or host:port, in lower case.
type Hosts struct {
	Include map[string]bool           // empty admits all
	Exclude map[string]*time.Duration // to the host's own timeout, if it has one
}

// judge returns what the lists say of a node that is also known by these addresses.
func (h Hosts) judge(node id.Node, addresses []string) (included, excluded bool, timeout *time.Duration) {
	included = len(h.Include) == 0
	for _, name := range slices.Concat([]string{node.Address(), node.Host}, addresses) {
		name = strings.ToLower(name)
		included = included || h.Include[name]
		if own, listed := h.Exclude[name]; listed && !excluded {
			excluded, timeout = true, own
		}
	}
	return included, excluded, timeout
}

func (h Hosts) bar(node id.Node, addresses []string) bool {
	included, excluded, _ := h.judge(node, addresses)
	return excluded || !included
}

const barredMessage = "it is in yarn.resourcemanager.nodes.exclude-path, or is missing from yarn.resourcemanager.nodes.include-path: " +
	"to let it in, edit that file and run rmadmin -refreshNodes"

// Roster returns the lists and the orders that are in force.
func (c *Core) Roster() Roster { return c.roster }

// Refresh is a reading of the include and exclude files.
type Refresh struct {
	Hosts Hosts
	// Addresses holds those of the known nodes' hosts, if the lists name any.
	Addresses map[string][]string
	// Graceful lets a barred node finish its work first, within its own timeout
	// or else this one. A negative timeout waits for ever.
	Graceful bool
	Timeout  time.Duration
	// KeepTerms leaves alone the deadlines of nodes that are leaving already.
	KeepTerms bool
}

// RefreshNodes puts new lists in force. Nodes that they bar are sent away.
func (c *Core) RefreshNodes(r Refresh) {
	leaving := map[id.Node]Term{}
	var dismissed []*node
	for _, n := range c.nodesInOrder() {
		n.addresses = slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.addresses, r.Addresses[n.id.Host]))))
		included, excluded, own := r.Hosts.judge(n.id, n.addresses)
		old, wasLeaving := c.roster.Leaving[n.id]
		switch {
		case n.departed() || included && !excluded:
		case !r.Graceful:
			dismissed = append(dismissed, n)
		case wasLeaving && r.KeepTerms:
			leaving[n.id] = old
		default:
			if !wasLeaving {
				old.Since = c.now
			}
			if own == nil {
				own = &r.Timeout
			}
			leaving[n.id] = newTerm(old.Since, *own)
		}
	}
	c.roster.Hosts = r.Hosts
	for _, n := range dismissed {
		n.fire(nodeDismissed)
	}
	c.changeRoster(Roster{Hosts: r.Hosts, Drains: c.roster.Drains, Leaving: leaving})
}

// DismissLeavingNodes sends away at once the barred nodes that were still finishing their work.
func (c *Core) DismissLeavingNodes() {
	for _, n := range c.nodesInOrder() {
		if n.leaving() {
			n.fire(nodeDismissed)
		}
	}
}

// DrainNodes takes a node, or with port 0 every node on a host, out of service
// until it is resumed. A negative timeout waits for ever for its work to end.
func (c *Core) DrainNodes(user scheduler.User, target id.Node, timeout time.Duration) error {
	if err := c.checkTarget(user, target); err != nil {
		return err
	}
	roster := c.roster
	roster.Drains = c.drainsWithout(target)
	if roster.Drains[target] = newTerm(c.now, timeout); len(roster.Drains) > maxNodes {
		return protocol.Refuse(protocol.ErrInvalid, "at most %d nodes may be drained: resume those that are gone for good", maxNodes)
	}
	c.emit(Notice{"drain ordered", targetName(target), "by user " + user.Name})
	c.changeRoster(roster)
	return nil
}

// ResumeNodes undoes [Core.DrainNodes].
func (c *Core) ResumeNodes(user scheduler.User, target id.Node) error {
	if err := c.checkTarget(user, target); err != nil {
		return err
	}
	if _, whole := c.roster.Drains[id.Node{Host: target.Host}]; whole && target.Port != 0 {
		return protocol.Refuse(protocol.ErrInvalid, "%v was drained with the rest of its host: resume %s", target, target.Host)
	}
	if nodes := c.nodesOf(target); len(nodes) > 0 && !slices.ContainsFunc(nodes, func(n *node) bool { return !n.barred() }) {
		return protocol.Refuse(protocol.ErrInvalid, "%s cannot be resumed, since %s", targetName(target), barredMessage)
	}
	roster := c.roster
	roster.Drains = c.drainsWithout(target)
	c.emit(Notice{"drain lifted", targetName(target), "by user " + user.Name})
	c.changeRoster(roster)
	return nil
}

func (c *Core) checkTarget(user scheduler.User, target id.Node) error {
	if err := c.CheckAdmin(user); err != nil {
		return err
	}
	if _, ordered := c.roster.Drains[target]; !ordered && len(c.nodesOf(target)) == 0 {
		return protocol.Refuse(protocol.ErrInvalid, "no node %s has registered: `bobbin node -list -all` shows those that have",
			protocol.Clip(targetName(target), maxTextBytes))
	}
	return nil
}

func covers(target, node id.Node) bool {
	return target == node || target == id.Node{Host: node.Host}
}

func targetName(target id.Node) string {
	if target.Port == 0 {
		return target.Host
	}
	return target.String()
}

func (c *Core) nodesOf(target id.Node) []*node {
	return slices.DeleteFunc(c.nodesInOrder(), func(n *node) bool { return !covers(target, n.id) })
}

func (c *Core) drainsWithout(target id.Node) map[id.Node]Term {
	drains := map[id.Node]Term{}
	maps.Copy(drains, c.roster.Drains)
	maps.DeleteFunc(drains, func(node id.Node, _ Term) bool { return covers(target, node) })
	return drains
}

func (c *Core) changeRoster(roster Roster) {
	c.roster = roster
	c.saveRoster()
	for _, n := range c.nodesInOrder() {
		n.review()
	}
}

func (c *Core) saveRoster() { c.emit(SaveRoster{c.roster}) }

package core

import (
	"net"
	"slices"
	"time"
)

// Node is a machine that takes containers.
type Node struct {
	ID   string // host:port
	Rack string
}

// Locality is how near to its input a map runs.
type Locality uint8

// The localities.
const (
	Elsewhere Locality = iota
	RackLocal
	DataLocal
)

func (l Locality) String() string { return [...]string{"elsewhere", "rack-local", "data-local"}[l] }

// maxAlternatives bounds the nodes that one ask names in place of those that it shuns.
const maxAlternatives = 16

// cluster is what the job knows of the nodes.
type cluster struct {
	nodes     []*node
	byID      map[string]*node
	byHost    map[string][]*node
	avoided   []string
	lastGrant time.Time
}

type node struct {
	Node
	failures int
}

func hostOf(node string) string {
	if host, _, err := net.SplitHostPort(node); err == nil {
		return host
	}
	return node
}

func (c *cluster) survey(nodes []Node) {
	known := c.byID
	c.nodes, c.byID, c.byHost = nil, map[string]*node{}, map[string][]*node{}
	for _, n := range nodes {
		fresh := &node{Node: n}
		if old := known[n.ID]; old != nil {
			fresh.failures = old.failures
		}
		c.nodes, c.byID[n.ID] = append(c.nodes, fresh), fresh
		c.byHost[hostOf(n.ID)] = append(c.byHost[hostOf(n.ID)], fresh)
	}
}

// Knows reports whether a node was in the last survey.
func (j *Job) Knows(node string) bool { return j.cluster.byID[node] != nil }

// Survey replaces the list of nodes.
func (j *Job) Survey(nodes []Node) { j.cluster.survey(nodes) }

// NodeLost says that a node has left the cluster, with the output of its maps.
// The ends of its containers are told apart.
func (j *Job) NodeLost(now time.Time, id string) {
	j.step(now, func() {
		var rest []Node
		for _, n := range j.cluster.nodes {
			if n.ID != id {
				rest = append(rest, n.Node)
			}
		}
		j.cluster.survey(rest)
		// If no reducer needs them now, one that does later will fail to fetch them.
		unfed := func(t task) bool {
			return t.state != taskDone && !slices.ContainsFunc(t.running, func(a *attempt) bool { return a.fed })
		}
		if !slices.ContainsFunc(j.phases[Reduce].tasks, unfed) {
			return
		}
		for i := range j.phases[Map].tasks {
			if t := &j.phases[Map].tasks[i]; t.result.Node == id {
				j.loseOutput(t, verdict{reason: "its output was lost with its node"})
			}
		}
	})
}

func (c *cluster) locality(split Split, id string) Locality {
	if slices.Contains(split.Hosts, hostOf(id)) {
		return DataLocal
	}
	n := c.byID[id]
	inRack := func(host string) bool {
		return slices.ContainsFunc(c.byHost[host], func(other *node) bool { return other.Rack == n.Rack })
	}
	if n != nil && (slices.Contains(split.Racks, n.Rack) || slices.ContainsFunc(split.Hosts, inRack)) {
		return RackLocal
	}
	return Elsewhere
}

// elsewhere returns nodes that are not shunned: those that hold the split, or
// else any, from a start that spreads tasks over the cluster.
func (c *cluster) elsewhere(split Split, shunned []string, start int) (ids []string) {
	consider := func(n *node) {
		if len(ids) < maxAlternatives && !slices.Contains(shunned, n.ID) && !slices.Contains(c.avoided, n.ID) {
			ids = append(ids, n.ID)
		}
	}
	for _, host := range split.Hosts {
		for _, n := range c.byHost[host] {
			consider(n)
		}
	}
	if len(ids) == 0 {
		for i := range c.nodes {
			consider(c.nodes[(start+i)%len(c.nodes)])
		}
	}
	return ids
}

// blame counts a failure against a node. At most half of the nodes are avoided:
// beyond that, the fault is more likely the job's.
func (j *Job) blame(id string) {
	c := &j.cluster
	n := c.byID[id]
	if n == nil || j.config.MaxNodeFailures == 0 || slices.Contains(c.avoided, id) {
		return
	}
	if n.failures++; n.failures >= j.config.MaxNodeFailures && 2*(len(c.avoided)+1) <= len(c.nodes) {
		c.avoided, c.lastGrant = append(c.avoided, id), j.now
		j.emit(Avoid{Node: id, Avoid: true})
	}
}

func (j *Job) forgive() {
	for _, id := range j.cluster.avoided {
		j.emit(Avoid{Node: id})
	}
	j.cluster.avoided = nil
}

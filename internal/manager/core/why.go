package core

import (
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var idleStates = []struct {
	state protocol.NodeState
	words string
}{{protocol.NodeDecommissioning, "draining"}, {protocol.NodeDecommissioned, "drained"}, {protocol.NodeUnhealthy, "unhealthy"}}

// idleCounts is a sentence on the nodes that take no work, or "" if there are none.
func (c *Core) idleCounts() string {
	var counts []string
	for _, idle := range idleStates {
		if n := c.shownCounts[idle.state]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", idle.words))
		}
	}
	if counts == nil {
		return ""
	}
	return "Some nodes take no work: " + strings.Join(counts, ", ") + "."
}

// idleInShort adds a sick node's own words where a small cluster has none that
// works, as on a laptop whose disk is full: its user has no operator to ask.
func (c *Core) idleInShort() string {
	const smallCluster, maxQuotedBytes = 16, 512
	if len(c.nodes) <= smallCluster && c.shownCounts[protocol.NodeRunning] == 0 {
		for _, n := range c.nodesInOrder() {
			if n.shown == protocol.NodeUnhealthy {
				return fmt.Sprintf("%s Node %v says%s.", c.idleCounts(), n.id, protocol.Clip(n.idleCause(), maxQuotedBytes))
			}
		}
	}
	return c.idleCounts()
}

// IdleNodes says which nodes take no work and why, in lines, or is "" if all do.
func (c *Core) IdleNodes() string {
	const mostNamed = 5 // in each state
	summary := c.idleCounts()
	if summary == "" {
		return ""
	}
	lines, nodes := []string{summary}, c.nodesInOrder()
	for _, idle := range idleStates {
		named := 0
		for _, n := range nodes {
			if n.shown == idle.state && named < mostNamed {
				lines, named = append(lines, fmt.Sprintf("  %v is %s%s", n.id, idle.words, n.idleCause())), named+1
			}
		}
	}
	return strings.Join(lines, "\n")
}

func (n *node) idleCause() string {
	switch {
	case n.shown == protocol.NodeUnhealthy:
		return ": " + strings.Join(strings.Fields(n.health.Report), " ")
	case n.barred():
		return ", by the include and exclude files"
	}
	target := n.id
	if _, own := n.core.roster.Drains[target]; !own {
		target.Port = 0
	}
	return fmt.Sprintf("; `bobbin node resume %s` brings it back", targetName(target))
}

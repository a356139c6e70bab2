package core

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// NodeReport describes a node, if the manager knows it.
func (c *Core) NodeReport(nodeID id.Node) (protocol.NodeReport, bool) {
	n := c.nodes[nodeID]
	if n == nil {
		return protocol.NodeReport{}, false
	}
	return n.report(), true
}

// MinAllocation returns the size of the smallest container.
func (c *Core) MinAllocation() resource.Vector { return c.sched.Config().MinAllocation }

// Wait counts the applications that wait in one queue for one reason.
type Wait struct {
	Queue  string
	Reason scheduler.ReasonKind
	Apps   int
	// Longest is how long the oldest of them that has no master has waited for one.
	Longest time.Duration
}

// Waits counts the applications that wait, in the order of queue and reason.
func (c *Core) Waits() []Wait {
	waits := map[Wait]Wait{}
	for _, a := range c.appsInOrder() {
		reason := c.sched.WhyInShort(c.now, a.id())
		if reason.Kind == scheduler.NotWaiting {
			continue
		}
		key := Wait{Queue: a.Submission.Queue, Reason: reason.Kind}
		w := cmp.Or(waits[key], key)
		if w.Apps++; reason.Master {
			w.Longest = max(w.Longest, c.now.Sub(a.attempt.report().Started))
		}
		waits[key] = w
	}
	return slices.SortedFunc(maps.Values(waits), func(v, w Wait) int {
		return cmp.Or(cmp.Compare(v.Queue, w.Queue), cmp.Compare(v.Reason, w.Reason))
	})
}

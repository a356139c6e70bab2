package node

import (
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/node/meter"
)

// adopt takes over what earlier daemons left.
func (n *Node) adopt(records []record) (err error) {
	for app, user := range n.layout.Apps() {
		n.core.AdoptApp(app, user)
	}
	for app, user := range n.shuffle.Users() { // so that a secret goes even if its folders have
		n.core.AdoptApp(app, user)
	}
	for _, r := range records {
		if err := n.adoptContainer(r); err != nil {
			return err
		}
		n.core.Adopt(r.grant(n.id), r.Verdict)
	}
	var spent []core.Spent
	n.spent, spent, err = openSpentLog(n.state.dir, time.Now())
	for _, s := range spent {
		n.core.AdoptSpent(s)
	}
	return err
}

func (n *Node) adoptContainer(r record) (err error) {
	c := n.add(r)
	c.adopted, c.onDisk = true, true
	if r.Cgroup != nil {
		c.group = cgroup.Adopt(*r.Cgroup)
	}
	if c.process, err = n.shims.Adopt(c.file, c.traces()); err != nil {
		return err
	}
	if r.OverBytes != 0 {
		c.process.Stop()
	}
	n.reequip(c)
	// The CPU time that it has used until now is no part of the node's next measurement.
	c.gauge.add(meter.Sample{MemoryBytes: r.PeakBytes, Largest: r.Largest, CPU: meter.Take(c.process.Processes(), math.MaxInt64).CPU})
	c.gauge.collect()
	return nil
}

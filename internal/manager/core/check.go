package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Check audits the books, the scheduler's included. It is meant for between steps.
func (c *Core) Check() error {
	faults := []error{c.sched.Check()}
	fault := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }

	var total resource.Vector
	var containers []*container
	for _, a := range c.apps {
		containers = slices.AppendSeq(containers, maps.Values(a.containers))
	}
	for _, k := range containers {
		total = total.Add(k.Size)
		if k.app.containers[k.ID] != k || k.node.containers[k.ID] != k || c.apps[k.ID.App()] != k.app {
			fault("%v is missing from the books of its application or node", k.ID)
		}
		if held, ok := c.sched.Container(k.ID); !ok || held.Size != k.Size || held.Node != k.Node {
			fault("%v takes %v on %v, but the scheduler has %v on %v", k.ID, k.Size, k.Node, held.Size, held.Node)
		}
		if !k.node.present() {
			fault("%v is on %v, which is not registered", k.ID, k.Node)
		}
		if k.state != containerStopping && !k.app.concerns(k.ID) && k.app.state != appConcluding {
			fault("%v outlives its attempt", k.ID)
		}
	}
	if totals := c.sched.Totals(); totals.Used != total || totals.Containers != len(containers) {
		fault("%d containers take %v, but the scheduler has %d that take %v", len(containers), total, totals.Containers, totals.Used)
	}
	unfinished := map[string]int{}
	for _, a := range c.apps {
		if !a.decided() {
			unfinished[a.User.Name]++
		}
		if sum := sizeOf(a.containers); sum != a.held {
			fault("%v holds %v, but its containers take %v", a.id(), a.held, sum)
		}
		if a.attempt.over() && !a.decided() {
			fault("%v has neither an attempt nor a verdict", a.id())
		}
	}
	if !maps.Equal(unfinished, c.userApps) {
		fault("the users' applications are %v, but are counted as %v", unfinished, c.userApps)
	}
	var (
		counts [nodeStates]int32
		shown  [len(c.shownCounts)]int32
	)
	for _, n := range c.nodes {
		counts[n.state]++
		shown[n.appearance()]++
		if _, ordered := n.term(); !n.departed() && ordered != (n.duty != dutyServing) {
			fault("%v is %v, against the roster", n.id, n.shown)
		}
		if n.duty == dutyDrained && len(n.containers) > 0 || n.draining() && n.present() && len(n.containers)+len(n.strays)+len(n.guests) == 0 {
			fault("%v is %v with %d containers", n.id, n.shown, len(n.containers))
		}
		for appID, a := range n.guests {
			if a.state >= appDraining {
				fault("%v waits for %v, which has ended", n.id, appID)
			}
		}
		for _, k := range n.containers {
			if c.find(k.ID) != k {
				fault("%v is on %v, but its application does not know it", k.ID, n.id)
			}
		}
		if sum := sizeOf(n.containers); sum != n.granted {
			fault("%v has granted %v, but its containers take %v", n.id, n.granted, sum)
		}
	}
	if counts != c.nodeCounts || shown != c.shownCounts {
		fault("the nodes by state are %v and %v, but are counted as %v and %v", counts, shown, c.nodeCounts, c.shownCounts)
	}
	return errors.Join(faults...)
}

func sizeOf(containers map[id.Container]*container) (sum resource.Vector) {
	for _, k := range containers {
		sum = sum.Add(k.Size)
	}
	return sum
}

package core

import (
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// joinForeign registers one of Hadoop's nodes, on the host a.
func (r *rig) joinForeign() id.Node {
	reg := registration("a", 4096)
	reg.Native = false
	r.register(reg)
	return reg.Node
}

func TestAForeignNodeGetsNoWorkBeforeItsFirstHeartbeat(t *testing.T) {
	r := newRig(t)
	node := r.joinForeign()
	r.submit()
	r.wantUsed(0)
	r.beat(node)
	r.wantUsed(1024)
}

func TestAForeignNodeIsToldToKillUntilItHas(t *testing.T) {
	r := newRig(t)
	node := r.joinForeign()
	r.beat(node)
	master := r.run()
	worker := r.worker(master)
	r.allocate(master, protocol.Allocate{Release: []id.Container{worker.ID}})
	for range 3 {
		wantEqual(r, r.beat(node, live(master), live(worker)).Kill, worker.ID)
		r.wantUsed(2048)
	}
	wantEqual(r, r.beat(node, live(master), ended(worker, exit.KilledByManager)).Kill)
	r.wantUsed(1024)
}

func TestAForeignNodeIsToldOfShrinkingButNotOfGrowth(t *testing.T) {
	r := newRig(t)
	node := r.joinForeign()
	r.beat(node)
	master := r.run()
	worker := r.worker(master)
	for version, c := range []struct {
		memoryMB int64
		grow     bool
		orders   int
	}{{2048, true, 0}, {1024, false, 1}} {
		resize := protocol.Resize{ID: worker.ID, Version: int32(version), Size: resource.Of(c.memoryMB, 1), Grow: c.grow}
		answer := r.allocate(master, protocol.Allocate{Resize: []protocol.Resize{resize}})
		if orders := r.beat(node, live(master), live(worker)).Resize; len(answer.Resized) != 1 || len(orders) != c.orders {
			t.Errorf("for %+v the master heard %+v, and the node %+v", resize, answer.Resized, orders)
		}
	}
}

func TestALateStartOnAForeignNodeIsCleanedUp(t *testing.T) {
	r := newRig(t)
	node := r.joinForeign()
	r.beat(node)
	master := r.run()
	late := r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted[0].Grant
	r.must(r.Kill(alice, master.ID.App(), ""))
	r.settle()
	r.beat(node, live(master))
	r.beat(node, ended(master, exit.KilledByManager))
	r.wantUsed(0)

	for range 2 {
		wantEqual(r, r.beat(node, live(late)).Kill, late.ID)
	}
	wantEqual(r, r.beat(node, ended(late, exit.KilledByManager)).EndApps, late.ID.App())
}

func TestAnApplicationThatNeedsNativeNodesWaitsForOne(t *testing.T) {
	r := newRig(t)
	foreign := r.joinForeign()
	r.beat(foreign)
	app := r.submit(func(s *protocol.Submission) { s.NativeOnly = true })
	r.wantApp(app, protocol.AppAccepted, "cannot run on Hadoop's NodeManagers")
	if nodes := r.ForeignNodes(); len(nodes) != 1 || nodes[0].ID != foreign {
		t.Errorf("the foreign nodes are %+v", nodes)
	}
	if swapped := r.join("a", 4096); r.master().Node != swapped || r.ForeignNodes() != nil {
		t.Errorf("the master is on %v, and the foreign nodes are %+v", r.master().Node, r.ForeignNodes())
	}
}

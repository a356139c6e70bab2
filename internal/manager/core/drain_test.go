package core

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// spread returns a rig with a master that fills node a, and a worker on node b.
func spread(t *testing.T, tune ...func(*Config, *scheduler.Config)) (r *rig, master, worker protocol.Grant) {
	r = newRig(t, tune...)
	r.join("a", 1024)
	master = r.run()
	r.join("b", 4096)
	return r, master, r.worker(master)
}

func (r *rig) drain(target id.Node, timeout time.Duration) {
	r.Helper()
	r.must(r.DrainNodes(alice, target, timeout))
	r.settle()
}

func (r *rig) refresh(refresh Refresh) {
	r.Helper()
	r.RefreshNodes(refresh)
	r.settle()
}

func (r *rig) wantNode(node id.Node, state protocol.NodeState) {
	r.Helper()
	if !slices.ContainsFunc(r.Nodes(state), func(n protocol.NodeReport) bool { return n.ID == node }) {
		r.Fatalf("%v is %v, want %v", node, r.nodes[node].shown, state)
	}
}

func (r *rig) wantTold(answer protocol.Allocation, node id.Node, state protocol.NodeState) protocol.NodeReport {
	r.Helper()
	if len(answer.ChangedNodes) != 1 || answer.ChangedNodes[0].ID != node || answer.ChangedNodes[0].State != state {
		r.Fatalf("the master heard of %+v, want %v as %v", answer.ChangedNodes, node, state)
	}
	return answer.ChangedNodes[0]
}

func excluding(host string, timeout *time.Duration) Hosts {
	return Hosts{Exclude: map[string]*time.Duration{host: timeout}}
}

func TestADrainWaitsForApplicationsWithDataOnTheNode(t *testing.T) {
	r, master, worker := spread(t)
	b := worker.Node
	r.drain(b, time.Hour)
	answer := r.allocate(master, protocol.Allocate{Asks: want(1, 1024)})
	if told := r.wantTold(answer, b, protocol.NodeDecommissioning); answer.Granted != nil || *told.DrainTimeout != time.Hour {
		t.Errorf("granted %v, with %v left", answer.Granted, told.DrainTimeout)
	}
	r.wantApp(master.ID.App(), protocol.AppRunning, "1 draining")
	if idle := r.IdleNodes(); !strings.Contains(idle, "b:1 is draining; `bobbin node resume b:1`") {
		t.Error(idle)
	}

	r.beat(b, ended(worker, exit.Success))
	r.wantNode(b, protocol.NodeDecommissioning)
	wantEqual(r, r.Drains(b)[0].Apps, protocol.Guest{App: master.ID.App(), User: "alice"})
	if capacity := r.Metrics().Capacity[resource.Memory]; capacity != 1024 {
		t.Errorf("the queues share %d MB", capacity)
	}
	r.must(r.Kill(alice, master.ID.App(), ""))
	r.settle()
	r.pass(2 * time.Hour)
	r.wantNode(b, protocol.NodeDecommissioned)
	if orders := r.beat(b); orders.Action != protocol.Proceed || len(orders.EndApps) != 1 {
		t.Errorf("the drained node was told %+v", orders)
	}

	r.must(r.ResumeNodes(alice, b))
	r.settle()
	if next := r.run(); next.Node != b {
		t.Errorf("the next master runs on %v", next.Node)
	}
}

func TestADrainStopsContainersAtItsDeadline(t *testing.T) {
	r, master, worker := spread(t)
	r.drain(worker.Node, time.Minute)
	r.pass(time.Minute - time.Second)
	wantEqual(r, r.beat(worker.Node).Kill)
	r.pass(time.Second)
	wantEqual(r, r.beat(worker.Node).Kill, worker.ID)
	stuck := live(worker)
	stuck.Diagnostics = "process 7 outlives SIGKILL"
	r.beat(worker.Node, stuck)
	if d := r.Drains(worker.Node)[0]; d.State != protocol.NodeDecommissioning || !strings.HasSuffix(d.Stuck, stuck.Diagnostics) {
		t.Errorf("until its processes are gone, it is %+v", d)
	}
	r.beat(worker.Node, ended(worker, exit.KilledByManager))
	answer := r.allocate(master, protocol.Allocate{})
	r.wantEnded(answer, worker, exit.Aborted)
	r.wantTold(answer, worker.Node, protocol.NodeDecommissioned)

	r.must(r.ResumeNodes(alice, worker.Node))
	r.wantTold(r.allocate(master, protocol.Allocate{}), worker.Node, protocol.NodeRunning)
}

func TestADrainOutlivesBothDaemons(t *testing.T) {
	r, master, worker := spread(t)
	r.drain(id.Node{Host: "b"}, time.Minute)
	r.restart()
	r.wantNode(worker.Node, protocol.NodeDecommissioning)
	r.join("a", 1024, held(live(master)))
	r.join("b", 4096, held(live(worker)))
	r.enrol()
	r.wantTold(r.allocate(master, protocol.Allocate{}), worker.Node, protocol.NodeDecommissioning)
	r.pass(59 * time.Second)
	wantEqual(r, r.beat(worker.Node).Kill, worker.ID)
	r.beat(worker.Node, ended(worker, exit.KilledByManager))

	r.restart()
	r.wantNode(worker.Node, protocol.NodeDecommissioned)
	r.join("b", 4096)
	r.wantNode(worker.Node, protocol.NodeDecommissioned)
	elsewhere := registration("b", 4096)
	elsewhere.Node.Port = 2
	r.register(elsewhere)
	r.wantNode(elsewhere.Node, protocol.NodeDecommissioned)
	r.wantRefusal(r.ResumeNodes(alice, worker.Node), protocol.ErrInvalid, "resume b")
}

func TestANodeThatIsLostWhileDrainingStaysOutOfService(t *testing.T) {
	r, master, worker := spread(t, withHeartbeats)
	r.drain(worker.Node, -1)
	r.outlast(master.Node, time.Minute)
	r.wantNode(worker.Node, protocol.NodeLost)
	r.join("b", 4096, held(live(worker)))
	r.wantNode(worker.Node, protocol.NodeDecommissioning)
	wantEqual(r, r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted)
}

func TestAnAskThatOnlyADrainedNodeCouldHoldWaitsForIt(t *testing.T) {
	r, master, worker := spread(t)
	r.drain(worker.Node, time.Hour)
	wantEqual(r, r.allocate(master, protocol.Allocate{Asks: want(1, 2048)}).Granted)
	r.must(r.ResumeNodes(alice, worker.Node))
	r.settle()
	r.wantUsed(4096)
}

func TestOnlyAnAdministratorDrainsAndOnlyAKnownNode(t *testing.T) {
	r := newRig(t, func(c *Config, _ *scheduler.Config) { c.Admins = scheduler.ParseACL("alice") })
	a := r.join("a", 1024)
	r.wantRefusal(r.DrainNodes(bob, a, 0), protocol.ErrDenied, "yarn.admin.acl")
	r.wantRefusal(r.ResumeNodes(bob, a), protocol.ErrDenied, "yarn.admin.acl")
	r.wantRefusal(r.DrainNodes(alice, id.Node{Host: "typo"}, 0), protocol.ErrInvalid, "no node typo")
	r.wantRefusal(r.DrainNodes(alice, id.Node{}, 0), protocol.ErrInvalid, "no node")
}

func TestBarredNodesAreSentAwayAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		refresh Refresh
		state   protocol.NodeState
	}{
		"by name":      {Refresh{Hosts: excluding("b", nil)}, protocol.NodeDecommissioned},
		"by port":      {Refresh{Hosts: excluding("b:1", nil)}, protocol.NodeDecommissioned},
		"by address":   {Refresh{Hosts: excluding("192.0.2.2", nil), Addresses: map[string][]string{"b": {"192.0.2.2"}}}, protocol.NodeDecommissioned},
		"not included": {Refresh{Hosts: Hosts{Include: map[string]bool{"a": true}}}, protocol.NodeShutdown},
	} {
		t.Run(name, func(t *testing.T) {
			r, master, worker := spread(t)
			r.refresh(c.refresh)
			answer := r.allocate(master, protocol.Allocate{})
			r.wantEnded(answer, worker, exit.Aborted)
			r.wantTold(answer, worker.Node, c.state)
			if action := r.beat(worker.Node).Action; action != protocol.Shutdown {
				t.Errorf("it was told %v", action)
			}
			r.wantRefusal(r.ResumeNodes(alice, worker.Node), protocol.ErrInvalid, "exclude-path")

			r.restart()
			again := registration("b", 4096)
			again.Addresses = []string{"192.0.2.2"}
			if welcome := r.register(again); welcome.Action != protocol.Shutdown || !strings.Contains(welcome.Message, "refreshNodes") {
				t.Errorf("it was welcomed with %+v", welcome)
			}
			r.refresh(Refresh{})
			r.wantNode(r.join("b", 4096), protocol.NodeRunning)
		})
	}
}

func TestAGracefulRefreshKeepsItsDeadlineThroughARestart(t *testing.T) {
	r, master, worker := spread(t)
	refresh := Refresh{Hosts: excluding("b", new(time.Minute)), Graceful: true, Timeout: time.Second}
	r.refresh(refresh)
	r.restart()
	r.refresh(Refresh{Hosts: excluding("b", nil), Graceful: true, Timeout: time.Hour, KeepTerms: true})
	r.join("a", 1024, held(live(master)))
	r.join("b", 4096, held(live(worker)))
	r.pass(58 * time.Second)
	wantEqual(r, r.LeavingNodes(), worker.Node)
	wantEqual(r, r.beat(worker.Node).Kill)
	r.pass(time.Second)
	wantEqual(r, r.beat(worker.Node).Kill, worker.ID)
	r.beat(worker.Node, ended(worker, exit.KilledByManager))
	wantEqual(r, r.LeavingNodes())
	r.pass(partingTime)
	if r.wantNode(worker.Node, protocol.NodeDecommissioned); r.beat(worker.Node).Action != protocol.Shutdown {
		t.Error("it was let stay")
	}
}

func TestAGracefulRefreshCanBeUndoneOrForced(t *testing.T) {
	r, master, worker := spread(t)
	graceful := Refresh{Hosts: excluding("b", nil), Graceful: true, Timeout: -1}
	r.refresh(graceful)
	r.refresh(Refresh{})
	r.wantNode(worker.Node, protocol.NodeRunning)

	r.refresh(graceful)
	r.drain(master.Node, -1)
	r.DismissLeavingNodes()
	r.settle()
	r.wantNode(worker.Node, protocol.NodeDecommissioned)
	r.wantNode(master.Node, protocol.NodeDecommissioning)
}

func TestWhyNamesASickNode(t *testing.T) {
	r := newRig(t)
	sick := registration("a", 1024)
	sick.Health = protocol.Health{Sick: true, Report: "disk\nfull"}
	r.register(sick)
	r.wantApp(r.submit(), protocol.AppAccepted, "1 unhealthy. Node a:1 says: disk full.")
	if idle := r.IdleNodes(); !strings.HasSuffix(idle, "a:1 is unhealthy: disk full") {
		t.Error(idle)
	}
}

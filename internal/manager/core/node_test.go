package core

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

func withHeartbeats(c *Config, _ *scheduler.Config) {
	c.NodeSilence, c.NodeExpiry = DefaultConfig().NodeSilence, DefaultConfig().NodeExpiry
}

// outlast lets time pass in which only one node sends heartbeats.
func (r *rig) outlast(node id.Node, d time.Duration) {
	for range d / time.Second {
		r.pass(time.Second)
		r.beat(node)
	}
}

func TestASilentNodeGetsNoWorkAndIsThenLost(t *testing.T) {
	r := newRig(t, withHeartbeats)
	a := r.join("a", 1024)
	master := r.run()
	b := r.join("b", 2048)
	worker := r.worker(master)

	r.outlast(a, 5*time.Second)
	wantEqual(r, r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted)
	r.outlast(a, 55*time.Second)
	answer := r.allocate(master, protocol.Allocate{})
	if r.wantEnded(answer, worker, exit.Aborted); len(answer.ChangedNodes) != 1 || answer.ChangedNodes[0].State != protocol.NodeLost {
		t.Errorf("the master heard of %+v", answer.ChangedNodes)
	}

	// It returns with the container that was written off.
	if action := r.beat(b).Action; action != protocol.Resync {
		t.Fatalf("a lost node was told %v", action)
	}
	if welcome := r.register(registration("b", 2048, held(live(worker)))); welcome.Lease == worker.Lease {
		t.Error("grants from before the loss are still good")
	}
	wantEqual(r, r.beat(b).Kill, worker.ID)
	if got := r.allocate(master, protocol.Allocate{Asks: want(2, 1024)}).Granted; len(got) != 1 {
		t.Errorf("%d grants on a node with room for one beside its stray", len(got))
	}
	r.beat(b, ended(worker, exit.KilledByManager))
	if answer := r.allocate(master, protocol.Allocate{}); len(answer.Granted) != 1 || answer.Ended != nil {
		t.Errorf("once the stray is gone, the master heard %+v", answer)
	}
}

func TestASickNodeKeepsItsContainersButGetsNoMore(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	master := r.run()
	r.nodeIDs[node] = r.Heartbeat(protocol.Heartbeat{Node: node, ResponseID: r.nodeIDs[node], Health: protocol.Health{Sick: true}}).ResponseID
	wantEqual(r, r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted)
	if sick := r.Nodes(protocol.NodeUnhealthy); len(sick) != 1 || sick[0].Containers != 1 {
		t.Errorf("sick nodes: %+v", sick)
	}
	if m := r.Metrics(); m.Capacity != m.Used {
		t.Errorf("with no working node, %v of %v is used", m.Used, m.Capacity)
	}
	r.beat(node)
	if capacity := r.Metrics().Capacity[resource.Memory]; capacity != 4096 {
		t.Errorf("once it is well, the cluster has %d MB", capacity)
	}
	r.wantUsed(2048)
}

func TestARepeatedHeartbeatGetsTheSameOrders(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	master := r.run()
	r.must(r.Signal(alice, protocol.ContainerSignal{ID: master.ID, Signal: protocol.ThreadDump}))
	call := protocol.Heartbeat{Node: node, ResponseID: r.nodeIDs[node]}
	if first, again := r.Heartbeat(call), r.Heartbeat(call); len(first.Signals) != 1 || !reflect.DeepEqual(first, again) {
		t.Errorf("first %+v, then %+v", first, again)
	}
	if call.ResponseID += 5; r.Heartbeat(call).Action != protocol.Resync {
		t.Error("a heartbeat out of step was taken")
	}
}

func TestImpossibleNodesAreTurnedAway(t *testing.T) {
	r := newRig(t)
	labelled := registration("a", 4096)
	labelled.Label = new("gpu")
	for text, reg := range map[string]protocol.Registration{
		"yarn.scheduler.minimum-allocation-mb": registration("a", 512),
		"impossible":                           registration("a", 1<<60),
		"needs a host":                         registration("", 4096),
		"addToClusterNodeLabels":               labelled,
	} {
		if welcome := r.register(reg); welcome.Action != protocol.Shutdown || !strings.Contains(welcome.Message, text) {
			t.Errorf("got %+v, want %q", welcome, text)
		}
	}
}

func TestDepartedNodesAreBounded(t *testing.T) {
	r := newRig(t)
	for port := range int32(keptDepartedNodes + 10) {
		reg := registration("a", 4096)
		reg.Node.Port += port
		r.RegisterNode(reg, "/rack")
		r.UnregisterNode(reg.Node)
	}
	if len(r.Nodes()) != keptDepartedNodes {
		t.Errorf("%d nodes are remembered", len(r.Nodes()))
	}
}

func TestLabels(t *testing.T) {
	r := newRig(t, func(_ *Config, queues *scheduler.Config) {
		*queues = scheduler.DefaultConfig(scheduler.Capacity)
		share := map[string]scheduler.QueueLabelConfig{"gpu": {Capacity: scheduler.Percent(100)}}
		queues.Root.ByLabel, queues.Root.Children[0].Labels, queues.Root.Children[0].ByLabel = share, []string{"gpu"}, share
	})
	r.join("a", 4096)
	b := r.join("b", 4096)
	r.wantRefusal(r.LabelNodes(alice, map[id.Node]string{b: "gpu"}, false), protocol.ErrInvalid, "no label")
	r.wantRefusal(r.AddLabels(alice, []scheduler.Partition{{Name: "a b"}}), protocol.ErrInvalid, "cannot be a label")
	r.must(r.AddLabels(alice, []scheduler.Partition{{Name: "gpu", Exclusive: true}, {Name: "ssd"}}))
	r.wantRefusal(r.LabelNodes(alice, map[id.Node]string{{Host: "z"}: "gpu"}, true), protocol.ErrInvalid, "no node")
	r.must(r.LabelNodes(alice, map[id.Node]string{b: "ssd"}, true))
	r.must(r.LabelNodes(alice, map[id.Node]string{{Host: "b"}: "gpu"}, true))

	if master := r.run(func(s *protocol.Submission) { s.Label = "gpu" }); master.Node != b || master.Label != "gpu" {
		t.Errorf("the master runs on %v, labelled %q", master.Node, master.Label)
	}
	r.wantRefusal(r.RemoveLabels(alice, []string{"gpu"}), protocol.ErrInvalid, "root.default")
	r.must(r.RemoveLabels(alice, []string{"ssd"}))
	wantEqual(r, r.Labels().Partitions, scheduler.Partition{Name: "gpu", Exclusive: true})
}

func TestAReplayedConversationDoesNotPassForTheNodesOwn(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	held := r.beat(node).ResponseID
	r.join("a", 4096) // late copies of both calls
	r.beat(node)
	if orders := r.Heartbeat(protocol.Heartbeat{Node: node, ResponseID: held}); orders.Action != protocol.Resync {
		t.Errorf("the node is taken to have had an answer that it never saw: %+v", orders)
	}
}

func TestALateRegistrationLosesNoEndOfAnApplication(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	app := r.submit()
	r.must(r.Kill(alice, app, ""))
	r.settle()
	r.join("a", 4096)
	r.join("a", 4096)
	wantEqual(r, r.beat(node).EndApps, app)
	r.join("a", 4096) // which may also overtake the answer
	wantEqual(r, r.beat(node).EndApps, app)
	wantEqual(r, r.beat(node).EndApps)
}

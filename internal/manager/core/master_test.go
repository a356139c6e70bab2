package core

import (
	"reflect"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

func TestResponseIDs(t *testing.T) {
	r := newRig(t)
	r.join("a", 8192)
	r.submit()
	attempt := r.master().ID.Attempt
	_, err := r.Allocate(attempt, protocol.Allocate{})
	r.wantRefusal(err, protocol.ErrNotRegistered, "register")
	r.enrol()
	master, _ := r.enrol() // its first answer was lost

	call := protocol.Allocate{Asks: want(2, 1000)}
	first := r.allocate(master, call)
	again, err := r.Allocate(attempt, call)
	if err != nil || !reflect.DeepEqual(first, again) || len(first.Granted) != 2 || first.Granted[0].Size != resource.Of(1024, 1) {
		t.Errorf("first %+v, then %+v, %v", first, again, err)
	}
	if r.wantUsed(3072); first.Headroom[resource.Memory] != 5120 || first.ClusterNodes != 1 {
		t.Errorf("headroom %v on %d nodes", first.Headroom, first.ClusterNodes)
	}
	_, err = r.Allocate(attempt, protocol.Allocate{ResponseID: 7})
	r.wantRefusal(err, protocol.ErrOutOfStep, "expect responseId to be 1, but get 7")
	_, err = r.RegisterMaster(attempt, protocol.Endpoint{})
	r.wantRefusal(err, protocol.ErrOutOfStep, "already registered")
}

func TestARefusedAllocateChangesNothing(t *testing.T) {
	r := newRig(t)
	r.join("a", 16384)
	master := r.run()
	worker := r.worker(master)
	_, err := r.Allocate(master.ID.Attempt, protocol.Allocate{ResponseID: 1, Release: []id.Container{worker.ID}, Asks: append(want(1, 1024), want(1, 9000)...)})
	r.wantRefusal(err, protocol.ErrBadRequest, "yarn.scheduler.maximum-allocation-mb")
	_, err = r.Allocate(master.ID.Attempt, protocol.Allocate{ResponseID: 1, Release: []id.Container{{Seq: 1}}, Asks: want(1, 1024)})
	r.wantRefusal(err, protocol.ErrBadRelease, "another application")
	wantEqual(r, r.allocate(master, protocol.Allocate{}).Granted)
	wantEqual(r, r.beat(worker.Node).Kill)
}

func TestGrantsOnTheirWayAreNotGrantedTwice(t *testing.T) {
	r := newRig(t)
	r.join("a", 1024)
	master := r.run()
	r.allocate(master, protocol.Allocate{Asks: want(2, 1024)})
	if r.HasNews(master.ID.Attempt) {
		t.Error("there is news before there is room")
	}
	r.join("b", 8192)
	if !r.HasNews(master.ID.Attempt) {
		t.Error("the master is not woken for its grants")
	}
	if got := r.allocate(master, protocol.Allocate{Asks: want(3, 1024)}).Granted; len(got) != 3 {
		t.Errorf("%d grants for a master that wants 3", len(got))
	}
}

func TestAGrantThatNeverArrivedIsMadeAgain(t *testing.T) {
	r := newRig(t)
	r.join("a", 1024)
	master := r.run()
	r.allocate(master, protocol.Allocate{Asks: want(1, 1024)})
	r.UnregisterNode(r.join("b", 1024))
	c := r.join("c", 1024)
	if answer := r.allocate(master, protocol.Allocate{}); len(answer.Granted) != 1 || answer.Granted[0].Node != c || answer.Ended != nil {
		t.Errorf("got %+v, want one grant on c", answer)
	}
}

func TestBlacklists(t *testing.T) {
	r := newRig(t)
	r.join("a", 4096)
	master := r.run()
	wantEqual(r, r.allocate(master, protocol.Allocate{Asks: want(1, 1024), Blacklist: []string{"a"}}).Granted)
	if got := r.allocate(master, protocol.Allocate{Unblacklist: []string{"a"}}).Granted; len(got) != 1 {
		t.Errorf("%d grants once the node is welcome again", len(got))
	}
}

func TestRoomReturnsOnlyWhenTheNodeConfirms(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 2048)
	master := r.run()
	worker := r.worker(master)
	wantEqual(r, r.allocate(master, protocol.Allocate{Release: []id.Container{worker.ID}, Asks: want(1, 1024)}).Granted)
	if !r.HasOrders(node) {
		t.Error("the node is not woken")
	}
	wantEqual(r, r.beat(node).Kill, worker.ID)
	r.beat(node)
	r.wantUsed(2048)
	wantEqual(r, r.beat(node, ended(worker, exit.KilledByManager)).Forget)

	answer := r.allocate(master, protocol.Allocate{})
	if r.wantEnded(answer, worker, exit.Aborted); len(answer.Granted) != 1 {
		t.Error("the room was not granted again")
	}
	wantEqual(r, r.beat(node).Forget) // the answer may have been lost
	r.allocate(master, protocol.Allocate{})
	wantEqual(r, r.beat(node).Forget, worker.ID)
}

func TestAnUnusedGrantExpires(t *testing.T) {
	for _, bobbin := range []bool{true, false} {
		r := newRig(t)
		reg := registration("a", 4096)
		reg.Native = bobbin
		r.register(reg)
		r.beat(reg.Node)
		master := r.run()
		unused := r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted[0].Grant
		r.pass(unused.Expires.Sub(r.now))
		wantEqual(r, r.beat(reg.Node, live(master)).Kill, unused.ID)
		if bobbin {
			r.beat(reg.Node, ended(unused, exit.Aborted))
		} else {
			r.beat(reg.Node, live(master)) // Hadoop's node says nothing of it
		}
		r.wantEnded(r.allocate(master, protocol.Allocate{}), unused, exit.Aborted)
		r.wantUsed(1024)
	}
}

func TestResize(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	master := r.run()
	worker, other := r.worker(master), r.worker(master)
	resize := func(version int32, memoryMB int64, grow bool) protocol.Allocation {
		return r.allocate(master, protocol.Allocate{Resize: []protocol.Resize{{ID: worker.ID, Version: version, Size: resource.Of(memoryMB, 1), Grow: grow}}})
	}
	wantRefused := func(answer protocol.Allocation, reason string) {
		t.Helper()
		if len(answer.Refused) != 1 || answer.Refused[0].Reason != reason {
			t.Errorf("got %+v, want %s", answer, reason)
		}
	}
	wantRefused(resize(3, 2048, true), resizeStaleVersion)
	wantRefused(resize(0, 2048, false), resizeOutOfRange)
	wantEqual(r, resize(0, 3000, true).Resized)
	wantRefused(resize(0, 2048, true), resizeOutstanding)

	r.beat(node, ended(other, 0))
	grown := r.allocate(master, protocol.Allocate{}).Resized
	if len(grown) != 1 || !grown[0].Grown || grown[0].Size != resource.Of(3072, 1) || grown[0].Version != 1 {
		t.Fatalf("got %+v", grown)
	}
	wantEqual(r, r.beat(node).Resize, grown[0].Grant)
	if shrunk := resize(1, 1024, false).Resized; len(shrunk) != 1 || shrunk[0].Grown {
		t.Errorf("got %+v", shrunk)
	}
	r.wantUsed(2048)
}

func TestAResizeWaitsForTheNodesWordThatItsContainerRuns(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	master := r.run()
	worker := r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted[0].Grant
	early := r.allocate(master, protocol.Allocate{Resize: []protocol.Resize{{ID: worker.ID, Size: resource.Of(2048, 1), Grow: true}}})
	if len(early.Resized)+len(early.Refused) > 0 {
		t.Errorf("got %+v", early)
	}
	r.wantUsed(2048)
	r.beat(node, live(worker))
	if grown := r.allocate(master, protocol.Allocate{}).Resized; len(grown) != 1 || grown[0].Size != resource.Of(2048, 1) {
		t.Errorf("got %+v", grown)
	}
	r.wantUsed(3072)
}

func TestPreemptionWarnsThenKills(t *testing.T) {
	r := newRig(t, func(_ *Config, queues *scheduler.Config) {
		*queues = scheduler.DefaultConfig(scheduler.Capacity)
		queues.Preemption.Enabled = true
		half := func(name string) scheduler.QueueConfig {
			return scheduler.QueueConfig{Name: name, Capacity: scheduler.Percent(50), UserLimitFactor: new(2.0)}
		}
		queues.Root.Children = []scheduler.QueueConfig{half("default"), half("starved")}
	})
	node := r.join("a", 2048)
	master := r.run()
	worker := r.worker(master)
	starved := r.submit(func(s *protocol.Submission) { s.Queue = "starved" })

	r.pass(r.queues.Preemption.Interval + time.Second)
	wantEqual(r, r.allocate(master, protocol.Allocate{}).Doomed, worker.ID)
	wantEqual(r, r.beat(node).Kill)
	r.pass(r.queues.Preemption.WaitBeforeKill)
	wantEqual(r, r.beat(node).Kill, worker.ID)
	r.beat(node, ended(worker, exit.KilledByManager))
	r.wantEnded(r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}), worker, exit.Preempted)
	if usage := r.wantApp(master.ID.App(), protocol.AppRunning).Usage; r.master().ID.App() != starved || usage.PreemptedTasks != 1 {
		t.Errorf("the room went to %v; usage %+v", r.master().ID, usage)
	}
}

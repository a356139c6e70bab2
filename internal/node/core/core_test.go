package core

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var here = id.Node{Host: "worker", Port: 1}

// rig is a core with a clock.
type rig struct {
	*Core
	t   *testing.T
	now time.Time
}

func newRig(t *testing.T) *rig {
	r := &rig{Core: New(Config{Node: here, MaxRemembered: 100}), t: t, now: time.Unix(1700000000, 0)}
	r.Welcomed(r.now, r.call().Serial, protocol.Welcome{Lease: 1})
	r.beat(protocol.Orders{})
	return r
}

func nth(n int) id.Container {
	return id.NewContainer(id.Attempt{App: id.App{Cluster: 1, Seq: 1}, Seq: 1}, 0, int64(n))
}

func (r *rig) grant(c id.Container) protocol.Grant {
	return protocol.Grant{ID: c, Node: here, Lease: r.lease, Created: r.now, Expires: r.now.Add(10 * time.Minute)}
}

func (r *rig) start(c id.Container, want error) {
	r.t.Helper()
	if err := r.Start(r.now, r.grant(c), protocol.Launch{}); !errors.Is(err, want) {
		r.t.Fatalf("starting %v: got %v, want %v", c, err, want)
	}
}

// finish takes a container from localizing to its end.
func (r *rig) finish(c id.Container, how Exit) {
	r.Localized(c, nil)
	r.Exited(c, how)
	r.Cleaned(c)
}

func (r *rig) call() Call {
	r.t.Helper()
	call, ok := r.Next(r.now)
	if !ok {
		r.t.Fatal("the node has nothing to send")
	}
	return call
}

func (r *rig) quiet() {
	r.t.Helper()
	if call, ok := r.Next(r.now); ok {
		r.t.Fatalf("the node sends %+v", call)
	}
}

func (r *rig) answer(call Call, orders protocol.Orders) {
	orders.ResponseID = protocol.NextResponseID(call.Heartbeat.ResponseID)
	r.Ordered(r.now, call.Serial, orders)
}

// beat delivers orders, and returns the statuses of the heartbeat that fetched them.
func (r *rig) beat(orders protocol.Orders) []protocol.ContainerStatus {
	r.t.Helper()
	r.Ring()
	call := r.call()
	r.answer(call, orders)
	if err := r.Check(); err != nil {
		r.t.Fatal(err)
	}
	return call.Heartbeat.Containers
}

func TestCallsRepeatUnchangedAndLateAnswersAreIgnored(t *testing.T) {
	r := newRig(t)
	r.quiet()
	r.start(nth(1), nil)
	first := r.call()
	r.start(nth(2), nil)
	r.quiet()
	r.now, _ = r.Wake()
	again := r.call()
	if !reflect.DeepEqual(first.Heartbeat, again.Heartbeat) || len(again.Heartbeat.Containers) != 1 {
		t.Fatalf("%+v was repeated as %+v", first.Heartbeat, again.Heartbeat)
	}
	r.answer(first, protocol.Orders{Action: protocol.Shutdown})
	r.answer(again, protocol.Orders{})
	r.answer(again, protocol.Orders{Action: protocol.Shutdown})

	next := r.call()
	if news := next.Heartbeat.Containers; len(news) != 1 || news[0].ID != nth(2) {
		t.Fatalf("the next heartbeat carries %+v", news)
	}
	r.answer(next, protocol.Orders{Interval: time.Minute})
	if at, _ := r.Wake(); at != r.now.Add(time.Minute) {
		t.Errorf("with no news it wakes at %v", at)
	}
}

func TestHeartbeatsAreBounded(t *testing.T) {
	r := newRig(t)
	for i := range MaxStatuses + 1 {
		r.start(nth(i), nil)
	}
	if first, second := r.beat(protocol.Orders{}), r.beat(protocol.Orders{}); len(first) != MaxStatuses || len(second) != 1 {
		t.Errorf("got %d and %d statuses", len(first), len(second))
	}
}

func TestOwnExitOutranksALateKill(t *testing.T) {
	r := newRig(t)
	for i, test := range []struct {
		how  Exit
		want exit.Status
	}{{Exit{Status: 3}, 3}, {Exit{Status: 143, Killed: true}, exit.KilledByMaster}} {
		r.start(nth(i), nil)
		r.Localized(nth(i), nil)
		_ = r.Stop(r.now, nth(i))
		r.beat(protocol.Orders{Kill: []id.Container{nth(i)}})
		r.Exited(nth(i), test.how)
		if status, _ := r.Status(nth(i)); status.Ended {
			t.Error("it ended before its folder was removed")
		}
		r.Cleaned(nth(i))
		if status, _ := r.Status(nth(i)); status.Exit != test.want {
			t.Errorf("got %v, want %v", status.Exit, test.want)
		}
	}
}

func TestResyncRepeatsWhatWasNotForgotten(t *testing.T) {
	r := newRig(t)
	for i := range 3 {
		r.start(nth(i), nil)
	}
	r.finish(nth(0), Exit{Status: 8})
	r.finish(nth(1), Exit{})
	stale := r.grant(nth(3))
	r.beat(protocol.Orders{Forget: []id.Container{nth(0), nth(2)}})
	r.beat(protocol.Orders{Action: protocol.Resync})
	call := r.call()
	if held := call.Register.Containers; len(held) != 2 || !held[0].Ended || held[1].Ended {
		t.Errorf("it registers with %+v", held)
	}
	r.start(nth(3), protocol.ErrNotReady)
	r.Welcomed(r.now, call.Serial, protocol.Welcome{Lease: 2})
	if err := r.Start(r.now, stale, protocol.Launch{}); !errors.Is(err, protocol.ErrStaleGrant) {
		t.Errorf("an old lease: %v", err)
	}
	r.start(nth(0), protocol.ErrBadToken)
	r.beat(protocol.Orders{Kill: []id.Container{nth(0)}})
	if news := r.beat(protocol.Orders{}); len(news) != 1 || news[0].Exit != 8 {
		t.Errorf("the kill of a forgotten container is answered with %+v", news)
	}
}

func TestMemoryIsBoundedAndNoTokenStartsTwice(t *testing.T) {
	r := newRig(t)
	var grants []protocol.Grant
	for len(grants) < 3*r.config.MaxRemembered {
		var batch []id.Container
		for range 10 {
			r.now = r.now.Add(time.Millisecond)
			c := nth(len(grants))
			grants, batch = append(grants, r.grant(c)), append(batch, c)
			r.start(c, nil)
			r.finish(c, Exit{})
		}
		r.beat(protocol.Orders{Forget: batch})
		r.Effects()
	}
	for i, grant := range grants {
		if err := r.Start(r.now, grant, protocol.Launch{}); !errors.Is(err, protocol.ErrBadToken) {
			t.Fatalf("reusing grant %d: %v", i, err)
		}
	}
	stranger := id.Container{Seq: 1}
	_ = r.Stop(r.now, stranger)
	r.beat(protocol.Orders{EndApps: []id.App{nth(0).App()}})
	r.now = r.now.Add(time.Hour)
	if r.beat(protocol.Orders{}); len(r.apps) > 0 {
		t.Errorf("%d applications are remembered for ever", len(r.apps))
	}
}

// TestAnyOrderOfEvents shuffles calls, orders, failures and the results of slow
// work, and then has the node leave.
func TestAnyOrderOfEvents(t *testing.T) {
	for seed := range uint64(25) {
		if first, again := play(t, seed), play(t, seed); !reflect.DeepEqual(first, again) {
			t.Fatalf("seed %d played differently the second time", seed)
		}
	}
}

func play(t *testing.T, seed uint64) (effects []Effect) {
	r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
	pick := func() id.Container {
		return id.NewContainer(id.Attempt{App: id.App{Seq: random.Int32N(4)}}, 0, random.Int64N(12))
	}
	var slow []func()
	owed, launched := map[id.Container]bool{}, map[id.Container]bool{}
	hear := func(s protocol.ContainerStatus) {
		if s.Ended {
			delete(owed, s.ID)
		}
	}
	talk := func(call Call) {
		switch {
		case random.IntN(5) == 0:
			r.Failed(r.now, call.Serial)
		case call.Register != nil:
			for _, held := range call.Register.Containers {
				hear(held.ContainerStatus)
			}
			r.Welcomed(r.now, call.Serial, protocol.Welcome{Lease: r.lease + 1})
		case call.Unregister:
			r.Unregistered(call.Serial)
		case random.IntN(10) == 0:
			r.answer(call, protocol.Orders{Action: protocol.Resync})
		default:
			var orders protocol.Orders
			for _, s := range call.Heartbeat.Containers {
				if hear(s); s.Ended && random.IntN(2) == 0 {
					orders.Forget = append(orders.Forget, s.ID)
				}
			}
			if c := pick(); random.IntN(3) == 0 && !slices.Contains(orders.Forget, c) {
				orders.Kill, owed[c] = []id.Container{c}, true
			}
			if random.IntN(25) == 0 {
				orders.EndApps = []id.App{pick().App()}
			}
			r.answer(call, orders)
		}
	}
	for step := 0; ; step++ {
		r.now = r.now.Add(20 * time.Millisecond)
		switch c, move := pick(), random.IntN(10); {
		case step == 300:
			r.Leave()
		case move < 2:
			if r.Start(r.now, r.grant(c), protocol.Launch{}) == nil {
				owed[c] = true
			}
		case move < 3 && step < 300:
			_ = r.Stop(r.now, c)
		case move < 7 && len(slow) > 0:
			i := random.IntN(len(slow))
			slow[i]()
			slow = slices.Delete(slow, i, i+1)
		default:
			if call, ok := r.Next(r.now); ok {
				talk(call)
			}
		}
		for _, effect := range r.Effects() {
			switch effects = append(effects, effect); e := effect.(type) {
			case Localize:
				slow = append(slow, func() { r.Localized(e.Grant.ID, []error{nil, nil, errors.New("no")}[random.IntN(3)]) })
			case Launch:
				if launched[e.ID] {
					t.Fatalf("seed %d: %v ran twice", seed, e.ID)
				}
				launched[e.ID], slow = true, append(slow, func() { r.Exited(e.ID, Exit{Killed: random.IntN(2) == 0}) })
			case Clean:
				slow = append(slow, func() { r.Cleaned(e.ID) })
			}
		}
		if err := r.Check(); err != nil || step > 5000 {
			t.Fatalf("seed %d, step %d: %v", seed, step, err)
		}
		if done, _ := r.Done(); done {
			if len(owed) > 0 {
				t.Fatalf("seed %d: the manager never heard the end of %v", seed, owed)
			}
			return effects
		}
	}
}

func TestALeavingNodeDoesNotBlameTheContainer(t *testing.T) {
	r := newRig(t)
	r.Leave()
	r.start(nth(1), protocol.ErrNotReady)
}

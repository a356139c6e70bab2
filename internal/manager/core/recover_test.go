package core

import (
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func TestRunningWorkSurvivesARestart(t *testing.T) {
	r := newRig(t)
	r.join("a", 1024)
	master := r.run()
	b := r.join("b", 4096)
	kept, done, released := r.worker(master), r.worker(master), r.worker(master)
	r.restart()

	_, err := r.Allocate(master.ID.Attempt, protocol.Allocate{ResponseID: 3})
	r.wantRefusal(err, protocol.ErrNotRegistered, "restarted")
	r.join("a", 1024, held(live(master)))
	r.enrol()
	// Only the small node is back, which must not make this ask too large.
	r.allocate(master, protocol.Allocate{Release: []id.Container{released.ID}, Asks: want(1, 2048)})
	_, err = r.Allocate(master.ID.Attempt, protocol.Allocate{ResponseID: 3})
	r.wantRefusal(err, protocol.ErrOutOfStep, "expect responseId to be 4") // a late copy of the refused call
	r.join("b", 4096, held(live(kept)), held(ended(done, 7)), held(live(released)))
	wantEqual(r, r.beat(b).Kill, released.ID)

	answer := r.allocate(master, protocol.Allocate{})
	r.wantEnded(answer, done, 7)
	if len(answer.Granted) != 1 || answer.Granted[0].ID.Epoch() != 1 || len(r.starts) != 1 {
		t.Errorf("granted %+v after %d starts of a master", answer.Granted, len(r.starts))
	}
	r.wantUsed(5120)
}

func TestARestartLosesNoResourceSeconds(t *testing.T) {
	r := newRig(t)
	r.join("a", 4096)
	master := r.run()
	r.pass(2 * time.Second)
	worker := held(live(r.worker(master)))
	worker.Created = r.now
	r.pass(3 * time.Second)
	for _, want := range []int64{6 + 4, 7 + 5} { // a restart takes a second
		r.restart()
		r.join("a", 4096, held(live(master)), worker)
		if got := r.Apps()[0].Usage.Seconds; got != resource.Of(1024*want, want) {
			t.Errorf("want %d seconds of a container, got %v", want, got)
		}
	}
}

func TestSchedulingWaitsBrieflyForKnownNodes(t *testing.T) {
	r := newRig(t)
	r.join("a", 1024)
	r.join("b", 1024)
	r.submit(func(s *protocol.Submission) { s.Unmanaged = true })
	r.restart()
	r.join("a", 1024)
	r.submit()
	r.wantUsed(0)
	r.pass(time.Second)
	r.wantUsed(1024)
}

func TestAMasterThatNeverRanIsStartedEvenWithOneAttempt(t *testing.T) {
	r := newRig(t)
	r.join("a", 4096)
	app := r.submit(func(s *protocol.Submission) { s.MaxAttempts = 1 })
	r.restart()
	r.join("a", 4096)
	if r.wantApp(app, protocol.AppAccepted); r.master().ID.Attempt.Seq != 2 {
		t.Errorf("the last master is %v", r.master().ID)
	}
}

func TestAMasterHearsOfWhatTheNewManagerNeverHad(t *testing.T) {
	r := newRig(t, withHeartbeats)
	r.join("a", 1024)
	master := r.run()
	r.join("b", 1024)
	r.join("c", 1024)
	unstarted := r.allocate(master, protocol.Allocate{Asks: want(2, 1024)}).Granted[0].Grant
	r.restart()
	a := r.join("a", 1024, held(live(master)))
	r.enrol()
	r.beat(r.join(unstarted.Node.Host, 1024), ended(unstarted, exit.Aborted))
	r.wantEnded(r.allocate(master, protocol.Allocate{}), unstarted, exit.Aborted)

	r.outlast(a, time.Minute)
	if lost := r.allocate(master, protocol.Allocate{}).ChangedNodes; len(lost) != 2 {
		t.Errorf("the master heard of %+v, want both other nodes", lost)
	}
}

func TestAVerdictSurvivesARestart(t *testing.T) {
	r := newRig(t)
	r.join("a", 4096)
	master := r.run()
	r.must(r.FinishMaster(master.ID.Attempt, protocol.Farewell{Outcome: protocol.Succeeded}))
	r.settle()
	r.restart()
	r.wantApp(master.ID.App(), protocol.AppFinished)
	orders := r.beat(r.join("a", 4096, held(live(master))))
	wantEqual(r, orders.Kill, master.ID)
	wantEqual(r, orders.EndApps, master.ID.App())
}

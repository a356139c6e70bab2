package core

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

func TestAnApplicationsWholeLife(t *testing.T) {
	r := newRig(t)
	app := r.submit()
	r.wantApp(app, protocol.AppAccepted, "no node")
	node := r.join("a", 4096)
	master, _ := r.enrol()
	worker := r.worker(master)
	r.pass(10 * time.Second)

	r.must(r.FinishMaster(master.ID.Attempt, protocol.Farewell{Outcome: protocol.Succeeded}))
	r.settle()
	r.wantApp(app, protocol.AppFinished)
	wantEqual(r, r.beat(node).Kill) // the master may still stop its worker in its own way
	orders := r.beat(node, ended(master, exit.Success))
	wantEqual(r, orders.Kill, worker.ID)
	wantEqual(r, orders.EndApps, app)
	r.wantUsed(1024)
	r.beat(node, ended(worker, exit.KilledByManager))
	r.wantUsed(0)

	report := r.wantApp(app, protocol.AppFinished)
	if len(r.Apps()) != 0 || report.Usage.Seconds != resource.Of(20480, 20) || report.Attempt.State != protocol.AttemptFinished {
		t.Errorf("retired as %+v, with %d still live", report, len(r.Apps()))
	}
	if r.history[app].Submission.Master.Credentials != nil {
		t.Error("the history holds its credentials")
	}
}

func TestNothingIsShownOrStartedBeforeItIsDurable(t *testing.T) {
	r := newRig(t)
	r.join("a", 4096)
	r.diskHeld = true
	app := r.submit()
	r.wantApp(app, protocol.AppNewSaving)
	if len(r.starts) != 0 || len(r.unsaved) != 1 {
		t.Fatalf("%d masters started and %d saves, want none and one for both the submission and the grant", len(r.starts), len(r.unsaved))
	}
	r.storeNext()
	r.settle()
	master, _ := r.enrol()

	// The second farewell is a repeat. The first save alone must be enough for both.
	for range 2 {
		r.must(r.FinishMaster(master.ID.Attempt, protocol.Farewell{Outcome: protocol.Failed, Diagnostics: strings.Repeat("x", 10<<20)}))
		r.settle()
		if report := r.wantApp(app, protocol.AppRunning); report.Outcome != protocol.Undefined {
			t.Errorf("the final status is %v before the state has changed", report.Outcome)
		}
	}
	r.storeNext()
	if report := r.wantApp(app, protocol.AppFinished); report.Outcome != protocol.Failed || len(report.Diagnostics) > maxAppDiagnosticsBytes {
		t.Errorf("ended as %v with %d bytes of diagnostics", report.Outcome, len(report.Diagnostics))
	}
}

func TestAFullDiskRefusesSubmissionsAndLosesNoKill(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	master := r.run()
	r.diskHeld = true
	refused := r.submit()
	r.must(r.Kill(alice, master.ID.App(), ""))
	r.settle()
	for _, save := range r.unsaved {
		r.SaveFailed(save)
	}
	r.unsaved, r.diskHeld = nil, false
	r.settle()
	if _, found := r.App(refused); found {
		t.Error("a submission that was not stored is still there")
	}
	wantEqual(r, r.beat(node).Kill, master.ID)
	r.wantApp(master.ID.App(), protocol.AppRunning)
	r.pass(saveRetry)
	r.wantApp(master.ID.App(), protocol.AppKilled, "killed by user alice")
}

func TestSubmissionsAreCheckedAndRepeatsAreHarmless(t *testing.T) {
	r := newRig(t)
	for text, spoil := range map[string]func(*protocol.Submission){
		"no application id":                    func(s *protocol.Submission) { s.ID = id.App{} },
		"no command":                           func(s *protocol.Submission) { s.Master.Command = nil },
		"no size":                              func(s *protocol.Submission) { s.MasterAsks = nil },
		"yarn.scheduler.maximum-allocation-mb": func(s *protocol.Submission) { s.MasterAsks = want(1, 8193) },
		"name is 9000 bytes":                   func(s *protocol.Submission) { s.Name = strings.Repeat("n", 9000) },
		"ship large data as a file":            func(s *protocol.Submission) { s.Master.Env = make([]protocol.Variable, 1<<18) },
		"11 tags":                              func(s *protocol.Submission) { s.Tags = make([]string, 11) },
		"not printable":                        func(s *protocol.Submission) { s.Tags = []string{"a\n"} },
	} {
		if err := r.Submit(alice, r.submission(spoil)); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	s := r.submission(func(s *protocol.Submission) { s.Tags = []string{"Livy-B", "a", "A"} })
	r.must(errors.Join(r.Submit(alice, s), r.Submit(alice, s)))
	r.wantRefusal(r.Submit(bob, s), protocol.ErrInvalid, "another user")
	r.settle()
	if apps := r.Apps(); len(apps) != 1 {
		t.Fatalf("%d applications, want 1", len(apps))
	}
	wantEqual(r, r.Apps()[0].Tags, "a", "livy-b")
}

func TestAttempts(t *testing.T) {
	for name, c := range map[string]struct {
		tune  func(*protocol.Submission)
		exits []exit.Status // the last one ends the application
		text  string
	}{
		"two by default":           {func(*protocol.Submission) {}, []exit.Status{1, 13}, "failed 2 times"},
		"held to the global limit": {func(s *protocol.Submission) { s.MaxAttempts = 9 }, []exit.Status{1, 1}, "failed 2 times"},
		"the cluster's own doing":  {func(*protocol.Submission) {}, []exit.Status{exit.Preempted, exit.Aborted, 1, exit.ExceededMemory}, "KILLED_EXCEEDED_PMEM"},
		"one means one":            {func(s *protocol.Submission) { s.MaxAttempts = 1 }, []exit.Status{exit.Preempted}, "only attempt"},
		"exit 0 is no farewell":    {func(s *protocol.Submission) { s.MaxAttempts = 1 }, []exit.Status{0}, "before it unregistered"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			node, app := r.join("a", 4096), r.submit(c.tune)
			for _, status := range c.exits {
				r.wantApp(app, protocol.AppAccepted)
				r.beat(node, ended(r.master(), status))
			}
			r.wantApp(app, protocol.AppFailed, c.text, "the end of stderr")
			r.wantUsed(0)
		})
	}
}

func TestOldFailuresAreForgivenAndOldAttemptsDropped(t *testing.T) {
	r := newRig(t)
	node, app := r.join("a", 4096), r.submit(func(s *protocol.Submission) { s.FailureWindow = time.Second })
	for range 100 {
		r.pass(2 * time.Second)
		r.beat(node, ended(r.master(), 1))
	}
	if record := r.stored[app]; len(record.Attempts) != keptAttempts || r.wantApp(app, protocol.AppAccepted).Attempt.ID.Seq != 101 {
		t.Errorf("%d attempts are stored, up to %v", len(record.Attempts), r.master().ID)
	}
}

func TestAFailedAttemptsContainersEndUnlessKept(t *testing.T) {
	for _, keep := range []bool{false, true} {
		r := newRig(t)
		node := r.join("a", 8192)
		first := r.run(func(s *protocol.Submission) { s.KeepContainers = keep })
		worker := r.worker(first)
		killed := r.beat(node, ended(first, 1)).Kill
		_, enrolment := r.enrol()
		if keep && (len(killed) != 0 || len(enrolment.Inherited) != 1) || !keep && (len(killed) != 1 || killed[0] != worker.ID || enrolment.Inherited != nil) {
			t.Errorf("keep=%v: killed %v, inherited %v", keep, killed, enrolment.Inherited)
		}
		_, err := r.Allocate(first.ID.Attempt, protocol.Allocate{ResponseID: 1})
		r.wantRefusal(err, protocol.ErrUnknownAttempt, "replaced")
	}
}

func TestASilentOrUnstartableMasterIsReplaced(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	first := r.run()
	r.pass(r.config.MasterExpiry - time.Second)
	r.allocate(first, protocol.Allocate{})
	r.pass(r.config.MasterExpiry - time.Second)
	r.wantApp(first.ID.App(), protocol.AppRunning)
	r.pass(time.Second)
	wantEqual(r, r.beat(node).Kill, first.ID)

	r.MasterNotStarted(r.master().ID, errors.New("no such service"))
	r.settle()
	r.wantApp(first.ID.App(), protocol.AppFailed, "attempt 2 could not be started on a:1: no such service")
}

func TestAnUnmanagedMasterNeedsNoContainer(t *testing.T) {
	r := newRig(t)
	node := r.join("a", 4096)
	app := r.submit(func(s *protocol.Submission) { s.Unmanaged = true })
	master := protocol.Grant{ID: id.Container{Attempt: r.wantApp(app, protocol.AppAccepted).Attempt.ID}}
	_, err := r.RegisterMaster(master.ID.Attempt, protocol.Endpoint{})
	r.must(err)
	worker := r.worker(master)
	r.wantUsed(1024)
	r.must(r.FinishMaster(master.ID.Attempt, protocol.Farewell{Outcome: protocol.Succeeded}))
	r.settle()
	wantEqual(r, r.beat(node).Kill, worker.ID)
	if r.wantApp(app, protocol.AppFinished); len(r.starts) != 0 {
		t.Errorf("started %v", r.starts)
	}
}

func TestLifetimeAndMaximumWait(t *testing.T) {
	r := newRig(t)
	r.join("a", 3072)
	patient := func(s *protocol.Submission) { s.MaxWait = time.Minute }
	working := r.run(patient, func(s *protocol.Submission) { s.Lifetime = 2 * time.Minute })
	r.worker(working)
	r.allocate(working, protocol.Allocate{Asks: want(1, 2048)})
	queued := r.submit(patient, func(s *protocol.Submission) { s.MasterAsks = want(1, 3072) })

	r.pass(time.Minute)
	r.wantApp(queued, protocol.AppFailed, "maximum wait of 1m0s", "Waiting for")
	_, err := r.SetExpiry(alice, working.ID.App(), r.now.Add(2*time.Minute))
	r.must(err)
	r.pass(2*time.Minute - time.Second)
	r.wantApp(working.ID.App(), protocol.AppRunning)
	r.pass(time.Second)
	r.wantApp(working.ID.App(), protocol.AppKilled, "lifetime of 3m0s")
}

func TestOnlyThoseAllowedChangeAnApplication(t *testing.T) {
	r := newRig(t, func(c *Config, queues *scheduler.Config) {
		*queues = scheduler.DefaultConfig(scheduler.Capacity)
		c.EnforceACLs, c.Admins, queues.ACLs, queues.Root.Administer = true, scheduler.ParseACL(" ops"), true, new(scheduler.ParseACL("dave"))
	})
	app := r.submit(func(s *protocol.Submission) { s.Master.ACLs.Modify = "carol" })
	for _, user := range []scheduler.User{alice, {Name: "carol"}, {Name: "dave"}, {Name: "erin", Groups: []string{"ops"}}} {
		_, err := r.SetPriority(user, app, 0)
		r.must(err)
	}
	r.wantRefusal(r.Kill(bob, app, ""), protocol.ErrDenied, "bob")
	r.wantRefusal(r.AddLabels(alice, nil), protocol.ErrDenied, "yarn.admin.acl")
}

func TestUnknownNumbersAreNotPassedOn(t *testing.T) {
	r := newRig(t)
	r.join("a", 4096)
	master := r.run()
	r.wantRefusal(r.FinishMaster(master.ID.Attempt, protocol.Farewell{Outcome: 99}), protocol.ErrInvalid, "final status 99")
	r.wantRefusal(r.Signal(scheduler.User{}, protocol.ContainerSignal{ID: master.ID, Signal: 99}), protocol.ErrInvalid, "signal 99")
	r.wantApp(master.ID.App(), protocol.AppRunning)
}

package core

import (
	"errors"
	"maps"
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

var alice, bob = scheduler.User{Name: "alice"}, scheduler.User{Name: "bob"}

// rig plays the driver, the nodes and the masters around one core. Saves are
// stored at once unless the disk is held.
type rig struct {
	*testing.T
	*Core
	config Config
	queues scheduler.Config

	diskHeld bool
	unsaved  []Save
	stored   map[id.App]Record
	history  map[id.App]Record
	members  map[id.Node]NodeRecord
	roster   Roster
	starts   []StartMaster

	nodeIDs   map[id.Node]int32 // the response id that each caller has seen
	masterIDs map[id.Attempt]int32
}

func newRig(t *testing.T, tune ...func(*Config, *scheduler.Config)) *rig {
	r := &rig{
		T: t, config: DefaultConfig(), queues: scheduler.DefaultConfig(scheduler.FIFO),
		stored: map[id.App]Record{}, history: map[id.App]Record{}, members: map[id.Node]NodeRecord{},
		nodeIDs: map[id.Node]int32{}, masterIDs: map[id.Attempt]int32{},
	}
	// Nodes stay alive without heartbeats, unless a test is about those.
	r.config.NodeSilence, r.config.NodeExpiry = 24*time.Hour, 48*time.Hour
	for _, f := range tune {
		f(&r.config, &r.queues)
	}
	r.boot(time.UnixMilli(1_700_000_000_000), 0)
	return r
}

func (r *rig) boot(now time.Time, epoch int64) {
	sched, err := scheduler.New(r.queues)
	r.must(err)
	r.Core, r.unsaved = New(now, r.config, sched, Reign{Epoch: epoch, Cluster: now.UnixMilli()}, Stored{
		Apps:   slices.SortedFunc(maps.Values(r.stored), func(a, b Record) int { return a.Submission.ID.Compare(b.Submission.ID) }),
		Nodes:  slices.Collect(maps.Values(r.members)),
		Roster: r.roster,
	}), nil
	r.settle()
}

func (r *rig) restart() { r.boot(r.now.Add(time.Second), r.reign.Epoch+1) }

// settle ends a step, and takes as many more as the store's answers call for.
func (r *rig) settle() {
	r.Helper()
	for {
		for _, effect := range r.Drain() {
			switch e := effect.(type) {
			case Save:
				r.unsaved = append(r.unsaved, e)
			case StartMaster:
				r.starts = append(r.starts, e)
			}
		}
		r.must(r.Check())
		r.Advance(r.now)
		if r.diskHeld || len(r.unsaved) == 0 {
			return
		}
		r.storeNext()
	}
}

func (r *rig) storeNext() {
	save := r.unsaved[0]
	r.unsaved = r.unsaved[1:]
	switch s := save.(type) {
	case SaveApp:
		if r.stored[s.Record.Submission.ID] = s.Record; s.Retire {
			r.history[s.Record.Submission.ID] = s.Record
			delete(r.stored, s.Record.Submission.ID)
		}
	case SaveNode:
		r.members[s.Record.ID] = s.Record
	case SaveRoster:
		r.roster = s.Roster
	}
	r.Saved(save)
}

func (r *rig) pass(d time.Duration) {
	r.Helper()
	end := r.now.Add(d)
	for wake := r.NextWake(); !wake.IsZero() && wake.Before(end); wake = r.NextWake() {
		r.Advance(wake)
		r.settle()
	}
	r.Advance(end)
	r.settle()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) wantRefusal(err error, cause protocol.Cause, text string) {
	r.Helper()
	if !errors.Is(err, cause) || !strings.Contains(err.Error(), text) {
		r.Errorf("got %v, want %v with %q", err, cause, text)
	}
}

func registration(host string, memoryMB int64, held ...protocol.HeldContainer) protocol.Registration {
	reg := protocol.Registration{Node: id.Node{Host: host, Port: 1}, Capacity: resource.Of(memoryMB, 8), Containers: held, Native: true}
	for _, h := range held {
		reg.Apps = append(reg.Apps, h.ID.App())
	}
	return reg
}

func (r *rig) register(reg protocol.Registration) protocol.Welcome {
	r.Helper()
	defer r.settle()
	r.nodeIDs[reg.Node] = 0
	return r.RegisterNode(reg, "/rack")
}

func (r *rig) join(host string, memoryMB int64, held ...protocol.HeldContainer) id.Node {
	r.Helper()
	reg := registration(host, memoryMB, held...)
	if welcome := r.register(reg); welcome.Action != protocol.Proceed {
		r.Fatal(welcome.Message)
	}
	return reg.Node
}

func (r *rig) beat(node id.Node, news ...protocol.ContainerStatus) protocol.Orders {
	r.Helper()
	defer r.settle()
	orders := r.Heartbeat(protocol.Heartbeat{Node: node, ResponseID: r.nodeIDs[node], Containers: news})
	r.nodeIDs[node] = orders.ResponseID
	return orders
}

func live(g protocol.Grant) protocol.ContainerStatus {
	return protocol.ContainerStatus{ID: g.ID, Size: g.Size, Exit: exit.Invalid}
}

func ended(g protocol.Grant, status exit.Status) protocol.ContainerStatus {
	return protocol.ContainerStatus{ID: g.ID, Size: g.Size, Ended: true, Exit: status, Diagnostics: "the end of stderr"}
}

func held(status protocol.ContainerStatus) protocol.HeldContainer {
	return protocol.HeldContainer{ContainerStatus: status}
}

func want(count int32, memoryMB int64) []resource.Request {
	return []resource.Request{{Size: resource.Of(memoryMB, 1), Place: resource.Anywhere, Count: count}}
}

func (r *rig) submission(tune ...func(*protocol.Submission)) protocol.Submission {
	s := protocol.Submission{Master: protocol.Launch{Command: []string{"master"}, Credentials: []byte("secret")}, MasterAsks: want(1, 1024)}
	s.ID, _ = r.NewApp()
	for _, f := range tune {
		f(&s)
	}
	return s
}

func (r *rig) submit(tune ...func(*protocol.Submission)) id.App {
	r.Helper()
	s := r.submission(tune...)
	r.must(r.Submit(alice, s))
	r.settle()
	return s.ID
}

// master returns the grant of the master that was started last.
func (r *rig) master() protocol.Grant { return r.starts[len(r.starts)-1].Grant }

// enrol has the last master run and register.
func (r *rig) enrol() (protocol.Grant, protocol.Enrolment) {
	r.Helper()
	master := r.master()
	r.beat(master.Node, live(master))
	enrolment, err := r.RegisterMaster(master.ID.Attempt, protocol.Endpoint{})
	r.must(err)
	r.masterIDs[master.ID.Attempt] = 0
	r.settle()
	return master, enrolment
}

// run submits an application, and returns its master's grant once it has registered.
func (r *rig) run(tune ...func(*protocol.Submission)) protocol.Grant {
	r.Helper()
	r.submit(tune...)
	master, _ := r.enrol()
	return master
}

func (r *rig) allocate(master protocol.Grant, call protocol.Allocate) protocol.Allocation {
	r.Helper()
	call.ResponseID = r.masterIDs[master.ID.Attempt]
	answer, err := r.Allocate(master.ID.Attempt, call)
	r.must(err)
	r.masterIDs[master.ID.Attempt] = answer.ResponseID
	r.settle()
	return answer
}

// worker gets a master one more container, and starts it.
func (r *rig) worker(master protocol.Grant) protocol.Grant {
	r.Helper()
	grant := r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted[0].Grant
	r.beat(grant.Node, live(grant))
	return grant
}

func (r *rig) wantApp(app id.App, state protocol.AppState, diagnostics ...string) protocol.AppReport {
	r.Helper()
	report, found := r.App(app)
	if record := r.history[app]; !found {
		report = record.Report()
	}
	if report.State != state {
		r.Fatalf("%v is %v, want %v: %s", app, report.State, state, report.Diagnostics)
	}
	for _, text := range diagnostics {
		if !strings.Contains(report.Diagnostics, text) {
			r.Errorf("want %q in the diagnostics %q", text, report.Diagnostics)
		}
	}
	return report
}

func (r *rig) wantUsed(memoryMB int64) {
	r.Helper()
	if used := r.Metrics().Used[resource.Memory]; used != memoryMB {
		r.Errorf("%d MB are in use, want %d", used, memoryMB)
	}
}

func (r *rig) wantEnded(answer protocol.Allocation, g protocol.Grant, status exit.Status) {
	r.Helper()
	if len(answer.Ended) != 1 || answer.Ended[0].ID != g.ID || answer.Ended[0].Exit != status {
		r.Errorf("the master heard %+v, want the end of %v with %v", answer.Ended, g.ID, status)
	}
}

func wantEqual[T comparable](r *rig, got []T, want ...T) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("got %v, want %v", got, want)
	}
}
